//! Copies of a program's handles, which stay valid after it has freed its own.

use std::io;

use ::mpi::ffi::{self, MPI_Comm, MPI_Info};

use super::error::check;
use super::library::Library;
use super::{Mpi, mpi_hints};

/// A duplicate of a communicator and of an `MPI_Info`. Both are freed with it.
#[derive(Debug)]
pub struct MpiCopies {
    comm: MPI_Comm,
    info: MPI_Info,
    hints: Vec<(String, String)>,
}

// SAFETY: handles belong to the process, and are used only by threads that `Library::enter` admits.
unsafe impl Send for MpiCopies {}
// SAFETY: as above.
unsafe impl Sync for MpiCopies {}

impl MpiCopies {
    /// Duplicates the handles. All ranks of `comm` must call it.
    ///
    /// # Safety
    ///
    /// The handles must be valid or null.
    pub unsafe fn new(comm: MPI_Comm, info: Option<MPI_Info>) -> io::Result<Self> {
        // SAFETY: the caller vouches for the handles, and the pointers are to fields of a local.
        unsafe {
            let (no_comm, no_info) = (ffi::RSMPI_COMM_NULL, ffi::RSMPI_INFO_NULL);
            if comm == no_comm {
                return Err(io::Error::new(io::ErrorKind::InvalidInput, "the communicator is MPI_COMM_NULL"));
            }
            let info = info.unwrap_or(no_info);
            let mut copies = Self { comm: no_comm, info: no_info, hints: mpi_hints(info)? };
            let library = Library::enter()?;
            let mut copied = check(ffi::MPI_Comm_dup(comm, &mut copies.comm));
            if info != no_info {
                copied = copied.and_then(|()| check(ffi::MPI_Info_dup(info, &mut copies.info)));
            }
            drop(library);
            copied.map(|()| copies)
        }
    }

    /// The communicator.
    pub fn comm(&self) -> MPI_Comm {
        self.comm
    }

    /// The info, which may be `MPI_INFO_NULL`.
    pub fn info(&self) -> MPI_Info {
        self.info
    }

    /// Its keys and values.
    pub fn hints(&self) -> &[(String, String)] {
        &self.hints
    }

    /// This rank of the communicator.
    pub fn transport(&self) -> Mpi {
        // SAFETY: the handle is valid until `self` is dropped.
        unsafe { Mpi::from_raw(self.comm) }
    }
}

impl Drop for MpiCopies {
    fn drop(&mut self) {
        // Where MPI may not be called, it frees them itself at its end.
        let Ok(_library) = Library::enter() else { return };
        // SAFETY: the handles are ours, and are freed once.
        unsafe {
            if self.comm != ffi::RSMPI_COMM_NULL {
                ffi::MPI_Comm_free(&mut self.comm);
            }
            if self.info != ffi::RSMPI_INFO_NULL {
                ffi::MPI_Info_free(&mut self.info);
            }
        }
    }
}
