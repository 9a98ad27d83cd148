//! The totals and per-byte maps of one log, and the choice of lines by flags.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::clock::Timing;
use super::line::{Line, Operation};
use super::output::Output;
use super::{LogFile, LogFlags, LogOptions};
use crate::intervals::IntervalMap;
use crate::{Extent, Flavor, Request};

pub(super) struct Journal {
    output: Output,
    /// The count and the time of each [`Operation`].
    totals: [(u64, Duration); 4],
    reads: IntervalMap<u64>,
    writes: IntervalMap<u64>,
    flavors: IntervalMap<Flavor>,
    /// Which bytes have been written since they were allocated.
    written: IntervalMap<bool>,
    end_of_allocation: Option<u64>,
}

impl Journal {
    pub fn new(options: LogOptions, file: Arc<LogFile>) -> Self {
        Self {
            output: Output::new(options, file),
            totals: Default::default(),
            reads: IntervalMap::default(),
            writes: IntervalMap::default(),
            flavors: IntervalMap::default(),
            written: IntervalMap::default(),
            end_of_allocation: None,
        }
    }

    fn wants(&self, flag: LogFlags) -> bool {
        self.output.options.flags.contains(flag)
    }

    pub fn took(&mut self, flag: LogFlags, step: &'static str, took: Duration) {
        self.output.put(flag, Line::Took { step, took });
    }

    /// Adds to the totals, and returns the timing if the operation's line shows it.
    fn count(&mut self, operation: Operation, timing: Timing) -> Option<Timing> {
        let (count, time) = &mut self.totals[operation as usize];
        *count += 1;
        *time += timing.took;
        self.wants(operation.time_flag()).then_some(timing)
    }

    pub fn transferred(&mut self, operation: Operation, run: &[impl Request], timing: Timing) {
        let whole = Extent::of_run(run);
        let (range, label, timing) = (whole.at..whole.end(), whole.label, self.count(operation, timing));
        let mut fresh = false;
        if operation == Operation::Read && self.wants(LogFlags::FILE_READ) {
            self.reads.update(range.clone(), |count| count + 1);
        }
        if operation == Operation::Write && self.wants(LogFlags::FILE_WRITE) {
            self.writes.update(range.clone(), |count| count + 1);
        }
        if operation == Operation::Write && self.wants(LogFlags::FLAVOR) {
            fresh = self.flavors.get(range.start) == Flavor::Default && !self.written.get(range.start);
            self.written.set(range.clone(), true);
            for part in run.iter().map(Request::extent).filter(|part| part.label.flavor != Flavor::Default) {
                self.flavors.set(part.at..part.end(), part.label.flavor);
            }
        }
        self.output.put(operation.line_flag(), Line::Transfer { operation, range, label, fresh, timing });
    }

    pub fn failed(&mut self, operation: Operation, run: Extent) {
        let (range, label) = (run.at..run.end(), run.label);
        self.output.put(operation.line_flag(), Line::Failed { operation, range, label });
        self.flush();
    }

    pub fn truncated(&mut self, len: u64, timing: Timing) {
        let timing = self.count(Operation::Truncate, timing);
        self.output.put(LogFlags::TRUNCATE, Line::Truncate { len, timing });
    }

    fn assign(&mut self, range: &Range<u64>, flavor: Flavor) {
        if self.wants(LogFlags::FLAVOR) {
            self.flavors.set(range.clone(), flavor);
            self.written.set(range.clone(), false);
        }
    }

    pub fn allocated(&mut self, range: Range<u64>, flavor: Flavor) {
        self.assign(&range, flavor);
        self.end_of_allocation = self.end_of_allocation.max(Some(range.end));
        self.output.put(LogFlags::ALLOC, Line::Allocated(range, flavor));
    }

    pub fn freed(&mut self, range: Range<u64>, flavor: Flavor) {
        self.assign(&range, Flavor::Default);
        if self.end_of_allocation.is_some_and(|end| range.start < end && end <= range.end) {
            self.end_of_allocation = Some(range.start);
        }
        self.output.put(LogFlags::FREE, Line::Freed(range, flavor));
    }

    pub fn reused(&mut self, range: Range<u64>, flavor: Flavor) {
        self.assign(&range, flavor);
        self.output.put(LogFlags::ALLOC, Line::Reused(range, flavor));
    }

    pub fn flush(&mut self) {
        // The error stays, for the close.
        _ = self.output.flush();
    }

    /// Writes the totals and the dumps, which cover all that was accessed if no allocation was ever announced.
    pub fn finish(mut self) -> io::Result<()> {
        let end =
            self.end_of_allocation.unwrap_or(self.reads.end().max(self.writes.end()).max(self.flavors.end()));
        let output = &mut self.output;
        for (operation, (count, _)) in Operation::ALL.into_iter().zip(self.totals) {
            output.put(operation.count_flag(), Line::TotalCount(operation, count));
        }
        for (operation, (_, time)) in Operation::ALL.into_iter().zip(self.totals) {
            output.put(operation.time_flag(), Line::TotalTime(operation, time));
        }
        for (operation, flag, counts) in [
            (Operation::Write, LogFlags::FILE_WRITE, &self.writes),
            (Operation::Read, LogFlags::FILE_READ, &self.reads),
        ] {
            output.put(flag, Line::CountHeading(operation));
            counts
                .runs(end)
                .for_each(|(range, count)| output.put(flag, Line::CountRun(operation, range, count)));
        }
        output.put(LogFlags::FLAVOR, Line::FlavorHeading);
        for (range, flavor) in self.flavors.runs(end) {
            output.put(LogFlags::FLAVOR, Line::FlavorRun(range, flavor));
        }
        self.output.flush()
    }
}
