//! Managed objects, and the direct blocks that hold them.

use std::ops::Range;

use super::blocks::DirectBlock;
use super::{BlockBytes, FractalHeap, adjust};
use crate::Result;
use crate::format::{Address, Block, BlockShape, Seal, Structure};
use crate::store::Kind;

const KIND: Kind = Kind::FractalHeapDirect;

impl FractalHeap<'_> {
    fn has_checksums(&self) -> bool {
        self.header.flags & 2 != 0
    }

    pub(super) fn direct_overhead(&self) -> usize {
        self.prefix_len() + if self.has_checksums() { 4 } else { 0 }
    }

    pub(super) fn max_managed_len(&self) -> u64 {
        let room = self.header.max_direct_len.0.saturating_sub(self.direct_overhead() as u64);
        room.min(self.header.max_managed_len.into())
    }

    pub(super) fn plain_shape(&self, block: DirectBlock) -> BlockShape {
        let seal = if self.has_checksums() { Seal::Within(self.prefix_len()) } else { Seal::None };
        BlockShape { len: block.len as usize, signature: Some(b"FHDB"), seal }
    }

    pub(super) fn filtered_shape(len: u64) -> BlockShape {
        BlockShape { len: len as usize, signature: None, seal: Seal::None }
    }

    pub(super) fn block_of(&self, offset: u64) -> Result<DirectBlock> {
        let block = Some(self.place_of(offset)?).filter(|block| !block.address.is_none());
        block.ok_or_else(|| corrupt!("the fractal heap at {} has no block at offset {offset}", self.address))
    }

    /// Where an object is in its block.
    pub(super) fn object_range(&self, block: DirectBlock, offset: u64, len: u64) -> Result<Range<usize>> {
        let start = offset - block.offset;
        if start < self.direct_overhead() as u64 || len > block.len - start {
            return Err(corrupt!("an object of the fractal heap at {} lies outside its block", self.address));
        }
        Ok(start as usize..(start + len) as usize)
    }

    pub(super) fn read_block(&self, block: DirectBlock) -> Result<BlockBytes> {
        let shape = self.plain_shape(block);
        let Some(chain) = &self.chain else {
            return self.scope.get(KIND, block.address, shape).map(BlockBytes::Cached);
        };
        let stored = self.scope.get::<Block>(KIND, block.address, Self::filtered_shape(block.stored_len))?;
        let decode = || {
            let mut image = chain.decode(stored.bytes.clone(), block.mask, shape.len)?;
            if self.scope.verifies_checksums() {
                shape.seal.verify(&mut image)?;
            }
            Block::decode(image, shape, self.scope.sizes())
        };
        let decoded =
            decode().map_err(|error| error.within(format_args!("{} at {}", KIND.name(), block.address)))?;
        Ok(BlockBytes::Decoded(decoded.bytes))
    }

    /// Gives `content` new space, filtered if the heap is, and enters it in the table.
    fn place_block(&mut self, mut block: DirectBlock, mut content: Block) -> Result<()> {
        self.scope.tie(self.address);
        (block.stored_len, block.mask) = (block.len, 0);
        if let Some(chain) = &self.chain {
            self.plain_shape(block).seal.apply(&mut content.bytes);
            let (stored, mask) = chain.encode(&content.bytes)?;
            (block.stored_len, block.mask) = (stored.len() as u64, mask);
            content = Block::new(Self::filtered_shape(block.stored_len), &stored);
        }
        block.address = self.scope.create(KIND, content)?;
        self.set_block(block)
    }

    pub(super) fn insert_managed(&mut self, object: &[u8]) -> Result<u64> {
        let len = object.len() as u64;
        let offset = loop {
            match self.with_sections(|free| Ok(free.take(len, 1)))? {
                Some(offset) => break offset,
                None => self.add_block(len)?,
            }
        };
        self.put_managed(offset, object)?;
        adjust(&mut self.header.managed_count, 1);
        adjust(&mut self.header.free_bytes, -(len as i64));
        Ok(offset)
    }

    pub(super) fn put_managed(&mut self, offset: u64, object: &[u8]) -> Result<()> {
        let block = self.block_of(offset)?;
        let (range, shape) =
            (self.object_range(block, offset, object.len() as u64)?, self.plain_shape(block));
        if self.chain.is_none() {
            self.scope.modify::<Block>(KIND, block.address, shape)?.put(range.start, object);
        } else {
            let mut content =
                Block::decode(self.read_block(block)?.get().to_vec(), shape, self.scope.sizes())?;
            content.put(range.start, object);
            self.scope.delete(KIND, block.address, block.stored_len as usize)?;
            self.place_block(block, content)?;
        }
        Ok(())
    }

    /// Creates the first missing block that has room for `len` bytes.
    fn add_block(&mut self, len: u64) -> Result<()> {
        let has_holes = self.header.allocated_bytes != self.header.next_block;
        let mut block = self.place_of(if has_holes { 0 } else { self.header.next_block.0 })?;
        while !block.address.is_none() || block.len < len + self.direct_overhead() as u64 {
            block = self.place_of(block.span().end)?;
        }
        self.scope.sizes().check_length(block.span().end, "a heap")?;
        self.place_block(block, Block::try_new(self.plain_shape(block), &self.prefix_fields(block.offset))?)?;
        adjust(&mut self.header.allocated_bytes, block.len as i64);
        if self.header.root_rows > 0 {
            self.header.next_block.0 = self.header.next_block.0.max(block.span().end);
        }
        let room = block.offset + self.direct_overhead() as u64..block.span().end;
        self.with_sections(|free| free.insert(room)).map(drop)
    }

    pub(super) fn remove_managed(&mut self, offset: u64, len: u64) -> Result<()> {
        let block = self.block_of(offset)?;
        self.object_range(block, offset, len)?;
        adjust(&mut self.header.managed_count, -1);
        adjust(&mut self.header.free_bytes, len as i64);
        let room = block.offset + self.direct_overhead() as u64..block.span().end;
        let emptied = self.with_sections(|free| {
            Ok(free.insert(offset..offset + len)? == room && free.remove(room.end).is_some())
        })?;
        if !emptied {
            return Ok(());
        }
        self.scope.delete(KIND, block.address, block.stored_len as usize)?;
        self.set_block(DirectBlock { address: Address::NONE, ..block })?;
        adjust(&mut self.header.allocated_bytes, -(block.len as i64));
        // libhdf5 relies on the next block following the last one that exists.
        if block.span().end >= self.header.next_block.0 {
            let mut end = 0;
            let mut note_end = |block: DirectBlock| {
                end = block.span().end;
                Ok(())
            };
            self.walk_blocks(&mut note_end, &mut |_, _, _| Ok(()))?;
            self.header.next_block.0 = end;
        }
        Ok(())
    }
}
