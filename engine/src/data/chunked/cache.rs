//! A dataset's decoded chunks, bounded by bytes.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lru::LruCache;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::super::memory::{Source, Worker};
use super::super::plan::{Rectangle, Span};
use crate::Result;
use crate::format::{Address, Dims};
use crate::store::Overwrite;

/// What an entry costs beyond its bytes, so that tiny chunks do not fill memory unseen.
const ENTRY_OVERHEAD: usize = 128;

/// How many chunks' partial reads are added up at a time.
const MOST_RENTS: usize = 256;

/// How much memory all datasets of the process may together have beyond their budgets.
const MOST_OVERDRAWN: usize = 1 << 30;
static OVERDRAWN: AtomicUsize = AtomicUsize::new(0);

/// Room for one filtered chunk that is larger than the cache, which each small transfer would otherwise filter anew.
struct Overdraft(usize);

impl Overdraft {
    fn of(len: usize) -> Option<Self> {
        let add = |total: usize| total.checked_add(len).filter(|&total| total <= MOST_OVERDRAWN);
        OVERDRAWN.fetch_update(Relaxed, Relaxed, add).ok().map(|_| Self(len))
    }
}

impl Drop for Overdraft {
    fn drop(&mut self) {
        OVERDRAWN.fetch_sub(self.0, Relaxed);
    }
}

pub(in crate::data) struct CachedChunk {
    pub bytes: Arc<Vec<u8>>,
    /// The bytes that the file does not have yet.
    pub dirty: Option<Range<usize>>,
    pub overwrite: Overwrite,
    /// How many bytes have been written to it since it was clean. With as many as it has, it is likely to be finished.
    pub written: usize,
    /// Whether it is known to hold the fill value beyond the dataset's shape.
    pub is_trimmed: bool,
    /// After so many more reads, keeping it has paid.
    hits_owed: u64,
}

impl Drop for CachedChunk {
    fn drop(&mut self) {
        Arc::get_mut(&mut self.bytes).map(std::mem::take).into_iter().for_each(crate::filter::recycle);
    }
}

impl CachedChunk {
    pub fn clean(bytes: Arc<Vec<u8>>) -> Self {
        Self {
            bytes,
            dirty: None,
            overwrite: Overwrite::InPlace,
            written: 0,
            is_trimmed: false,
            hits_owed: 0,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.written >= self.bytes.len()
    }

    /// Marks it clean, and returns it as it was.
    fn take_changes(&mut self) -> Self {
        std::mem::replace(self, Self::clean(self.bytes.clone()))
    }

    #[inline]
    pub fn change(&mut self, rectangle: Rectangle, source: Source, worker: &mut Worker) -> Result<()> {
        self.mark(rectangle.rows, source.plan.file_size());
        source.give(rectangle, Arc::make_mut(&mut self.bytes).as_mut_slice(), 0, worker)
    }

    /// Its bytes from the start of `run` on, whose elements the caller changes.
    #[inline]
    pub fn changing(&mut self, run: Span, size: usize) -> &mut [u8] {
        self.mark(run, size);
        &mut Arc::make_mut(&mut self.bytes)[run.file as usize * size..]
    }

    #[inline]
    fn mark(&mut self, span: Span, size: usize) {
        self.written = self.written.saturating_add((span.len * span.count) as usize * size);
        self.mark_dirty(span.file as usize * size..span.end() as usize * size);
    }

    #[inline]
    pub fn mark_dirty(&mut self, range: Range<usize>) {
        self.dirty = Some(
            self.dirty.take().map_or(range.clone(), |old| old.start.min(range.start)..old.end.max(range.end)),
        );
    }
}

pub(super) struct ChunkCache {
    entries: LruCache<Dims, CachedChunk, FxBuildHasher>,
    budget: usize,
    may_overdraw: bool,
    overdraft: Option<Overdraft>,
    /// For some unfiltered chunks that were lately used in part, the address and what those transfers have cost.
    rents: Vec<(Address, u64)>,
    /// Each chunk that was worth keeping vouches for one more, which is kept from its first read on.
    trust: usize,
    /// Hashes of the chunks that were lately read or written whole, and so not kept.
    passed: FxHashSet<u64>,
}

impl super::Chunks {
    #[inline]
    pub fn cached(&self, chunk: &Dims) -> Option<Arc<Vec<u8>>> {
        let mut cache = self.cache.lock();
        let CachedChunk { bytes, hits_owed, .. } = cache.get(chunk)?;
        let (bytes, has_paid) = (bytes.clone(), *hits_owed == 1);
        *hits_owed = hits_owed.saturating_sub(1);
        cache.trust += usize::from(has_paid);
        Some(bytes)
    }

