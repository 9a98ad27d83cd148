//! Reading chunks from distant storage, in rounds that do not depend on the number of threads.

use h5glass_vfd::{Extent, Flavor};

use super::Chunks;
use super::read::Task;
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

    /// Where its elements are in the file, up to `most` bytes of them.
    pub fn stored_extents(&self, scope: Scope, most: u64) -> Result<Vec<Extent>> {
        let (state, mut extents, mut room) = (self.state.read(), Vec::new(), most);
        let mut add = |address, len: u64| {
            extents.push(scope.extent(Flavor::Draw, (address, len.min(room))));
            room = room.saturating_sub(len.max(1));
            if room > 0 && extents.len() < DISTANT_BATCH { Ok(()) } else { Err(over_limit!("it has enough")) }
        };
        // An error only ends the list.
        let _ = match &state.storage {
            Storage::Contiguous(address) if address.get().is_some() => {
                add(*address, state.space.byte_len(self.ty.size)?)
            }
            Storage::Chunked(chunks) => {
                chunks.index.walk(scope, &mut |_, chunk| add(chunk.address, chunk.len), &mut |_, _, _| Ok(()))
            }
            _ => Ok(()),
        };
        Ok(extents)
    }
}

impl Chunks {
    /// Fetches the filtered chunks of `tasks` a round at a time, and lets `decode` have each round's while the next
    /// travels. Unfiltered ones are fetched by the batch that reads their selected parts.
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
        let places = |round: &[Task]| {
            Vec::from_iter(round.iter().filter_map(|task| task.stored).map(|it| (it.address, it.len)))
        };
        let mut rounds = tasks.chunk_by(fit_together).peekable();
        while let Some(round) = rounds.next() {
            scope.announce(Flavor::Draw, places(round));
            scope.fetch_announced()?;
            let next = rounds.peek().into_iter().flat_map(|next| places(next));
            scope.fetch_ahead(next.map(|place| scope.extent(Flavor::Draw, place)).collect());
            decode(round)?;
        }
        Ok(())
    }
}
