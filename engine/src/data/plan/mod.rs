//! A selection as runs of elements. In memory the selected elements always lie end to end.

mod line;
mod rectangles;

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use line::{Line, Lines};
pub(super) use rectangles::Order;
use smallvec::SmallVec;

use super::rows;
use crate::Result;
use crate::format::dataspace::check_countable;
use crate::format::{Axis, Dims, Region, Space};
use crate::selection::Set;

/// `count` pieces of `len` elements, which are `stride` apart in their container and adjacent in memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub file: u64,
    pub memory: u64,
    pub len: u64,
    pub count: u64,
    pub stride: u64,
}

impl Span {
    #[inline]
    pub fn run(file: u64, memory: u64, len: u64) -> Self {
        Self { file, memory, len, count: 1, stride: len }
    }

    /// Just past its last element in the container.
    pub fn end(self) -> u64 {
        self.file + (self.count - 1) * self.stride + self.len
    }

    /// Its pieces from number `first` on, and at most `count` of them.
    #[inline]
    pub fn some(self, first: u64, count: u64) -> Self {
        let (file, memory) = (self.file + first * self.stride, self.memory + first * self.len);
        match count.min(self.count - first) {
            1 => Self::run(file, memory, self.len),
            count => Self { file, memory, count, ..self },
        }
    }

    pub fn pieces(self) -> impl Iterator<Item = Self> {
        (0..self.count).map(move |index| self.some(index, 1))
    }
}

/// Runs of one length that are evenly spaced both in their container and in memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rectangle {
    /// Its `memory` is that of the first run alone.
    pub rows: Span,
    pub memory_stride: u64,
}

impl From<Span> for Rectangle {
    #[inline]
    fn from(rows: Span) -> Self {
        Self { rows, memory_stride: rows.len }
    }
}

impl Rectangle {
    #[inline]
    pub fn for_each_span(self, mut visit: impl FnMut(Span) -> Result<()>) -> Result<()> {
        if self.memory_stride == self.rows.len { visit(self.rows) } else { self.runs().try_for_each(visit) }
    }

    #[inline]
    pub fn runs(self) -> impl Iterator<Item = Span> {
        (0..self.rows.count).map(move |row| self.some(row, 1).rows)
    }

    /// Its rows from number `first` on, and at most `count` of them.
    #[inline]
    pub fn some(self, first: u64, count: u64) -> Self {
        let rows =
            Span { memory: self.rows.memory + first * self.memory_stride, ..self.rows.some(first, count) };
        if rows.count == 1 { rows.into() } else { Self { rows, ..self } }
    }

    /// How many elements of memory lie from its first to its last.
    #[inline]
    pub fn memory_len(self) -> u64 {
        (self.rows.count - 1) * self.memory_stride + self.rows.len
    }
}

/// The elements of a dataset that a transfer concerns.
#[derive(Debug)]
pub(crate) enum Plan {
    /// Each combination of the lines' coordinates.
    Regular(Lines),
    /// Placed by their row-major offset in the dataset. No other span lies between the pieces of one.
    Runs(Vec<Span>),
}

/// What a plan has inside one container: a chunk, or the whole dataset.
#[derive(Debug, Clone)]
pub(crate) enum Part<'a> {
    Regular {
        lines: &'a [Line],
        places: SmallVec<[Range<u64>; 4]>,
        origin: Dims,
        shape: &'a [u64],
    },
    /// In the container's order.
    Runs(Cow<'a, [Span]>),
}

pub(crate) fn whole(dims: &[u64]) -> Lines {
    dims.iter().map(|&dim| Line::run(0, dim)).collect()
}

/// The row-major offset of `coords` in a box of `shape`.
pub(crate) fn offset_in(shape: &[u64], coords: impl IntoIterator<Item = u64>) -> u64 {
    coords.into_iter().zip(shape).fold(0, |offset, (coordinate, dim)| offset * dim + coordinate)
}

/// The coordinates at a row-major offset in a box of `shape`, which is not empty.
pub(crate) fn coords_in(shape: &[u64], mut offset: u64) -> Dims {
    let mut coords = Dims::from_elem(0, shape.len());
    for (coordinate, dim) in coords.iter_mut().zip(shape).rev() {
        (*coordinate, offset) = (offset % dim, offset / dim);
    }
    coords
}

