//! The free lists of local heaps, indexed, so that an edit need not follow a long one.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::format::Address;

/// A shorter list is kept only until another heap is edited.
const SHORTEST_KEPT: usize = 8;

/// A free block of a local heap, with its neighbours in the list.
#[derive(Clone, Copy)]
pub(crate) struct Gap {
    pub start: u64,
    pub len: u64,
    pub previous: Option<u64>,
    pub next: u64,
}

#[derive(Default)]
pub(crate) struct Gaps {
    by_start: BTreeMap<u64, Gap>,
    by_len: BTreeSet<(u64, u64)>,
}

impl Gaps {
    /// It replaces one with the same start.
    pub fn insert(&mut self, gap: Gap) {
        let old_len = self.by_start.insert(gap.start, gap).map(|old| old.len);
        if old_len != Some(gap.len) {
            old_len.map(|len| self.by_len.remove(&(len, gap.start)));
            self.by_len.insert((gap.len, gap.start));
        }
    }

    pub fn remove(&mut self, start: u64) {
        self.by_start.remove(&start).map(|gap| self.by_len.remove(&(gap.len, start)));
    }

    pub fn starting_at(&self, start: u64) -> Option<Gap> {
        self.by_start.get(&start).copied()
    }

    pub fn ending_at(&self, end: u64) -> Option<Gap> {
        self.by_start.range(..end).next_back().map(|(_, gap)| *gap).filter(|gap| gap.start + gap.len == end)
    }

    pub fn shortest_from(&self, len: u64) -> Option<Gap> {
        self.starting_at(self.by_len.range((len, 0)..).next()?.1)
    }
}

/// By the address of the heap.
#[derive(Default)]
pub(crate) struct KnownGaps {
    long: Mutex<FxHashMap<Address, Gaps>>,
    short: Mutex<Option<(Address, Gaps)>>,
}

impl KnownGaps {
    pub fn take(&self, heap: Address) -> Option<Gaps> {
        let short = self.short.lock().take_if(|(known, _)| *known == heap);
        short.map(|(_, gaps)| gaps).or_else(|| self.long.lock().remove(&heap))
    }

    pub fn keep(&self, heap: Address, gaps: Gaps) {
        if gaps.by_start.len() >= SHORTEST_KEPT {
            self.long.lock().insert(heap, gaps);
        } else {
            *self.short.lock() = Some((heap, gaps));
        }
    }
}
