//! The buffer that a write takes from.

use std::ops::Range;

use super::{Worker, bytes_of, strips};
use crate::Result;
use crate::data::convert::{HeapWriter, WritePlan};
use crate::data::placement::{Memory, Use, copy_pieces};
use crate::data::plan::{Part, Rectangle, Span};
use crate::data::staging::Staged;
use crate::heap::GlobalHeap;
use crate::store::Scope;

/// Where a write takes its elements from.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub plan: &'a WritePlan,
    memory: Memory<'a>,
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
        unsafe { Self::placed(plan, Memory::dense(data, count)) }
    }

    /// Like [`new`](Self::new), for elements that may lie apart.
    ///
    /// # Safety
    /// `memory` has valid elements of the plan's memory type for as long as `'a`.
    #[inline]
    pub unsafe fn placed(plan: &'a WritePlan, memory: Memory<'a>) -> Result<Self> {
        if plan.can_refuse() {
            // SAFETY: as the caller promises.
            unsafe {
                memory.for_each_run(plan.memory_size(), Use::Look, |_, run, count| plan.check(run, count))?
            };
        }
        Ok(Self { plan, memory })
    }

    /// Whether the buffer's bytes may be written as they are, however many.
    #[inline]
    pub fn is_direct(self) -> bool {
        self.plan.is_copy() && self.memory.is_dense()
    }

    /// Lends `write` the same elements, end to end if that pays.
    #[inline]
    pub(in crate::data) fn gathered<R>(self, write: impl FnOnce(Source) -> R) -> R {
        let mut staged = Staged::of(self.memory, self.plan.memory_size());
        let memory = staged.as_mut().map_or(self.memory, |staged| {
            // SAFETY: the elements are valid for as long as `self` is.
            unsafe { staged.gather() };
            staged.memory()
        });
        write(Self { memory, ..self })
    }

    /// The same elements, for another stored type. `plan` must be for the same memory type.
    pub fn with_plan<'b>(self, plan: &'b WritePlan) -> Result<Source<'b>>
    where
        'a: 'b,
    {
        assert_eq!(plan.memory_size(), self.plan.memory_size());
        // SAFETY: the elements are those that `self` was made with.
        unsafe { Source::placed(plan, self.memory) }
    }

    #[inline]
    fn at(self, memory: u64, count: u64) -> *const u8 {
        self.memory.dense_at(memory, count, self.plan.memory_size())
    }

    /// Some of the elements, as a buffer of their own.
    pub(in crate::data) fn part(self, place: &Range<u64>) -> Self {
        Self { memory: self.memory.within(place, self.plan.memory_size()), ..self }
    }

    pub fn len(self) -> usize {
        self.memory.len()
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Converts `count` elements from number `first` on, with a heap other than the file's.
    pub(in crate::data) fn convert(
        self,
        first: u64,
        count: usize,
        stored: &mut [u8],
        heap: &mut dyn HeapWriter,
    ) -> Result<()> {
        let size = self.plan.memory_size();
        let elements = self.memory.part(first, count as u64, size);
        // SAFETY: the elements are in the buffer, and a copy has their size.
        if self.plan.is_copy() && unsafe { elements.copy_rows(size, stored[..count * size].as_mut_ptr()) } {
            return Ok(());
        }
        // SAFETY: the elements are in the buffer.
        unsafe {
            elements.for_each_run(size, Use::Look, |done, run, count| {
                self.plan.run(run, &mut stored[done * self.plan.file_size()..], count, heap)
            })
        }
    }

    /// 1 for each byte of a stored element that the write sets, unless it sets all. The elements own no heap objects.
    pub(in crate::data) fn mask(self, worker: &mut Worker) -> Result<Vec<u8>> {
        if !self.plan.needs_background() || self.is_empty() {
            return Ok(Vec::new());
        }
        // A byte that is set comes out the same whatever was there before.
        let [mut low, mut high] = [0, u8::MAX].map(|old| vec![old; self.plan.file_size()]);
        self.give(Span::run(0, 0, 1).into(), &mut low, 0, worker)?;
        self.give(Span::run(0, 0, 1).into(), &mut high, 0, worker)?;
        Ok(low.iter().zip(high).map(|(low, high)| u8::from(*low == high)).collect())
    }

    /// The stored form of a run, if the buffer holds just that.
    pub fn direct(self, run: Span) -> Option<&'a [u8]> {
        let size = self.plan.memory_size();
        let first =
            self.plan.is_copy().then(|| self.memory.part(run.memory, run.len, size).as_run(size))??;
        // SAFETY: the elements are in the buffer, and those of a copy have no padding.
        Some(unsafe { std::slice::from_raw_parts(first, run.len as usize * size) })
    }

    /// Puts elements into `container`, whose first is number `first`.
    #[inline]
    pub fn give(
        self,
        rectangle: Rectangle,
        container: &mut [u8],
        first: u64,
        worker: &mut Worker,
    ) -> Result<()> {
        if !self.is_direct() {
            return self.memory.for_each_span(rectangle, self.plan.memory_size(), |memory, span| {
                Source { memory, ..self }.convert_span(span, container, first, worker)
            });
        }
        let (Rectangle { rows, memory_stride }, size) = (rectangle, self.plan.file_size());
        let [piece, stride, step] = [rows.len, rows.stride, memory_stride].map(|count| count as usize * size);
        let (from, to) =
            (self.at(rows.memory, rectangle.memory_len()), &mut container[bytes_of(rows, first, size)]);
        // SAFETY: both ranges were just checked.
        unsafe {
            copy_pieces((from, step as isize), (to.as_mut_ptr(), stride as isize), piece, rows.count as usize)
        };
        Ok(())
    }

    fn convert_span(self, span: Span, container: &mut [u8], first: u64, worker: &mut Worker) -> Result<()> {
        let size = self.plan.file_size();
        let (piece, stride) = (span.len as usize * size, span.stride as usize * size);
        for strip in strips(span, size) {
            let (stored, pieces) = (&mut container[bytes_of(strip, first, size)], strip.count as usize);
            let count = strip.len as usize * pieces;
            if pieces == 1 {
                self.convert(strip.memory, count, stored, &mut worker.heap)?;
                continue;
            }
            worker.strip.resize(piece * pieces, 0);
            // SAFETY: `stored` and the strip each hold all the pieces.
            unsafe {
                copy_pieces(
                    (stored.as_ptr(), stride as isize),
                    (worker.strip.as_mut_ptr(), piece as isize),
                    piece,
                    pieces,
                );
                self.convert(strip.memory, count, &mut worker.strip, &mut worker.heap)?;
                copy_pieces(
                    (worker.strip.as_ptr(), piece as isize),
                    (stored.as_mut_ptr(), stride as isize),
                    piece,
                    pieces,
                );
            }
        }
        Ok(())
    }

    #[inline]
    pub fn give_all(self, stored: &mut [u8], scope: Scope) -> Result<()> {
        let all = Span::run(0, 0, self.memory.count);
        match self.direct(all) {
            _ if self.is_empty() => {}
            Some(bytes) => stored[..bytes.len()].copy_from_slice(bytes),
            None => self.convert(0, self.len(), stored, &mut GlobalHeap::new(scope))?,
        }
        Ok(())
    }

    /// The same for a dataset, whose conversions the trace shows. The elements own no heap objects.
    #[inline]
    pub(in crate::data) fn give_run(self, stored: &mut [u8], scope: Scope) -> Result<()> {
        let _phase = self.converting(scope, || self.memory.count);
        self.give_all(&mut stored[..self.len() * self.plan.file_size()], scope)
    }

    pub(in crate::data) fn give_part(
        self,
        part: &Part,
        container: &mut [u8],
        worker: &mut Worker,
    ) -> Result<()> {
        let _phase = self.converting(worker.heap.scope, || part.count());
        part.for_each_rectangle(|rectangle| self.give(rectangle, container, 0, worker))
    }
}
