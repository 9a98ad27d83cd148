//! `h5glass dump`.

mod bulk;
mod json;
mod plain;

use std::io::{BufWriter, IsTerminal, Write, stdout};
use std::path::PathBuf;

use h5glass::values::Values;
use h5glass::{Dataset, Result as FileResult};

pub use self::plain::shown;
use crate::progress::Progress;
use crate::report::{Failure, Report, Result};
use crate::slab::{self, Slab};
use crate::slice::Slice;
use crate::walk::{Entry, Found, Node, Opening, Targets, Walk};

/// Print the objects of a file with their attributes and values.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  h5glass dump run.h5 --header
  h5glass dump run.h5 /fields/temperature --slice -1,::8,::8
  h5glass dump --json run.h5 | jq -r 'select(.layout == \"chunked\") | .path'")]
pub struct Arguments {
    /// The HDF5 file, or - for standard input
    file: PathBuf,
    /// The object to print, with all that is below it
    #[arg(default_value = "/")]
    path: String,
    /// Print one JSON record a line, for programs
    #[arg(long)]
    json: bool,
    /// Print part of one dataset: INDEX or START:END:STEP for each axis, as in Python
    #[arg(long, allow_hyphen_values = true, conflicts_with = "header")]
    slice: Option<Slice>,
    /// Leave out the values of datasets
    #[arg(long)]
    header: bool,
    /// Print the values of a huge dataset even if the file stores next to none of them
    #[arg(long, conflicts_with = "header")]
    all: bool,
    #[command(flatten)]
    opening: Opening,
}

/// What both forms of output work with.
struct Dump<'a, W> {
    out: W,
    report: &'a mut Report,
    targets: Targets,
    progress: Progress,
    with_attributes: bool,
    with_data: bool,
    prints_all: bool,
}

pub fn run(arguments: &Arguments, report: &mut Report) -> Result {
    let file = arguments.opening.open(&arguments.file)?;
    let walk = Walk::from(&file, &arguments.path)?;
    let mut dump = Dump {
        out: BufWriter::with_capacity(1 << 16, stdout().lock()),
        report,
        targets: walk.targets(),
        progress: Progress::new(!stdout().is_terminal()),
        with_attributes: true,
        with_data: !arguments.header,
        prints_all: arguments.all || arguments.slice.is_some(),
    };
    for entry in walk {
        let part = match (&arguments.slice, &entry.found) {
            (None, _) => None,
            (Some(slice), Found::Object(Node::Dataset(dataset))) => {
                let part = slice.within(&dataset.space()?.shape());
                Some(part.map_err(|fault| Failure::Other(format!("{}: {fault}", entry.path)))?)
            }
            (Some(_), _) => {
                return Err(Failure::Usage(format!("--slice needs a dataset, which {} is not", entry.path)));
            }
        };
        if arguments.json { dump.json_record(&entry, part) } else { dump.plain_entry(&entry, part) }?;
    }
    Ok(dump.out.flush()?)
}

/// What `ls --json` prints.
pub fn list_as_json(
    mut entries: impl Iterator<Item = Entry>,
    targets: Targets,
    report: &mut Report,
) -> Result {
    let (out, progress) = (BufWriter::new(stdout().lock()), Progress::new(false));
    let mut dump =
        Dump { out, report, targets, progress, with_attributes: false, with_data: false, prints_all: false };
    entries.try_for_each(|entry| dump.json_record(&entry, None))?;
    Ok(dump.out.flush()?)
}

/// The values of a dataset, or of a part of it, in row-major order and in pieces that fit in memory.
struct Pieces<'a> {
    dataset: &'a Dataset,
    whole: Slab,
    chunk: Option<Vec<usize>>,
    budget: usize,
    refusal: Option<h5glass::Error>,
}

impl<'a> Pieces<'a> {
    fn new(dataset: &'a Dataset, part: Option<Slab>, prints_all: bool) -> FileResult<Self> {
        let space = dataset.space()?;
        let whole = if space.is_null() {
            Slab::whole(&[0])
        } else {
            part.unwrap_or_else(|| Slab::whole(&space.shape()))
        };
        let datatype = dataset.dtype()?;
        let refusal = if prints_all { None } else { bulk::check(dataset, &datatype, whole.len()).err() };
        Ok(Self { dataset, whole, chunk: dataset.chunk(), budget: slab::budget(&datatype), refusal })
    }

    fn read(&self) -> impl Iterator<Item = FileResult<Values>> {
        self.whole.in_order(self.chunk.as_deref(), self.budget).map(|piece| {
            self.refusal.clone().map_or_else(|| self.dataset.read_values(piece.selection()), Err)
        })
    }
}
