//! Who sends what to whom. Each operation takes about log2 of the number of ranks in steps.

use std::collections::BTreeMap;
use std::io;

use super::message::{garbled, pack, unpack};
use super::post::Post;
use crate::Comm;
use crate::comm::check_rank;

/// Steps that no distance has.
const FIRST: u32 = 64;
const LAST: u32 = 65;
/// The round trips from which the quickest gives a clock's offset.
const ROUND_TRIPS: usize = 8;

/// Sends `distance` ranks ahead, around the ring, and returns what comes from as far behind.
fn shift(post: &mut Post, (step, distance): (u32, usize), bytes: Vec<u8>) -> io::Result<(usize, Vec<u8>)> {
    post.send((post.rank + distance) % post.size, step, bytes)?;
    post.receive(step)
}

fn one_number((from, bytes): (usize, Vec<u8>)) -> io::Result<u64> {
    bytes.try_into().map(u64::from_le_bytes).map_err(|_| garbled(from))
}

pub(super) fn barrier(post: &mut Post) -> io::Result<()> {
    post.distances().try_for_each(|round| shift(post, round, Vec::new()).map(drop))
}

/// Recursive doubling among a power of two of ranks, each of which may stand in for one of the rest.
pub(super) fn reduce(post: &mut Post, values: &mut [u64], combine: fn(u64, u64) -> u64) -> io::Result<()> {
    let take_in = |post: &mut Post, step, values: &mut [u64], combine: fn(u64, u64) -> u64| {
        let (from, bytes) = post.receive(step)?;
        if bytes.len() != size_of_val(values) {
            let (rank, ours, theirs) = (post.rank, values.len(), bytes.len() / 8);
            let problem = format!("rank {rank} reduces {ours} numbers and rank {from} reduces {theirs}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        values.iter_mut().zip(unpack(&bytes)).for_each(|(ours, theirs)| *ours = combine(*ours, theirs));
        Ok(())
    };
    let (rank, core) = (post.rank, 1 << post.size.ilog2());
    if rank >= core {
        post.send(rank - core, FIRST, pack(values))?;
        return take_in(post, LAST, values, |_, result| result);
    }
    let stands_in = rank + core < post.size;
    if stands_in {
        take_in(post, FIRST, values, combine)?;
    }
    for (step, distance) in post.distances().filter(|&(_, distance)| distance < core) {
        post.send(rank ^ distance, step, pack(values))?;
        take_in(post, step, values, combine)?;
    }
    if stands_in { post.send(rank + core, LAST, pack(values)) } else { Ok(()) }
}

/// A binomial tree.
pub(super) fn broadcast(post: &mut Post, root: usize, mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    check_rank(root, post.size)?;
    let place = (post.rank + post.size - root) % post.size;
    if place > 0 {
        bytes = post.receive(FIRST)?.1;
    }
    for (_, distance) in post.distances() {
        if place < distance && place + distance < post.size {
            post.send((post.rank + distance) % post.size, FIRST, bytes.clone())?;
        }
    }
    Ok(bytes)
}

/// Bruck's algorithm: each step doubles how many of the ranks behind it a rank has heard from.
pub(super) fn all_gather(post: &mut Post, bytes: Vec<u8>) -> io::Result<Vec<Vec<u8>>> {
    let mut behind = Vec::with_capacity(post.size);
    behind.push(bytes);
    for round @ (_, distance) in post.distances() {
        let parts = &behind[..distance.min(post.size - distance)];
        let mut bytes = pack(&parts.iter().map(|part| part.len() as u64).collect::<Vec<_>>());
        parts.iter().for_each(|part| bytes.extend_from_slice(part));
        let (from, bytes) = shift(post, round, bytes)?;
        let (lens, mut rest) = bytes.split_at_checked(8 * parts.len()).ok_or_else(|| garbled(from))?;
        for len in unpack(lens) {
            behind.push(rest.split_off(..len as usize).ok_or_else(|| garbled(from))?.to_vec());
        }
    }
    behind.reverse();
    behind.rotate_right(post.rank + 1);
    Ok(behind)
}

/// Combines the values of the lower ranks, starting from 0.
pub(super) fn scan(post: &mut Post, value: u64, combine: fn(u64, u64) -> u64) -> io::Result<u64> {
    let mut below = 0;
    for round @ (_, distance) in post.distances() {
        let theirs = one_number(shift(post, round, pack(&[combine(below, value)]))?)?;
        if distance <= post.rank {
            below = combine(below, theirs);
        }
    }
    Ok(below)
}

/// Messages go straight to their ranks. Their counts go round the ring, and add up on the way.
pub(super) fn exchange(
    post: &mut Post,
    messages: Vec<(usize, Vec<u8>)>,
) -> io::Result<Vec<(usize, Vec<u8>)>> {
    let (rank, size) = (post.rank, post.size);
    let (mut received, mut counts) = (Vec::new(), BTreeMap::<usize, u64>::new());
    for (to, bytes) in messages {
        if to == rank {
            received.push((rank, bytes));
        } else {
            post.send(to, FIRST, bytes)?;
            *counts.entry(to).or_default() += 1;
        }
    }
    for round @ (_, distance) in post.distances() {
        let onward = counts.extract_if(.., |to, _| ((to + size - rank) % size) & distance != 0);
        let onward: Vec<_> = onward.flat_map(|(to, count)| [to as u64, count]).collect();
        let pairs: Vec<_> = unpack(&shift(post, round, pack(&onward))?.1).collect();
        for &[to, count] in pairs.as_chunks().0 {
            *counts.entry(to as usize).or_default() += count;
        }
    }
    for _ in 0..counts.get(&rank).copied().unwrap_or(0) {
        received.push(post.receive(FIRST)?);
    }
    received.sort_by_key(|&(from, _)| from);
    Ok(received)
}

/// Each rank asks its parent in a binomial tree for the time, then answers its own children.
pub(super) fn clock_offset(post: &mut Post, comm: &dyn Comm) -> io::Result<f64> {
    let (rank, mut offset, mut quickest) = (post.rank, 0.0, f64::INFINITY);
    for (step, distance) in post.distances() {
        for _ in 0..ROUND_TRIPS {
            if rank < distance && rank + distance < post.size {
                post.receive(step)?;
                post.send(rank + distance, step, pack(&[(comm.clock() + offset).to_bits()]))?;
            } else if (distance..2 * distance).contains(&rank) {
                let asked = comm.clock();
                post.send(rank - distance, step, Vec::new())?;
                let (theirs, answered) = (f64::from_bits(one_number(post.receive(step)?)?), comm.clock());
                if answered - asked < quickest {
                    (quickest, offset) = (answered - asked, theirs - asked.midpoint(answered));
                }
            }
        }
    }
    Ok(offset)
}
