//! The empty files that stay in a trace folder until their process ends normally.

use std::path::Path;
use std::{fmt, fs};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Marker {
    pub rank: u32,
    pub process: u32,
}

impl Marker {
    pub fn all_in(dir: &Path) -> impl Iterator<Item = Self> + use<> {
        let entries = fs::read_dir(dir).into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::parse(entry.file_name().to_str()?))
    }

    fn parse(name: &str) -> Option<Self> {
        let (rank, process) = name.strip_prefix("running-")?.split_once('.')?;
        let marker = Self { rank: rank.parse().ok()?, process: process.parse().ok()? };
        (marker.to_string() == name).then_some(marker)
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "running-{}.{}", self.rank, self.process)
    }
}
