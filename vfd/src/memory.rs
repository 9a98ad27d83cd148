//! The driver that keeps a file in memory.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::path::Path;
use std::{fmt, io};

use parking_lot::RwLock;

use crate::driver::{assume_init, zeroed};
use crate::intervals::IntervalMap;
use crate::{Access, Cause, Driver, FileId, Flavor, Label, ReadRequest, Sec2};

/// The settings of a [`Core`] driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CoreOptions {
    /// Memory grows by at least this many bytes at a time. It never shows in the file's length.
    pub increment: usize,
    /// Whether a flush saves the changes to the file on disk.
    pub backing_store: bool,
    /// With a page size, a flush saves only the pages that changed. With 0 it saves the whole file.
    pub write_tracking: usize,
}

impl Default for CoreOptions {
    fn default() -> Self {
        Self { increment: 64 << 10, backing_store: false, write_tracking: 0 }
    }
}

/// A file held in memory, and saved to disk on each flush if it has a backing store.
///
/// Saving is not atomic: a process that is killed in the middle of it can leave a damaged file.
#[derive(Default)]
pub struct Core {
    image: RwLock<Image>,
    backing: Option<Sec2>,
    options: CoreOptions,
    read_only: bool,
}

#[derive(Default)]
struct Image {
    bytes: Vec<u8>,
    /// Whether the backing store is out of date.
    changed: bool,
    /// The backing store's bytes from here on have been cut off since the last save.
    intact_len: u64,
    changed_pages: IntervalMap<bool>,
}

impl Core {
    /// An empty file.
    pub fn new() -> Self {
        Self::default()
    }

    /// A writable file that starts with these bytes.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        let mut core = Self::new();
        core.image.get_mut().bytes = bytes;
        core
    }

    /// Loads the file at `path`, or starts empty if `access` creates one.
    ///
    /// Without a backing store, nothing on disk is created or changed.
    pub fn open(path: impl AsRef<Path>, access: Access, options: CoreOptions) -> io::Result<Self> {
        let loads = matches!(access, Access::ReadOnly | Access::ReadWrite);
        let file = match (options.backing_store, loads) {
            (true, _) => Some(Sec2::open(path, access)?),
            (false, true) => Some(Sec2::open(path, Access::ReadOnly)?),
            (false, false) => None,
        };
        let mut image = Image::default();
        if loads && let Some(file) = &file {
            image.intact_len = file.len()?;
            image.resize(image.intact_len, 1)?;
            file.read_at(0, &mut image.bytes, Label::new(Flavor::Default, None, Cause::Open))?;
        }
        let backing = file.filter(|_| options.backing_store);
        Ok(Self { image: RwLock::new(image), backing, options, read_only: access == Access::ReadOnly })
    }

    /// A copy of the file as it is now.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.image.read().bytes.clone()
    }

    fn check_writable(&self) -> io::Result<()> {
        if self.read_only {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is open for reading only"));
        }
        Ok(())
    }

    fn tracked_page_size(&self) -> Option<u64> {
        (self.backing.is_some() && self.options.write_tracking > 0)
            .then_some(self.options.write_tracking as u64)
    }
}

impl Image {
    /// The part of `len` bytes at `at` that lies before the end.
    fn present(&self, at: u64, len: usize) -> &[u8] {
        let rest = usize::try_from(at).ok().and_then(|at| self.bytes.get(at..)).unwrap_or_default();
        &rest[..rest.len().min(len)]
    }

    fn read(&self, at: u64, buf: &mut [u8]) {
        let present = self.present(at, buf.len());
        let (head, past_end) = buf.split_at_mut(present.len());
        head.copy_from_slice(present);
        past_end.fill(0);
    }

    /// Makes room for `len` bytes in all, and returns that length.
    fn reserve(&mut self, len: u64, increment: usize) -> io::Result<usize> {
        let len = usize::try_from(len).map_err(|_| io::ErrorKind::OutOfMemory)?;
        if len > self.bytes.capacity() {
            let needed = len - self.bytes.len();
            // Doubling would take a file that is near its user's limit on memory far past it.
            let generous = self.bytes.try_reserve_exact(needed.max(increment).max(self.bytes.len() / 2));
            generous.or_else(|_| self.bytes.try_reserve_exact(needed))?;
        }
        Ok(len)
    }

