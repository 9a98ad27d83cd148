//! The bytes that have been fetched, until newer ones need the room.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::ReadRequest;

struct Block {
    bytes: Vec<u8>,
    /// How many it has served.
    used: u64,
    serial: u64,
}

/// Blocks that do not overlap.
#[derive(Default)]
pub(super) struct Held {
    blocks: BTreeMap<u64, Block>,
    /// The blocks' addresses, by serial number.
    ages: BTreeMap<u64, u64>,
    pub len: u64,
}

impl Held {
    /// Gives a request its next bytes, as far as they are here, and returns how many those were.
    pub fn serve(&mut self, request: &ReadRequest<'_>) -> u64 {
        let first = request.next_address();
        while !request.is_filled() {
            let at = request.next_address();
            let Some((start, block)) = self.blocks.range_mut(..=at).next_back() else { break };
            if at - start >= block.bytes.len() as u64 {
                break;
            }
            let rest = &block.bytes[(at - start) as usize..];
            let part = &rest[..rest.len().min(request.unfilled().len())];
            request.put(part);
            block.used += part.len() as u64;
        }
        request.next_address() - first
    }

    /// The stretches between blocks that meet `range`, each of them whole.
    pub fn holes(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let span = |(&start, block): (&u64, &Block)| start..start + block.bytes.len() as u64;
        let mut from = self.blocks.range(..range.start).next_back().map_or(0, |before| span(before).end);
        let later = self.blocks.range(range.start..).map(span).chain(std::iter::once(u64::MAX..u64::MAX));
        later
            .map(move |block| std::mem::replace(&mut from, block.end)..block.start)
            .take_while(move |hole| hole.start < range.end)
            .filter(move |hole| hole.start.max(range.start) < hole.end.min(range.end))
    }

    /// The end of a block of at least `least` bytes that lies shortly before `at`, and has mostly been used.
    pub fn end_of_used_before(&self, at: u64, least: u64) -> Option<u64> {
        self.blocks.range(..at).rev().take(8).find_map(|(&start, block)| {
            let len = block.bytes.len() as u64;
            let is_near = at.saturating_sub(start + len) <= len;
            (len >= least && block.used >= len / 2 && is_near).then_some(start + len)
        })
    }

    /// Adds a block in place of those that start inside it. None may reach into it from before.
    pub fn insert(&mut self, at: u64, bytes: Vec<u8>) {
        for (_, old) in self.blocks.extract_if(at..at + bytes.len() as u64, |_, _| true) {
            self.len -= old.bytes.len() as u64;
            self.ages.remove(&old.serial);
        }
        let serial = self.ages.last_key_value().map_or(0, |(last, _)| last + 1);
        self.len += bytes.len() as u64;
        self.ages.insert(serial, at);
        self.blocks.insert(at, Block { bytes, used: 0, serial });
    }

    /// Drops the oldest blocks.
    pub fn shrink_to(&mut self, capacity: u64) {
        while self.len > capacity
            && let Some((_, at)) = self.ages.pop_first()
        {
            self.len -= self.blocks.remove(&at).map_or(0, |block| block.bytes.len() as u64);
        }
    }
}
