//! Stretches of a chunk that have one texture, such as a plane of shuffled numbers.
//!
//! A sample shows what a region has throughout. A sparse look at all of it shows long repeats that are only here and
//! there, such as fill values.

use std::ops::Range;

use super::probe::WINDOW;
use crate::filter::sample::scatter;

/// A region is made of parts, and has one texture if their bytes change about as often.
const PART_LENS: (usize, usize) = (4 << 10, 32 << 10);
const LIKE_RATES: f32 = 1.6;
const LONGEST_REGION: usize = 512 << 10;

/// A sample is this share of its region, or as much as has so many changes.
const SAMPLED_SHARE: usize = 32;
const SAMPLED_CHANGES: f32 = 3072.0;
const SHORTEST_SAMPLE: usize = 2 << 10;
/// A region with so many has four samples, not two.
const MANY_CHANGES: usize = 160 << 10;

/// A long repeat has so many bytes, of which so many differ from their neighbour. It is then no matter of chance.
const KEY_LEN: usize = 32;
const KEY_CHANGES: usize = 10;
/// Every so many positions are remembered, and so many in a row are looked up.
const STRIDE: usize = 16;
const BYTES_PER_LOOK: usize = 512;
const SOURCE_BITS: u32 = 12;
/// Long repeats count if they have one in so many of the changes.
const RAREST_REPEATS: usize = 50;

pub(super) struct Region<'a> {
    input: &'a [u8],
    pub range: Range<usize>,
    /// How many bytes differ from the one before.
    pub changes: usize,
    /// The start of each part, with the changes before it.
    parts: Vec<(usize, usize)>,
}

fn changes_in(bytes: &[u8]) -> usize {
    let count = |these: &[u8], next: &[u8]| -> usize {
        these.iter().zip(next).map(|(a, b)| u8::from(a != b)).sum::<u8>().into()
    };
    let ((these, rest), (next, after)) =
        (bytes[..bytes.len() - 1].as_chunks::<128>(), bytes[1..].as_chunks::<128>());
    these.iter().zip(next).map(|(these, next)| count(these, next)).sum::<usize>() + count(rest, after)
}

fn rate(changes: usize, range: &Range<usize>) -> f32 {
    changes as f32 / range.len() as f32
}

pub(super) fn split(input: &[u8], stretch: Range<usize>) -> Vec<Region<'_>> {
    // Planes of 2, 4 or 8 bytes then end where parts do, even with a checksum after them.
    let count = (input.len() / PART_LENS.1).next_power_of_two().max(8);
    let part_len = (input.len() / count).max(PART_LENS.0);
    let (mut regions, mut start) = (Vec::<Region>::new(), stretch.start);
    while start < stretch.end {
        let end = (start + part_len / 2).next_multiple_of(part_len);
        let end = if end + part_len / 2 > stretch.end { stretch.end } else { end };
        let changes = changes_in(&input[start..end]);
        match regions.last_mut().filter(|last| last.can_take(rate(changes, &(start..end)))) {
            Some(last) => {
                last.parts.push((start, last.changes));
                (last.range.end, last.changes) = (end, last.changes + changes);
            }
            None => regions.push(Region { input, range: start..end, changes, parts: vec![(start, 0)] }),
        }
        start = end;
    }
    regions
}

impl Region<'_> {
    fn can_take(&self, other_rate: f32) -> bool {
        // Rates near zero are all alike.
        let [own, other] = [rate(self.changes, &self.range), other_rate].map(|rate| rate + 0.004);
        own.max(other) < LIKE_RATES * own.min(other) && self.range.len() < LONGEST_REGION
    }

    /// They are spread over its changes, which is where the cost of coding is.
    pub fn samples(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        let eighths: &[_] = if self.changes < MANY_CHANGES { &[6, 3] } else { &[5, 1, 7, 3] };
        eighths.iter().map(|&eighths| self.sample(eighths))
    }

    /// The bytes around where so many eighths of the changes have passed.
    fn sample(&self, eighths: usize) -> Range<usize> {
        const STEP: usize = 256;
        let Range { start, end } = self.range;
        let wanted = self.changes * eighths / 8;
        let (mut at, mut passed) = self.parts[self.parts.partition_point(|part| part.1 <= wanted) - 1];
        while passed < wanted && at + STEP < end {
            passed += changes_in(&self.input[at..=at + STEP]);
            at += STEP;
        }
        let enough = (SAMPLED_CHANGES / rate(self.changes, &self.range)) as usize;
        let len = (self.range.len() / SAMPLED_SHARE).min(enough).max(SHORTEST_SAMPLE);
        let end = end.min((at + len / 2).max(start + len));
        end.saturating_sub(len).max(start)..end
    }

    pub fn has_long_repeats(&self) -> bool {
        let key = |at: usize| &self.input[at..at + KEY_LEN];
        let slot = |at: usize| {
            let words = key(at).as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
            let mixed = words.fold(0, |all: u64, word| all.rotate_left(13).wrapping_add(word));
            ((mixed ^ mixed >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SOURCE_BITS)) as usize
        };
        let (mut sources, mut next) = ([0_u16; 1 << SOURCE_BITS], self.range.start.saturating_sub(WINDOW));
        let (looks, mut repeated_changes) = (self.range.len() / BYTES_PER_LOOK, 0);
        scatter(self.range.start..self.range.end - KEY_LEN, looks, STRIDE).any(|start| {
            while next < start {
                sources[slot(next)] = next as u16;
                next += STRIDE;
            }
            let repeats = |at: usize| {
                let distance = usize::from((at as u16).wrapping_sub(sources[slot(at)]));
                (1..=WINDOW.min(at)).contains(&distance) && key(at - distance) == key(at)
            };
            let changes = changes_in(key(start));
            if changes >= KEY_CHANGES && (start..start + STRIDE).any(repeats) {
                repeated_changes += changes * (BYTES_PER_LOOK / KEY_LEN);
            }
            repeated_changes > self.changes / RAREST_REPEATS
        })
    }
}
