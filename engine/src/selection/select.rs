//! Any selection, and how it resolves against a shape.

use std::fmt;
use std::ops::RangeFull;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use smallvec::SmallVec;

use super::{Hyperslab, Ix, SliceOrIndex, index};
use crate::Result;
use crate::format::{Axis, Region};

/// The sizes of an array's axes.
pub(crate) type Shape = SmallVec<[Ix; 4]>;

/// A selection that has been checked against a dataset's sizes. It is large, so it is filled in where it is.
pub(crate) struct Resolved {
    pub region: Region,
    /// The shape of the selected elements in memory.
    pub shape: Shape,
}

impl Resolved {
    pub const NOTHING: Self = Self { region: Region::None, shape: Shape::new_const() };
}

/// The elements that a read or write touches.
///
/// ```
/// use h5glass::Selection;
/// use ndarray::{arr2, s};
///
/// assert_eq!(Selection::new((2, 10..20)).out_shape([5, 100])?, [10]);
/// assert_eq!(Selection::try_new(s![.., ..;25])?.out_shape([5, 100])?, [5, 4]);
/// assert_eq!(Selection::new(arr2(&[[0, 7], [4, 99]])).out_shape([5, 100])?, [2]);
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    /// Everything.
    #[default]
    All,
    /// One row of coordinates for each element. An array of shape `(0, 0)` selects nothing at any rank.
    Points(Array2<Ix>),
    /// A slice or index of each axis.
    Hyperslab(Hyperslab),
}

impl Selection {
    /// Converts ranges, indices and lists of points.
    pub fn new<T: Into<Self>>(selection: T) -> Self {
        selection.into()
    }

    /// Converts ndarray's slices, whose numbers must not be negative.
    pub fn try_new<T: TryInto<Self>>(selection: T) -> Result<Self, T::Error> {
        selection.try_into()
    }

    /// The rank that the selection applies to, unless it applies to any.
    pub fn in_ndim(&self) -> Option<usize> {
        match self {
            Self::Points(points) if self.is_points() => Some(points.ncols()),
            Self::Hyperslab(slices) => Some(slices.len()),
            _ => None,
        }
    }

    /// The rank of the result, unless it is that of the source.
    pub fn out_ndim(&self) -> Option<usize> {
        match self {
            Self::All => None,
            Self::Points(_) => Some(self.is_points().into()),
            Self::Hyperslab(slices) => Some(slices.iter().filter(|slice| slice.is_slice()).count()),
        }
    }

    /// The shape of what is selected from an array of shape `in_shape`.
    pub fn out_shape<S: AsRef<[Ix]>>(&self, in_shape: S) -> Result<Vec<Ix>> {
        let dims: Vec<_> = in_shape.as_ref().iter().map(|&dim| dim as u64).collect();
        Ok(if self.is_none() { Vec::new() } else { self.resolve(&dims)?.shape.into_vec() })
    }

    /// Whether this is [`Selection::All`].
    pub fn is_all(&self) -> bool {
        matches!(self, Self::All)
    }

    /// Whether this is a list of points with a rank.
    pub fn is_points(&self) -> bool {
        matches!(self, Self::Points(_)) && !self.is_none()
    }

    /// Whether this is the list of no points and no rank.
    pub fn is_none(&self) -> bool {
        matches!(self, Self::Points(points) if points.dim() == (0, 0))
    }

    /// Whether this is a hyperslab.
    pub fn is_hyperslab(&self) -> bool {
        matches!(self, Self::Hyperslab(_))
    }

    /// A length of `axis` from which on the selection takes the same. `None` if it takes all that there is.
    pub(crate) fn end_along(&self, axis: usize) -> Option<u64> {
        let end = match self {
            Self::All => None,
            Self::Points(points) => Some(
                points
                    .rows()
                    .into_iter()
                    .filter_map(|point| point.get(axis).copied())
                    .max()?
                    .saturating_add(1),
            ),
            Self::Hyperslab(slices) => slices.get(axis)?.end(),
        };
        end.map(|end| end as u64)
    }

    pub(crate) fn resolve(&self, dims: &[u64]) -> Result<Resolved> {
        let mut resolved = Resolved::NOTHING;
        self.resolve_into(dims, &mut resolved).map(|()| resolved)
    }

