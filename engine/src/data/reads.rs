//! The reads of unfiltered elements that a selection needs, collected into batches for the driver.

use std::mem::MaybeUninit;
use std::ops::Range;

use h5glass_vfd::Cause;
use smallvec::SmallVec;

use super::memory::{Sink, Worker};
use super::plan::{Part, Rectangle, Span};
use super::sieve::{MAX_GAP, SCATTER_LEN, Stored, WINDOW_LEN, for_each_request};
use crate::Result;
use crate::limits::reserve;

/// The most reads in one batch. The lists for more would make the allocator fetch and return pages for each batch.
const MOST_READS: usize = 512;
/// The same for distant storage, where each batch costs a round trip.
const MOST_DISTANT_READS: usize = 1 << 16;

/// A system call costs little beside copying so many bytes.
const LONG_LEN: u64 = 16 << 10;

/// Where the bytes of one read go.
enum Target {
    /// Straight to the caller's buffer.
    Run(Span),
    /// Through the window, to these of the batch's rectangles.
    Window(Range<usize>),
}

struct Read {
    at: u64,
    /// The elements of its container that it covers.
    elements: Range<u64>,
    target: Target,
}

/// Nothing that was added is sure to have been read before [`send`](Self::send).
pub(super) struct Reads<'a> {
    stored: &'a dyn Stored,
    sink: Sink<'a>,
    reads: SmallVec<[Read; 4]>,
    rectangles: SmallVec<[Rectangle; 2]>,
    /// The bytes of those that go through the window.
    window_len: u64,
}

/// Reads `part` of the one container that `stored` is.
pub(super) fn read(stored: &dyn Stored, part: &Part, sink: Sink, worker: &mut Worker) -> Result<()> {
    if let Some(run) = part.as_whole_container().filter(|_| sink.is_direct()) {
        return sink.read_directly(run, |buffer| stored.read(0, buffer, Cause::UserData));
    }
    let mut reads = Reads::new(stored, sink);
    reads.add(0, part, worker)?;
    reads.send(worker)
}

/// Whether there are gaps between the rows, and all are worth reading too.
fn fit_one_window(rows: Span, size: u64) -> bool {
    rows.count > 1
        && (1..=MAX_GAP).contains(&((rows.stride - rows.len) * size))
        && (rows.end() - rows.file) * size <= WINDOW_LEN
}

/// Whether a container of `count` elements, which memory has in runs like `run`, is best moved whole through a window.
pub(super) fn is_tile(run: Span, count: u64, size: u64) -> bool {
    run.len < count && run.len * size < SCATTER_LEN && count * size <= WINDOW_LEN
}

impl<'a> Reads<'a> {
    #[inline]
    pub fn new(stored: &'a dyn Stored, sink: Sink<'a>) -> Self {
        Self { stored, sink, reads: SmallVec::new(), rectangles: SmallVec::new(), window_len: 0 }
    }

    /// Adds `part` of the container that starts at `start`.
    pub fn add(&mut self, start: u64, part: &Part, worker: &mut Worker) -> Result<()> {
        let (size, is_copy) = (self.sink.plan.file_size() as u64, self.sink.is_direct());
        if let Some(container) = self.stored.lend(start, part.container_count().saturating_mul(size)) {
            return self.sink.take_part(part, container, worker);
        }
        if is_copy && let Some(rectangle @ Rectangle { rows, memory_stride }) = part.as_rectangle() {
            if fit_one_window(rows, size) {
                return self.add_window(start, rows.file..rows.end(), &[rectangle], worker);
            }
            let gap = (rows.stride - rows.len) * size;
            let is_scattered = gap == 0 && memory_stride > rows.len && rows.len * size >= SCATTER_LEN;
            if is_scattered || gap > MAX_GAP || rows.count == 1 {
                return rectangle.runs().try_for_each(|run| self.add_run(start, run, worker));
            }
        }
        if part.first_run_of_whole().is_some_and(|run| is_tile(run, part.count(), size)) {
            let mut rectangles = SmallVec::<[_; 16]>::new();
            part.for_each_rectangle(|rectangle| {
                rectangles.push(rectangle);
                Ok(())
            })?;
            return self.add_window(start, 0..part.count(), &rectangles, worker);
        }
        for_each_request(part, size, is_copy, MAX_GAP, &mut |request| {
            let (elements, pieces) = (request.range.clone(), &request.pieces);
            let are_long = (elements.end - elements.start) * size >= SCATTER_LEN * pieces.len() as u64;
            if is_copy && (pieces.len() == 1 || are_long) && request.is_unbroken() {
                return pieces.iter().try_for_each(|run| self.add_run(start, run.rows, worker));
            }
            self.add_window(start, elements, pieces, worker)
        })
    }

