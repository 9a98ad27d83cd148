//! A selection along one axis.

use std::fmt;
use std::num::TryFromIntError;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use ndarray::SliceInfoElem;

use super::{Ix, index};
use crate::format::{Axis, UNLIMITED};
use crate::{Error, Result};

/// What a [`Hyperslab`](super::Hyperslab) takes along one axis.
///
/// A slice takes blocks of `block` indices, the first at `start` and each `step` after the one before.
#[derive(Clone, Copy, Debug, Eq)]
pub enum SliceOrIndex {
    /// One index. The axis is left out of the result's shape.
    Index(Ix),
    /// The blocks that lie wholly before `end`.
    SliceTo {
        /// The first index.
        start: Ix,
        /// The distance between the starts of blocks.
        step: Ix,
        /// The first index that is out of reach.
        end: Ix,
        /// The length of a block.
        block: Ix,
    },
    /// A given number of blocks.
    SliceCount {
        /// The first index.
        start: Ix,
        /// The distance between the starts of blocks.
        step: Ix,
        /// The number of blocks.
        count: Ix,
        /// The length of a block.
        block: Ix,
    },
    /// As many blocks as the axis holds.
    Unlimited {
        /// The first index.
        start: Ix,
        /// The distance between the starts of blocks.
        step: Ix,
        /// The length of a block.
        block: Ix,
    },
}

/// How many blocks lie wholly before `end`.
fn blocks_before(end: Ix, (start, step, block): (Ix, Ix, Ix)) -> Ix {
    let spare = end.checked_sub(start).and_then(|room| room.checked_sub(block.max(1)));
    spare.map_or(0, |spare| spare / step.max(1) + 1)
}

impl SliceOrIndex {
    /// The same slice without its end. An index is an error.
    pub fn to_unlimited(self) -> Result<Self> {
        let (start, step, block) = self.slice_pattern("be unlimited")?;
        Ok(Self::Unlimited { start, step, block })
    }

    /// Whether this is a single index.
    pub fn is_index(self) -> bool {
        matches!(self, Self::Index(_))
    }

    /// Whether this is any kind of slice.
    pub fn is_slice(self) -> bool {
        !self.is_index()
    }

    /// Whether this is a slice without an end.
    pub fn is_unlimited(self) -> bool {
        matches!(self, Self::Unlimited { .. })
    }

    /// An index past all that this takes, unless it is unlimited.
    pub(super) fn end(self) -> Option<Ix> {
        match self {
            Self::Index(at) => Some(at.saturating_add(1)),
            Self::SliceTo { start, end, .. } => Some(start.max(end)),
            Self::SliceCount { start, step, count, block } => {
                Some(count.saturating_sub(1).saturating_mul(step).saturating_add(start).saturating_add(block))
            }
            Self::Unlimited { .. } => None,
        }
    }

    /// Start, step and block.
    fn pattern(self) -> (Ix, Ix, Ix) {
        match self {
            Self::Index(at) => (at, 1, 1),
            Self::SliceTo { start, step, block, .. }
            | Self::SliceCount { start, step, block, .. }
            | Self::Unlimited { start, step, block } => (start, step, block),
        }
    }

    fn slice_pattern(self, wish: &str) -> Result<(Ix, Ix, Ix)> {
        if self.is_index() {
            Err(rejected!("the single index {self} cannot {wish}"))
        } else {
            Ok(self.pattern())
        }
    }

    pub(super) fn with_block(mut self, length: Ix) -> Result<Self> {
        self.slice_pattern("have a block length")?;
        if let Self::SliceTo { block, .. } | Self::SliceCount { block, .. } | Self::Unlimited { block, .. } =
            &mut self
        {
            *block = length;
        }
        Ok(self)
    }

    /// The indices that this takes from an axis of `size`, if they are plainly one run.
    #[inline]
    pub(super) fn run_within(self, size: u64) -> Option<Range<usize>> {
        let run = match self {
            Self::Index(at) => at..at.saturating_add(1),
            Self::SliceTo { start, step: 1, end, block: 1 } => start..end,
            Self::Unlimited { start, step: 1, block: 1 } => start..index(size),
            _ => 0..0,
        };
        (!run.is_empty() && run.end as u64 <= size).then_some(run)
    }

    /// The indices that this takes from axis `number`, whose size is `size`.
    pub(super) fn resolve(self, number: usize, size: u64) -> Result<Axis> {
        let pattern @ (start, step, block) = self.pattern();
        let (count, stated_end) = match self {
            Self::Index(_) => (1, start),
            Self::SliceTo { end, .. } => (blocks_before(end, pattern), end),
            Self::SliceCount { count, .. } => (count, start),
            Self::Unlimited { .. } => (blocks_before(index(size), pattern), start),
        };
        if step == 0 || (count > 1 && block > step) {
            return Err(rejected!("the slice {self} of axis {number} has no step, or blocks that overlap"));
        }
        let axis = if step == 1 && block == 1 {
            Axis::run(start as u64, count as u64)
        } else {
            Axis { start: start as u64, stride: step as u64, count: count as u64, block: block as u64 }
        };
        let inside = axis.is_empty() || axis.last().is_some_and(|last| last < size);
        if !inside || start.max(stated_end) as u64 > size {
            let what = if self.is_index() { "index" } else { "slice" };
            return Err(rejected!("the {what} {self} is out of bounds for axis {number} with size {size}"));
        }
        Ok(axis)
    }

