//! Sorts the ranks' records into blocks, in rounds that bound the memory.
//!
//! In a round each rank takes its next records, up to a time that no rank's later records precede. Samples of
//! them give each writing rank a range of times. It gets those records, sorts them, and packs them into whole
//! blocks, whose place in the file follows from the number that the ranks before it have.

use std::collections::VecDeque;
use std::io;
use std::rc::Rc;

use h5glass_vfd::{Reduction, Team};

use super::target::BLOCK;
use super::{Stop, agree};
use crate::clog2::blocks::Blocks;
use crate::clog2::encoded::{Encoded, record_len};

/// The most records that a rank puts into a round. So few stay in the processor's cache.
const ROUND: usize = 8 << 10;
/// Each writer leaves half a block empty on average, so a round has no more writers than it has such shares.
const LEAST_SHARE: u64 = 2 << 10;
const SAMPLES_PER_WRITER: u64 = 16;
/// A record starts with its time.
const TIME_LEN: usize = size_of::<f64>();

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
    /// Its record is at `at` in there. That record's time is ignored.
    block: Rc<Vec<u8>>,
    at: u32,
    len: u32,
}

/// The records at the start of `block` to which `key` gives a key. It may change them.
pub(super) fn items(block: io::Result<Vec<u8>>, mut key: impl FnMut(&mut Encoded) -> Option<Key>) -> Items {
    let (mut block, error) = block.map_or_else(|error| (Vec::new(), Some(error)), |block| (block, None));
    let (mut places, mut at) = (Vec::with_capacity(block.len() / 32), 0);
    while let Some(mut record) = Encoded::first(&mut block[at..]) {
        places.extend(key(&mut record).map(|key| (key, at as u32, record.len() as u32)));
        at += record.len();
    }
    Items { block: Rc::new(block), places: places.into_iter(), error }
}

pub(super) struct Items {
    block: Rc<Vec<u8>>,
    places: std::vec::IntoIter<(Key, u32, u32)>,
    error: Option<io::Error>,
}

impl Iterator for Items {
    type Item = io::Result<Item>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self.places.next() {
            Some((key, at, len)) => Some(Ok(Item { key, block: self.block.clone(), at, len })),
            None => self.error.take().map(Err),
        }
    }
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
    let (mut queue, mut written) = (VecDeque::with_capacity(ROUND + 1), Ok(()));
    loop {
        // One more than a round's worth shows where this rank's later records begin.
        let room = ROUND + 1 - queue.len();
        let filled = items.by_ref().take(room).try_for_each(|item| item.map(|item| queue.push_back(item)));
        let limit = least(team, written.and(filled), queue.get(ROUND).map_or(Key::LAST, |item| item.key))?;
        let count = queue.partition_point(|item| item.key < limit);
        let splitters = choose_splitters(team, &queue.make_contiguous()[..count])?;
        let blocks =
            pack(&team.exchange(deal(&queue.make_contiguous()[..count], &splitters, team.size()))?, epoch);
        queue.drain(..count);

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

/// One message for each writer that gets any. It has the records, each with its key in place of its time.
fn deal(mut items: &[Item], splitters: &[Key], ranks: usize) -> Vec<(usize, Vec<u8>)> {
    let message = |(writer, end): (usize, &Key)| {
        let share = items.split_off(..items.partition_point(|item| item.key < *end))?;
        let mut bytes = Vec::with_capacity(share.iter().map(|item| item.len as usize + Key::LEN).sum());
        for Item { key, block, at, len } in share {
            bytes.extend_from_slice(&key.to_bytes());
            bytes.extend_from_slice(&block[*at as usize..][TIME_LEN..*len as usize]);
        }
        (!share.is_empty()).then_some((writer * ranks / (splitters.len() + 1), bytes))
    };
    splitters.iter().chain([&Key::LAST]).enumerate().filter_map(message).collect()
}

fn pack(messages: &[(usize, Vec<u8>)], epoch: i64) -> Blocks {
    let all = messages.iter().map(|(_, bytes)| bytes.len()).sum();
    let mut records = Vec::with_capacity(all / 48);
    for mut rest in messages.iter().map(|(_, bytes)| &bytes[..]) {
        while let Some((&key, after)) = rest.split_first_chunk()
            && let Some(len) = record_len(&rest[Key::LEN - TIME_LEN..])
        {
            records.push((Key::from_bytes(key), &after[..len - TIME_LEN]));
            rest = &after[len - TIME_LEN..];
        }
    }
    // The stable sort is the one that makes use of each sender's order.
    records.sort_by_key(|&(key, _)| key);
    let mut blocks = Blocks::new(BLOCK, all);
    for (key, rest) in records {
        blocks.push(key.time.saturating_sub(epoch as u64) as i64 as f64 / 1e9, rest);
    }
    blocks
}
