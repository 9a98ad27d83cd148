//! Where the elements of a transfer lie in memory, when that is not end to end.

use std::mem::MaybeUninit;
use std::ops::Range;

use smallvec::SmallVec;

use super::plan::{Plan, Rectangle, Span};
use crate::Result;
use crate::format::{Region, Space};

/// Elements that lie apart are converted together, this many bytes at a time.
const GATHERED_LEN: usize = 8 << 10;

/// Copies `count` pieces of `len` bytes between strided places.
///
/// # Safety
/// Both pointers are valid for all their pieces, which do not overlap.
pub(super) unsafe fn copy_pieces(from: (*const u8, isize), to: (*mut u8, isize), len: usize, count: usize) {
    let copy = |len: usize| {
        // SAFETY: as the caller promises.
        (0..count as isize).for_each(|at| unsafe {
            from.0.offset(at * from.1).copy_to_nonoverlapping(to.0.offset(at * to.1), len)
        });
    };
    // A constant length turns each copy into a few moves.
    match len {
        1 => copy(1),
        2 => copy(2),
        4 => copy(4),
        8 => copy(8),
        16 => copy(16),
        32 => copy(32),
        64 => copy(64),
        128 => copy(128),
        _ => copy(len),
    }
}

/// Rows of up to so many elements are too short to be converted one by one.
const NARROW: u64 = 8;

/// `count` evenly spaced elements. Offsets and strides count elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretch {
    pub offset: i64,
    pub count: u64,
    pub stride: i64,
}

/// Runs of one length at even distances.
#[derive(Clone, Debug, Default)]
pub(crate) struct EvenRuns {
    first: u64,
    len: u64,
    stride: u64,
    pub count: u64,
    /// Which of the [spans](Placement::Runs) is likely to come next.
    next_span: usize,
}

impl Iterator for EvenRuns {
    type Item = Range<u64>;

    #[inline]
    fn next(&mut self) -> Option<Range<u64>> {
        let start = self.first;
        (self.count, self.first) = (self.count.checked_sub(1)?, start.wrapping_add(self.stride));
        Some(start..start + self.len)
    }
}

/// The offset of each element, by its number in the order of transfer.
#[derive(Clone, Debug)]
pub(crate) enum Placement {
    /// Nested loops, as `(count, stride)` from the innermost on. There is at least one.
    Loops { first: i64, loops: SmallVec<[(u64, i64); 4]> },
    /// Spans whose `memory` is the number of their first element and whose `file` is its offset.
    Runs(Vec<Span>),
}

impl Placement {
    /// Of an array's elements in row-major order, counted from the first.
    pub fn of_view(shape: &[usize], strides: &[isize]) -> Self {
        Self::of_loops(0, shape.iter().zip(strides).rev().map(|(&len, &stride)| (len as u64, stride as i64)))
    }

    /// Of the elements that `region` selects from an array. `None` if there are none.
    pub fn of_selection(region: &Region, space: &Space) -> Result<Option<Self>> {
        space.byte_len(1)?;
        Ok(Plan::unfactored(region, space)?.map(|plan| match (plan, region) {
            (Plan::Runs(spans), _) => Self::Runs(spans),
            (_, Region::Regular(axes)) => {
                let (mut first, mut unit, mut loops) = (0, 1, SmallVec::<[_; 8]>::new());
                for (axis, dim) in axes.iter().zip(&space.dims).rev() {
                    loops.push((axis.block, unit as i64));
                    loops.push((axis.count, axis.stride.wrapping_mul(unit) as i64));
                    (first, unit) = (first + axis.start * unit, unit * dim);
                }
                Self::of_loops(first as i64, loops)
            }
            _ => Self::of_loops(0, [(space.count(), 1)]),
        }))
    }

