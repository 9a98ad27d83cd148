//! The driver that reads a file through a memory map.

use std::io;
use std::path::Path;
use std::sync::OnceLock;

use memmap2::Mmap;

use crate::{Access, Capabilities, Driver, Label, Lock, ReadRequest, Request, Sec2};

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

    fn map(&self) -> Option<&[u8]> {
        // SAFETY: the caller of `open` has promised that the file stays as it is.
        self.map.get_or_init(|| unsafe { Mmap::map(self.plain.file()) }.ok()).as_deref()
    }
}

impl Driver for Mapped {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.read_batch(&[ReadRequest::new(at, buf, label)])
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        let has_all = |map: &&[u8]| batch.iter().all(|request| request.extent().end() <= map.len() as u64);
        let Some(map) = self.map().filter(has_all) else { return self.plain.read_batch(batch) };
        batch.iter().for_each(|request| request.copy_from(map));
        Ok(())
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

    fn lock(&self, lock: Lock) -> io::Result<()> {
        self.plain.lock(lock)
    }

    fn capabilities(&self) -> Capabilities<'_> {
        let bytes = self.map.get().and_then(Option::as_deref);
        Capabilities { request_cost: 0, bytes, ..self.plain.capabilities() }
    }
}
