//! A dense copy of a caller's elements that lie in many short runs. Moving those in one pass is much quicker than finding
//! the place of each piece that the file has.

use super::placement::{Memory, Placement, Stretch, copy_pieces};
use crate::limits;

/// Runs of so many bytes are worth finding.
const LONG_RUN: u64 = 256;
/// Few elements are not worth a buffer, and many would take too much memory.
const FEWEST_ELEMENTS: usize = 32;
const MOST_BYTES: usize = 16 << 20;

pub(super) struct Staged<'a> {
    origin: *mut u8,
    placement: &'a Placement,
    count: usize,
    size: usize,
    /// The elements are in its spare capacity, since they may have padding.
    room: Vec<u8>,
}

impl<'a> Staged<'a> {
    /// Room for the elements of `memory`, which have `size` bytes each, if that pays.
    #[inline]
    pub fn of(memory: Memory<'a>, size: usize) -> Option<Self> {
        let ((origin, placement), count) = (memory.whole_placement()?, memory.len());
        let len = count.checked_mul(size).filter(|&len| len <= MOST_BYTES && count >= FEWEST_ELEMENTS)?;
        if placement.mean_run() * size as u64 >= LONG_RUN {
            return None;
        }
        let mut room = Vec::new();
        limits::reserve(&mut room, len as u64).ok()?;
        Some(Self { origin, placement, count, size, room })
    }

    /// Valid for as long as this is.
    pub fn memory(&mut self) -> Memory<'static> {
        Memory::dense(self.room.as_mut_ptr(), self.count)
    }

    /// # Safety
    /// The caller's elements are valid for reads.
    pub unsafe fn gather(&mut self) {
        // SAFETY: as the caller promises, and there is room for all.
        self.for_each(|apart, dense, len, count| unsafe {
            copy_pieces((apart.0, apart.1), (dense, len as isize), len, count)
        });
    }

    /// # Safety
    /// The caller's elements are valid for writes.
    pub unsafe fn scatter(&mut self) {
        // SAFETY: as above.
        self.for_each(|apart, dense, len, count| unsafe {
            copy_pieces((dense, len as isize), apart, len, count)
        });
    }

    /// Visits evenly spaced runs: the caller's first with the step to the next, the first here, their bytes and their count.
    #[inline]
    fn for_each(&mut self, copy: impl Fn((*mut u8, isize), *mut u8, usize, usize)) {
        let (mut dense, size) = (self.room.as_mut_ptr(), self.size as isize);
        self.placement.for_each_stretch(|Stretch { offset, count, stride }, len| {
            let (len, count) = (len as usize * self.size, count as usize);
            copy(
                (self.origin.wrapping_offset(offset as isize * size), stride as isize * size),
                dense,
                len,
                count,
            );
            dense = dense.wrapping_add(len * count);
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::format::{Axis, Region, Space};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_element_is_copied_from_its_place_and_back(
            axes in prop::collection::vec((0..3u64, 1..3u64, 2..4u64, 2..4u64), 3),
            mut points in prop::collection::vec([0..2u64, 0..20, 0..20], FEWEST_ELEMENTS..200),
            kind in 0..3,
        ) {
            let space = Space { null: false, dims: [20; 3][..].into(), max: [20; 3][..].into() };
            if kind == 2 {
                points.sort_unstable();
            }
            let axis = |&(start, gap, count, block)| Axis { start, stride: block + gap, count, block };
            let region = match kind {
                0 => Region::Regular(axes.iter().map(axis).collect()),
                _ => Region::Points { rank: 3, coords: points.concat() },
            };
            let (placement, mut array) = (Placement::of_selection(&region, &space)?.unwrap(), Vec::from_iter(0..8000u16));
            let offsets = Vec::from_iter((0..placement.count()).map(|at| placement.stretch_from(at).offset as u16));
            let mut staged = Staged::of(Memory::placed(array.as_mut_ptr().cast(), &placement, 2), 2).unwrap();
            // SAFETY: the selection is inside the array, and `gather` fills the room.
            let dense = unsafe {
                staged.gather();
                std::slice::from_raw_parts_mut(staged.room.as_mut_ptr(), 2 * offsets.len()).as_chunks_mut::<2>().0
            };
            prop_assert!(dense.iter().map(|bytes| u16::from_ne_bytes(*bytes)).eq(offsets.iter().copied()));
            dense.iter_mut().for_each(|bytes| *bytes = (!u16::from_ne_bytes(*bytes)).to_ne_bytes());
            // SAFETY: as above.
            unsafe { staged.scatter() };
            let mut expected = Vec::from_iter(0..8000u16);
            offsets.iter().for_each(|&at| expected[usize::from(at)] = !at);
            prop_assert_eq!(array, expected);
        }
    }
}