    fn of_loops(first: i64, inner_first: impl IntoIterator<Item = (u64, i64)>) -> Self {
        let mut loops = SmallVec::<[(u64, i64); 4]>::new();
        for (count, stride) in inner_first.into_iter().filter(|(count, _)| *count != 1) {
            match loops.last_mut() {
                Some(inner) if inner.1.checked_mul(inner.0 as i64) == Some(stride) => inner.0 *= count,
                _ => loops.push((count, stride)),
            }
        }
        if loops.is_empty() {
            loops.push((1, 1));
        }
        Self::Loops { first, loops }
    }

    pub fn count(&self) -> u64 {
        match self {
            Self::Loops { loops, .. } => loops.iter().map(|(count, _)| count).product(),
            Self::Runs(runs) => runs.last().map_or(0, |run| run.memory + run.len * run.count),
        }
    }

    /// The first element's offset, if all the others follow it.
    pub fn as_run(&self) -> Option<i64> {
        let all = self.stretch_from(0);
        (all.stride == 1 && all.count == self.count()).then_some(all.offset)
    }

    /// The element `number`, and those that follow it evenly.
    pub fn stretch_from(&self, number: u64) -> Stretch {
        match self {
            Self::Loops { first, loops } => {
                let ((mut offset, mut rest), outermost) = ((*first, number), loops.len() - 1);
                for (count, stride) in &loops[..outermost] {
                    (offset, rest) = (offset + (rest % count) as i64 * stride, rest / count);
                }
                offset += rest as i64 * loops[outermost].1;
                Stretch { offset, count: loops[0].0 - number % loops[0].0, stride: loops[0].1 }
            }
            Self::Runs(runs) => {
                let span = runs[runs.partition_point(|run| run.memory <= number) - 1];
                let run = span.some((number - span.memory) / span.len, 1);
                let skipped = number - run.memory;
                Stretch { offset: (run.file + skipped) as i64, count: run.len - skipped, stride: 1 }
            }
        }
    }

    /// The offsets from element `number` to the end of its run, of which none is negative. Sets `alike` to the runs behind it.
    pub fn run_from(&self, number: u64, alike: &mut EvenRuns) -> Range<u64> {
        let (offset, skipped, len, count, stride) = match self {
            Self::Loops { loops, .. } => {
                let (len, (rows, stride)) = match loops[..] {
                    [(len, 1)] => (len, (1, 0)),
                    [(len, 1), rows, ..] => (len, rows),
                    _ => (1, loops[0]),
                };
                (
                    self.stretch_from(number).offset as u64,
                    number % len,
                    len,
                    rows - number / len % rows,
                    stride as u64,
                )
            }
            Self::Runs(runs) => {
                let is_next = runs.get(alike.next_span).is_some_and(|run| run.memory == number);
                let index = if is_next {
                    alike.next_span
                } else {
                    runs.partition_point(|run| run.memory <= number) - 1
                };
                let Span { file, memory, len, count, stride } = runs[index];
                let (passed, skipped) =
                    if is_next { (0, 0) } else { ((number - memory) / len, (number - memory) % len) };
                alike.next_span = index + 1;
                (file + passed * stride + skipped, skipped, len, count - passed, stride)
            }
        };
        *alike = EvenRuns {
            first: (offset - skipped).wrapping_add(stride),
            len,
            stride,
            count: count - 1,
            ..*alike
        };
        offset..offset - skipped + len
    }

    /// How many elements follow one another on average.
    pub(super) fn mean_run(&self) -> u64 {
        match self {
            Self::Loops { loops, .. } => {
                if loops[0].1 == 1 {
                    loops[0].0
                } else {
                    1
                }
            }
            Self::Runs(runs) => self.count() / runs.iter().map(|run| run.count).sum::<u64>(),
        }
    }

