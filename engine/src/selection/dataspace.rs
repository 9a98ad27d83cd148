//! A shape together with a selection in it.

use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::{Extent, Extents, Hyperslab, Ix, MAX_RANK, Selection, index};
use crate::format::{Axis, Bounds, Decoder, Dims, Encoder, Region, Space, UNLIMITED};
use crate::handle::{Body, Handle};
use crate::plist::file_access::LibVerBounds;
use crate::{IdType, Object, Result};

struct Contents {
    extents: Extents,
    region: Region,
    /// Only for a list of points or blocks, which would otherwise be gone through for each question.
    summary: OnceLock<Box<Summary>>,
}

#[derive(Clone)]
struct Summary {
    count: Option<u64>,
    bounds: Option<(Vec<u64>, Vec<u64>)>,
}

impl Summary {
    /// Takes in further elements.
    fn add(&mut self, more: &Region) {
        self.count = self.count.zip(more.count(&[])).and_then(|(own, more)| own.checked_add(more));
        if let Some(((first, last), (low, high))) = self.bounds.as_mut().zip(more.bounds(&[])) {
            first.iter_mut().zip(low).for_each(|(own, more)| *own = more.min(*own));
            last.iter_mut().zip(high).for_each(|(own, more)| *own = more.max(*own));
        }
    }
}

impl Body for Contents {
    fn id_type(&self) -> IdType {
        IdType::H5I_DATASPACE
    }
}

/// A box of elements, by two opposite corners.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The lowest coordinates.
    pub first: Vec<u64>,
    /// The highest coordinates, which are part of the box.
    pub last: Vec<u64>,
}

/// A shape, and a selection of its elements. It never changes: selecting makes a new one.
#[derive(Clone)]
pub struct Dataspace(Handle<Contents>);

impl Dataspace {
    /// A dataspace of this shape with everything selected.
    pub fn try_new<T: Into<Extents>>(extents: T) -> Result<Self> {
        let extents = match extents.into() {
            Extents::Simple(axes) => axes.into(),
            axisless => axisless,
        };
        extents.check()?;
        Ok(Self::new(extents, Region::All))
    }

    pub(crate) fn new(extents: Extents, region: Region) -> Self {
        Self(Handle::new(Contents { extents, region, summary: OnceLock::new() }))
    }

    pub(crate) fn from_object(object: &Object) -> Option<Self> {
        object.downcast().map(Self)
    }

    pub(crate) fn shape_ref(&self) -> &Extents {
        &self.0.extents
    }

    pub(crate) fn region(&self) -> &Region {
        &self.0.region
    }

    pub(crate) fn dims(&self) -> Vec<u64> {
        self.0.extents.iter().map(|axis| axis.dim as u64).collect()
    }

    pub(crate) fn stored_shape(&self) -> Space {
        let dims: Dims = self.0.extents.iter().map(|axis| axis.dim as u64).collect();
        Space { null: self.is_null(), max: Dims::from_slice(&dims), dims }
    }

    /// The selection in a form that takes the same from any shape.
    pub(crate) fn pinned_region(&self) -> Region {
        match &self.0.region {
            _ if self.is_null() => Region::None,
            Region::All => {
                Region::Regular(self.0.extents.iter().map(|it| Axis::run(0, it.dim as u64)).collect())
            }
            Region::Regular(axes) => Region::Regular(SmallVec::from_slice(axes)),
            region => region.clone(),
        }
    }

    /// An equal dataspace with an `id` of its own.
    pub fn copy(&self) -> Self {
        self.with_region(self.0.region.clone())
    }

    pub(crate) fn with_region(&self, region: Region) -> Self {
        Self::new(self.0.extents.clone(), region)
    }

    #[inline]
    pub(crate) fn set_region(&mut self, region: Region) {
        match self.0.get_mut() {
            Some(contents) => (contents.region, contents.summary) = (region, OnceLock::new()),
            None => *self = self.with_region(region),
        }
    }

    /// Lengthens a list of points or blocks, in place unless it has clones.
    pub(super) fn extend_list(&mut self, more: &[u64]) {
        if self.0.get_mut().is_none() {
            let Contents { extents, region, summary } = &*self.0;
            let copy =
                Contents { extents: extents.clone(), region: region.clone(), summary: summary.clone() };
            *self = Self(Handle::new(copy));
        }
        let Some(Contents { region, summary, .. }) = self.0.get_mut() else { return };
        if let Some(summary) = summary.get_mut() {
            summary.add(&match *region {
                Region::Blocks { rank, .. } => Region::Blocks { rank, corners: more.into() },
                _ => Region::Points { rank: region.rank().unwrap_or(0), coords: more.into() },
            });
        }
        if let Region::Points { coords, .. } | Region::Blocks { corners: coords, .. } = region {
            coords.extend_from_slice(more);
        }
    }

