//! The processes that write a file, as the code that serves one process sees them.

use std::sync::Arc;

use h5glass_vfd::Driver;

use super::driver::Replicated;
use super::publish::Publishing;
use super::{Peers, Role};
use crate::Result;
use crate::format::Address;

/// The ranks of a parallel file, or this process alone.
///
/// Code that is not about ranks asks these questions, and never whether there are any.
#[derive(Clone, Debug, Default)]
pub(crate) struct Writers(Option<Arc<Peers>>);

impl Writers {
    pub fn of_ranks(peers: Arc<Peers>) -> Self {
        Self(Some(peers))
    }

    /// For the collective calls.
    #[inline]
    pub fn peers(&self) -> Option<&Peers> {
        self.0.as_deref()
    }

    /// Adds the layers by which the leader does the I/O that all would repeat, and all see each other's writes.
    pub fn replicate(&self, below: Arc<dyn Driver>) -> Arc<dyn Driver> {
        match self.0.clone() {
            Some(peers) => {
                let Some(publishing) = Publishing::over(&below).map(Arc::new) else {
                    return Arc::new(Replicated { below, peers });
                };
                peers.publishing.get_or_init(|| Arc::downgrade(&publishing));
                Arc::new(Replicated { below: publishing, peers })
            }
            None => below,
        }
    }

    /// Whether others write elements straight to the storage, even beside this process's own.
    ///
    /// Then space must exist before it is written, a write may touch nothing but its own bytes, and neither
    /// elements nor what is known of them may be kept back in memory.
    #[inline]
    pub fn share_elements(&self) -> bool {
        self.0.is_some()
    }

    /// Whether this process may choose by itself when to allocate, free, commit or write to another file.
    ///
    /// Ranks make the same changes in the same order, so none may act on what only it knows: its caches, its
    /// handles, or what its own writes have released.
    #[inline]
    pub fn may_act_alone(&self) -> bool {
        self.0.is_none()
    }

    /// Whether this thread is doing what other processes do too, so that its course must not depend on a cache.
    #[inline]
    pub fn act_alike(&self) -> bool {
        self.peers().is_some_and(|peers| peers.role().is_some_and(|role| role != Role::Own))
    }

    /// Whether all are in the current call.
    pub fn are_all_here(&self) -> bool {
        self.may_act_alone() || self.act_alike()
    }

    /// Whether this process writes the metadata.
    pub fn is_leader(&self) -> bool {
        self.peers().is_none_or(Peers::leads)
    }

    /// This process's number, if it is one of several.
    pub fn rank(&self) -> Option<u32> {
        self.peers().map(|peers| peers.rank() as u32)
    }

    /// The time to record for a change, in seconds since 1970.
    pub fn now(&self) -> u32 {
        self.peers().map_or_else(crate::store::seconds_since_1970, Peers::time)
    }

    /// Whether any of those in the current call says so.
    pub fn any(&self, is_so: bool) -> Result<bool> {
        self.peers().filter(|_| self.act_alike()).map_or(Ok(is_so), |peers| peers.any(is_so))
    }

    #[inline]
    pub fn check_may_edit(&self) -> Result<()> {
        match self.peers() {
            Some(peers) if peers.role().is_none() => {
                Err(invalid!("one rank cannot change the file's structure alone"))
            }
            _ => Ok(()),
        }
    }

    /// Fails if a read of `dataset` would miss writes that this process holds.
    #[inline]
    pub fn check_may_read(&self, dataset: Address) -> Result<()> {
        self.peers().map_or(Ok(()), |peers| peers.held.lock().check_readable(dataset))
    }

    /// Fails unless this process is the only one, which `feature` needs.
    pub fn check_alone(&self, feature: &str) -> Result<()> {
        if self.may_act_alone() { Ok(()) } else { Err(unsupported!("a parallel file cannot have {feature}")) }
    }
}
