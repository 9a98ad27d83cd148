//! The memory end of a transfer: the caller's buffer, and the conversion on the way.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use super::convert::{HeapReader, HeapWriter, ReadPlan, WritePlan};
use super::plan::{Part, Rectangle, Span};
use crate::format::{Bounds, HeapId, Sizes};
use crate::heap::GlobalHeap;
use crate::store::Scope;
use crate::{Result, limits};

/// How many bytes to gather or repeat before converting them.
const STRIP_LEN: usize = 32 << 10;

impl HeapReader for GlobalHeap<'_> {
    fn sizes(&self) -> Sizes {
        self.scope.sizes()
    }

    fn object(&mut self, id: HeapId) -> Result<&[u8]> {
        self.get(id)
    }

    fn home(&self) -> Option<Arc<[u8]>> {
        self.scope.home().clone()
    }
}

impl HeapWriter for GlobalHeap<'_> {
    fn bounds(&self) -> Bounds {
        self.scope.bounds()
    }

    fn insert(&mut self, bytes: &[u8]) -> Result<HeapId> {
        self.add(bytes)
    }

    fn remove(&mut self, id: HeapId) -> Result<()> {
        self.delete(id)
    }
}

/// What one thread needs during a transfer.
pub(crate) struct Worker<'a> {
    pub heap: GlobalHeap<'a>,
    strip: Vec<u8>,
    /// For stored bytes on their way to or from the driver.
    pub window: Vec<u8>,
}

impl<'a> Worker<'a> {
    pub fn new(scope: Scope<'a>) -> Self {
        Self { heap: GlobalHeap::new(scope), strip: Vec::new(), window: Vec::new() }
    }
}

/// Copies `count` pieces of `len` bytes between strided places.
///
/// # Safety
/// Both pointers are valid for all their pieces, which do not overlap.
unsafe fn copy_pieces(from: (*const u8, usize), to: (*mut u8, usize), len: usize, count: usize) {
    let copy = |len: usize| {
        // SAFETY: as the caller promises.
        (0..count).for_each(|at| unsafe {
            from.0.add(at * from.1).copy_to_nonoverlapping(to.0.add(at * to.1), len)
        });
    };
    // A constant length turns each copy into one move.
    match len {
        1 => copy(1),
        2 => copy(2),
        4 => copy(4),
        8 => copy(8),
        _ => copy(len),
    }
}

/// Splits a strided span into spans of at most about `STRIP_LEN` bytes.
fn strips(span: Span, size: usize) -> impl Iterator<Item = Span> {
    let step = (STRIP_LEN / (span.len as usize * size)).max(1);
    (0..span.count).step_by(step).map(move |first| Span {
        file: span.file + first * span.stride,
        memory: span.memory + first * span.len,
        count: (span.count - first).min(step as u64),
        ..span
    })
}

/// The bytes of `span` in a container whose first element is number `first`.
fn bytes_of(span: Span, first: u64, size: usize) -> Range<usize> {
    (span.file - first) as usize * size..(span.end() - first) as usize * size
}

/// Where a read puts its elements.
#[derive(Clone, Copy)]
pub(crate) struct Sink<'a> {
    pub plan: &'a ReadPlan,
    buffer: *mut u8,
    count: u64,
}

// SAFETY: a transfer's threads work on different parts of its plan, and so on different elements.
unsafe impl Sync for Sink<'_> {}

impl<'a> Sink<'a> {
    /// Lets `read` fill a buffer. After an error the buffer owns nothing.
    ///
    /// # Safety
    /// `buffer` is valid for writes of `count` elements of the plan's memory type.
    #[inline]
    pub unsafe fn fill(
        plan: &'a ReadPlan,
        buffer: *mut u8,
        count: usize,
        read: impl FnOnce(Self) -> Result<()>,
    ) -> Result<()> {
        let sink = Self { plan, buffer, count: count as u64 };
        prefer_huge_pages(buffer, count * plan.memory_size());
        if plan.owns_memory() {
            limits::start_read();
            // SAFETY: as the caller promises.
            unsafe { buffer.write_bytes(0, count * plan.memory_size()) };
        }
        read(sink).inspect_err(|_| sink.release(0, sink.count))
    }

