//! Writing the chunks of which a call has every element, a batch at a time and past the cache.

use h5glass_vfd::Cause;
use parking_lot::Mutex;

use super::super::memory::{Source, Worker};
use super::super::plan::{Part, Span};
use super::super::sieve::{self, InFile, Old, WINDOW_LEN};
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

/// An unfiltered chunk that has its place.
#[derive(Clone, Copy)]
struct Placed<'a> {
    part: &'a Part<'a>,
    /// Its first run in memory. `None` at an edge of the dataset.
    run: Option<Span>,
    /// Whether memory has just the bytes to store.
    is_ready: bool,
    address: Address,
    overwrite: Overwrite,
    is_new: bool,
}

impl Placed<'_> {
    /// Whether one request can write it and `next`. Each has `len` bytes.
    fn goes_with(&self, next: &Self, len: u64) -> bool {
        let kind = |chunk: &Self| (chunk.is_ready, chunk.overwrite, chunk.is_new);
        let follows = |(own, next): (Span, Span)| !self.is_ready || own.memory + own.len == next.memory;
        self.address.plus(len) == next.address
            && kind(self) == kind(next)
            && self.run.zip(next.run).is_some_and(follows)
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
                None => {
                    self.encode(scope, chunk, self.gather(dataset, [part].into_iter(), source, worker)?, dims)
                }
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
        let placed = Vec::from_iter(chunks.iter().zip(places).map(|((chunk, part), (stored, is_new))| {
            let (run, overwrite) = (part.first_run_of_whole(), self.overwrite(scope, &dataset, chunk, dims));
            let is_ready = source.is_direct() && run.is_some_and(|run| run.len == count);
            Placed { part, run, is_ready, address: stored.address, overwrite, is_new }
        }));
        let in_window = (WINDOW_LEN / len).max(1) as usize;
        let neighbours = placed.chunk_by(|chunk, next| chunk.goes_with(next, len));
        let requests = Vec::from_iter(
            neighbours.flat_map(|all| all.chunks(if all[0].is_ready { all.len() } else { in_window })),
        );
        // The kernel lets one thread at a time write to a file, so the others help only with copying.
        let cost = self.cost(placed.iter().filter(|chunk| !chunk.is_ready).count());
        let written = threads::map(scope, &requests, cost, |request, worker| {
            let Placed { part, run, is_ready, address, overwrite, .. } = request[0];
            let all =
                run.filter(|_| is_ready).map(|run| Span::run(0, run.memory, count * request.len() as u64));
            let is_tile = |run| source.is_direct() && reads::is_tile(run, count, dataset.ty.size as u64);
            let bytes = match all.and_then(|all| source.direct(all)) {
                Some(bytes) => bytes,
                None if request.len() == 1 && run.is_some_and(|run| !is_tile(run)) => {
                    return sieve::write(
                        &InFile { scope, address, overwrite },
                        part,
                        source,
                        Old::Ignored,
                        worker,
                    );
                }
                None => self.gather(dataset, request.iter().map(|chunk| chunk.part), source, worker)?,
            };
            scope.write_raw(address, bytes, Cause::UserData, overwrite)
        });
        written.map(drop).map_err(|error| scope.poison(error))
    }

    fn element_count(&self) -> u64 {
        self.index.chunk_len / self.index.chunking.element_len
    }

    /// The unfiltered bytes of chunks, end to end in the worker's window.
    fn gather<'p, 'w>(
        &self,
        dataset: DatasetRef,
        parts: impl ExactSizeIterator<Item = &'p Part<'p>> + Clone,
        source: Source,
        worker: &'w mut Worker,
    ) -> Result<&'w [u8]> {
        let (mut bytes, chunk_len) = (std::mem::take(&mut worker.window), self.index.chunk_len as usize);
        let (count, len) = (self.element_count(), parts.len() * chunk_len);
        if bytes.len() < len || parts.clone().any(|part| part.count() < count) {
            dataset.new_elements(dataset.scope, parts.len() as u64 * count, &mut bytes)?;
        }
        for (part, chunk) in parts.zip(bytes.chunks_exact_mut(chunk_len)) {
            source.give_part(part, chunk, worker)?;
        }
        worker.window = bytes;
        Ok(&worker.window[..len])
    }
}
