//! A program that reads one compressed chunk after another would keep only one core busy. So the others decode the
//! chunks that it is likely to want next.

use std::thread::{self, ThreadId};

use h5glass_vfd::Cause;

use super::super::plan::{coords_in, offset_in};
use super::super::{DatasetRef, threads};
use super::{Chunks, StoredChunk};
use crate::filter::Chain;
use crate::format::dataspace::product;
use crate::{Limits, Result, filter, pool};

/// The work that makes waking a thread worth it.
const LEAST_COST: u64 = 4 << 20;

/// Calls of one thread that each needed one chunk, with even steps between them in the grid's row-major order.
#[derive(Default)]
pub(super) struct Streak {
    thread: Option<ThreadId>,
    last: u64,
    step: u64,
    /// How many steps were as foreseen.
    len: usize,
    /// The next one is last. They stay out of the cache, where they would push out chunks that are in use.
    ready: Vec<(StoredChunk, Vec<u8>)>,
}

impl Streak {
    pub fn bytes(&self) -> usize {
        self.ready.iter().map(|(_, bytes)| bytes.len()).sum()
    }

    /// Notes a call for the chunk `number`, and returns that if it is ready.
    fn advance(&mut self, number: u64, stored: StoredChunk) -> Option<Vec<u8>> {
        let (thread, step) = (Some(thread::current().id()), number.wrapping_sub(self.last));
        self.len = if (self.thread, self.step) == (thread, step) && step != 0 { self.len + 1 } else { 0 };
        (self.thread, self.last, self.step) = (thread, number, step);
        let found = self.ready.pop_if(|(ready, _)| *ready == stored);
        if found.is_none() {
            self.ready.drain(..).for_each(|(_, bytes)| filter::recycle(bytes));
        }
        found.map(|(_, bytes)| bytes)
    }
}

impl Chunks {
    /// Decodes the only chunk that a call lacks, if that is part of a streak. The file must not change.
    pub(super) fn decode_in_streak(
        &self,
        dataset: DatasetRef,
        dims: &[u64],
        chunk: &[u64],
        stored: StoredChunk,
    ) -> Result<Option<Vec<u8>>> {
        let scope = dataset.scope;
        // A guess must not use up a call's limits, or run a filter that could notice.
        let may_guess = self.chain.as_ref().is_some_and(Chain::only_compresses)
            && Limits::default().are_within(scope.limits());
        let grid = self.grid(dims);
        let Some(count) = product(&grid).filter(|_| may_guess) else { return Ok(None) };
        let (mut streak, number) = (self.streak.lock(), offset_in(&grid, chunk.iter().copied()));
        if let ready @ Some(_) = streak.advance(number, stored) {
            return Ok(ready);
        }
        let (step, len) = (streak.step, streak.len);
        drop(streak);
        let helpers = if len > 0 { threads::most_helpers(scope, u64::MAX) } else { 0 };
        let Some(helpers) = (helpers > 0).then(|| helpers.min(pool::size())).filter(|&it| it > 0) else {
            return Ok(None);
        };
        // No more are guessed than were right, so at most half of the work is in vain.
        let guesses = ((helpers + 1) * LEAST_COST.div_ceil(self.cost(1)) as usize - 1)
            .min(dataset.access.cache_bytes / self.index.chunk_len as usize)
            .min(len);
        let numbers = std::iter::successors(Some(number), |number| Some(number.wrapping_add(step)));
        let mut chunks = vec![(chunk.into(), stored)];
        for next in numbers.skip(1).take(guesses).take_while(|&number| number < count) {
            let chunk = coords_in(&grid, next);
            if !self.cache.lock().contains(&chunk) {
                chunks.extend(self.look_up(scope, &chunk).ok().flatten().map(|stored| (chunk, stored)));
            }
        }
        // A fault in a guess shows when the program comes to that chunk.
        let mut decoded = threads::map(scope, &chunks, self.cost(chunks.len()), |(chunk, stored), _| {
            Ok(self.load(scope, chunk, *stored, dims, Cause::UserData))
        })?;
        let ready = chunks[1..].iter().zip(decoded.drain(1..)).rev();
        self.streak.lock().ready =
            ready.filter_map(|((_, stored), bytes)| Some((*stored, bytes.ok()?))).collect();
        decoded.pop().transpose()
    }
}
