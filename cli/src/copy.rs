//! `h5glass copy`.

use std::path::{Path, PathBuf};

use h5glass::plist::file_access::LibraryVersion;
use h5glass::plist::{CharEncoding, LinkCreate};
use h5glass::{ErrorKind, File, LocationType};

use crate::draft::{self, Draft};
use crate::repack::{self, Options, Repack, Rules};
use crate::report::{About, Failure, Report, Result};
use crate::walk::{self, Opening, Walk};

/// Copy an object, with all that is below it, into a new or an existing file.
#[derive(clap::Args)]
#[command(after_help = "\
It makes the groups that are missing on the way, and never replaces an object.

Examples:
  h5glass copy run.h5 /fields part.h5
  h5glass copy run.h5 /fields/temperature all.h5 /runs/7/temperature
  h5glass copy run.h5 /probes all.h5 /runs/7/")]
pub struct Arguments {
    /// The file to read
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The object to copy
    path: String,
    /// The file to add it to, which is created if it is missing and may be IN
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The copy's path, or with a slash at the end the group for it [default: PATH]
    #[arg(value_name = "TO")]
    destination: Option<String>,
    /// Copy the values of virtual and externally stored datasets, so that OUT needs no other file for them
    #[arg(long)]
    flatten: bool,
    #[command(flatten)]
    opening: Opening,
}

impl Arguments {
    fn destination(&self) -> String {
        let path = walk::normalized(&self.path);
        match &self.destination {
            None => path,
            Some(group) if group.ends_with('/') => {
                walk::normalized(&format!("{group}{}", path.rsplit('/').next().unwrap_or_default()))
            }
            Some(destination) => walk::normalized(destination),
        }
    }
}

pub fn run(arguments: &Arguments, report: &mut Report) -> Result {
    let Arguments { input, output, opening, .. } = arguments;
    let destination = arguments.destination();
    if !output.exists() {
        let walk = Walk::from(&opening.open(input)?, &arguments.path)?;
        let (draft, low) = (Draft::of(output)?, LibraryVersion::V18);
        let copy = match (destination == "/", walk.start().loc_type()?) {
            (true, LocationType::Group) => repack::create_like(&walk.start().as_group()?, draft.path(), low),
            (true, _) => {
                return Err(Failure::Other(format!(
                    "{} is no group, and cannot be the root",
                    arguments.path
                )));
            }
            _ => repack::create_with_root_of(&*walk.start().file()?, draft.path(), low, 0),
        };
        copy_into(copy.about(output.display())?, walk, &destination, arguments, report)?;
        return draft.finish();
    }
    let source = (!draft::is_same_file(input, output)).then(|| opening.open(input)).transpose()?;
    let copy = open_to_add(output, opening)?;
    let walk = Walk::from(source.as_ref().unwrap_or(&copy), &arguments.path)?;
    match copy.link(&destination) {
        Err(error) if destination != "/" && error.kind() == ErrorKind::NotFound => {}
        Err(error) if destination != "/" => return Err(error).about(output.display()),
        _ => return Err(Failure::Other(format!("{} has {destination} already", output.display()))),
    }
    copy_into(copy, walk, &destination, arguments, report)
}

fn open_to_add(output: &Path, opening: &Opening) -> Result<File> {
    if !output.is_file() {
        return Err(Failure::Other(format!("{}: it exists and is not a regular file", output.display())));
    }
    opening.options().open_rw(output).map_err(|error| walk::naming(output, &error))
}

fn copy_into(
    copy: File,
    walk: Walk,
    destination: &str,
    arguments: &Arguments,
    report: &mut Report,
) -> Result {
    let (output, source) = (&arguments.output, walk.start().file()?);
    let options =
        Options { rules: &Rules::default(), flattens: arguments.flatten, folder: draft::folder_of(output) };
    let mut repack = Repack::new(&source, &copy, options, report);
    if destination == "/" {
        repack.copy_as_root(walk)?;
    } else {
        // It gets its name last, so that a failure leaves nothing, and a group can go into itself.
        let object = repack.copy_unnamed(walk)?;
        let encoding = if destination.is_ascii() { CharEncoding::Ascii } else { CharEncoding::Utf8 };
        let link = LinkCreate::build().create_intermediate_group(true).char_encoding(encoding).finish()?;
        copy.link_object(object.location(), destination, &link).about(output.display())?;
    }
    repack.warn_of_relative_names(source.file_path(), output);
    copy.close().about(output.display())
}
