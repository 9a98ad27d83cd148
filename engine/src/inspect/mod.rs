//! What the bytes of a file are ([`map`]), and whether they keep the format's rules ([`check`]). [`salvage()`]
//! rescues what a damaged one still holds.
//!
//! The first two go as far as they can in a damaged file, and take time and memory in proportion to its length
//! whatever it holds. They open no other file, take no lock and change nothing. All offsets count from
//! the file's first byte. The kinds of region are in [`Kind`], and the problems in [`Code`].
//!
//! ```
//! use h5glass::inspect::{self, Code, Kind};
//!
//! # let dir = tempfile::tempdir()?;
//! # let path = dir.path().join("counts.h5");
//! let file = h5glass::File::create(&path)?;
//! file.new_dataset_builder().with_data(&[1u8, 2, 3]).chunk(3).fletcher32().create("counts")?;
//! file.close()?;
//! assert_eq!(inspect::check(&path)?.error_count(), 0);
//!
//! let mut bytes = std::fs::read(&path)?;
//! let map = inspect::map_bytes(&bytes)?;
//! let chunk = map.regions().iter().find(|region| region.kind() == Kind::Chunk).unwrap();
//! assert_eq!(map.path_of(chunk.object().unwrap()).unwrap(), b"/counts");
//!
//! bytes[chunk.range().start as usize] ^= 1;
//! let report = inspect::check_bytes(&bytes)?;
//! assert_eq!((report.problems()[0].code, report.problems()[0].offset), (Code::BadChunk, chunk.range().start));
//! # Ok::<(), h5glass::Error>(())
//! ```

#![forbid(unsafe_code)]

/// An enum whose variants have names that never change, and a list of all of them.
macro_rules! named {
    ($(#[$about:meta])* $type:ident { $($(#[$doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $type { $($(#[$doc])* $variant,)* }

        impl $type {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in the output of the `h5glass` program. It is the same in every release.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

mod checksum;
mod code;
mod inspector;
mod kind;
mod map;
mod paths;
mod report;
mod salvage;
mod survey;
mod taken;

use std::path::Path;

pub use self::checksum::{Algorithm, Checksum, lookup3};
pub use self::code::{Code, Severity};
pub use self::inspector::Inspector;
pub use self::kind::Kind;
pub use self::map::{HeaderMessage, Map, Overlap, Region};
pub use self::report::{Problem, Report};
pub use self::salvage::{Loss, Salvage, salvage};
use crate::Result;

/// Maps a file on disk. Of its raw data, only references and variable-length elements are read.
///
/// Fails only if the file cannot be read or has no HDF5 signature.
pub fn map(path: impl AsRef<Path>) -> Result<Map> {
    Inspector::default().map(path)
}

/// Like [`map`], for a file in memory.
pub fn map_bytes(bytes: &[u8]) -> Result<Map> {
    Inspector::default().map_bytes(bytes)
}

/// Validates a file on disk: every structure that can be reached, and every filtered chunk.
///
/// Fails only if the file cannot be read or has no HDF5 signature. Anything else is in the report. Chunks of over
/// 256 MiB, and a file that is compressed more than a thousandfold, need an [`Inspector`] with higher limits.
pub fn check(path: impl AsRef<Path>) -> Result<Report> {
    Inspector::default().check(path)
}

/// Like [`check`], for a file in memory.
pub fn check_bytes(bytes: &[u8]) -> Result<Report> {
    Inspector::default().check_bytes(bytes)
}
