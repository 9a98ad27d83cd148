//! Collective operations, built on a [`Comm`]'s messages.

mod algorithms;
mod message;
mod post;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use parking_lot::Mutex;

use self::message::Operation;
use self::post::Post;
use super::Comm;

/// How [`Team::reduce`] combines numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The largest.
    Max,
    /// The sum, which wraps around.
    Sum,
}

/// What one rank has sent to the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// How many messages.
    pub messages: u64,
    /// Their bytes, with 13 of the team's own in each.
    pub bytes: u64,
}

/// One rank's part in a series of collective operations, none of which can hang.
///
/// All ranks must call the same operations in the same order. Once one has failed, so do all later ones:
///
/// | Kind of error | Cause |
/// |---|---|
/// | [`TimedOut`](io::ErrorKind::TimedOut) | A rank heard nothing for the timeout. The error names the absent ranks, and they get it too when they come |
/// | [`ConnectionAborted`](io::ErrorKind::ConnectionAborted) | A rank dropped its team before this operation |
/// | [`InvalidInput`](io::ErrorKind::InvalidInput) | Ranks called different operations, or one named a rank that does not exist |
///
/// Dropping a team waits for nobody. [`Threads`](super::Threads) has an example.
pub struct Team {
    comm: Arc<dyn Comm>,
    post: Mutex<Post>,
}

impl Team {
    /// Forms a team on a duplicate of `comm`. All ranks must call it.
    pub fn new(comm: &dyn Comm, timeout: Duration) -> io::Result<Self> {
        let comm = comm.duplicate(timeout)?;
        let team = Self { post: Mutex::new(Post::new(comm.clone(), timeout)), comm };
        // A late rank may get its duplicate after the others have given up on theirs.
        team.barrier().map(|()| team)
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.comm.rank()
    }

    /// How many ranks there are.
    pub fn size(&self) -> usize {
        self.comm.size()
    }

    /// The team's own communicator.
    pub fn comm(&self) -> &dyn Comm {
        &*self.comm
    }

    /// What this rank has sent for the team so far.
    pub fn traffic(&self) -> Traffic {
        self.post.lock().traffic
    }

    /// Waits until all ranks have called it.
    pub fn barrier(&self) -> io::Result<()> {
        self.post.lock().run(Operation::Barrier, algorithms::barrier)
    }

    /// Replaces each of `values` with the combination of all ranks' values in that place.
    pub fn reduce(&self, values: &mut [u64], reduction: Reduction) -> io::Result<()> {
        let (operation, combine): (_, fn(u64, u64) -> u64) = match reduction {
            Reduction::Max => (Operation::Max, u64::max),
            Reduction::Sum => (Operation::Sum, u64::wrapping_add),
        };
        self.post.lock().run(operation, |post| algorithms::reduce(post, values, combine))
    }

    /// Returns the `bytes` of the rank `root`. A rank need not wait for those that come after it in the tree.
    pub fn broadcast(&self, root: usize, bytes: Vec<u8>) -> io::Result<Vec<u8>> {
        self.post.lock().run(Operation::Broadcast, |post| algorithms::broadcast(post, root, bytes))
    }

    /// Returns every rank's `bytes`, in order of rank.
    pub fn all_gather(&self, bytes: Vec<u8>) -> io::Result<Vec<Vec<u8>>> {
        self.post.lock().run(Operation::Gather, |post| algorithms::all_gather(post, bytes))
    }

    /// Returns the sum of the lower ranks' values, which wraps around.
    pub fn exclusive_sum(&self, value: u64) -> io::Result<u64> {
        self.post.lock().run(Operation::Scan, |post| algorithms::scan(post, value, u64::wrapping_add))
    }

    /// Returns the largest of the lower ranks' values, or 0.
    pub fn exclusive_max(&self, value: u64) -> io::Result<u64> {
        self.post.lock().run(Operation::Scan, |post| algorithms::scan(post, value, u64::max))
    }

    /// Sends each message to its rank, which may be this one, and returns those for this rank with their senders.
    ///
    /// They are sorted by sender, and those of one sender stay in order. No rank needs to know who sends to it.
    pub fn exchange(&self, messages: Vec<(usize, Vec<u8>)>) -> io::Result<Vec<(usize, Vec<u8>)>> {
        self.post.lock().run(Operation::Exchange, |post| algorithms::exchange(post, messages))
    }

    /// Returns the seconds to add to this rank's [clock](Comm::clock) to get rank 0's.
    pub fn clock_offset(&self) -> io::Result<f64> {
        self.post.lock().run(Operation::Clocks, |post| algorithms::clock_offset(post, &*self.comm))
    }
}

impl fmt::Debug for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Team").field(&self.comm).finish()
    }
}