    #[inline]
    fn add_run(&mut self, start: u64, run: Span, worker: &mut Worker) -> Result<()> {
        self.push(start, run.file..run.end(), Target::Run(run), worker)
    }

    #[inline]
    fn len_of(&self, elements: &Range<u64>) -> u64 {
        (elements.end - elements.start) * self.sink.plan.file_size() as u64
    }

    /// Gives `elements` a place in the window, from where they go to `targets`.
    #[inline]
    fn add_window(
        &mut self,
        start: u64,
        elements: Range<u64>,
        targets: &[Rectangle],
        worker: &mut Worker,
    ) -> Result<()> {
        let (len, most) = (self.len_of(&elements), worker.heap.scope.batch_len());
        // Where requests are served in turn, long ones gain more from a window that stays in the cache.
        let goes_alone = len >= LONG_LEN && most <= WINDOW_LEN && self.window_len > 0;
        if goes_alone || self.window_len + len > most {
            self.send(worker)?;
        }
        self.window_len += len;
        let own = self.rectangles.len()..self.rectangles.len() + targets.len();
        self.rectangles.extend_from_slice(targets);
        self.push(start, elements, Target::Window(own), worker)
    }

    #[inline]
    fn push(&mut self, start: u64, elements: Range<u64>, target: Target, worker: &mut Worker) -> Result<()> {
        let at = start.saturating_add(self.len_of(&(0..elements.start)));
        self.reads.push(Read { at, elements, target });
        let may_grow = || worker.heap.scope.is_distant() && self.reads.len() < MOST_DISTANT_READS;
        if self.reads.len() < MOST_READS || may_grow() { Ok(()) } else { self.send(worker) }
    }

    pub fn send(&mut self, worker: &mut Worker) -> Result<()> {
        if self.reads.is_empty() {
            return Ok(());
        }
        let mut window = std::mem::take(&mut worker.window);
        self.fetch(&mut window)?;
        let mut rest = &window[..];
        for Read { elements, target, .. } in &self.reads {
            let Target::Window(own) = target else { continue };
            let bytes;
            (bytes, rest) = rest.split_at(self.len_of(elements) as usize);
            let rectangles = &self.rectangles[own.clone()];
            let count = || rectangles.iter().map(|it| it.rows.len * it.rows.count).sum();
            let _phase = self.sink.converting(worker.heap.scope, count);
            rectangles.iter().try_for_each(|&it| self.sink.take(it, bytes, elements.start, worker))?;
        }
        self.reads.clear();
        self.rectangles.clear();
        (self.window_len, worker.window) = (0, window);
        Ok(())
    }

    /// Does the reads, and makes `window` the bytes of those that go through it.
    #[inline]
    fn fetch(&self, window: &mut Vec<u8>) -> Result<()> {
        window.clear();
        if let [Read { at, target: Target::Window(_), .. }] = self.reads[..] {
            return self.stored.read_onto(at, self.window_len, window, Cause::UserData);
        }
        let len = reserve(window, self.window_len)?;
        let mut rest = &mut window.spare_capacity_mut()[..len];
        let mut parts = SmallVec::<[(u64, &mut [MaybeUninit<u8>]); 4]>::with_capacity(self.reads.len());
        for Read { at, elements, target } in &self.reads {
            let buffer;
            (buffer, rest) = match target {
                // SAFETY: no other thread has these elements, and no two runs of a plan share any.
                Target::Run(run) => (unsafe { self.sink.room_for(*run) }, rest),
                _ => rest.split_at_mut(self.len_of(elements) as usize),
            };
            parts.push((*at, buffer));
        }
        self.stored.read_batch(&mut parts)?;
        drop(parts);
        // SAFETY: the parts of the window add up to `len`, and `read_batch` has filled them.
        unsafe { window.set_len(len) };
        Ok(())
    }
}
