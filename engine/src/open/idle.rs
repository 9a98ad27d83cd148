//! The datasets of a file that virtual datasets have used and nothing has open, with their cached chunks.

use std::sync::Arc;

use lru::LruCache;
use rustc_hash::FxBuildHasher;

use super::kept::MAX_BYTES;
use crate::data::Dataset;
use crate::format::Address;

/// None has changes to store. Whatever opens or deletes a dataset takes it out first, so none is out of date.
#[derive(Default)]
pub(super) struct IdleDatasets {
    /// Each with the memory that it takes.
    by_address: Option<LruCache<Address, (Arc<Dataset>, usize), FxBuildHasher>>,
    bytes: usize,
}

impl IdleDatasets {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn add(&mut self, address: Address, dataset: Arc<Dataset>) {
        let all = self.by_address.get_or_insert_with(|| LruCache::unbounded_with_hasher(FxBuildHasher));
        let bytes = dataset.bytes_in_memory();
        while self.bytes + bytes > MAX_BYTES
            && let Some((_, (_, freed))) = all.pop_lru()
        {
            self.bytes -= freed;
        }
        self.bytes += bytes;
        all.put(address, (dataset, bytes));
    }

    #[inline]
    pub fn take(&mut self, address: Address) -> Option<Arc<Dataset>> {
        let (dataset, bytes) = self.by_address.as_mut()?.pop(&address)?;
        self.bytes -= bytes;
        Some(dataset)
    }
}
