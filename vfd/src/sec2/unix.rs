//! The system calls of [`Sec2`](super::Sec2) on Unix.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use crate::{FileId, ReadRequest, WriteRequest};

/// The kernel looks for a fatal signal only between the pages that it copies.
pub(crate) const ATOMIC_PAGE: Option<u64> = Some(4 << 10);

/// How file systems say that they have no locks. 524 is Linux's internal ENOTSUPP, which some parallel ones let out.
pub(crate) const NO_LOCKS: [i32; 3] = [libc::ENOLCK, libc::ENOTSUP, 524];

/// The most that Linux moves in one call. macOS refuses 2 GiB.
const MAX_TRANSFER: usize = 0x7fff_f000;

pub(crate) fn read(file: &File, at: u64, buf: &mut [u8]) -> io::Result<usize> {
    file.read_at(buf, at)
}

pub(crate) fn write_all(file: &File, at: u64, buf: &[u8]) -> io::Result<()> {
    file.write_all_at(buf, at)
}

#[inline]
pub(crate) fn read_run(file: &File, mut run: &[ReadRequest<'_>]) -> io::Result<()> {
    let mut was_short = false;
    while let Some(first) = run.iter().position(|request| !request.is_filled()) {
        run = &run[first..];
        // The end of the file is the usual reason for a short read, and asking for it is no second request.
        let is_at_end = was_short && run[0].next_address() >= file.metadata()?.len();
        match if is_at_end { Ok(0) } else { read_once(file, run) } {
            Ok(0) => run.iter().for_each(ReadRequest::put_zeros),
            Ok(_) => was_short = true,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Adds what one system call gives to the requests, and returns how much that was.
#[inline]
fn read_once(file: &File, run: &[ReadRequest<'_>]) -> io::Result<usize> {
    let offset = libc::off_t::try_from(run[0].next_address()).map_err(|_| io::ErrorKind::FileTooLarge)?;
    let count = if let [only] = run {
        let rest = only.unfilled();
        // SAFETY: `rest` is writable.
        unsafe { libc::pread(file.as_raw_fd(), rest.cast(), rest.len().min(MAX_TRANSFER), offset) }
    } else {
        let vector = |rest: *mut [u8]| libc::iovec { iov_base: rest.cast(), iov_len: rest.len() };
        let vectors: Vec<_> = run.iter().map(ReadRequest::unfilled).map(vector).collect();
        // SAFETY: each vector is writable.
        unsafe { libc::preadv(file.as_raw_fd(), vectors.as_ptr(), vectors.len() as _, offset) }
    };
    let count = usize::try_from(count).map_err(|_| io::Error::last_os_error())?;
    let mut left = count;
    for request in run {
        let share = left.min(request.unfilled().len());
        // SAFETY: the system has written `count` bytes, to one request after another.
        unsafe { request.advance(share) };
        left -= share;
    }
    Ok(count)
}

pub(crate) fn write_run(file: &File, run: &[WriteRequest<'_>]) -> io::Result<()> {
    if let (2.., Ok(offset)) = (run.len(), libc::off_t::try_from(run[0].at)) {
        let vectors: Vec<_> = run.iter().map(|request| io::IoSlice::new(request.buf)).collect();
        // SAFETY: `IoSlice` has the layout of `iovec`, and the buffers outlive the call.
        let count =
            unsafe { libc::pwritev(file.as_raw_fd(), vectors.as_ptr().cast(), vectors.len() as _, offset) };
        if usize::try_from(count) == Ok(run.iter().map(|request| request.buf.len()).sum()) {
            return Ok(());
        }
    }
    // If the vectored write stopped early, these go on or find out why.
    run.iter().try_for_each(|request| write_all(file, request.at, request.buf))
}

pub(crate) fn identity(file: &File) -> io::Result<FileId> {
    file.metadata().map(|metadata| FileId::new(metadata.dev(), metadata.ino()))
}

pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder)?.sync_all() {
        // The file system has no such step.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        synced => synced,
    }
}

/// Returns what NFS and FUSE keep back until a descriptor is closed, such as an exceeded quota.
///
/// They report it for any descriptor of the file. Closing a duplicate leaves `file` valid for whoever still has it.
pub(crate) fn check_close(file: &File) -> io::Result<()> {
    // Out of descriptors, a sync meets the same errors.
    let Ok(duplicate) = file.try_clone() else { return file.sync_data() };
    // SAFETY: the descriptor is ours alone, and is not used again.
    if unsafe { libc::close(duplicate.into_raw_fd()) } == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}
