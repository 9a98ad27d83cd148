//! The MPI-IO driver.

use std::ffi::{CString, c_int};
use std::mem::{MaybeUninit, zeroed};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use ::mpi::ffi::{self, MPI_File, MPI_Status};

use super::error::check;
use super::hints::with_info;
use super::library::Library;
use crate::driver::{self, assume_init};
use crate::{Access, Driver, Label, ReadRequest, WriteRequest};

/// The most bytes in one call.
const PIECE: usize = 1 << 29;
/// Neighbouring requests up to this size are quicker to copy together than to make one by one.
const SMALL: usize = 8 << 10;
const MOST_JOINED: usize = 512 << 10;

/// A file that one rank has open by itself.
pub(super) struct MpiFile {
    handle: MPI_File,
    path: PathBuf,
    is_writable: bool,
    /// Keeps the name that MPI was given alive.
    _alias: Option<std::fs::File>,
}

// SAFETY: the handle belongs to the process, and is used only inside the library's lock.
unsafe impl Send for MpiFile {}
// SAFETY: as above.
unsafe impl Sync for MpiFile {}

impl MpiFile {
    pub fn open(path: &Path, access: Access, hints: &[(String, String)]) -> io::Result<Self> {
        let library = Library::enter()?;
        let mut mode = match access {
            Access::ReadOnly => ffi::MPI_MODE_RDONLY,
            Access::ReadWrite => ffi::MPI_MODE_RDWR,
            Access::Create => ffi::MPI_MODE_RDWR | ffi::MPI_MODE_CREATE,
            Access::CreateNew => ffi::MPI_MODE_RDWR | ffi::MPI_MODE_CREATE | ffi::MPI_MODE_EXCL,
        };
        let (mut name, mut alias) = (CString::new(path.as_os_str().as_encoded_bytes())?, None);
        if name.as_bytes().contains(&b':') {
            let (file, other_name) = open_alias(path, access)?;
            (name, alias) = (CString::new(other_name)?, Some(file));
            mode &= !(ffi::MPI_MODE_CREATE | ffi::MPI_MODE_EXCL);
        }
        // SAFETY: the library has been entered, the name is terminated, and the pointer is to a local.
        let handle = with_info(&library, hints, |info| unsafe {
            let mut handle = ffi::RSMPI_FILE_NULL;
            check(ffi::MPI_File_open(ffi::RSMPI_COMM_SELF, name.as_ptr(), mode as c_int, info, &mut handle))?;
            check(ffi::MPI_File_set_errhandler(handle, ffi::RSMPI_ERRORS_RETURN)).map(|()| handle)
        })?;
        Ok(Self { handle, path: path.into(), is_writable: access != Access::ReadOnly, _alias: alias })
    }

    /// Makes one call that moves bytes, and returns how many it moved.
    fn transfer(call: impl FnOnce(&mut MPI_Status) -> c_int) -> io::Result<usize> {
        let (_library, mut count) = (Library::enter()?, 0);
        // SAFETY: a status is plain numbers, and the pointers are to locals.
        unsafe {
            let mut status = zeroed();
            check(call(&mut status))?;
            check(ffi::MPI_Get_count(&status, ffi::RSMPI_UINT8_T, &mut count))?;
        }
        usize::try_from(count).map_err(|_| io::Error::other("MPI did not say how many bytes it moved"))
    }
}

/// MPI reads what precedes a colon as the kind of file system. Linux has another name for any open file.
#[cfg(target_os = "linux")]
fn open_alias(path: &Path, access: Access) -> io::Result<(std::fs::File, String)> {
    let file = crate::sec2::open_options(access).open(path)?;
    let name = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
    Ok((file, name))
}

#[cfg(not(target_os = "linux"))]
fn open_alias(_: &Path, _: Access) -> io::Result<(std::fs::File, String)> {
    Err(io::Error::new(io::ErrorKind::InvalidFilename, "MPI-IO cannot open a path with a colon in it"))
}

/// The offset of a request that ends where a file can reach.
fn offset(at: u64, len: usize) -> Option<ffi::MPI_Offset> {
    ffi::MPI_Offset::try_from(at.checked_add(len as u64)?).ok().map(|_| at as _)
}

/// How many of the first requests are small and follow each other in the file. At least one.
fn joinable(requests: impl Iterator<Item = (u64, usize)>) -> usize {
    let (mut end, mut total) = (None, 0);
    let follows = |&(at, len): &(u64, usize)| {
        total += len;
        len <= SMALL
            && total <= MOST_JOINED
            && end.replace(at.saturating_add(len as u64)).is_none_or(|end| end == at)
    };
    requests.take_while(follows).count().max(1)
}

