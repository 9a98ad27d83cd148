//! Irregular selections, as runs along the last dimension.

use std::collections::BTreeMap;
use std::ops::Range;

use super::plan::{Span, coords_in, for_each_in, offset_in};
use crate::format::Dims;
use crate::selection::{Set, index};
use crate::{Result, limits};

/// An irregular selection may have this many rows. A few bytes of a file can describe far more.
const MAX_ROWS: usize = 1 << 24;

/// This many rows count as one step of work.
pub(super) const ROWS_PER_STEP: u64 = 16;

#[derive(Debug)]
pub(super) struct Row {
    pub start: Dims,
    pub len: u64,
    /// How many selected elements precede it.
    pub rank: u64,
}

/// The rows of a union of boxes, in row-major order and without overlaps.
pub(super) fn of_blocks(rank: usize, corners: &[u64]) -> Result<Vec<Row>> {
    let Some(last) = rank.checked_sub(1) else { return Ok(Vec::new()) };
    let mut rows = Vec::new();
    for block in corners.chunks_exact(2 * rank) {
        let mut ranges: Vec<_> =
            (0..rank).map(|axis| block[axis]..block[rank + axis].saturating_add(1)).collect();
        let len = ranges[last].end.saturating_sub(ranges[last].start);
        ranges[last].end = ranges[last].start + len.min(1);
        let count =
            ranges.iter().fold(1u64, |count, it| count.saturating_mul(it.end.saturating_sub(it.start)));
        if count > (MAX_ROWS - rows.len()) as u64 {
            return Err(over_limit!("an irregular selection has more than {MAX_ROWS} rows"));
        }
        limits::check_memory(rows.len() as u64 + count, size_of::<Row>() + size_of::<u64>() * rank)?;
        limits::spend(count.div_ceil(ROWS_PER_STEP))?;
        rows.try_reserve(count as usize)
            .map_err(|_| over_limit!("there is no memory for a selection of {count} rows"))?;
        for_each_in(&ranges, &mut |start| {
            rows.push(Row { start: start.into(), len, rank: 0 });
            Ok(())
        })?;
    }
    rows.sort_unstable_by(|a, b| a.start.cmp(&b.start));
    rows.dedup_by(|next, kept| {
        let joins =
            next.start[..last] == kept.start[..last] && next.start[last] <= kept.start[last] + kept.len;
        if joins {
            kept.len = kept.len.max(next.start[last] - kept.start[last] + next.len);
        }
        joins
    });
    rows.iter_mut().fold(0u64, |rank, row| {
        row.rank = rank;
        rank.saturating_add(row.len)
    });
    Ok(rows)
}

/// Turns ranges of a dataset that ascend into spans. Equal runs at equal distances share one.
#[derive(Default)]
struct Joiner {
    spans: Vec<Span>,
    /// How many elements those have.
    done: u64,
    growing: Range<u64>,
}

impl Joiner {
    /// With room for the spans of so many ranges.
    fn for_ranges(count: u64) -> Result<Self> {
        let mut joiner = Self::default();
        let reserved = joiner.spans.try_reserve_exact(index(count));
        reserved
            .map(|()| joiner)
            .map_err(|_| over_limit!("there is no memory for a selection of {count} rows"))
    }

    #[inline]
    fn add(&mut self, range: Range<u64>) {
        if self.growing.end != range.start {
            self.end_run();
            self.growing.start = range.start;
        }
        self.growing.end = range.end;
    }

    #[inline]
    fn end_run(&mut self) {
        let (run, len) = (&self.growing, self.growing.end - self.growing.start);
        match self.spans.last_mut().filter(|last| last.len == len) {
            Some(last) if last.count == 1 => (last.count, last.stride) = (2, run.start - last.file),
            Some(last) if run.end - last.end() == last.stride => last.count += 1,
            _ => self.spans.extend((len > 0).then(|| Span::run(run.start, self.done, len))),
        }
        self.done += len;
    }

    fn finish(mut self) -> Vec<Span> {
        self.end_run();
        self.spans
    }
}

