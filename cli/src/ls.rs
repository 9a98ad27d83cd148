//! `h5glass ls`.

use std::io::{BufWriter, Write, stdout};
use std::path::PathBuf;

use h5glass::LinkTarget;

use crate::describe;
use crate::report::{Report, Result};
use crate::text::Escaped;
use crate::walk::{Entry, Found, Node, Opening, Walk};

/// List the members of a group.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  h5glass ls run.h5
  h5glass ls -r run.h5 /fields")]
pub struct Arguments {
    /// The HDF5 file
    file: PathBuf,
    /// The group to list, or any other object
    #[arg(default_value = "/")]
    path: String,
    /// List the groups below it too
    #[arg(short, long)]
    recursive: bool,
    #[command(flatten)]
    opening: Opening,
}

pub fn run(arguments: &Arguments, report: &mut Report) -> Result {
    let file = arguments.opening.open(&arguments.file)?;
    let mut out = BufWriter::new(stdout().lock());
    let walk = Walk::from(&file, &arguments.path)?;
    for (index, entry) in if arguments.recursive { walk } else { walk.one_level() }.enumerate() {
        if index > 0 || !matches!(entry.found, Found::Object(Node::Group(_))) {
            writeln!(out, "{:23}  {}", Escaped(entry.path.as_bytes()).to_string(), summary(&entry, report))?;
        }
    }
    Ok(out.flush()?)
}

/// What is at a path, in one line.
pub fn summary(entry: &Entry, report: &mut Report) -> String {
    let summary = match &entry.found {
        Found::Object(Node::Group(_)) => Ok("group".into()),
        Found::Object(Node::Dataset(dataset)) => {
            describe::dataset(dataset).map(|text| format!("dataset  {text}"))
        }
        Found::Object(Node::Datatype(ty)) => {
            describe::datatype(ty.as_datatype()).map(|text| format!("datatype  {text}"))
        }
        Found::Again(first) => Ok(format!("same as {}", Escaped(first.as_bytes()))),
        Found::Link(LinkTarget::Soft(target)) => Ok(format!("soft link to {}", Escaped(target))),
        Found::Link(LinkTarget::External { file, path }) => {
            Ok(format!("external link to {} in {}", Escaped(path), Escaped(file)))
        }
        Found::Link(LinkTarget::UserDefined { class, .. }) => {
            Ok(format!("user-defined link of class {class}"))
        }
        Found::Link(_) => Ok("link".into()),
        Found::Unreadable(error) => Err(error.clone()),
    };
    report.readable(&entry.path, summary).unwrap_or_else(|| "(unreadable)".into())
}
