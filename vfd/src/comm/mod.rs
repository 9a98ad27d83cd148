//! The ranks of a parallel job: how they reach each other, and what they do together.

#[cfg(feature = "mpio")]
mod mpi;
mod team;
mod threads;

use std::fmt::Debug;
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

#[cfg(feature = "mpio")]
pub use self::mpi::{Mpi, MpiCopies, mpi_hints};
pub use self::team::{Reduction, Team, Traffic};
pub use self::threads::Threads;
use crate::{Access, Driver};

/// One rank's means of reaching the others and their common files.
///
/// It only carries messages. [`Team`] builds the collective operations on it. [`Threads`] has all ranks in one
/// process, and `Mpi`, with the feature `mpio`, has them in an MPI job.
pub trait Comm: Send + Sync + Debug {
    /// This rank's number, from 0.
    fn rank(&self) -> usize;

    /// How many ranks there are.
    fn size(&self) -> usize;

    /// Makes a communicator of the same ranks whose messages never mix with this one's. All ranks must call it.
    ///
    /// The error's kind is [`TimedOut`](io::ErrorKind::TimedOut) if one has not within `patience`.
    fn duplicate(&self, patience: Duration) -> io::Result<Arc<dyn Comm>>;

    /// Sends a message of any length, without waiting. Those with one sender, receiver and tag stay in order.
    ///
    /// Tags up to 32,767 work everywhere. A [`Team`] uses that last one.
    fn send(&self, to: usize, tag: u32, bytes: Vec<u8>) -> io::Result<()>;

    /// Takes the next message with `tag` from one rank or from any, and returns its sender too.
    ///
    /// The error's kind is [`TimedOut`](io::ErrorKind::TimedOut) if none comes within `patience`.
    fn receive(&self, from: Option<usize>, tag: u32, patience: Duration) -> io::Result<(usize, Vec<u8>)>;

    /// Opens a file for this rank alone, with hints such as `striping_unit`. The engine does not lock it.
    fn open(&self, path: &Path, access: Access, hints: &[(String, String)]) -> io::Result<Arc<dyn Driver>>;

    /// What the operating system calls the file that [`open`](Self::open) knows as `path`.
    fn local_path<'a>(&self, path: &'a Path) -> &'a Path {
        path
    }

    /// Ends the job, so that no rank is left waiting.
    fn abort(&self);

    /// Waits until all that was sent can arrive without further calls by this rank.
    ///
    /// The error's kind is [`TimedOut`](io::ErrorKind::TimedOut) if that takes longer than `patience`.
    fn finish_sending(&self, _patience: Duration) -> io::Result<()> {
        Ok(())
    }

    /// If each rank is a process, this one's rank in the whole job, of which the communicator may be a part.
    fn process_rank(&self) -> Option<usize> {
        None
    }

    /// Seconds on this rank's clock, which never goes back and may start anywhere.
    fn clock(&self) -> f64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_secs_f64()
    }
}

fn check_rank(rank: usize, size: usize) -> io::Result<()> {
    if rank < size {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::InvalidInput, format!("there is no rank {rank} among {size}")))
}

/// Such as "rank 3" or "ranks 1, 2 and 5".
fn name_ranks(ranks: &[usize]) -> String {
    const MOST_NAMED: usize = 16;
    let list = |ranks: &[usize]| ranks.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    match ranks {
        [] => "no rank".into(),
        [only] => format!("rank {only}"),
        [first @ .., last] if ranks.len() <= MOST_NAMED => format!("ranks {} and {last}", list(first)),
        _ => format!("ranks {} and {} more", list(&ranks[..MOST_NAMED]), ranks.len() - MOST_NAMED),
    }
}
