//! A selection whose elements are numbered in row-major order. A mapping pairs elements of equal rank.

use super::super::plan::{Line, Lines, Part, coords_in, offset_in, whole};
use super::super::rows::{self, Row};
use super::index::Bounds;
use crate::Result;
use crate::format::{Dims, Region};

pub(super) enum Ranked {
    Regular(Lines),
    Rows(Vec<Row>),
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

    /// The elements of `source` that those of `part` are paired with, if they are regular too. They are when both
    /// selections have one shape, axes of length 1 aside, and `part` lies in one block of each and inside `dims`.
    pub fn carry(&self, part: &Part, source: &Self, dims: &[u64]) -> Option<Lines> {
        let (Self::Regular(own), Self::Regular(source), Part::Regular { lines, places, .. }) =
            (self, source, part)
        else {
            return None;
        };
        let mut carried = source.clone();
        let mut long_axes = carried.iter_mut().filter(|line| line.total != 1);
        for ((own, line), places) in own.iter().zip(*lines).zip(places) {
            let first = line.coordinate(places.start);
            let (rank, reach) = (own.rank(first), line.coordinate(places.end - 1) + 1 - first);
            if own.coordinate(rank) != first || own.run_from(rank) < reach {
                return None;
            }
            if own.total != 1 {
                let other =
                    long_axes.next().filter(|it| it.total == own.total && it.run_from(rank) >= reach)?;
                *other = line.moved(places, other.coordinate(rank))?;
            }
        }
        let is_inside = |(line, &dim): (&Line, &u64)| line.coordinate(line.total - 1) < dim;
        (long_axes.next().is_none() && carried.iter().zip(dims).all(is_inside)).then_some(carried)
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
