//! Telling the writes that go on from an earlier one.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::Extent;

/// With more, a batch would hold too few writes of each to join any.
const MOST_STREAMS: usize = 16;

/// Where the latest writes ended. A race between threads only makes it guess wrong.
#[derive(Debug, Default)]
pub(super) struct Streams {
    ends: [AtomicU64; MOST_STREAMS],
    started: AtomicUsize,
}

impl Streams {
    /// Notes a write, and says whether it starts where a recent one ended.
    pub fn goes_on(&self, write: Extent) -> bool {
        let known = self.ends.iter().find(|end| end.load(Relaxed) == write.at);
        let end = known.unwrap_or_else(|| &self.ends[self.started.fetch_add(1, Relaxed) % MOST_STREAMS]);
        end.store(write.at.saturating_add(write.len), Relaxed);
        known.is_some()
    }
}
