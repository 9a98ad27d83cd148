//! A dataset's chunks as they are stored.

use rustc_hash::FxHashSet;

use crate::data::{FirstChunks, StoredChunk};
use crate::dataset::{ChunkInfo, ChunkInfoRef};
use crate::format::Dims;
use crate::format::layout::IndexKind;
use crate::ranks::{Arguments, digest};
use crate::{Dataset, Result};

/// The structure by which a file finds a dataset's chunks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChunkIndex {
    /// A B-tree of version 1, which the formats before 1.10 always use.
    BTree1,
    /// None, since there is only one chunk.
    Single,
    /// None, since all chunks have their space in a row.
    Implicit,
    /// An array, for a shape with limits.
    FixedArray,
    /// An array that grows, for one unlimited axis.
    ExtensibleArray,
    /// A B-tree of version 2, for several unlimited axes.
    BTree2,
}

/// Stored chunks. One that was never written is not stored.
impl Dataset {
    /// The number of stored chunks, if the layout is chunked.
    pub fn num_chunks(&self) -> Option<usize> {
        self.stored_chunk_count().ok()
    }

    /// One of the stored chunks, if there are so many.
    pub fn chunk_info(&self, index: usize) -> Option<ChunkInfo> {
        self.nth_stored_chunk(index).ok()?
    }

    /// The number of stored chunks. It is an error if the layout is not chunked.
    pub fn stored_chunk_count(&self) -> Result<usize> {
        self.call("chunks", || self.node().dataset_to_walk()?.chunk_count())
    }

    /// One of the [`stored_chunks`](Self::stored_chunks). A loop over all takes about as long as one listing.
    pub fn nth_stored_chunk(&self, index: usize) -> Result<Option<ChunkInfo>> {
        let chunks = self.listed_chunks(index.saturating_add(1))?.chunks;
        Ok(chunks.get(index).map(|(first, chunk)| self.describe_chunk(first, *chunk)))
    }

    /// The chunk whose first element is at `offset`, if it is stored.
    pub fn stored_chunk_at(&self, offset: &[u64]) -> Result<Option<ChunkInfo>> {
        let chunk = self.call("chunks", || self.node().dataset()?.find_chunk(offset))?;
        Ok(chunk.map(|chunk| self.describe_chunk(offset, chunk)))
    }

    /// Every stored chunk. It is an error if the layout is not chunked.
    pub fn stored_chunks(&self) -> Result<Vec<ChunkInfo>> {
        let chunks = self.call("chunks", || self.node().dataset_to_walk()?.chunks())?;
        Ok(chunks.iter().map(|(first, chunk)| self.describe_chunk(first, *chunk)).collect())
    }

    fn listed_chunks(&self, least: usize) -> Result<FirstChunks> {
        self.call("chunks", || self.node().dataset_to_walk()?.listed_chunks(least))
    }

    fn describe_chunk(&self, first: &[u64], chunk: StoredChunk) -> ChunkInfo {
        let addr = chunk.address.plus(self.site().file().store.base()).0;
        ChunkInfo { offset: first.into(), filter_mask: chunk.mask, addr, size: chunk.len }
    }

    /// The structure that finds its chunks. It is an error if the layout is not chunked.
    pub fn chunk_index(&self) -> Result<ChunkIndex> {
        Ok(match self.call("chunks", || self.node().dataset()?.index_kind())? {
            IndexKind::BTree1 => ChunkIndex::BTree1,
            IndexKind::Single(_) => ChunkIndex::Single,
            IndexKind::Implicit => ChunkIndex::Implicit,
            IndexKind::FixedArray { .. } => ChunkIndex::FixedArray,
            IndexKind::ExtensibleArray(_) => ChunkIndex::ExtensibleArray,
            IndexKind::BTree2 { .. } => ChunkIndex::BTree2,
        })
    }

    /// Calls `callback` with each stored chunk until it returns other than 0. A negative number is an error.
    pub fn chunks_visit<F>(&self, mut callback: F) -> Result<()>
    where
        F: for<'a> FnMut(ChunkInfoRef<'a>) -> i32,
    {
        let base = self.site().file().store.base();
        let mut goes_on = |(offset, chunk): &(Dims, StoredChunk)| {
            let addr = chunk.address.plus(base).0;
            match callback(ChunkInfoRef { offset, filter_mask: chunk.mask, addr, size: chunk.len }) {
                code @ ..0 => Err(failure!(Dataset, Callback, "the visitor of chunks returned {code}")),
                code => Ok(code == 0),
            }
        };
        // A visitor that stops early is spared the listing of a large index.
        let first = self.listed_chunks(0)?;
        for chunk in first.chunks.iter() {
            if !goes_on(chunk)? {
                return Ok(());
            }
        }
        if first.is_all {
            return Ok(());
        }
        let all = self.listed_chunks(usize::MAX)?.chunks;
        let seen = FxHashSet::from_iter(first.chunks.iter().map(|(offset, _)| offset));
        // The visitor may have added or removed chunks among those that it has seen.
        let start = if all.starts_with(&first.chunks) { seen.len() } else { 0 };
        for chunk in all[start..].iter().filter(|(offset, _)| start > 0 || !seen.contains(offset)) {
            if !goes_on(chunk)? {
                break;
            }
        }
        Ok(())
    }

    /// The stored bytes and the filter mask of the chunk whose first element is at `offset`, if it is stored.
    pub fn read_chunk(&self, offset: &[u64]) -> Result<Option<(Vec<u8>, u32)>> {
        self.call("read_chunk", || self.node().dataset()?.read_chunk(offset))
    }

    /// [`read_chunk`](Self::read_chunk) for several chunks, whose requests reach the storage together.
    #[allow(clippy::type_complexity, reason = "each item is what `read_chunk` gives")]
    pub fn read_chunks(&self, offsets: &[&[u64]]) -> Result<Vec<Option<(Vec<u8>, u32)>>> {
        self.call("read_chunk", || self.node().dataset()?.read_chunks(offsets))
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
