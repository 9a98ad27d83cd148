//! Reading from chunks.

use std::sync::Arc;

use h5glass_observe::{ChunkUse, Phase};
use h5glass_vfd::Cause;

use super::super::memory::{Sink, Worker};
use super::super::plan::{Part, Plan};
use super::super::sieve::{self, InFile};
use super::super::{DatasetRef, parallel};
use super::{Chunks, StoredChunk};
use crate::format::{Dims, Space};
use crate::{Result, filter, limits};

struct Task<'a> {
    chunk: Dims,
    part: Part<'a>,
    stored: Option<StoredChunk>,
}

impl Chunks {
    pub fn read(&self, dataset: DatasetRef, space: &Space, plan: &Plan, sink: Sink) -> Result<()> {
        let (mut worker, mut tasks) = (Worker::new(dataset.scope), Vec::with_capacity(4));
        dataset.trace_selection(plan, space);
        dataset.check_no_held_writes()?;
        let uses_cache =
            (self.chain.is_some() || !self.cache.lock().is_empty()) && !dataset.scope.acts_alike();
        plan.for_each_chunk(&space.dims, self.shape(), &mut |chunk, part| {
            let cached = uses_cache.then(|| self.cache.lock().get(chunk).map(|cached| cached.bytes.clone()));
            if let Some(bytes) = cached.flatten() {
                dataset.touched(chunk, ChunkUse::Hit);
                return sink.take_part(&part, &bytes, &mut worker);
            }
            tasks.push(Task { chunk: Dims::from_slice(chunk), part, stored: None });
            if tasks.len() == super::BATCH.0 {
                self.read_batch(dataset, space, &mut tasks, sink)
            } else {
                Ok(())
            }
        })?;
        self.read_batch(dataset, space, &mut tasks, sink)
    }

    fn read_batch(
        &self,
        dataset: DatasetRef,
        space: &Space,
        tasks: &mut Vec<Task>,
        sink: Sink,
    ) -> Result<()> {
        limits::spend(tasks.len() as u64)?;
        let (scope, mut cost) = (dataset.scope, 0u64);
        let hold = (scope.read()?, (!tasks.is_empty()).then(|| scope.phase(Phase::Index)));
        for task in tasks.iter_mut() {
            task.stored = self.index.get(scope, &task.chunk)?;
            let is_decoded = task.stored.is_some() && self.chain.is_some();
            dataset.touched(&task.chunk, if is_decoded { ChunkUse::Load } else { ChunkUse::Direct });
            cost = cost.saturating_add(if is_decoded {
                self.cost(1)
            } else {
                task.part.count() * dataset.ty.size as u64
            });
        }
        drop(hold);
        parallel::map(scope, tasks, cost, |Task { chunk, part, stored }, worker| {
            let Some(stored) = *stored else { return sink.repeat(part, dataset.fill_element(), worker) };
            if self.chain_for(chunk, &space.dims).is_none() {
                // Only the bytes that are wanted are read, so there is nothing worth caching.
                let stored = InFile { scope, address: stored.address, overwrite: dataset.overwrite };
                return sieve::read(&stored, part, sink, worker).map_err(|error| self.blame(chunk, error));
            }
            let bytes = self.load(scope, chunk, stored, &space.dims, Cause::UserData)?;
            sink.take_part(part, &bytes, worker)?;
            match part.covers(&space.dims) {
                true => filter::recycle(bytes),
                false => self.cache.lock().offer(chunk, Arc::new(bytes)),
            }
            Ok(())
        })?;
        tasks.clear();
        Ok(())
    }
}