impl Driver for MpiFile {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        // SAFETY: the two types have one layout, and only initialised bytes are written.
        self.read_uninit(at, unsafe { &mut *(std::ptr::from_mut(buf) as *mut [MaybeUninit<u8>]) }, label)
            .map(drop)
    }

    fn read_uninit<'a>(&self, at: u64, buf: &'a mut [MaybeUninit<u8>], _: Label) -> io::Result<&'a mut [u8]> {
        let mut done = 0;
        while let Some(start) = offset(at, buf.len()).filter(|_| done < buf.len()) {
            let (len, into) = ((buf.len() - done).min(PIECE), buf[done..].as_mut_ptr().cast());
            let from = start + done as ffi::MPI_Offset;
            // SAFETY: the file is open, and the buffer has room for `len` bytes.
            match Self::transfer(|status| unsafe {
                ffi::MPI_File_read_at(self.handle, from, into, len as c_int, ffi::RSMPI_UINT8_T, status)
            })? {
                0 => break,
                count => done += count.min(len),
            }
        }
        driver::zeroed(&mut buf[done..]);
        // SAFETY: MPI wrote the first `done` bytes, and the rest were zeroed.
        Ok(unsafe { assume_init(buf) })
    }

    fn write_at(&self, at: u64, mut buf: &[u8], _: Label) -> io::Result<()> {
        let mut at = offset(at, buf.len()).ok_or(io::ErrorKind::FileTooLarge)?;
        while !buf.is_empty() {
            let (len, bytes) = (buf.len().min(PIECE), buf.as_ptr().cast());
            // SAFETY: the file is open, and the buffer has `len` bytes.
            let count = Self::transfer(|status| unsafe {
                ffi::MPI_File_write_at(self.handle, at, bytes, len as c_int, ffi::RSMPI_UINT8_T, status)
            })?;
            if count == 0 {
                return Err(io::Error::new(io::ErrorKind::WriteZero, "MPI wrote nothing; is the disk full?"));
            }
            (at, buf) = (at + count as ffi::MPI_Offset, &buf[count.min(len)..]);
        }
        Ok(())
    }

    fn read_batch(&self, mut requests: &mut [ReadRequest<'_>]) -> io::Result<()> {
        let mut joined = Vec::new();
        while !requests.is_empty() {
            let (group, rest) =
                requests.split_at_mut(joinable(requests.iter().map(|one| (one.at, one.buf.len()))));
            if let [one] = group {
                self.read_at(one.at, one.buf, one.label)?;
            } else {
                joined.resize(group.iter().map(|one| one.buf.len()).sum(), 0);
                self.read_at(group[0].at, &mut joined, group[0].label)?;
                let mut bytes = &joined[..];
                group.iter_mut().try_for_each(|one| io::Read::read_exact(&mut bytes, one.buf))?;
            }
            requests = rest;
        }
        Ok(())
    }

    fn write_batch(&self, mut requests: &[WriteRequest<'_>]) -> io::Result<()> {
        let mut joined = Vec::new();
        while !requests.is_empty() {
            let (group, rest) =
                requests.split_at(joinable(requests.iter().map(|one| (one.at, one.buf.len()))));
            if let [one] = group {
                self.write_at(one.at, one.buf, one.label)?;
            } else {
                joined.clear();
                group.iter().for_each(|one| joined.extend_from_slice(one.buf));
                self.write_at(group[0].at, &joined, group[0].label)?;
            }
            requests = rest;
        }
        Ok(())
    }

    fn len(&self) -> io::Result<u64> {
        let (_library, mut len) = (Library::enter()?, 0);
        // SAFETY: the file is open, and the pointer is to a local.
        check(unsafe { ffi::MPI_File_get_size(self.handle, &mut len) }).map(|()| len as u64)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        let (_library, len) = (Library::enter()?, offset(len, 0).ok_or(io::ErrorKind::FileTooLarge)?);
        // SAFETY: the file is open.
        check(unsafe { ffi::MPI_File_set_size(self.handle, len) })
    }

    fn sync(&self) -> io::Result<()> {
        let _library = Library::enter()?;
        // SAFETY: the file is open. MPI refuses to sync one that is read-only.
        if self.is_writable { check(unsafe { ffi::MPI_File_sync(self.handle) }) } else { Ok(()) }
    }
}

impl Drop for MpiFile {
    fn drop(&mut self) {
        Library::discard(self.handle);
    }
}

impl fmt::Debug for MpiFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MpiFile").field(&self.path).finish()
    }
}