    /// `out` is [`Resolved::NOTHING`].
    #[inline]
    pub(crate) fn resolve_into(&self, dims: &[u64], out: &mut Resolved) -> Result<()> {
        if let Some(rank) = self.in_ndim().filter(|&rank| rank != dims.len()) {
            return Err(rejected!(
                "the selection has {rank} axes, but the shape {dims:?} has {}",
                dims.len()
            ));
        }
        match self {
            Self::All => {
                out.region = Region::All;
                dims.iter().for_each(|&size| out.shape.push(index(size)));
                Ok(())
            }
            Self::Points(points) => resolve_points(points, dims).map(|resolved| *out = resolved),
            Self::Hyperslab(slices) => resolve_slices(slices, dims, out),
        }
    }

    pub(crate) fn from_region(region: &Region) -> Result<Self> {
        Ok(match region {
            Region::All => Self::All,
            Region::None => Self::Points(Array2::zeros((0, 0))),
            Region::Points { rank, coords } => {
                let shape = (coords.len() / rank.max(&1), *rank);
                Self::Points(Array2::from_shape_vec(shape, coords.iter().copied().map(index).collect())?)
            }
            Region::Regular(axes) => {
                Self::Hyperslab(axes.iter().copied().map(SliceOrIndex::from_axis).collect::<Vec<_>>().into())
            }
            Region::Blocks { .. } => {
                return Err(rejected!("the selection is irregular; `Dataspace::selected_blocks` lists it"));
            }
        })
    }
}

fn resolve_points(points: &Array2<Ix>, dims: &[u64]) -> Result<Resolved> {
    let coords: Vec<u64> = points.iter().map(|&at| at as u64).collect();
    for (&at, (axis, &size)) in coords.iter().zip(dims.iter().enumerate().cycle()) {
        if at >= size {
            return Err(rejected!("the index {at} is out of bounds for axis {axis} with size {size}"));
        }
    }
    if dims.is_empty() && points.nrows() > 0 {
        return Err(rejected!("a scalar has no points to select"));
    }
    let region = if coords.is_empty() { Region::None } else { Region::Points { rank: dims.len(), coords } };
    Ok(Resolved { region, shape: Shape::from_slice(&[points.nrows()]) })
}

fn resolve_slices(
    slices: &[SliceOrIndex],
    dims: &[u64],
    Resolved { region, shape }: &mut Resolved,
) -> Result<()> {
    *region = Region::Regular(SmallVec::new());
    let Region::Regular(axes) = region else { unreachable!("it was just set") };
    let (mut nothing, mut everything) = (false, true);
    for (number, (slice, &size)) in slices.iter().zip(dims).enumerate() {
        let axis = match slice.run_within(size) {
            Some(run) => Axis::run(run.start as u64, run.len() as u64),
            None => slice.resolve(number, size)?,
        };
        let taken = axis.count * axis.block;
        nothing |= taken == 0;
        everything &= taken == size;
        if slice.is_slice() {
            shape.push(index(taken));
        }
        axes.push(axis);
    }
    if nothing || everything {
        *region = if nothing { Region::None } else { Region::All };
    }
    Ok(())
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str(".."),
            Self::Points(_) if self.is_none() => f.write_str("[]"),
            Self::Points(points) => write!(f, "{points}"),
            Self::Hyperslab(slices) => write!(f, "{slices}"),
        }
    }
}

macro_rules! selection_from {
    ($([$($generics:tt)*] $source:ty: |$value:ident| $selection:expr;)+) => {$(
        impl<$($generics)*> From<$source> for Selection {
            fn from($value: $source) -> Self {
                $selection
            }
        }
    )+};
}

selection_from! {
    [] &Selection: |selection| selection.clone();
    [] RangeFull: |_all| Self::All;
    [] Hyperslab: |slices| Self::Hyperslab(slices);
    [] Array2<Ix>: |points| Self::Points(points);
    [] &Array2<Ix>: |points| Self::Points(points.clone());
    [] ArrayView2<'_, Ix>: |points| Self::Points(points.to_owned());
    [] Array1<Ix>: |indices| Self::Points(match indices.len() {
        0 => Array2::zeros((0, 0)),
        _ => indices.insert_axis(ndarray::Axis(1)),
    });
    [] &Array1<Ix>: |indices| Self::from(indices.clone());
    [] ArrayView1<'_, Ix>: |indices| Self::from(indices.to_owned());
    [] Vec<Ix>: |indices| Self::from(Array1::from(indices));
    [] &[Ix]: |indices| Self::from(indices.to_vec());
    [const N: usize] [Ix; N]: |indices| Self::from(indices.to_vec());
    [const N: usize] &[Ix; N]: |indices| Self::from(indices.to_vec());
}
