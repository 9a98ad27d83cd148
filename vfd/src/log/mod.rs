//! The driver that writes down what another driver does.

mod clock;
mod compatible;
mod journal;
mod line;
mod options;
mod strict;

use std::fmt;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use self::clock::{Timing, timed};
use self::journal::Journal;
use self::line::Operation;
pub use self::options::{LogFlags, LogOptions, LogStyle};
use crate::{Driver, DriverInfo, FileId, Flavor, Label};

/// A layer that logs the I/O of any other driver.
///
/// Lines are buffered, and written out on a flush, a failed transfer, the close and the drop. An error in
/// writing them is returned by [`close`](Driver::close). A batch is passed down one request at a time, so
/// that each has its own time.
///
/// ```
/// use h5glass_vfd::{Cause, Core, Driver, Flavor, Label, Log, LogFlags};
/// use std::sync::Arc;
///
/// let log = Log::new(Arc::new(Core::new()), LogFlags::LOC_IO, Box::new(std::io::stderr()));
/// log.write_at(0, &[1; 48], Label::new(Flavor::Super, None, Cause::Flush))?;
/// //          0-        47 (        48 bytes) (H5FD_MEM_SUPER) Written
/// log.close()?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Log {
    inner: Arc<dyn Driver>,
    /// `None` once closed.
    journal: Mutex<Option<Journal>>,
}

impl Log {
    /// Logs a driver that is already open, so [`LogFlags::TIME_OPEN`] has nothing to report.
    ///
    /// `options` may be just [`LogFlags`].
    pub fn new(inner: Arc<dyn Driver>, options: impl Into<LogOptions>, out: Box<dyn Write + Send>) -> Self {
        Self::start(inner, &options.into(), out, None)
    }

    /// Times `open`, and logs the driver that it returns.
    pub fn open(
        open: impl FnOnce() -> io::Result<Arc<dyn Driver>>,
        options: impl Into<LogOptions>,
        out: Box<dyn Write + Send>,
    ) -> io::Result<Self> {
        let (inner, timing) = timed(open);
        Ok(Self::start(inner?, &options.into(), out, Some(timing)))
    }

    fn start(
        inner: Arc<dyn Driver>,
        options: &LogOptions,
        out: Box<dyn Write + Send>,
        open: Option<Timing>,
    ) -> Self {
        let mut journal = Journal::new(options, out);
        if let Some(timing) = open {
            journal.took(LogFlags::TIME_OPEN, "Open", timing);
        }
        if options.flags.contains(LogFlags::TIME_STAT) {
            journal.took(LogFlags::TIME_STAT, "Stat", timed(|| inner.len()).1);
        }
        Self { inner, journal: Mutex::new(Some(journal)) }
    }

    fn note(&self, entry: impl FnOnce(&mut Journal)) {
        if let Some(journal) = &mut *self.journal.lock() {
            entry(journal);
        }
    }

    /// An empty range has no last byte to print, so it leaves no trace.
    fn note_range(&self, at: u64, len: u64, entry: impl FnOnce(&mut Journal, Range<u64>)) {
        let range = at..at.saturating_add(len);
        if !range.is_empty() {
            self.note(|journal| entry(journal, range));
        }
    }

    fn transfer<T>(
        &self,
        operation: Operation,
        (at, len): (u64, usize),
        label: Label,
        transfer: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let (result, timing) = timed(transfer);
        self.note_range(at, len as u64, |journal, range| match result {
            Ok(_) => journal.transferred(operation, range, label, timing),
            Err(_) => journal.failed(operation, range, label),
        });
        result
    }
}

impl Driver for Log {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.transfer(Operation::Read, (at, buf.len()), label, || self.inner.read_at(at, buf, label))
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        self.transfer(Operation::Write, (at, buf.len()), label, || self.inner.write_at(at, buf, label))
    }

    fn len(&self) -> io::Result<u64> {
        self.inner.len()
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        let old_len = self.inner.len()?;
        let (result, timing) = timed(|| self.inner.set_len(len));
        if result.is_ok() && len != old_len {
            self.note(|journal| journal.truncated(len, timing));
        }
        result
    }

    fn read_uninit<'a>(
        &self,
        at: u64,
        buf: &'a mut [MaybeUninit<u8>],
        label: Label,
    ) -> io::Result<&'a mut [u8]> {
        self.transfer(Operation::Read, (at, buf.len()), label, || self.inner.read_uninit(at, buf, label))
    }

    fn refresh(&self) {
        self.inner.refresh();
    }

    fn flush(&self) -> io::Result<()> {
        self.note(Journal::flush);
        self.inner.flush()
    }

    fn sync(&self) -> io::Result<()> {
        self.note(Journal::flush);
        self.inner.sync()
    }

    fn close(&self) -> io::Result<()> {
        let Some(mut journal) = self.journal.lock().take() else { return Ok(()) };
        let len = self.inner.len().unwrap_or(0);
        let (closed, timing) = timed(|| self.inner.close());
        journal.took(LogFlags::TIME_CLOSE, "Close", timing);
        closed.and(journal.finish(len))
    }

    fn allocated(&self, at: u64, len: u64, flavor: Flavor) {
        self.inner.allocated(at, len, flavor);
        self.note_range(at, len, |journal, range| journal.allocated(range, flavor));
    }

    fn freed(&self, at: u64, len: u64, flavor: Flavor) {
        self.inner.freed(at, len, flavor);
        self.note_range(at, len, |journal, range| journal.freed(range, flavor));
    }

    fn reused(&self, at: u64, len: u64, flavor: Flavor) {
        self.inner.reused(at, len, flavor);
        self.note_range(at, len, |journal, range| journal.reused(range, flavor));
    }

    fn identity(&self) -> Option<FileId> {
        self.inner.identity()
    }

    fn lock(&self, exclusive: bool) -> io::Result<()> {
        self.inner.lock(exclusive)
    }

    fn unlock(&self) -> io::Result<()> {
        self.inner.unlock()
    }

    fn info(&self) -> Option<DriverInfo> {
        self.inner.info()
    }

    fn load_info(&self, info: &DriverInfo) -> io::Result<()> {
        self.inner.load_info(info)
    }

    fn allocate_aside(&self, len: u64, flavor: Flavor) -> io::Result<Option<u64>> {
        self.inner.allocate_aside(len, flavor)
    }

    fn end_aside(&self, at: u64) -> Option<u64> {
        self.inner.end_aside(at)
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if let Some(journal) = self.journal.get_mut().take() {
            // Whoever cares about an error here calls `close`.
            let _ = journal.finish(self.inner.len().unwrap_or(0));
        }
    }
}

impl fmt::Debug for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Log").field("inner", &self.inner).finish_non_exhaustive()
    }
}
