//! Serialized selections, as region references and virtual datasets store them. Specification: VIII.A.

use smallvec::SmallVec;

use super::{Bounds, Decoder, Encoder, Release};
use crate::{Result, limits};

/// A count, block or maximum size without an end.
pub(crate) const UNLIMITED: u64 = u64::MAX;

const MAX_RANK: usize = 32;
const NONE: u32 = 0;
const POINTS: u32 = 1;
const HYPERSLAB: u32 = 2;
const ALL: u32 = 3;
const REGULAR_FLAG: u8 = 1;

/// What a regular selection takes along one axis: `count` blocks of `block` indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The first index.
    pub start: u64,
    /// The distance between the starts of blocks.
    pub stride: u64,
    /// The number of blocks, or `u64::MAX` for no end.
    pub count: u64,
    /// The length of a block, or `u64::MAX` for no end.
    pub block: u64,
}

impl Axis {
    /// `len` indices in a row.
    pub fn run(start: u64, len: u64) -> Self {
        Self { start, stride: 1, count: 1, block: len }
    }

    /// The same indices, with blocks that touch made one.
    pub(crate) fn joined(self) -> Self {
        let is_one = self.count == 1 || (self.stride == self.block && !self.is_unlimited());
        if is_one { Self::run(self.start, self.count.saturating_mul(self.block)) } else { self }
    }

    pub(crate) fn is_unlimited(self) -> bool {
        self.count == UNLIMITED || self.block == UNLIMITED
    }

    pub(crate) fn is_empty(self) -> bool {
        self.count == 0 || self.block == 0
    }

    /// The last index. `None` if there is none, or if it does not fit in 64 bits.
    pub(crate) fn last(self) -> Option<u64> {
        if self.is_unlimited() {
            return None;
        }
        let last_block = self.count.checked_sub(1)?.checked_mul(self.stride)?.checked_add(self.start)?;
        last_block.checked_add(self.block.checked_sub(1)?)
    }

    /// Refuses blocks that overlap or run past 2^64.
    pub(crate) fn is_well_formed(self) -> bool {
        let disjoint = self.count <= 1 || (self.stride > 0 && self.block <= self.stride);
        self.is_empty() || disjoint && (self.is_unlimited() || self.last().is_some_and(|at| at < UNLIMITED))
    }
}

/// A set of elements of a dataspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Region {
    None,
    All,
    /// `rank` coordinates for each point, in the order of transfer.
    Points {
        rank: usize,
        coords: Vec<u64>,
    },
    /// The product of one pattern for each axis.
    Regular(SmallVec<[Axis; 4]>),
    /// For each block its first corner and then its last, inclusive. libhdf5 writes them disjoint.
    Blocks {
        rank: usize,
        corners: Vec<u64>,
    },
}

impl Region {
    /// `None` for the two regions that fit any rank.
    pub fn rank(&self) -> Option<usize> {
        match self {
            Self::None | Self::All => None,
            Self::Points { rank, .. } | Self::Blocks { rank, .. } => Some(*rank),
            Self::Regular(axes) => Some(axes.len()),
        }
    }

    pub fn is_unlimited(&self) -> bool {
        matches!(self, Self::Regular(axes) if axes.iter().any(|axis| axis.is_unlimited()))
    }

    /// The number of elements. `None` if it is unlimited or overflows.
    pub fn count(&self, dims: &[u64]) -> Option<u64> {
        match self {
            Self::None => Some(0),
            Self::All if dims.contains(&0) => Some(0),
            Self::All => dims.iter().try_fold(1u64, |total, &dim| total.checked_mul(dim)),
            Self::Points { rank, coords } => Some(coords.len().checked_div(*rank).unwrap_or(0) as u64),
            Self::Regular(axes) if axes.iter().any(|axis| axis.is_empty()) => Some(0),
            Self::Regular(_) if self.is_unlimited() => None,
            Self::Regular(axes) => axes
                .iter()
                .try_fold(1u64, |total, axis| total.checked_mul(axis.count)?.checked_mul(axis.block)),
            Self::Blocks { rank, corners } => {
                corners.chunks_exact(2 * (*rank).max(1)).try_fold(0u64, |total, block| {
                    let (first, last) = block.split_at(*rank);
                    let mut edges = first.iter().zip(last).map(|(a, z)| z.checked_sub(*a)?.checked_add(1));
                    total.checked_add(edges.try_fold(1u64, |volume, edge| volume.checked_mul(edge?))?)
                })
            }
        }
    }

