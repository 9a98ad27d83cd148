//! Reading from chunks.

use std::sync::Arc;

use h5glass_observe::{ChunkUse, Phase};
use h5glass_vfd::Cause;
use smallvec::SmallVec;

use super::super::contiguous::TASK_LEN;
use super::super::memory::{Sink, Worker};
use super::super::plan::{Part, Plan, offset_in};
use super::super::reads::{self, Reads};
use super::super::sieve::{InFile, overhead_of};
use super::super::{DatasetRef, threads};
use super::ahead::DISTANT_BATCH;
use super::places::Places;
use super::{Chunks, StoredChunk};
use crate::format::dataspace::product;
use crate::format::layout::IndexKind;
use crate::format::{Address, Dims, Space};
use crate::store::Scope;
use crate::{Result, filter, limits};

/// More chunks of one call share the leaves of their index anyway.
const FEW_CHUNKS: usize = 8;
/// Shorter rows are unshuffled quicker all at once, and then copied.
const LONG_ROW: u64 = 128;

pub(super) struct Task<'a> {
    chunk: Dims,
    part: Part<'a>,
    pub stored: Option<StoredChunk>,
}

/// A small box lies in no more chunks of a table.
type Tasks<'a> = SmallVec<[Task<'a>; 4]>;

impl Task<'_> {
    /// Into tasks of about `most` elements.
    fn split(self, most: u64) -> impl Iterator<Item = Self> {
        let (pieces, Self { chunk, part, stored }) = (self.part.count().div_ceil(most), self);
        part.split(pieces).into_iter().map(move |part| Self { chunk: chunk.clone(), part, stored })
    }
}

fn stays_as_it_is(scope: Scope) -> bool {
    !scope.is_writable() && !scope.is_swmr_reader() && scope.writers().may_act_alone()
}

impl Chunks {
    pub fn read(&self, dataset: DatasetRef, space: &Space, plan: &Plan, sink: Sink) -> Result<()> {
        let (mut worker, mut tasks) = (Worker::new(dataset.scope), Tasks::new());
        dataset.check_no_held_writes()?;
        let uses_cache =
            (self.chain.is_some() || !self.cache.lock().is_empty()) && !dataset.scope.writers().act_alike();
        let cached = |chunk: &Dims| uses_cache.then(|| self.cached(chunk))?;
        let most = if dataset.scope.is_distant() { DISTANT_BATCH } else { super::BATCH.0 };
        plan.for_each_chunk(&space.dims, self.shape(), &mut |chunk, part| {
            if let Some(bytes) = cached(chunk) {
                dataset.touched(chunk, ChunkUse::Hit);
                return sink.take_part(&part, &bytes, &mut worker);
            }
            tasks.push(Task { chunk: Dims::from_slice(chunk), part, stored: None });
            if tasks.len() == most {
                self.read_batch(dataset, space, &mut tasks, sink, &mut worker)
            } else {
                Ok(())
            }
        })?;
        self.read_batch(dataset, space, &mut tasks, sink, &mut worker)
    }

    fn read_batch(
        &self,
        dataset: DatasetRef,
        space: &Space,
        tasks: &mut Tasks,
        sink: Sink,
        worker: &mut Worker,
    ) -> Result<()> {
        if tasks.is_empty() {
            return Ok(());
        }
        limits::spend(tasks.len() as u64)?;
        let (scope, mut cost) = (dataset.scope, 0u64);
        self.find_all(dataset, space, tasks)?;
        for task in tasks.iter() {
            let is_decoded = task.stored.is_some() && self.chain.is_some();
            dataset.touched(&task.chunk, if is_decoded { ChunkUse::Load } else { ChunkUse::Direct });
            cost = cost.saturating_add(if is_decoded {
                self.cost(1)
            } else {
                task.part.count() * dataset.ty.size as u64
            });
        }
        if scope.is_distant() && self.chain.is_some() {
            Self::fetch_in_rounds(scope, tasks, |round| {
                let read = |task: &Task, worker: &mut Worker| {
                    self.read_group(dataset, space, std::slice::from_ref(task), sink, worker)
                };
                threads::map(scope, round, self.cost(round.len()), read).map(drop)
            })?;
        } else if let [task @ Task { chunk, stored: Some(stored), .. }] = &tasks[..]
            && self.chain.is_some()
            && stays_as_it_is(scope)
            && let Some(bytes) = self.decode_in_streak(dataset, &space.dims, chunk, *stored)?
        {
            self.deliver(task, bytes, self.wanted_again(space, task), sink, worker)?;
        } else if cost <= scope.batch_len() {
            self.read_group(dataset, space, tasks, sink, worker)?;
        } else {
            // Pieces of a chunk that fits in the cache would count as reads that it should spare.
            if self.chain.is_none() && self.index.chunk_len > dataset.access.cache_bytes as u64 {
                let most = TASK_LEN.max(scope.batch_len()).div_ceil(dataset.ty.size as u64);
                *tasks = tasks.drain(..).flat_map(|task| task.split(most)).collect();
            }
            let fitting = (scope.batch_len() * tasks.len() as u64 / cost) as usize;
            let groups = Vec::from_iter(tasks.chunks(fitting.max(1)));
            threads::map(scope, &groups, cost, |group, worker| {
                self.read_group(dataset, space, group, sink, worker)
            })?;
        }
        tasks.clear();
        Ok(())
    }

