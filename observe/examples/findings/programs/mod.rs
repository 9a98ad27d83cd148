//! The programs. A twin differs from its planted program only by the advice that the report gives.

mod chunks;
mod files;
mod ranks;
mod transfers;

use std::path::{Path, PathBuf};

use h5glass::{File, FileBuilder, Result};
use ndarray::Array2;

pub struct Run<'a> {
    pub dir: &'a Path,
    pub mended: bool,
    pub traced: bool,
}

/// The part of an example that is traced or timed.
pub type Program<'a> = Box<dyn FnOnce() -> Result<()> + 'a>;

pub struct Example {
    pub name: &'static str,
    /// Makes the input, and returns the program.
    pub prepare: for<'a> fn(&'a Run) -> Result<Program<'a>>,
}

pub const EXAMPLES: &[Example] = &[
    Example { name: "chunk-shape", prepare: chunks::shape },
    Example { name: "chunk-cache", prepare: chunks::cache },
    Example { name: "read-modify-write", prepare: chunks::read_modify_write },
    Example { name: "tiny-chunks", prepare: chunks::tiny },
    Example { name: "tiny-writes", prepare: transfers::tiny_writes },
    Example { name: "tiny-reads", prepare: transfers::tiny_reads },
    Example { name: "useless-filter", prepare: transfers::useless_filter },
    Example { name: "conversion", prepare: transfers::conversion },
    Example { name: "wasted-fill", prepare: transfers::wasted_fill },
    Example { name: "metadata-cache", prepare: files::metadata_cache },
    Example { name: "flush-loop", prepare: files::flush_loop },
    Example { name: "reopen-file", prepare: files::reopen_file },
    Example { name: "reopen-dataset", prepare: files::reopen_dataset },
    Example { name: "straggler", prepare: ranks::straggler },
    Example { name: "unequal-bytes", prepare: ranks::unequal_bytes },
    Example { name: "shared-chunks", prepare: ranks::shared_chunks },
    Example { name: "small-independent-writes", prepare: ranks::small_independent_writes },
    Example { name: "collective-fallback", prepare: ranks::collective_fallback },
    Example { name: "off-stripe", prepare: ranks::off_stripe },
    Example { name: "collective-metadata", prepare: ranks::collective_metadata },
];

impl Example {
    /// Leaves the HDF5 file and the trace in `dir`.
    pub fn trace(&self, dir: &Path, mended: bool) -> Result<()> {
        (self.prepare)(&Run { dir, mended, traced: true })?()
    }
}

impl Run<'_> {
    fn path(&self) -> PathBuf {
        self.dir.join("example.h5")
    }

    fn options(&self) -> FileBuilder {
        let mut options = File::with_options();
        if self.traced {
            options.fapl().trace(self.dir);
        }
        options
    }
}

/// Values that compress well.
fn field(rows: usize, columns: usize) -> Array2<f32> {
    Array2::from_shape_fn((rows, columns), |(row, column)| ((row + column / 7) % 100) as f32)
}

/// Values that do not.
fn noise() -> impl Iterator<Item = u64> {
    std::iter::successors(Some(0x2545_f491_4f6c_dd1d_u64), |&state| {
        let state = state ^ state << 13;
        let state = state ^ state >> 7;
        Some(state ^ state << 17)
    })
}
