//! `h5glass report`.

use std::fs::File;
use std::io::{self, BufWriter, Write, stdout};
use std::path::{Path, PathBuf};

use h5glass::observe::{self, Trace};

use crate::report::{About, Failure, Report, Result};

/// Say where a traced run's time and bytes went, and which settings to change.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  H5GLASS_TRACE=run ./my-program && h5glass report run --html run/report.html
  h5glass report before --compare after
  h5glass report mpe-run.clog2 --perfetto timeline.json
  h5glass report libhdf5-io.log --json")]
pub struct Arguments {
    /// A trace folder, a CLOG2 file of h5glass or MPE, or an I/O or cache log of libhdf5
    trace: PathBuf,
    /// Say what changed from TRACE to this second run
    #[arg(long, value_name = "SECOND")]
    compare: Option<PathBuf>,
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
    /// Also write a page with a timeline, which needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write a timeline for Perfetto
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
}

pub fn run(
    Arguments { trace: path, compare, json, html, perfetto }: &Arguments,
    warnings: &mut Report,
) -> Result {
    let inputs = compare.iter().chain([path]).flat_map(|path| [path.clone(), path.join(observe::TRACE_FILE)]);
    let inputs = Vec::from_iter(inputs.filter_map(|input| input.canonicalize().ok()));
    let is_input = |output: &&PathBuf| output.canonicalize().is_ok_and(|real| inputs.contains(&real));
    if let Some(output) = html.iter().chain(perfetto).find(is_input) {
        return Err(Failure::Usage(format!("{} is the trace itself", output.display())));
    }
    let trace = load(path, warnings)?;
    let mut report = observe::Report::new(&trace);
    if let Some(second) = compare {
        report.compare(&observe::Report::new(&load(second, warnings)?));
    }
    if perfetto.is_some() && report.summary.has_only_counters {
        return Err(Failure::Usage("a trace with counters alone has no timeline for Perfetto".into()));
    }
    html.iter().try_for_each(|path| write_file(path, |out| report.write_html(out)))?;
    perfetto.iter().try_for_each(|path| write_file(path, |out| report.write_perfetto(out)))?;

    let mut out = BufWriter::new(stdout().lock());
    if *json { report.write_json(&mut out) } else { write!(out, "{report}") }?;
    Ok(out.flush()?)
}

fn load(path: &Path, warnings: &mut Report) -> Result<Trace> {
    let trace = Trace::load(path).about(path.display())?;
    let incomplete = (!trace.is_complete())
        .then_some("the trace is incomplete: its program is still running, or was killed");
    for problem in incomplete.into_iter().chain(trace.problems().iter().map(String::as_str)) {
        warnings.unreadable(&path.display().to_string(), problem);
    }
    Ok(trace)
}

/// Writes the page for the trace in `dir`.
pub fn write_page(dir: &Path, page: &Path) -> Result {
    let trace = Trace::load(dir).about(dir.display())?;
    write_file(page, |out| observe::Report::new(&trace).write_html(out))
}

fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result {
    let mut out = BufWriter::new(File::create(path).about(path.display())?);
    write(&mut out).and_then(|()| out.flush()).about(path.display())
}
