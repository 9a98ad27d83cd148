//! `h5glass recover`.

use std::io::{Write, stdout};
use std::path::PathBuf;

use h5glass::File;

use crate::report::Result;

/// Make a file that a dead writer left openable by any HDF5 library.
#[derive(clap::Args)]
#[command(after_help = "\
It finishes a commit that h5glass had begun, and clears the write flag that libhdf5 leaves when it dies.
A healthy file stays as it is. Make sure that no SWMR writer has the file: those take no lock.

Example:
  h5glass recover run.h5")]
pub struct Arguments {
    /// The HDF5 file
    file: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result {
    let (recovery, mut out) = (File::recover(&arguments.file)?, stdout().lock());
    if recovery.replayed {
        writeln!(out, "Replayed the redo record: the interrupted commit is complete.")?;
    }
    if recovery.cleared_write_flag {
        writeln!(
            out,
            "Cleared the write flag of a writer that died. What it had not flushed may be lost or damaged."
        )?;
    }
    if !recovery.replayed && !recovery.cleared_write_flag {
        writeln!(out, "Nothing to recover; the file is unchanged.")?;
    }
    Ok(())
}
