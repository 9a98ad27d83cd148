//! The store of one rank of a parallel file. All ranks make the same changes, and rank 0 commits them.

use std::sync::atomic::Ordering::Relaxed;

use super::Store;
use crate::Result;
use crate::ranks::{Peers, Role, Step, Writers, quick_digest};

impl Store {
    #[inline]
    pub fn writers(&self) -> &Writers {
        &self.settings.writers
    }

    /// A digest that is the same on all ranks as long as they have made the same changes.
    pub fn state(&self) -> u64 {
        quick_digest(
            &self.writable.then(|| [self.generation(), self.committed_changes.load(Relaxed), self.end()]),
        )
    }

    pub fn holds_raw(&self) -> bool {
        self.device.holds_raw.load(Relaxed)
    }

    /// Notes that other ranks may write to any allocated space, so that none is taken to hold zeros.
    pub fn count_all_as_written(&self) {
        self.device.physical_end.fetch_max(self.end(), Relaxed);
    }

    /// Moves all changes from the cache and the overlay to the file.
    pub(super) fn commit_changes(&self) -> Result<()> {
        match self.writers().peers() {
            Some(peers) => self.commit_as_rank(peers),
            None => self.flush_cache().and_then(|()| self.apply_overlay()),
        }
    }

    /// Rank 0 starts it once no rank reads or writes the file any more.
    fn commit_as_rank(&self, peers: &Peers) -> Result<()> {
        let (device, syncs, is_together) = (&*self.device, self.settings.syncs, self.writers().act_alike());
        // This may have to load the superblock, which rank 0 is about to mark.
        self.flush_cache()?;
        if is_together {
            device.barrier(syncs)?;
            peers.reach(Step::Written)?;
        }
        if peers.leads() {
            let _own = peers.take_role(Role::Own);
            device.physical_end.store(device.driver.len()?.saturating_sub(self.base()), Relaxed);
            self.apply_overlay()?;
            device.flush()?;
        }
        if is_together {
            peers.reach(Step::Committed)?;
        }
        if !peers.leads() {
            device.barrier(syncs)?;
            self.start_next_commit(&mut device.uncommitted.write());
        }
        Ok(())
    }
}
