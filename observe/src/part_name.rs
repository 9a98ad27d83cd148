//! The names of the files in which ranks keep what they have not merged.

use std::path::Path;
use std::{fmt, fs};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PartName {
    pub rank: u32,
    pub process: u32,
    /// Counts the parts of that rank and process.
    pub number: u32,
}

impl PartName {
    /// The parts in a folder, in order.
    pub fn all_in(dir: &Path) -> Vec<Self> {
        let entries = fs::read_dir(dir).into_iter().flatten().flatten();
        let mut parts: Vec<_> =
            entries.filter_map(|entry| Self::parse(entry.file_name().to_str()?)).collect();
        parts.sort_unstable();
        parts
    }

    fn parse(name: &str) -> Option<Self> {
        let mut numbers = name.strip_prefix("rank-")?.split('.').map_while(|number| number.parse().ok());
        let part = Self { rank: numbers.next()?, process: numbers.next()?, number: numbers.next()? };
        (part.to_string() == name && i32::try_from(part.rank).is_ok()).then_some(part)
    }
}

impl fmt::Display for PartName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank-{}.{}.{}.clog2", self.rank, self.process, self.number)
    }
}
