//! Writing to chunks: sorting a call into whole ones and parts, and writing those in place or through the cache.

use std::sync::Arc;

use h5glass_observe::{ChunkUse, Phase};
use h5glass_vfd::{Cause, Flavor};
use smallvec::SmallVec;

use super::super::memory::{Source, Worker};
use super::super::plan::{Part, Plan};
use super::super::sieve::{self, InFile, Old, REQUEST_COST};
use super::super::{Dataset, DatasetRef, threads};
use super::cache::CachedChunk;
use super::whole::Outbox;
use super::{Chunks, StoredChunk};
use crate::Result;
use crate::filter::Chain;
use crate::format::fill::Allocate;
use crate::format::layout::Layout;
use crate::format::message::MessageType;
use crate::format::{Address, Dims, Space};
use crate::heap::GlobalHeap;
use crate::object::Header;
use crate::store::{Overwrite, Scope};

/// A filtered chunk's bytes, and the filters that it skipped.
pub(crate) type Encoded = (Vec<u8>, u32);

/// So many chunks of one call keep the cores busy by themselves.
const FEW_CHUNKS: u64 = 64;
/// Short ones also need so many bytes together.
const ENOUGH_COMPANY: u64 = 1 << 20;
/// From this length on, new memory for a chunk costs more than storing it by itself does.
const LONG_CHUNK: u64 = 16 << 10;

/// Why a whole chunk goes into the cache.
enum Waiting {
    /// So that the cores can compress the chunks of several calls together.
    ForCompany,
    /// It is written again and again.
    ForRewrite,
}

fn worker(scope: Scope) -> Worker {
    let mut worker = Worker::new(scope);
    worker.heap = GlobalHeap::of_chunks(scope);
    worker
}

impl Chunks {
    pub fn write(
        &mut self,
        dataset: DatasetRef,
        space: &Space,
        plan: &Plan,
        source: Source,
        old: Old,
    ) -> Result<()> {
        self.prepare_change(dataset.scope)?;
        if (dataset.fill.allocate == Allocate::AtFirstWrite || self.is_implicit())
            && self.index.chunking.address.is_none()
        {
            self.spend_on_allocation(&dataset, &space.dims, None)?;
            self.allocate_all(dataset, &space.dims, None)?;
        }
        let (shape, mut whole, outbox) = (Dims::from_slice(self.shape()), Vec::new(), Outbox::default());
        // In a small write, an edge chunk that can still grow is likely to be written again soon.
        let len = plan.count().saturating_mul(dataset.ty.size as u64);
        let is_large = len > dataset.access.cache_bytes as u64;
        let limits =
            if is_large || !dataset.scope.writers().may_act_alone() { &space.dims } else { &space.max };
        let sorted = plan.for_each_chunk(&space.dims, &shape, &mut |chunk, part| {
            if let Some(cached) = self.cache.get_mut().get(chunk) {
                dataset.touched(chunk, ChunkUse::Hit);
                dataset.mark_dirty(dataset.scope);
                return Self::change(dataset, cached, &part, source);
            }
            self.index.check_fits(chunk, 0, dataset.scope.sizes())?;
            if old == Old::Needed || !part.covers(limits) {
                return self.write_part(dataset, &space.dims, chunk, &part, source, old);
            }
            dataset.touched(chunk, ChunkUse::Direct);
            if let Some(reason) = self.holds_back(dataset, chunk, len) {
                let mut cached = CachedChunk::clean(Arc::new(self.new_chunk(dataset.scope, &dataset)?));
                Self::change(dataset, &mut cached, &part, source)?;
                cached.written = if self.chain.is_some() { usize::MAX } else { 0 };
                self.keep(dataset.scope, &dataset, &space.dims, chunk, cached)?;
                return match reason {
                    Waiting::ForCompany => self.join_company(dataset, &space.dims, chunk),
                    Waiting::ForRewrite => Ok(()),
                };
            }
            whole.push((chunk.clone(), part));
            if whole.len() == self.whole_batch_len() {
                self.write_whole(dataset, &space.dims, &std::mem::take(&mut whole), source, &outbox)
            } else {
                Ok(())
            }
        });
        let written = match sorted {
            Ok(()) if !whole.is_empty() => self.write_whole(dataset, &space.dims, &whole, source, &outbox),
            sorted => sorted,
        };
        written.and(outbox.send(dataset.scope))
    }

