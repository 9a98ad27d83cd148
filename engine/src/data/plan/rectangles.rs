//! Cutting a part into as few rectangles as its shape allows.

use std::ops::Range;

use super::{Line, Part, Rectangle, Span};
use crate::Result;

/// So many equal blocks in a row cost more to find than to copy.
const FEW_COLUMNS: u64 = 16;

/// The order in which the elements of a part are visited.
#[derive(Clone, Copy)]
pub(crate) enum Order {
    Container,
    /// The same, except that the separate runs of rows up to `row_len` elements long are taken one after the other, in
    /// bands of `band_len` elements. That is no less than `row_len`.
    Columns {
        row_len: u64,
        band_len: u64,
    },
}

/// How the runs of some `rows` in turn repeat along an axis.
struct Columns {
    rows: u64,
    /// So many repeats make a band.
    most: u64,
    /// From one to the next, in the container and in memory.
    strides: (u64, u64),
}

/// A regular part, as one rectangle that the leading axes repeat.
#[derive(Clone, Copy)]
struct Repeated<'a> {
    /// Placed as if the leading axes were at 0.
    inner: Rectangle,
    /// The elements of the container and of memory for each index of the last leading axis.
    units: (u64, u64),
    /// Of the leading axes only.
    lines: &'a [Line],
    places: &'a [Range<u64>],
    origin: &'a [u64],
    shape: &'a [u64],
}

impl Rectangle {
    /// Itself `count` times, so far apart in the container and in memory, if that is a rectangle too.
    #[inline]
    fn repeated(self, count: u64, (stride, memory_stride): (u64, u64)) -> Option<Self> {
        let rows = self.rows;
        if rows.count > 1 {
            let follows = stride == rows.stride.wrapping_mul(rows.count)
                && memory_stride == self.memory_stride * rows.count;
            return follows.then(|| Self { rows: Span { count: rows.count * count, ..rows }, ..self });
        }
        Some(match stride == rows.len && memory_stride == rows.len {
            true => Span::run(rows.file, rows.memory, rows.len * count).into(),
            false => Self { rows: Span { count, stride, ..rows }, memory_stride },
        })
    }

    #[inline]
    fn moved(self, file: u64, memory: u64) -> Self {
        Self {
            rows: Span { file: self.rows.file + file, memory: self.rows.memory + memory, ..self.rows },
            ..self
        }
    }
}

impl<'a> Repeated<'a> {
    /// `None` for a part that is irregular, or has nothing along a trailing axis.
    #[inline]
    fn new(part: &'a Part) -> Option<Self> {
        let Part::Regular { lines, places, origin, shape } = part else { return None };
        let (mut inner, mut units, mut leading) =
            (Rectangle::from(Span::run(0, 0, 1)), (1u64, 1u64), lines.len());
        while let Some(axis) = leading.checked_sub(1) {
            let (line, along) = (&lines[axis], &places[axis]);
            let grown = match along.end - along.start {
                0 => return None,
                1 => Some(inner),
                count => line.step(along).and_then(|step| inner.repeated(count, (step * units.0, units.1))),
            };
            let Some(grown) = grown else { break };
            inner =
                grown.moved((line.coordinate(along.start) - origin[axis]) * units.0, along.start * units.1);
            // Past the first axis, which may be unlimited, they are not used.
            (units, leading) = ((units.0.wrapping_mul(shape[axis]), units.1.wrapping_mul(line.total)), axis);
        }
        Some(Self { inner, units, lines: &lines[..leading], places, origin, shape })
    }

    /// Goes along `axis` and the later leading ones. `outer` has the row-major numbers of where the earlier ones are.
    fn walk(
        &self,
        axis: usize,
        outer: (u64, u64),
        order: Order,
        visit: &mut impl FnMut(Rectangle) -> Result<()>,
    ) -> Result<()> {
        let (line, mut along) = (&self.lines[axis], self.places[axis].clone());
        let at = |rank: u64| self.numbers(axis, outer, (line.coordinate(rank), rank));
        let Some(Columns { rows, most, strides }) = self.columns_along(axis, order) else {
            return match axis + 1 == self.lines.len() {
                true => self.walk_last(outer, visit),
                false => along.try_for_each(|rank| self.walk(axis + 1, at(rank), order, visit)),
            };
        };
        while !along.is_empty() {
            // The ends of a chunk may cut a block short.
            let whole = if along.start.is_multiple_of(rows) { (along.end - along.start) / rows } else { 0 };
            let (count, mut first) =
                (whole.clamp(1, most), along.start..along.start + if whole > 0 { rows } else { 1 });
            along.start += (first.end - first.start) * count;
            let column = |run: Span| match count {
                1 => run.into(),
                _ => Rectangle { rows: Span { count, stride: strides.0, ..run }, memory_stride: strides.1 },
            };
            let visit = &mut |row: Rectangle| row.runs().map(column).try_for_each(&mut *visit);
            first.try_for_each(|rank| self.walk_row(axis + 1, at(rank), visit))?;
        }
        Ok(())
    }

