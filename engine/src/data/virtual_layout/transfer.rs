//! Turning a transfer on a virtual dataset into transfers on its sources.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::super::memory::Worker;
use super::super::plan::{Line, Part, Plan, Span, offset_in};
use super::super::transfer::{Direction, Planner};
use super::super::{DatasetRef, rows};
use super::extent::{Extent, Look, available};
use super::index::{Bounds, Index};
use super::ranked::{Carried, Ranked, add_run};
use super::{Mappings, open, unlimited};
use crate::format::dataspace::check_countable;
use crate::format::fill::FillValue;
use crate::format::{Axis, Dims, Region, Space, UNLIMITED};
use crate::{Result, limits};

/// How many runs to hand a source at a time.
const BATCH_LEN: usize = 1 << 16;

/// Up to this many bytes, it pays to read a source's box whole and then move its rows to their places.
const MAX_STAGED_LEN: u64 = 16 << 20;

/// Rows of fewer elements take longer to pair one by one than to stage.
const SHORT_ROW: u64 = 512;

/// One pass over the mappings that a plan touches.
pub(super) struct Pass<'a> {
    pub mappings: &'a Mappings,
    pub dataset: DatasetRef<'a>,
    pub extent: &'a Extent,
    pub dims: &'a [u64],
    /// `None` only notes what is mapped.
    pub direction: Option<Direction<'a>>,
    pub depth: usize,
    /// The elements in memory that some source has.
    pub mapped: Vec<Range<u64>>,
    /// What it takes to tell whether the dataset still has the elements for which a growing source had none.
    pub doubt: Look,
}

/// An open source, and its shape when the pass came to it.
struct Source<'a> {
    dataset: DatasetRef<'a>,
    space: Space,
}

impl Mappings {
    /// `stored` is the shape in the dataset's header.
    pub(in crate::data) fn transfer(
        &self,
        dataset: DatasetRef,
        stored: &Space,
        planner: Planner,
        direction: Direction,
        depth: usize,
    ) -> Result<()> {
        // Returns the runs in memory that no source has.
        let pass = |extent: &Extent, direction| {
            let mut space = extent.applied_to(stored.clone())?;
            let plan = planner(&space).or_else(|error| {
                // A program that goes by the stored shape gets the fill value where that reaches beyond the sources.
                if self.agreed.lock().is_none() {
                    space.dims.iter_mut().zip(&stored.dims).for_each(|(dim, least)| *dim = *least.max(dim));
                }
                planner(&space).map_err(|_| error)
            });
            let Some(plan) = plan? else { return Ok((Vec::new(), Look::Remembered)) };
            let (dims, mapped, doubt) = (&space.dims, Vec::new(), Look::Remembered);
            let mut pass = Pass { mappings: self, dataset, extent, dims, direction, depth, mapped, doubt };
            pass.run(&plan)?;
            Ok::<_, crate::Error>((gaps(pass.mapped, plan.count()), pass.doubt))
        };
        // A write starts only once all its elements are known to have a place.
        let first = matches!(direction, Direction::Read(_)).then_some(direction);
        let known = self.extent(dataset, Look::Remembered, depth)?;
        let (mut unmapped, doubt) = pass(&known, first)?;
        let now = if doubt == Look::Remembered { known.clone() } else { self.extent(dataset, doubt, depth)? };
        if now != known {
            unmapped = pass(&now, first)?.0;
        }
        match direction {
            Direction::Read(_) if unmapped.is_empty() => Ok(()),
            Direction::Read(sink) => {
                // Nothing is ever written here, so the fill time does not count.
                let fill =
                    if let FillValue::Set(element) = &dataset.fill.value { Some(&element[..]) } else { None };
                unmapped.iter().for_each(|run| sink.release(run.memory, run.len));
                sink.repeat(&Part::Runs(unmapped.into()), fill, &mut Worker::new(dataset.scope))
            }
            Direction::Write(..) if unmapped.is_empty() && pass(&now, Some(direction))?.0.is_empty() => {
                Ok(())
            }
            Direction::Write(..) => {
                Err(invalid!("some of the selected elements are mapped to no source that exists"))
            }
        }
    }

    fn index(&self) -> Option<&Index> {
        let bounds = |region: &Region| match region {
            Region::All => Some(self.least.iter().map(|_| 0..UNLIMITED).collect()),
            _ => region.bounds(&[]).map(|(first, last)| {
                first.into_iter().zip(last).map(|(first, last)| first..last.saturating_add(1)).collect()
            }),
        };
        let make = || {
            let numbered = self.stored.iter().enumerate();
            Index::new(
                &mut numbered
                    .filter_map(|(number, it)| Some((number, bounds(&it.target)?)))
                    .collect::<Vec<_>>(),
            )
        };
        self.index.get_or_init(make).as_ref()
    }
}

