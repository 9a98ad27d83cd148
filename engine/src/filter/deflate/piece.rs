//! Giving each stretch of a chunk the cheapest coding that loses next to nothing.
//!
//! What cannot shrink is stored. Noise has no repeats to search for, and the high bytes of a smooth field have hardly
//! more than runs, so a Huffman code with runs does as well there, and for counts it does better. The rest is searched.

use std::ops::Range;

use super::probe::{self, WINDOW};
use super::regions::{self, Region};
use super::search::{REGULAR, Search};
use super::{runs, stream};
use crate::Result;

/// A search of fewer bytes takes too little time to repay a trial. One change stands for up to so many.
const SHORTEST_TRIED: usize = 48 << 10;
const BYTES_PER_CHANGE: usize = 8;
/// No search does better than runs where changes are so far apart.
const STEADY_LEN: usize = 8 << 10;
/// How much longer than zlib's the samples may come out, and by what share one of them may exceed that.
const TOLERANCE: f32 = 1.035;
const SAMPLE_ERROR: f32 = 0.015;
/// Beyond that, regions may together lose this share of what the noisy ones before them have taken.
const SLACK: f32 = 0.02;
/// The code for distances, which weighs on a sample and not on its region.
const DISTANCE_CODE_LEN: usize = 24;

/// Bytes of a chunk on their way into `out`.
pub(super) struct Piece<'a> {
    input: &'a [u8],
    level: u32,
    out: &'a mut Vec<u8>,
    /// Where its blocks start in `out`.
    start: usize,
    slack_used: f32,
}

impl<'a> Piece<'a> {
    /// Appends blocks for `range`, which end on a byte boundary.
    pub fn compress(input: &'a [u8], range: Range<usize>, level: u32, out: &'a mut Vec<u8>) -> Result<()> {
        let mut piece = Self { input, level, start: out.len(), out, slack_used: 0.0 };
        for (range, shrinks) in probe::stretches(input, range) {
            if !shrinks {
                store(&input[range.clone()], range.end == input.len(), piece.out);
            } else if range.len() < SHORTEST_TRIED {
                piece.search(range)?;
            } else {
                piece.compress_regions(range)?;
            }
        }
        Ok(())
    }

    fn taken(&self) -> usize {
        self.out.len() - self.start
    }

    fn compress_regions(&mut self, stretch: Range<usize>) -> Result<()> {
        let mut done = stretch.start;
        for region in regions::split(self.input, stretch.clone()) {
            let follows_runs = done == region.range.start && done > stretch.start;
            if follows_runs && region.changes <= region.range.len() / STEADY_LEN
                || self.runs_suffice(&region)?
            {
                if done < region.range.start {
                    self.search(done..region.range.start)?;
                }
                done = region.range.end;
                runs::compress(self.input, region.range, self.out)?;
            }
        }
        if done < stretch.end { self.search(done..stretch.end) } else { Ok(()) }
    }

    /// Codes samples in both ways.
    fn runs_suffice(&mut self, region: &Region) -> Result<bool> {
        let len = region.range.len();
        if len.min(BYTES_PER_CHANGE * region.changes) < SHORTEST_TRIED || region.has_long_repeats() {
            return Ok(false);
        }
        let (slack, mut lost) = (self.taken() as f32 * SLACK - self.slack_used, 0.0);
        let samples = region.samples();
        let count = samples.len() as f32;
        for (number, sample) in samples.enumerate() {
            let scale = len as f32 / sample.len() as f32;
            let with_runs = scale * self.trial(|it| runs::compress(it.input, sample.clone(), it.out))? as f32;
            // What regular data shrinks to depends on its details, which a sample lacks.
            if with_runs < (len / REGULAR.start) as f32 && matters(with_runs as usize, self.taken()) {
                return Ok(false);
            }
            // Most regions that need a search show it in the cheapest.
            let (search, reach) =
                if number == 0 { (Search::Quick, sample.len()) } else { (Search::Wide, WINDOW) };
            let searched = self.trial(|it| it.append(sample, search, reach.min(WINDOW)))?;
            let loss = with_runs - scale * TOLERANCE * searched.saturating_sub(DISTANCE_CODE_LEN) as f32;
            if loss > slack + with_runs * SAMPLE_ERROR {
                return Ok(false);
            }
            lost += loss / count;
        }
        if lost <= slack {
            self.slack_used += f32::max(lost, 0.0);
        }
        Ok(lost <= slack)
    }

    /// How many bytes `append` adds. They are taken back.
    fn trial(&mut self, append: impl FnOnce(&mut Self) -> Result<()>) -> Result<usize> {
        let start = self.out.len();
        append(self).map(|()| self.out.drain(start..).len())
    }

    fn search(&mut self, range: Range<usize>) -> Result<()> {
        let (search, start) = (Search::for_stretch(self.input, range.clone(), self.level), self.out.len());
        let earlier = self.taken();
        self.append(range.clone(), search, WINDOW)?;
        let first = start..self.out.len();
        if matters(first.len(), earlier) && search.may_have_missed(self.level, range.len(), first.len()) {
            self.append(range, Search::Wide, WINDOW)?;
            let second = first.end..self.out.len();
            self.out.drain(if second.len() < first.len() { first } else { second });
        }
        Ok(())
    }

    /// Repeats may start up to `reach` bytes before `range`.
    fn append(&mut self, range: Range<usize>, search: Search, reach: usize) -> Result<()> {
        let (history, is_last) =
            (&self.input[range.start.saturating_sub(reach)..range.start], range.end == self.input.len());
        stream::compress(history, &self.input[range], (self.level, search), is_last, self.out)
    }
}

/// Beside the `earlier` bytes of the noisy planes of shuffled measurements, a regular one is too small to matter.
fn matters(len: usize, earlier: usize) -> bool {
    len >= earlier / 3
}

pub(super) fn store(mut bytes: &[u8], is_last: bool, out: &mut Vec<u8>) {
    loop {
        let len = u16::try_from(bytes.len()).unwrap_or(u16::MAX);
        let (block, rest) = bytes.split_at(len.into());
        out.push(u8::from(is_last && rest.is_empty()));
        out.extend([len, !len].map(u16::to_le_bytes).as_flattened());
        out.extend_from_slice(block);
        if rest.is_empty() {
            return;
        }
        bytes = rest;
    }
}
