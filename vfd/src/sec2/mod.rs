//! The driver for an ordinary file.

#[cfg(unix)]
pub(crate) mod unix;
#[cfg(windows)]
pub(crate) mod windows;

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

#[cfg(unix)]
pub(crate) use self::unix as os;
#[cfg(windows)]
pub(crate) use self::windows as os;
use crate::{Access, Driver, FileId, Label};

/// An ordinary file, accessed by positional system calls without any buffer.
#[derive(Debug)]
pub struct Sec2 {
    file: File,
    /// One of many ranks has it open, so it has no identity and takes no locks.
    is_anonymous: bool,
}

impl Sec2 {
    /// Opens or creates the file at `path`. It is neither locked nor truncated.
    pub fn open(path: impl AsRef<Path>, access: Access) -> io::Result<Self> {
        Ok(Self { file: open_options(access).open(path)?, is_anonymous: false })
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    pub(crate) fn anonymous(self) -> Self {
        Self { is_anonymous: true, ..self }
    }
}

pub(crate) fn open_options(access: Access) -> OpenOptions {
    let mut options = OpenOptions::new();
    options
        .read(true)
        .write(access != Access::ReadOnly)
        .create(access == Access::Create)
        .create_new(access == Access::CreateNew)
        .truncate(false);
    options
}

/// Operating systems refuse offsets that no file can reach, where a driver has to return zeros.
fn is_reachable(at: u64, len: usize) -> bool {
    at.checked_add(len as u64).is_some_and(|end| i64::try_from(end).is_ok())
}

impl Driver for Sec2 {
    fn read_at(&self, mut at: u64, mut buf: &mut [u8], _: Label) -> io::Result<()> {
        while !buf.is_empty() && is_reachable(at, buf.len()) {
            match os::read(&self.file, at, buf) {
                Ok(0) => break,
                Ok(count) => {
                    at += count as u64;
                    buf = &mut buf[count..];
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        buf.fill(0);
        Ok(())
    }

    fn write_at(&self, at: u64, buf: &[u8], _: Label) -> io::Result<()> {
        if !is_reachable(at, buf.len()) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        os::write_all(&self.file, at, buf)
    }

    fn len(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.file.set_len(len)
    }

    #[cfg(unix)]
    fn read_uninit<'a>(
        &self,
        at: u64,
        buf: &'a mut [std::mem::MaybeUninit<u8>],
        label: Label,
    ) -> io::Result<&'a mut [u8]> {
        let done = os::try_read_uninit(&self.file, at, buf);
        self.read_at(at + done as u64, crate::driver::zeroed(&mut buf[done..]), label)?;
        // SAFETY: the system wrote the first `done` bytes, and the rest were zeroed.
        Ok(unsafe { crate::driver::assume_init(buf) })
    }

    #[cfg(unix)]
    fn read_scattered<'a>(
        &self,
        at: u64,
        mut pieces: crate::Pieces<'a>,
        label: Label,
    ) -> io::Result<Vec<&'a mut [u8]>> {
        if !os::try_read_scattered(&self.file, at, &mut pieces) {
            return crate::driver::scatter_from_buffer(self, at, pieces, label);
        }
        // SAFETY: the system wrote all of each piece.
        Ok(pieces.into_iter().map(|piece| unsafe { crate::driver::assume_init(piece) }).collect())
    }

    #[cfg(unix)]
    fn read_batch(&self, mut requests: &mut [crate::ReadRequest<'_>]) -> io::Result<()> {
        while !requests.is_empty() {
            let (group, rest) = requests.split_at_mut(os::reads_to_merge(requests));
            if group.len() == 1 || !os::try_read_merged(&self.file, group) {
                group.iter_mut().try_for_each(|one| self.read_at(one.at, one.buf, one.label))?;
            }
            requests = rest;
        }
        Ok(())
    }

    #[cfg(unix)]
    fn write_batch(&self, mut requests: &[crate::WriteRequest<'_>]) -> io::Result<()> {
        while !requests.is_empty() {
            let (group, rest) = requests.split_at(os::writes_to_merge(requests));
            if group.len() == 1 || !os::try_write_merged(&self.file, group) {
                group.iter().try_for_each(|one| self.write_at(one.at, one.buf, one.label))?;
            }
            requests = rest;
        }
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    fn identity(&self) -> Option<FileId> {
        if self.is_anonymous { None } else { os::identity(&self.file) }
    }

    fn lock(&self, exclusive: bool) -> io::Result<()> {
        if self.is_anonymous { Ok(()) } else { os::lock(&self.file, exclusive) }
    }

    fn unlock(&self) -> io::Result<()> {
        if self.is_anonymous { Ok(()) } else { os::unlock(&self.file) }
    }
}