impl Pass<'_> {
    fn run(&mut self, plan: &Plan) -> Result<()> {
        let runs = match plan {
            Plan::Regular(lines) => {
                let bounds: Bounds = lines.iter().map(|line| line.bounds()).collect();
                let sources = self.touched(&bounds)?;
                if sources.len() > 1 && self.may_go_side_by_side() {
                    return self.through_all(&sources, plan);
                }
                return sources.into_iter().try_for_each(|source| self.through(source, plan));
            }
            Plan::Runs(spans) => spans.iter().flat_map(|span| span.pieces()),
        };
        let mut shares = BTreeMap::<_, Vec<Span>>::new();
        for (start, memory, len) in runs.flat_map(|run| rows::of_run(run, self.dims)) {
            let mut bounds: Bounds = start.iter().map(|&at| at..at + 1).collect();
            bounds.last_mut().into_iter().for_each(|last| last.end = last.start + len);
            let row = Span::run(offset_in(self.dims, start), memory, len);
            self.touched(&bounds)?.into_iter().for_each(|source| shares.entry(source).or_default().push(row));
        }
        shares.into_iter().try_for_each(|(source, runs)| self.through(source, &Plan::Runs(runs)))
    }

    /// The sources that may have elements inside `bounds`, in order, as the numbers of a mapping and of its block.
    fn touched(&mut self, bounds: &[Range<u64>]) -> Result<SmallVec<[(usize, u64); 4]>> {
        let (mut numbers, mut sources) = (Vec::new(), SmallVec::new());
        self.mappings.index().inspect(|index| index.find(bounds, &mut numbers));
        numbers.sort_unstable();
        for number in numbers {
            let mut blocks = 0..1;
            if let Some(series) = self.extent.series.get(&number)
                && let Some((axis, along)) = unlimited(&self.mappings.stored[number].target)
            {
                let block_at = |at: u64| at.saturating_sub(along.start) / along.stride;
                let end = block_at(bounds[axis].end - 1) + 1;
                self.doubt = self.doubt.max(if end > series.len { Look::Onward } else { Look::Remembered });
                blocks = block_at(bounds[axis].start)..end.min(series.len);
            }
            sources.extend(blocks.map(|block| (number, block)));
        }
        limits::spend(sources.len() as u64 / rows::ROWS_PER_STEP).map(|()| sources)
    }

    /// The places of a source's elements, as far as the dataset reaches.
    pub(super) fn target(&self, number: usize, block: u64) -> Result<Ranked> {
        let region = &self.mappings.stored[number].target;
        let mut target = Ranked::new(region, self.dims)?;
        if let (Some((axis, along)), Ranked::Regular(lines)) = (unlimited(region), &mut target) {
            if self.extent.series.contains_key(&number) {
                lines[axis] = Line::new(Axis::run(along.start + block * along.stride, along.block))?;
            } else {
                lines[axis].total = lines[axis].rank(self.dims[axis]);
            }
        }
        Ok(target)
    }

    /// What `plan` may have in common with `target`. `None` if that is nothing.
    pub(super) fn part<'a>(plan: &'a Plan, dims: &'a [u64], target: &Ranked) -> Result<Option<Part<'a>>> {
        if target.count() == 0 {
            return Ok(None);
        }
        let part = plan.within(dims, Some(&target.bounds()));
        let mut is_needed = part.count() > 0 && !target.misses(&part);
        if let Part::Runs(_) = part {
            is_needed = false;
            for_each_piece(&part, dims, target, &mut |_, _, _| {
                is_needed = true;
                Ok(())
            })?;
        }
        Ok(is_needed.then_some(part))
    }

    pub(super) fn through(&mut self, (number, block): (usize, u64), plan: &Plan) -> Result<()> {
        let (mapping, mut target) = (&self.mappings.stored[number], self.target(number, block)?);
        // A source that is not needed is not opened, and so cannot make the transfer fail.
        let Some(mut part) = Self::part(plan, self.dims, &target)? else { return Ok(()) };
        let growing = unlimited(&mapping.target).zip(unlimited(&mapping.source));
        let writable = matches!(self.direction, Some(Direction::Write(..)));
        let Some(host) = open(self.dataset, mapping, block, writable, self.depth)? else {
            self.doubt = self.doubt.max(match self.extent.series.get(&number) {
                Some(series) if !series.gaps.contains(&block) => Look::Afresh,
                None if growing.is_some() => Look::Onward,
                _ => Look::Remembered,
            });
            return Ok(());
        };
        let dataset = host.as_dataset()?;
        let source = Source { dataset, space: dataset.space_at(Look::Onward, self.depth + 1)? };
        check_countable(&source.space.dims, "the source of a virtual dataset")?;
        let mut selected = Ranked::new(&mapping.source, &source.space.dims)?;
        if let Some(((axis, along), source_axis)) = growing {
            let total = Line::new(along)?.rank(self.dims[axis]).min(available(source_axis, &source.space)?);
            target.limit(axis, total);
            selected.limit(source_axis.0, total);
            let left = Self::part(plan, self.dims, &target)?;
            if !matches!(&left, Some(left @ Part::Regular { .. }) if left.count() == part.count()) {
                self.doubt = self.doubt.max(Look::Onward);
            }
            let Some(left) = left else { return Ok(()) };
            part = left;
        }
        check_pairing(&mapping.source, selected.count(), &source.space, target.count())?;
        if !self.send_box(&source, &part, (&target, &selected), false)? {
            self.send_scattered(&source, part, (&target, &selected))?;
        }
        // Cached chunks would otherwise be stored as the source closes, where no error can be returned.
        if writable { dataset.settle() } else { Ok(()) }
    }

    /// How many elements can be read together and then moved to their places.
    fn most_staged(&self) -> u64 {
        match self.direction {
            Some(Direction::Read(sink)) if sink.can_stage() => {
                MAX_STAGED_LEN / sink.plan.memory_size().max(1) as u64
            }
            _ => 0,
        }
    }

    /// Transfers a `part` that is too large for one box, or reaches over several blocks of the mapping.
    fn send_scattered(&mut self, source: &Source, part: Part, mapping: (&Ranked, &Ranked)) -> Result<()> {
        let most = self.most_staged();
        if most == 0 || matches!(part, Part::Runs(_)) || part.first_row_run() >= SHORT_ROW {
            return self.send_rows(source, &part, mapping.0, mapping.1);
        }
        let pieces = part.count().div_ceil(most.div_ceil(2));
        part.split(pieces).iter().try_for_each(|piece| {
            limits::spend(piece.count().div_ceil(rows::ROWS_PER_STEP))?;
            let is_sent = piece.count() <= most && self.send_box(source, piece, mapping, true)?;
            if is_sent { Ok(()) } else { self.send_rows(source, piece, mapping.0, mapping.1) }
        })
    }

    /// Transfers what `part` has of `target` as one regular selection of the source. Returns whether that could be done.
    fn send_box(
        &mut self,
        source: &Source,
        part: &Part,
        (target, selected): (&Ranked, &Ranked),
        may_list: bool,
    ) -> Result<bool> {
        let (Part::Regular { lines: whole, .. }, Some(Carried { source: lines, ranks })) =
            (part, target.carry(part, selected, &source.space.dims, may_list))
        else {
            return Ok(false);
        };
        let (plan, mut places) = (|| Plan::Regular(lines.clone()), Vec::new());
        let is_all = ranks.iter().zip(*whole).all(|(ranks, whole)| ranks.total == whole.total);
        let in_memory = Plan::Regular(ranks);
        if is_all {
            places.push(0..in_memory.count());
        } else {
            let shape = Dims::from_iter(whole.iter().map(|line| line.total));
            let in_memory = in_memory.within(&shape, None);
            limits::spend(in_memory.rows().div_ceil(rows::ROWS_PER_STEP))?;
            in_memory.for_each_span(&mut |span| {
                span.pieces().for_each(|run| add_run(&mut places, run.file..run.end()));
                Ok(())
            })?;
        }
        match (self.direction, &places[..]) {
            (None, _) => {}
            (Some(direction), [place]) => {
                direction.make_room(place);
                self.send(source, &plan, direction.part(place))?;
            }
            (Some(Direction::Read(sink)), _) if in_memory.count() <= self.most_staged() => {
                sink.read_staged(&places, |staged| self.send(source, &plan, Direction::Read(staged)))?;
            }
            _ => return Ok(false),
        }
        self.mapped.extend(places);
        Ok(true)
    }

    /// Transfers what `part` has of `target` row by row, whatever the shapes of the selections.
    fn send_rows(&mut self, source: &Source, part: &Part, target: &Ranked, selected: &Ranked) -> Result<()> {
        let (mut runs, mut beyond) = (Vec::<Span>::new(), Vec::new());
        for_each_piece(part, self.dims, target, &mut |memory, rank, len| {
            if rank + len > selected.count() {
                return Err(corrupt!(
                    "a source has only {} elements, and is mapped to {} places",
                    selected.count(),
                    target.count()
                ));
            }
            selected.runs(rank, len, &source.space.dims, &mut |done, file, len| match (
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
            if runs.len() >= BATCH_LEN { self.send_runs(source, &std::mem::take(&mut runs)) } else { Ok(()) }
        })?;
        self.send_runs(source, &runs)?;
        // Elements beyond the source's shape read as its fill value, and cannot be written.
        let Some(Direction::Read(sink)) = self.direction.filter(|_| !beyond.is_empty()) else {
            return Ok(());
        };
        self.claim(&beyond);
        let own = sink.plan.for_stored(&source.dataset.ty)?;
        let worker = &mut Worker::new(source.dataset.scope);
        sink.with_plan(&own).repeat(&Part::Runs(beyond.into()), source.dataset.fill_element(), worker)
    }

    fn send_runs(&mut self, source: &Source, runs: &[Span]) -> Result<()> {
        self.claim(runs);
        let direction = self.direction.filter(|_| !runs.is_empty());
        direction.map_or(Ok(()), |direction| self.send(source, &|| Plan::Runs(runs.to_vec()), direction))
    }

    /// Notes that a source has the elements of `runs`. Where mappings overlap, the last wins.
    fn claim(&mut self, runs: &[Span]) {
        for place in runs.iter().map(|run| run.memory..run.memory + run.len) {
            self.direction.inspect(|direction| direction.make_room(&place));
            add_run(&mut self.mapped, place);
        }
    }

    fn send(
        &self,
        Source { dataset, space }: &Source,
        plan: &dyn Fn() -> Plan,
        direction: Direction,
    ) -> Result<()> {
        // Offsets stay valid while only the first dimension grows.
        let planner = |now: &Space| {
            if now.dims.get(1..) != space.dims.get(1..) || now.dims.first() < space.dims.first() {
                return Err(invalid!("a source changed its shape during the transfer"));
            }
            Ok(Some(plan()))
        };
        let is_alike = dataset.ty == self.dataset.ty;
        match direction {
            _ if is_alike => dataset.transfer(self.depth + 1, &planner, direction),
            Direction::Read(sink) => {
                let own = sink.plan.for_stored(&dataset.ty)?;
                dataset.transfer(self.depth + 1, &planner, Direction::Read(sink.with_plan(&own)))
            }
            Direction::Write(data, memory) => {
                let own = data.plan.for_stored(memory, &dataset.ty)?;
                dataset.transfer(self.depth + 1, &planner, Direction::Write(data.with_plan(&own)?, memory))
            }
        }
    }
}

/// A mapping pairs as many elements as places. One that takes all of a source may find it shorter or longer than
/// it was meant to be, but only by whole rows: otherwise its elements would be shuffled.
fn check_pairing(source: &Region, elements: u64, space: &Space, places: u64) -> Result<()> {
    let row = space.dims.iter().skip(1).fold(1, |row, dim| dim.saturating_mul(row));
    let pairs = elements == places || (*source == Region::All && places.is_multiple_of(row));
    if !pairs || places == u64::MAX || space.null {
        return Err(corrupt!("a mapping takes {elements} elements from its source for {places} places"));
    }
    Ok(())
}

/// The runs among `count` elements in memory that are in none of `mapped`.
fn gaps(mut mapped: Vec<Range<u64>>, count: u64) -> Vec<Span> {
    let (mut end, mut gaps) = (0, Vec::new());
    mapped.sort_by_key(|range| range.start);
    for range in mapped.into_iter().chain(std::iter::once(count..count)) {
        gaps.extend((range.start > end).then(|| Span::run(0, end, range.start - end)));
        end = end.max(range.end);
    }
    gaps
}

/// Visits what `part` and `target` have in common: each piece's place in memory, rank in `target` and length.
fn for_each_piece(
    part: &Part,
    dims: &[u64],
    target: &Ranked,
    visit: &mut dyn FnMut(u64, u64, u64) -> Result<()>,
) -> Result<()> {
    limits::spend(part.rows().div_ceil(rows::ROWS_PER_STEP))?;
    part.for_each_span(&mut |span| {
        let mut rows = span.pieces().flat_map(|run| rows::of_run(run, dims));
        rows.try_for_each(|(start, memory, len)| {
            target.pieces(&start, len, &mut |offset, rank, len| visit(memory + offset, rank, len))
        })
    })
}
