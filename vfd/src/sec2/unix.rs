//! The system calls of [`Sec2`](super::Sec2) on Unix.
//!
//! The `try_` functions are shortcuts. When one stops early for any reason, the caller goes on by the plain
//! path, which deals with interruptions, errors and the end of the file.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};

use crate::{FileId, ReadRequest, WriteRequest};

/// `IOV_MAX` on Linux, macOS and the BSDs.
const MAX_VECTORS: usize = 1024;
/// Copying this many unwanted bytes costs less than another system call.
const MAX_GAP: usize = 2048;
/// Some systems refuse or cut short a transfer of 2 GiB.
const MAX_TRANSFER: usize = 1 << 30;

pub(crate) fn read(file: &File, at: u64, buf: &mut [u8]) -> io::Result<usize> {
    file.read_at(buf, at)
}

pub(crate) fn write_all(file: &File, at: u64, buf: &[u8]) -> io::Result<()> {
    file.write_all_at(buf, at)
}

/// Returns how many bytes at the start of `buf` now hold the file's.
pub(crate) fn try_read_uninit(file: &File, at: u64, buf: &mut [MaybeUninit<u8>]) -> usize {
    let mut done = 0;
    while done < buf.len() {
        let Ok(offset) = libc::off_t::try_from(at + done as u64) else { break };
        let rest = &mut buf[done..];
        let len = rest.len().min(MAX_TRANSFER);
        // SAFETY: `rest` is writable for `len` bytes.
        match unsafe { libc::pread(file.as_raw_fd(), rest.as_mut_ptr().cast(), len, offset) } {
            count @ 1.. => done += count.unsigned_abs(),
            _ => break,
        }
    }
    done
}

/// Makes `bytes` hold what one system call gives of the `len` bytes at `at`, which after an error is nothing.
pub(crate) fn read_once_into(file: &File, at: u64, len: usize, bytes: &mut Vec<u8>) {
    bytes.clear();
    bytes.reserve_exact(len);
    let Ok(offset) = libc::off_t::try_from(at) else { return };
    // SAFETY: there is room for `len` bytes, and the system has written as many as it says.
    unsafe {
        let count = libc::pread(file.as_raw_fd(), bytes.as_mut_ptr().cast(), len, offset);
        bytes.set_len(count.max(0).unsigned_abs());
    }
}

/// How many of the leading extents follow each other within `max_gap`. At least one.
fn neighbours(mut extents: impl Iterator<Item = (u64, usize)>, max_gap: usize) -> usize {
    let Some((start, len)) = extents.next() else { return 1 };
    let mut end = start.saturating_add(len as u64);
    1 + extents
        .take_while(|&(at, len)| {
            let is_near = at.checked_sub(end).is_some_and(|gap| gap <= max_gap as u64);
            end = at.saturating_add(len as u64);
            is_near && end < u64::MAX && end - start <= MAX_TRANSFER as u64
        })
        .count()
}

pub(crate) fn reads_to_merge(requests: &[ReadRequest<'_>]) -> usize {
    // Each request may need a second vector for the gap before it.
    neighbours(requests.iter().take(MAX_VECTORS / 2).map(|one| (one.at, one.buf.len())), MAX_GAP)
}

pub(crate) fn writes_to_merge(requests: &[WriteRequest<'_>]) -> usize {
    neighbours(requests.iter().take(MAX_VECTORS).map(|one| (one.at, one.buf.len())), 0)
}

/// Reads a group that [`reads_to_merge`] chose. True if all of it was read.
pub(crate) fn try_read_merged(file: &File, group: &mut [ReadRequest<'_>]) -> bool {
    let start = group[0].at;
    let Ok(offset) = libc::off_t::try_from(start) else { return false };
    let mut unwanted = [MaybeUninit::<u8>::uninit(); MAX_GAP];
    let unwanted = unwanted.as_mut_ptr();
    let mut vectors = Vec::with_capacity(2 * group.len());
    let mut end = start;
    for request in group {
        if request.at > end {
            let gap = (request.at - end) as usize;
            assert!(gap <= MAX_GAP);
            vectors.push(libc::iovec { iov_base: unwanted.cast(), iov_len: gap });
        }
        vectors.push(libc::iovec { iov_base: request.buf.as_mut_ptr().cast(), iov_len: request.buf.len() });
        end = request.at + request.buf.len() as u64;
    }
    // SAFETY: each vector lies within a buffer that is borrowed mutably until this function returns.
    let count = unsafe { libc::preadv(file.as_raw_fd(), vectors.as_ptr(), vectors.len() as _, offset) };
    u64::try_from(count) == Ok(end - start)
}

/// True if one system call has filled all `pieces`.
pub(crate) fn try_read_scattered(file: &File, at: u64, pieces: &mut [&mut [MaybeUninit<u8>]]) -> bool {
    let (Ok(offset), ..=MAX_VECTORS) = (libc::off_t::try_from(at), pieces.len()) else { return false };
    let vectors: Vec<_> = pieces
        .iter_mut()
        .map(|piece| libc::iovec { iov_base: piece.as_mut_ptr().cast(), iov_len: piece.len() })
        .collect();
    // SAFETY: each vector is a buffer that is borrowed mutably until this function returns.
    let count = unsafe { libc::preadv(file.as_raw_fd(), vectors.as_ptr(), vectors.len() as _, offset) };
    usize::try_from(count) == Ok(vectors.iter().map(|vector| vector.iov_len).sum())
}

/// Writes a group that [`writes_to_merge`] chose. True if all of it was written.
pub(crate) fn try_write_merged(file: &File, group: &[WriteRequest<'_>]) -> bool {
    let Ok(offset) = libc::off_t::try_from(group[0].at) else { return false };
    let vectors: Vec<_> = group.iter().map(|request| io::IoSlice::new(request.buf)).collect();
    // SAFETY: `IoSlice` has the layout of `iovec`, and the buffers outlive the call.
    let count =
        unsafe { libc::pwritev(file.as_raw_fd(), vectors.as_ptr().cast(), vectors.len() as _, offset) };
    usize::try_from(count) == Ok(group.iter().map(|request| request.buf.len()).sum())
}

pub(crate) fn identity(file: &File) -> Option<FileId> {
    file.metadata().ok().map(|metadata| FileId::new(metadata.dev(), metadata.ino()))
}

pub(crate) fn lock(file: &File, exclusive: bool) -> io::Result<()> {
    flock(file, libc::LOCK_NB | if exclusive { libc::LOCK_EX } else { libc::LOCK_SH })
}

pub(crate) fn unlock(file: &File) -> io::Result<()> {
    flock(file, libc::LOCK_UN)
}

fn flock(file: &File, operation: libc::c_int) -> io::Result<()> {
    // 524 is Linux's internal ENOTSUPP, which some parallel file systems let out.
    const NO_LOCKS: [i32; 5] = [libc::ENOSYS, libc::ENOLCK, libc::ENOTSUP, libc::EOPNOTSUPP, 524];
    // SAFETY: the call takes no pointers, and `file` keeps the descriptor open.
    if unsafe { libc::flock(file.as_raw_fd(), operation) } == 0 {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    match error.raw_os_error() {
        Some(code) if NO_LOCKS.contains(&code) => Err(io::Error::new(io::ErrorKind::Unsupported, error)),
        _ => Err(error),
    }
}