    /// The same in the container's order. `axis` may be past the leading ones.
    fn walk_row(
        &self,
        axis: usize,
        outer: (u64, u64),
        visit: &mut impl FnMut(Rectangle) -> Result<()>,
    ) -> Result<()> {
        match &self.lines[axis..] {
            [] => visit(self.inner.moved(outer.0 * self.units.0, outer.1 * self.units.1)),
            [_] => self.walk_last(outer, visit),
            [line, ..] => self.places[axis].clone().try_for_each(|rank| {
                self.walk_row(axis + 1, self.numbers(axis, outer, (line.coordinate(rank), rank)), visit)
            }),
        }
    }

    #[inline]
    fn numbers(&self, axis: usize, outer: (u64, u64), (coordinate, rank): (u64, u64)) -> (u64, u64) {
        (outer.0 * self.shape[axis] + coordinate - self.origin[axis], outer.1 * self.lines[axis].total + rank)
    }

    /// `Some` if listed columns or a few runs repeat along `axis`, and are best taken one by one.
    fn columns_along(&self, axis: usize, order: Order) -> Option<Columns> {
        let (Order::Columns { row_len, band_len }, along) = (order, &self.places[axis]) else { return None };
        let later = axis + 1..self.lines.len();
        let (rows, step) = self.lines[axis].period(along)?;
        let periods = (along.end - along.start) / rows;
        if periods < 2 || later.is_empty() && self.is_inner_whole() {
            return None;
        }
        let units = later.clone().fold(self.units, |units, later| {
            (units.0 * self.shape[later], units.1 * self.lines[later].total)
        });
        let stride = step.checked_mul(units.0).filter(|&stride| stride <= row_len)?;
        let are_listed = matches!(&self.lines[later.clone()], [columns] if columns.is_listed())
            && self.inner.rows.count == 1;
        let are_few = || {
            let count = |later: usize| match later + 1 == self.lines.len() && self.is_inner_whole() {
                true => self.lines[later].block_count(&self.places[later]),
                false => self.places[later].end - self.places[later].start,
            };
            rows * later.map(count).product::<u64>() * self.inner.rows.count <= FEW_COLUMNS.min(periods)
        };
        (are_listed || are_few()).then(|| Columns {
            rows,
            most: band_len / stride,
            strides: (stride, rows * units.1),
        })
    }

    /// Whether neighbours along the last leading axis join into one run.
    fn is_inner_whole(&self) -> bool {
        self.inner.rows.count == 1 && self.units == (self.inner.rows.len, self.inner.rows.len)
    }

    fn walk_last(&self, outer: (u64, u64), visit: &mut impl FnMut(Rectangle) -> Result<()>) -> Result<()> {
        let (axis, Self { inner, units, .. }) = (self.lines.len() - 1, *self);
        let is_whole = self.is_inner_whole();
        self.lines[axis].blocks(self.places[axis].clone()).try_for_each(|blocks| {
            let (file, memory) = self.numbers(axis, outer, (blocks.coordinate, blocks.rank));
            let [len, stride] = [blocks.len, blocks.stride];
            let span = Span { file, memory, len, count: blocks.count, stride };
            if is_whole {
                let [file, memory, len, stride] = [file, memory, len, stride].map(|it| it * units.0);
                return visit(Span { file, memory, len, stride, ..span }.into());
            }
            span.pieces().try_for_each(|run| {
                (0..len).try_for_each(|at| {
                    visit(inner.moved((run.file + at) * units.0, (run.memory + at) * units.1))
                })
            })
        })
    }
}

