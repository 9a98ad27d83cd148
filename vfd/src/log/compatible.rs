//! Lines as libhdf5's log driver prints them.

use std::fmt;
use std::io::{self, Write};
use std::ops::Range;

use super::clock::Timing;
use super::line::{Line, Operation};

/// A range that is not empty, with its last byte inclusive.
struct Extent<'a>(&'a Range<u64>);

impl fmt::Display for Extent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Range { start, end } = self.0;
        write!(f, "{start:10}-{:10} ({:10} bytes)", end - 1, end - start)
    }
}

struct Time(Option<Timing>);

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Timing { start, took }) = self.0 else { return Ok(()) };
        write!(f, " ({:.6}s @ {:.6})", took.as_secs_f64(), start.as_secs_f64())
    }
}

pub(super) fn write(out: &mut impl Write, line: &Line<'_>) -> io::Result<()> {
    let word = |operation: &Operation, read, write| if *operation == Operation::Read { read } else { write };
    match line {
        Line::Start { .. } | Line::Reused(..) => Ok(()),
        Line::Switch { file_name } => writeln!(out, "File: {:?}", file_name.unwrap_or_default()),
        Line::Took { step, took } => writeln!(out, "{step} took: ({:.6} s)", took.as_secs_f64()),
        Line::Transfer { operation, range, label, fresh, timing } => {
            let verb = word(operation, "Read", "Written");
            let fresh = if *fresh { " (fresh)" } else { "" };
            writeln!(out, "{} ({}) {verb}{fresh}{}", Extent(range), label.flavor.name(), Time(*timing))
        }
        Line::Failed { operation, range, .. } => {
            writeln!(out, "Error! {}: {}", word(operation, "Reading", "Writing"), Extent(range))
        }
        Line::Truncate { len, timing } => writeln!(out, "Truncate: To {len:10}{}", Time(*timing)),
        Line::Allocated(range, flavor) => writeln!(out, "{} ({}) Allocated", Extent(range), flavor.name()),
        Line::Freed(range, flavor) => writeln!(out, "{} ({}) Freed", Extent(range), flavor.name()),
        Line::TotalCount(operation, count) => {
            writeln!(out, "Total number of {} operations: {count}", operation.name())
        }
        Line::TotalTime(operation, time) => {
            writeln!(out, "Total time in {} operations: {:.6} s", operation.name(), time.as_secs_f64())
        }
        Line::CountHeading(operation) => writeln!(out, "Dumping {} I/O information:", operation.name()),
        Line::CountRun(operation, range, count) => {
            let verb = word(operation, "read from", "written to");
            writeln!(out, "\tAddr {} {verb} {count:3} times", Extent(range))
        }
        Line::FlavorHeading => writeln!(out, "Dumping I/O flavor information:"),
        Line::FlavorRun(range, flavor) => {
            writeln!(out, "\tAddr {} flavor is {}", Extent(range), flavor.name())
        }
    }
}
