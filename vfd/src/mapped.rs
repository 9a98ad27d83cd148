//! The driver that reads a file through a memory map.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::OnceLock;

use memmap2::Mmap;

use crate::{Access, Driver, FileId, Label, Sec2};

/// An ordinary file, read-only and mapped into memory, so that scattered reads need no system call.
#[derive(Debug)]
pub struct Mapped {
    plain: Sec2,
    /// Made by the first read, when the file has been locked. Where that fails, reads are plain ones.
    map: OnceLock<Option<Mmap>>,
}

impl Mapped {
    /// Opens the file at `path` for reading.
    ///
    /// # Safety
    ///
    /// No process may change the file while it is open. If one truncates it, the next read of the lost part kills
    /// this process with `SIGBUS`, as a failing disk does too. A [lock](Driver::lock) keeps out only those who lock.
    pub unsafe fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self { plain: Sec2::open(path, Access::ReadOnly)?, map: OnceLock::new() })
    }

    fn part(&self, at: u64, len: usize) -> Option<&[u8]> {
        self.bytes()?.get(usize::try_from(at).ok()?..)?.get(..len)
    }
}

impl Driver for Mapped {
    fn bytes(&self) -> Option<&[u8]> {
        let file: &File = self.plain.file();
        // SAFETY: the caller of `open` has promised that the file stays as it is.
        self.map.get_or_init(|| unsafe { Mmap::map(file) }.ok()).as_deref()
    }

    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        let Some(part) = self.part(at, buf.len()) else { return self.plain.read_at(at, buf, label) };
        buf.copy_from_slice(part);
        Ok(())
    }

    fn read_uninit<'a>(
        &self,
        at: u64,
        buf: &'a mut [MaybeUninit<u8>],
        label: Label,
    ) -> io::Result<&'a mut [u8]> {
        match self.part(at, buf.len()) {
            Some(part) => Ok(buf.write_copy_of_slice(part)),
            None => self.plain.read_uninit(at, buf, label),
        }
    }

    fn write_at(&self, _: u64, _: &[u8], _: Label) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn len(&self) -> io::Result<u64> {
        self.plain.len()
    }

    fn set_len(&self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn identity(&self) -> Option<FileId> {
        self.plain.identity()
    }

    fn lock(&self, exclusive: bool) -> io::Result<()> {
        self.plain.lock(exclusive)
    }

    fn unlock(&self) -> io::Result<()> {
        self.plain.unlock()
    }
}
