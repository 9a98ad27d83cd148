//! The contiguous layout.

use std::ops::Range;

use h5glass_vfd::{Cause, Flavor};
use parking_lot::Mutex;

use super::convert::free_heap_objects;
use super::memory::{Sink, Source, Worker};
use super::plan::Part;
use super::shares::Filling;
use super::sieve::{self, InFile, Old, REQUEST_COST, Stored};
use super::sieve_buffer::SieveBuffer;
use super::{Dataset, DatasetRef, reads, threads};
use crate::format::layout::Layout;
use crate::format::message::MessageType;
use crate::format::{Address, Space};
use crate::heap::GlobalHeap;
use crate::object::Header;
use crate::store::Scope;
use crate::{Result, limits};

/// About how many bytes one task of a large read has.
pub(super) const TASK_LEN: u64 = 4 << 20;
/// The same for a write that converts.
const WRITE_TASK_LEN: u64 = 1 << 20;

impl<'a> DatasetRef<'a> {
    #[inline]
    pub(super) fn in_file(self, address: Address) -> InFile<'a> {
        InFile { scope: self.scope, address, overwrite: self.overwrite }
    }

    pub(super) fn read_contiguous(
        self,
        address: Address,
        sieve: &Mutex<SieveBuffer>,
        part: Part,
        sink: Sink,
    ) -> Result<()> {
        if address.is_none() {
            return sink.repeat(&part, self.fill_element(), &mut Worker::new(self.scope));
        }
        let (file, mut buffer, (first, bytes)) =
            (self.in_file(address), sieve.lock(), self.stretch_around(&part));
        if !self.uses_heap
            && let Some(held) = buffer.lend(&bytes, self.requests_for(&part), &file)?
        {
            let (_phase, worker) =
                (sink.converting(self.scope, || part.count()), &mut Worker::new(self.scope));
            return part.for_each_rectangle(|rectangle| sink.take(rectangle, held, first, worker));
        }
        SieveBuffer::reading(buffer, &file, |stored| self.read_part(stored, part, sink))
    }

    /// The first element of `part`, and the bytes from there to the end of its last.
    fn stretch_around(self, part: &Part) -> (u64, Range<u64>) {
        let (elements, size) = (part.bounds(), self.ty.size as u64);
        (elements.start, elements.start * size..elements.end * size)
    }

    /// How many short requests take as long as `part` does, apart from copying its elements.
    fn requests_for(self, part: &Part) -> u64 {
        sieve::overhead_of(part, self.ty.size as u64).div_ceil(REQUEST_COST)
    }

    fn read_part(self, stored: &dyn Stored, part: Part, sink: Sink) -> Result<()> {
        // A row costs its gaps, and a request or the gap before it. Heap objects cost more than their IDs.
        let bytes = part.count().saturating_mul(self.ty.size as u64 * if self.uses_heap { 8 } else { 1 });
        let row = part.row_span().saturating_mul(self.ty.size as u64).max(REQUEST_COST);
        let spanned = part.rows().saturating_mul(row).min(part.count().saturating_mul(REQUEST_COST));
        let around = self.stretch_around(&part).1;
        let cost = if part.covers_rows() { bytes } else { bytes.max(spanned.min(around.end - around.start)) };
        let task_len = TASK_LEN.max(self.scope.batch_len());
        if cost < task_len {
            return reads::read(stored, &part, sink, &mut Worker::new(self.scope));
        }
        let tasks = part.split(cost.div_ceil(task_len).max(2));
        threads::map(self.scope, &tasks, cost, |part, worker| reads::read(stored, part, sink, worker))
            .map(drop)
    }

    pub(super) fn write_contiguous(
        self,
        address: &mut Address,
        sieve: &mut SieveBuffer,
        space: &Space,
        part: &Part,
        source: Source,
        mut old: Old,
    ) -> Result<()> {
        let write = |address, old| self.write_part(&self.in_file(address), part, source, old);
        if !address.is_none() {
            let (first, bytes) = self.stretch_around(part);
            let Some(room) = sieve.lend_mut(&bytes, self.requests_for(part), &self.in_file(*address))? else {
                return write(*address, old);
            };
            let (_phase, worker) =
                (source.converting(self.scope, || part.count()), &mut Worker::new(self.scope));
            self.mark_dirty(self.scope);
            return part.for_each_rectangle(|rectangle| source.give(rectangle, room, first, worker));
        }
        let is_whole = part.covers(&space.dims) && !source.plan.needs_background();
        self.allocate_contiguous(address, space, !is_whole)?;
        if is_whole && old == Old::Needed {
            old = Old::Absent;
        }
        // The space holds whatever was there before, so the file must not be committed half written.
        write(*address, old).map_err(|error| self.scope.poison(error))
    }

    /// The system writes to a file one call at a time, so other threads help only to convert meanwhile.
    #[inline]
    fn write_part(self, file: &InFile, part: &Part, source: Source, old: Old) -> Result<()> {
        let write = |part: &Part, worker: &mut Worker| sieve::write(file, part, source, old, worker);
        let bytes = part.count().saturating_mul(self.ty.size as u64);
        let is_shared_out = bytes >= 2 * WRITE_TASK_LEN
            && !source.plan.is_copy()
            && !self.ty.has_addresses()
            && !self.scope.writers().share_elements()
            && part.as_rectangle().is_some_and(|it| it.rows.count == 1);
        if !is_shared_out {
            return write(part, &mut Worker::new(self.scope));
        }
        threads::map(self.scope, &part.clone().split(bytes / WRITE_TASK_LEN), bytes, write).map(drop)
    }

    pub(super) fn allocate_contiguous(self, address: &mut Address, space: &Space, fill: bool) -> Result<()> {
        let (scope, len) = (self.scope, space.byte_len(self.ty.size)?);
        if len == 0 {
            return Ok(());
        }
        let writes_fill = fill && self.fill_element().is_some();
        if writes_fill {
            limits::spend(limits::steps_for(len))?;
        }
        let _phase = writes_fill.then(|| scope.phase(h5glass_observe::Phase::Allocate));
        *address = scope.edit(|| {
            let address = scope.allocate(len, Flavor::Draw)?;
            let layout = Layout::Contiguous { address, len: Some(len) };
            Header::open(scope)?.set(MessageType::LAYOUT, &layout.encode(scope.sizes())).map(|()| address)
        })?;
        let mut filling = Filling::new(&self, &scope);
        if fill { filling.add(*address, space.count()).and_then(|()| filling.finish()) } else { Ok(()) }
    }
}

impl Dataset {
    pub(super) fn free_contiguous(&self, scope: Scope, address: Address, count: u64) -> Result<()> {
        if address.is_none() {
            return Ok(());
        }
        let size = self.ty.size as u64;
        let step = (TASK_LEN / size).max(1);
        for done in (0..if self.uses_heap { count } else { 0 }).step_by(step as usize) {
            let elements = scope.read_raw_vec(
                address.plus(done * size),
                step.min(count - done) * size,
                Cause::ReadModifyWrite,
            )?;
            free_heap_objects(&self.ty, &elements, &mut GlobalHeap::new(scope))?;
        }
        scope.free(address, count * size, Flavor::Draw)
    }
}
