//! The buffer that a read fills.

use std::mem::MaybeUninit;
use std::ops::Range;

use h5glass_vfd::huge_pages;

use super::{STRIP_LEN, Worker, bytes_of, strips};
use crate::data::convert::{HeapReader, ReadPlan};
use crate::data::fill;
use crate::data::placement::{Memory, Use, copy_pieces};
use crate::data::plan::{Part, Rectangle, Span};
use crate::data::staging::Staged;
use crate::heap::GlobalHeap;
use crate::store::Scope;
use crate::{Result, limits};

/// Where a read puts its elements.
#[derive(Clone, Copy)]
pub(crate) struct Sink<'a> {
    pub plan: &'a ReadPlan,
    memory: Memory<'a>,
}

// SAFETY: a transfer's threads work on different parts of its plan, and so on different elements.
unsafe impl Sync for Sink<'_> {}

impl<'a> Sink<'a> {
    /// Lets `read` fill a buffer. After an error the buffer owns nothing.
    ///
    /// # Safety
    /// `memory` is valid for writes of elements of the plan's memory type.
    #[inline]
    pub unsafe fn fill(
        plan: &'a ReadPlan,
        memory: Memory<'a>,
        read: impl FnOnce(Self) -> Result<()>,
    ) -> Result<()> {
        let (mut sink, size, mut staged) = (Self { plan, memory }, plan.memory_size(), None);
        if memory.is_dense() {
            huge_pages::prefer(sink.at(0, 0), memory.len() * size);
        } else if !plan.owns_memory() && !plan.keeps_gaps() {
            staged = Staged::of(memory, size);
            sink.memory = staged.as_mut().map_or(memory, |staged| staged.memory());
        }
        if plan.owns_memory() {
            limits::start_read();
            // SAFETY: as the caller promises.
            unsafe {
                memory.for_each_run(size, Use::Change, |_, run, count| {
                    plan.clear(run, count);
                    Ok(())
                })?;
            }
        }
        read(sink).inspect_err(|_| sink.release(0, memory.count))?;
        // SAFETY: as the caller promises.
        staged.iter_mut().for_each(|staged| unsafe { staged.scatter() });
        Ok(())
    }

    /// Whether stored bytes may be read straight into the buffer.
    #[inline]
    pub fn is_direct(self) -> bool {
        self.plan.is_copy() && self.memory.is_dense()
    }

    /// Whether [`read_staged`](Self::read_staged) can be used.
    pub(in crate::data) fn can_stage(self) -> bool {
        !self.plan.owns_memory() && !self.plan.keeps_gaps() && self.memory.is_dense()
    }

