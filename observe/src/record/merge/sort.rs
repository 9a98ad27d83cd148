//! Sorts the ranks' records into blocks, in rounds that bound the memory.
//!
//! In a round each rank takes its next records, up to a time that no rank's later records precede. Samples of
//! them give each writing rank a range of times. It gets those records, sorts them, and packs them into whole
//! blocks, whose place in the file follows from the number that the ranks before it have.

use std::collections::VecDeque;
use std::io;

use h5glass_vfd::{Reduction, Team};

use super::target::BLOCK;
use super::{Stop, agree};
use crate::clog2::Record;
use crate::clog2::blocks::Blocks;

/// The most records that a rank puts into a round.
const ROUND: usize = 32 << 10;
/// Each writer leaves half a block empty on average, so a round has no more writers than it has such shares.
const LEAST_SHARE: u64 = 4 << 10;
const SAMPLES_PER_WRITER: u64 = 16;

/// Orders all records. Those of one time keep the order of their source: header, old trace, then rank by rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    /// In nanoseconds since 1970.
    time: u64,
    order: u64,
}

impl Key {
    const LAST: Self = Self { time: u64::MAX, order: u64::MAX };
    const LEN: usize = 16;

    pub fn of_header(epoch: i64, number: u64) -> Self {
        Self { time: epoch as u64, order: number }
    }

    pub fn of_old(time: i64, block: u64, number: u64) -> Self {
        Self { time: time as u64, order: 1 << 62 | block << 16 | number }
    }

    pub fn of_new(time: i64, rank: usize, number: u64) -> Self {
        Self { time: time as u64, order: 1 << 63 | (rank as u64) << 40 | number }
    }

    fn to_bytes(self) -> [u8; Self::LEN] {
        (u128::from(self.time) << 64 | u128::from(self.order)).to_le_bytes()
    }

    fn from_bytes(bytes: [u8; Self::LEN]) -> Self {
        let both = u128::from_le_bytes(bytes);
        Self { time: (both >> 64) as u64, order: both as u64 }
    }
}

pub(super) struct Item {
    pub key: Key,
    /// Its time is ignored.
    pub record: Record,
}

/// Merges two ordered sources into one.
pub(super) fn interleave(
    first: impl Iterator<Item = io::Result<Item>>,
    second: impl Iterator<Item = io::Result<Item>>,
) -> impl Iterator<Item = io::Result<Item>> {
    let (mut first, mut second) = (first.peekable(), second.peekable());
    std::iter::from_fn(move || match (first.peek(), second.peek()) {
        (Some(Ok(a)), Some(Ok(b))) if b.key < a.key => second.next(),
        (None, _) | (_, Some(Err(_))) => second.next(),
        _ => first.next(),
    })
}

/// Writes all ranks' `items`, each rank's in order, from the block `next_block` on. Returns the block after the last.
pub(super) fn sort(
    team: &Team,
    mut items: impl Iterator<Item = io::Result<Item>>,
    epoch: i64,
    mut next_block: u64,
    mut write: impl FnMut(u64, &[u8]) -> io::Result<()>,
) -> Result<u64, Stop> {
    let (mut queue, mut written) = (VecDeque::new(), Ok(()));
    loop {
        // One more than a round's worth shows where this rank's later records begin.
        let room = ROUND + 1 - queue.len();
        let filled = items.by_ref().take(room).try_for_each(|item| item.map(|item| queue.push_back(item)));
        let limit = least(team, written.and(filled), queue.get(ROUND).map_or(Key::LAST, |item| item.key))?;
        let count = queue.partition_point(|item| item.key < limit);
        let splitters = choose_splitters(team, &queue.make_contiguous()[..count])?;
        let blocks = pack(&team.exchange(deal(queue.drain(..count), &splitters, team.size(), epoch))?);

        let (before, mut all) = (team.exclusive_sum(blocks.count())?, [blocks.count()]);
        team.reduce(&mut all, Reduction::Sum)?;
        let ends_log = limit == Key::LAST && before + blocks.count() == all[0];
        let bytes = blocks.finish(ends_log);
        written = if bytes.is_empty() { Ok(()) } else { write(next_block + before, &bytes) };
        next_block += all[0];
        if limit == Key::LAST {
            return agree(team, written, []).map(|_| next_block);
        }
    }
}

/// The least of the ranks' keys, if all is well with all of them.
fn least(team: &Team, health: io::Result<()>, key: Key) -> Result<Key, Stop> {
    let time = !agree(team, health, [!key.time])?.1[0];
    let mut order = [if key.time == time { !key.order } else { 0 }];
    team.reduce(&mut order, Reduction::Max)?;
    Ok(Key { time, order: !order[0] })
}

/// The first key of each writer but the first.
fn choose_splitters(team: &Team, items: &[Item]) -> io::Result<Vec<Key>> {
    let mut total = [items.len() as u64];
    team.reduce(&mut total, Reduction::Sum)?;
    let writers = (total[0] / LEAST_SHARE).min(team.size() as u64);
    if writers <= 1 {
        return Ok(Vec::new());
    }
    // Ranks that run in step would all sample the same moments, if they took every so many records.
    let stride = total[0] / (writers * SAMPLES_PER_WRITER);
    let is_sample = |item: &&Item| scramble(item.key.order).is_multiple_of(stride);
    let samples =
        team.all_gather(items.iter().filter(is_sample).flat_map(|item| item.key.to_bytes()).collect())?;
    let mut samples: Vec<_> = samples.concat().as_chunks().0.iter().copied().map(Key::from_bytes).collect();
    samples.sort_unstable();
    let writers = writers as usize;
    Ok((1..writers).filter_map(|writer| samples.get(writer * samples.len() / writers).copied()).collect())
}

fn scramble(number: u64) -> u64 {
    let mix = |number: u64| (number ^ number >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(number)) >> 16
}

/// One message for each writer that gets any: for each record its key, its length and its bytes.
fn deal(
    items: impl Iterator<Item = Item>,
    splitters: &[Key],
    ranks: usize,
    epoch: i64,
) -> Vec<(usize, Vec<u8>)> {
    let (mut messages, mut writer) = (Vec::<(usize, Vec<u8>)>::new(), 0);
    for Item { key, record } in items {
        writer += splitters[writer..].iter().take_while(|&&splitter| splitter <= key).count();
        let rank = writer * ranks / (splitters.len() + 1);
        let (_, bytes) = match messages.last_mut() {
            Some(last) if last.0 == rank => last,
            _ => messages.push_mut((rank, Vec::new())),
        };
        bytes.extend(key.to_bytes());
        bytes.push(record.encoded_len() as u8);
        Record { time: key.time.saturating_sub(epoch as u64) as f64 / 1e9, ..record }.encode(bytes);
    }
    messages
}

fn pack(messages: &[(usize, Vec<u8>)]) -> Blocks {
    let mut records = Vec::new();
    for mut rest in messages.iter().map(|(_, bytes)| &bytes[..]) {
        while let Some((&key, [len, after @ ..])) = rest.split_first_chunk()
            && let Some((record, others)) = after.split_at_checked(usize::from(*len))
        {
            records.push((Key::from_bytes(key), record));
            rest = others;
        }
    }
    // The stable sort is the one that makes use of each sender's order.
    records.sort_by_key(|&(key, _)| key);
    let mut blocks = Blocks::new(BLOCK);
    records.iter().for_each(|(_, record)| blocks.push(record));
    blocks
}
