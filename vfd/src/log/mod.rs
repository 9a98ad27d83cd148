//! The layer that writes down what reaches a driver.

mod clock;
mod compatible;
mod journal;
mod line;
mod options;
mod output;
mod strict;

use std::io::{self, Write};
use std::sync::Arc;
use std::{fmt, process};

use parking_lot::Mutex;

use self::clock::timed;
use self::journal::Journal;
use self::line::Operation;
pub use self::options::{LogFlags, LogOptions, LogStyle};
pub use self::output::LogFile;
use crate::{Driver, Extent, Layer, Notice, ReadRequest, Request, WriteRequest, runs, turns};

/// A layer that logs the I/O of any driver, with a line for each [run](runs) of a batch.
///
/// Lines are buffered, and written out on a flush, a failed transfer, the close and the drop. An error in
/// writing them is returned by [`close`](Driver::close).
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
    below: Arc<dyn Driver>,
    concurrency: usize,
    /// `None` once closed.
    journal: Mutex<Option<Journal>>,
    process: u32,
}

impl Log {
    /// Logs `below` to `out`. `options` may be just [`LogFlags`].
    pub fn new(below: Arc<dyn Driver>, options: impl Into<LogOptions>, out: Box<dyn Write + Send>) -> Self {
        Self::sharing(below, options.into(), LogFile::new(out).into())
    }

    /// Logs `below` to a file that other drivers may be logged to as well.
    pub fn sharing(below: Arc<dyn Driver>, options: LogOptions, file: Arc<LogFile>) -> Self {
        let (open_time, times_stat) = (options.open_time, options.flags.contains(LogFlags::TIME_STAT));
        let mut journal = Journal::new(options, file);
        if let Some(took) = open_time {
            journal.took(LogFlags::TIME_OPEN, "Open", took);
        }
        if times_stat {
            journal.took(LogFlags::TIME_STAT, "Stat", timed(|| below.len()).1.took);
        }
        let concurrency = below.capabilities().concurrency;
        Self { below, concurrency, journal: Mutex::new(Some(journal)), process: process::id() }
    }

    fn note(&self, entry: impl FnOnce(&mut Journal)) {
        if let Some(journal) = &mut *self.journal.lock() {
            entry(journal);
        }
    }

    /// In a forked child, the totals are the parent's to write.
    fn take_journal(&self) -> Option<Journal> {
        self.journal.lock().take().filter(|_| self.process == process::id())
    }

    fn transfer<R: Request>(
        &self,
        operation: Operation,
        batch: &[R],
        transfer: impl Fn(&[R]) -> io::Result<()>,
    ) -> io::Result<()> {
        turns(batch, self.concurrency).try_for_each(|turn| {
            let ((result, timing), count) = (timed(|| transfer(turn)), runs(turn).count());
            // An empty run is no access, and has no last byte to print.
            for (index, run) in runs(turn).enumerate().filter(|(_, run)| Extent::of_run(run).len > 0) {
                self.note(|journal| match result {
                    Ok(()) => journal.transferred(operation, run, timing.share(index, count)),
                    Err(_) => journal.failed(operation, Extent::of_run(run)),
                });
            }
            result
        })
    }
}

impl Layer for Log {
    fn below(&self) -> &dyn Driver {
        &*self.below
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        self.transfer(Operation::Read, batch, |turn| self.below.read_batch(turn))
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        self.transfer(Operation::Write, batch, |turn| self.below.write_batch(turn))
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        let (result, timing) = timed(|| self.below.set_len(len));
        result.inspect(|()| self.note(|journal| journal.truncated(len, timing)))
    }

    fn flush(&self) -> io::Result<()> {
        self.note(Journal::flush);
        self.below.flush()
    }

    fn sync(&self) -> io::Result<()> {
        self.note(Journal::flush);
        self.below.sync()
    }

    fn close(&self) -> io::Result<()> {
        let (closed, timing) = timed(|| self.below.close());
        let Some(mut journal) = self.take_journal() else { return closed };
        journal.took(LogFlags::TIME_CLOSE, "Close", timing.took);
        closed.and(journal.finish())
    }

    fn notice(&self, notice: Notice) {
        self.below.notice(notice);
        let range = |at: u64, len| at..at.saturating_add(len);
        self.note(|journal| match notice {
            Notice::Allocated { at, len: len @ 1.., flavor } => journal.allocated(range(at, len), flavor),
            Notice::Freed { at, len: len @ 1.., flavor } => journal.freed(range(at, len), flavor),
            Notice::Reused { at, len: len @ 1.., flavor } => journal.reused(range(at, len), flavor),
            _ => {}
        });
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if let Some(journal) = self.take_journal() {
            // Whoever cares about an error here calls `close`.
            _ = journal.finish();
        }
    }
}

impl fmt::Debug for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Log").field(&self.below).finish()
    }
}
