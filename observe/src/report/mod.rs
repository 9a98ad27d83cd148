//! A trace's totals and findings, for people and for programs.

mod compare;
mod heat;
mod html;
mod perfetto;
mod sentences;
mod tables;
mod text;

use std::io::{self, Write};

use serde::Serialize;

pub use self::compare::{Change, Comparison};
use crate::analysis::{self, Account, Summary};
use crate::{Escaped, Finding, Trace};

/// The version of the JSON. Members may be added without a new one.
const JSON_VERSION: u32 = 1;

/// Where a run's time and bytes went, and what to change. It displays as text for a terminal.
#[derive(Debug, Serialize)]
pub struct Report<'a> {
    version: u32,
    /// The totals.
    #[serde(flatten)]
    pub summary: Summary,
    /// The faults: failures first, and then the most costly.
    pub findings: Vec<Finding>,
    /// How much of the library's work was needed, and how much the findings explain.
    pub account: Account,
    /// What [`compare`](Self::compare) has found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    #[serde(skip)]
    trace: &'a Trace,
}

impl<'a> Report<'a> {
    /// Analyses a trace.
    pub fn new(trace: &'a Trace) -> Self {
        let summary = analysis::summarize(trace);
        let (findings, account) = analysis::find(trace, &summary);
        Self { version: JSON_VERSION, findings, account, comparison: None, summary, trace }
    }

    /// Adds what changed from this run to `other`. The text then shows only that.
    pub fn compare(&mut self, other: &Report<'_>) {
        self.comparison = Some(Comparison::new(self, other));
    }

    /// Writes the totals and the findings as one JSON object. `out` should be buffered, here and below.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        for character in serde_json::to_string_pretty(self)?.chars() {
            // JSON allows some characters in its strings that a terminal would act on.
            if character != '\n' && Escaped::is_needed_for(character) {
                write!(out, "\\u{:04x}", u32::from(character))?;
            } else {
                write!(out, "{character}")?;
            }
        }
        writeln!(out)
    }

    /// Writes the timeline in the Trace Event format, which Perfetto and `chrome://tracing` open.
    pub fn write_perfetto(&self, mut out: impl Write) -> io::Result<()> {
        if self.summary.has_only_counters {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "a trace with counters alone has no timeline",
            ));
        }
        perfetto::write(self.trace, &mut out)
    }

    /// Writes one web page that needs no other file and no network.
    pub fn write_html(&self, mut out: impl Write) -> io::Result<()> {
        html::write(self, &mut out)
    }
}

/// Names come from files, and must not steer a terminal or reorder a line.
fn printable(text: &str) -> String {
    Escaped(text.as_bytes()).to_string()
}