/// Visits every point of a box in row-major order.
pub(crate) fn for_each_in(ranges: &[Range<u64>], visit: &mut dyn FnMut(&[u64]) -> Result<()>) -> Result<()> {
    if ranges.iter().any(Range::is_empty) {
        return Ok(());
    }
    let mut point = Dims::new();
    ranges.iter().for_each(|range| point.push(range.start));
    loop {
        visit(&point)?;
        let Some(axis) = (0..ranges.len()).rfind(|&axis| point[axis] + 1 < ranges[axis].end) else {
            return Ok(());
        };
        point[axis] += 1;
        (axis + 1..ranges.len()).for_each(|later| point[later] = ranges[later].start);
    }
}

fn out_of_range(axis: usize, index: u64, dims: &[u64]) -> crate::Error {
    failure!(
        Dataspace,
        BadRange,
        "the selection reaches index {index} of dimension {axis}, but the shape is {dims:?}"
    )
}

/// Whether `axes` are one block, which is inside `dims`.
#[inline]
fn is_box_in(axes: &[Axis], dims: &[u64]) -> bool {
    let is_inside = |(axis, &dim): (&Axis, &u64)| {
        (axis.count == 1 || axis.stride == axis.block)
            && axis.start < dim
            && axis.count.saturating_mul(axis.block) <= dim - axis.start
    };
    axes.len() == dims.len() && axes.iter().zip(dims).all(is_inside)
}

impl Plan {
    /// Checks that `region` lies inside `space`. `None` if it is empty.
    #[inline(always)]
    pub fn new(region: &Region, space: &Space) -> Result<Option<Self>> {
        let mut lines = Lines::new();
        match region {
            _ if space.null => return Self::of_any(region, space, true),
            Region::All => space.dims.iter().for_each(|&dim| lines.push(Line::run(0, dim))),
            Region::Regular(axes) if is_box_in(axes, &space.dims) => {
                axes.iter().for_each(|axis| lines.push(Line::run(axis.start, axis.count * axis.block)));
            }
            _ => return Self::of_any(region, space, true),
        }
        Ok(lines.iter().all(|line| line.total > 0).then_some(Self::Regular(lines)))
    }

    /// The same, but a union of blocks is always given by its runs.
    pub fn unfactored(region: &Region, space: &Space) -> Result<Option<Self>> {
        Self::of_any(region, space, false)
    }

    fn of_any(region: &Region, space: &Space, may_factor: bool) -> Result<Option<Self>> {
        let dims = &space.dims[..];
        if region.rank().is_some_and(|rank| rank != dims.len()) {
            return Err(invalid!("the selection does not have the dataset's {} dimensions", dims.len()));
        }
        let check = |coords: &[u64]| match coords.iter().zip(dims).position(|(index, dim)| index >= dim) {
            Some(axis) => Err(out_of_range(axis, coords[axis], dims)),
            None => Ok(()),
        };
        let plan = match region {
            Region::None => return Ok(None),
            _ if space.null => return Ok(None),
            Region::All => Self::Regular(whole(dims)),
            Region::Regular(axes) => {
                let mut lines = Lines::new();
                for &axis in axes {
                    lines.push(Line::new(axis)?);
                }
                if lines.iter().any(|line| line.total == 0) {
                    return Ok(None);
                }
                let lasts = lines.iter().map(|line| line.coordinate(line.total - 1));
                return match lasts.enumerate().find(|&(axis, last)| last >= dims[axis]) {
                    Some((axis, last)) => Err(out_of_range(axis, last, dims)),
                    None => Ok(Some(Self::Regular(lines))),
                };
            }
            Region::Points { rank, coords } => {
                let points = coords.chunks_exact((*rank).max(1));
                points.clone().try_for_each(check)?;
                check_countable(dims, "a selection of points")?;
                Self::Runs(rows::runs_of_points(points.map(|point| offset_in(dims, point.iter().copied())))?)
            }
            Region::Blocks { rank, corners } => {
                corners.chunks_exact((*rank).max(1)).try_for_each(check)?;
                let set = Set::of(region, dims)?;
                match (may_factor && *rank > 1).then(|| set.factors()).flatten() {
                    Some(factors) => {
                        Self::Regular(factors.iter().map(|ranges| Line::of_ranges(ranges)).collect())
                    }
                    None => {
                        check_countable(dims, "an irregular selection")?;
                        Self::Runs(rows::runs_of(&set, dims)?)
                    }
                }
            }
        };
        Ok((plan.count() > 0).then_some(plan))
    }

