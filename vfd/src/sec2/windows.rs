//! The system calls of [`Sec2`](super::Sec2) on Windows, where it has neither locks nor an identity.

use std::fs::File;
use std::io;
use std::os::windows::fs::FileExt;

use crate::FileId;

pub(crate) fn read(file: &File, at: u64, buf: &mut [u8]) -> io::Result<usize> {
    file.seek_read(buf, at)
}

pub(crate) fn write_all(file: &File, mut at: u64, mut buf: &[u8]) -> io::Result<()> {
    while !buf.is_empty() {
        match file.seek_write(buf, at)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => {
                at += count as u64;
                buf = &buf[count..];
            }
        }
    }
    Ok(())
}

pub(crate) fn identity(_: &File) -> Option<FileId> {
    None
}

pub(crate) fn lock(_: &File, _exclusive: bool) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn unlock(_: &File) -> io::Result<()> {
    Ok(())
}

/// Makes `bytes` hold what one system call gives of the `len` bytes at `at`, which after an error is nothing.
pub(crate) fn read_once_into(file: &File, at: u64, len: usize, bytes: &mut Vec<u8>) {
    bytes.resize(len, 0);
    let count = read(file, at, bytes).unwrap_or(0);
    bytes.truncate(count);
}
