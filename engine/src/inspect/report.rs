//! What validation found.

use std::fmt::{self, Write};

use super::{Code, Kind, Map, Severity};

/// How many problems of each severity a report lists.
const MAX_LISTED: u64 = 10_000;

/// A message quotes names, which a file can make as long as itself.
const MAX_MESSAGE_LEN: usize = 1024;

/// One fault or oddity.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// What is wrong.
    pub code: Code,
    /// Where the structure, message or chunk starts that has the problem.
    pub offset: u64,
    /// The offset of the header of the object that it belongs to.
    pub object: Option<u64>,
    /// A path of that object, as [`Map::path_of`] gives it.
    pub path: Option<Vec<u8>>,
    /// The details, for people. Names in it are escaped. The wording may change between releases.
    pub message: String,
}

/// The outcome of [`check`](super::check).
#[derive(Clone, Debug)]
pub struct Report {
    problems: Vec<Problem>,
    errors: u64,
    warnings: u64,
    is_complete: bool,
}

impl Report {
    pub(super) fn new() -> Self {
        Self { problems: Vec::new(), errors: 0, warnings: 0, is_complete: true }
    }

    pub(super) fn add(&mut self, code: Code, offset: u64, object: Option<u64>, details: &dyn fmt::Display) {
        self.is_complete &= !matches!(code, Code::OverLimit | Code::UnknownFilter);
        let count = if code.severity() == Severity::Error { &mut self.errors } else { &mut self.warnings };
        *count += 1;
        if *count <= MAX_LISTED {
            let mut message = String::new();
            _ = write!(message, "{details}");
            if message.len() > MAX_MESSAGE_LEN {
                message = format!("{}...", &message[..message.floor_char_boundary(MAX_MESSAGE_LEN)]);
            }
            self.problems.push(Problem { code, offset, object, path: None, message });
        }
    }

    /// Adds what only the whole map shows.
    pub(super) fn finish(mut self, map: Map) -> Self {
        for overlap in map.overlaps() {
            let [first, second] = overlap.regions.map(|index| &map.regions()[index]);
            // What is not where its parent says has been reported, and overlaps whatever is there.
            if first.is_damaged() || second.is_damaged() {
                continue;
            }
            let is_free = [first, second].iter().any(|region| region.kind() == Kind::Free);
            let details = format_args!(
                "the {} at {:#x} and the {} at {:#x} share {} bytes",
                first.kind(),
                first.range().start,
                second.kind(),
                second.range().start,
                overlap.range.end - overlap.range.start
            );
            let code = if is_free { Code::FreeSpaceInUse } else { Code::Overlap };
            self.add(code, overlap.range.start, second.object().or(first.object()), &details);
        }
        for problem in &mut self.problems {
            problem.path = problem.object.and_then(|object| map.path_of(object));
        }
        self
    }

    /// The problems in the order in which they were found: the first 10,000 errors, and as many warnings.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// How many errors there are, listed or not.
    pub fn error_count(&self) -> u64 {
        self.errors
    }

    /// How many warnings there are, listed or not.
    pub fn warning_count(&self) -> u64 {
        self.warnings
    }

    /// False if a limit or a missing filter kept something from being checked.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }
}