    #[inline]
    pub fn count(&self) -> u64 {
        match self {
            Self::Regular(lines) => lines.iter().fold(1, |count, line| line.total.saturating_mul(count)),
            Self::Runs(runs) => runs.iter().map(|run| run.len * run.count).sum(),
        }
    }

    /// The part inside `bounds`, with the whole dataset as its container. It may hold more.
    pub fn within<'a>(&'a self, dims: &'a [u64], bounds: Option<&[Range<u64>]>) -> Part<'a> {
        match self {
            Self::Regular(lines) => {
                let (mut places, mut origin) = (SmallVec::new(), Dims::new());
                for (axis, line) in lines.iter().enumerate() {
                    origin.push(0);
                    places.push(match bounds {
                        Some(bounds) => line.rank(bounds[axis].start)..line.rank(bounds[axis].end),
                        None => 0..line.total,
                    });
                }
                Part::Regular { lines, places, origin, shape: dims }
            }
            Self::Runs(runs) if runs.is_sorted_by_key(|run| run.file) => Part::Runs(runs.into()),
            Self::Runs(runs) => {
                let mut runs = runs.clone();
                runs.sort_by_key(|run| run.file);
                Part::Runs(runs.into())
            }
        }
    }

    /// Visits the chunks that the plan touches, in row-major order, by their place in the grid.
    #[inline]
    pub fn for_each_chunk<'a>(
        &'a self,
        dims: &[u64],
        shape: &'a [u64],
        visit: &mut dyn FnMut(&Dims, Part<'a>) -> Result<()>,
    ) -> Result<()> {
        let lines = match self {
            Self::Regular(lines) => lines,
            Self::Runs(runs) => {
                return rows::by_chunk(runs, dims, shape)
                    .into_iter()
                    .try_for_each(|(chunk, runs)| visit(&chunk, Part::Runs(runs.into())));
            }
        };
        let (mut chunk, mut origin) = (Dims::from_elem(0, lines.len()), Dims::from_elem(0, lines.len()));
        let mut places: SmallVec<[Range<u64>; 4]> = SmallVec::from_elem(0..0, lines.len());
        let (lines, origin, places, mut moved) = (&lines[..], &mut origin[..], &mut places[..], 0);
        loop {
            for (axis, number) in chunk.iter_mut().enumerate().skip(moved) {
                let first = if axis == moved { places[axis].end } else { 0 };
                *number = lines[axis].coordinate(first) / shape[axis];
                origin[axis] = *number * shape[axis];
                places[axis] = first..lines[axis].rank(origin[axis].saturating_add(shape[axis]));
            }
            let mut copy = SmallVec::new();
            places.iter().for_each(|range| copy.push(range.clone()));
            visit(&chunk, Part::Regular { lines, places: copy, origin: Dims::from_slice(origin), shape })?;
            match (0..lines.len()).rfind(|&axis| places[axis].end < lines[axis].total) {
                Some(axis) => moved = axis,
                None => return Ok(()),
            }
        }
    }
}

impl<'a> Part<'a> {
    /// Whether it has every element of its container that lies inside `limits`.
    pub fn covers(&self, limits: &[u64]) -> bool {
        let Self::Regular { places, origin, shape, .. } = self else { return false };
        (0..places.len())
            .all(|axis| places[axis].end - places[axis].start == shape[axis].min(limits[axis] - origin[axis]))
    }

    pub fn count(&self) -> u64 {
        match self {
            Self::Regular { places, .. } => {
                places.iter().fold(1, |count, it| (it.end - it.start).saturating_mul(count))
            }
            Self::Runs(runs) => runs.iter().map(|run| run.len * run.count).sum(),
        }
    }

    /// If it is all of its container, the first of the equal runs that it has in memory.
    pub fn first_run_of_whole(&self) -> Option<Span> {
        let Self::Regular { lines, places, shape, .. } = self else { return None };
        let (mut memory, mut len) = (0, 1);
        for ((line, places), &side) in lines.iter().zip(places).zip(*shape) {
            if places.end - places.start != side {
                return None;
            }
            memory = memory * line.total + places.start;
            len = if line.total == side { len * side } else { side };
        }
        Some(Span::run(0, memory, len))
    }

