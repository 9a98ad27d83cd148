//! Cutting a part into as few rectangles as its shape allows.

use std::ops::Range;

use super::{Line, Part, Rectangle, Span};
use crate::Result;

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

impl Line {
    /// The distance between the coordinates of `places`, if there is just one.
    #[inline]
    fn step(self, places: &Range<u64>) -> Option<u64> {
        match self.block {
            1 => Some(self.stride),
            _ => (places.end - places.start <= self.run_from(places.start)).then_some(1),
        }
    }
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
            let (line, along) = (lines[axis], &places[axis]);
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
        visit: &mut impl FnMut(Rectangle) -> Result<()>,
    ) -> Result<()> {
        let (line, mut along, Self { inner, units, .. }) =
            (self.lines[axis], self.places[axis].clone(), *self);
        let at = |rank: u64| {
            (
                outer.0 * self.shape[axis] + line.coordinate(rank) - self.origin[axis],
                outer.1 * line.total + rank,
            )
        };
        if axis + 1 < self.lines.len() {
            return along.try_for_each(|rank| self.walk(axis + 1, at(rank), visit));
        }
        if inner.rows.count > 1 || units != (inner.rows.len, inner.rows.len) {
            return along
                .map(at)
                .try_for_each(|(file, memory)| visit(inner.moved(file * units.0, memory * units.1)));
        }
        // The later axes are whole, so each block is a run, and the whole blocks are one span.
        while !along.is_empty() {
            let (left, (file, memory)) = (along.end - along.start, at(along.start));
            let len = line.run_from(along.start).min(left);
            let mut span = Span::run(file * units.0, memory * units.0, len * units.0);
            if len == line.block && left >= 2 * len {
                (span.count, span.stride) = (left / len, line.stride * units.0);
            }
            along.start += len * span.count;
            visit(span.into())?;
        }
        Ok(())
    }
}

impl Part<'_> {
    /// Its runs, if they are just one rectangle.
    #[inline]
    pub fn as_rectangle(&self) -> Option<Rectangle> {
        Repeated::new(self).filter(|it| it.lines.is_empty()).map(|it| it.inner)
    }

    /// Visits its spans in the container's order.
    #[inline]
    pub fn for_each_span(&self, visit: &mut dyn FnMut(Span) -> Result<()>) -> Result<()> {
        self.for_each_rectangle(|rectangle| rectangle.for_each_span(&mut *visit))
    }

    /// The same in fewer pieces, for a caller that can skip in memory too.
    pub fn for_each_rectangle(&self, mut visit: impl FnMut(Rectangle) -> Result<()>) -> Result<()> {
        if let Self::Runs(runs) = self {
            return runs.iter().try_for_each(|&run| visit(run.into()));
        }
        match Repeated::new(self) {
            None => Ok(()),
            Some(Repeated { inner, lines: [], .. }) => visit(inner),
            Some(repeated) => repeated.walk(0, (0, 0), &mut visit),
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
            sides in prop::collection::vec((0..2u64, 0..3u64, 1..4u64, 1..3u64, 1..7u64), 1..5),
        ) {
            let line = |&(start, gap, count, block, _)| Line::new(Axis { start, stride: block + gap, count, block });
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
                Ok(())
            }).unwrap();
        }
    }
}
