//! Finding the stretches of a chunk that deflate cannot shrink, at a small share of the cost of trying.
//!
//! Deflate gains from bytes that are unevenly frequent and from strings that repeat within its window. A
//! segment is stored as it is if a sample of it shows neither. The low bytes of measured numbers, which
//! shuffle gathers together, are the usual case.

use std::ops::Range;

use crate::filter::sample::{is_uneven, scatter};

pub(super) const WINDOW: usize = 32 << 10;
const MIN_SEGMENT: usize = 4 << 10;
const MAX_SEGMENT: usize = 32 << 10;
/// Repeats are sought in this many runs of this many positions.
const RUNS: usize = 64;
const RUN_LEN: usize = 32;
/// Every so many positions are remembered as possible sources of a repeat. No more than `RUN_LEN`, so that
/// one run within a long repeat is sure to meet one.
const SOURCE_STRIDE: usize = 16;
const SOURCE_BITS: u32 = 13;
/// Each repeat that is found stands for less than 1% of the segment.
const MIN_REPEATS: usize = 3;
/// A Huffman code would save under 1% of bytes that are no more uneven.
const MAX_EXCESS_PERCENT: usize = 6;

/// Splits a `piece` of `input` into stretches, each with whether it is worth compressing.
pub(super) fn stretches(input: &[u8], piece: Range<usize>) -> Vec<(Range<usize>, bool)> {
    if piece.len() < MIN_SEGMENT {
        return vec![(piece, true)];
    }
    let segment_len = (input.len() / 8).next_power_of_two().clamp(MIN_SEGMENT, MAX_SEGMENT);
    let mut repeats = Repeats { input, sources: Vec::new(), next_source: 0 };
    let mut stretches: Vec<(Range<usize>, bool)> = Vec::new();
    let mut start = piece.start;
    while start < piece.end {
        let end = if piece.end - start < 2 * segment_len { piece.end } else { start + segment_len };
        let shrinks = is_uneven(input, start..end, MAX_EXCESS_PERCENT) || repeats.found_in(start..end);
        match stretches.last_mut() {
            Some((range, last)) if *last == shrinks => range.end = end,
            _ => stretches.push((start..end, shrinks)),
        }
        start = end;
    }
    stretches
}

struct Repeats<'a> {
    input: &'a [u8],
    /// By hash, four bytes and their position. Empty until it is first needed.
    sources: Vec<(u32, u32)>,
    next_source: usize,
}

impl Repeats<'_> {
    /// The four bytes at a position, and their slot in `sources`.
    fn string_at(&self, at: usize) -> (u32, usize) {
        let string = self.input[at..].first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes));
        (string, (string.wrapping_mul(0x9e37_79b1) >> (32 - SOURCE_BITS)) as usize)
    }

    fn found_in(&mut self, segment: Range<usize>) -> bool {
        self.sources.resize(1 << SOURCE_BITS, (0, 0));
        self.next_source = self.next_source.max(segment.start.saturating_sub(WINDOW));
        let mut found = 0;
        scatter(segment, RUNS, RUN_LEN).any(|start| {
            found += (start..start + RUN_LEN).filter(|&at| self.repeats_at(at)).count();
            found >= MIN_REPEATS
        })
    }

    fn repeats_at(&mut self, at: usize) -> bool {
        while self.next_source < at {
            let (string, slot) = self.string_at(self.next_source);
            self.sources[slot] = (string, self.next_source as u32);
            self.next_source += SOURCE_STRIDE;
        }
        let (string, slot) = self.string_at(at);
        let (known, source) = self.sources[slot];
        known == string && (at as u32).wrapping_sub(source) as usize <= WINDOW
    }
}
