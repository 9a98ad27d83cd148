//! Choosing the ranks that share a file.

use std::sync::Arc;

use h5glass_vfd::Comm;
#[cfg(feature = "mpio")]
use h5glass_vfd::mpi::ffi::{MPI_Comm, MPI_Info};

use super::{DriverChoice, FileAccessBuilder, Settings};
use crate::plist::common::Supplied;

/// The communicator and hints of the MPI-IO driver. They are copies, which live as long as this value.
#[cfg(feature = "mpio")]
#[derive(Clone, Debug, PartialEq)]
pub struct MpioDriver {
    /// The ranks that share the file.
    pub comm: MPI_Comm,
    /// Hints for MPI-IO.
    pub info: MPI_Info,
    copies: Supplied<h5glass_vfd::MpiCopies>,
}

#[cfg(feature = "mpio")]
impl Eq for MpioDriver {}

// SAFETY: the handles are only names of what `copies` owns, and only unsafe code can use them.
#[cfg(feature = "mpio")]
unsafe impl Send for MpioDriver {}
// SAFETY: as above.
#[cfg(feature = "mpio")]
unsafe impl Sync for MpioDriver {}

/// Parallel files. `docs/parallel.md` says which calls all ranks must make together.
impl FileAccessBuilder {
    /// Shares the file among the ranks of `comm`, which may be [threads](crate::vfd::Threads).
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let path = &dir.path().join("shared.h5");
    /// use h5glass::vfd::{Comm, Threads};
    ///
    /// let write = |comm: Threads| -> h5glass::Result<()> {
    ///     let (rank, mut builder) = (comm.rank(), h5glass::File::with_options());
    ///     builder.fapl().communicator(comm);
    ///     let file = builder.create(path)?;
    ///     let ranks = file.new_dataset::<u64>().shape(3).create("ranks")?;
    ///     ranks.write_slice(&[rank as u64], rank..rank + 1)?;
    ///     file.close()
    /// };
    /// std::thread::scope(|threads| {
    ///     for comm in Threads::group(3) {
    ///         threads.spawn(|| write(comm).unwrap());
    ///     }
    /// });
    /// assert_eq!(h5glass::File::open(path)?.dataset("ranks")?.read_raw::<u64>()?, [0, 1, 2]);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn communicator(&mut self, comm: impl Comm + 'static) -> &mut Self {
        self.driver = Some(DriverChoice::Ranks(Supplied(Arc::new(comm))));
        self
    }

    /// Shares the file among the ranks of an MPI communicator, through MPI-IO.
    #[cfg(feature = "mpio")]
    pub fn mpi(&mut self, comm: &impl h5glass_vfd::mpi::traits::Communicator) -> &mut Self {
        self.communicator(h5glass_vfd::Mpi::new(comm))
    }

    /// The same in hdf5-metno's spelling. All ranks must make the call, since it duplicates `comm`.
    ///
    /// # Soundness
    ///
    /// The handles must be valid, or null. MPI has no way to test one, and Open MPI's are pointers that it follows.
    /// So this would be `unsafe`, were it not that hdf5-metno's is safe and that programs which call it must
    /// compile unchanged. [`mpi`](Self::mpi) takes a borrowed communicator, and is sound.
    #[cfg(feature = "mpio")]
    #[allow(
        clippy::not_unsafe_ptr_arg_deref,
        reason = "hdf5-metno's signature; some MPIs have pointers as handles"
    )]
    pub fn mpio(&mut self, comm: MPI_Comm, info: Option<MPI_Info>) -> &mut Self {
        // SAFETY: MPI checks its handles as far as it can, and the signature leaves the rest to the caller.
        self.driver = Some(match unsafe { h5glass_vfd::MpiCopies::new(comm, info) } {
            Ok(copies) => {
                let (comm, info) = (copies.comm(), copies.info());
                DriverChoice::Named(super::FileDriver::Mpio(MpioDriver {
                    comm,
                    info,
                    copies: Supplied(copies.into()),
                }))
            }
            Err(error) => DriverChoice::Unusable(error.to_string()),
        });
        self
    }

    /// Adds a hint for MPI-IO, such as `striping_unit`. It changes no result.
    pub fn mpi_hint(&mut self, key: &str, value: &str) -> &mut Self {
        self.mpi_hints.push((key.to_owned(), value.to_owned()));
        self
    }
}

type Hints = Vec<(String, String)>;

impl Settings {
    /// The communicator and the hints, if the file is parallel.
    pub(crate) fn ranks(&self) -> Option<(Arc<dyn Comm>, Hints)> {
        match &self.driver {
            DriverChoice::Ranks(comm) => Some((Arc::clone(&comm.0), self.mpi_hints.clone())),
            #[cfg(feature = "mpio")]
            DriverChoice::Named(super::FileDriver::Mpio(MpioDriver { copies, .. })) => {
                Some((Arc::new(copies.0.transport()), [copies.0.hints(), &self.mpi_hints].concat()))
            }
            _ => None,
        }
    }
}
