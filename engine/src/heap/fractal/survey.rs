//! What mapping and validating a file need to know of a heap.

use super::blocks::DirectBlock;
use super::{FractalHeap, HUGE, MANAGED};
use crate::Result;
use crate::format::fractal_heap::FractalHeapHeader;
use crate::format::{Address, BlockShape};

/// A block as the doubling table describes it.
pub(crate) struct HeapBlock {
    pub address: Address,
    pub is_direct: bool,
    /// Of the stored bytes. Filtered ones have no signature.
    pub shape: BlockShape,
    /// Where it starts among the heap's offsets.
    pub offset: u64,
}

impl FractalHeap<'_> {
    pub fn header(&self) -> &FractalHeapHeader {
        &self.header
    }

    pub(super) fn describe(&self, block: DirectBlock) -> HeapBlock {
        let shape = match self.chain {
            Some(_) => Self::filtered_shape(block.stored_len),
            None => self.plain_shape(block),
        };
        HeapBlock { address: block.address, is_direct: true, shape, offset: block.offset }
    }

    /// The heap offset and length of an object in a direct block.
    pub fn managed_span(&self, id: &[u8]) -> Option<(u64, u64)> {
        self.class(id).ok().filter(|&class| class == MANAGED).and_then(|_| self.managed_place(id).ok())
    }

    /// How many bytes [`read`](Self::read) would fetch or decode at most.
    pub fn read_cost(&self, id: &[u8]) -> Result<u64> {
        match self.class(id)? {
            HUGE => self.huge_place(id).map(|place| place.len.max(place.stored_len)),
            MANAGED => {
                let (offset, len) = self.managed_place(id)?;
                match &self.last_block {
                    Some((block, _)) if block.span().contains(&offset) => Ok(len),
                    _ => self.block_of(offset).map(|it| it.len.max(it.stored_len).saturating_add(len)),
                }
            }
            _ => Ok(0),
        }
    }
}
