//! `h5glass mutate` and `h5glass fix-checksums`.

use std::fs;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use crate::draft::Draft;
use crate::report::{About, Result};

/// Damage a file's structures at random, and repair its checksums.
#[derive(clap::Args)]
#[command(after_help = "\
It changes a field, retargets an address or splices in another structure, and prints what it did.
The same file and seed give the same result. The file is held in memory.

Example:
  h5glass mutate --seed 7 good.h5 odd.h5")]
pub struct Arguments {
    /// Picks the changes
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The HDF5 file
    input: PathBuf,
    /// The file to write, which is replaced only once the new one is whole
    output: PathBuf,
}

/// Copy a file, with every checksum made right.
#[derive(clap::Args)]
#[command(after_help = "\
Use it after editing bytes by hand. It hides damage and does not undo it: `h5glass check` shows damage.

Example:
  h5glass fix-checksums edited.h5 sealed.h5")]
pub struct FixArguments {
    /// The HDF5 file
    input: PathBuf,
    /// The file to write, which may be the same and is replaced only once the new one is whole
    output: PathBuf,
}

pub fn run(Arguments { seed, input, output }: &Arguments) -> Result {
    let mut bytes = Vec::new();
    std::io::copy(&mut open_regular(input)?, &mut bytes).about(input.display())?;
    let changes = h5glass_fuzz::mutate(&mut bytes, *seed).about(input.display())?;
    let draft = Draft::of(output)?;
    fs::write(draft.path(), bytes).about(output.display())?;
    draft.finish()?;
    Ok(changes.iter().try_for_each(|change| writeln!(stdout(), "{change}"))?)
}

pub fn fix_checksums(FixArguments { input, output }: &FixArguments) -> Result {
    let mut source = open_regular(input)?;
    let draft = Draft::of(output)?;
    fs::File::create(draft.path())
        .and_then(|mut copy| std::io::copy(&mut source, &mut copy))
        .about(output.display())?;
    let count = h5glass_fuzz::fix_checksums_at(draft.path()).map_err(|error| {
        // The draft's name would mean nothing to the user.
        error.to_string().replace(&format!("{}: ", draft.path().display()), "")
    });
    let count = count.about(input.display())?;
    draft.finish()?;
    Ok(writeln!(stdout(), "Repaired {count} checksum{}.", if count == 1 { "" } else { "s" })?)
}

/// A device or a pipe may never end.
fn open_regular(path: &Path) -> Result<fs::File> {
    let opened = fs::metadata(path).and_then(|found| match found.is_file() {
        true => fs::File::open(path),
        false => Err(std::io::Error::other("it is not a regular file")),
    });
    opened.about(path.display())
}
