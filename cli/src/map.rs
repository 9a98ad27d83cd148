//! `h5glass map`.

use std::io::{self, BufWriter, Write, stdout};
use std::ops::Range;
use std::path::PathBuf;

use h5glass::inspect::{self, Checksum, HeaderMessage, Map, Region};
use serde::Serialize;
use serde_json::{Serializer, Value, json};

use crate::report::{Report, Result};
use crate::text::{Escaped, Terminal};

/// Show what every byte of a file holds.
#[derive(clap::Args)]
#[command(after_help = "\
Each line is a range of bytes: its offset and length, what it holds, its checksum and its object.
It goes as far as it can in a damaged file, and then exits with status 3.

Examples:
  h5glass map run.h5
  h5glass map run.h5 --json")]
pub struct Arguments {
    /// The HDF5 file
    file: PathBuf,
    /// Write JSON, which also has the messages of each object header
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, report: &mut Report) -> Result {
    let (map, mut out) = (inspect::map(&arguments.file)?, BufWriter::new(stdout().lock()));
    if arguments.json { write_json(&map, &mut out) } else { write_table(&map, &mut out) }?;
    out.flush()?;
    if !map.is_complete() {
        let cause = "not all of it could be followed, so gaps may be in use; `h5glass check` says why";
        report.unreadable(&crate::walk::shown(&arguments.file), cause);
    }
    Ok(())
}

fn write_table(map: &Map, out: &mut impl Write) -> Result {
    writeln!(out, "{:>12} {:>10}  {:<23}  {:<34}  object", "offset", "length", "kind", "checksum")?;
    for region in map.regions() {
        let (Range { start, end }, kind) = (region.range(), region.kind());
        let checksum = region.checksum().map_or(String::new(), |it| {
            let verdict = if it.is_valid() == Some(false) { " BAD" } else { "" };
            format!("{:#x} of {:#x}..{:#x}{verdict}", it.offset(), it.covers().start, it.covers().end)
        });
        let object = region.object().map_or(String::new(), |object| match map.path_of(object) {
            Some(path) => Escaped(&path).to_string(),
            None => format!("(no path, header at {object:#x})"),
        });
        let damaged = if region.is_damaged() { " (damaged)" } else { "" };
        let line =
            format!("{start:>#12x} {:>10}  {kind:<23}  {checksum:<34}  {object}{damaged}", end - start);
        writeln!(out, "{}", line.trim_end_matches(' '))?;
    }
    for overlap in map.overlaps() {
        let [first, second] = overlap.regions.map(|index| {
            let region = &map.regions()[index];
            format!("the {} at {:#x}", region.kind(), region.range().start)
        });
        let Range { start, end } = overlap.range;
        writeln!(out, "{start:>#12x} {:>10}  overlap of {first} and {second}", end - start)?;
    }
    Ok(())
}

fn write_json(map: &Map, out: &mut impl Write) -> Result {
    write!(out, "{{\"version\":1,\"length\":{},\"base\":{},", map.file_len(), map.base())?;
    write!(out, "\"address_width\":{},\"length_width\":{},", map.address_width(), map.length_width())?;
    write!(out, "\"complete\":{},", map.is_complete())?;
    write_list(out, "regions", map.regions().iter().map(|region| region_json(map, region)))?;
    let message_json = |HeaderMessage { type_number, offset, body, .. }: &HeaderMessage| json!({"type": type_number, "offset": offset, "body": [body.start, body.end]});
    write!(out, ",")?;
    write_list(out, "messages", map.messages().iter().map(message_json))?;
    write!(out, ",")?;
    let overlaps = map.overlaps().iter().map(|it| {
        json!({"offset": it.range.start, "length": it.range.end - it.range.start, "regions": it.regions})
    });
    write_list(out, "overlaps", overlaps)?;
    Ok(writeln!(out, "}}")?)
}

/// Writes a member of a JSON object that is a list, with one item on each line.
pub fn write_list(out: &mut impl Write, name: &str, items: impl Iterator<Item = Value>) -> Result {
    write!(out, "\"{name}\":[")?;
    for (index, item) in items.enumerate() {
        writeln!(out, "{}", if index == 0 { "" } else { "," })?;
        item.serialize(&mut Serializer::with_formatter(&mut *out, Terminal)).map_err(io::Error::from)?;
    }
    Ok(write!(out, "\n]")?)
}

fn region_json(map: &Map, region: &Region) -> Value {
    let Range { start, end } = region.range();
    let path = region.object().and_then(|object| map.path_of(object));
    let checksums = region.checksum().into_iter().chain(map.checksums_within(start..end));
    json!({
        "offset": start,
        "length": end - start,
        "kind": region.kind().name(),
        "object": region.object(),
        "path": path.as_deref().map(String::from_utf8_lossy),
        "damaged": region.is_damaged(),
        "checksums": Vec::from_iter(checksums.map(checksum_json)),
    })
}

fn checksum_json(checksum: &Checksum) -> Value {
    json!({
        "algorithm": checksum.algorithm().name(),
        "offset": checksum.offset(),
        "covers": [checksum.covers().start, checksum.covers().end],
        "valid": checksum.is_valid(),
    })
}
