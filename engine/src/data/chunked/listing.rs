//! Listing the stored chunks.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::StoredChunk;
use super::raw::chunks_of;
use crate::data::DatasetRef;
use crate::format::Dims;
use crate::{Result, limits};

/// So many more chunks are listed than the first question needs.
const SPARE_CHUNKS: usize = 64;

/// Stored chunks with their first elements, in the index's order from its start.
#[derive(Clone)]
pub(crate) struct FirstChunks {
    pub chunks: Arc<[(Dims, StoredChunk)]>,
    pub is_all: bool,
}

/// What is known of the stored chunks in one generation of the file.
#[derive(Clone, Default)]
pub(super) struct Known {
    generation: Option<u64>,
    listed: Option<FirstChunks>,
}

impl DatasetRef<'_> {
    /// Visits each stored chunk with its first element. Returns whether it came to the end.
    fn walk_chunks(
        self,
        mut visit: impl FnMut(Dims, StoredChunk) -> Result<ControlFlow<()>>,
    ) -> Result<bool> {
        let state = self.state.read();
        let (chunks, mut has_stopped, _hold) = (chunks_of(&state)?, false, self.scope.read()?);
        let mut note = |chunk: &[u64], stored| {
            has_stopped = chunks.starts_inside(chunk, &state.space.dims)
                && visit(chunks.origin(chunk), stored)?.is_break();
            if has_stopped { Err(invalid!("the walk has been stopped")) } else { Ok(()) }
        };
        let walked = chunks.index.walk(self.scope, &mut note, &mut |_, _, _| Ok(()));
        if has_stopped { Ok(false) } else { walked.map(|()| true) }
    }

    /// At most so many chunks, and whether those are known to be all.
    fn first_chunks(self, most: usize) -> Result<(Vec<(Dims, StoredChunk)>, bool)> {
        let (mut first, mut listing) = (Vec::new(), limits::Listing::of("chunks"));
        let is_all = self.walk_chunks(|origin, stored| {
            listing.add(size_of::<(Dims, StoredChunk)>())?;
            first.push((origin, stored));
            Ok(if first.len() < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok((first, is_all))
    }

    /// Each stored chunk with its first element, in the index's order.
    pub fn chunks(self) -> Result<Vec<(Dims, StoredChunk)>> {
        self.settle()?;
        self.check_no_held_writes()?;
        Ok(self.first_chunks(usize::MAX)?.0)
    }

    fn known(self) -> Result<Known> {
        self.settle()?;
        self.check_no_held_writes()?;
        let generation = Some(self.scope.generation()).filter(|_| !self.scope.is_swmr_reader());
        let known = chunks_of(&self.state.read())?.known.lock().clone();
        let is_current = generation.is_some() && known.generation == generation;
        Ok(if is_current { known } else { Known { generation, ..Known::default() } })
    }

    fn remember(self, known: Known) -> Result<()> {
        if known.generation.is_some() {
            *chunks_of(&self.state.read())?.known.lock() = known;
        }
        Ok(())
    }

    /// At least so many chunks, or all. The first question lists little more, and the next lists all for the rest.
    pub fn listed_chunks(self, least: usize) -> Result<FirstChunks> {
        let known = self.known()?;
        let most = match known.listed {
            Some(listed) if listed.is_all || listed.chunks.len() >= least => return Ok(listed),
            // Distant storage fetches a whole index in as few rounds as its start.
            None if !self.scope.is_distant() => least.saturating_add(SPARE_CHUNKS),
            _ => usize::MAX,
        };
        let (chunks, is_all) = self.first_chunks(most)?;
        let listed = FirstChunks { chunks: chunks.into(), is_all };
        self.remember(Known { listed: Some(listed.clone()), ..known }).map(|()| listed)
    }
}
