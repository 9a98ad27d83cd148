//! `h5glass ls`.

use std::io::{BufWriter, Write, stdout};
use std::path::PathBuf;

use crate::report::{Report, Result};
use crate::text::Escaped;
use crate::walk::{Entry, Found, Node, Opening, Walk};
use crate::{describe, dump};

/// List the members of a group.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  h5glass ls run.h5
  h5glass ls -r run.h5 /fields")]
pub struct Arguments {
    /// The HDF5 file, or - for standard input
    file: PathBuf,
    /// The group to list, or any other object
    #[arg(default_value = "/")]
    path: String,
    /// List the groups below it too
    #[arg(short, long)]
    recursive: bool,
    /// Print one JSON record a line, as `dump --json` does but without attributes and values
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    opening: Opening,
}

pub fn run(arguments: &Arguments, report: &mut Report) -> Result {
    let file = arguments.opening.open(&arguments.file)?;
    let walk = Walk::from(&file, &arguments.path)?;
    let (targets, walk) = (walk.targets(), if arguments.recursive { walk } else { walk.one_level() });
    let is_listed =
        |entry: &Entry| entry.reached_by.is_some() || !matches!(entry.found, Found::Object(Node::Group(_)));
    if arguments.json {
        return dump::list_as_json(walk.filter(is_listed), targets, report);
    }
    let mut out = BufWriter::new(stdout().lock());
    for entry in walk.filter(is_listed) {
        writeln!(out, "{:23}  {}", Escaped(entry.path.as_bytes()).to_string(), summary(&entry, report))?;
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
        Found::Link(target) => Ok(describe::link(target)),
        Found::Unreadable(error) => Err(error.clone()),
    };
    report.readable(&entry.path, summary).unwrap_or_else(|| "(unreadable)".into())
}
