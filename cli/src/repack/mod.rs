//! `h5glass repack`.

mod data;
mod filter;
mod objects;
mod rules;
mod storage;

use std::path::{Path, PathBuf};

use h5glass::plist::FileCreate;
use h5glass::plist::file_access::LibraryVersion;
use h5glass::{File, Group};

use crate::draft::{self, Draft};
use crate::report::{About, Failure, Report, Result};
use crate::walk::{Opening, Walk};
use filter::Choice;
pub use objects::{Options, Repack};
pub use rules::Rules;
use rules::{ChunkShape, Scoped};

/// Rewrite a file, in another format version or with other chunks or filters.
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
    /// The shape of the chunks, such as 64x64, of every array of that rank, or of those at and below PATH
    #[arg(long = "chunk", value_name = "[PATH:]SHAPE")]
    chunks: Vec<Scoped<ChunkShape>>,
    /// A filter for every array, or for those at and below PATH, in place of its own. Repeat it for more, in order
    #[arg(long = "filter", value_name = "[PATH:]F")]
    filters: Vec<Scoped<Choice>>,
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
    let Arguments { input, output, libver, chunks, filters, flatten, opening } = arguments;
    let source = opening.open_finished(input)?;
    let rules = &Rules::new(&source, chunks, filters, *flatten)?;
    let draft = Draft::of(output)?;
    let copy = create_like(&source, draft.path(), (*libver).into()).about(output.display())?;
    let options = Options { rules, flattens: *flatten, folder: draft::folder_of(draft.path()) };
    let mut repack = Repack::new(&source, &copy, options, report);
    repack.copy_as_root(Walk::from(&source, "/")?)?;
    repack.warn_of_relative_names(input, output);
    copy.close().about(output.display())?;
    if report.is_partial() && draft::is_same_file(input, output) {
        return Err(Failure::Other(format!(
            "{} is left as it was, since parts of it are unreadable",
            input.display()
        )));
    }
    draft.finish()
}

/// A new file whose root has the settings of `group`. If that is a root too, it also gets its user block.
pub fn create_like(group: &Group, path: &Path, low: LibraryVersion) -> h5glass::Result<File> {
    let source = group.file()?;
    let mut userblock = if source.token() == group.token() { source.read_userblock()? } else { Vec::new() };
    if !userblock.is_empty() {
        userblock.resize(userblock.len().next_power_of_two().max(512), 0);
    }
    let copy = create_with_root_of(group, path, low, userblock.len())?;
    copy.write_userblock(&userblock)?;
    Ok(copy)
}

/// A new file whose root has the settings of `group`, after so many bytes of user block.
pub fn create_with_root_of(
    group: &Group,
    path: &Path,
    low: LibraryVersion,
    userblock: usize,
) -> h5glass::Result<File> {
    let root = group.gcpl()?;
    let creation = FileCreate::build()
        .userblock(userblock as u64)
        .obj_track_times(false)
        .link_creation_order(root.link_creation_order())
        .attr_creation_order(root.attr_creation_order())
        .finish()?;
    let mut options = File::with_options();
    options.set_fcpl(&creation)?.fapl().sec2().libver_bounds(low, LibraryVersion::latest());
    options.create(path)
}