    /// Whether a whole chunk of a call that writes `len` bytes waits in the cache. None waits for company in the first
    /// call, which may be the only one.
    fn holds_back(&mut self, dataset: DatasetRef, chunk: &Dims, len: u64) -> Option<Waiting> {
        let (chunk_len, budget) = (self.index.chunk_len, dataset.access.cache_bytes as u64);
        let (are_few, len) = (len / chunk_len < FEW_CHUNKS, len.max(chunk_len));
        let may_wait = len <= budget
            && !dataset.uses_heap
            && self.defers_writes(dataset.scope)
            && self.chain.as_ref().map_or(are_few && dataset.scope.keeps_elements(), Chain::is_lossless);
        if may_wait && self.cache.get_mut().is_back(chunk, chunk_len) {
            return Some(Waiting::ForRewrite);
        }
        let gains = are_few && len <= budget / 2 && self.chain.as_ref().is_some_and(Chain::only_compresses);
        (may_wait && gains && self.has_written_whole).then_some(Waiting::ForCompany)
    }

    /// Stores the chunks that wait for company once they are enough. More would only take new memory.
    fn join_company(&mut self, dataset: DatasetRef, dims: &[u64], chunk: &Dims) -> Result<()> {
        self.company.push(chunk.clone());
        let enough = FEW_CHUNKS.max((ENOUGH_COMPANY / self.index.chunk_len).min(self.batch_len() as u64));
        if (self.company.len() as u64) < enough {
            return Ok(());
        }
        let cache = self.cache.get_mut();
        let cached = self.company.drain(..).filter_map(|chunk| cache.remove(&chunk).map(|it| (chunk, it)));
        let batch = Vec::from_iter(cached.filter(|(_, cached)| cached.dirty.is_some()));
        batch.chunks(self.batch_len()).try_for_each(|batch| self.evict(dataset.scope, &dataset, dims, batch))
    }

    #[inline]
    fn change(dataset: DatasetRef, cached: &mut CachedChunk, part: &Part, source: Source) -> Result<()> {
        let mut worker = worker(dataset.scope);
        let _phase = source.converting(dataset.scope, || part.count());
        part.for_each_rectangle(|rectangle| cached.change(rectangle, source, &mut worker))
    }

    fn write_part(
        &mut self,
        dataset: DatasetRef,
        dims: &[u64],
        chunk: &Dims,
        part: &Part,
        source: Source,
        old: Old,
    ) -> Result<()> {
        let (scope, len) = (dataset.scope, self.index.chunk_len);
        let mut stored = self.look_up(scope, chunk)?;
        let is_decoded = stored.is_some() && self.chain.is_some();
        dataset.touched(chunk, if is_decoded { ChunkUse::Modify } else { ChunkUse::Direct });
        if stored.is_none() && self.chain.is_none() && !self.defers_writes(scope) {
            stored = self.place(scope, &[(chunk, len, 0)])?.pop().map(|(stored, _)| stored);
            stored.map_or(Ok(()), |new| {
                dataset.fill_new_space(scope, new.address, len / dataset.ty.size as u64)
            })?;
        }
        let bytes = match stored {
            Some(StoredChunk { address, .. })
                if self.chain.is_none() && !self.is_written_often(dataset, address, part) =>
            {
                let stored =
                    InFile { scope, address, overwrite: self.overwrite(scope, &dataset, chunk, dims) };
                return sieve::write(&stored, part, source, old, &mut worker(scope));
            }
            Some(stored) if old == Old::Needed || !part.covers(dims) || self.chain.is_none() => {
                self.load(scope, chunk, stored, dims, Cause::ReadModifyWrite)?
            }
            _ => self.new_chunk(scope, &dataset)?,
        };
        let mut cached = CachedChunk::clean(Arc::new(bytes));
        Self::change(dataset, &mut cached, part, source)?;
        self.keep(scope, &dataset, dims, chunk, cached)
    }

