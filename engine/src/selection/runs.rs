//! A selection's elements in the order of transfer.

use std::ops::Range;

use super::Dataspace;
use crate::Result;
use crate::data::Placement;

/// The selected elements of a dataspace, as ranges of row-major offsets. See [`Dataspace::runs`].
#[derive(Clone, Debug)]
pub struct Runs {
    placement: Option<Placement>,
    /// The numbers of the elements that are still to come.
    left: Range<u64>,
}

impl Dataspace {
    /// The selected elements in the order of transfer. It is an error if any lies beyond the shape.
    ///
    /// ```
    /// let window = h5glass::Dataspace::try_new((4, 10))?.select((1..3, 2..5))?;
    /// assert_eq!(Vec::from_iter(window.runs()?), [12..15, 22..25]);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn runs(&self) -> Result<Runs> {
        let placement = Placement::of_selection(self.region(), &self.stored_shape())?;
        Ok(Runs { left: 0..placement.as_ref().map_or(0, Placement::count), placement })
    }
}

impl Runs {
    /// The next run, cut to at most `most` elements. The rest of it comes after.
    pub fn next_up_to(&mut self, most: u64) -> Option<Range<u64>> {
        let placement = self.placement.as_ref().filter(|_| !self.left.is_empty() && most > 0)?;
        let stretch = placement.stretch_from(self.left.start);
        let len = if stretch.stride == 1 { stretch.count } else { 1 }
            .min(most)
            .min(self.left.end - self.left.start);
        self.left.start += len;
        Some(stretch.offset as u64..stretch.offset as u64 + len)
    }

    /// Goes on with just the elements of these numbers.
    pub(super) fn restrict(&mut self, numbers: Range<u64>) {
        self.left = numbers;
    }
}

impl Iterator for Runs {
    type Item = Range<u64>;

    fn next(&mut self) -> Option<Range<u64>> {
        self.next_up_to(u64::MAX)
    }
}
