//! `h5glass recover`.

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use h5glass::File;
use h5glass::inspect::{self, Kind, Region};

use crate::report::{Result, SALVAGE_HINT};
use crate::walk;

/// Make a file that a dead writer left openable by any HDF5 library.
#[derive(clap::Args)]
#[command(after_help = "\
It finishes a commit that h5glass had begun, and clears the write flag that libhdf5 leaves when it dies.
A healthy file stays as it is. Make sure that no SWMR writer has the file: those take no lock.
It mends no damage. For a file whose writer was libhdf5, run `h5glass salvage` first, which changes nothing.

Example:
  h5glass recover run.h5")]
pub struct Arguments {
    /// The HDF5 file
    file: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result {
    let recovery = File::recover(&arguments.file).map_err(|error| walk::naming(&arguments.file, &error))?;
    let mut out = stdout().lock();
    if recovery.replayed {
        writeln!(out, "Replayed the redo record: the interrupted commit is complete.")?;
    }
    if recovery.cleared_write_flag {
        writeln!(
            out,
            "Cleared the write flag of a writer that died. What it had not flushed may be lost or damaged; `h5glass salvage` checks."
        )?;
    }
    let trouble = trouble_left(&arguments.file)?;
    match (recovery.replayed || recovery.cleared_write_flag, trouble) {
        (false, None) => writeln!(out, "Nothing to recover; the file is unchanged.")?,
        (false, Some(trouble)) => writeln!(out, "The file is unchanged, but {trouble}; {SALVAGE_HINT}.")?,
        (true, Some(trouble)) => writeln!(out, "Even so, {trouble}; {SALVAGE_HINT}.")?,
        (true, None) => {}
    }
    Ok(())
}

fn trouble_left(path: &Path) -> Result<Option<&'static str>> {
    let map = inspect::map(path)?;
    if !map.is_complete() || map.checksums().any(|checksum| checksum.is_valid() == Some(false)) {
        return Ok(Some("parts of it cannot be read"));
    }
    let end = File::open(path)?.allocated_size();
    let is_beyond = |region: &Region| region.kind() != Kind::Trailing && region.range().end > end;
    Ok(map.regions().iter().any(is_beyond).then_some("it has data past the end that it records"))
}
