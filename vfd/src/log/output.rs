//! Where lines go, and how the logs of several drivers share that.

use std::io::{self, Write};
use std::sync::Arc;
use std::{fmt, process};

use parking_lot::Mutex;

use super::line::Line;
use super::{LogFlags, LogOptions, LogStyle, compatible, strict};

const BUFFER_LEN: usize = 8 << 10;

/// The text of a driver log. Several [logs](super::Log) may share it, and each adds whole lines.
pub struct LogFile(Mutex<Text>);

struct Text {
    out: Box<dyn Write + Send>,
    lines: Vec<u8>,
    /// Whose `lines` they are. A forked child must not write its parent's again.
    process: u32,
    sequence: u64,
    opens: u64,
    /// The open that the last line was about.
    current_open: u64,
    /// A broken log must not fail the file's I/O, so its first error waits for the close.
    error: Option<io::Error>,
}

impl LogFile {
    /// Text that goes to `out`.
    pub fn new(out: Box<dyn Write + Send>) -> Self {
        let (lines, process) = (Vec::new(), process::id());
        Self(Text { out, lines, process, sequence: 0, opens: 0, current_open: 0, error: None }.into())
    }
}

impl fmt::Debug for LogFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LogFile").finish_non_exhaustive()
    }
}

impl Text {
    fn drop_inherited(&mut self) {
        if std::mem::replace(&mut self.process, process::id()) != self.process {
            self.lines.clear();
        }
    }

    fn write_out(&mut self) {
        if self.error.is_none() {
            self.error = self.out.write_all(&self.lines).and_then(|()| self.out.flush()).err();
        }
        self.lines.clear();
    }
}

/// One driver's use of a [`LogFile`].
pub(super) struct Output {
    pub options: LogOptions,
    file: Arc<LogFile>,
    open: u64,
}

impl Output {
    pub fn new(options: LogOptions, file: Arc<LogFile>) -> Self {
        let mut text = file.0.lock();
        text.opens += 1;
        let open = text.opens - 1;
        drop(text);
        let output = Self { options, file, open };
        let LogOptions { ref file_name, rank, .. } = output.options;
        if output.options.style == LogStyle::Strict {
            output.put(LogFlags::ALL, Line::Start { file_name: file_name.as_deref(), rank });
        }
        output
    }

    /// Writes `line` if any of `wanted_by` is set.
    pub fn put(&self, wanted_by: LogFlags, line: Line<'_>) {
        if !self.options.flags.intersects(wanted_by) {
            return;
        }
        let text = &mut *self.file.0.lock();
        text.drop_inherited();
        let switches = std::mem::replace(&mut text.current_open, self.open) != self.open;
        let switch = switches.then_some(Line::Switch { file_name: self.options.file_name.as_deref() });
        for line in switch.iter().chain([&line]) {
            // Writing to a vector cannot fail.
            _ = match self.options.style {
                LogStyle::Compatible => compatible::write(&mut text.lines, line),
                LogStyle::Strict => strict::write(&mut text.lines, &mut text.sequence, self.open, line),
            };
        }
        if text.lines.len() >= BUFFER_LEN {
            text.write_out();
        }
    }

    /// Writes the buffered lines, and returns the first error that the log has met.
    pub fn flush(&self) -> io::Result<()> {
        let mut text = self.file.0.lock();
        text.drop_inherited();
        text.write_out();
        match &text.error {
            Some(error) => Err(io::Error::new(error.kind(), format!("writing the driver log: {error}"))),
            None => Ok(()),
        }
    }
}