    #[inline]
    fn summary(&self) -> Option<&Summary> {
        let Contents { region, summary, .. } = &*self.0;
        let make = || Box::new(Summary { count: region.count(&[]), bounds: region.bounds(&[]) });
        matches!(region, Region::Points { .. } | Region::Blocks { .. }).then(|| &**summary.get_or_init(make))
    }

    /// See [`Region::bounds`].
    pub(super) fn bounds(&self, dims: &[u64]) -> Option<(Vec<u64>, Vec<u64>)> {
        self.summary().map_or_else(|| self.0.region.bounds(dims), |summary| summary.bounds.clone())
    }

    /// The number of axes.
    #[inline]
    pub fn ndim(&self) -> usize {
        self.0.extents.ndim()
    }

    /// The size of each axis.
    pub fn shape(&self) -> Vec<Ix> {
        self.0.extents.dims()
    }

    /// The limit of each axis.
    pub fn maxdims(&self) -> Vec<Option<Ix>> {
        self.0.extents.maxdims()
    }

    /// Whether some axis has no limit.
    pub fn is_resizable(&self) -> bool {
        self.0.extents.iter().any(Extent::is_unlimited)
    }

    /// Whether the shape is [`Extents::Null`].
    pub fn is_null(&self) -> bool {
        self.0.extents.is_null()
    }

    /// Whether the shape is [`Extents::Scalar`].
    pub fn is_scalar(&self) -> bool {
        self.0.extents.is_scalar()
    }

    /// Whether the shape is an array's.
    pub fn is_simple(&self) -> bool {
        self.0.extents.is_simple()
    }

    /// Whether the selection lies inside the shape.
    pub fn is_valid(&self) -> bool {
        let dims = self.dims();
        self.bounds(&dims).is_none_or(|(_, last)| {
            last.len() == dims.len() && last.iter().zip(&dims).all(|(last, size)| last < size)
        })
    }

    /// The number of elements in the shape.
    pub fn size(&self) -> usize {
        self.0.extents.size()
    }

    /// The shape. It never fails.
    pub fn extents(&self) -> Result<Extents> {
        Ok(self.0.extents.clone())
    }

    /// The number of selected elements, or 0 if the selection is unlimited.
    pub fn selection_size(&self) -> usize {
        match &self.0.region {
            _ if self.is_null() => 0,
            Region::All => Some(self.size()).filter(|&size| size < usize::MAX).unwrap_or(0),
            Region::Blocks { .. } => self.summary().and_then(|it| it.count).map_or(0, index),
            region => region.count(&[]).map_or(0, index),
        }
    }

    /// The same shape with another selection.
    pub fn select<S: Into<Selection>>(&self, selection: S) -> Result<Self> {
        Ok(self.with_region(selection.into().resolve(&self.dims())?.region))
    }

    /// Like [`select`](Self::select), but the slice of `axis` goes on for ever instead of stopping at
    /// the current size. Virtual datasets that grow with their sources are mapped with these.
    pub fn select_unlimited<S: Into<Hyperslab>>(&self, selection: S, axis: usize) -> Result<Self> {
        let slices = selection.into().set_unlimited(axis)?;
        if slices.len() != self.ndim() {
            return Err(rejected!("the selection {slices} does not have the rank of {}", self.0.extents));
        }
        let axes = slices.iter().zip(self.dims()).enumerate().map(|(number, (slice, size))| {
            if number == axis { slice.endless() } else { slice.resolve(number, size) }
        });
        Ok(self.with_region(Region::Regular(axes.collect::<Result<_>>()?)))
    }

    /// The selection. An irregular union of boxes is an error: see [`selected_blocks`](Self::selected_blocks).
    pub fn get_selection(&self) -> Result<Selection> {
        Selection::from_region(&self.0.region)
    }

    /// The boxes of a selection that no [`Selection`] can express. `None` for every other selection.
    pub fn selected_blocks(&self) -> Option<Vec<Block>> {
        let Region::Blocks { rank, corners } = &self.0.region else { return None };
        let block = |pair: &[u64]| Block { first: pair[..*rank].to_vec(), last: pair[*rank..].to_vec() };
        Some(corners.chunks_exact(2 * rank).map(block).collect())
    }