    /// The same buffer, for elements of another stored type.
    pub fn with_plan<'b>(self, plan: &'b ReadPlan) -> Sink<'b>
    where
        'a: 'b,
    {
        assert_eq!(
            (plan.memory_size(), plan.owns_memory()),
            (self.plan.memory_size(), self.plan.owns_memory())
        );
        Sink { plan, memory: self.memory }
    }

    #[inline]
    fn at(self, memory: u64, count: u64) -> *mut u8 {
        self.memory.dense_at(memory, count, self.plan.memory_size())
    }

    /// Some of the elements, as a buffer of their own.
    pub(in crate::data) fn part(self, place: &Range<u64>) -> Self {
        Self { memory: self.memory.within(place, self.plan.memory_size()), ..self }
    }

    /// Lets `read` fill another buffer, and deals its elements out to `places`.
    pub(in crate::data) fn read_staged(
        self,
        places: &[Range<u64>],
        read: impl FnOnce(Sink) -> Result<()>,
    ) -> Result<()> {
        assert!(self.can_stage());
        let (count, size) = (places.iter().map(|it| it.end - it.start).sum::<u64>(), self.plan.memory_size());
        let mut staged = Vec::new();
        limits::reserve(&mut staged, count * size as u64)?;
        read(Sink { plan: self.plan, memory: Memory::dense(staged.as_mut_ptr(), count as usize) })?;
        let mut from = staged.as_ptr();
        for place in places.iter().map(|place| self.part(place)) {
            let len = place.memory.len() * size;
            // SAFETY: `staged` has room for the elements of all places, and `part` has checked this one.
            unsafe { from.copy_to_nonoverlapping(place.at(0, 0), len) };
            from = from.wrapping_add(len);
        }
        Ok(())
    }

    /// Frees what some elements own, so that they can be read again.
    pub fn release(self, memory: u64, count: u64) {
        if self.plan.owns_memory() {
            let size = self.plan.memory_size();
            // SAFETY: the elements are in the buffer, and each is zero or was set by a plan.
            let _never_fails = unsafe {
                self.memory.part(memory, count, size).for_each_run(size, Use::Change, |_, run, count| {
                    self.plan.release(run, count);
                    Ok(())
                })
            };
        }
    }

    /// Lets `read` put stored bytes straight into the buffer. It must be [direct](Self::is_direct).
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
        assert!(self.is_direct());
        let len = run.len as usize * self.plan.memory_size();
        // SAFETY: the elements are in the buffer, and the caller has them to itself.
        unsafe { std::slice::from_raw_parts_mut(self.at(run.memory, run.len).cast(), len) }
    }

    #[inline]
    fn put(self, memory: u64, stored: &[u8], count: u64, heap: &mut dyn HeapReader) -> Result<()> {
        let size = self.plan.memory_size();
        // SAFETY: the elements are in the buffer, and no other thread has them.
        unsafe {
            self.memory.part(memory, count, size).for_each_run(size, Use::Change, |done, run, count| {
                self.plan.run(&stored[done * self.plan.file_size()..], run, count, heap)
            })
        }
    }

    /// Takes elements from `container`, whose first is number `first`.
    #[inline]
    pub fn take(self, rectangle: Rectangle, container: &[u8], first: u64, worker: &mut Worker) -> Result<()> {
        if !self.is_direct() {
            return self.memory.for_each_span(rectangle, self.plan.memory_size(), |memory, span| {
                Sink { memory, ..self }.convert(span, container, first, worker)
            });
        }
        let (Rectangle { rows, memory_stride }, size) = (rectangle, self.plan.file_size());
        let [piece, stride, step] = [rows.len, rows.stride, memory_stride].map(|count| count as usize * size);
        let (from, to) =
            (&container[bytes_of(rows, first, size)], self.at(rows.memory, rectangle.memory_len()));
        // SAFETY: both ranges were just checked, and no other thread has these elements.
        unsafe {
            copy_pieces((from.as_ptr(), stride as isize), (to, step as isize), piece, rows.count as usize)
        };
        Ok(())
    }

    fn convert(self, span: Span, container: &[u8], first: u64, worker: &mut Worker) -> Result<()> {
        let size = self.plan.file_size();
        let (piece, stride) = (span.len as usize * size, span.stride as usize * size);
        for strip in strips(span, size) {
            let mut stored = &container[bytes_of(strip, first, size)];
            if strip.count > 1 {
                worker.strip.resize(piece * strip.count as usize, 0);
                // SAFETY: `stored` and the strip each hold all the pieces.
                unsafe {
                    copy_pieces(
                        (stored.as_ptr(), stride as isize),
                        (worker.strip.as_mut_ptr(), piece as isize),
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
        if self.is_direct() {
            return self.read_directly(Span::run(0, 0, self.memory.count), |buffer| {
                buffer.write_copy_of_slice(&stored[..buffer.len()]);
                Ok(())
            });
        }
        self.take_all_from(stored, &mut GlobalHeap::new(scope))
    }

    /// The same for a dataset, whose conversions the trace shows.
    #[inline]
    pub(in crate::data) fn take_run(self, stored: &[u8], scope: Scope) -> Result<()> {
        let _phase = self.converting(scope, || self.memory.count);
        self.take_all(&stored[..self.len() * self.plan.file_size()], scope)
    }

    #[inline]
    pub(in crate::data) fn len(self) -> usize {
        self.memory.len()
    }

    pub(in crate::data) fn take_all_from(self, stored: &[u8], heap: &mut dyn HeapReader) -> Result<()> {
        self.put(0, stored, self.memory.count, heap)
    }

    pub(in crate::data) fn take_part(self, part: &Part, container: &[u8], worker: &mut Worker) -> Result<()> {
        let _phase = self.converting(worker.heap.scope, || part.count());
        part.for_each_rectangle(|rectangle| self.take(rectangle, container, 0, worker))
    }

    /// The same from a container that is still shuffled, which spares a copy. It must be [direct](Self::is_direct).
    pub(in crate::data) fn take_planes(self, part: &Part, planes: &[u8]) -> Result<()> {
        part.for_each_span(&mut |span| {
            span.pieces().try_for_each(|run| {
                self.read_directly(run, |room| {
                    crate::filter::some_elements(planes, self.plan.file_size(), run.file as usize, room);
                    Ok(())
                })
            })
        })
    }

    /// Gives every element of `part` the stored value `element`, or zero.
    pub fn repeat(self, part: &Part, element: Option<&[u8]>, worker: &mut Worker) -> Result<()> {
        if !self.plan.is_copy() && self.can_stage() && part.count() > 1 {
            return self.repeat_converted(part, element, worker);
        }
        let size = self.plan.file_size();
        let step = ((STRIP_LEN / size).max(1) as u64).min(part.count());
        fill::repeat(element, size, step, &mut worker.strip)?;
        part.for_each_span(&mut |span| {
            let total = span.len * span.count;
            (0..total).step_by(step as usize).try_for_each(|done| {
                let count = step.min(total - done);
                self.put(span.memory + done, &worker.strip[..count as usize * size], count, &mut worker.heap)
            })
        })
    }

    /// Converts the element once, and copies the result.
    fn repeat_converted(self, part: &Part, element: Option<&[u8]>, worker: &mut Worker) -> Result<()> {
        let size = self.plan.memory_size();
        let mut converted = limits::zeros(size as u64)?;
        fill::repeat(element, self.plan.file_size(), 1, &mut worker.strip)?;
        // SAFETY: `converted` has room for one, and the plan's elements own nothing.
        unsafe { self.plan.run(&worker.strip, converted.as_mut_ptr(), 1, &mut worker.heap) }?;
        let step = ((STRIP_LEN / size).max(1) as u64).min(part.count());
        fill::repeat(Some(&converted), size, step, &mut worker.strip)?;
        part.for_each_span(&mut |span| {
            let total = span.len * span.count;
            for done in (0..total).step_by(step as usize) {
                let count = step.min(total - done);
                // SAFETY: the strip has so many elements, `at` checks their place, and no other thread has it.
                unsafe {
                    worker
                        .strip
                        .as_ptr()
                        .copy_to_nonoverlapping(self.at(span.memory + done, count), count as usize * size)
                };
            }
            Ok(())
        })
    }
}
