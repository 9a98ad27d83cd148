//! What the next commit must know of the changes since the last, besides their bytes.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Scope;
use crate::format::{Address, Dims};

#[derive(Debug, Default)]
pub(super) struct Pending {
    is_tied: AtomicBool,
    /// The shapes that resized datasets had at the last commit.
    shapes: Mutex<FxHashMap<Address, Dims>>,
    spare: Mutex<Spare>,
    new_heap_len: AtomicUsize,
    /// The bytes of committed global heap collections that have been emptied.
    freed_heap_len: AtomicUsize,
    /// The bytes of committed chunks that have been written again elsewhere.
    pub replaced_chunks_len: AtomicU64,
}

/// Where a redo record can go if the disk is full.
#[derive(Debug, Default)]
struct Spare {
    /// The longest range that neither commit refers to.
    vacant: Option<Range<u64>>,
    /// The elements of deleted datasets, with their headers.
    deleted: Vec<(Range<u64>, Address)>,
}

impl Pending {
    pub fn clear(&self) {
        self.is_tied.store(false, Relaxed);
        self.new_heap_len.store(0, Relaxed);
        self.freed_heap_len.store(0, Relaxed);
        self.replaced_chunks_len.store(0, Relaxed);
        *self.shapes.lock() = Default::default();
        *self.spare.lock() = Default::default();
    }

    /// The bytes that the file holds twice, since the last commit needs the old ones.
    #[inline]
    pub fn replaced_len(&self) -> u64 {
        let in_heap = self.freed_heap_len.load(Relaxed).min(self.new_heap_len.load(Relaxed));
        self.replaced_chunks_len.load(Relaxed) + in_heap as u64
    }

    pub fn is_tied(&self) -> bool {
        self.is_tied.load(Relaxed)
    }

    pub fn committed_shape(&self, header: Address) -> Option<Dims> {
        self.shapes.lock().get(&header).cloned()
    }

    /// Only the first call of a commit counts, since later ones see what the commit itself frees.
    pub fn note_vacant(&self, range: Range<u64>) {
        self.spare.lock().vacant.get_or_insert(range);
    }

    /// Where `len` bytes can be overwritten, and the headers of the deleted datasets that this would spoil.
    pub fn spare_space(&self, len: u64) -> Option<(u64, Vec<Address>)> {
        let Spare { vacant, deleted } = &mut *self.spare.lock();
        if let Some(vacant) = vacant.as_ref().filter(|range| range.end - range.start >= len) {
            return Some((vacant.start, Vec::new()));
        }
        deleted.sort_unstable_by_key(|(range, _)| range.start);
        let mut runs = deleted.chunk_by(|(earlier, _), (later, _)| earlier.end == later.start);
        let run = runs.find(|run| run[run.len() - 1].0.end - run[0].0.start >= len)?;
        let start = run[0].0.start;
        let mut headers = Vec::from_iter(run.iter().filter(|it| it.0.start < start + len).map(|it| it.1));
        headers.dedup();
        Some((start, headers))
    }
}

impl Scope<'_> {
    /// Notes that the change to the structure at `address` makes sense only together with others, as a removal's does.
    /// The commit then keeps libhdf5 out until all are written.
    #[inline]
    pub fn tie(self, address: Address) {
        if !self.pending.is_tied() && !self.is_fresh(address, 1) {
            self.pending.is_tied.store(true, Relaxed);
        }
    }

    /// Whether a structure whose parent records its length must be copied to be changed, so that the one write to the
    /// parent switches from the old to the new.
    #[inline]
    pub fn must_copy(self, address: Address, len: u64) -> bool {
        (!self.pending.is_tied() || self.is_swmr_writer()) && !self.is_fresh(address, len)
    }

    /// Notes that the owner, a dataset, is about to change its shape from `dims`.
    pub fn note_resize(self, dims: &[u64]) {
        if !self.is_fresh(self.owner, 1) {
            self.pending.shapes.lock().entry(self.owner).or_insert_with(|| dims.into());
        }
    }

    /// The shape that the last commit gives the owner, if it has been resized since.
    pub fn committed_shape(self) -> Option<Dims> {
        self.pending.committed_shape(self.owner)
    }

    /// The bytes of the global heap collections that were made since the last commit.
    pub fn new_heap_len(self) -> usize {
        self.pending.new_heap_len.load(Relaxed)
    }

    pub fn note_new_heap(self, len: usize) {
        self.pending.new_heap_len.store(self.new_heap_len().saturating_add(len), Relaxed);
    }

    /// Notes that the collection at `address` is about to be freed.
    pub fn note_freed_heap(self, address: Address, len: usize) {
        if !self.is_fresh(address, len as u64) && !self.is_swmr_writer() {
            self.pending.freed_heap_len.fetch_add(len, Relaxed);
        }
    }

    /// Runs `free`, which frees all elements of the owner, a dataset that is being deleted.
    pub fn deleting<R>(self, free: impl FnOnce() -> R) -> R {
        let before = self.allocator.lock().waiting_count();
        let freed = free();
        let allocator = self.allocator.lock();
        self.pending
            .spare
            .lock()
            .deleted
            .extend(allocator.elements_since(before).map(|range| (range, self.owner)));
        freed
    }
}
