//! The store of one rank of a parallel file. All ranks make the same changes, and rank 0 commits them.

use std::sync::atomic::Ordering::Relaxed;

use super::Store;
use crate::Result;
use crate::ranks::{Peers, Role, Step, quick_digest};

impl Store {
    #[inline]
    pub fn peers(&self) -> Option<&Peers> {
        self.settings.peers.as_deref()
    }

    /// Whether this thread is doing what all ranks do, so that its course must not depend on a cache.
    #[inline]
    pub fn acts_alike(&self) -> bool {
        self.peers().is_some_and(|peers| peers.role().is_some_and(|role| role != Role::Own))
    }

    #[inline]
    pub(super) fn check_collective(&self) -> Result<()> {
        match self.peers() {
            Some(peers) if peers.role().is_none() => {
                Err(invalid!("one rank cannot change the file's structure alone"))
            }
            _ => Ok(()),
        }
    }

    /// The time to record for a change.
    pub fn now(&self) -> u32 {
        self.peers().map_or_else(super::seconds_since_1970, Peers::time)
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

    /// The commit. Rank 0 starts it once no rank reads or writes the file any more.
    pub(super) fn commit_as_rank(&self, peers: &Peers) -> Result<()> {
        let (device, syncs, is_together) = (&*self.device, self.settings.syncs, self.acts_alike());
        if is_together {
            device.barrier(syncs)?;
            peers.reach(Step::Written)?;
        }
        self.flush_cache()?;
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
