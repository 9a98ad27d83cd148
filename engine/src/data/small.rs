//! Transfers of one short run of elements, such as a row or a single value. Programs make millions of them, so they
//! go without a plan. Each function returns `None`, having changed nothing, if the transfer needs one after all.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use h5glass_observe::ChunkUse;
use h5glass_vfd::Cause;

use super::DatasetRef;
use super::dataset::{State, Storage};
use super::memory::{Sink, Source};
use super::plan::Span;
use super::sieve::{InFile, Stored};
use super::sieve_buffer::{Bounds, SieveBuffer};
use crate::Result;
use crate::format::{Dims, Region, Space};
use crate::store::Overwrite;

/// The bytes of a contiguous dataset from which on a plan costs next to nothing, and may bring in other threads.
const LONGEST_STRETCH: u64 = 32 << 10;

/// The place of `region` in its container, if it is one run of `count` elements in one container of `shape`.
/// `note` hears that container's coordinates in their grid.
#[inline(always)]
fn run_of(
    region: &Region,
    count: usize,
    space: &Space,
    shape: &[u64],
    mut note: impl FnMut(u64),
) -> Option<Span> {
    if space.null || region.rank().is_some_and(|rank| rank != shape.len()) {
        return None;
    }
    let (mut first, mut len) = (0, 1);
    for (axis, (&dim, &side)) in space.dims.iter().zip(shape).enumerate() {
        let (start, taken) = match region {
            Region::All => (0, dim),
            Region::Regular(axes) if axes[axis].count == 1 || axes[axis].stride == axes[axis].block => {
                (axes[axis].start, axes[axis].count.checked_mul(axes[axis].block)?)
            }
            Region::Points { rank, coords } if coords.len() == *rank => (coords[axis], 1),
            _ => return None,
        };
        if start >= dim || taken > dim - start {
            return None;
        }
        let (container, inside) = if start < side { (0, start) } else { (start / side, start % side) };
        if taken > side - inside || (len > 1 && taken < side) {
            return None;
        }
        note(container);
        (first, len) = (first * side + inside, len * taken);
    }
    (len > 0 && len == count as u64).then(|| Span::run(first, 0, len))
}

/// A short run of a contiguous dataset.
struct Stretch<'a> {
    run: Span,
    bytes: Range<u64>,
    bounds: Bounds,
    file: InFile<'a>,
}

impl<'a> DatasetRef<'a> {
    #[inline(always)]
    fn stretch_of(self, state: &State, region: &Region, count: usize) -> Option<Stretch<'a>> {
        let (Storage::Contiguous(address), space) = (&state.storage, &state.space) else { return None };
        let (capacity, element_len) = (self.scope.sieve_len(), self.ty.size as u64);
        // Addresses change only together with what they point to.
        if (count as u64).saturating_mul(element_len) > LONGEST_STRETCH
            || self.overwrite != Overwrite::InPlace
            || self.scope.lends()
        {
            return None;
        }
        let run = run_of(region, count, space, &space.dims, drop)?;
        Some(Stretch {
            run,
            bytes: run.file * element_len..(run.file + run.len) * element_len,
            bounds: Bounds { capacity, dataset_len: space.count() * element_len },
            file: self.in_file(address.get()?),
        })
    }

    #[inline(always)]
    pub(super) fn read_small(self, state: &State, region: &Region, sink: Sink) -> Option<Result<()>> {
        let (count, space) = (sink.len(), &state.space);
        match &state.storage {
            Storage::Chunked(chunks) => {
                let mut chunk = Dims::new();
                let run = run_of(region, count, space, chunks.shape(), |at| chunk.push(at))?;
                let bytes = chunks.cached(&chunk)?;
                self.trace_region(region, space);
                self.touched(&chunk, ChunkUse::Hit);
                Some(sink.take_run(&bytes[run.file as usize * self.ty.size..], self.scope))
            }
            Storage::Compact(bytes) => {
                let run = run_of(region, count, space, &space.dims, drop)?;
                self.trace_region(region, space);
                Some(sink.take_run(&bytes[run.file as usize * self.ty.size..], self.scope))
            }
            _ => {
                let stretch = self.stretch_of(state, region, count)?;
                self.trace_region(region, space);
                Some(self.read_stretch(state, stretch, sink))
            }
        }
    }

    #[inline]
    fn read_stretch(self, state: &State, stretch: Stretch, sink: Sink) -> Result<()> {
        let (Stretch { run, bytes, bounds, file }, mut buffer) = (stretch, state.sieve.lock());
        if buffer.get(&bytes).is_none() {
            buffer.follow(&bytes, bounds, &file)?;
        }
        if let Some(held) = buffer.get(&bytes) {
            return sink.take_run(held, self.scope);
        }
        let read = |stored: &dyn Stored| {
            if sink.is_direct() {
                return sink.read_directly(run, |room| stored.read(bytes.start, room, Cause::UserData));
            }
            let mut stored_bytes = Vec::new();
            stored.read_onto(bytes.start, bytes.end - bytes.start, &mut stored_bytes, Cause::UserData)?;
            sink.take_run(&stored_bytes, self.scope)
        };
        SieveBuffer::reading(buffer, &file, read)
    }

    #[inline(always)]
    pub(super) fn write_small(
        self,
        state: &mut State,
        region: &Region,
        source: Source,
    ) -> Option<Result<()>> {
        let (count, space) = (source.len(), &state.space);
        let room = match &mut state.storage {
            Storage::Chunked(chunks) => {
                let mut chunk = Dims::new();
                let run = run_of(region, count, space, chunks.shape(), |at| chunk.push(at))?;
                let cached = chunks.cached_to_change(&chunk)?;
                self.trace_region(region, space);
                self.touched(&chunk, ChunkUse::Hit);
                cached.changing(run, self.ty.size)
            }
            Storage::Compact(bytes) => {
                let run = run_of(region, count, space, &space.dims, drop)?;
                self.trace_region(region, space);
                state.has_new_elements = true;
                &mut bytes[run.file as usize * self.ty.size..]
            }
            _ => return self.write_stretch(state, region, source),
        };
        self.dirty.store(true, Relaxed);
        Some(source.give_run(room, self.scope))
    }

    fn write_stretch(self, state: &mut State, region: &Region, source: Source) -> Option<Result<()>> {
        let Stretch { run, bytes, bounds, file } = self.stretch_of(state, region, source.len())?;
        let buffer = state.sieve.get_mut();
        // In a larger dataset, neighbouring writes are joined further down, with no read.
        if buffer.get(&bytes).is_none()
            && bounds.dataset_len <= bounds.capacity
            && let failed @ Err(_) = buffer.follow(&bytes, bounds, &file)
        {
            return Some(failed);
        }
        if let Some(room) = buffer.get_mut(&bytes) {
            self.trace_region(region, &state.space);
            self.dirty.store(true, Relaxed);
            return Some(source.give_run(room, self.scope));
        }
        let given = source.direct(run)?;
        self.trace_region(region, &state.space);
        Some(buffer.give_up(&file).and_then(|()| file.write(bytes.start, given, Cause::UserData)))
    }
}
