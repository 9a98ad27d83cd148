//! The driver that keeps a file in memory.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::{fmt, io};

use parking_lot::RwLock;

use crate::intervals::IntervalMap;
use crate::{
    Access, Capabilities, Cause, Driver, Flavor, Label, Lock, ReadRequest, Sec2, WriteRequest, huge_pages,
};

/// The pages in which changes are tracked unless the options say otherwise.
const DEFAULT_PAGE: u64 = 64 << 10;

/// The settings of a [`Core`] driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CoreOptions {
    /// Memory grows by at least this many bytes at a time. It never shows in the file's length.
    pub increment: usize,
    /// Whether a flush saves the changes to the file on disk.
    pub backing_store: bool,
    /// A flush saves only the pages that changed, and this is their size. 0 stands for 64 KiB.
    pub write_tracking: usize,
}

impl Default for CoreOptions {
    fn default() -> Self {
        Self { increment: 64 << 10, backing_store: false, write_tracking: 0 }
    }
}

/// A file held in memory, and saved to disk on each flush if it has a backing store.
///
/// A write that [may not wait](WriteRequest::may_wait) saves the changes before it, and then goes to the disk
/// too. So a commit reaches the backing store in its own order, and a crash leaves what it would of any file.
#[derive(Default)]
pub struct Core {
    image: RwLock<Image>,
    /// A backing store is loaded at its first use. That follows the lock, so no writer can come between.
    awaits_load: AtomicBool,
    backing: Option<Sec2>,
    options: CoreOptions,
    read_only: bool,
}

#[derive(Default)]
struct Image {
    bytes: Vec<u8>,
    /// Whether the backing store still holds the file that this one replaces.
    replaces_old: bool,
    /// The pages that the backing store lacks.
    changed_pages: IntervalMap<bool>,
    /// The last of them to change. Empty if there are none.
    last_changed: Range<u64>,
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
        let mut image = Image { replaces_old: !loads, ..Image::default() };
        if !options.backing_store
            && let Some(file) = &file
        {
            image.load(file)?;
        }
        Ok(Self {
            image: RwLock::new(image),
            awaits_load: (loads && options.backing_store).into(),
            backing: file.filter(|_| options.backing_store),
            options,
            read_only: access == Access::ReadOnly,
        })
    }

    /// A copy of the file as it is now. It is empty if a backing store cannot be read.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.image().map(|image| image.read().bytes.clone()).unwrap_or_default()
    }

    #[inline]
    fn image(&self) -> io::Result<&RwLock<Image>> {
        if self.awaits_load.load(Acquire)
            && let Some(file) = &self.backing
        {
            let mut image = self.image.write();
            if self.awaits_load.load(Acquire) {
                image.load(file)?;
                self.awaits_load.store(false, Release);
            }
        }
        Ok(&self.image)
    }

    fn check_writable(&self) -> io::Result<()> {
        if self.read_only {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is open for reading only"));
        }
        Ok(())
    }
}

impl Image {
    fn load(&mut self, file: &(dyn Driver + 'static)) -> io::Result<()> {
        let len = usize::try_from(file.len()?).map_err(|_| io::ErrorKind::OutOfMemory)?;
        file.read_onto(0, len, &mut self.bytes, Label::new(Flavor::Default, None, Cause::Open))
    }

    /// Makes room for `len` bytes in all, and returns that length.
    fn reserve(&mut self, len: u64, increment: usize) -> io::Result<usize> {
        let len = usize::try_from(len).map_err(|_| io::ErrorKind::OutOfMemory)?;
        if len > self.bytes.capacity() {
            let needed = len - self.bytes.len();
            // Doubling would take a file that is near its user's limit on memory far past it.
            let generous = needed.max(increment).max(self.bytes.len() / 2);
            huge_pages::reserve(&mut self.bytes, generous)
                .or_else(|_| self.bytes.try_reserve_exact(needed))?;
        }
        Ok(len)
    }

    fn write(&mut self, at: u64, buf: &[u8], increment: usize) -> io::Result<()> {
        let end = at.checked_add(buf.len() as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        let start = self.reserve(end, increment)? - buf.len();
        if start > self.bytes.len() {
            self.bytes.resize(start, 0);
        }
        let (inside, beyond) = buf.split_at(buf.len().min(self.bytes.len() - start));
        self.bytes[start..][..inside.len()].copy_from_slice(inside);
        self.bytes.extend_from_slice(beyond);
        Ok(())
    }

    fn note_change(&mut self, range: Range<u64>, page: u64) {
        if range.start < self.last_changed.start || range.end > self.last_changed.end {
            self.last_changed = range.start / page * page..range.end.div_ceil(page).saturating_mul(page);
            self.changed_pages.set(self.last_changed.clone(), true);
        }
    }

    fn save(&mut self, file: &Sec2) -> io::Result<()> {
        if self.replaces_old {
            file.set_len(0)?;
            self.replaces_old = false;
        }
        let label = Label::new(Flavor::Default, None, Cause::Flush);
        for (Range { start, end }, _) in self.changed_pages.runs(self.bytes.len() as u64).filter(|run| run.1)
        {
            file.write_at(start, &self.bytes[start as usize..end as usize], label)?;
        }
        (self.changed_pages, self.last_changed) = Default::default();
        Ok(())
    }
}

impl Driver for Core {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.read_batch(&[ReadRequest::new(at, buf, label)])
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        self.write_batch(&[WriteRequest::new(at, buf, label)])
    }

    fn len(&self) -> io::Result<u64> {
        Ok(self.image()?.read().bytes.len() as u64)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.check_writable()?;
        let mut image = self.image()?.write();
        let in_memory = image.reserve(len, self.options.increment)?;
        if let Some(file) = &self.backing {
            image.save(file)?;
            file.set_len(len)?;
        }
        image.bytes.resize(in_memory, 0);
        Ok(())
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        let image = self.image()?.read();
        batch.iter().for_each(|request| request.copy_from(&image.bytes));
        Ok(())
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        self.check_writable()?;
        let (mut image, CoreOptions { increment, write_tracking, .. }) =
            (self.image()?.write(), self.options);
        let page = if write_tracking == 0 { DEFAULT_PAGE } else { write_tracking as u64 };
        for &WriteRequest { at, buf, label, may_wait } in batch.iter().filter(|it| !it.buf.is_empty()) {
            if !may_wait && let Some(file) = &self.backing {
                image.save(file)?;
                file.write_at(at, buf, label)?;
            }
            image.write(at, buf, increment)?;
            if may_wait && self.backing.is_some() {
                image.note_change(at..at + buf.len() as u64, page);
            }
        }
        Ok(())
    }

    fn flush(&self) -> io::Result<()> {
        let Some(file) = &self.backing else { return Ok(()) };
        let mut image = self.image.write();
        if image.last_changed.is_empty() { Ok(()) } else { image.save(file) }
    }

    fn sync(&self) -> io::Result<()> {
        self.flush()?;
        self.backing.as_ref().map_or(Ok(()), Sec2::sync)
    }

    fn close(&self) -> io::Result<()> {
        self.flush()?;
        self.backing.as_ref().map_or(Ok(()), Sec2::close)
    }

    fn lock(&self, lock: Lock) -> io::Result<()> {
        self.backing.as_ref().map_or(Ok(()), |file| file.lock(lock))
    }

    fn capabilities(&self) -> Capabilities<'_> {
        let on_disk = self.backing.as_ref().map(Sec2::capabilities);
        Capabilities { in_memory: true, request_cost: 0, file: None, ..on_disk.unwrap_or_default() }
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
