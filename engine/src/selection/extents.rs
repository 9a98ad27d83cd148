//! Current and maximum sizes.

use std::borrow::Borrow;
use std::fmt;
use std::ops::{Deref, RangeFrom, RangeInclusive};

use super::{Ix, MAX_RANK, write_tuple};

/// The size of one axis and how far it may grow.
///
/// `5` is fixed, `5..` is unlimited and `5..=9` may grow to 9.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Extent {
    /// The current size.
    pub dim: Ix,
    /// The largest size, or `None` for no limit.
    pub max: Option<Ix>,
}

impl Extent {
    /// An axis of size `dim` that may grow to `max`.
    pub fn new(dim: Ix, max: Option<Ix>) -> Self {
        Self { dim, max }
    }

    /// An axis that cannot grow.
    pub fn fixed(dim: Ix) -> Self {
        Self::new(dim, Some(dim))
    }

    /// An axis that can grow without limit.
    pub fn resizable(dim: Ix) -> Self {
        Self::new(dim, None)
    }

    /// Whether the axis has reached its limit.
    pub fn is_fixed(&self) -> bool {
        self.max.is_some_and(|max| max <= self.dim)
    }

    /// The same as [`is_unlimited`](Self::is_unlimited).
    pub fn is_resizable(&self) -> bool {
        self.is_unlimited()
    }

    /// Whether the axis has no limit.
    pub fn is_unlimited(&self) -> bool {
        self.max.is_none()
    }

    /// Whether the size is within the limit.
    pub fn is_valid(&self) -> bool {
        self.max.is_none_or(|max| self.dim <= max)
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.max {
            None => write!(f, "{}..", self.dim),
            Some(max) if max == self.dim => write!(f, "{max}"),
            Some(max) => write!(f, "{}..={max}", self.dim),
        }
    }
}

impl fmt::Debug for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Extent({self})")
    }
}

impl From<Ix> for Extent {
    fn from(dim: Ix) -> Self {
        Self::fixed(dim)
    }
}

impl From<(Ix, Option<Ix>)> for Extent {
    fn from(pair: (Ix, Option<Ix>)) -> Self {
        Self::new(pair.0, pair.1)
    }
}

impl From<RangeFrom<Ix>> for Extent {
    fn from(sizes: RangeFrom<Ix>) -> Self {
        Self::resizable(sizes.start)
    }
}

impl From<RangeInclusive<Ix>> for Extent {
    fn from(sizes: RangeInclusive<Ix>) -> Self {
        let (dim, max) = sizes.into_inner();
        Self::new(dim, Some(max))
    }
}

impl<T: Into<Self> + Clone> From<&T> for Extent {
    fn from(extent: &T) -> Self {
        T::clone(extent).into()
    }
}

/// One [`Extent`] for each axis of an array.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SimpleExtents(Vec<Extent>);

impl SimpleExtents {
    /// Takes the axes as they are.
    pub fn from_vec(extents: Vec<Extent>) -> Self {
        Self(extents)
    }

    /// One axis for each item.
    pub fn new<T>(extents: T) -> Self
    where
        T: IntoIterator,
        T::Item: Into<Extent>,
    {
        Self(extents.into_iter().map(Into::into).collect())
    }

    /// Axes of these sizes that cannot grow.
    pub fn fixed<T>(extents: T) -> Self
    where
        T: IntoIterator,
        T::Item: Borrow<Ix>,
    {
        Self::new(extents.into_iter().map(|dim| *dim.borrow()))
    }

    /// Axes of these sizes that can all grow without limit.
    pub fn resizable<T>(extents: T) -> Self
    where
        T: IntoIterator,
        T::Item: Borrow<Ix>,
    {
        Self::new(extents.into_iter().map(|dim| *dim.borrow()..))
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.0.len()
    }

    /// The current sizes.
    pub fn dims(&self) -> Vec<Ix> {
        self.iter().map(|axis| axis.dim).collect()
    }

    /// The limits.
    pub fn maxdims(&self) -> Vec<Option<Ix>> {
        self.iter().map(|axis| axis.max).collect()
    }

    /// The number of elements. It saturates at `usize::MAX`.
    pub fn size(&self) -> usize {
        self.iter().fold(1, |size, axis| axis.dim.saturating_mul(size))
    }

    /// Whether there are axes and none can grow.
    pub fn is_fixed(&self) -> bool {
        !self.is_empty() && self.iter().all(Extent::is_fixed)
    }

    /// The same as [`is_unlimited`](Self::is_unlimited).
    pub fn is_resizable(&self) -> bool {
        self.is_unlimited()
    }

    /// Whether some axis has no limit.
    pub fn is_unlimited(&self) -> bool {
        self.iter().any(Extent::is_unlimited)
    }

    /// Whether there are at most 32 axes, each within its limit.
    pub fn is_valid(&self) -> bool {
        self.ndim() <= MAX_RANK && self.iter().all(Extent::is_valid)
    }

    /// The axes, slowest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Extent> + DoubleEndedIterator<Item = &Extent> {
        self.0.iter()
    }
}

impl Deref for SimpleExtents {
    type Target = [Extent];