    /// Whether an unfiltered chunk should now be cached. Until then, each write goes to its own bytes.
    fn is_written_often(&mut self, dataset: DatasetRef, address: Address, part: &Part) -> bool {
        let (scope, len, size) = (dataset.scope, self.index.chunk_len, dataset.ty.size as u64);
        // The elements themselves are written either way, but the gaps between them are also read.
        let cost = 2 * sieve::overhead_of(part, size).min(len + REQUEST_COST) - REQUEST_COST;
        scope.keeps_elements()
            && self.defers_writes(scope)
            && scope.check_range(address, len).is_ok()
            && self.cache.get_mut().is_worth_keeping(address, len, cost)
    }

    pub fn new_chunk(&self, scope: Scope, dataset: &Dataset) -> Result<Vec<u8>> {
        self.spend_on_chunk()?;
        let mut bytes = crate::filter::spare(self.index.chunk_len as usize);
        dataset.new_elements(scope, self.index.chunk_len / dataset.ty.size as u64, &mut bytes).map(|()| bytes)
    }

    /// Puts a changed chunk into the cache, and writes the one that must go for it. If that is finished, the others that
    /// are go through the filters with it.
    pub(super) fn keep(
        &mut self,
        scope: Scope,
        dataset: &Dataset,
        dims: &[u64],
        chunk: &Dims,
        cached: CachedChunk,
    ) -> Result<()> {
        let evicted = if self.defers_writes(scope) {
            dataset.mark_dirty(scope);
            let (cache, len) = (self.cache.get_mut(), self.index.chunk_len);
            let gains_by_waiting = self.chain.is_some() || len < LONG_CHUNK;
            cache.insert(chunk.clone(), cached);
            cache.pop_excess(len).or_else(|| (!gains_by_waiting).then(|| cache.pop_finished())?)
        } else {
            Some((chunk.clone(), cached))
        };
        let mut batch = Vec::from_iter(evicted.filter(|(_, cached)| cached.dirty.is_some()));
        let Some((_, oldest)) = batch.first() else { return Ok(()) };
        if oldest.is_finished() && self.chain.is_some() {
            let most = self.batch_len() - 1;
            batch.extend(self.cache.get_mut().take_finished(most));
        }
        self.evict(scope, dataset, dims, &batch)
    }

    /// They hold writes that were reported as done, so losing them poisons the file.
    fn evict(
        &mut self,
        scope: Scope,
        dataset: &Dataset,
        dims: &[u64],
        chunks: &[(Dims, CachedChunk)],
    ) -> Result<()> {
        self.write_back(scope, dataset, dims, chunks, Cause::Eviction).map_err(|error| scope.poison(error))
    }

    pub fn encode(&self, scope: Scope, chunk: &[u64], bytes: &[u8], dims: &[u64]) -> Result<Encoded> {
        match self.chain_for(chunk, dims) {
            Some(chain) => {
                let mut phase = scope.phase(Phase::Encode);
                let encoded = self
                    .with_helpers(scope, || chain.encode(bytes))
                    .map_err(|error| self.blame(chunk, error))?;
                phase.count(bytes.len() as u64, encoded.0.len() as u64);
                Ok(encoded)
            }
            None => Ok((bytes.to_vec(), 0)),
        }
    }