    /// The first and last corner of the smallest box around the region, or `None` if it is empty.
    /// An unlimited axis ends at [`UNLIMITED`].
    pub fn bounds(&self, dims: &[u64]) -> Option<(Vec<u64>, Vec<u64>)> {
        match self {
            Self::None => None,
            Self::All => {
                let last = dims.iter().map(|dim| dim.checked_sub(1)).collect::<Option<_>>()?;
                Some((vec![0; dims.len()], last))
            }
            Self::Regular(axes) if axes.iter().any(|axis| axis.is_empty()) => None,
            Self::Regular(axes) => {
                Some(axes.iter().map(|axis| (axis.start, axis.last().unwrap_or(UNLIMITED))).unzip())
            }
            Self::Points { rank, coords } | Self::Blocks { rank, corners: coords } => {
                let mut points = coords.chunks_exact((*rank).max(1));
                let mut first = points.next()?.to_vec();
                let mut last = first.clone();
                for point in points {
                    for ((low, high), &at) in first.iter_mut().zip(&mut last).zip(point) {
                        (*low, *high) = (at.min(*low), at.max(*high));
                    }
                }
                Some((first, last))
            }
        }
    }

    /// Blocks in row-major order, as a pattern if they have one.
    pub fn of_blocks(rank: usize, corners: Vec<u64>) -> Result<Self> {
        from_blocks(rank, corners)
    }

    /// How many bytes an encoding has at least, given its `first`. That is exact once it is no more than those.
    pub fn encoded_len(first: &[u8]) -> usize {
        let number =
            |at: usize, width: usize| first.get(at..at + width).map_or(0, super::bytes::uint) as usize;
        let (kind, version) = (number(0, 4) as u32, number(4, 4));
        let (rank_at, width) = match (kind, version) {
            _ if first.len() < 15 => return 15,
            (POINTS | HYPERSLAB, 1) => (16, 4),
            (POINTS, 2) => (9, number(8, 1).min(8)),
            (HYPERSLAB, 2) => (13, 8),
            (HYPERSLAB, 3) => (10, number(9, 1).min(8)),
            _ => return 16,
        };
        let (corner_len, list_at) = (number(rank_at, 4).min(MAX_RANK) * width, rank_at + 4);
        if kind == HYPERSLAB && version > 1 && first[8] & REGULAR_FLAG != 0 {
            return list_at + 4 * corner_len;
        }
        let item_len = if kind == POINTS { corner_len } else { 2 * corner_len };
        number(list_at, width).saturating_mul(item_len).saturating_add(list_at + width)
    }

    pub fn decode(input: &mut Decoder<'_>) -> Result<Self> {
        match (input.u32()?, input.u32()?) {
            (NONE, 1) => input.take(8).map(|_| Self::None),
            (ALL, 1) => input.take(8).map(|_| Self::All),
            (POINTS, version @ 1..=2) => {
                let width = if version == 1 { input.take(8).map(|_| 4)? } else { decode_width(input)? };
                let rank = decode_rank(input)?;
                let coords = decode_list(input, rank, width)?;
                Ok(if coords.is_empty() { Self::None } else { Self::Points { rank, coords } })
            }
            (HYPERSLAB, version @ 1..=3) => decode_hyperslab(input, version),
            (kind, version) => Err(corrupt!("a selection of kind {kind} and version {version} is unknown")),
        }
    }

    pub fn encode(&self, bounds: Bounds, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::All => _ = out.u32(ALL).u32(1).zeros(8),
            Self::Regular(axes) if axes.is_empty() => return Self::All.encode(bounds, out),
            Self::Regular(axes) if !axes.iter().any(|axis| axis.is_empty()) => {
                encode_regular(&Vec::from_iter(axes.iter().map(|axis| axis.joined())), bounds, out)?;
            }
            Self::Points { rank, coords } if *rank > 0 && !coords.is_empty() => {
                encode_list(POINTS, *rank, coords, bounds, out)?;
            }
            Self::Blocks { rank, corners } if *rank > 0 && !corners.is_empty() => {
                encode_list(HYPERSLAB, *rank, corners, bounds, out)?;
            }
            _ => _ = out.u32(NONE).u32(1).zeros(8),
        }
        Ok(())
    }
}

fn decode_width(input: &mut Decoder<'_>) -> Result<usize> {
    match input.u8()? {
        width @ (2 | 4 | 8) => Ok(width.into()),
        width => Err(corrupt!("a selection's numbers are {width} bytes wide")),
    }
}

