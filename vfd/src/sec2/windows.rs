//! The system calls of [`Sec2`](super::Sec2) on Windows.

use std::fs::File;
use std::io;
use std::os::windows::fs::FileExt;
use std::path::Path;

use crate::request::{read_joined, write_joined};
use crate::{FileId, ReadRequest, WriteRequest};

/// Windows promises nothing.
pub(crate) const ATOMIC_PAGE: Option<u64> = None;

/// How file systems say that they have no locks: `ERROR_INVALID_FUNCTION` and `ERROR_NOT_SUPPORTED`.
pub(crate) const NO_LOCKS: [i32; 2] = [1, 50];

pub(crate) fn read(file: &File, at: u64, buf: &mut [u8]) -> io::Result<usize> {
    file.seek_read(buf, at)
}

pub(crate) fn write_all(file: &File, mut at: u64, mut buf: &[u8]) -> io::Result<()> {
    while !buf.is_empty() {
        match file.seek_write(buf, at)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => (at, buf) = (at + count as u64, &buf[count..]),
        }
    }
    Ok(())
}

/// The buffer starts as zeros, which is right for what lies past the end.
pub(crate) fn read_run(file: &File, run: &[ReadRequest<'_>]) -> io::Result<()> {
    read_joined(run, |mut at, mut buf, _| {
        while !buf.is_empty() {
            match read(file, at, buf)? {
                0 => break,
                count => (at, buf) = (at + count as u64, &mut buf[count..]),
            }
        }
        Ok(())
    })
}

pub(crate) fn write_run(file: &File, run: &[WriteRequest<'_>]) -> io::Result<()> {
    write_joined(run, |at, buf, _| write_all(file, at, buf))
}

pub(crate) fn identity(file: &File) -> io::Result<FileId> {
    winapi_util::file::information(file)
        .map(|found| FileId::new(found.volume_serial_number(), found.file_index()))
}

/// A file's name is flushed with the file.
pub(crate) fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Closing a handle reports no failed writes.
pub(crate) fn check_close(_: &File) -> io::Result<()> {
    Ok(())
}
