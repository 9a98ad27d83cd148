//! The libhdf5 releases that bound which versions of each structure are written. Specification: I.B to I.D.

use crate::Result;

/// A libhdf5 release that changed the file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Release {
    Earliest,
    V18,
    V110,
    V112,
    V114,
    V200,
}

/// The oldest release whose structures to prefer, and the newest whose structures to allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub low: Release,
    pub high: Release,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { low: Release::V18, high: Release::V200 }
    }
}

impl Bounds {
    /// Refuses a `feature` that `needed` introduced if the high bound is older.
    pub fn require(self, needed: Release, feature: &str) -> Result<()> {
        if needed > self.high {
            return Err(invalid!(
                "{feature} needs the {needed:?} format, but the file's high version bound is {:?}",
                self.high
            ));
        }
        Ok(())
    }
}
