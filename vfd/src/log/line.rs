//! The facts of one line of the log, apart from their style.

use std::ops::Range;
use std::time::Duration;

use super::LogFlags;
use super::clock::Timing;
use crate::{Flavor, Label};

/// An operation that is counted and timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Read,
    Write,
    Seek,
    Truncate,
}

impl Operation {
    /// In the order of the totals at close.
    pub const ALL: [Self; 4] = [Self::Read, Self::Write, Self::Seek, Self::Truncate];

    pub fn name(self) -> &'static str {
        ["read", "write", "seek", "truncate"][self as usize]
    }

    pub fn line_flag(self) -> LogFlags {
        [LogFlags::LOC_READ, LogFlags::LOC_WRITE, LogFlags::LOC_SEEK, LogFlags::TRUNCATE][self as usize]
    }

    pub fn count_flag(self) -> LogFlags {
        [LogFlags::NUM_READ, LogFlags::NUM_WRITE, LogFlags::NUM_SEEK, LogFlags::NUM_TRUNCATE][self as usize]
    }

    pub fn time_flag(self) -> LogFlags {
        [LogFlags::TIME_READ, LogFlags::TIME_WRITE, LogFlags::TIME_SEEK, LogFlags::TIME_TRUNCATE]
            [self as usize]
    }
}

#[derive(Debug)]
pub(super) enum Line<'a> {
    Start {
        file_name: Option<&'a str>,
        rank: Option<u32>,
    },
    /// The lines from here on are about another file than those before.
    Switch {
        file_name: Option<&'a str>,
    },
    /// `step` is `Open`, `Stat` or `Close`.
    Took {
        step: &'static str,
        took: Duration,
    },
    Transfer {
        operation: Operation,
        range: Range<u64>,
        label: Label,
        fresh: bool,
        timing: Option<Timing>,
    },
    Failed {
        operation: Operation,
        range: Range<u64>,
        label: Label,
    },
    Truncate {
        len: u64,
        timing: Option<Timing>,
    },
    Allocated(Range<u64>, Flavor),
    Freed(Range<u64>, Flavor),
    Reused(Range<u64>, Flavor),
    TotalCount(Operation, u64),
    TotalTime(Operation, Duration),
    CountHeading(Operation),
    CountRun(Operation, Range<u64>, u64),
    FlavorHeading,
    FlavorRun(Range<u64>, Flavor),
}
