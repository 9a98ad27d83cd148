//! Reading chunks from distant storage, in rounds that do not depend on the number of threads.

use h5glass_vfd::Flavor;

use super::read::Task;
use super::{Chunks, StoredChunk};
use crate::Result;
use crate::data::dataset::{Dataset, Storage};
use crate::store::Scope;

/// So many chunks are looked up together. Small ones would not fill a round otherwise.
pub(super) const DISTANT_BATCH: usize = 1 << 14;

impl Dataset {
    /// Reads every structure of its index of chunks, if it has one.
    pub fn walk_index(&self, scope: Scope) -> Result<()> {
        match &self.state.read().storage {
            Storage::Chunked(chunks) => chunks.index.walk(scope, &mut |_, _| Ok(()), &mut |_, _, _| Ok(())),
            _ => Ok(()),
        }
    }
}

impl Chunks {
    /// Fetches the filtered chunks of `tasks` a round at a time, and lets `decode` have each round's. Unfiltered ones
    /// are fetched by the batch that reads their selected parts.
    pub(super) fn fetch_in_rounds(
        scope: Scope,
        tasks: &[Task],
        mut decode: impl FnMut(&[Task]) -> Result<()>,
    ) -> Result<()> {
        let (len, mut sum) = (|task: &Task| task.stored.map_or(0, |stored| stored.len), 0u64);
        let fit_together = |last: &Task, next: &Task| {
            sum = sum.saturating_add(len(last));
            let fits = sum.saturating_add(len(next)) <= scope.batch_len();
            sum = if fits { sum } else { 0 };
            fits
        };
        tasks.chunk_by(fit_together).try_for_each(|round| {
            let stored = round.iter().filter_map(|task| task.stored);
            scope.announce(Flavor::Draw, stored.map(|StoredChunk { address, len, .. }| (address, len)));
            scope.fetch_announced()?;
            decode(round)
        })
    }
}
