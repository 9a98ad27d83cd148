//! Turning a transfer on a virtual dataset into transfers on its sources.

use std::ops::Range;

use super::super::convert::{ReadPlan, WritePlan};
use super::super::memory::Worker;
use super::super::plan::{Line, Part, Plan, Span};
use super::super::transfer::Direction;
use super::super::{DatasetRef, rows};
use super::ranked::Ranked;
use super::{Mappings, available, open, series_len, unlimited};
use crate::format::fill::FillValue;
use crate::format::mapping::Mapping;
use crate::format::{Axis, Region, Space};
use crate::{Result, limits};

/// How many runs to hand a source at a time.
const BATCH_LEN: usize = 1 << 16;

/// One transfer, on its way through the mappings.
struct Transfer<'a> {
    dataset: DatasetRef<'a>,
    dims: &'a [u64],
    plan: &'a Plan,
    /// `None` only notes what is mapped.
    direction: Option<Direction<'a>>,
    depth: usize,
    /// The elements in memory that some source has.
    mapped: Vec<Range<u64>>,
}

impl Mappings {
    pub fn transfer(
        &self,
        dataset: DatasetRef,
        dims: &[u64],
        plan: &Plan,
        direction: Direction,
        depth: usize,
    ) -> Result<()> {
        let pass = |direction| {
            let mut transfer = Transfer { dataset, dims, plan, direction, depth, mapped: Vec::new() };
            self.stored.iter().try_for_each(|mapping| transfer.through(mapping)).map(|()| transfer.unmapped())
        };
        // Nothing is ever written here, so the fill time does not count.
        let fill = if let FillValue::Set(element) = &dataset.fill.value { Some(&element[..]) } else { None };
        match direction {
            Direction::Read(sink) => {
                sink.repeat(&Part::Runs(pass(Some(direction))?), fill, &mut Worker::new(dataset.scope))
            }
            Direction::Write(..) if pass(None)?.is_empty() => pass(Some(direction)).map(drop),
            Direction::Write(..) => {
                Err(invalid!("some of the selected elements are mapped to no source that exists"))
            }
        }
    }
}

