//! The MPI-IO driver.

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::mem::zeroed;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use ::mpi::ffi::{self, MPI_File, MPI_Status};

use super::error::check;
use super::file_system::FileSystem;
use super::hints::with_info;
use super::library::Library;
use super::name::{Name, split_prefix};
use crate::request::read_joined;
use crate::sec2::NewName;
use crate::{Access, Capabilities, Driver, Label, ReadRequest, runs};

/// The most bytes in one call.
const PIECE: usize = 1 << 29;

/// A file that one rank has open by itself.
pub(super) struct MpiFile {
    /// `None` once closed.
    handle: Cell<Option<MPI_File>>,
    new_name: NewName,
    path: PathBuf,
    is_writable: bool,
    file_system: FileSystem,
    /// Keeps the name that MPI was given alive.
    _alias: Option<std::fs::File>,
}

// SAFETY: the handle belongs to the process, and is used only inside the library's lock.
unsafe impl Send for MpiFile {}
// SAFETY: as above.
unsafe impl Sync for MpiFile {}

impl MpiFile {
    pub fn open(path: &Path, access: Access, hints: &[(String, String)]) -> io::Result<Self> {
        let (prefix, local) = split_prefix(path);
        let (library, new_name) = (Library::enter()?, NewName::of(local, access)?);
        let Name { text, alias } = Name::of(path, access, |name| {
            let mut made = open_handle(&library, &name, Access::CreateNew, hints)?;
            // SAFETY: the file is open, and its handle is not used again.
            check(unsafe { ffi::MPI_File_close(&mut made) })
        })?;
        let rest = if alias.is_some() && access != Access::ReadOnly { Access::ReadWrite } else { access };
        let mut handle = open_handle(&library, &text, rest, hints)?;
        let file_system = FileSystem::of(prefix, local, access).inspect_err(|_| {
            // SAFETY: the file is open, and its handle is not used again.
            unsafe { ffi::MPI_File_close(&mut handle) };
        })?;
        let (handle, is_writable) = (Some(handle).into(), access != Access::ReadOnly);
        Ok(Self { handle, new_name, path: path.into(), is_writable, file_system, _alias: alias })
    }

    /// Makes a call on the open file, inside the library's lock.
    fn call(&self, call: impl FnOnce(MPI_File) -> c_int) -> io::Result<()> {
        let _library = Library::enter()?;
        let file = self.handle.get().ok_or_else(|| io::Error::other("the file is closed"))?;
        let _turn = self.file_system.take_turn()?;
        check(call(file))
    }

    /// Makes one call that moves bytes, and returns how many it moved.
    fn transfer(&self, call: impl FnOnce(MPI_File, &mut MPI_Status) -> c_int) -> io::Result<usize> {
        let mut count = 0;
        // SAFETY: a status is plain numbers, and the pointers are to locals.
        self.call(|file| unsafe {
            let mut status = zeroed();
            match call(file, &mut status) {
                0 => ffi::MPI_Get_count(&status, ffi::RSMPI_UINT8_T, &mut count),
                failure => failure,
            }
        })?;
        usize::try_from(count).map_err(|_| io::Error::other("MPI did not say how many bytes it moved"))
    }

    fn read(&self, request: &ReadRequest<'_>) -> io::Result<()> {
        while let rest = request.unfilled()
            && !rest.is_empty()
            && let Some(from) = offset(request.next_address(), rest.len())
        {
            let len = rest.len().min(PIECE);
            // SAFETY: the file is open, and there is room for `len` bytes.
            match self.transfer(|file, status| unsafe {
                ffi::MPI_File_read_at(file, from, rest.cast(), len as c_int, ffi::RSMPI_UINT8_T, status)
            })? {
                0 => break,
                // SAFETY: MPI has written so many.
                count => unsafe { request.advance(count.min(len)) },
            }
        }
        request.put_zeros();
        Ok(())
    }
}

