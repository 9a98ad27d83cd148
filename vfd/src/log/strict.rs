//! Lines as JSON objects.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::clock::{self, Timing};
use super::line::Line;
use crate::{Flavor, Label};

/// Numbers threads in the order in which they first write to any log.
fn thread_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NUMBER: u64 = NEXT.fetch_add(1, Ordering::Relaxed));
    NUMBER.with(|number| *number)
}

/// The members of an object after its first.
struct Members<'a, W>(&'a mut W);

impl<W: Write> Members<'_, W> {
    fn value(&mut self, name: &str, value: impl Display) -> io::Result<&mut Self> {
        write!(self.0, ",\"{name}\":{value}")?;
        Ok(self)
    }

    fn optional(&mut self, name: &str, value: Option<impl Display>) -> io::Result<&mut Self> {
        match value {
            Some(value) => self.value(name, value),
            None => self.value(name, "null"),
        }
    }

    fn text(&mut self, name: &str, text: &str) -> io::Result<&mut Self> {
        write!(self.0, ",\"{name}\":\"")?;
        for character in text.chars() {
            match character {
                '"' | '\\' => write!(self.0, "\\{character}")?,
                ..' ' => write!(self.0, "\\u{:04x}", u32::from(character))?,
                _ => self.0.write_all(character.encode_utf8(&mut [0; 4]).as_bytes())?,
            }
        }
        write!(self.0, "\"")?;
        Ok(self)
    }

    fn extent(&mut self, action: &str, range: &Range<u64>) -> io::Result<&mut Self> {
        self.text("action", action)?.value("address", range.start)?.value("size", range.end - range.start)
    }

    fn flavor(&mut self, flavor: Flavor) -> io::Result<&mut Self> {
        self.text("flavor", flavor.name())
    }

    fn label(&mut self, label: Label) -> io::Result<&mut Self> {
        self.flavor(label.flavor)?.optional("object", label.object)?.text("cause", label.cause.name())
    }

    fn timing(&mut self, timing: Option<Timing>) -> io::Result<&mut Self> {
        let Some(Timing { start, took }) = timing else { return Ok(self) };
        self.value("start_ns", start.as_nanos())?.value("took_ns", took.as_nanos())
    }
}

/// Writes nothing for a heading, and advances `sequence` otherwise. `open` numbers the files of one log.
pub(super) fn write(out: &mut impl Write, sequence: &mut u64, open: u64, line: &Line<'_>) -> io::Result<()> {
    if matches!(line, Line::CountHeading(_) | Line::FlavorHeading | Line::Switch { .. }) {
        return Ok(());
    }
    write!(out, "{{\"seq\":{sequence}")?;
    *sequence += 1;
    let mut members = Members(out);
    let object = members
        .value("ns", clock::now().as_nanos())?
        .value("thread", thread_number())?
        .value("open", open)?;
    match line {
        Line::Start { file_name, rank } => {
            object.text("action", "start")?.value("process", std::process::id())?.optional("rank", *rank)?;
            match file_name {
                Some(name) => object.text("file", name)?,
                None => object.value("file", "null")?,
            }
        }
        Line::Took { step, took } => {
            object.text("action", &step.to_lowercase())?.value("took_ns", took.as_nanos())?
        }
        Line::Transfer { operation, range, label, timing, .. } => {
            object.extent(operation.name(), range)?.label(*label)?.timing(*timing)?.value("ok", true)?
        }
        Line::Failed { operation, range, label } => {
            object.extent(operation.name(), range)?.label(*label)?.value("ok", false)?
        }
        Line::Truncate { len, timing } => {
            object.text("action", "truncate")?.value("size", len)?.timing(*timing)?
        }
        Line::Allocated(range, flavor) => object.extent("allocate", range)?.flavor(*flavor)?,
        Line::Freed(range, flavor) => object.extent("free", range)?.flavor(*flavor)?,
        Line::Reused(range, flavor) => object.extent("reuse", range)?.flavor(*flavor)?,
        Line::TotalCount(operation, count) => {
            object.text("action", "total_count")?.text("of", operation.name())?.value("count", count)?
        }
        Line::TotalTime(operation, time) => object
            .text("action", "total_time")?
            .text("of", operation.name())?
            .value("took_ns", time.as_nanos())?,
        Line::CountRun(operation, range, count) => {
            object.extent("count_run", range)?.text("of", operation.name())?.value("count", count)?
        }
        Line::FlavorRun(range, flavor) => object.extent("flavor_run", range)?.flavor(*flavor)?,
        Line::CountHeading(_) | Line::FlavorHeading | Line::Switch { .. } => object,
    };
    writeln!(out, "}}")
}