    /// The same buffer, for elements of another stored type.
    pub fn with_plan(self, plan: &ReadPlan) -> Sink<'_> {
        assert_eq!(
            (plan.memory_size(), plan.owns_memory()),
            (self.plan.memory_size(), self.plan.owns_memory())
        );
        Sink { plan, buffer: self.buffer, count: self.count }
    }

    #[inline]
    fn at(self, memory: u64, count: u64) -> *mut u8 {
        assert!(memory + count <= self.count, "a plan reaches past its buffer");
        self.buffer.wrapping_add(memory as usize * self.plan.memory_size())
    }

    /// Some of the elements, as a buffer of their own.
    pub(super) fn part(self, place: &Range<u64>) -> Self {
        let count = place.end - place.start;
        Self { buffer: self.at(place.start, count), count, ..self }
    }

    /// Lets `read` fill another buffer, and deals its elements out to `places`. They must own nothing.
    pub(super) fn read_staged(
        self,
        places: &[Range<u64>],
        read: impl FnOnce(Sink) -> Result<()>,
    ) -> Result<()> {
        assert!(!self.plan.owns_memory());
        let (count, size) = (places.iter().map(|it| it.end - it.start).sum(), self.plan.memory_size());
        let mut staged = Vec::new();
        limits::reserve(&mut staged, count * size as u64)?;
        read(Sink { plan: self.plan, buffer: staged.as_mut_ptr(), count })?;
        let mut from = staged.as_ptr();
        for place in places.iter().map(|place| self.part(place)) {
            let len = place.count as usize * size;
            // SAFETY: `staged` has room for the elements of all places, and `part` has checked this one.
            unsafe { from.copy_to_nonoverlapping(place.buffer, len) };
            from = from.wrapping_add(len);
        }
        Ok(())
    }

    /// Frees what some elements own, so that they can be read again.
    pub fn release(self, memory: u64, count: u64) {
        if self.plan.owns_memory() {
            // SAFETY: the elements are in the buffer, and each is zero or was set by a plan.
            unsafe { self.plan.release(self.at(memory, count), count as usize) };
        }
    }

    /// Lets `read` put stored bytes straight into the buffer. The plan must be a copy.
    pub fn read_directly(
        self,
        run: Span,
        read: impl FnOnce(&mut [MaybeUninit<u8>]) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: no other thread has these elements.
        read(unsafe { self.room_for(run) })
    }

    /// # Safety
    /// Nothing else uses the run's elements while the result lives.
    #[inline]
    pub unsafe fn room_for(self, run: Span) -> &'a mut [MaybeUninit<u8>] {
        assert!(self.plan.is_copy());
        let len = run.len as usize * self.plan.memory_size();
        // SAFETY: the elements are in the buffer, and the caller has them to itself.
        unsafe { std::slice::from_raw_parts_mut(self.at(run.memory, run.len).cast(), len) }
    }

    #[inline]
    fn put(self, memory: u64, stored: &[u8], count: u64, heap: &mut GlobalHeap) -> Result<()> {
        // SAFETY: the elements are in the buffer, and no other thread has them.
        unsafe { self.plan.run(stored, self.at(memory, count), count as usize, heap) }
    }

    /// Like [`take`](Self::take), for a plan that is a copy.
    #[inline]
    pub fn copy(self, Rectangle { rows, memory_stride }: Rectangle, container: &[u8], first: u64) {
        assert!(self.plan.is_copy());
        let size = self.plan.file_size();
        let [piece, stride, step] = [rows.len, rows.stride, memory_stride].map(|count| count as usize * size);
        let from = &container[bytes_of(rows, first, size)];
        let to = self.at(rows.memory, (rows.count - 1) * memory_stride + rows.len);
        // SAFETY: both ranges were just checked, and no other thread has these elements.
        unsafe { copy_pieces((from.as_ptr(), stride), (to, step), piece, rows.count as usize) };
    }

    /// Takes a span from `container`, whose first element is number `first`.
    #[inline]
    pub fn take(self, span: Span, container: &[u8], first: u64, worker: &mut Worker) -> Result<()> {
        if self.plan.is_copy() {
            self.copy(Rectangle { rows: span, memory_stride: span.len }, container, first);
            return Ok(());
        }
        let size = self.plan.file_size();
        let (piece, stride) = (span.len as usize * size, span.stride as usize * size);
        for strip in strips(span, size) {
            let mut stored = &container[bytes_of(strip, first, size)];
            if strip.count > 1 {
                worker.strip.resize(piece * strip.count as usize, 0);
                // SAFETY: `stored` and the strip each hold all the pieces.
                unsafe {
                    copy_pieces(
                        (stored.as_ptr(), stride),
                        (worker.strip.as_mut_ptr(), piece),
                        piece,
                        strip.count as usize,
                    )
                };
                stored = &worker.strip;
            }
            self.put(strip.memory, stored, strip.len * strip.count, &mut worker.heap)?;
        }
        Ok(())
    }

    #[inline]
    pub fn take_all(self, stored: &[u8], scope: Scope) -> Result<()> {
        if self.plan.is_copy() {
            return self.read_directly(Span::run(0, 0, self.count), |buffer| {
                buffer.write_copy_of_slice(&stored[..buffer.len()]);
                Ok(())
            });
        }
        self.put(0, stored, self.count, &mut GlobalHeap::new(scope))
    }

    pub(super) fn take_part(self, part: &Part, container: &[u8], worker: &mut Worker) -> Result<()> {
        let _phase = self.converting(worker.heap.scope, || part.count());
        part.for_each_span(&mut |span| self.take(span, container, 0, worker))
    }

    /// Gives every element of `part` the stored value `element`, or zero.
    pub fn repeat(self, part: &Part, element: Option<&[u8]>, worker: &mut Worker) -> Result<()> {
        let size = self.plan.file_size();
        let step = ((STRIP_LEN / size).max(1) as u64).min(part.count());
        super::fill::repeat(element, size, step, &mut worker.strip)?;
        part.for_each_span(&mut |span| {
            let total = span.len * span.count;
            (0..total).step_by(step as usize).try_for_each(|done| {
                let count = step.min(total - done);
                self.put(span.memory + done, &worker.strip[..count as usize * size], count, &mut worker.heap)
            })
        })
    }
}