fn open_handle(
    library: &Library,
    name: &CStr,
    access: Access,
    hints: &[(String, String)],
) -> io::Result<MPI_File> {
    let mode = match access {
        Access::ReadOnly => ffi::MPI_MODE_RDONLY,
        Access::ReadWrite => ffi::MPI_MODE_RDWR,
        Access::Create => ffi::MPI_MODE_RDWR | ffi::MPI_MODE_CREATE,
        Access::CreateNew => ffi::MPI_MODE_RDWR | ffi::MPI_MODE_CREATE | ffi::MPI_MODE_EXCL,
    };
    // SAFETY: the library has been entered, the name is terminated, and the pointer is to a local.
    with_info(library, hints, |info| unsafe {
        let mut handle = ffi::RSMPI_FILE_NULL;
        check(ffi::MPI_File_open(ffi::RSMPI_COMM_SELF, name.as_ptr(), mode as c_int, info, &mut handle))?;
        check(ffi::MPI_File_set_errhandler(handle, ffi::RSMPI_ERRORS_RETURN)).map(|()| handle)
    })
}

/// The offset of a request that ends where a file can reach.
fn offset(at: u64, len: usize) -> Option<ffi::MPI_Offset> {
    ffi::MPI_Offset::try_from(at.checked_add(len as u64)?).ok().map(|_| at as _)
}

impl Driver for MpiFile {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.read(&ReadRequest::new(at, buf, label))
    }

    fn write_at(&self, at: u64, mut buf: &[u8], _: Label) -> io::Result<()> {
        let mut at = offset(at, buf.len()).ok_or(io::ErrorKind::FileTooLarge)?;
        while !buf.is_empty() {
            let (len, bytes) = (buf.len().min(PIECE), buf.as_ptr().cast());
            // SAFETY: the file is open, and the buffer has `len` bytes.
            let count = self.transfer(|file, status| unsafe {
                ffi::MPI_File_write_at(file, at, bytes, len as c_int, ffi::RSMPI_UINT8_T, status)
            })?;
            if count == 0 {
                return Err(io::Error::new(io::ErrorKind::WriteZero, "MPI wrote nothing; is the disk full?"));
            }
            (at, buf) = (at + count as ffi::MPI_Offset, &buf[count.min(len)..]);
        }
        Ok(())
    }

    fn len(&self) -> io::Result<u64> {
        let mut len = 0;
        // SAFETY: the file is open, and the pointer is to a local.
        self.call(|file| unsafe { ffi::MPI_File_get_size(file, &mut len) }).map(|()| len as u64)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        let len = offset(len, 0).ok_or(io::ErrorKind::FileTooLarge)?;
        // SAFETY: the file is open.
        self.call(|file| unsafe { ffi::MPI_File_set_size(file, len) })
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        runs(batch).try_for_each(|run| match run {
            [only] => self.read(only),
            _ => read_joined(run, |at, buf, label| self.read_at(at, buf, label)),
        })
    }

    fn sync(&self) -> io::Result<()> {
        // SAFETY: the file is open. MPI refuses to sync one that is read-only.
        self.call(|file| if self.is_writable { unsafe { ffi::MPI_File_sync(file) } } else { 0 })?;
        self.new_name.sync()
    }

    fn capabilities(&self) -> Capabilities<'_> {
        Capabilities { coherence: self.file_system.coherence, ..Capabilities::default() }
    }

    fn close(&self) -> io::Result<()> {
        let _library = Library::enter()?;
        // SAFETY: the file is open, and its handle is not used again.
        self.handle.take().map_or(Ok(()), |mut file| check(unsafe { ffi::MPI_File_close(&mut file) }))
    }
}

impl Drop for MpiFile {
    fn drop(&mut self) {
        self.handle.take().into_iter().for_each(Library::discard);
    }
}

impl fmt::Debug for MpiFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MpiFile").field(&self.path).finish()
    }
}
