//! `h5glass salvage`.

mod marks;

use std::io::{BufWriter, Write, stdout};
use std::ops::Range;
use std::path::PathBuf;

use h5glass::inspect;
use h5glass::plist::file_access::LibraryVersion;
use serde_json::json;

pub use self::marks::Marks;
use self::marks::Record;
use crate::draft::{self, Draft};
use crate::map::write_list;
use crate::progress::Progress;
use crate::repack::{self, Options, Repack, Rules};
use crate::report::{About, Failure, Report, Result};
use crate::text::{Escaped, listed};
use crate::walk::{self, Walk};

/// How many of a dataset's missing boxes the report for people lists.
const SHOWN_BOXES: usize = 8;

/// Copy all that a damaged file still holds into a new one.
#[derive(clap::Args)]
#[command(after_help = "\
It never changes IN. Objects with no path go under /lost+found. What is missing reads as the fill value; the report
and the attributes salvage_missing and salvage_note say which parts those are. Run it before `recover` or h5clear,
which remove the signs that a writer died.
Exit status: 0 no object is affected, 3 some are, 1 failed.

Example:
  h5glass salvage broken.h5 rescued.h5")]
pub struct Arguments {
    /// The damaged file
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write. It is replaced only once the new one is whole
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Write the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { input, output, json }: &Arguments, report: &mut Report) -> Result {
    if draft::is_same_file(input, output) {
        return Err(Failure::Usage(format!(
            "{} is the damaged file, which must stay as it is",
            output.display()
        )));
    }
    let (draft, progress) = (Draft::of(output)?, Progress::new(true));
    let salvage =
        inspect::salvage(input, |done, total| progress.show("searching", done as usize, total as usize))?;
    let source = salvage.open().map_err(|error| walk::naming(input, &error))?;
    let copy = repack::create_like(&source, draft.path(), LibraryVersion::V18).about(output.display())?;
    let options =
        Options { rules: &Rules::default(), flattens: false, folder: draft::folder_of(draft.path()) };
    let (mut marks, mut held) = (Marks::new(&salvage), Report::holding_warnings());
    let mut repack = Repack::new(&source, &copy, options, &mut held).marking(&mut marks);
    repack.copy_as_root(Walk::from(&source, "/")?)?;
    repack.warn_of_relative_names(input, output);
    let records = marks.finish(&mut held);
    copy.close().about(output.display())?;
    draft.finish()?;
    if !records.is_empty() {
        report.set_partial();
    }
    let mut out = BufWriter::new(stdout().lock());
    if *json {
        write_json(salvage.findings(), &records, &mut out)
    } else {
        write_lines(salvage.findings(), &records, &mut out)
    }?;
    Ok(out.flush()?)
}

/// As `--slice` takes it.
fn as_slice(part: &[Range<u64>]) -> String {
    format!(
        "[{}]",
        Vec::from_iter(part.iter().map(|range| format!("{}:{}", range.start, range.end))).join(",")
    )
}

fn write_lines(findings: &[String], records: &[Record], out: &mut impl Write) -> Result {
    findings.iter().try_for_each(|finding| writeln!(out, "The file: {finding}"))?;
    for Record { path, notes, missing } in records {
        let path = Escaped(path.as_bytes());
        notes.iter().try_for_each(|note| writeln!(out, "{path}: {}", Escaped(note.as_bytes())))?;
        if !missing.is_empty() {
            let more = Some(missing.len().saturating_sub(SHOWN_BOXES))
                .filter(|&more| more > 0)
                .map(|more| format!("and {more} more"));
            writeln!(
                out,
                "{path}: missing {}",
                listed(missing.iter().take(SHOWN_BOXES).map(|part| as_slice(part)).chain(more))
            )?;
        }
    }
    Ok(match records.iter().filter(|record| !record.missing.is_empty()).count() {
        0 if records.is_empty() => writeln!(out, "Every object was copied whole."),
        0 => writeln!(out, "The datasets that were copied lack no values."),
        count => writeln!(out, "Datasets with missing parts, which read as the fill value: {count}."),
    }?)
}

fn write_json(findings: &[String], records: &[Record], out: &mut impl Write) -> Result {
    write!(out, "{{\"version\":1,")?;
    write_list(out, "findings", findings.iter().map(|finding| json!(finding)))?;
    write!(out, ",")?;
    let objects = records.iter().map(|Record { path, notes, missing }| {
        let missing =
            missing.iter().map(|part| Vec::from_iter(part.iter().map(|range| [range.start, range.end])));
        json!({ "path": path, "notes": notes, "missing": Vec::from_iter(missing) })
    });
    write_list(out, "objects", objects)?;
    Ok(writeln!(out, "}}")?)
}