    /// Visits all elements in order, as runs of some length that are the `Stretch`'s elements.
    #[inline]
    pub(super) fn for_each_stretch(&self, mut visit: impl FnMut(Stretch, u64)) {
        let (mut offset, loops) = match self {
            Self::Runs(runs) => {
                let stretch = |run: &Span| Stretch {
                    offset: run.file as i64,
                    count: run.count,
                    stride: run.stride as i64,
                };
                return runs.iter().for_each(|run| visit(stretch(run), run.len));
            }
            Self::Loops { first, loops } => (*first, &loops[..]),
        };
        let (len, (count, stride), outer) = match *loops {
            [(len, 1), rows, ref outer @ ..] => (len, rows, outer),
            _ => (1, loops[0], &loops[1..]),
        };
        let mut done = SmallVec::<[u64; 8]>::from_elem(0, outer.len());
        'all: loop {
            visit(Stretch { offset, count, stride }, len);
            for (done, &(count, stride)) in done.iter_mut().zip(outer) {
                if *done + 1 < count {
                    (*done, offset) = (*done + 1, offset + stride);
                    continue 'all;
                }
                offset -= std::mem::take(done) as i64 * stride;
            }
            return;
        }
    }
}

/// What a visitor does to the elements that it is lent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Look,
    Change,
}

/// A caller's elements, wherever they lie.
#[derive(Clone, Copy)]
pub(crate) struct Memory<'a> {
    /// What offsets count from.
    origin: *mut u8,
    pub(super) count: u64,
    /// With the number in it of the first element. `None` if they lie end to end from `origin` on.
    placement: Option<(&'a Placement, u64)>,
}

impl<'a> Memory<'a> {
    #[inline]
    pub fn dense(first: *const u8, count: usize) -> Self {
        Self { origin: first.cast_mut(), count: count as u64, placement: None }
    }

    /// Elements of `size` bytes, of which there are some.
    pub fn placed(origin: *const u8, placement: &'a Placement, size: usize) -> Self {
        match placement.as_run() {
            Some(first) => Self::dense(
                origin.wrapping_offset(first as isize * size as isize),
                placement.count() as usize,
            ),
            None => {
                Self { origin: origin.cast_mut(), count: placement.count(), placement: Some((placement, 0)) }
            }
        }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.count as usize
    }

    #[inline]
    pub(super) fn is_dense(self) -> bool {
        self.placement.is_none()
    }

    /// Some of the elements, which have `size` bytes each.
    #[inline]
    pub(super) fn part(self, first: u64, count: u64, size: usize) -> Self {
        assert!(first + count <= self.count, "a plan reaches past its buffer");
        match self.placement {
            None => Self { origin: self.origin.wrapping_add(first as usize * size), count, ..self },
            Some((placement, own)) => Self { placement: Some((placement, own + first)), count, ..self },
        }
    }

    /// The [`part`](Self::part) that has the elements of these numbers.
    pub(super) fn within(self, place: &Range<u64>, size: usize) -> Self {
        self.part(place.start, place.end - place.start, size)
    }

    /// The start of a [`part`](Self::part) of elements that lie end to end.
    #[inline]
    pub(super) fn dense_at(self, first: u64, count: u64, size: usize) -> *mut u8 {
        self.part(first, count, size).as_run(size).expect("the buffer is dense")
    }

    /// What offsets count from, and the placement, if it has all of one.
    #[inline]
    pub(super) fn whole_placement(self) -> Option<(*mut u8, &'a Placement)> {
        let (placement, first) = self.placement?;
        (first == 0 && self.count == placement.count()).then_some((self.origin, placement))
    }

    /// Cuts a rectangle into spans, each with the memory that it counts in. A narrow one goes column by column.
    #[inline]
    pub(super) fn for_each_span(
        self,
        rectangle: Rectangle,
        size: usize,
        mut visit: impl FnMut(Memory, Span) -> Result<()>,
    ) -> Result<()> {
        let Rectangle { rows, memory_stride } = rectangle;
        if !self.is_dense() || memory_stride == rows.len || rows.len > NARROW || rows.count < 2 * NARROW {
            return rectangle.for_each_span(|span| visit(self, span));
        }
        let first = self.part(rows.memory, rectangle.memory_len(), size).origin;
        (0..rows.len).try_for_each(|column| {
            let placement = Placement::of_loops(column as i64, [(rows.count, memory_stride as i64)]);
            visit(
                Memory::placed(first, &placement, size),
                Span { file: rows.file + column, memory: 0, len: 1, ..rows },
            )
        })
    }

