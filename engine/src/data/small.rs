//! Transfers of one short run of elements, such as a row or a single value. Programs make millions of them, so they
//! go without a plan. Each function returns `None`, having changed nothing, if the transfer needs one after all.

use std::ops::Range;

use h5glass_observe::ChunkUse;
use h5glass_vfd::Cause;
use smallvec::SmallVec;

use super::DatasetRef;
use super::dataset::{State, Storage};
use super::memory::{Sink, Source};
use super::plan::Span;
use super::sieve::{InFile, Stored};
use super::sieve_buffer::SieveBuffer;
use crate::Result;
use crate::format::{Dims, Region, Space};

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

impl<'a> DatasetRef<'a> {
    /// The bytes of `region`, if it is a short run of a contiguous dataset that has its space.
    #[inline(always)]
    fn stretch_of(self, state: &State, region: &Region, count: usize) -> Option<(Range<u64>, InFile<'a>)> {
        let (Storage::Contiguous(address), size) = (&state.storage, self.ty.size as u64) else { return None };
        if (count as u64).saturating_mul(size) > LONGEST_STRETCH || self.scope.lends() {
            return None;
        }
        let run = run_of(region, count, &state.space, &state.space.dims, drop)?;
        Some((run.file * size..(run.file + run.len) * size, self.in_file(address.get()?)))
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
                let (bytes, file) = self.stretch_of(state, region, count)?;
                self.trace_region(region, space);
                Some(self.read_stretch(state, bytes, &file, sink))
            }
        }
    }

    #[inline]
    fn read_stretch(self, state: &State, bytes: Range<u64>, file: &InFile, sink: Sink) -> Result<()> {
        let mut buffer = state.sieve.lock();
        match buffer.lend(&bytes, 1, file)? {
            // The heap takes the structure lock, which comes before the buffer's.
            Some(held) if self.uses_heap => {
                let ids = SmallVec::<[u8; 64]>::from_slice(held);
                drop(buffer);
                return sink.take_run(&ids, self.scope);
            }
            Some(held) => return sink.take_run(held, self.scope),
            None => {}
        }
        let read = |stored: &dyn Stored| {
            if sink.is_direct() {
                return sink.read_directly(Span::run(0, 0, sink.len() as u64), |room| {
                    stored.read(bytes.start, room, Cause::UserData)
                });
            }
            let mut stored_bytes = Vec::new();
            stored.read_onto(bytes.start, bytes.end - bytes.start, &mut stored_bytes, Cause::UserData)?;
            sink.take_run(&stored_bytes, self.scope)
        };
        SieveBuffer::reading(buffer, file, read)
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
            _ => {
                let (bytes, file) = self.stretch_of(state, region, count)?;
                self.trace_region(region, space);
                return Some(self.write_stretch(state.sieve.get_mut(), bytes, &file, source));
            }
        };
        self.mark_dirty(self.scope);
        Some(source.give_run(room, self.scope))
    }

    fn write_stretch(
        self,
        buffer: &mut SieveBuffer,
        bytes: Range<u64>,
        file: &InFile,
        source: Source,
    ) -> Result<()> {
        if let Some(room) = buffer.lend_mut(&bytes, 1, file)? {
            self.mark_dirty(self.scope);
            return source.give_run(room, self.scope);
        }
        if let Some(given) = source.direct(Span::run(0, 0, source.len() as u64)) {
            return file.write(bytes.start, given, Cause::UserData);
        }
        let (len, mut stored) = (bytes.end - bytes.start, Vec::new());
        match source.plan.needs_background() {
            true => file.read_onto(bytes.start, len, &mut stored, Cause::ReadModifyWrite)?,
            false => stored.resize(len as usize, 0),
        }
        source.give_run(&mut stored, self.scope)?;
        file.write(bytes.start, &stored, Cause::UserData)
    }
}
