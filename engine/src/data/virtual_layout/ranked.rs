//! A selection whose elements are numbered in row-major order. A mapping pairs elements of equal rank.

use std::ops::Range;

use super::super::plan::{Line, Lines, Part, coords_in, offset_in, whole};
use super::super::rows::{self, Row};
use super::index::Bounds;
use crate::Result;
use crate::format::{Dims, Region};

pub(super) enum Ranked {
    Regular(Lines),
    Rows(Vec<Row>),
}

/// The elements that a plan and a mapping have in common.
pub(super) struct Carried {
    /// Where they are in the source.
    pub source: Lines,
    /// Their ranks along each of the plan's lines.
    pub ranks: Lines,
}

/// The coordinates of `source` for those at `places` of `line`, if they are in one block of `target` and of `source`.
#[inline]
fn within_a_block(line: &Line, places: &Range<u64>, target: &Line, source: &Line) -> Option<Line> {
    let first = line.coordinate(places.start);
    let (rank, reach) = (target.rank(first), line.coordinate(places.end - 1) + 1 - first);
    let fits = target.coordinate(rank) == first && target.run_from(rank).min(source.run_from(rank)) >= reach;
    fits.then(|| line.moved(places, source.coordinate(rank)))?
}

/// Those of `places` whose coordinates `target` has too, and the coordinates of `source` for them. `None` if there are none.
fn across_blocks(line: &Line, places: &Range<u64>, target: &Line, source: &Line) -> Option<(Line, Line)> {
    let (mut place, mut common, mut paired) = (places.start, Vec::new(), Vec::new());
    while place < places.end
        && let rank = target.rank(line.coordinate(place))
        && rank < target.total
    {
        if target.coordinate(rank) != line.coordinate(place) {
            place = line.rank(target.coordinate(rank));
            continue;
        }
        let len = line
            .run_from(place)
            .min(places.end - place)
            .min(target.run_from(rank))
            .min(source.run_from(rank));
        add_run(&mut common, place..place + len);
        add_run(&mut paired, source.coordinate(rank)..source.coordinate(rank).checked_add(len)?);
        place += len;
    }
    (!common.is_empty()).then(|| (Line::of_ranges(&common), Line::of_ranges(&paired)))
}

pub(super) fn add_run(runs: &mut Vec<Range<u64>>, run: Range<u64>) {
    match runs.last_mut() {
        Some(last) if last.end == run.start => last.end = run.end,
        _ => runs.push(run),
    }
}

impl Ranked {
    /// `dims` says what "all" means. An unlimited dimension must be [`limit`](Self::limit)ed before use.
    pub fn new(region: &Region, dims: &[u64]) -> Result<Self> {
        if region.rank().is_some_and(|rank| rank != dims.len()) {
            return Err(corrupt!(
                "a mapping's selection does not have its dataset's {} dimensions",
                dims.len()
            ));
        }
        Ok(match region {
            Region::None => Self::Rows(Vec::new()),
            Region::All => Self::Regular(whole(dims)),
            Region::Regular(axes) => {
                Self::Regular(axes.iter().map(|&axis| Line::new(axis)).collect::<Result<_>>()?)
            }
            Region::Blocks { rank, corners } => Self::Rows(rows::of_blocks(*rank, corners)?),
            Region::Points { .. } => {
                return Err(unsupported!("a virtual dataset cannot map a selection of points"));
            }
        })
    }

    /// Keeps the first `total` coordinates along `axis`.
    pub fn limit(&mut self, axis: usize, total: u64) {
        if let Self::Regular(lines) = self {
            lines[axis].total = total;
        }
    }

    pub fn count(&self) -> u64 {
        match self {
            Self::Regular(lines) => lines.iter().fold(1, |count, line| line.total.saturating_mul(count)),
            Self::Rows(rows) => rows.last().map_or(0, |row| row.rank.saturating_add(row.len)),
        }
    }

    /// A box that holds all elements, of which there must be some.
    pub fn bounds(&self) -> Bounds {
        match self {
            Self::Regular(lines) => lines.iter().map(|line| line.bounds()).collect(),
            Self::Rows(rows) => {
                let rank = rows[0].start.len();
                let end = |row: &Row, axis: usize| {
                    row.start[axis].saturating_add(if axis + 1 == rank { row.len } else { 1 })
                };
                let range = |axis| {
                    rows.iter().fold(rows[0].start[axis]..end(&rows[0], axis), |all, row| {
                        all.start.min(row.start[axis])..all.end.max(end(row, axis))
                    })
                };
                (0..rank).map(range).collect()
            }
        }
    }

    /// Whether it is plain that none of the elements of `part`, which has some, is selected.
    pub fn misses(&self, part: &Part) -> bool {
        let (Self::Regular(own), Part::Regular { lines, places, .. }) = (self, part) else { return false };
        own.iter().zip(*lines).zip(places).any(|((own, line), places)| {
            own.rank(line.coordinate(places.start)) == own.rank(line.coordinate(places.end - 1) + 1)
        })
    }