    fn resize(&mut self, len: u64, increment: usize) -> io::Result<()> {
        let len = self.reserve(len, increment)?;
        self.bytes.resize(len, 0);
        Ok(())
    }

    fn save(&mut self, file: &Sec2, tracked: bool) -> io::Result<()> {
        let len = self.bytes.len() as u64;
        let write = |range: Range<u64>| {
            let label = Label::new(Flavor::Default, None, Cause::Flush);
            file.write_at(range.start, &self.bytes[range.start as usize..range.end as usize], label)
        };
        if tracked {
            // Space that was cut off and has grown back must not show its old bytes.
            file.set_len(self.intact_len)?;
            self.changed_pages.runs(len).filter(|run| run.1).try_for_each(|run| write(run.0))?;
        } else {
            write(0..len)?;
        }
        file.set_len(len)?;
        (self.changed, self.intact_len, self.changed_pages) = (false, len, IntervalMap::default());
        Ok(())
    }
}

impl Driver for Core {
    fn read_at(&self, at: u64, buf: &mut [u8], _: Label) -> io::Result<()> {
        self.image.read().read(at, buf);
        Ok(())
    }

    fn write_at(&self, at: u64, buf: &[u8], _: Label) -> io::Result<()> {
        self.check_writable()?;
        if buf.is_empty() {
            return Ok(());
        }
        let end = at.checked_add(buf.len() as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        let mut image = self.image.write();
        let start = image.reserve(end, self.options.increment)? - buf.len();
        if start > image.bytes.len() {
            image.bytes.resize(start, 0);
        }
        let (inside, beyond) = buf.split_at(buf.len().min(image.bytes.len() - start));
        image.bytes[start..][..inside.len()].copy_from_slice(inside);
        image.bytes.extend_from_slice(beyond);
        image.changed = true;
        if let Some(page) = self.tracked_page_size() {
            image.changed_pages.set(at - at % page..end.div_ceil(page).saturating_mul(page), true);
        }
        Ok(())
    }

    fn len(&self) -> io::Result<u64> {
        Ok(self.image.read().bytes.len() as u64)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.check_writable()?;
        let mut image = self.image.write();
        image.resize(len, self.options.increment)?;
        image.intact_len = image.intact_len.min(len);
        image.changed = true;
        Ok(())
    }

    fn read_uninit<'a>(&self, at: u64, buf: &'a mut [MaybeUninit<u8>], _: Label) -> io::Result<&'a mut [u8]> {
        let image = self.image.read();
        let present = image.present(at, buf.len());
        zeroed(&mut buf[present.len()..]);
        // SAFETY: `present` is no longer than `buf` and cannot overlap it. The copy initialises what was
        // not zeroed.
        unsafe {
            std::ptr::copy_nonoverlapping(present.as_ptr(), buf.as_mut_ptr().cast(), present.len());
            Ok(assume_init(buf))
        }
    }

    fn read_batch(&self, requests: &mut [ReadRequest<'_>]) -> io::Result<()> {
        let image = self.image.read();
        requests.iter_mut().for_each(|request| image.read(request.at, request.buf));
        Ok(())
    }

    fn flush(&self) -> io::Result<()> {
        let Some(file) = &self.backing else { return Ok(()) };
        let mut image = self.image.write();
        if image.changed { image.save(file, self.tracked_page_size().is_some()) } else { Ok(()) }
    }

    fn sync(&self) -> io::Result<()> {
        self.flush()?;
        self.backing.as_ref().map_or(Ok(()), Sec2::sync)
    }

    fn identity(&self) -> Option<FileId> {
        self.backing.as_ref()?.identity()
    }

    fn lock(&self, exclusive: bool) -> io::Result<()> {
        self.backing.as_ref().map_or(Ok(()), |file| file.lock(exclusive))
    }

    fn unlock(&self) -> io::Result<()> {
        self.backing.as_ref().map_or(Ok(()), Sec2::unlock)
    }
}

impl fmt::Debug for Core {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Core")
            .field("backing", &self.backing)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
