//! How many chunks are stored and how long they are, kept current while chunks are written.

use super::raw::chunks_of;
use super::{Chunks, StoredChunk};
use crate::data::DatasetRef;
use crate::format::Dims;
use crate::store::Scope;
use crate::{Result, limits};

#[derive(Clone, Default)]
pub(super) struct Tally {
    count: usize,
    bytes: u64,
    /// The shape that it was taken in, if there were chunks beyond that, which growing would bring in.
    only_for: Option<Dims>,
}

impl Tally {
    /// Notes that a chunk inside the shape now has `len` bytes.
    pub fn replace(&mut self, old: Option<StoredChunk>, len: u64) {
        self.count += usize::from(old.is_none());
        self.bytes = self.bytes.saturating_sub(old.map_or(0, |old| old.len)).saturating_add(len);
    }
}

impl Chunks {
    /// `note` hears of each chunk, if the index must be walked.
    fn tally(&self, scope: Scope, dims: &[u64], mut note: impl FnMut() -> Result<()>) -> Result<Tally> {
        let is_current = |tally: &Tally| tally.only_for.as_ref().is_none_or(|old| **old == *dims);
        if let Some(tally) = self.tally.lock().clone().filter(is_current) {
            return Ok(tally);
        }
        let (_hold, mut tally) = (scope.read()?, Tally::default());
        let mut add = |chunk: &[u64], stored: StoredChunk| {
            let is_inside = self.starts_inside(chunk, dims);
            tally.count += usize::from(is_inside);
            // As in libhdf5, the space that an implicit index has beyond the shape does not count.
            if is_inside || !self.is_implicit() {
                tally.bytes = tally.bytes.saturating_add(stored.len);
            }
            if is_inside {
                return note();
            }
            tally.only_for.get_or_insert_with(|| dims.into());
            Ok(())
        };
        self.index.walk(scope, &mut add, &mut |_, _, _| Ok(()))?;
        *self.tally.lock() = (!scope.is_swmr_reader()).then(|| tally.clone());
        Ok(tally)
    }

    pub fn storage_size(&self, scope: Scope, dims: &[u64]) -> Result<u64> {
        Ok(self.tally(scope, dims, || Ok(()))?.bytes)
    }
}

impl DatasetRef<'_> {
    pub fn chunk_count(self) -> Result<usize> {
        self.settle()?;
        self.check_no_held_writes()?;
        let (state, mut listing) = (self.state.read(), limits::Listing::of("chunks"));
        Ok(chunks_of(&state)?.tally(self.scope, &state.space.dims, || listing.add(0))?.count)
    }
}