impl Part<'_> {
    /// How many blocks each row has, if they are listed.
    pub fn listed_columns(&self) -> Option<u64> {
        let Self::Regular { lines: [_, .., line], places, .. } = self else { return None };
        line.is_listed().then(|| line.block_count(&places[places.len() - 1]))
    }

    /// Its runs, if they are just one rectangle.
    #[inline]
    pub fn as_rectangle(&self) -> Option<Rectangle> {
        Repeated::new(self).filter(|it| it.lines.is_empty()).map(|it| it.inner)
    }

    /// Visits its spans in the container's order.
    #[inline]
    pub fn for_each_span(&self, visit: &mut dyn FnMut(Span) -> Result<()>) -> Result<()> {
        self.for_each_rectangle_in(Order::Container, |rectangle| rectangle.for_each_span(&mut *visit))
    }

    /// The same in fewer pieces, for a caller that has the container in memory and so can skip about.
    #[inline]
    pub fn for_each_rectangle(&self, visit: impl FnMut(Rectangle) -> Result<()>) -> Result<()> {
        self.for_each_rectangle_in(Order::Columns { row_len: 8 << 10, band_len: 32 << 10 }, visit)
    }

    pub fn for_each_rectangle_in(
        &self,
        order: Order,
        mut visit: impl FnMut(Rectangle) -> Result<()>,
    ) -> Result<()> {
        if let Self::Runs(runs) = self {
            return runs.iter().try_for_each(|&run| visit(run.into()));
        }
        match Repeated::new(self) {
            None => Ok(()),
            Some(Repeated { inner, lines: [], .. }) => visit(inner),
            Some(repeated) => repeated.walk(0, (0, 0), order, &mut visit),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::{Plan, for_each_in, offset_in};
    use super::*;
    use crate::format::Axis;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 3000, ..Default::default() })]

        #[test]
        fn the_rectangles_of_a_chunk_hold_its_elements_in_order(
            sides in prop::collection::vec((0..2u64, 0..3u64, 1..6u64, 1..3u64, 1..15u64, 0..512u64), 1..5),
            row_len in 1..60u64,
        ) {
            let line = |&(start, gap, count, block, _, picked): &(u64, u64, u64, u64, u64, u64)| {
                let listed = Vec::from_iter((0..8).filter(|bit| picked >> bit & 1 == 1));
                let ranges = Vec::from_iter(listed.chunk_by(|a, b| a + 1 == *b).map(|it| it[0]..it[0] + it.len() as u64));
                if picked > 256 {
                    let line = Line::of_ranges(&ranges);
                    assert!((0..line.total).map(|rank| line.coordinate(rank)).eq(listed.iter().copied()));
                    assert!((0..10).all(|at| line.rank(at) == listed.partition_point(|&it| it < at) as u64));
                    return Ok(line);
                }
                Line::new(Axis { start, stride: block + gap, count, block })
            };
            let plan = Plan::Regular(sides.iter().map(|side| line(side).unwrap()).collect());
            let shape: Vec<_> = sides.iter().map(|side| side.4).collect();
            plan.for_each_chunk(&vec![20; sides.len()], &shape, &mut |_, part| {
                let Part::Regular { lines, places, origin, .. } = &part else { unreachable!() };
                let totals: Vec<_> = lines.iter().map(|line| line.total).collect();
                let (mut expected, mut got) = (Vec::new(), Vec::new());
                for_each_in(places, &mut |ranks| {
                    let inside = (0..ranks.len()).map(|axis| lines[axis].coordinate(ranks[axis]) - origin[axis]);
                    expected.push((offset_in(&shape, inside), offset_in(&totals, ranks.iter().copied())));
                    Ok(())
                })?;
                part.for_each_span(&mut |span| {
                    got.extend(span.pieces().flat_map(|run| (run.file..run.end()).zip(run.memory..)));
                    Ok(())
                })?;
                assert_eq!(got, expected);
                assert_eq!(part.skipped_and_rows(), (part.bounds().count() as u64 - part.count(), part.rows()));
                got.clear();
                part.for_each_rectangle_in(Order::Columns { row_len, band_len: 3 * row_len }, |rectangle| {
                    got.extend(rectangle.runs().flat_map(|run| (run.file..run.end()).zip(run.memory..)));
                    Ok(())
                })?;
                got.sort_unstable();
                assert_eq!(got, expected);
                Ok(())
            }).unwrap();
        }
    }
}