    /// What `part` has in common with it, if both are regular, and `source` has its shape, axes of length 1 aside.
    /// Unless it `may_list` coordinates, `part` must lie in one block of each. The source has the shape `dims`.
    pub fn carry(&self, part: &Part, source: &Self, dims: &[u64], may_list: bool) -> Option<Carried> {
        let (Self::Regular(own), Self::Regular(source), Part::Regular { lines, places, .. }) =
            (self, source, part)
        else {
            return None;
        };
        let mut carried = Carried { source: source.clone(), ranks: Lines::new() };
        let mut long_axes = carried.source.iter_mut().filter(|line| line.total != 1);
        for ((own, line), places) in own.iter().zip(*lines).zip(places) {
            let alone = &mut Line::run(0, 1);
            let other =
                if own.total == 1 { alone } else { long_axes.next().filter(|it| it.total == own.total)? };
            let (ranks, paired) = match within_a_block(line, places, own, other) {
                Some(paired) => (Line::run(places.start, places.end - places.start), paired),
                None => may_list.then(|| across_blocks(line, places, own, other))??,
            };
            carried.ranks.push(ranks);
            *other = paired;
        }
        let is_inside = |(line, &dim): (&Line, &u64)| line.coordinate(line.total - 1) < dim;
        (long_axes.next().is_none() && carried.source.iter().zip(dims).all(is_inside)).then_some(carried)
    }

    /// Visits the selected pieces of the row of `len` elements at `start`: each one's offset in the
    /// row, its rank and its length.
    pub fn pieces(
        &self,
        start: &[u64],
        len: u64,
        visit: &mut dyn FnMut(u64, u64, u64) -> Result<()>,
    ) -> Result<()> {
        let Some((&first, outer)) = start.split_last() else { return visit(0, 0, 1) };
        match self {
            Self::Regular(lines) => {
                let (line, mut base) = (&lines[outer.len()], 0);
                for (axis, &at) in outer.iter().enumerate() {
                    if lines[axis].rank(at) == lines[axis].rank(at + 1) {
                        return Ok(());
                    }
                    base = (base + lines[axis].rank(at)) * lines[axis + 1].total;
                }
                let (mut rank, end) = (line.rank(first), line.rank(first + len));
                while rank < end {
                    let len = line.run_from(rank).min(end - rank);
                    visit(line.coordinate(rank) - first, base + rank, len)?;
                    rank += len;
                }
                Ok(())
            }
            Self::Rows(rows) => {
                let last = outer.len();
                let after = rows.partition_point(|row| {
                    (&row.start[..last], row.start[last].saturating_add(row.len)) <= (outer, first)
                });
                rows[after..]
                    .iter()
                    .take_while(|row| row.start[..last] == *outer && row.start[last] < first + len)
                    .try_for_each(|row| {
                        let (from, to) = (
                            row.start[last].max(first),
                            row.start[last].saturating_add(row.len).min(first + len),
                        );
                        visit(from - first, row.rank + from - row.start[last], to - from)
                    })
            }
        }
    }

    /// The coordinates of the element of `rank`, and how many elements follow one another from there.
    fn run_at(&self, rank: u64) -> (Dims, u64) {
        match self {
            Self::Regular(lines) => {
                let places = coords_in(&lines.iter().map(|line| line.total).collect::<Dims>(), rank);
                let len = lines.last().zip(places.last()).map_or(1, |(line, &rank)| line.run_from(rank));
                (lines.iter().zip(places).map(|(line, rank)| line.coordinate(rank)).collect(), len)
            }
            Self::Rows(rows) => {
                let row = &rows[rows.partition_point(|row| row.rank <= rank) - 1];
                let mut start = row.start.clone();
                start.iter_mut().next_back().into_iter().for_each(|last| *last += rank - row.rank);
                (start, row.len - (rank - row.rank))
            }
        }
    }

    /// Visits the `len` elements from `rank` on: each run's offset among them, its offset in a dataset of
    /// shape `dims` unless it lies outside, and its length.
    pub fn runs(&self, rank: u64, len: u64, dims: &[u64], visit: &mut dyn FnMut(u64, Option<u64>, u64)) {
        let mut done = 0;
        while done < len {
            let (start, run) = self.run_at(rank + done);
            let run = run.min(len - done);
            let mut inside = 0;
            if start.iter().zip(dims).all(|(at, dim)| at < dim) {
                inside = start.last().zip(dims.last()).map_or(run, |(at, dim)| run.min(dim - at));
                visit(done, Some(offset_in(dims, start)), inside);
            }
            if inside < run {
                visit(done + inside, None, run - inside);
            }
            done += run;
        }
    }
}
