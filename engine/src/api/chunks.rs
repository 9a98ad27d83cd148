//! A dataset's chunks as they are stored.

use crate::dataset::{ChunkInfo, ChunkInfoRef};
use crate::ranks::{Arguments, digest};
use crate::{Dataset, Result};

/// Stored chunks. One that was never written is not stored.
impl Dataset {
    /// The number of stored chunks, if the layout is chunked.
    pub fn num_chunks(&self) -> Option<usize> {
        Some(self.stored_chunks().ok()?.len())
    }

    /// One of the stored chunks. Each call walks the index: [`stored_chunks`](Self::stored_chunks) gives all.
    pub fn chunk_info(&self, index: usize) -> Option<ChunkInfo> {
        self.stored_chunks().ok()?.into_iter().nth(index)
    }

    /// Every stored chunk. It is an error if the layout is not chunked.
    pub fn stored_chunks(&self) -> Result<Vec<ChunkInfo>> {
        let chunks = self.call("chunks", || self.node().dataset()?.chunks())?;
        let base = self.site().file().store.base();
        let info = |(first, chunk): (crate::format::Dims, crate::data::StoredChunk)| ChunkInfo {
            offset: first.into_vec(),
            filter_mask: chunk.mask,
            addr: chunk.address.plus(base).0,
            size: chunk.len,
        };
        Ok(chunks.into_iter().map(info).collect())
    }

    /// Calls `callback` with each stored chunk until it returns other than 0. A negative number is an error.
    pub fn chunks_visit<F>(&self, mut callback: F) -> Result<()>
    where
        F: for<'a> FnMut(ChunkInfoRef<'a>) -> i32,
    {
        for ChunkInfo { offset, filter_mask, addr, size } in self.stored_chunks()? {
            match callback(ChunkInfoRef { offset: &offset, filter_mask, addr, size }) {
                0 => {}
                1.. => break,
                code => return Err(failure!(Dataset, Callback, "the visitor of chunks returned {code}")),
            }
        }
        Ok(())
    }

    /// The stored bytes and the filter mask of the chunk whose first element is at `offset`, if it is stored.
    pub fn read_chunk(&self, offset: &[u64]) -> Result<Option<(Vec<u8>, u32)>> {
        self.call("read_chunk", || self.node().dataset()?.read_chunk(offset))
    }

    /// Stores `bytes` as the chunk whose first element is at `offset`. They have been through every filter
    /// whose bit in `filter_mask` is clear.
    pub fn write_chunk(&self, offset: &[u64], bytes: &[u8], filter_mask: u32) -> Result<()> {
        let arguments = |arguments: &mut Arguments| {
            arguments
                .add("offset", offset)
                .add("filter mask", &filter_mask)
                .add_digest("bytes", digest(bytes));
        };
        self.change("write_chunk", None, &arguments, || {
            self.node().dataset()?.write_chunk(offset, bytes, filter_mask)
        })
    }
}