/// Reading into new memory is mostly page faults, of which huge pages take 512 times fewer.
fn prefer_huge_pages(buffer: *mut u8, len: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = buffer.align_offset(HUGE_PAGE);
    let len = len.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    #[cfg(target_os = "linux")]
    if len > 0 {
        // SAFETY: the range is inside the caller's buffer, and the advice changes no byte.
        unsafe { libc::madvise(buffer.wrapping_add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
    }
    let _ = len;
}

/// Where a write takes its elements from.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub plan: &'a WritePlan,
    data: *const u8,
    count: u64,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: the elements are only read.
unsafe impl Sync for Source<'_> {}

impl<'a> Source<'a> {
    /// Checks that every element can be stored.
    ///
    /// # Safety
    /// `data` points to `count` valid elements of the plan's memory type for as long as `'a`.
    pub unsafe fn new(plan: &'a WritePlan, data: *const u8, count: usize) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { plan.check(data, count) }.map(|()| Self {
            plan,
            data,
            count: count as u64,
            borrow: PhantomData,
        })
    }

    /// The same elements, for another stored type. `plan` must be for the same memory type.
    pub fn with_plan<'b>(self, plan: &'b WritePlan) -> Result<Source<'b>>
    where
        'a: 'b,
    {
        assert_eq!(plan.memory_size(), self.plan.memory_size());
        // SAFETY: the elements are those that `self` was made with.
        unsafe { Source::new(plan, self.data, self.count as usize) }
    }

    #[inline]
    fn at(self, memory: u64, count: u64) -> *const u8 {
        assert!(memory + count <= self.count, "a plan reaches past its buffer");
        self.data.wrapping_add(memory as usize * self.plan.memory_size())
    }

    /// Some of the elements, as a buffer of their own.
    pub(super) fn part(self, place: &Range<u64>) -> Self {
        let count = place.end - place.start;
        Self { data: self.at(place.start, count), count, ..self }
    }

    pub fn len(self) -> usize {
        self.count as usize
    }

    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    /// Converts `count` elements from number `first` on, with a heap other than the file's.
    pub(super) fn convert(
        self,
        first: u64,
        count: usize,
        stored: &mut [u8],
        heap: &mut dyn HeapWriter,
    ) -> Result<()> {
        // SAFETY: the elements are in the buffer.
        unsafe { self.plan.run(self.at(first, count as u64), stored, count, heap) }
    }

    /// 1 for each byte of a stored element that the write sets, unless it sets all. The elements own no heap objects.
    pub(super) fn mask(self, worker: &mut Worker) -> Result<Vec<u8>> {
        if !self.plan.needs_background() || self.is_empty() {
            return Ok(Vec::new());
        }
        // A byte that is set comes out the same whatever was there before.
        let [mut low, mut high] = [0, u8::MAX].map(|old| vec![old; self.plan.file_size()]);
        self.give(Span::run(0, 0, 1), &mut low, 0, worker)?;
        self.give(Span::run(0, 0, 1), &mut high, 0, worker)?;
        Ok(low.iter().zip(high).map(|(low, high)| u8::from(*low == high)).collect())
    }

    /// The stored form of a run, if the buffer holds just that.
    pub fn direct(self, run: Span) -> Option<&'a [u8]> {
        let len = run.len as usize * self.plan.memory_size();
        // SAFETY: the elements are in the buffer, and those of a copy have no padding.
        self.plan.is_copy().then(|| unsafe { std::slice::from_raw_parts(self.at(run.memory, run.len), len) })
    }

    /// Puts a span into `container`, whose first element is number `first`.
    #[inline]
    pub fn give(self, span: Span, container: &mut [u8], first: u64, worker: &mut Worker) -> Result<()> {
        let size = self.plan.file_size();
        let (piece, stride) = (span.len as usize * size, span.stride as usize * size);
        if self.plan.is_copy() {
            let (from, to) =
                (self.at(span.memory, span.len * span.count), &mut container[bytes_of(span, first, size)]);
            // SAFETY: both ranges were just checked.
            unsafe { copy_pieces((from, piece), (to.as_mut_ptr(), stride), piece, span.count as usize) };
            return Ok(());
        }
        for strip in strips(span, size) {
            let (stored, pieces) = (&mut container[bytes_of(strip, first, size)], strip.count as usize);
            let (from, count) = (self.at(strip.memory, strip.len * strip.count), strip.len as usize * pieces);
            if pieces == 1 {
                // SAFETY: the elements are in the buffer.
                unsafe { self.plan.run(from, stored, count, &mut worker.heap) }?;
                continue;
            }
            worker.strip.resize(piece * pieces, 0);
            // SAFETY: the elements are in the buffer; `stored` and the strip each hold all the pieces.
            unsafe {
                copy_pieces((stored.as_ptr(), stride), (worker.strip.as_mut_ptr(), piece), piece, pieces);
                self.plan.run(from, &mut worker.strip, count, &mut worker.heap)?;
                copy_pieces((worker.strip.as_ptr(), piece), (stored.as_mut_ptr(), stride), piece, pieces);
            }
        }
        Ok(())
    }

    pub fn give_all(self, stored: &mut [u8], scope: Scope) -> Result<()> {
        let all = Span::run(0, 0, self.count);
        match self.direct(all) {
            _ if self.is_empty() => {}
            Some(bytes) => stored[..bytes.len()].copy_from_slice(bytes),
            None => self.convert(0, self.len(), stored, &mut GlobalHeap::new(scope))?,
        }
        Ok(())
    }

    pub(super) fn give_part(self, part: &Part, container: &mut [u8], worker: &mut Worker) -> Result<()> {
        let _phase = self.converting(worker.heap.scope, || part.count());
        part.for_each_span(&mut |span| self.give(span, container, 0, worker))
    }
}
