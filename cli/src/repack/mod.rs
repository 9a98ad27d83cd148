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
use tempfile::TempPath;

use crate::report::{About, Failure, Report, Result};
use crate::walk;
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
    let Arguments { input, output, libver, filters } = arguments;
    filter::check_order(filters).map_err(|fault| Failure::Usage(fault.into()))?;
    let source = walk::open(input)?;
    // Through a symbolic link, it is the file at the other end that is replaced.
    let destination = fs::canonicalize(output).unwrap_or_else(|_| output.clone());
    let draft = draft_beside(&destination).about(output.display())?;
    remove_if_interrupted(draft.to_path_buf());
    let copy = create_like(&source, &draft, (*libver).into()).about(output.display())?;
    Repack::new(&source, &copy, filters, report).run()?;
    copy.close().about(output.display())?;
    if report.is_partial() && fs::canonicalize(input).is_ok_and(|input| input == destination) {
        return Err(Failure::Other(format!(
            "{} is left as it was, since parts of it are unreadable",
            input.display()
        )));
    }
    // Without this, a power cut could leave the name on a file whose bytes never arrived.
    fs::File::open(&draft).and_then(|draft| draft.sync_all()).about(output.display())?;
    draft.persist(&destination).about(output.display())
}

/// An empty file on the same file system, which is removed unless it is persisted.
fn draft_beside(destination: &Path) -> std::io::Result<TempPath> {
    let existing = fs::metadata(destination).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return Err(std::io::Error::other("it exists and is not a regular file"));
    }
    let folder =
        destination.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Made as any new file is, since a temporary one would be private to its owner.
    let draft =
        tempfile::Builder::new().prefix(".h5glass-").make_in(folder, |path| fs::File::create_new(path))?;
    if let Some(existing) = existing.filter(|existing| !existing.permissions().readonly()) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    Ok(draft.into_temp_path())
}

fn remove_if_interrupted(draft: PathBuf) {
    /// What shells report for a program that Ctrl-C ended.
    const INTERRUPTED: i32 = 130;
    // This declines where a signal is already ignored, as under `nohup`. A draft may then be left behind.
    let _ = ctrlc::try_set_handler(move || {
        let _ = fs::remove_file(&draft);
        std::process::exit(INTERRUPTED);
    });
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