    /// Its one run, if it is all of its container and all of its plan.
    #[inline]
    pub fn as_whole_container(&self) -> Option<Span> {
        let Self::Regular { lines, places, shape, .. } = self else { return None };
        let mut axes = lines.iter().zip(places).zip(*shape);
        let count = axes.try_fold(1, |count, ((line, places), &side)| {
            (*places == (0..side) && line.total == side).then(|| count * side)
        });
        count.filter(|&count| count > 0).map(|count| Span::run(0, 0, count))
    }

    /// A number of elements at the start of its container that holds all of it.
    pub fn container_count(&self) -> u64 {
        match self {
            Self::Regular { shape, .. } => shape.iter().fold(1, |count, side| side.saturating_mul(count)),
            Self::Runs(runs) => runs.iter().map(|run| run.end()).max().unwrap_or(0),
        }
    }

    /// From its first element in the container to past its last. It is not empty.
    pub fn bounds(&self) -> Range<u64> {
        match self {
            Self::Regular { lines, places, origin, shape } => {
                let corner = |rank: fn(&Range<u64>) -> u64| {
                    offset_in(
                        shape,
                        (0..lines.len())
                            .map(|axis| lines[axis].coordinate(rank(&places[axis])) - origin[axis]),
                    )
                };
                corner(|places| places.start)..corner(|places| places.end - 1) + 1
            }
            Self::Runs(runs) => runs.first().map_or(0, |run| run.file)..self.container_count(),
        }
    }

    /// How many elements within its [bounds](Self::bounds) it lacks, and its [rows](Self::rows). Each small transfer asks, so
    /// this takes one pass.
    #[inline]
    pub fn skipped_and_rows(&self) -> (u64, u64) {
        let Self::Regular { lines, places, shape, .. } = self else {
            let around = self.bounds();
            // Points may repeat.
            return ((around.end - around.start).saturating_sub(self.count()), self.rows());
        };
        let (mut reach, mut rows, mut count) = (0, 1, 1);
        for ((line, along), side) in lines.iter().zip(places.iter()).zip(*shape) {
            reach = reach * side + (line.coordinate(along.end - 1) - line.coordinate(along.start));
            (rows, count) = (count, count * (along.end - along.start));
        }
        (reach + 1 - count, rows)
    }

    /// Whether each row that it touches is whole.
    pub fn covers_rows(&self) -> bool {
        matches!(self, Self::Regular { places, shape, .. } if places.last().map(|it| it.end - it.start) == shape.last().copied())
    }

    /// How many elements lie from the first of a row to its last.
    pub fn row_span(&self) -> u64 {
        let Self::Regular { lines: [.., line], places, .. } = self else { return 1 };
        let taken = places.last().filter(|places| !places.is_empty());
        taken.map_or(0, |places| line.coordinate(places.end - 1) - line.coordinate(places.start) + 1)
    }

    /// How many elements of a row follow one another from its first.
    pub fn first_row_run(&self) -> u64 {
        let Self::Regular { lines: [.., line], places, .. } = self else { return 1 };
        places.last().map_or(1, |places| line.run_from(places.start).min(places.end - places.start))
    }

    /// At most how many separate rows it has.
    pub fn rows(&self) -> u64 {
        match self {
            Self::Regular { places, .. } => {
                self.count() / places.last().map_or(1, |last| last.end - last.start).max(1)
            }
            Self::Runs(runs) => runs.iter().map(|run| run.count).sum(),
        }
    }

    /// Splits it into at most `pieces` parts of about equal size.
    pub fn split(self, pieces: u64) -> Vec<Self> {
        match &self {
            Self::Regular { lines, places, origin, shape } if pieces > 1 => {
                let Some(axis) = places.iter().position(|range| range.end - range.start > 1) else {
                    return vec![self];
                };
                let step = (places[axis].end - places[axis].start).div_ceil(pieces);
                let piece = |start: u64| {
                    let mut places = places.clone();
                    places[axis] = start..places[axis].end.min(start + step);
                    Self::Regular { lines, places, origin: origin.clone(), shape }
                };
                places[axis].clone().step_by(step as usize).map(piece).collect()
            }
            _ => vec![self],
        }
    }
}
