//! What a layer that buffers requests has done with them.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Flavor, Label};

/// Counts of [read-ahead](crate::ReadAhead) or [gathering](crate::Gather), each for metadata and then for raw data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BufferStats {
    /// Reads that found a page, and writes that were held.
    pub hits: [u64; 2],
    /// Pages that had to be read.
    pub misses: [u64; 2],
    /// Pages that gave way to another, and held writes that were sent.
    pub evictions: [u64; 2],
    /// Requests that went straight to the storage.
    pub bypasses: [u64; 2],
}

/// Where a layer keeps its [`BufferStats`]. Clones share them, and the default keeps none.
#[derive(Clone, Debug, Default)]
pub struct BufferCounter(Option<Arc<Mutex<BufferStats>>>);

impl BufferCounter {
    /// One that counts.
    pub fn started() -> Self {
        Self(Some(Arc::default()))
    }

    /// The counts so far.
    pub fn stats(&self) -> Option<BufferStats> {
        self.0.as_ref().map(|stats| *stats.lock())
    }

    /// Starts again from zero, and gives the counts so far.
    pub fn take(&self) -> Option<BufferStats> {
        self.0.as_ref().map(|stats| std::mem::take(&mut *stats.lock()))
    }

    #[inline]
    pub(crate) fn add(
        &self,
        counts: fn(&mut BufferStats) -> &mut [u64; 2],
        labels: impl IntoIterator<Item = Label>,
    ) {
        let Some(stats) = &self.0 else { return };
        let stats = &mut *stats.lock();
        labels.into_iter().for_each(|label| counts(stats)[usize::from(label.flavor == Flavor::Draw)] += 1);
    }
}
