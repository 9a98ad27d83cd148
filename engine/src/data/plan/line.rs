//! One dimension of a selection that is the product of its dimensions.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::Result;
use crate::format::Axis;

/// The coordinates that a selection has along one dimension. The last block may be cut short.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    start: u64,
    stride: u64,
    /// 0 if the blocks are `listed`.
    block: u64,
    listed: Option<Arc<Listed>>,
    /// How many there are. A coordinate's *rank* is its number among them.
    pub total: u64,
}

/// The first coordinate and the rank of each block, and at last the rank past them all.
#[derive(Debug)]
struct Listed(Vec<(u64, u64)>);

impl Listed {
    /// From the block that has `rank` on.
    fn starting_with(&self, rank: u64) -> &[(u64, u64)] {
        &self.0[self.0.partition_point(|block| block.1 <= rank) - 1..]
    }

    fn rank(&self, coordinate: u64) -> u64 {
        match self.0[self.0[..self.0.len() - 1].partition_point(|block| block.0 < coordinate).max(1) - 1..] {
            [(start, rank), (_, next), ..] => rank + coordinate.saturating_sub(start).min(next - rank),
            _ => 0,
        }
    }
}

/// `count` blocks of `len` coordinates that are `stride` apart.
pub(super) struct Blocks {
    pub coordinate: u64,
    pub rank: u64,
    pub len: u64,
    pub count: u64,
    pub stride: u64,
}

impl Line {
    #[inline]
    pub fn run(start: u64, total: u64) -> Self {
        Self { start, stride: u64::MAX, block: u64::MAX, listed: None, total }
    }

    /// Of ranges that ascend and are not empty.
    pub fn of_ranges(ranges: &[Range<u64>]) -> Self {
        if let [only] = ranges {
            return Self::run(only.start, only.end - only.start);
        }
        let (mut blocks, mut total) = (Vec::with_capacity(ranges.len() + 1), 0);
        for range in ranges {
            blocks.push((range.start, total));
            total += range.end - range.start;
        }
        blocks.push((u64::MAX, total));
        Self { start: blocks[0].0, stride: 0, block: 0, listed: Some(Arc::new(Listed(blocks))), total }
    }

    pub(super) fn is_listed(&self) -> bool {
        self.listed.is_some()
    }

    /// An unlimited axis has a `total` of `u64::MAX`.
    #[inline]
    pub fn new(axis: Axis) -> Result<Self> {
        let Axis { start, stride, count, block } = axis;
        let total = count.saturating_mul(block);
        match count <= 1 || block == 0 || stride == block {
            true => Ok(Self::run(start, total)),
            false if stride < block => Err(invalid!("blocks of {block} overlap at a stride of {stride}")),
            false => Ok(Self { start, stride, block, listed: None, total }),
        }
    }

    #[inline]
    pub fn coordinate(&self, rank: u64) -> u64 {
        if rank < self.block {
            return self.start.saturating_add(rank);
        }
        if let Some((start, first)) = self.listed.as_ref().map(|listed| listed.starting_with(rank)[0]) {
            return start.saturating_add(rank - first);
        }
        (rank / self.block)
            .saturating_mul(self.stride)
            .saturating_add(rank % self.block)
            .saturating_add(self.start)
    }

    /// How many of the coordinates are below `coordinate`.
    #[inline]
    pub fn rank(&self, coordinate: u64) -> u64 {
        let offset = coordinate.saturating_sub(self.start);
        let rank = if offset < self.block {
            offset
        } else if let Some(listed) = &self.listed {
            listed.rank(coordinate)
        } else {
            offset / self.stride * self.block + (offset % self.stride).min(self.block)
        };
        rank.min(self.total)
    }

    /// From the first coordinate to past the last, of which there must be one.
    pub fn bounds(&self) -> Range<u64> {
        self.start..self.coordinate(self.total - 1).saturating_add(1)
    }

    /// The coordinates of `places`, shifted to begin at `start`. `None` if they are not regular.
    pub fn moved(&self, places: &Range<u64>, start: u64) -> Option<Self> {
        let total = places.end - places.start;
        if self.run_from(places.start) >= total {
            return Some(Self::run(start, total));
        }
        (!self.is_listed() && places.start.is_multiple_of(self.block)).then(|| Self {
            start,
            total,
            ..self.clone()
        })
    }

    /// How many coordinates follow one another from `rank` on.
    #[inline]
    pub fn run_from(&self, rank: u64) -> u64 {
        match &self.listed {
            Some(listed) => listed.starting_with(rank).get(1).map_or(0, |next| next.1 - rank),
            None => {
                (self.block - if rank < self.block { rank } else { rank % self.block }).min(self.total - rank)
            }
        }
    }

    /// The distance between the coordinates of `places`, if there is just one.
    #[inline]
    pub(super) fn step(&self, places: &Range<u64>) -> Option<u64> {
        match self.block {
            1 => Some(self.stride),
            _ => (places.end - places.start <= self.run_from(places.start)).then_some(1),
        }
    }

    /// After how many of its coordinates `places` repeats, and how much further on.
    #[inline]
    pub(super) fn period(&self, places: &Range<u64>) -> Option<(u64, u64)> {
        self.step(places).map(|step| (1, step)).or((!self.is_listed()).then_some((self.block, self.stride)))
    }

    pub(super) fn block_count(&self, places: &Range<u64>) -> u64 {
        self.blocks(places.clone()).map(|blocks| blocks.count).sum()
    }

    /// The coordinates of `places`, in order. Listed blocks come one by one.
    #[inline]
    pub(super) fn blocks(&self, mut places: Range<u64>) -> impl Iterator<Item = Blocks> {
        let mut listed = self.listed.as_ref().map(|listed| listed.starting_with(places.start).windows(2));
        std::iter::from_fn(move || {
            let (rank, left) = (places.start, Some(places.end - places.start).filter(|&left| left > 0)?);
            let (coordinate, len) = match listed.as_mut().and_then(Iterator::next) {
                Some(pair) => (pair[0].0 + (rank - pair[0].1), left.min(pair[1].1 - rank)),
                None => (self.coordinate(rank), left.min(self.run_from(rank))),
            };
            let (count, stride) =
                if len == self.block && left >= 2 * len { (left / len, self.stride) } else { (1, len) };
            places.start += len * count;
            Some(Blocks { coordinate, rank, len, count, stride })
        })
    }
}

pub(crate) type Lines = SmallVec<[Line; 4]>;
