//! `h5glass stat`.

use std::io::{BufWriter, Write, stdout};
use std::path::PathBuf;

use h5glass::inspect::{Inspector, Kind};
use h5glass::{Dataset, File};
use serde_json::json;

use crate::describe;
use crate::map::write_list;
use crate::progress::Progress;
use crate::report::{Report, Result};
use crate::text::Escaped;
use crate::walk::{Found, Node, Opening, Walk};

/// Show what takes the space in a file.
#[derive(clap::Args)]
#[command(after_help = "\
Each line is a dataset: the bytes of its elements, the bytes that are stored, their ratio, and its stored chunks.
The whole file's bytes follow, by what they hold.

Examples:
  h5glass stat run.h5
  h5glass stat run.h5 --json | jq '.datasets | max_by(.stored)'")]
pub struct Arguments {
    /// The HDF5 file, or - for standard input
    file: PathBuf,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    opening: Opening,
}

struct Row {
    path: String,
    layout: &'static str,
    size: u64,
    stored: u64,
    /// How many are stored, and how many the shape has room for.
    chunks: Option<(usize, usize)>,
}

impl Row {
    fn of(path: &str, dataset: &Dataset) -> h5glass::Result<Self> {
        let (settings, space) = (dataset.dcpl()?, dataset.space()?);
        let (stored, chunks) = match settings.chunk() {
            Some(chunk) => {
                let stored = dataset.stored_chunks()?;
                let grid =
                    Vec::from_iter(space.shape().iter().zip(chunk).map(|(dim, side)| dim.div_ceil(side)));
                let bytes = stored.iter().fold(0, |bytes, chunk| chunk.size.saturating_add(bytes));
                (bytes, Some((stored.len(), crate::slab::volume(&grid))))
            }
            None => (dataset.storage_size(), None),
        };
        let layout =
            if settings.external().is_empty() { describe::layout(settings.layout()) } else { "external" };
        let size = (space.size() as u64).saturating_mul(dataset.stored_element_size() as u64);
        Ok(Self { path: path.into(), layout, size, stored, chunks })
    }

    fn ratio(&self) -> Option<f64> {
        (self.stored > 0).then(|| self.size as f64 / self.stored as f64)
    }
}

/// The parts of a file, by their keys in JSON and their names for people.
const PARTS: [(&str, &str); 5] = [
    ("raw_data", "raw data"),
    ("variable_length", "heaps of variable-length data"),
    ("metadata", "metadata"),
    ("user_block", "user block"),
    ("unused", "unused"),
];

/// The file's length, and how much of it each of [`PARTS`] takes.
fn measure(file: &File, name: &str, report: &mut Report) -> Result<(u64, [u64; 5])> {
    let (map, mut bytes, mut reached) = (Inspector::default().map_file(file)?, [0; 5], 0);
    for region in map.regions() {
        let part = match region.kind() {
            kind if kind.is_raw_data() => 0,
            Kind::GlobalHeap => 1,
            kind if kind.is_metadata() || kind == Kind::Reserved => 2,
            Kind::UserBlock => 3,
            _ => 4,
        };
        // Bytes that regions share count once.
        bytes[part] += region.range().end.saturating_sub(region.range().start.max(reached));
        reached = region.range().end.max(reached);
    }
    if !map.is_complete() {
        report.unreadable(name, "not all of it could be followed, so what counts as unused may be in use");
    }
    Ok((map.file_len(), bytes))
}

pub fn run(arguments: &Arguments, report: &mut Report) -> Result {
    let (file, progress, mut rows) =
        (arguments.opening.open(&arguments.file)?, Progress::new(true), Vec::new());
    for entry in Walk::from(&file, "/")? {
        progress.show(&entry.path, 0, 1);
        match entry.found {
            Found::Object(Node::Dataset(dataset)) => {
                rows.extend(report.readable(&entry.path, Row::of(&entry.path, &dataset)));
            }
            Found::Unreadable(error) => report.failed(&entry.path, &error),
            _ => {}
        }
    }
    let (len, bytes) = measure(&file, &crate::walk::shown(&arguments.file), report)?;
    drop(progress);
    let mut out = BufWriter::new(stdout().lock());
    if arguments.json {
        write_json(&rows, len, bytes, &mut out)
    } else {
        write_table(&rows, len, bytes, &mut out)
    }?;
    Ok(out.flush()?)
}

fn write_table(rows: &[Row], len: u64, bytes: [u64; 5], out: &mut impl Write) -> Result {
    writeln!(
        out,
        "{:>14} {:>14} {:>8} {:>15}  {:<10}  dataset",
        "size", "stored", "ratio", "chunks", "layout"
    )?;
    for row @ Row { path, layout, size, stored, chunks } in rows {
        let ratio = row.ratio().map_or("-".into(), |ratio| format!("{ratio:.2}"));
        let chunks = match chunks {
            Some((stored, room)) if stored < room => format!("{stored} of {room}"),
            Some((stored, _)) => stored.to_string(),
            None => "-".into(),
        };
        writeln!(
            out,
            "{size:>14} {stored:>14} {ratio:>8} {chunks:>15}  {layout:<10}  {}",
            Escaped(path.as_bytes())
        )?;
    }
    writeln!(out, "\n{len:>14} bytes in the file")?;
    for ((_, name), bytes) in PARTS.into_iter().zip(bytes) {
        writeln!(out, "{bytes:>14} {:>5.1}%  {name}", 100.0 * bytes as f64 / len as f64)?;
    }
    Ok(())
}

fn write_json(rows: &[Row], len: u64, bytes: [u64; 5], out: &mut impl Write) -> Result {
    write!(out, "{{\"version\":1,\"length\":{len},")?;
    PARTS.into_iter().zip(bytes).try_for_each(|((key, _), bytes)| write!(out, "\"{key}\":{bytes},"))?;
    let datasets = rows.iter().map(|row| {
        json!({
            "path": row.path,
            "layout": row.layout,
            "size": row.size,
            "stored": row.stored,
            "ratio": row.ratio(),
            "chunks": row.chunks.map(|(stored, _)| stored),
            "possible_chunks": row.chunks.map(|(_, room)| room),
        })
    });
    write_list(out, "datasets", datasets)?;
    Ok(writeln!(out, "}}")?)
}