impl Transfer<'_> {
    fn through(&mut self, mapping: &Mapping) -> Result<()> {
        let (Some((axis, along)), None, Region::Regular(axes)) =
            (unlimited(&mapping.target), unlimited(&mapping.source), &mapping.target)
        else {
            return self.through_source(mapping, &mapping.target, 0);
        };
        let inside = self.dims[axis].saturating_sub(along.start).div_ceil(along.stride);
        for block in 0..series_len(self.dataset, mapping, self.depth)?.min(inside) {
            let mut axes = axes.clone();
            axes[axis] = Axis::run(along.start + block * along.stride, along.block);
            self.through_source(mapping, &Region::Regular(axes), block)?;
        }
        Ok(())
    }

    fn through_source(&mut self, mapping: &Mapping, region: &Region, block: u64) -> Result<()> {
        let (mut target, growing) =
            (Ranked::new(region, self.dims)?, unlimited(region).zip(unlimited(&mapping.source)));
        let room = growing
            .map(|((axis, along), _)| Line::new(along).map(|line| line.rank(self.dims[axis])))
            .transpose()?;
        if let Some((((axis, _), _), room)) = growing.zip(room) {
            target.limit(axis, room);
        }
        if target.count() == 0 {
            return Ok(());
        }
        let part = self.plan.within(self.dims, Some(&target.bounds()));
        limits::spend(part.rows().div_ceil(rows::ROWS_PER_STEP))?;
        // A source that is not needed is not opened, and so cannot make the transfer fail.
        let mut is_needed = matches!(part, Part::Regular { .. }) && part.count() > 0;
        if let Part::Runs(_) = part {
            for_each_piece(&part, self.dims, &target, &mut |_, _, _| {
                is_needed = true;
                Ok(())
            })?;
        }
        if !is_needed {
            return Ok(());
        }
        let writable = matches!(self.direction, Some(Direction::Write(..)));
        let Some(host) = open(self.dataset, mapping, block, writable, self.depth)? else { return Ok(()) };
        let source = host.as_dataset()?;
        let space = source.space_at(self.depth + 1)?;
        let mut selected = Ranked::new(&mapping.source, &space.dims)?;
        if let Some((((axis, _), source_axis), room)) = growing.zip(room) {
            let total = room.min(available(source_axis, &space)?);
            target.limit(axis, total);
            selected.limit(source_axis.0, total);
        }
        if selected.count() != target.count() || target.count() == u64::MAX || space.null {
            return Err(corrupt!(
                "a mapping takes {} elements from its source for {} places",
                selected.count(),
                target.count()
            ));
        }
        let (dims, mut runs, mut beyond) = (self.dims, Vec::<Span>::new(), Vec::new());
        for_each_piece(&part, dims, &target, &mut |memory, rank, len| {
            selected.runs(rank, len, &space.dims, &mut |done, file, len| match (
                runs.last_mut(),
                file,
                memory + done,
            ) {
                (_, None, memory) => beyond.push(Span::run(0, memory, len)),
                (Some(last), Some(file), memory)
                    if (last.end(), last.memory + last.len) == (file, memory) =>
                {
                    *last = Span::run(last.file, last.memory, last.len + len);
                }
                (_, Some(file), memory) => runs.push(Span::run(file, memory, len)),
            });
            if runs.len() >= BATCH_LEN {
                self.send(source, &space, &std::mem::take(&mut runs), Vec::new())
            } else {
                Ok(())
            }
        })?;
        self.send(source, &space, &runs, beyond)
    }

    /// Transfers `runs`. Elements `beyond` the source's shape read as its fill value, and cannot be written.
    fn send(
        &mut self,
        source: DatasetRef,
        space: &Space,
        runs: &[Span],
        mut beyond: Vec<Span>,
    ) -> Result<()> {
        beyond.retain(|_| matches!(self.direction, Some(Direction::Read(_))));
        for run in runs.iter().chain(&beyond) {
            match self.mapped.last_mut() {
                Some(last) if last.end == run.memory => last.end += run.len,
                _ => self.mapped.push(run.memory..run.memory + run.len),
            }
        }
        // Offsets stay valid while only the first dimension grows.
        let plan = |now: &Space| match now.dims.get(1..) == space.dims.get(1..)
            && now.dims.first() >= space.dims.first()
        {
            true => Ok((!runs.is_empty()).then(|| Plan::Runs(runs.to_vec()))),
            false => Err(invalid!("a source changed its shape during the transfer")),
        };
        let is_alike = source.ty == self.dataset.ty;
        match self.direction {
            None => Ok(()),
            Some(Direction::Read(sink)) => {
                // Where mappings overlap, the last wins.
                runs.iter().chain(&beyond).for_each(|run| sink.release(run.memory, run.len));
                let own =
                    (!is_alike).then(|| ReadPlan::new(&source.ty, sink.plan.memory_type())).transpose()?;
                let sink = own.as_ref().map_or(sink, |own| sink.with_plan(own));
                sink.repeat(&Part::Runs(beyond), source.fill_element(), &mut Worker::new(source.scope))?;
                source.transfer(self.depth + 1, &plan, Direction::Read(sink))
            }
            Some(Direction::Write(data, memory)) => {
                let own = (!is_alike).then(|| WritePlan::new(memory, &source.ty)).transpose()?;
                let data = own.as_ref().map_or(Ok(data), |own| data.with_plan(own))?;
                source.transfer(self.depth + 1, &plan, Direction::Write(data, memory))
            }
        }
    }

    /// The runs in memory that no source has.
    fn unmapped(mut self) -> Vec<Span> {
        let (count, mut end, mut gaps) = (self.plan.count(), 0, Vec::new());
        self.mapped.sort_unstable_by_key(|range| range.start);
        for range in self.mapped.into_iter().chain(std::iter::once(count..count)) {
            gaps.extend((range.start > end).then(|| Span::run(0, end, range.start - end)));
            end = end.max(range.end);
        }
        gaps
    }
}

/// Visits what `part` and `target` have in common: each piece's place in memory, rank in `target` and length.
fn for_each_piece(
    part: &Part,
    dims: &[u64],
    target: &Ranked,
    visit: &mut dyn FnMut(u64, u64, u64) -> Result<()>,
) -> Result<()> {
    part.for_each_span(&mut |span| {
        let mut rows = span.pieces().flat_map(|run| rows::of_run(run, dims));
        rows.try_for_each(|(start, memory, len)| {
            target.pieces(&start, len, &mut |offset, rank, len| visit(memory + offset, rank, len))
        })
    })
}
