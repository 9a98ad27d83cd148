//! Writing the chunks of which a call has every element, a batch at a time and past the cache.

use h5glass_vfd::Cause;
use parking_lot::Mutex;

use super::super::memory::{Source, Worker};
use super::super::plan::Part;
use super::super::sieve::{self, InFile, Old};
use super::super::{DatasetRef, reads, threads};
use super::Chunks;
use crate::format::{Address, Dims};
use crate::store::{Overwrite, Scope};
use crate::{Result, filter};

/// A batch of long filtered chunks has so many, for the cores to share, if they fit in so many bytes.
const LEAST_BATCH: (u64, u64) = (8, 256 << 20);

/// Filtered chunks that have their places. One thread writes them while the others encode the next batch.
#[derive(Default)]
pub(super) struct Outbox {
    placed: Mutex<Vec<(Address, Vec<u8>)>>,
    /// The buffers of those that have been written, since new ones would cost a page fault every 4 KiB.
    spare: Mutex<Vec<Vec<u8>>>,
}

impl Outbox {
    /// The index points to these chunks already, so a call that has added any must not end without this.
    pub fn send(&self, scope: Scope) -> Result<()> {
        let placed = std::mem::take(&mut *self.placed.lock());
        for (address, bytes) in placed {
            scope.write_raw(address, &bytes, Cause::UserData, Overwrite::InPlace)?;
            self.spare.lock().push(bytes);
        }
        Ok(())
    }
}

impl Chunks {
    /// How many are written at a time. Two batches of filtered ones are in memory at once.
    pub(super) fn whole_batch_len(&self) -> usize {
        let least = (LEAST_BATCH.1 / self.index.chunk_len).min(LEAST_BATCH.0) as usize;
        if self.chain.is_some() { self.batch_len().div_ceil(2).max(least) } else { self.batch_len() }
    }

    pub(super) fn write_whole(
        &mut self,
        dataset: DatasetRef,
        dims: &[u64],
        chunks: &[(Dims, Part)],
        source: Source,
        outbox: &Outbox,
    ) -> Result<()> {
        self.has_written_whole = true;
        if self.chain.is_none() {
            return self.write_unfiltered(dataset, dims, chunks, source);
        }
        let (scope, is_waiting) = (dataset.scope, !outbox.placed.lock().is_empty());
        let tasks = Vec::from_iter(is_waiting.then_some(None).into_iter().chain(chunks.iter().map(Some)));
        let encoded = threads::map(scope, &tasks, self.encoding_cost(chunks.len()), |task, worker| {
            let Some((chunk, part)) = task else { return outbox.send(scope).map(|()| None) };
            filter::recycle(outbox.spare.lock().pop().unwrap_or_default());
            let run = part.first_run_of_whole().filter(|run| run.len == self.element_count());
            match run.and_then(|run| source.direct(run)) {
                Some(bytes) => self.encode(scope, chunk, bytes, dims),
                None => self.encode(scope, chunk, self.gather(dataset, part, source, worker)?, dims),
            }
            .map(Some)
        })?;
        let encoded = Vec::from_iter(encoded.into_iter().flatten());
        let sizes = chunks
            .iter()
            .zip(&encoded)
            .map(|((chunk, _), (bytes, mask))| (&chunk[..], bytes.len() as u64, *mask));
        let places = self.place(scope, &Vec::from_iter(sizes))?;
        outbox
            .placed
            .lock()
            .extend(places.iter().zip(encoded).map(|((stored, _), (bytes, _))| (stored.address, bytes)));
        Ok(())
    }

    fn write_unfiltered(
        &mut self,
        dataset: DatasetRef,
        dims: &[u64],
        chunks: &[(Dims, Part)],
        source: Source,
    ) -> Result<()> {
        let (scope, len, count) = (dataset.scope, self.index.chunk_len, self.element_count());
        let places =
            self.place(scope, &chunks.iter().map(|(chunk, _)| (&chunk[..], len, 0)).collect::<Vec<_>>())?;
        let tasks: Vec<_> = chunks.iter().zip(places).collect();
        let written =
            threads::map(scope, &tasks, self.cost(chunks.len()), |((chunk, part), (stored, _)), worker| {
                let overwrite = self.overwrite(scope, &dataset, chunk, dims);
                let stored = InFile { scope, address: stored.address, overwrite };
                let is_tile = |run| source.is_direct() && reads::is_tile(run, count, dataset.ty.size as u64);
                if part.first_run_of_whole().is_some_and(|run| !is_tile(run)) {
                    return sieve::write(&stored, part, source, Old::Ignored, worker);
                }
                scope.write_raw(
                    stored.address,
                    self.gather(dataset, part, source, worker)?,
                    Cause::UserData,
                    stored.overwrite,
                )
            });
        written.map(drop).map_err(|error| scope.poison(error))
    }

    fn element_count(&self) -> u64 {
        self.index.chunk_len / self.index.chunking.element_len
    }

    /// A chunk's unfiltered bytes, in the worker's window.
    fn gather<'w>(
        &self,
        dataset: DatasetRef,
        part: &Part,
        source: Source,
        worker: &'w mut Worker,
    ) -> Result<&'w [u8]> {
        let mut bytes = std::mem::take(&mut worker.window);
        if bytes.len() as u64 != self.index.chunk_len || part.count() < self.element_count() {
            dataset.new_elements(dataset.scope, self.element_count(), &mut bytes)?;
        }
        source.give_part(part, &mut bytes, worker)?;
        worker.window = bytes;
        Ok(&worker.window)
    }
}