    fn deref(&self) -> &[Extent] {
        &self.0
    }
}

impl fmt::Display for SimpleExtents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_tuple(f, self)
    }
}

impl fmt::Debug for SimpleExtents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SimpleExtents({self})")
    }
}

macro_rules! extents_from_tuple {
    ($(($name:ident $at:tt))+) => {
        impl<$($name: Into<Extent>),+> From<($($name,)+)> for SimpleExtents {
            fn from(axes: ($($name,)+)) -> Self {
                Self(vec![$(axes.$at.into()),+])
            }
        }
    };
}

for_tuples!(extents_from_tuple);

macro_rules! extents_from {
    ($($axis:ty),+) => {$(
        extents_from!(@one [] $axis, |axis| [axis]);
        extents_from!(@one [] &$axis, |axis| [axis]);
        extents_from!(@one [] Vec<$axis>, |axes| axes);
        extents_from!(@one [] &Vec<$axis>, |axes| axes);
        extents_from!(@one [] &[$axis], |axes| axes);
        extents_from!(@one [const N: usize] [$axis; N], |axes| axes);
        extents_from!(@one [const N: usize] &[$axis; N], |axes| axes);
    )+};
    (@one [$($generics:tt)*] $source:ty, |$value:ident| $axes:expr) => {
        impl<$($generics)*> From<$source> for SimpleExtents {
            fn from($value: $source) -> Self {
                Self::new($axes)
            }
        }
    };
}

extents_from!(Ix, (Ix, Option<Ix>), RangeFrom<Ix>, RangeInclusive<Ix>, Extent);

/// The shape of a dataset or attribute.
///
/// ```
/// use h5glass::Extents;
///
/// let growing = Extents::new((0.., 3));
/// assert_eq!(growing.maxdims(), [None, Some(3)]);
/// assert!(Extents::new(()).is_scalar());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Extents {
    /// No elements at all.
    Null,
    /// One element and no axes.
    Scalar,
    /// An array.
    Simple(SimpleExtents),
}

impl Extents {
    /// Converts a size, a range, or a tuple or list of them. No axes make a scalar.
    pub fn new<T: Into<Self>>(extents: T) -> Self {
        extents.into()
    }

    /// [`Extents::Null`].
    pub fn null() -> Self {
        Self::Null
    }

    /// [`Extents::Scalar`].
    pub fn scalar() -> Self {
        Self::Scalar
    }

    /// [`Extents::Simple`] with these axes.
    pub fn simple<T: Into<SimpleExtents>>(extents: T) -> Self {
        Self::Simple(extents.into())
    }

    /// Whether this is [`Extents::Null`].
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether this is [`Extents::Scalar`].
    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Scalar)
    }

    /// Whether this is [`Extents::Simple`].
    pub fn is_simple(&self) -> bool {
        matches!(self, Self::Simple(_))
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.iter().len()
    }

    /// The current sizes.
    pub fn dims(&self) -> Vec<Ix> {
        self.iter().map(|axis| axis.dim).collect()
    }

    /// The limits.
    pub fn maxdims(&self) -> Vec<Option<Ix>> {
        self.iter().map(|axis| axis.max).collect()
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        match self {
            Self::Simple(axes) => axes.size(),
            axisless => axisless.is_scalar().into(),
        }
    }

    /// Whether there are at most 32 axes, each within its limit.
    pub fn is_valid(&self) -> bool {
        !matches!(self, Self::Simple(axes) if !axes.is_valid())
    }

    /// Whether some axis has no limit. As in hdf5-metno, it is also true of null and scalar shapes.
    pub fn is_unlimited(&self) -> bool {
        !self.is_simple() || self.iter().any(Extent::is_unlimited)
    }

    /// The same as [`is_unlimited`](Self::is_unlimited).
    pub fn is_resizable(&self) -> bool {
        self.is_unlimited()
    }

    /// Lifts the limit of every axis.
    pub fn resizable(mut self) -> Self {
        if let Self::Simple(SimpleExtents(axes)) = &mut self {
            axes.iter_mut().for_each(|axis| axis.max = None);
        }
        self
    }

    /// The axes, slowest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Extent> + DoubleEndedIterator<Item = &Extent> {
        self.slice().unwrap_or_default().iter()
    }

    /// The axes of an array.
    pub fn slice(&self) -> Option<&[Extent]> {
        match self {
            Self::Simple(axes) => Some(axes),
            Self::Null | Self::Scalar => None,
        }
    }
}

impl fmt::Display for Extents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Scalar => f.write_str("scalar"),
            Self::Simple(axes) => write_tuple(f, axes),
        }
    }
}

impl<T: Into<SimpleExtents>> From<T> for Extents {
    fn from(axes: T) -> Self {
        Some(axes.into()).filter(|axes| axes.ndim() > 0).map_or(Self::Scalar, Self::Simple)
    }
}

impl From<()> for Extents {
    fn from(_: ()) -> Self {
        Self::Scalar
    }
}

impl From<&Self> for Extents {
    fn from(extents: &Self) -> Self {
        extents.clone()
    }
}
