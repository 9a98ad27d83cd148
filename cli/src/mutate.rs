//! `h5glass mutate` and `h5glass fix-checksums`.

use std::fs;
use std::io::{self, BufWriter, Write, stdout};
use std::path::{Path, PathBuf};

use crate::draft::Draft;
use crate::progress::Progress;
use crate::report::{About, Result};
use crate::walk::shown;
use crate::whole::{is_pipe, open, read, remarks, write};

/// Damage a file's structures at random and repair its checksums, or change its content and keep it valid.
#[derive(clap::Args)]
#[command(after_help = "\
It changes a field, retargets an address or splices in another structure, and prints what it did.
The same file and seed give the same result. The file is held in memory.

Examples:
  h5glass mutate --seed 7 good.h5 odd.h5
  h5glass mutate --valid --count 1000 good.h5 corpus
  h5glass mutate --valid - - < good.h5 | h5glass dump -")]
pub struct Arguments {
    /// Picks the changes
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write N mutants, from consecutive seeds, as OUTPUT/SEED.h5. On standard output each follows its length, which
    /// is 8 bytes, little-endian
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// Keep the file valid, and change a shape, a type, values or an attribute
    #[arg(long)]
    valid: bool,
    /// The HDF5 file, or - for standard input
    input: PathBuf,
    /// The file to write, which is replaced only once the new one is whole; with --count the folder; or - for standard
    /// output
    output: PathBuf,
}

/// Copy a file, with every checksum made right.
#[derive(clap::Args)]
#[command(after_help = "\
Use it after editing bytes by hand. It hides damage and does not undo it: `h5glass check` shows damage.

Example:
  h5glass fix-checksums edited.h5 sealed.h5")]
pub struct FixArguments {
    /// The HDF5 file, or - for standard input
    input: PathBuf,
    /// The file to write, which may be the same and is replaced only once the new one is whole; or - for standard output
    output: PathBuf,
}

pub fn run(&Arguments { seed, count, valid, ref input, ref output }: &Arguments) -> Result {
    let original = read(input)?;
    let mutant = |seed| mutant(&original, seed, valid).about(shown(input));
    let Some(count) = count else {
        let (bytes, changes) = mutant(seed)?;
        write(output, &bytes)?;
        return Ok(changes.iter().try_for_each(|change| writeln!(remarks(output), "{change}"))?);
    };
    let (mut out, progress) = (BufWriter::new(stdout().lock()), Progress::new(is_pipe(output)));
    for (done, seed) in (seed..=u64::MAX).take(count).enumerate() {
        let (bytes, changes) = mutant(seed)?;
        if is_pipe(output) {
            out.write_all(&(bytes.len() as u64).to_le_bytes())?;
            out.write_all(&bytes)?;
        } else {
            let name = format!("{seed}.h5");
            fs::create_dir_all(output)
                .and_then(|()| fs::write(output.join(&name), bytes))
                .about(output.display())?;
            writeln!(out, "{name}: {}", changes.join("; "))?;
        }
        progress.show("mutants", done, count);
    }
    Ok(out.flush()?)
}

fn mutant(original: &[u8], seed: u64, is_valid: bool) -> h5glass::Result<(Vec<u8>, Vec<String>)> {
    if is_valid {
        return h5glass_fuzz::mutate_valid(original, seed)
            .map(|(bytes, change)| (bytes, vec![change.to_string()]));
    }
    let mut bytes = original.to_vec();
    let changes = h5glass_fuzz::mutate(&mut bytes, seed)?;
    Ok((bytes, changes.iter().map(ToString::to_string).collect()))
}

pub fn fix_checksums(FixArguments { input, output }: &FixArguments) -> Result {
    let count = if is_pipe(output) {
        let mut bytes = read(input)?;
        let count = h5glass_fuzz::fix_checksums(&mut bytes).about(shown(input))?;
        write(output, &bytes).map(|()| count)?
    } else {
        fix_on_disk(input, output)?
    };
    Ok(writeln!(remarks(output), "Repaired {count} checksum{}.", if count == 1 { "" } else { "s" })?)
}

fn fix_on_disk(input: &Path, output: &Path) -> Result<usize> {
    let mut source = open(input)?;
    let draft = Draft::of(output)?;
    fs::File::create(draft.path())
        .and_then(|mut copy| io::copy(&mut source, &mut copy))
        .about(output.display())?;
    let count = h5glass_fuzz::fix_checksums_at(draft.path()).map_err(|error| {
        // The draft's name would mean nothing to the user.
        error.to_string().replace(&format!("{}: ", draft.path().display()), "")
    });
    let count = count.about(shown(input))?;
    draft.finish().map(|()| count)
}
