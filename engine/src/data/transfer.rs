//! A read or write of a dataset: from its selection to the layout that carries it out.

use std::ops::Range;

use super::DatasetRef;
use super::convert::ReadPlan;
use super::dataset::{State, Storage, store_compact};
use super::external::External;
use super::memory::{Sink, Source, Worker};
use super::placement::Memory;
use super::plan::Plan;
use super::sieve::{self, Old};
use crate::Result;
use crate::format::{Region, Space, Type};
use crate::store::Scope;

#[derive(Clone, Copy)]
pub(super) enum Direction<'a> {
    Read(Sink<'a>),
    /// With the type of the elements in memory.
    Write(Source<'a>, &'a Type),
}

impl Direction<'_> {
    /// The same for some of the elements in memory.
    pub fn part(self, place: &Range<u64>) -> Self {
        match self {
            Self::Read(sink) => Self::Read(sink.part(place)),
            Self::Write(source, memory) => Self::Write(source.part(place), memory),
        }
    }

    /// Frees what has been read to `place`, which is about to be read again.
    pub fn make_room(self, place: &Range<u64>) {
        if let Self::Read(sink) = self {
            sink.release(place.start, place.end - place.start);
        }
    }
}

/// Makes a transfer's plan, once the shape is known. `None` if it is empty.
pub(super) type Planner<'a> = &'a dyn Fn(&Space) -> Result<Option<Plan>>;

/// The plan for `region`, which must have `count` elements.
#[inline]
pub(super) fn plan_of(scope: Scope, region: &Region, space: &Space, count: usize) -> Result<Option<Plan>> {
    // Any other plan takes less time than saying so.
    let is_listed = matches!(region, Region::Points { .. } | Region::Blocks { .. });
    let _phase = is_listed.then(|| scope.phase(h5glass_observe::Phase::Select));
    let plan = Plan::new(region, space)?;
    plan.as_ref().inspect(|plan| super::probes::trace_selection(scope, Some(region), plan, space));
    match plan.as_ref().map_or(0, Plan::count) {
        selected if selected == count as u64 => Ok(plan),
        selected => Err(invalid!("the selection has {selected} elements, and the buffer {count}")),
    }
}