    #[inline]
    fn find_all(&self, dataset: DatasetRef, space: &Space, tasks: &mut [Task]) -> Result<()> {
        let scope = dataset.scope;
        let _phase = scope.phase(Phase::Index);
        let grid = (tasks.len() <= FEW_CHUNKS && stays_as_it_is(scope)).then(|| self.grid(&space.dims));
        let numbering = grid.as_ref().and_then(|grid| Some((grid, product(grid)?)));
        let number = |grid, task: &Task| offset_in(grid, task.chunk.iter().copied());
        if let Some((grid, _)) = numbering {
            let places = self.places.lock();
            tasks.iter_mut().for_each(|task| task.stored = places.get(number(grid, task)));
            if tasks.iter().all(|task| task.stored.is_some()) {
                return Ok(());
            }
        }
        let _hold = scope.read()?;
        scope.rehearse(tasks, |task| self.index.get(scope, &task.chunk).map(drop))?;
        let mut finder = self.index.finder(scope);
        for task in tasks.iter_mut().filter(|task| task.stored.is_none()) {
            task.stored = finder.get(&task.chunk)?;
            if let Some(((grid, count), stored)) = numbering.zip(task.stored) {
                let mut places = self.places.lock();
                places.add(number(grid, task), stored, count, dataset.access.cache_bytes);
                if places.is_due_for_all(count) {
                    self.find_all_places(scope, grid, &mut places);
                }
            }
        }
        Ok(())
    }

    /// The program has not asked for these chunks, so neither their damage nor the work for them may fail its call.
    #[cold]
    fn find_all_places(&self, scope: Scope, grid: &[u64], places: &mut Places) {
        if scope.is_distant()
            || !matches!(self.index.chunking.index, IndexKind::BTree1 | IndexKind::BTree2 { .. })
        {
            return;
        }
        let note = &mut |chunk: &[u64], stored| {
            if chunk.iter().zip(grid).any(|(at, count)| at >= count) {
                return Err(corrupt!("a chunk lies outside the dataset"));
            }
            places.complete(offset_in(grid, chunk.iter().copied()), stored);
            Ok(())
        };
        _ = scope.limits().enforce(|| self.index.walk(scope, note, &mut |_, _, _| Ok(())));
    }