    /// The first element, if the others follow it.
    #[inline]
    pub(super) fn as_run(self, size: usize) -> Option<*mut u8> {
        let Some((placement, first)) = self.placement else { return Some(self.origin) };
        let Stretch { offset, count, stride } = placement.stretch_from(first);
        (stride == 1 && count >= self.count)
            .then(|| self.origin.wrapping_offset(offset as isize * size as isize))
    }

    /// Copies the elements end to end, many rows at a time, if they are whole rows of an array. Returns whether they are.
    ///
    /// # Safety
    /// The elements are valid for reads, and `to` has room for them.
    pub(super) unsafe fn copy_rows(self, size: usize, mut to: *mut u8) -> bool {
        let Some((placement @ Placement::Loops { loops, .. }, first)) = self.placement else { return false };
        let [(len, 1), (rows, stride), ..] = loops[..] else { return false };
        if !first.is_multiple_of(len) || !self.count.is_multiple_of(len) {
            return false;
        }
        let (mut row, end, row_len) = (first / len, (first + self.count) / len, len as usize * size);
        while row < end {
            let count = (rows - row % rows).min(end - row);
            let from = self
                .origin
                .wrapping_offset(placement.stretch_from(row * len).offset as isize * size as isize);
            // SAFETY: as the caller promises.
            unsafe {
                copy_pieces(
                    (from, stride as isize * size as isize),
                    (to, row_len as isize),
                    row_len,
                    count as usize,
                )
            };
            (row, to) = (row + count, to.wrapping_add(count as usize * row_len));
        }
        true
    }

    /// Lends the elements in order, as runs: how many came before, the first of the run, and its length.
    ///
    /// # Safety
    /// The elements are valid for that use, and no other thread changes them.
    #[inline]
    pub(super) unsafe fn for_each_run(
        self,
        size: usize,
        what: Use,
        mut visit: impl FnMut(usize, *mut u8, usize) -> Result<()>,
    ) -> Result<()> {
        match self.placement {
            None => visit(0, self.origin, self.len()),
            // SAFETY: as the caller promises.
            Some(placement) => unsafe { self.for_each_placed(placement, size, what, &mut visit) },
        }
    }

    /// # Safety
    /// As for [`for_each_run`](Self::for_each_run).
    unsafe fn for_each_placed(
        self,
        (placement, first): (&Placement, u64),
        size: usize,
        what: Use,
        visit: &mut dyn FnMut(usize, *mut u8, usize) -> Result<()>,
    ) -> Result<()> {
        let (mut gathered, mut done) = (MaybeUninit::<[u128; GATHERED_LEN / 16]>::uninit(), 0);
        let (gathered, fitting) = (gathered.as_mut_ptr().cast::<u8>(), GATHERED_LEN / size);
        while done < self.len() {
            let stretch = placement.stretch_from(first + done as u64);
            let start = self.origin.wrapping_offset(stretch.offset as isize * size as isize);
            let most = if stretch.stride == 1 { usize::MAX } else { fitting.max(1) };
            let count = (stretch.count as usize).min(self.len() - done).min(most);
            if stretch.stride == 1 || count == 1 {
                visit(done, start, count)?;
            } else {
                let (step, stride) = (size as isize, stretch.stride as isize * size as isize);
                // SAFETY: the elements are the caller's, and so many fit `gathered`.
                unsafe { copy_pieces((start, stride), (gathered, step), size, count) };
                let result = visit(done, gathered, count);
                if what == Use::Change {
                    // SAFETY: as above. After an error they go back too, since they may own memory.
                    unsafe { copy_pieces((gathered, step), (start, stride), size, count) };
                }
                result?;
            }
            done += count;
        }
        Ok(())
    }
}