fn decode_rank(input: &mut Decoder<'_>) -> Result<usize> {
    match input.u32()? as usize {
        rank @ 1..=MAX_RANK => Ok(rank),
        rank => Err(corrupt!("a selection has rank {rank}")),
    }
}

/// A count, and then that many items of `per_item` numbers.
fn decode_list(input: &mut Decoder<'_>, per_item: usize, width: usize) -> Result<Vec<u64>> {
    let items = usize::try_from(input.uint(width)?).unwrap_or(usize::MAX);
    let numbers = input.take(items.saturating_mul(per_item * width))?;
    Ok(numbers.chunks_exact(width).map(super::bytes::uint).collect())
}

fn decode_hyperslab(input: &mut Decoder<'_>, version: u32) -> Result<Region> {
    let (flags, width) = match version {
        1 => input.take(8).map(|_| (0, 4))?,
        2 => (input.u8()?, input.take(4).map(|_| 8)?),
        _ => (input.u8()?, decode_width(input)?),
    };
    if flags & !REGULAR_FLAG != 0 {
        return Err(corrupt!("a selection has the unknown flags {flags:#x}"));
    }
    let rank = decode_rank(input)?;
    if flags & REGULAR_FLAG == 0 {
        return from_blocks(rank, decode_list(input, 2 * rank, width)?);
    }
    let all_ones = u64::MAX >> (64 - 8 * width);
    let widen = |value| if value == all_ones { UNLIMITED } else { value };
    let mut axes = SmallVec::<[Axis; 4]>::new();
    for _ in 0..rank {
        let (start, stride) = (input.uint(width)?, input.uint(width)?);
        let axis = Axis { start, stride, count: widen(input.uint(width)?), block: widen(input.uint(width)?) };
        if !axis.is_well_formed() || (axis.count == UNLIMITED && axis.block == UNLIMITED) {
            return Err(corrupt!("a selection's blocks overlap or have no end: {axis:?}"));
        }
        axes.push(axis);
    }
    if axes.iter().filter(|axis| axis.is_unlimited()).count() > 1 {
        return Err(corrupt!("a selection is unlimited along more than one axis"));
    }
    Ok(if axes.iter().any(|axis| axis.is_empty()) { Region::None } else { Region::Regular(axes) })
}

/// Recovers the pattern of blocks that have one, since version 1 can only list them.
fn from_blocks(rank: usize, corners: Vec<u64>) -> Result<Region> {
    let blocks = || corners.chunks_exact(2 * rank);
    if blocks().any(|block| (0..rank).any(|d| block[d] > block[rank + d] || block[rank + d] == UNLIMITED)) {
        return Err(corrupt!("a selection has a block that ends before it starts"));
    }
    let (Some(first), Some(last)) = (blocks().next(), blocks().next_back()) else { return Ok(Region::None) };
    let guess = |d: usize| {
        let start = first[d];
        let stride = blocks().find(|block| block[d] > start).map_or(1, |block| block[d] - start);
        let count = last[d].saturating_sub(start) / stride + 1;
        Axis { start, stride, count, block: first[rank + d] - start + 1 }
    };
    let axes: SmallVec<[Axis; 4]> = (0..rank).map(guess).collect();
    let regular = axes.iter().all(|axis| axis.is_well_formed() && !axis.is_unlimited())
        && block_count(&axes) == blocks().len() as u64
        && list_blocks(&axes) == corners;
    Ok(if regular { Region::Regular(axes) } else { Region::Blocks { rank, corners } })
}

fn block_count(axes: &[Axis]) -> u64 {
    axes.iter().fold(1, |total, axis| axis.count.saturating_mul(total))
}

/// The corners of every block of a limited pattern, in row-major order.
fn list_blocks(axes: &[Axis]) -> Vec<u64> {
    let rank = axes.len();
    let mut corners = vec![0; block_count(axes) as usize * 2 * rank];
    for (number, block) in corners.chunks_exact_mut(2 * rank).enumerate() {
        let mut rest = number as u64;
        for (d, axis) in axes.iter().enumerate().rev() {
            block[d] = axis.start + rest % axis.count * axis.stride;
            block[rank + d] = block[d] + (axis.block - 1);
            rest /= axis.count;
        }
    }
    corners
}

fn width_for(largest: u64) -> usize {
    match largest {
        0..=0xffff => 2,
        0x1_0000..=0xffff_ffff => 4,
        _ => 8,
    }
}

