//! How a program reads and writes a dataset, and what that would cost with other chunks.

use std::collections::BTreeMap;

use super::shapes::volume;
use crate::schema::{Pattern, SELECTION_AXES};
use crate::trace::{Access, Dataset};

// Rough seconds, of which only the ratios matter.
const PER_REQUEST: f64 = 1e-6;
const PER_FILTERED_CHUNK: f64 = 2e-5;
const PER_CACHED_CHUNK: f64 = 4e-7;
const PER_CACHED_RUN: f64 = 1e-8;
const PER_BYTE_MOVED: f64 = 2.5e-10;
const PER_BYTE_DECODED: f64 = 2.5e-9;
const PER_BYTE_ENCODED: f64 = 1.5e-8;

/// The rarer boxes are taken to be like these.
const MOST_HABITS: usize = 4;

/// Calls that select boxes with the same sides.
#[derive(Clone, Debug)]
pub(super) struct Habit {
    pub sides: Vec<u64>,
    /// As in [`Selected`](crate::Selected).
    pub aligned_axes: u8,
    pub calls: f64,
}

impl Dataset {
    pub(super) fn accesses(&self, is_write: bool) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(move |access| access.is_write == is_write)
    }

    /// The sides of the box around a selection.
    pub(super) fn sides(&self, access: &Access) -> Vec<u64> {
        let unrecorded = self.shape.len().saturating_sub(SELECTION_AXES);
        match access.sides {
            Some(sides) => {
                let recorded = sides.into_iter().take(self.shape.len()).map(|side| u64::from(side).max(1));
                std::iter::repeat_n(1, unrecorded).chain(recorded).collect()
            }
            None => self.shape.iter().map(|&dim| dim.max(1)).collect(),
        }
    }

    /// The commonest first.
    pub(super) fn habits(&self, is_write: bool) -> Vec<Habit> {
        let pieces =
            |access: &Access| access.count as f64 * access.part.map_or(1.0, |part| part.pieces.into());
        // Listed pieces act as calls of their own only if most are in chunks of their own.
        let are_apart = 4.0 * self.uses.iter().map(|&uses| uses as f64).sum::<f64>()
            >= self.accesses(is_write).map(pieces).sum();
        let mut boxes = BTreeMap::<_, (f64, u8)>::new();
        for access in self.accesses(is_write) {
            let (sides, calls) = match access.part.map(|part| part.pattern) {
                Some(Pattern::Points | Pattern::Blocks) if are_apart => {
                    (self.run_of(access.bytes as f64 / pieces(access)), pieces(access))
                }
                _ => (self.sides(access), access.count as f64),
            };
            let (all, aligned) = boxes.entry(sides).or_insert((0.0, u8::MAX));
            (*all, *aligned) =
                (*all + calls, *aligned & access.part.map_or(u8::MAX, |part| part.aligned_axes));
        }
        let mut habits = Vec::from_iter(boxes.into_iter().map(|(sides, (calls, aligned_axes))| Habit {
            sides,
            aligned_axes,
            calls,
        }));
        habits.sort_by(|a, b| b.calls.total_cmp(&a.calls));
        let total = |habits: &[Habit]| habits.iter().map(|habit| habit.calls).sum::<f64>();
        let all = total(&habits);
        habits.truncate(MOST_HABITS);
        let scale = all / total(&habits);
        habits.iter_mut().for_each(|habit| habit.calls *= scale);
        habits
    }

    /// The box of so many bytes that is in one piece.
    fn run_of(&self, bytes: f64) -> Vec<u64> {
        let mut rest = (bytes / self.element_bytes.max(1) as f64) as u64;
        let mut sides = self.shape.clone();
        for side in sides.iter_mut().rev() {
            *side = rest.min(*side).max(1);
            rest /= *side;
        }
        sides
    }

    /// A writer that the trace does not show: one that fills a chunk, or a slice of the first axis, in each call.
    pub(super) fn presumed_writer(&self) -> Habit {
        let slice = || {
            self.shape.iter().enumerate().map(|(axis, &dim)| if axis == 0 { 1 } else { dim.max(1) }).collect()
        };
        let sides: Vec<_> = if self.chunk.is_empty() { slice() } else { self.chunk.clone() };
        Habit { calls: volume(&self.shape) / volume(&sides), aligned_axes: u8::MAX, sides }
    }

    /// How many chunks a call touches.
    pub(super) fn touched(&self, habit: &Habit, chunk: &[u64]) -> f64 {
        let axes = habit.sides.iter().zip(chunk).zip(&self.shape).rev().enumerate();
        let along = |(from_last, ((&side, &chunk), &dim)): (usize, ((&u64, &u64), &u64))| {
            let is_aligned = habit.aligned_axes >> from_last.min(7) & 1 == 1;
            let count = match is_aligned && (side.is_multiple_of(chunk) || chunk.is_multiple_of(side)) {
                true => side.div_ceil(chunk) as f64,
                false => 1.0 + (side - 1) as f64 / chunk as f64,
            };
            count.min(dim.max(side).div_ceil(chunk) as f64)
        };
        axes.map(along).product()
    }

    pub(super) fn cost_of_decoding(&self, chunk: &[u64]) -> f64 {
        PER_FILTERED_CHUNK + self.bytes_of(chunk) * PER_BYTE_DECODED
    }

    /// The seconds for a habit with these chunks. `cache` is the bytes of written chunks that can wait to be filled.
    pub(super) fn cost(&self, habit: &Habit, is_write: bool, chunk: &[u64], cache: f64) -> f64 {
        let (touched, chunk_bytes, is_filtered) =
            (self.touched(habit, chunk), self.bytes_of(chunk), !self.filters.is_empty());
        let part = Vec::from_iter(habit.sides.iter().zip(chunk).map(|(&side, &chunk)| side.min(chunk)));
        // The selected part of a chunk is in runs, and ends so many elements after it starts.
        let whole_axes = part.iter().zip(chunk).rev().take_while(|(side, chunk)| side == chunk).count();
        let runs = volume(&part[..part.len().saturating_sub(whole_axes + 1)]);
        let reach =
            part.iter().zip(chunk).fold(0.0, |last, (&side, &chunk)| last * chunk as f64 + (side - 1) as f64)
                + 1.0;
        let (selected, is_whole) = (self.bytes_of(&habit.sides), whole_axes == chunk.len());
        let stored_once = match is_filtered {
            true => PER_BYTE_ENCODED + PER_FILTERED_CHUNK / chunk_bytes,
            false => PER_BYTE_MOVED + PER_REQUEST / chunk_bytes,
        };
        let in_place = || {
            let sieved = PER_REQUEST
                + reach
                    * self.element_bytes as f64
                    * PER_BYTE_MOVED
                    * if is_write && runs > 1.0 { 2.0 } else { 1.0 };
            touched * sieved.min(runs * PER_REQUEST + self.bytes_of(&part) * PER_BYTE_MOVED)
        };
        habit.calls
            * match (is_write, is_filtered) {
                (true, _) if !is_whole && touched * chunk_bytes <= cache => {
                    selected * stored_once + touched * (PER_CACHED_CHUNK + runs * PER_CACHED_RUN)
                }
                (true, true) if is_whole => touched * chunk_bytes * stored_once,
                (true, true) => touched * (chunk_bytes * stored_once + self.cost_of_decoding(chunk)),
                (false, true) => touched * self.cost_of_decoding(chunk),
                (_, false) => in_place(),
            }
    }
}