    /// Reads chunks that are together worth one batch of requests.
    fn read_group(
        &self,
        dataset: DatasetRef,
        space: &Space,
        group: &[Task],
        sink: Sink,
        worker: &mut Worker,
    ) -> Result<()> {
        let scope = dataset.scope;
        let file = InFile { scope, address: Address(0), overwrite: dataset.overwrite };
        let (mut reads, mut filtered, mut filtered_len) =
            (Reads::new(&file, sink), SmallVec::<[_; 4]>::new(), 0);
        for task @ Task { chunk, part, stored } in group {
            let Some(stored) = *stored else {
                sink.repeat(part, dataset.fill_element(), worker)?;
                continue;
            };
            let blame = |error| self.blame(chunk, error);
            if self.chain_for(chunk, &space.dims).is_none() {
                if scope.check_range(stored.address, self.index.chunk_len).is_err() {
                    // The wanted bytes may be there all the same. If not, the error names the chunk.
                    reads::read(&InFile { address: stored.address, ..file }, part, sink, worker)
                        .map_err(blame)?;
                } else if let Some(hits_owed) = self.worth_loading(dataset, space, part, stored) {
                    let bytes = self.load(scope, chunk, stored, &space.dims, Cause::UserData)?;
                    sink.take_part(part, &bytes, worker)?;
                    self.cache.lock().offer(chunk, Arc::new(bytes), hits_owed);
                } else {
                    reads.add(stored.address.0, part, worker)?;
                }
                continue;
            }
            self.spend_on_chunk()
                .and_then(|()| scope.check_range(stored.address, stored.len))
                .map_err(blame)?;
            filtered.push((task, stored));
            // A damaged index may give each chunk the whole file.
            filtered_len += stored.len;
            if filtered_len >= scope.batch_len() {
                self.read_filtered(space, &std::mem::take(&mut filtered), sink, worker)?;
                filtered_len = 0;
            }
        }
        reads.send(worker)?;
        if filtered.is_empty() { Ok(()) } else { self.read_filtered(space, &filtered, sink, worker) }
    }

    /// `Some` if an unfiltered chunk should now be cached, with the hits that it owes for that. Until then, only the bytes
    /// that are wanted are read.
    #[inline]
    fn worth_loading(
        &self,
        dataset: DatasetRef,
        space: &Space,
        part: &Part,
        stored: StoredChunk,
    ) -> Option<u64> {
        let (scope, len) = (dataset.scope, self.index.chunk_len);
        if !(stays_as_it_is(scope) || scope.keeps_elements())
            || scope.is_distant()
            || part.covers(&space.dims)
            || scope.lend_raw(stored.address).is_some()
        {
            return None;
        }
        let size = dataset.ty.size as u64;
        let (wanted, overhead) = (part.count() * size, overhead_of(part, size));
        // One pass in long pieces would otherwise fetch the chunk again just before it is done with it.
        let cost = if wanted >= 4 * overhead { wanted } else { wanted + overhead };
        self.cache.lock().worth_loading(stored.address, len, cost)
    }

    fn read_filtered(
        &self,
        space: &Space,
        tasks: &[(&Task, StoredChunk)],
        sink: Sink,
        worker: &mut Worker,
    ) -> Result<()> {
        let scope = worker.heap.scope;
        let images = scope.read_raw_vecs(tasks.iter().map(|(_, stored)| (stored.address, stored.len)))?;
        for (&(task, stored), image) in tasks.iter().zip(images) {
            let (hits_owed, size) = (self.wanted_again(space, task), sink.plan.file_size());
            let joins_in_place = hits_owed.is_none()
                && sink.is_direct()
                && self.shape().last().is_some_and(|&side| side >= LONG_ROW)
                && self.chain.as_ref().is_some_and(|chain| chain.ends_in_planes(stored.mask, size));
            let stored = StoredChunk { mask: stored.mask | u32::from(joins_in_place), ..stored };
            let bytes = self.decode(scope, image, stored).map_err(|error| self.blame(&task.chunk, error))?;
            if joins_in_place {
                sink.take_planes(&task.part, &bytes)?;
                filter::recycle(bytes);
            } else {
                self.deliver(task, bytes, hits_owed, sink, worker)?;
            }
        }
        Ok(())
    }

    /// `Some` if a filtered chunk should stay after the task, with the hits that it owes for that.
    fn wanted_again(&self, space: &Space, task: &Task) -> Option<u64> {
        match task.part.covers(&space.dims) {
            true => self.cache.lock().worth_keeping_whole(&task.chunk, self.index.chunk_len),
            false => Some(0),
        }
    }

    /// Hands over the task's part of its decoded chunk.
    fn deliver(
        &self,
        task: &Task,
        bytes: Vec<u8>,
        hits_owed: Option<u64>,
        sink: Sink,
        worker: &mut Worker,
    ) -> Result<()> {
        sink.take_part(&task.part, &bytes, worker)?;
        match hits_owed {
            Some(owed) => self.cache.lock().offer(&task.chunk, Arc::new(bytes), owed),
            None => filter::recycle(bytes),
        }
        Ok(())
    }
}