    /// The pattern of an unlimited slice, not cut to any size.
    pub(super) fn endless(self) -> Result<Axis> {
        let (start, step, block) = self.pattern();
        if block == 0 || block > step {
            return Err(rejected!("the slice {self} has empty blocks, or blocks that overlap"));
        }
        Ok(Axis { start: start as u64, stride: step as u64, count: UNLIMITED, block: block as u64 })
    }

    pub(super) fn from_axis(axis: Axis) -> Self {
        let [start, step, count, block] = [axis.start, axis.stride, axis.count, axis.block].map(index);
        match axis {
            Axis { count: UNLIMITED, .. } => Self::Unlimited { start, step, block },
            Axis { block: UNLIMITED, .. } => Self::from(start..),
            _ if count == 1 && block > step => Self::SliceCount { start, step: 1, count: block, block: 1 },
            _ => Self::SliceCount { start, step, count, block },
        }
    }
}

/// A `SliceTo` equals the `SliceCount` that takes the same blocks.
impl PartialEq for SliceOrIndex {
    fn eq(&self, other: &Self) -> bool {
        let same_end = match (*self, *other) {
            (Self::Index(_), Self::Index(_)) | (Self::Unlimited { .. }, Self::Unlimited { .. }) => true,
            (Self::SliceTo { end: a, .. }, Self::SliceTo { end: b, .. })
            | (Self::SliceCount { count: a, .. }, Self::SliceCount { count: b, .. }) => a == b,
            (Self::SliceTo { end, .. }, Self::SliceCount { count, .. })
            | (Self::SliceCount { count, .. }, Self::SliceTo { end, .. }) => {
                blocks_before(end, self.pattern()) == count
            }
            _ => false,
        };
        same_end && self.pattern() == other.pattern()
    }
}

impl fmt::Display for SliceOrIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (start, step, block) = self.pattern();
        if start > 0 || self.is_index() {
            write!(f, "{start}")?;
        }
        match self {
            Self::Index(_) => {}
            Self::SliceTo { end, .. } => write!(f, "..{end}")?,
            Self::SliceCount { count, .. } => write!(f, "+{count}")?,
            Self::Unlimited { .. } => f.write_str("..∞")?,
        }
        if step != 1 {
            write!(f, ";{step}")?;
        }
        if block == 1 { Ok(()) } else { write!(f, "(Bx{block})") }
    }
}

macro_rules! slice_from {
    ($($source:ty: |$value:ident| $slice:expr;)+) => {$(
        impl From<$source> for SliceOrIndex {
            #[inline]
            fn from($value: $source) -> Self {
                $slice
            }
        }
    )+};
}

slice_from! {
    Ix: |at| Self::Index(at);
    Range<Ix>: |range| Self::SliceTo { start: range.start, step: 1, end: range.end, block: 1 };
    RangeFrom<Ix>: |range| Self::Unlimited { start: range.start, step: 1, block: 1 };
    RangeFull: |_all| Self::from(0..);
    RangeTo<Ix>: |range| Self::from(0..range.end);
    RangeInclusive<Ix>: |range| Self::from(*range.start()..range.end().saturating_add(1));
    RangeToInclusive<Ix>: |range| Self::from(0..=range.end);
}

impl TryFrom<ndarray::Slice> for SliceOrIndex {
    type Error = TryFromIntError;

    #[inline]
    fn try_from(slice: ndarray::Slice) -> Result<Self, TryFromIntError> {
        let (start, step) = (slice.start.try_into()?, slice.step.try_into()?);
        Ok(match slice.end {
            Some(end) => Self::SliceTo { start, step, end: end.try_into()?, block: 1 },
            None => Self::Unlimited { start, step, block: 1 },
        })
    }
}

impl TryFrom<SliceInfoElem> for SliceOrIndex {
    type Error = Error;

    #[inline]
    fn try_from(element: SliceInfoElem) -> Result<Self> {
        let converted = match element {
            SliceInfoElem::Index(at) => at.try_into().map(Self::Index),
            SliceInfoElem::Slice { start, end, step } => ndarray::Slice { start, end, step }.try_into(),
            SliceInfoElem::NewAxis => return Err(rejected!("a selection cannot add an axis")),
        };
        converted.map_err(|_| rejected!("the numbers in the selection {element} must be non-negative"))
    }
}
