//! The programs. A twin differs from its planted program only by the advice that the report gives.

mod chunks;
mod excess;
mod files;
mod ranks;
mod transfers;

use std::path::{Path, PathBuf};

use h5glass::{File, FileBuilder, Result};
use ndarray::{Array2, s};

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
    Example { name: "unused-fill", prepare: transfers::unused_fill },
    Example { name: "recoded-copy", prepare: transfers::recoded_copy },
    Example { name: "metadata-cache", prepare: files::metadata_cache },
    Example { name: "flush-loop", prepare: files::flush_loop },
    Example { name: "reopen-file", prepare: files::reopen_file },
    Example { name: "reopen-dataset", prepare: files::reopen_dataset },
    Example { name: "across-layout", prepare: excess::across_layout },
    Example { name: "steps-then-series", prepare: excess::steps_then_series },
    Example { name: "cached-series", prepare: excess::cached_series },
    Example { name: "small-calls", prepare: excess::small_calls },
    Example { name: "listed-elements", prepare: excess::listed_elements },
    Example { name: "repeated-reads", prepare: excess::repeated_reads },
    Example { name: "repeated-writes", prepare: excess::repeated_writes },
    Example { name: "costly-filter", prepare: excess::costly_filter },
    Example { name: "variable-length", prepare: excess::variable_length },
    Example { name: "unused-members", prepare: excess::unused_members },
    Example { name: "oversized-chunks", prepare: excess::oversized_chunks },
    Example { name: "many-objects", prepare: excess::many_objects },
    Example { name: "many-files", prepare: excess::many_files },
    Example { name: "metadata-loop", prepare: excess::metadata_loop },
    Example { name: "straggler", prepare: ranks::straggler },
    Example { name: "unequal-bytes", prepare: ranks::unequal_bytes },
    Example { name: "shared-chunks", prepare: ranks::shared_chunks },
    Example { name: "small-independent-writes", prepare: ranks::small_independent_writes },
    Example { name: "collective-fallback", prepare: ranks::collective_fallback },
    Example { name: "off-stripe", prepare: ranks::off_stripe },
    Example { name: "collective-metadata", prepare: ranks::collective_metadata },
    Example { name: "read-by-every-rank", prepare: ranks::read_by_every_rank },
    Example { name: "turns", prepare: ranks::turns },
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
            // One thread gives the same events in every run.
            options.fapl().trace(self.dir).threads(1);
        }
        options
    }
}

/// Takes the first columns of a dataset one by one: from the file, or when mended from a block in memory.
fn columns(run: &Run, name: &str, count: usize) -> Result<()> {
    let table = run.options().open(run.path())?.dataset(name)?;
    let block = run.mended.then(|| table.read_2d::<f32>()).transpose()?;
    (0..count).try_for_each(|at| {
        let column = block
            .as_ref()
            .map_or_else(|| table.read_slice_1d(s![.., at]), |block| Ok(block.column(at).to_owned()));
        column.map(|column| _ = std::hint::black_box(column))
    })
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
