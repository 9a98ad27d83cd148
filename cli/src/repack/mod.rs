//! `h5glass repack`.

mod data;
mod filter;
mod objects;
mod storage;

use std::fs;
use std::path::{Path, PathBuf};

use h5glass::File;
use h5glass::plist::FileCreate;
use h5glass::plist::file_access::LibraryVersion;

use crate::draft::Draft;
use crate::report::{self, About, Failure, Report, Result};
use crate::walk::Opening;
use filter::Choice;
use objects::Repack;

/// Rewrite a file, in another format version or with other filters.
#[derive(clap::Args)]
#[command(after_help = filter::HELP)]
pub struct Arguments {
    /// The file to read
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write. It is replaced only once the new one is whole
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The oldest version of the format to use
    #[arg(long, value_name = "V", default_value = "v18")]
    libver: Version,
    /// A filter for every array, in place of its own. Repeat it for more, in order
    #[arg(long = "filter", value_name = "F")]
    filters: Vec<Choice>,
    /// Copy the values of virtual and externally stored datasets, so that OUT needs no other file for them
    #[arg(long)]
    flatten: bool,
    #[command(flatten)]
    opening: Opening,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Version {
    Earliest,
    V18,
    V110,
    V112,
    V114,
    V200,
    Latest,
}

impl From<Version> for LibraryVersion {
    fn from(version: Version) -> Self {
        match version {
            Version::Earliest => Self::Earliest,
            Version::V18 => Self::V18,
            Version::V110 => Self::V110,
            Version::V112 => Self::V112,
            Version::V114 => Self::V114,
            Version::V200 => Self::V200,
            Version::Latest => Self::latest(),
        }
    }
}

pub fn run(arguments: &Arguments, report: &mut Report) -> Result {
    let Arguments { input, output, libver, filters, flatten, opening } = arguments;
    filter::check_order(filters).map_err(|fault| Failure::Usage(fault.into()))?;
    let source = opening.open(input)?;
    let draft = Draft::of(output)?;
    let copy = create_like(&source, draft.path(), (*libver).into()).about(output.display())?;
    let names_by_place = Repack::new(&source, &copy, filters, *flatten, report).run()?;
    copy.close().about(output.display())?;
    if report.is_partial() && fs::canonicalize(input).is_ok_and(|input| input == draft.destination) {
        return Err(Failure::Other(format!(
            "{} is left as it was, since parts of it are unreadable",
            input.display()
        )));
    }
    draft.finish()?;
    let folder = |file| Some(fs::canonicalize(file).ok()?.parent()?.to_owned());
    if let Some(path) = names_by_place.filter(|_| folder(input) != folder(output)) {
        report::warn(&format!(
            "{path} names other files by relative paths, and {} is in another folder; --flatten copies their values",
            output.display()
        ));
    }
    Ok(())
}

/// A new file with the user block and the root group's settings of `source`.
fn create_like(source: &File, path: &Path, low: LibraryVersion) -> h5glass::Result<File> {
    let (root, mut userblock) = (source.gcpl()?, source.read_userblock()?);
    if !userblock.is_empty() {
        userblock.resize(userblock.len().next_power_of_two().max(512), 0);
    }
    let creation = FileCreate::build()
        .userblock(userblock.len() as u64)
        .obj_track_times(false)
        .link_creation_order(root.link_creation_order())
        .attr_creation_order(root.attr_creation_order())
        .finish()?;
    let mut options = File::with_options();
    options.set_fcpl(&creation)?.fapl().sec2().libver_bounds(low, LibraryVersion::latest());
    let copy = options.create(path)?;
    copy.write_userblock(&userblock)?;
    Ok(copy)
}