impl DatasetRef<'_> {
    /// Reads the elements of `region`.
    ///
    /// # Safety
    /// `memory` is valid for writes of elements of the plan's memory type.
    pub unsafe fn read(self, region: &Region, conversion: &ReadPlan, memory: Memory) -> Result<()> {
        let count = memory.len();
        self.scope.check_usable()?;
        self.trace_transfer((count, 0), conversion.is_copy(), conversion.memory_type());
        let read = |sink: Sink| {
            assert_eq!(sink.plan.file_size(), self.ty.size, "the conversion is for another type");
            let small = self.is_alone().then(|| self.read_small(&self.state.read(), region, sink)).flatten();
            small.unwrap_or_else(|| {
                self.transfer(0, &|space| plan_of(self.scope, region, space, count), Direction::Read(sink))
            })
        };
        // SAFETY: as the caller promises.
        unsafe { Sink::fill(conversion, memory, read) }?;
        if self.scope.is_distant() && count as u64 == { self.state.read().space.count() } {
            self.host.was_read_whole();
        }
        Ok(())
    }

    /// Writes the elements of `region`. `memory` is their type.
    pub fn write(self, region: &Region, source: Source, memory: &Type) -> Result<()> {
        self.trace_transfer((0, source.len()), source.plan.is_copy(), memory);
        assert_eq!(source.plan.file_size(), self.ty.size, "the conversion is for another type");
        let mut is_done = false;
        if self.is_alone() && !self.uses_heap {
            self.host.call(&mut || {
                let state = &mut *self.state.write();
                let small = self.scope.poisoning_on_panic(|| self.write_small(state, region, source));
                is_done = small.is_some();
                small.unwrap_or(Ok(()))
            })?;
        }
        let plan = |space: &Space| plan_of(self.scope, region, space, source.len());
        if is_done {
            Ok(())
        } else {
            source.gathered(|source| self.transfer(0, &plan, Direction::Write(source, memory)))
        }
    }

    /// Whether no other rank shares it, so that what this one has in memory can stand for the file.
    #[inline]
    fn is_alone(self) -> bool {
        self.scope.writers().may_act_alone()
    }

    /// `plan` is given the shape under the dataset's lock, so that no resize comes between.
    pub(super) fn transfer(self, depth: usize, plan: Planner, direction: Direction) -> Result<()> {
        let mut virtual_layout = None;
        match direction {
            Direction::Read(sink) => {
                assert_eq!(sink.plan.file_size(), self.ty.size, "the conversion is for another type");
                let state = self.state.read();
                match &state.storage {
                    Storage::Virtual(mappings) => {
                        virtual_layout = Some((mappings.clone(), state.space.clone()))
                    }
                    _ => plan(&state.space)?.map_or(Ok(()), |plan| self.read_stored(&state, &plan, sink))?,
                }
            }
            Direction::Write(source, _) => self.host.call(&mut || {
                assert_eq!(source.plan.file_size(), self.ty.size, "the conversion is for another type");
                let mut state = self.state.write();
                if let Storage::Virtual(mappings) = &state.storage {
                    virtual_layout = Some((mappings.clone(), state.space.clone()));
                    return Ok(());
                }
                let Some(plan) = plan(&state.space)? else { return Ok(()) };
                self.changing(|| self.write_stored(&mut state, &plan, source))
            })?,
        }
        let Some((mappings, stored)) = virtual_layout else { return Ok(()) };
        let mut run = || mappings.transfer(self, &stored, plan, direction, depth);
        // Other files have commits of their own, so this one's need not wait for a write to them.
        let is_one_call = matches!(direction, Direction::Write(..)) && mappings.has_own_sources;
        if is_one_call { self.host.call(&mut run) } else { run() }
    }

    /// Elements that own heap objects change together with the heap, under the structure lock.
    pub(super) fn changing(self, change: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.uses_heap { self.scope.edit(change) } else { self.scope.poisoning_on_panic(change) }
    }

    fn read_stored(self, state: &State, plan: &Plan, sink: Sink) -> Result<()> {
        let (whole, worker) = (|| plan.within(&state.space.dims, None), &mut Worker::new(self.scope));
        match &state.storage {
            Storage::Compact(data) => sink.take_part(&whole(), data, worker),
            Storage::Contiguous(address) => self.read_contiguous(*address, &state.sieve, whole(), sink),
            Storage::External(pieces) => {
                super::reads::read(&External::new(self, pieces, false), &whole(), sink, worker)
            }
            Storage::Chunked(chunks) => chunks.read(self, &state.space, plan, sink),
            Storage::Virtual(_) => Err(invalid!("a virtual dataset stores nothing")),
        }
    }

    pub(super) fn write_stored(self, state: &mut State, plan: &Plan, source: Source) -> Result<()> {
        let (scope, space) = (self.scope, &state.space);
        let old = match state.storage {
            Storage::External(_) if self.uses_heap => Old::Absent,
            Storage::External(_) if scope.writers().share_elements() => Old::Shared,
            _ if self.uses_heap || source.plan.needs_background() => Old::Needed,
            _ => Old::Ignored,
        };
        match &mut state.storage {
            Storage::Compact(data) => scope.edit(|| {
                source.give_part(&plan.within(&space.dims, None), data, &mut Worker::new(scope))?;
                store_compact(scope, data)
            }),
            Storage::Contiguous(address) => self.write_contiguous(
                address,
                state.sieve.get_mut(),
                space,
                &plan.within(&space.dims, None),
                source,
                old,
            ),
            // The files may hold the heap IDs of another HDF5 file, or of an earlier one of this name.
            Storage::External(_) if self.uses_heap && source.plan.needs_background() => Err(unsupported!(
                "externally stored elements with variable-length members must be written whole"
            )),
            Storage::External(pieces) => {
                let (files, part) = (External::new(self, pieces, true), plan.within(&space.dims, None));
                sieve::write(&files, &part, source, old, &mut Worker::new(scope)).and(files.finish())
            }
            Storage::Chunked(chunks) => chunks.write(self, space, plan, source, old),
            Storage::Virtual(_) => Err(invalid!("a virtual dataset stores nothing")),
        }
    }
}
