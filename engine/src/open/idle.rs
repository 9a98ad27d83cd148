//! The datasets of a file that nothing has open but that are likely to be opened again, with their cached chunks.

use std::sync::Arc;

use lru::LruCache;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::OpenFile;
use super::kept::{MAX_BYTES, Stamp};
use crate::data::Dataset;
use crate::format::Address;

/// About the most memory for datasets that the program itself opens again and again.
const MAX_REOPENED_BYTES: usize = 32 << 20;
/// A dataset that comes back only after so many others counts as new.
const MOST_OPENED: usize = 4096;

/// Why a dataset outlives its last handle.
#[derive(Clone, Copy)]
pub(super) enum Stay {
    /// A virtual dataset has used it.
    AsSource,
    /// The program has opened it before, as `file["data"][row]` does in a loop. Where another process could change the
    /// elements, it stays only as long as the file has this stamp.
    Reopened(Option<Stamp>),
}

pub(super) struct Idle {
    pub dataset: Arc<Dataset>,
    pub stay: Stay,
    bytes: usize,
}

#[derive(Default)]
struct Shelf {
    by_address: Option<LruCache<Address, Idle, FxBuildHasher>>,
    bytes: usize,
}

impl Shelf {
    fn add(&mut self, address: Address, idle: Idle, capacity: usize) {
        let all = self.by_address.get_or_insert_with(|| LruCache::unbounded_with_hasher(FxBuildHasher));
        while self.bytes + idle.bytes > capacity
            && let Some((_, oldest)) = all.pop_lru()
        {
            self.bytes -= oldest.bytes;
        }
        self.bytes += idle.bytes;
        all.put(address, idle);
    }

    #[inline]
    fn take(&mut self, address: Address) -> Option<Idle> {
        self.by_address.as_mut()?.pop(&address).inspect(|idle| self.bytes -= idle.bytes)
    }
}

/// None has changes to store. Whatever opens or deletes a dataset takes it out first, so none is out of date.
#[derive(Default)]
pub(super) struct IdleDatasets {
    sources: Shelf,
    reopened: Shelf,
    opened: FxHashSet<Address>,
}

impl IdleDatasets {
    pub fn bytes(&self) -> usize {
        self.sources.bytes + self.reopened.bytes
    }

    pub fn add(&mut self, address: Address, dataset: Arc<Dataset>, stay: Stay) {
        let idle = Idle { bytes: dataset.bytes_in_memory(), dataset, stay };
        match stay {
            Stay::AsSource => self.sources.add(address, idle, MAX_BYTES),
            Stay::Reopened(_) if idle.bytes > MAX_REOPENED_BYTES => {}
            Stay::Reopened(_) => self.reopened.add(address, idle, MAX_REOPENED_BYTES),
        }
    }

    #[inline]
    pub fn take(&mut self, address: Address) -> Option<Idle> {
        self.sources.take(address).or_else(|| self.reopened.take(address))
    }

    /// Notes that a dataset is being opened, and returns whether it lately was.
    fn was_opened(&mut self, address: Address) -> bool {
        if self.opened.len() == MOST_OPENED {
            self.opened.clear();
        }
        !self.opened.insert(address)
    }
}

impl OpenFile {
    /// Whether a dataset that the program has just opened is to stay. No element of it has been read yet.
    pub(super) fn stay_of(&self, dataset: &Dataset, address: Address) -> Option<Stay> {
        let is_writable = self.store.is_writable();
        // A look at the stamp costs more than reading unfiltered elements again.
        let gains = if is_writable { self.store.keeps_elements() } else { !dataset.stages.is_empty() };
        if !(gains && dataset.may_idle() && self.objects.lock().idle.was_opened(address)) {
            return None;
        }
        Some(Stay::Reopened(if is_writable { None } else { Some(Stamp::of_file(self)?) }))
    }

    /// Whether an idle dataset is what opening it anew would give.
    pub(super) fn may_resume(&self, stay: Stay, is_source: bool) -> bool {
        match stay {
            Stay::AsSource => is_source,
            Stay::Reopened(stamp) => stamp.is_none_or(|stamp| stamp.holds_at(&self.path, false)),
        }
    }
}
