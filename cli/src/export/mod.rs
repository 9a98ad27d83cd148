//! `h5glass export`.

mod csv;
mod npy;

use std::fs;
use std::io::{BufWriter, IsTerminal, Write, stdout};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use h5glass::plist::dataset_create::Layout;
use h5glass::values::Values;
use h5glass::{Dataset, Datatype};

use crate::draft::{self, Draft};
use crate::progress::Progress;
use crate::report::{About, Failure, Report, Result};
use crate::slab::{self, Slab};
use crate::slice::Slice;
use crate::tiling::{self, Stage};
use crate::walk::{Opening, Targets, Walk};

/// A dataset of more bytes than this, of which next to none are stored, would only fill the disk.
const MANY_BYTES: u64 = 16 << 30;
const MOST_BYTES_PER_STORED_BYTE: u64 = 10_000;

/// Write the values of a dataset as CSV, as a NumPy array or as raw bytes.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  h5glass export run.h5 /probes probes.csv
  h5glass export run.h5 /fields/temperature last.npy --slice -1
  h5glass export run.h5 /fields/temperature - --format bin | sha256sum")]
pub struct Arguments {
    /// The HDF5 file, or - for standard input
    file: PathBuf,
    /// The dataset
    path: String,
    /// The file to write, which is replaced only once the new one is whole, or - for standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Write only a part: INDEX or START:END:STEP for each axis, as in Python
    #[arg(long, allow_hyphen_values = true)]
    slice: Option<Slice>,
    /// What to write [default: by the ending of OUT]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    opening: Opening,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Csv,
    Npy,
    Bin,
}

/// The values to write.
struct Source<'a> {
    path: &'a str,
    dataset: &'a Dataset,
    part: Slab,
    /// That of the part, less the axes of which the slice takes one index.
    shape: Vec<usize>,
    progress: Progress,
}

pub fn run(arguments: &Arguments, report: &mut Report) -> Result {
    let Arguments { file, path, output, slice, format, opening } = arguments;
    let by_ending = || Format::from_str(output.extension()?.to_str()?, true).ok();
    let format = format.or_else(by_ending).ok_or_else(|| {
        Failure::Usage(format!(
            "{} does not end in .csv, .npy or .bin, so it needs --format",
            output.display()
        ))
    })?;
    let is_piped = output == Path::new("-");
    if is_piped && stdout().is_terminal() {
        return Err(Failure::Usage(
            "standard output is a terminal; `h5glass dump` prints values for people".into(),
        ));
    }
    if draft::is_same_file(file, output) {
        return Err(Failure::Usage(format!("{} is the file to read", output.display())));
    }
    let walk = Walk::from(&opening.open(file)?, path)?;
    let dataset =
        walk.start().as_dataset().map_err(|_| Failure::Other(format!("{path} is not a dataset")))?;
    let whole = if dataset.space()?.is_null() { vec![0] } else { dataset.shape() };
    let (part, shape) = match slice {
        Some(slice) => slice.within(&whole).map(|part| (part.clone(), slice.shape_of(&part))).about(path)?,
        None => check_bulk(&dataset).map(|()| (Slab::whole(&whole), whole)).about(path)?,
    };
    report.absent_sources(path, &dataset);
    let source = Source { path, dataset: &dataset, part, shape, progress: Progress::new(true) };
    if is_piped {
        return source.write(format, walk.targets(), &std::env::temp_dir(), stdout().lock());
    }
    let draft = Draft::of(output)?;
    let out = fs::File::create(draft.path()).about(output.display())?;
    source.write(format, walk.targets(), draft::folder_of(output), out)?;
    draft.finish()
}

