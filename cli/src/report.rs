//! Warnings, failures and the exit status.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use crate::text::Escaped;

/// Why a command stopped early.
#[derive(Debug)]
pub enum Failure {
    /// Nobody reads the output any more, which is no fault.
    PipeClosed,
    /// The arguments cannot be right, whatever the file holds.
    Usage(String),
    Other(String),
}

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Self::PipeClosed
        } else {
            Self::Other(error.to_string())
        }
    }
}

impl From<h5glass::Error> for Failure {
    fn from(error: h5glass::Error) -> Self {
        Self::Other(error.to_string())
    }
}

/// Says what an error is about, in front of its cause.
pub trait About<T> {
    fn about(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Display> About<T> for Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| Failure::Other(format!("{subject}: {error}")))
    }
}

/// Remembers whether a command that went on had to leave anything out.
#[derive(Default)]
pub struct Report {
    is_partial: bool,
    is_damaged: bool,
    /// Each warning with its path, if they are not printed.
    held: Option<Vec<(String, String)>>,
}

/// Ends a message about a damaged file.
pub const SALVAGE_HINT: &str = "`h5glass salvage IN OUT` copies what it still holds into a new file";

impl Report {
    /// One whose warnings wait for [`take_warnings`](Self::take_warnings).
    pub fn holding_warnings() -> Self {
        Self { held: Some(Vec::new()), ..Self::default() }
    }

    pub fn take_warnings(&mut self) -> Vec<(String, String)> {
        self.held.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub fn set_partial(&mut self) {
        self.is_partial = true;
    }

    /// Like [`unreadable`](Self::unreadable), and notes whether the cause is damage.
    pub fn failed(&mut self, path: &str, error: &h5glass::Error) {
        self.is_damaged |= error.kind() == h5glass::ErrorKind::Corrupt;
        self.unreadable(path, error);
    }

    /// Warns about a part of the file that cannot be read. The cause is left to name it, if it does.
    pub fn unreadable(&mut self, path: &str, cause: impl Display) {
        self.is_partial = true;
        let cause = cause.to_string();
        if let Some(held) = &mut self.held {
            return held.push((path.into(), cause));
        }
        warn(&if path.len() > 1 && cause.contains(path) { cause } else { format!("{path}: {cause}") });
    }

    /// The value, or a warning.
    pub fn readable<T>(&mut self, path: &str, result: h5glass::Result<T>) -> Option<T> {
        result.map_err(|error| self.failed(path, &error)).ok()
    }

    /// Warns of each source of a virtual dataset that cannot be found.
    pub fn absent_sources(&mut self, path: &str, dataset: &h5glass::Dataset) {
        for (file, source) in self.readable(path, dataset.absent_sources()).unwrap_or_default() {
            let cause = format_args!(
                "{path}: the source {source:?} in {file:?} is absent, and the copy has the fill value for it"
            );
            self.unreadable(path, cause);
        }
    }

    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    pub fn finish(self, result: Result) -> ExitCode {
        let (status, message) = match result {
            Ok(()) if self.is_partial => (3, None),
            Ok(()) | Err(Failure::PipeClosed) => (0, None),
            Err(Failure::Other(message)) => (1, Some(message)),
            Err(Failure::Usage(message)) => (2, Some(message)),
        };
        if self.is_damaged {
            say("note", &format!("the file is damaged; {SALVAGE_HINT}"));
        }
        message.inspect(|message| say("error", message));
        ExitCode::from(status)
    }

    /// Ends as the `diff` of POSIX does.
    pub fn finish_comparison(self, result: Result, differs: bool) -> ExitCode {
        let is_troubled = self.finish(result) != ExitCode::SUCCESS;
        ExitCode::from(if is_troubled { 2 } else { differs.into() })
    }
}

/// Warns without changing the exit status.
pub fn warn(message: &str) {
    say("warning", message);
}

fn say(level: &str, message: &str) {
    // There is nowhere left to report that this failed.
    crate::progress::suspend(|| writeln!(io::stderr(), "h5glass: {level}: {}", Escaped(message.as_bytes())))
        .ok();
}