/// The runs of a set in a dataset of shape `dims`, in order.
pub(super) fn runs_of(set: &Set, dims: &[u64]) -> Result<Vec<Span>> {
    let rows = set.rows(dims.len())?;
    limits::check_memory(rows, size_of::<Span>())?;
    limits::spend(rows.div_ceil(ROWS_PER_STEP))?;
    let mut joiner = Joiner::for_ranges(rows)?;
    set.for_each_row(dims, &mut |row| joiner.add(row));
    Ok(joiner.finish())
}

/// The runs of the points at these offsets. Only points that ascend, as those of a mask do, are joined: sorting
/// longer runs would lose which of two writes to one point is the last.
pub(super) fn runs_of_points(offsets: impl ExactSizeIterator<Item = u64> + Clone) -> Result<Vec<Span>> {
    if !offsets.clone().is_sorted_by(|a, b| a < b) {
        return Ok(offsets.zip(0..).map(|(file, memory)| Span::run(file, memory, 1)).collect());
    }
    let mut joiner = Joiner::for_ranges(offsets.len() as u64)?;
    offsets.for_each(|offset| joiner.add(offset..offset + 1));
    Ok(joiner.finish())
}

/// Splits a run of a dataset where rows end: into its first coordinates, its place in memory and its length.
pub(super) fn of_run(run: Span, dims: &[u64]) -> impl Iterator<Item = (Dims, u64, u64)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let start = (done < run.len).then(|| coords_in(dims, run.file + done))?;
        let len = dims.last().zip(start.last()).map_or(1, |(dim, first)| dim - first).min(run.len - done);
        done += len;
        Some((start, run.memory + done - len, len))
    })
}

/// Sorts spans of a dataset into the chunks that they touch.
pub(super) fn by_chunk(runs: &[Span], dims: &[u64], shape: &[u64]) -> BTreeMap<Dims, Vec<Span>> {
    let (mut chunks, last) = (BTreeMap::<Dims, Vec<Span>>::new(), dims.len() - 1);
    let mut runs = runs.iter().copied().filter(|run| run.len > 0);
    // What is left of a span whose first piece is being cut.
    let (mut next, mut waiting) = (runs.next(), None);
    while let Some(first) = next {
        // Finding the chunk takes divisions, so it is done once for the runs that follow each other in one of its rows.
        let start = coords_in(dims, first.file);
        let before = start[last] % shape[last];
        let row = first.file - before..first.file + (shape[last] - before).min(dims[last] - start[last]);
        let row_in_chunk = offset_in(shape, start.iter().zip(shape).map(|(at, dim)| at % dim)) - before;
        let parts = chunks.entry(start.iter().zip(shape).map(|(at, dim)| at / dim).collect()).or_default();
        while let Some(run) = next.filter(|run| row.contains(&run.file)) {
            let room = row.end - run.file;
            let inside = match room.checked_sub(run.len) {
                Some(_) if run.count == 1 => run,
                Some(spare) => run.some(0, spare / run.stride + 1),
                None => Span::run(run.file, run.memory, room),
            };
            parts.push(Span { file: row_in_chunk + (run.file - row.start), ..inside });
            if inside.count < run.count {
                waiting = Some(run.some(inside.count, u64::MAX));
            }
            next = match run.len - inside.len {
                0 => waiting.take().or_else(|| runs.next()),
                left => Some(Span::run(run.file + room, run.memory + room, left)),
            };
        }
    }
    // Stable, so that the last of several writes to one point wins.
    chunks.values_mut().for_each(|runs| runs.sort_by_key(|run| run.file));
    chunks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_sorted_runs_of_points_give_each_its_place_and_keep_the_order_of_repeats(
            mut points in prop::collection::vec(0..40u64, 0..40),
            is_mask: bool,
        ) {
            if is_mask {
                points.sort_unstable();
                points.dedup();
            }
            let mut spans = runs_of_points(points.iter().copied()).unwrap();
            spans.sort_by_key(|span| span.file);
            let runs = spans.iter().flat_map(|span| span.pieces());
            let mut expected = Vec::from_iter(points.iter().copied().zip(0..));
            expected.sort_unstable();
            prop_assert_eq!(Vec::from_iter(runs.flat_map(|run| (run.file..run.end()).zip(run.memory..))), expected);
        }
    }
}