    /// The shape and selection as bytes, in the form of libhdf5's `H5Sencode`.
    pub fn encode(&self) -> Result<Vec<u8>> {
        self.encode_within(Bounds::default())
    }

    /// Like [`encode`](Self::encode), in the most compact form that those versions of the format have.
    pub fn encode_for(&self, versions: LibVerBounds) -> Result<Vec<u8>> {
        self.encode_within(versions.to_bounds())
    }

    /// How many bytes an encoding has at least, given its `first`, for a caller who is not told. Once that is no
    /// more than those, it is exact, or they are no encoding.
    pub fn encoded_len(first: &[u8]) -> usize {
        let Some((&[_, _, _, length @ ..], rest)) = first.split_first_chunk::<7>() else { return 7 };
        let shape_len = u32::from_le_bytes(length) as usize;
        match first.starts_with(&ENCODING_MARK) {
            true => {
                Region::encoded_len(rest.get(shape_len..).unwrap_or_default()).saturating_add(7 + shape_len)
            }
            false => first.len(),
        }
    }

    fn encode_within(&self, bounds: Bounds) -> Result<Vec<u8>> {
        let extents = &self.0.extents;
        let mut shape = Vec::new();
        shape.u8(if self.is_null() { 2 } else { 1 }).u8(self.ndim() as u8).u8(self.is_simple().into());
        if self.is_null() {
            shape.u8(NULL_CLASS)
        } else {
            shape.zeros(5)
        };
        let limits = extents.iter().map(|axis| axis.max.map_or(UNLIMITED, |max| max as u64));
        for size in self.dims().into_iter().chain(limits) {
            shape.u64(size);
        }
        let mut bytes = ENCODING_MARK.to_vec();
        bytes.u8(8).u32(shape.len() as u32).bytes(&shape);
        self.0.region.encode(bounds, &mut bytes)?;
        Ok(bytes)
    }

    /// The inverse of [`encode`](Self::encode). Any bytes are safe to pass.
    pub fn decode<T: AsRef<[u8]>>(buf: T) -> Result<Self> {
        decode(Decoder::new(buf.as_ref())).map_err(|error| error.within("decoding a dataspace"))
    }
}

/// The dataspace message's number, and the version of the encoding.
const ENCODING_MARK: [u8; 2] = [1, 0];
const NULL_CLASS: u8 = 2;

fn decode(mut input: Decoder<'_>) -> Result<Dataspace> {
    let (mark, width, length) = (input.take(2)?, usize::from(input.u8()?), input.u32()?);
    if mark != ENCODING_MARK || !matches!(width, 2 | 4 | 8 | 16 | 32) {
        return Err(corrupt!("the bytes do not start as an encoded dataspace does"));
    }
    let mut shape = Decoder::new(input.take(length as usize)?);
    let (version, rank, has_limits) = (shape.version(1..=2)?, shape.u8()?, shape.u8()? & 1 != 0);
    let is_null = if version == 1 { shape.take(5).map(|_| false)? } else { shape.u8()? == NULL_CLASS };
    let mut sizes = || (0..rank).map(|_| shape.uint(width)).collect::<Result<Vec<_>>>();
    let dims = sizes()?;
    let limits = if has_limits { sizes()? } else { dims.clone() };
    let extents = if is_null { Extents::Null } else { Extents::from_sizes(&dims, &limits) };
    extents.check()?;
    let region = Region::decode(&mut input)?;
    if region.rank().is_some_and(|rank| rank != extents.ndim()) {
        return Err(corrupt!("the selection does not have the rank of the shape {extents}"));
    }
    Ok(Dataspace::new(extents, region))
}

impl Extents {
    /// A scalar or an array, from sizes as files store them.
    pub(crate) fn from_sizes(dims: &[u64], limits: &[u64]) -> Self {
        let axis =
            |(&dim, &max): (&u64, &u64)| Extent::new(index(dim), (max != UNLIMITED).then(|| index(max)));
        dims.iter().zip(limits).map(axis).collect::<Vec<_>>().into()
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.ndim() > MAX_RANK {
            return Err(invalid!("a shape has at most {MAX_RANK} axes, not {}", self.ndim()));
        }
        if !self.is_valid() || self.iter().any(|axis| axis.dim as u64 == UNLIMITED) {
            return Err(invalid!("the shape {self} has an axis that exceeds its maximum"));
        }
        Ok(())
    }
}

impl Deref for Dataspace {
    type Target = Object;

    fn deref(&self) -> &Object {
        self.0.object()
    }
}

impl fmt::Debug for Dataspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<HDF5 dataspace: {}>", self.0.extents)
    }
}
