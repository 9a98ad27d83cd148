//! `h5glass mutate` and `h5glass fix-checksums`.

use std::fs;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use h5glass::vfd::Url;

use crate::draft::Draft;
use crate::report::{About, Result};
use crate::walk::shown;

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
    std::io::copy(&mut open_regular(input)?, &mut bytes).about(shown(input))?;
    let changes = h5glass_fuzz::mutate(&mut bytes, *seed).about(shown(input))?;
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
    let count = count.about(shown(input))?;
    draft.finish()?;
    Ok(writeln!(stdout(), "Repaired {count} checksum{}.", if count == 1 { "" } else { "s" })?)
}

#[cfg(feature = "remote")]
fn download(url: &Url) -> std::io::Result<fs::File> {
    use std::io::Seek;

    use h5glass::vfd::{Cause, Driver, Flavor, Label, Prefetch, Remote};
    let (object, mut copy) =
        (Prefetch::new(std::sync::Arc::new(Remote::open(url, &[])?)), tempfile::tempfile()?);
    for at in (0..object.len()?).step_by(object.batch_len() as usize) {
        let mut bytes = vec![0; (object.len()? - at).min(object.batch_len()) as usize];
        object.read_at(at, &mut bytes, Label::new(Flavor::Default, None, Cause::UserData))?;
        copy.write_all(&bytes)?;
    }
    copy.rewind().map(|()| copy)
}

#[cfg(not(feature = "remote"))]
fn download(_: &Url) -> std::io::Result<fs::File> {
    Err(std::io::Error::other("this build of h5glass cannot open a URL: it lacks the feature \"remote\""))
}

/// A device or a pipe may never end.
fn open_regular(path: &Path) -> Result<fs::File> {
    if let Some(url) = Url::parse(path) {
        return download(&url).about(url);
    }
    let opened = fs::metadata(path).and_then(|found| match found.is_file() {
        true => fs::File::open(path),
        false => Err(std::io::Error::other("it is not a regular file")),
    });
    opened.about(path.display())
}