fn encode_regular(axes: &[Axis], bounds: Bounds, out: &mut Vec<u8>) -> Result<()> {
    if let Some(axis) = axes.iter().find(|axis| !axis.is_well_formed()) {
        return Err(invalid!("a selection's blocks overlap or have no end: {axis:?}"));
    }
    let blocks = block_count(axes);
    // The list of version 1 states its own length in 32 bits.
    let listable = blocks.saturating_mul(8 * axes.len() as u64) < u64::from(u32::MAX) - 8
        && axes.iter().all(|axis| axis.last().is_some_and(|last| width_for(last) <= 4));
    let width = if bounds.low >= Release::V112 {
        // All ones is kept for "unlimited".
        let sized = |size: u64| size.wrapping_add(1);
        let largest = axes.iter().flat_map(|a| [a.start, a.stride, sized(a.count), sized(a.block)]).max();
        let width = width_for(largest.unwrap_or(0));
        out.u32(HYPERSLAB).u32(3).u8(REGULAR_FLAG).u8(width as u8);
        width
    } else if listable && (bounds.low < Release::V110 || blocks < 4) {
        // A pattern of a few bytes can stand for gigabytes of corners.
        limits::check_memory(blocks, 2 * axes.len() * size_of::<u64>())?;
        limits::spend(limits::steps_for(blocks * 8 * axes.len() as u64))?;
        return encode_list(HYPERSLAB, axes.len(), &list_blocks(axes), bounds, out);
    } else {
        bounds.require(Release::V110, "an unlimited or very large selection")?;
        out.u32(HYPERSLAB).u32(2).u8(REGULAR_FLAG).u32(4 + 32 * axes.len() as u32);
        8
    };
    out.u32(axes.len() as u32);
    for axis in axes {
        let stride = axis.stride.max(1);
        out.uint(axis.start, width).uint(stride, width).uint(axis.count, width).uint(axis.block, width);
    }
    Ok(())
}

/// Points or blocks, which differ only in their headers.
fn encode_list(kind: u32, rank: usize, numbers: &[u64], bounds: Bounds, out: &mut Vec<u8>) -> Result<()> {
    let items = (numbers.len() / if kind == POINTS { rank } else { 2 * rank }) as u64;
    let mut width = width_for(numbers.iter().fold(items, |largest, &number| largest.max(number)));
    match u32::try_from(8 + 4 * numbers.len() as u64) {
        Ok(length) if width <= 4 && bounds.low < Release::V112 => {
            width = 4;
            out.u32(kind).u32(1).zeros(4).u32(length);
        }
        _ => {
            bounds.require(Release::V112, "a selection beyond 2^32")?;
            if kind == POINTS { out.u32(kind).u32(2) } else { out.u32(kind).u32(3).u8(0) }.u8(width as u8);
        }
    }
    out.u32(rank as u32).uint(items, width);
    for &number in numbers {
        out.uint(number, width);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use smallvec::smallvec;

    use super::*;

    #[test]
    fn a_pattern_is_listed_only_within_the_limits() {
        let region = Region::Regular(smallvec![Axis { start: 0, stride: 2, count: 1 << 26, block: 1 }]);
        let encode = |low| {
            crate::Limits::fuzzing()
                .enforce(|| region.encode(Bounds { low, high: Release::V200 }, &mut Vec::new()))
        };
        assert!(encode(Release::Earliest).unwrap_err().to_string().contains("Limits::memory"));
        encode(Release::V110).unwrap();
    }

    #[test]
    fn every_version_reads_back() {
        let pattern = Axis { start: 1, stride: 5, count: 3, block: 2 };
        let regions = [
            Region::None,
            Region::All,
            Region::Points { rank: 2, coords: vec![3, 70_000, 0, 1] },
            Region::Points { rank: 1, coords: vec![1 << 40] },
            Region::Regular(smallvec![pattern, Axis::run(4, 0xffff), pattern]),
            Region::Regular(smallvec![Axis { count: UNLIMITED, ..pattern }]),
            Region::Blocks { rank: 1, corners: vec![0, 1, 4, 9] },
        ];
        for low in [Release::Earliest, Release::V110, Release::V112] {
            for region in &regions {
                let mut bytes = Vec::new();
                region.encode(Bounds { low, high: Release::V200 }, &mut bytes).unwrap();
                let mut input = Decoder::new(&bytes);
                assert_eq!(&Region::decode(&mut input).unwrap(), region);
                assert!(input.rest().is_empty());
                assert!(Region::decode(&mut Decoder::new(&bytes[..bytes.len() - 1])).is_err());
            }
        }
    }
}