    /// Gives different chunks of these lengths and masks space, and says of each whether that is new. A filtered
    /// chunk always moves, so that the last commit keeps its old bytes. The caller holds the dataset's
    /// lock and keeps commits out until it has written them.
    pub fn place(&mut self, scope: Scope, chunks: &[(&[u64], u64, u32)]) -> Result<Vec<(StoredChunk, bool)>> {
        chunks.iter().try_for_each(|&(chunk, len, _)| self.index.check_fits(chunk, len, scope.sizes()))?;
        let _phase = scope.phase(Phase::Allocate);
        let mut tally = self.tally.get_mut().take();
        let places = self.edit_index(scope, |this| {
            let mut finder = this.index.finder(scope);
            let (mut places, mut entries) = (Vec::with_capacity(chunks.len()), SmallVec::<[_; 4]>::new());
            for &(chunk, len, mask) in chunks {
                let old = finder.get(chunk)?;
                let address = match old {
                    Some(old) if this.chain.is_none() => {
                        places.push((old, false));
                        continue;
                    }
                    Some(old) => scope.move_chunk(old.address, old.len, len.max(1))?,
                    None => scope.allocate(len.max(1), Flavor::Draw)?,
                };
                tally.iter_mut().for_each(|tally| tally.replace(old, len));
                places.push((StoredChunk { address, len, mask }, true));
                entries.push((chunk, StoredChunk { address, len, mask }));
            }
            drop(finder);
            let _phase = (!entries.is_empty()).then(|| scope.phase(Phase::Index));
            this.index.set_all(scope, &entries).map(|()| places)
        })?;
        *self.tally.get_mut() = tally;
        Ok(places)
    }

    /// Runs `change` under the structure lock, and stores the layout message if it changes that.
    pub(super) fn edit_index<R>(
        &mut self,
        scope: Scope,
        change: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        *self.tally.get_mut() = None;
        scope.edit(|| {
            let before = (self.index.chunking.address, self.index.chunking.index);
            let result = change(self)?;
            if before != (self.index.chunking.address, self.index.chunking.index) {
                self.store_layout(scope)?;
            }
            Ok(result)
        })
    }

    pub(super) fn store_layout(&self, scope: Scope) -> Result<()> {
        let layout = Layout::Chunked(self.index.chunking.clone());
        Header::open(scope)?.set(MessageType::LAYOUT, &layout.encode(scope.sizes()))
    }

    pub(super) fn store_encoded(
        &mut self,
        scope: Scope,
        chunks: Vec<(&[u64], &Encoded)>,
        cause: Cause,
    ) -> Result<()> {
        let sizes: Vec<_> =
            chunks.iter().map(|(chunk, (bytes, mask))| (*chunk, bytes.len() as u64, *mask)).collect();
        for ((_, (bytes, _)), (stored, _)) in chunks.iter().zip(self.place(scope, &sizes)?) {
            scope.write_raw(stored.address, bytes, cause, Overwrite::InPlace)?;
        }
        Ok(())
    }

    fn write_back(
        &mut self,
        scope: Scope,
        dataset: &Dataset,
        dims: &[u64],
        chunks: &[(Dims, CachedChunk)],
        cause: Cause,
    ) -> Result<()> {
        if self.chain.is_some() {
            let encoded =
                threads::map(scope, chunks, self.encoding_cost(chunks.len()), |(chunk, cached), _| {
                    self.encode(scope, chunk, &cached.bytes, dims)
                })?;
            return self.store_encoded(
                scope,
                chunks.iter().map(|(chunk, _)| &chunk[..]).zip(&encoded).collect(),
                cause,
            );
        }
        let sizes: Vec<_> = chunks.iter().map(|(chunk, _)| (&chunk[..], self.index.chunk_len, 0)).collect();
        for ((chunk, cached), (stored, is_new)) in chunks.iter().zip(self.place(scope, &sizes)?) {
            let range = cached.dirty.clone().filter(|_| !is_new).unwrap_or(0..cached.bytes.len());
            let overwrite = match cached.overwrite {
                Overwrite::AtCommit => Overwrite::AtCommit,
                _ => self.overwrite(scope, dataset, chunk, dims),
            };
            scope.write_raw(
                stored.address.plus(range.start as u64),
                &cached.bytes[range],
                cause,
                overwrite,
            )?;
        }
        Ok(())
    }

    pub fn flush(&mut self, scope: Scope, dataset: &Dataset, space: &Space) -> Result<()> {
        let dirty = self.cache.get_mut().take_dirty();
        self.company.clear();
        dirty
            .chunks(self.batch_len())
            .try_for_each(|batch| self.write_back(scope, dataset, &space.dims, batch, Cause::Flush))
    }
}
