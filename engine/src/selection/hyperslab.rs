//! A regular selection along every axis.

use std::fmt;
use std::ops::{Deref, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use ndarray::{SliceInfo, SliceInfoElem};
use smallvec::{SmallVec, smallvec};

use super::{Ix, Selection, SliceOrIndex, write_tuple};
use crate::{Error, Result};

/// One [`SliceOrIndex`] for each axis.
///
/// It converts from a range or index, a tuple of them, and ndarray's `s![]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hyperslab(SmallVec<[SliceOrIndex; 3]>);

impl Hyperslab {
    /// Converts ranges and indices.
    pub fn new<T: Into<Self>>(hyper: T) -> Self {
        hyper.into()
    }

    /// Converts ndarray's slices, whose numbers must not be negative.
    pub fn try_new<T: TryInto<Self>>(hyper: T) -> Result<Self, T::Error> {
        hyper.try_into()
    }

    /// Whether some slice has no end.
    pub fn is_unlimited(&self) -> bool {
        self.unlimited_axis().is_some()
    }

    /// The first axis whose slice has no end.
    pub fn unlimited_axis(&self) -> Option<usize> {
        self.iter().position(|slice| slice.is_unlimited())
    }

    /// A copy in which the slice of `axis` has no end.
    pub fn set_unlimited(&self, axis: usize) -> Result<Self> {
        self.changed(axis, SliceOrIndex::to_unlimited)
    }

    /// A copy in which the slice of `axis` takes blocks of `blocksize` indices.
    pub fn set_block(&self, axis: usize, blocksize: Ix) -> Result<Self> {
        self.changed(axis, |slice| slice.with_block(blocksize))
    }

    fn changed(
        &self,
        axis: usize,
        change: impl FnOnce(SliceOrIndex) -> Result<SliceOrIndex>,
    ) -> Result<Self> {
        let mut slices = self.0.clone();
        let slice =
            slices.get_mut(axis).ok_or_else(|| rejected!("the hyperslab {self} has no axis {axis}"))?;
        *slice = change(*slice)?;
        Ok(Self(slices))
    }
}

impl Deref for Hyperslab {
    type Target = [SliceOrIndex];

    fn deref(&self) -> &[SliceOrIndex] {
        &self.0
    }
}

impl fmt::Display for Hyperslab {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_tuple(f, self)
    }
}

impl From<Vec<SliceOrIndex>> for Hyperslab {
    fn from(slices: Vec<SliceOrIndex>) -> Self {
        Self(slices.into())
    }
}

impl From<RangeFull> for Hyperslab {
    fn from(all: RangeFull) -> Self {
        Self::from((all,))
    }
}

/// Converts to a `Hyperslab`, and through it to a `Selection`.
macro_rules! hyperslab_from {
    ([$($generics:tt)*] $source:ty, |$value:ident| $slices:expr) => {
        impl<$($generics)*> From<$source> for Hyperslab {
            #[inline]
            fn from($value: $source) -> Self {
                Self($slices)
            }
        }

        impl<$($generics)*> From<$source> for Selection {
            #[inline]
            fn from(slices: $source) -> Self {
                Self::Hyperslab(slices.into())
            }
        }
    };
    ($($one_axis:ty),+) => {
        $(hyperslab_from!([] $one_axis, |slice| smallvec![SliceOrIndex::from(slice)]);)+
    };
}

hyperslab_from!([](), |_none| SmallVec::new());
hyperslab_from!([] SliceOrIndex, |slice| smallvec![slice]);
hyperslab_from!(Ix, Range<Ix>, RangeFrom<Ix>, RangeTo<Ix>, RangeInclusive<Ix>, RangeToInclusive<Ix>);

macro_rules! hyperslab_from_tuple {
    ($(($name:ident $at:tt))+) => {
        hyperslab_from!([$($name: Into<SliceOrIndex>),+] ($($name,)+), |axes| smallvec![$(axes.$at.into()),+]);
    };
}

for_tuples!(hyperslab_from_tuple);

macro_rules! hyperslab_try_from {
    ([$($generics:tt)*] $source:ty, |$value:ident| $elements:expr) => {
        impl<$($generics)*> TryFrom<$source> for Hyperslab {
            type Error = Error;

            #[inline(always)]
            fn try_from($value: $source) -> Result<Self> {
                let elements: &[SliceInfoElem] = $elements;
                let mut slices = SmallVec::new();
                for &element in elements {
                    slices.push(element.try_into()?);
                }
                Ok(Self(slices))
            }
        }

        impl<$($generics)*> TryFrom<$source> for Selection {
            type Error = Error;

            #[inline(always)]
            fn try_from(slices: $source) -> Result<Self> {
                slices.try_into().map(Self::Hyperslab)
            }
        }
    };
}

hyperslab_try_from!([] SliceInfoElem, |element| &[element]);
hyperslab_try_from!([] ndarray::Slice, |slice| &[slice.into()]);
hyperslab_try_from!(
    [T: AsRef<[SliceInfoElem]>, Din: ndarray::Dimension, Dout: ndarray::Dimension] SliceInfo<T, Din, Dout>,
    |info| (*info).as_ref()
);
