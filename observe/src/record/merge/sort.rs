//! Sorts the ranks' records into blocks, in rounds that bound the memory.
//!
//! In a round each rank takes its next records, up to a time that no rank's later records precede. Samples of
//! them give each writing rank a range of times. It gets those records, merges them, and packs them into whole
//! blocks, whose place in the file follows from the number that the ranks before it have.

use std::collections::VecDeque;
use std::io;

use h5glass_vfd::{Reduction, Team};

use super::run::{Key, Piece, Run, merge};
use super::target::BLOCK;
use super::{Stop, agree};
use crate::clog2::blocks::Blocks;

/// The most blocks that a source puts into a round. So few stay in the processor's cache.
const ROUND: usize = 4;
/// Each writer leaves half a block empty on average, so a round has no more writers than it has such shares.
const LEAST_SHARE: u64 = 2 << 10;
const SAMPLES_PER_WRITER: u64 = 16;

/// Runs that follow one another in the order of their keys.
pub(super) type Source<'a> = &'a mut dyn Iterator<Item = io::Result<Run>>;

/// Writes the records of all ranks' sources from the block `next_block` on. Returns the block after the last.
pub(super) fn sort(
    team: &Team,
    mut sources: [Source<'_>; 2],
    epoch: i64,
    mut next_block: u64,
    mut write: impl FnMut(u64, &[u8]) -> io::Result<()>,
) -> Result<u64, Stop> {
    let mut queues = <[VecDeque<Run>; 2]>::default();
    let mut fill_all = |queues: &mut [_; 2]| {
        queues.iter_mut().zip(&mut sources).try_for_each(|(queue, source)| fill(queue, source))
    };
    let mut health = fill_all(&mut queues);
    loop {
        let later = queues.iter().filter_map(|queue| Some(queue.get(ROUND)?.key(0))).min();
        let limit = least(team, health, later.unwrap_or(Key::LAST))?;
        let mut ends = choose_splitters(team, &queues, limit)?;
        ends.push(limit);
        let blocks = pack(&team.exchange(deal(&mut queues, &ends, team.size()))?, epoch);

        let (before, mut all) = (team.exclusive_sum(blocks.count())?, [blocks.count()]);
        team.reduce(&mut all, Reduction::Sum)?;
        let ends_log = limit == Key::LAST && before + blocks.count() == all[0];
        let bytes = blocks.finish(ends_log);
        let mut write = || if bytes.is_empty() { Ok(()) } else { write(next_block + before, &bytes) };
        // Many file systems take one write to a file at a time, so neighbours do these in opposite orders.
        health = match team.rank() % 2 {
            0 => write().and_then(|()| fill_all(&mut queues)),
            _ => fill_all(&mut queues).and_then(|()| write()),
        };
        next_block += all[0];
        if limit == Key::LAST {
            return agree(team, health, []).map(|_| next_block);
        }
    }
}

/// One run more than a round's worth shows where the source's later records begin.
fn fill(queue: &mut VecDeque<Run>, source: &mut Source<'_>) -> io::Result<()> {
    queue.retain(|run| run.len() > 0);
    while queue.len() <= ROUND
        && let Some(run) = source.next().transpose()?
    {
        queue.extend((run.len() > 0).then_some(run));
    }
    Ok(())
}

/// The least of the ranks' keys, if all is well with all of them.
fn least(team: &Team, health: io::Result<()>, key: Key) -> Result<Key, Stop> {
    let time = !agree(team, health, [!key.time])?.1[0];
    let mut order = [if key.time == time { !key.order } else { 0 }];
    team.reduce(&mut order, Reduction::Max)?;
    Ok(Key { time, order: !order[0] })
}

/// The first key of each writer but the first.
fn choose_splitters(team: &Team, queues: &[VecDeque<Run>], limit: Key) -> io::Result<Vec<Key>> {
    let runs = || queues.iter().flatten().map(|run| (run, run.count_before(limit)));
    let mut total = [runs().map(|(_, count)| count as u64).sum()];
    team.reduce(&mut total, Reduction::Sum)?;
    let writers = (total[0] / LEAST_SHARE).min(team.size() as u64);
    if writers <= 1 {
        return Ok(Vec::new());
    }
    let stride = (total[0] / (writers * SAMPLES_PER_WRITER)) as usize;
    // Ranks that run in step would all sample the same moments, if they started alike.
    let (mut next, mut samples) = (scramble(team.rank() as u64) as usize % stride, Vec::new());
    for (run, count) in runs() {
        while next < count {
            samples.extend(run.key(next).to_bytes());
            next += stride;
        }
        next -= count;
    }
    let samples = team.all_gather(samples)?.concat();
    let mut samples: Vec<_> = samples.as_chunks().0.iter().copied().map(Key::from_bytes).collect();
    samples.sort_unstable();
    let writers = writers as usize;
    Ok((1..writers).filter_map(|writer| samples.get(writer * samples.len() / writers).copied()).collect())
}

fn scramble(number: u64) -> u64 {
    number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

/// One message for each writer that gets any, with the records before its end.
fn deal(queues: &mut [VecDeque<Run>], ends: &[Key], ranks: usize) -> Vec<(usize, Vec<u8>)> {
    /// The team appends a label, which must not move the message.
    const SPARE: usize = 16;
    let message = |(writer, &end): (usize, &Key)| {
        let pieces = queues.iter_mut().flatten().map(|run| run.take_before(end));
        let pieces = Vec::from_iter(pieces.filter(|piece| !piece.bytes.is_empty()));
        let len = pieces.iter().map(|piece| piece.bytes.len() + Piece::OVERHEAD).sum::<usize>();
        (len > 0).then(|| {
            let mut message = Vec::with_capacity(len + SPARE);
            pieces.iter().for_each(|piece| piece.append_to(&mut message));
            (writer * ranks / ends.len(), message)
        })
    };
    ends.iter().enumerate().filter_map(message).collect()
}

fn pack(messages: &[(usize, Vec<u8>)], epoch: i64) -> Blocks {
    let mut blocks = Blocks::new(BLOCK, messages.iter().map(|(_, bytes)| bytes.len()).sum());
    merge(messages.iter().flat_map(|(_, bytes)| Piece::all_in(bytes)).collect(), |time, rest| {
        blocks.push(time.saturating_sub(epoch as u64) as i64 as f64 / 1e9, rest);
    });
    blocks
}
