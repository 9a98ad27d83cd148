//! Ranks that are the processes of an MPI job.

mod channel;
mod copies;
mod error;
mod file;
mod file_system;
mod hints;
mod library;
mod name;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use std::{fmt, io};

use ::mpi::ffi::{self, MPI_Comm};
use ::mpi::traits::Communicator;

use self::channel::Channel;
pub use self::copies::MpiCopies;
use self::error::check;
pub use self::hints::mpi_hints;
use self::library::{Library, poll};
use super::{Comm, check_rank};
use crate::{Access, Driver};

/// One rank of an MPI communicator. Its files go through MPI-IO.
///
/// Calls are errors after `MPI_Finalize`, after the program has freed the communicator, and on a thread that
/// MPI's thread level forbids. All calls into MPI take turns, so `MPI_THREAD_SERIALIZED` is enough for any thread,
/// provided that the program makes none of its own at the same time.
///
/// ```no_run
/// use h5glass_vfd::{Mpi, Team, mpi};
/// use std::time::Duration;
///
/// let universe = mpi::initialize().unwrap();
/// let team = Team::new(&Mpi::new(&universe.world()), Duration::from_secs(60))?;
/// let greeting = team.broadcast(0, b"hello".to_vec())?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Mpi {
    rank: usize,
    size: usize,
    /// Or why the communicator is of no use.
    ticket: Result<Arc<Ticket>, String>,
}

/// The number of a [`Channel`] in the [`Library`], which keeps it for as long as MPI needs its buffers.
struct Ticket(u64);

impl Drop for Ticket {
    fn drop(&mut self) {
        Library::retire(self.0);
    }
}

impl Mpi {
    /// Uses the program's communicator, which must not be freed before its last use. This call is not collective.
    pub fn new(comm: &impl Communicator) -> Self {
        // SAFETY: the handle is that of a live communicator.
        unsafe { Self::from_raw(comm.as_raw()) }
    }

    /// The same for a handle. If it is null or an intercommunicator, each use is an error.
    ///
    /// # Safety
    ///
    /// `comm` must be a valid handle during this call.
    pub unsafe fn from_raw(comm: MPI_Comm) -> Self {
        let adopt = || {
            let mut library = Library::enter()?;
            let (mut is_inter, mut rank, mut size) = (0, 0, 0);
            // SAFETY: the caller vouches for the handle, and the pointers are to locals.
            unsafe {
                if comm == ffi::RSMPI_COMM_NULL {
                    return Err(io::Error::other("the communicator is MPI_COMM_NULL"));
                }
                check(ffi::MPI_Comm_test_inter(comm, &mut is_inter))?;
                check(ffi::MPI_Comm_rank(comm, &mut rank))?;
                check(ffi::MPI_Comm_size(comm, &mut size))?;
            }
            if is_inter != 0 {
                return Err(io::Error::other("an intercommunicator cannot share a file"));
            }
            // SAFETY: as above.
            let freed: Arc<AtomicBool> = unsafe { library.watch(comm) }?;
            let ticket = Ticket(library.add(Channel::borrowed(comm, freed)));
            Ok(Self { rank: rank as usize, size: size as usize, ticket: Ok(Arc::new(ticket)) })
        };
        adopt().unwrap_or_else(|error| Self { rank: 0, size: 1, ticket: Err(error.to_string()) })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Channel) -> io::Result<T>) -> io::Result<T> {
        let ticket =
            self.ticket.as_ref().map_err(|why| io::Error::new(io::ErrorKind::InvalidInput, why.clone()))?;
        work(Library::enter()?.channel(ticket.0)?)
    }
}

fn mpi_tag(tag: u32) -> io::Result<i32> {
    i16::try_from(tag)
        .map(i32::from)
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidInput, format!("the tag {tag} is over 32,767")))
}

impl Comm for Mpi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn duplicate(&self, patience: Duration) -> io::Result<Arc<dyn Comm>> {
        Library::enter()?.sweep();
        let channel = self.with(|channel| channel.duplicate(self.size, patience))?;
        let ticket = Arc::new(Ticket(Library::enter()?.add(channel)));
        let copy = Self { ticket: Ok(ticket), ..*self };
        match poll(patience, || copy.with(|channel| Ok(channel.is_formed()?.then_some(())))) {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(io::Error::new(
                error.kind(),
                format!("not all of the {} ranks came within {patience:?}", self.size),
            )),
            result => result.map(|()| Arc::new(copy) as _),
        }
    }

    fn send(&self, to: usize, tag: u32, bytes: Vec<u8>) -> io::Result<()> {
        let tag = check_rank(to, self.size).and_then(|()| mpi_tag(tag))?;
        self.with(|channel| channel.send(to, tag, bytes))
    }

    fn receive(&self, from: Option<usize>, tag: u32, patience: Duration) -> io::Result<(usize, Vec<u8>)> {
        let tag = from.map_or(Ok(()), |from| check_rank(from, self.size)).and_then(|()| mpi_tag(tag))?;
        if from.is_none()
            && !patience.is_zero()
            && let Some(answer) = self.with(|channel| channel.try_answer(tag))?
        {
            return Ok(answer);
        }
        poll(patience, || self.with(|channel| channel.try_receive(from, Some(tag))))
    }

    fn finish_sending(&self, patience: Duration) -> io::Result<()> {
        poll(patience, || self.with(|channel| Ok(channel.has_sent_all()?.then_some(()))))
    }

    fn open(&self, path: &Path, access: Access, hints: &[(String, String)]) -> io::Result<Arc<dyn Driver>> {
        Ok(Arc::new(file::MpiFile::open(path, access, hints)?))
    }

    fn local_path<'a>(&self, path: &'a Path) -> &'a Path {
        name::split_prefix(path).1
    }

    fn process_rank(&self) -> Option<usize> {
        let (_library, mut rank) = (Library::enter().ok()?, 0);
        // SAFETY: MPI is running, and the pointer is to a local.
        check(unsafe { ffi::MPI_Comm_rank(ffi::RSMPI_COMM_WORLD, &mut rank) }).ok().map(|()| rank as usize)
    }

    fn abort(&self) {
        if let Ok(_library) = Library::enter() {
            // SAFETY: MPI is running, and this thread may call it.
            unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, 1) };
        }
        // The launcher ends a job that has lost a process.
        std::process::abort();
    }
}

impl fmt::Debug for Mpi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mpi").field("rank", &self.rank).field("size", &self.size).finish()
    }
}