    #[inline]
    pub fn cached_to_change(&mut self, chunk: &Dims) -> Option<&mut CachedChunk> {
        self.cache.get_mut().get(chunk).filter(|_| self.unwritable.is_none())
    }

    /// The memory that its cached chunks take, which all have one length.
    pub fn cached_bytes(&self) -> usize {
        let aside = self.streak.lock().bytes() + self.places.lock().bytes();
        let ChunkCache { entries, overdraft, .. } = &*self.cache.lock();
        let each = entries.peek_mru().map_or(0, |(_, cached)| cached.bytes.len() + ENTRY_OVERHEAD);
        aside + (each * entries.len()).max(overdraft.as_ref().map_or(0, |claimed| claimed.0))
    }
}

impl ChunkCache {
    pub fn new(budget: usize, is_filtered: bool) -> Self {
        let may_overdraw = is_filtered && budget > 0;
        Self {
            entries: LruCache::unbounded_with_hasher(FxBuildHasher),
            budget,
            may_overdraw,
            overdraft: None,
            rents: Vec::new(),
            trust: 0,
            passed: FxHashSet::default(),
        }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn contains(&self, chunk: &Dims) -> bool {
        self.entries.contains(chunk)
    }

    /// How many chunks of `len` bytes it may hold.
    pub fn capacity(&mut self, len: u64) -> usize {
        let fitting = self.budget / (len as usize).max(ENTRY_OVERHEAD);
        if fitting == 0 && self.may_overdraw && self.overdraft.is_none() {
            self.overdraft = Overdraft::of(len as usize);
        }
        fitting + usize::from(self.overdraft.is_some())
    }

    #[inline]
    pub fn get(&mut self, chunk: &Dims) -> Option<&mut CachedChunk> {
        // Appends and rows use one chunk many times over, and then need no hashing.
        if self.entries.peek_mru().is_some_and(|(newest, _)| newest.iter().eq(chunk)) {
            return self.entries.iter_mut().next().map(|(_, cached)| cached);
        }
        self.entries.get_mut(chunk)
    }

    pub fn insert(&mut self, chunk: Dims, cached: CachedChunk) {
        self.entries.put(chunk, cached);
    }

    pub fn remove(&mut self, chunk: &Dims) -> Option<CachedChunk> {
        self.entries.pop(chunk)
    }

    /// Takes out the least recently used chunk, if there are too many of `len` bytes.
    pub fn pop_excess(&mut self, len: u64) -> Option<(Dims, CachedChunk)> {
        if self.entries.len() > self.capacity(len) { self.entries.pop_lru() } else { None }
    }

    /// Takes out the least recently used chunk, if it is finished and not the only one.
    pub fn pop_finished(&mut self) -> Option<(Dims, CachedChunk)> {
        let is_finished = self.entries.len() > 1 && self.entries.peek_lru()?.1.is_finished();
        is_finished.then(|| self.entries.pop_lru())?
    }

    /// Forgets the chunks that are not inside `grid`, with any changes.
    pub fn drop_outside(&mut self, grid: &[u64]) {
        let is_outside = |chunk: &&Dims| chunk.iter().zip(grid).any(|(at, count)| at >= count);
        let outside = Vec::from_iter(self.chunks().filter(is_outside).cloned());
        outside.iter().for_each(|chunk| _ = self.entries.pop(chunk));
    }

    pub fn chunks(&self) -> impl Iterator<Item = &Dims> {
        self.entries.iter().map(|(chunk, _)| chunk)
    }

    /// Keeps a chunk that was just read. A reader may not write, so only clean chunks give way to it.
    pub fn offer(&mut self, chunk: &Dims, bytes: Arc<Vec<u8>>, hits_owed: u64) {
        if self.entries.contains(chunk) {
            return;
        }
        if self.entries.len() >= self.capacity(bytes.len() as u64) {
            let oldest_clean = self.entries.iter().rev().find(|(_, cached)| cached.dirty.is_none());
            let Some(oldest) = oldest_clean.map(|(chunk, _)| chunk.clone()) else { return };
            self.remove(&oldest);
        }
        let mut cached = CachedChunk::clean(bytes);
        cached.hits_owed = hits_owed;
        self.insert(chunk.clone(), cached);
    }

    /// Notes a transfer of part of an unfiltered chunk of `len` bytes. Returns whether those have now cost so much
    /// that the chunk is better read whole and kept.
    pub fn is_worth_keeping(&mut self, address: Address, len: u64, cost: u64) -> bool {
        if self.rents.is_empty() {
            self.rents = vec![(Address::NONE, 0); self.capacity(len).min(MOST_RENTS)];
        }
        let Some(slot) = (address.0 / len).checked_rem(self.rents.len() as u64) else { return false };
        let rent = &mut self.rents[slot as usize];
        let paid = if rent.0 == address { rent.1 } else { 0 };
        let is_due = paid > 0 && paid + cost > len;
        *rent = (address, if is_due { 0 } else { paid + cost });
        is_due
    }

    /// The same for a read, which may also load the chunk on trust. Gives the hits after which that has paid.
    pub fn worth_loading(&mut self, address: Address, len: u64, cost: u64) -> Option<u64> {
        if self.is_worth_keeping(address, len, cost) {
            return Some(1);
        }
        self.spend_trust(len).then(|| (len / cost).max(1))
    }

    /// The same for a filtered chunk that has just been read whole.
    pub fn worth_keeping_whole(&mut self, chunk: &[u64], len: u64) -> Option<u64> {
        if self.is_back(chunk, len) {
            self.trust += 1;
            return Some(0);
        }
        self.spend_trust(len).then_some(1)
    }

    /// Old trust reaches no further than the cache does.
    fn spend_trust(&mut self, len: u64) -> bool {
        let Some(left) = self.trust.checked_sub(1) else { return false };
        self.trust = left.min(self.budget / len as usize);
        true
    }

    /// Notes that all of a chunk of `len` bytes has been used. Returns whether keeping it the last time would have paid.
    pub fn is_back(&mut self, chunk: &[u64], len: u64) -> bool {
        let hash = FxBuildHasher.hash_one(chunk);
        let (is_back, fitting) =
            (self.passed.contains(&hash), self.budget / (len as usize).max(ENTRY_OVERHEAD));
        if !is_back && fitting > 0 {
            if self.passed.len() == fitting {
                self.passed.clear();
            }
            self.passed.insert(hash);
        }
        is_back
    }

    /// Marks those of the `most` oldest chunks clean that are finished, and returns them.
    pub fn take_finished(&mut self, most: usize) -> impl Iterator<Item = (Dims, CachedChunk)> {
        let finished = self.entries.iter_mut().rev().take(most).filter(|(_, cached)| cached.is_finished());
        finished.map(|(chunk, cached)| (chunk.clone(), cached.take_changes()))
    }

    /// Marks all chunks clean, and returns those that were not, in row-major order.
    pub fn take_dirty(&mut self) -> Vec<(Dims, CachedChunk)> {
        let take = |(chunk, cached): (&Dims, &mut CachedChunk)| {
            cached.dirty.is_some().then(|| (chunk.clone(), cached.take_changes()))
        };
        let mut dirty: Vec<_> = self.entries.iter_mut().filter_map(take).collect();
        dirty.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        dirty
    }
}
