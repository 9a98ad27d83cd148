//! Sinks that print events.

mod json;
mod resize_report;
mod settings;
mod strict;
mod trace;

use std::ffi::OsString;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::SystemTime;

pub(crate) use self::resize_report::resize_report;
use self::trace::Trace;
use crate::{Record, Sink};

/// The form of a cache log's lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Style {
    /// What libhdf5 calls JSON. Its hexadecimal numbers make it invalid as JSON.
    Json,
    /// libhdf5's trace file.
    Trace,
    /// Valid JSON, one object a line, with every event and nanosecond times.
    Strict,
}

/// A sink that prints events in one of the [`Style`]s.
///
/// Lines are buffered, and written out when the cache is flushed, when an operation fails, and when the log
/// is detached or dropped. A log that is attached again carries on where it stopped.
pub struct Log {
    style: Style,
    out: BufWriter<Owned>,
    trace: Trace,
    error: Option<io::Error>,
}

/// Takes only the lines of the process that made it, so that a forked child does not repeat its parent's.
struct Owned {
    out: Box<dyn Write + Send>,
    process: u32,
}

impl Write for Owned {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.process == std::process::id() { self.out.write(bytes) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.process == std::process::id() { self.out.flush() } else { Ok(()) }
    }
}

impl Log {
    /// A log that writes to `out`.
    pub fn new(style: Style, out: Box<dyn Write + Send>) -> Self {
        Self {
            style,
            out: BufWriter::new(Owned { out, process: std::process::id() }),
            trace: Trace::default(),
            error: None,
        }
    }

    /// A log that creates or truncates a file.
    ///
    /// With an MPI `rank`, the file's name is `<name>.<rank>` for a trace and `RANK_<rank>.<name>` otherwise.
    /// A trace quotes its path, which therefore must have at most 1,024 bytes and no `"` or line break.
    pub fn create(style: Style, path: impl AsRef<Path>, rank: Option<u32>) -> io::Result<Self> {
        let path = path.as_ref();
        let refuse = |problem| {
            io::Error::new(io::ErrorKind::InvalidInput, format!("the cache log {path:?} {problem}"))
        };
        let shown = path.to_string_lossy().into_owned();
        if style == Style::Trace && (shown.len() > 1024 || shown.contains(['"', '\n', '\r'])) {
            return Err(refuse("has a quote, a line break or over 1024 bytes in its name"));
        }
        let mut name = OsString::new();
        if let Some(rank) = rank.filter(|_| style != Style::Trace) {
            name.push(format!("RANK_{rank}."));
        }
        name.push(path.file_name().ok_or_else(|| refuse("names no file"))?);
        if let Some(rank) = rank.filter(|_| style == Style::Trace) {
            name.push(format!(".{rank}"));
        }
        let path = path.with_file_name(name);
        let file = File::create(&path).map_err(|error| {
            io::Error::new(error.kind(), format!("creating the cache log {path:?}: {error}"))
        })?;
        Ok(Self { trace: Trace::named(shown), ..Self::new(style, Box::new(file)) })
    }
}

impl Sink for Log {
    fn record(&mut self, record: &Record<'_>) {
        if self.error.is_none() {
            let written = match self.style {
                Style::Json => json::write(&mut self.out, record),
                Style::Trace => self.trace.write(&mut self.out, record),
                Style::Strict => strict::write(&mut self.out, record),
            };
            self.error =
                written.and_then(|()| if record.succeeded { Ok(()) } else { self.out.flush() }).err();
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.error.is_none() {
            self.error = self.out.flush().err();
        }
        match &self.error {
            Some(error) => Err(io::Error::new(error.kind(), format!("writing the cache log: {error}"))),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Log").field("style", &self.style).finish_non_exhaustive()
    }
}

fn unix_seconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

fn status(record: &Record<'_>) -> i8 {
    if record.succeeded { 0 } else { -1 }
}
