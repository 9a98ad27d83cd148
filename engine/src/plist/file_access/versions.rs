//! Which libhdf5 releases must be able to read a file.

use crate::format::{Bounds, Release};

/// A libhdf5 release that changed the file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum LibraryVersion {
    /// The oldest form of each structure.
    Earliest = 0,
    /// 1.8: checksums, and compact and dense groups.
    V18 = 1,
    /// 1.10: new chunk indexes, virtual datasets and SWMR.
    V110 = 2,
    /// 1.12: revised references.
    V112 = 3,
    /// 1.14.
    V114 = 4,
    /// 2.0: complex numbers, and chunks over 4 GiB.
    V200 = 5,
}

impl LibraryVersion {
    /// Whether this is [`Earliest`](Self::Earliest).
    pub fn is_earliest(self) -> bool {
        matches!(self, Self::Earliest)
    }

    /// The newest.
    pub const fn latest() -> Self {
        Self::V200
    }

    fn release(self) -> Release {
        match self {
            Self::Earliest => Release::Earliest,
            Self::V18 => Release::V18,
            Self::V110 => Release::V110,
            Self::V112 => Release::V112,
            Self::V114 => Release::V114,
            Self::V200 => Release::V200,
        }
    }
}

/// The range of formats that new structures may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LibVerBounds {
    /// The format to use for whatever it can hold.
    pub low: LibraryVersion,
    /// The newest format to allow.
    pub high: LibraryVersion,
}

impl LibVerBounds {
    /// From `low` to `high`.
    pub const fn new(low: LibraryVersion, high: LibraryVersion) -> Self {
        Self { low, high }
    }

    pub(crate) fn to_bounds(self) -> Bounds {
        Bounds { low: self.low.release(), high: self.high.release() }
    }
}

/// Every format. A new access list is narrower: it starts at [`LibraryVersion::V18`].
impl Default for LibVerBounds {
    fn default() -> Self {
        LibraryVersion::Earliest.into()
    }
}

/// From this version to the newest.
impl From<LibraryVersion> for LibVerBounds {
    fn from(low: LibraryVersion) -> Self {
        Self::new(low, LibraryVersion::latest())
    }
}