fn check_bulk(dataset: &Dataset) -> Result<(), String> {
    let bytes = (dataset.size() as u64).saturating_mul(dataset.stored_element_size() as u64);
    let is_backed = |stored| match dataset.layout() {
        Layout::Virtual => bytes / MANY_BYTES <= MOST_BYTES_PER_STORED_BYTE,
        _ => bytes / MOST_BYTES_PER_STORED_BYTE <= stored,
    };
    match dataset.storage_size() {
        stored if bytes <= MANY_BYTES || is_backed(stored) => Ok(()),
        stored => {
            Err(format!("it has {bytes} bytes and stores {stored}; --slice writes a part, and --slice : all"))
        }
    }
}

impl Source<'_> {
    fn write(&self, format: Format, targets: Targets, folder: &Path, out: impl Write) -> Result {
        let (stored, mut out) = (self.dataset.dtype()?, BufWriter::with_capacity(1 << 16, out));
        let stage = self.stage(folder).about(self.path)?;
        let each_piece = |datatype: &Datatype, visit: &mut dyn FnMut(&Values) -> Result| match &stage {
            Some(stage) => self.read(&stage.dataset, &Slab::whole(&self.part.shape()), datatype, visit),
            None => self.read(self.dataset, &self.part, datatype, visit),
        };
        let datatype = match format {
            Format::Csv => {
                let mut table = csv::Table::start(&mut out, stored.definition(), &self.shape, targets)?;
                each_piece(&stored, &mut |values| table.write(values))?;
                return Ok(out.flush()?);
            }
            Format::Bin if stored.definition().has_addresses() => {
                let fault = "variable-length data and references have no bytes of their own; CSV holds them";
                return Err(fault).about(self.path);
            }
            Format::Bin => stored,
            Format::Npy => {
                let mut longest = 1;
                if npy::Element::of(stored.definition(), longest).is_ok() && stored.is_variable_length() {
                    each_piece(&stored, &mut |values| {
                        longest = values.iter().map(npy::longest_string).fold(longest, usize::max);
                        Ok(())
                    })?;
                }
                let element = npy::Element::of(stored.definition(), longest).about(self.path)?;
                out.write_all(&element.header(&self.shape))?;
                Datatype::from_definition(element.ty)?
            }
        };
        each_piece(&datatype, &mut |values| Ok(out.write_all(values.as_bytes().unwrap_or_default())?))?;
        Ok(out.flush()?)
    }

    /// Visits the values of `part` in row-major order.
    fn read(
        &self,
        dataset: &Dataset,
        part: &Slab,
        datatype: &Datatype,
        visit: &mut dyn FnMut(&Values) -> Result,
    ) -> Result {
        let (budget, mut done) = (slab::budget(datatype), 0);
        for piece in part.in_order(dataset.chunk().as_deref(), budget) {
            visit(&dataset.as_reader().read_values_as(piece.selection(), datatype).about(self.path)?)?;
            done += piece.len();
            self.progress.show(self.path, done, part.len());
        }
        Ok(())
    }

    /// A copy of the part, if reading it row by row would decode each chunk many times.
    fn stage(&self, folder: &Path) -> h5glass::Result<Option<Stage>> {
        let (shape, budget) = (self.part.shape(), slab::budget(&self.dataset.dtype()?));
        let chunk = tiling::unit_of(self.dataset, budget);
        let is_worth_it = self.part.row_of_chunks(&chunk).is_some_and(|row| slab::volume(&row) > 8 * budget);
        if !(is_worth_it && tiling::is_filtered(self.dataset) && Stage::can_hold(self.dataset)) {
            return Ok(None);
        }
        let unit =
            Vec::from_iter(chunk.iter().zip(&self.part.0).map(|(side, span)| side.div_ceil(span.step)));
        let (stage, mut done) =
            (Stage::new(self.dataset, &shape, [&unit, &vec![1; shape.len()]], folder)?, 0);
        for piece in Slab::whole(&shape).in_units(&unit, budget) {
            let values = self.dataset.read_values(self.part.part(&piece).selection())?;
            stage.dataset.write_values(&values, piece.selection())?;
            done += piece.len();
            self.progress.show(self.path, done, self.part.len());
        }
        Ok(Some(stage))
    }
}
