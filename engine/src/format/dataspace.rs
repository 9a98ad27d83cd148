//! The dataspace message. Specification: IV.A.2.b.

use smallvec::SmallVec;

use super::selection::UNLIMITED;
use super::{Bounds, Decoder, Encoder, Release, Sizes};
use crate::Result;

pub(crate) const MAX_RANK: usize = 32;

/// One number for each dimension.
pub(crate) type Dims = SmallVec<[u64; 4]>;

/// The shape of a dataset or attribute. A scalar has no dimensions.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Space {
    /// A null dataspace has no dimensions and no elements.
    pub null: bool,
    pub dims: Dims,
    /// As long as `dims`; [`UNLIMITED`] where there is no limit.
    pub max: Dims,
}

/// The product of `dims`, or `None` if it overflows.
#[inline]
pub(crate) fn product(dims: &[u64]) -> Option<u64> {
    if dims.contains(&0) { Some(0) } else { dims.iter().try_fold(1u64, |all, &dim| all.checked_mul(dim)) }
}

/// Fails for a shape whose elements have no 64-bit offsets, which `user` would need.
#[inline]
pub(crate) fn check_countable(dims: &[u64], user: &str) -> Result<()> {
    product(dims)
        .map(drop)
        .ok_or_else(|| over_limit!("shape {dims:?} has 2^64 elements or more, too many for {user}"))
}

// A `SmallVec` clones one element at a time.
impl Clone for Space {
    #[inline]
    fn clone(&self) -> Self {
        Self { null: self.null, dims: Dims::from_slice(&self.dims), max: Dims::from_slice(&self.max) }
    }
}

impl Space {
    /// It saturates.
    #[inline]
    pub fn count(&self) -> u64 {
        if self.null { 0 } else { product(&self.dims).unwrap_or(u64::MAX) }
    }

    /// The bytes of all elements.
    #[inline]
    pub fn byte_len(&self, element_len: usize) -> Result<u64> {
        let len = self.count().checked_mul(element_len as u64).filter(|&len| len < 1 << 63);
        len.ok_or_else(|| {
            over_limit!("shape {:?} of {element_len}-byte elements takes 2^63 bytes or more", self.dims)
        })
    }

    /// Checks a shape that is about to be stored in a file with these `sizes`.
    pub fn validate(&self, sizes: Sizes) -> Result<()> {
        if self.dims.len() > MAX_RANK {
            return Err(invalid!(
                "{} dimensions are more than the {MAX_RANK} that HDF5 allows",
                self.dims.len()
            ));
        }
        Self::check_dims(&self.dims, &self.max, sizes)
    }

    #[inline]
    pub fn check_dims(dims: &[u64], max: &[u64], sizes: Sizes) -> Result<()> {
        for (axis, (&dim, &max)) in dims.iter().zip(max).enumerate() {
            if dim > max {
                return Err(invalid!("dimension {axis} cannot be {dim}: its maximum is {max}"));
            }
            sizes.check_length(if max == UNLIMITED { dim } else { max }, "a dimension")?;
        }
        Ok(())
    }

    #[inline]
    pub fn decode(body: &[u8], sizes: Sizes) -> Result<Self> {
        if let [2, 0, _, 0, ..] = body { Ok(Self::default()) } else { Self::decode_any(body, sizes) }
    }

    fn decode_any(body: &[u8], sizes: Sizes) -> Result<Self> {
        let mut fields = Decoder::new(body);
        let (version, rank, flags) = (fields.version(1..=2)?, usize::from(fields.u8()?), fields.u8()?);
        let class = if version == 1 { fields.take(5).map(|_| rank.min(1) as u8)? } else { fields.u8()? };
        if rank > MAX_RANK || class > 2 || (class != 1 && rank > 0) {
            return Err(corrupt!("a dataspace of class {class} cannot have {rank} dimensions"));
        }
        let (mut dims, mut max) = (Dims::new(), Dims::new());
        for _ in 0..rank {
            dims.push(fields.length(sizes)?);
        }
        for &dim in &dims {
            max.push(if flags & 1 != 0 { fields.length(sizes)? } else { dim });
        }
        if dims.iter().zip(&max).any(|(dim, max)| dim > max) {
            return Err(corrupt!("shape {dims:?} with maximum {max:?} is impossible"));
        }
        Ok(Self { null: class == 2, dims, max })
    }

    pub fn encode(&self, sizes: Sizes, bounds: Bounds) -> Result<Vec<u8>> {
        let (rank, simple) = (self.dims.len() as u8, u8::from(!self.dims.is_empty()));
        let mut out = Vec::with_capacity(8 + 2 * self.dims.len() * sizes.length());
        if self.null {
            bounds.require(Release::V18, "a null dataspace")?;
            out.bytes(&[2, 0, 0, 2]);
        } else if bounds.low >= Release::V18 {
            out.bytes(&[2, rank, simple, simple]);
        } else {
            out.bytes(&[1, rank, simple]).zeros(5);
        }
        for &dim in self.dims.iter().chain(&self.max) {
            out.length(dim, sizes);
        }
        Ok(out)
    }

    /// Changes the current dimensions in a stored message, and nothing else.
    pub fn patch_dims(body: &mut [u8], dims: &[u64], sizes: Sizes) {
        let mut fields = Vec::new();
        for &dim in dims {
            fields.length(dim, sizes);
        }
        let start = if body[0] == 1 { 8 } else { 4 };
        body[start..start + fields.len()].copy_from_slice(&fields);
    }

    /// Whether a stored message lists maximum dimensions, without which they follow the current ones.
    pub fn stores_max(body: &[u8]) -> bool {
        body.get(2).is_some_and(|flags| flags & 1 != 0)
    }
}
