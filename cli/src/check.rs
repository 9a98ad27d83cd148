//! `h5glass check`.

use std::io::{BufWriter, Write, stdout};
use std::path::PathBuf;

use h5glass::Limits;
use h5glass::inspect::{self, Inspector, Problem};
use serde_json::json;

use crate::map::write_list;
use crate::report::{Failure, Report, Result, SALVAGE_HINT};
use crate::text::Escaped;

/// Validate every structure of a file, and decode its chunks.
#[derive(clap::Args)]
#[command(after_help = "\
Each line is a problem: its severity, its code, its offset in the file, its object and the details.
Exit status: 0 no errors, though perhaps warnings; 1 errors; 3 no errors, but parts could not be checked.

Examples:
  h5glass check run.h5
  h5glass check run.h5 --json")]
pub struct Arguments {
    /// The HDF5 file
    file: PathBuf,
    /// Write JSON
    #[arg(long)]
    json: bool,
    /// Lift the limits on memory and work that guard against a hostile file
    #[arg(long)]
    trusted: bool,
}

fn unlimited() -> Inspector {
    let mut limits = Limits::default();
    (limits.memory, limits.decoded_size, limits.objects, limits.work) =
        (u64::MAX, u64::MAX, u64::MAX, u64::MAX);
    Inspector::with_limits(limits)
}

pub fn run(arguments: &Arguments, report: &mut Report) -> Result {
    let inspector = if arguments.trusted { unlimited() } else { Inspector::default() };
    let (found, mut out) = (inspector.check(&arguments.file)?, BufWriter::new(stdout().lock()));
    let written = if arguments.json { write_json(&found, &mut out) } else { write_lines(&found, &mut out) };
    // The verdict stands whether or not anybody reads the details.
    match written.and_then(|()| Ok(out.flush()?)) {
        Ok(()) | Err(Failure::PipeClosed) => {}
        failure => return failure,
    }
    let file = crate::walk::shown(&arguments.file);
    if found.error_count() > 0 {
        return Err(Failure::Other(format!(
            "{file} has {}; {SALVAGE_HINT}",
            counted(found.error_count(), "error")
        )));
    }
    if !found.is_complete() {
        report.unreadable(&file, "not all of it could be checked");
    }
    Ok(())
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn write_lines(found: &inspect::Report, out: &mut impl Write) -> Result {
    for Problem { code, offset, path, message, .. } in found.problems() {
        let object = path.as_ref().map_or(String::new(), |path| format!(" in {}", Escaped(path)));
        writeln!(out, "{} {code} at {offset:#x}{object}: {}", code.severity(), Escaped(message.as_bytes()))?;
    }
    let (errors, warnings) = (found.error_count(), found.warning_count());
    write!(out, "{}, {}", counted(errors, "error"), counted(warnings, "warning"))?;
    match errors + warnings - found.problems().len() as u64 {
        0 => Ok(writeln!(out)?),
        unlisted => Ok(writeln!(out, " ({unlisted} not listed)")?),
    }
}

fn write_json(found: &inspect::Report, out: &mut impl Write) -> Result {
    write!(
        out,
        "{{\"version\":1,\"errors\":{},\"warnings\":{},",
        found.error_count(),
        found.warning_count()
    )?;
    write!(out, "\"complete\":{},", found.is_complete())?;
    let problems = found.problems().iter().map(|problem| {
        json!({
            "severity": problem.code.severity().name(),
            "code": problem.code.name(),
            "offset": problem.offset,
            "object": problem.object,
            "path": problem.path.as_deref().map(String::from_utf8_lossy),
            "message": problem.message,
        })
    });
    write_list(out, "problems", problems)?;
    Ok(writeln!(out, "}}")?)
}
