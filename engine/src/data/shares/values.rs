//! A digest of elements, by which ranks check that they write the same.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::super::convert::{HeapReader, HeapWriter};
use super::super::memory::Source;
use crate::Result;
use crate::format::{Address, Bounds, HeapId, Sizes};
use crate::store::Store;

/// About how many bytes are converted at a time.
const STRIP_LEN: usize = 32 << 10;

/// A heap that hashes its objects in place of storing them.
struct HashingHeap<'a> {
    store: &'a Store,
    hasher: DefaultHasher,
}

impl HeapReader for HashingHeap<'_> {
    fn sizes(&self) -> Sizes {
        self.store.sizes()
    }

    fn object(&mut self, _: HeapId) -> Result<&[u8]> {
        Ok(&[])
    }

    fn home(&self) -> Option<std::sync::Arc<[u8]>> {
        self.store.home().clone()
    }
}

impl HeapWriter for HashingHeap<'_> {
    fn bounds(&self) -> Bounds {
        self.store.bounds()
    }

    fn insert(&mut self, bytes: &[u8]) -> Result<HeapId> {
        bytes.hash(&mut self.hasher);
        Ok(HeapId { collection: Address(1), index: 1 })
    }

    fn remove(&mut self, _: HeapId) -> Result<()> {
        Ok(())
    }
}

impl Source<'_> {
    /// A digest of the elements as `store` would hold them, so without padding and pointers.
    pub fn digest(self, store: &Store) -> Result<u64> {
        let (size, mut strip) = (self.plan.file_size(), Vec::new());
        let (step, mut heap) =
            ((STRIP_LEN / size).max(1), HashingHeap { store, hasher: DefaultHasher::new() });
        for first in (0..self.len()).step_by(step) {
            let count = step.min(self.len() - first);
            strip.clear();
            strip.resize(count * size, 0);
            self.convert(first as u64, count, &mut strip, &mut heap)?;
            heap.hasher.write(&strip);
        }
        Ok(heap.hasher.finish())
    }
}
