//! Faults on the way between a dataset's elements and the driver.

use super::costs::Costs;
use super::shapes::AMPLE_BYTES;
use super::{Fault, Suspicion, overhead};
use crate::analysis::units::{bytes, count, percent};
use crate::trace::{FileFacts, Object};

const LEAST_TINY_REQUESTS: u64 = 1000;
/// Less data than this is not worth a change.
const LEAST_BYTES: f64 = 1_048_576.0;
/// Conversion dominates from this share of a dataset's time on.
const DOMINANT: f64 = 0.4;
/// A filter that leaves more than this share of the bytes saves little.
const POOR_RATIO: f64 = 0.9;
/// Shuffle, Fletcher-32 and the quantisers, which are not there to make chunks smaller.
const NOT_COMPRESSORS: [u16; 5] = [2, 3, 32022, 32023, 37373];

pub(super) fn tiny_requests(
    object: &Object,
    file: &FileFacts,
    costs: &Costs,
    is_ours: bool,
) -> Option<Suspicion> {
    let (tiny, all) = (costs.tiny_reads + costs.tiny_writes, costs.raw_reads + costs.raw_writes);
    // A filtered chunk is one request however well it compresses.
    let is_filtered = object.chunks.as_ref().is_some_and(|chunks| !chunks.filters.is_empty());
    if tiny.count < LEAST_TINY_REQUESTS || tiny.count * 2 < all.count || is_filtered {
        return None;
    }
    let is_writing = costs.tiny_writes.count >= costs.tiny_reads.count;
    let is_scattered = tiny.count > 2 * costs.transfers().count;
    let (advice, call) = match (is_ours, is_writing) {
        (false, _) => (
            "Move more elements in each call, or let libhdf5 gather neighbouring ones.",
            "H5Pset_sieve_buf_size(fapl, 1 << 20)".into(),
        ),
        (true, _) if file.team > 1 => (
            "Give each rank longer runs of elements: split the dataset along its first axis.",
            "dataset.read_slice(s![first_row..end_row, ..])".into(),
        ),
        (true, true) if object.chunks.is_none() && !is_scattered => (
            "Write more elements in each call, or create the dataset with chunks, whose cache gathers small writes.",
            format!("new_dataset::<T>().chunk_min_kb({})", AMPLE_BYTES / 1024.0),
        ),
        (true, true) => (
            "Write longer runs of elements, or keep the file in memory until it closes.",
            "File::with_options().with_fapl(|p| p.core_filebacked(true))".into(),
        ),
        (true, false) => (
            "Read longer runs of elements, or load the file into memory when it opens.",
            "File::with_options().with_fapl(|p| p.core())".into(),
        ),
    };
    let evidence = format!(
        "{} driver requests for elements had {} on average, and moved {} in all.",
        count(tiny.count),
        bytes(tiny.mean_bytes()),
        bytes(tiny.bytes)
    );
    Some(Suspicion {
        fault: Fault::TinyRequests,
        evidence,
        seconds: overhead(tiny.seconds, tiny.bytes),
        advice: advice.into(),
        call,
    })
}

pub(super) fn useless_filter(object: &Object, costs: &Costs) -> Option<Suspicion> {
    let filters = &object.chunks.as_ref()?.filters;
    let compressors: Vec<_> = filters
        .iter()
        .filter(|(id, _)| !NOT_COMPRESSORS.contains(id))
        .map(|(_, name)| name.as_str())
        .collect();
    let filtered = costs.encode + costs.decode;
    if compressors.is_empty() || filtered.bytes < LEAST_BYTES || filtered.stored < POOR_RATIO * filtered.bytes
    {
        return None;
    }
    Some(Suspicion {
        fault: Fault::UselessFilter,
        evidence: format!(
            "{} of chunks take {} after {}, which saves {}.",
            bytes(filtered.bytes),
            bytes(filtered.stored),
            filters.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(" and "),
            percent((1.0 - filtered.stored / filtered.bytes).max(0.0))
        ),
        seconds: filtered.seconds,
        advice: format!("Create the dataset without {}.", compressors.join(" and ")),
        call: "new_dataset::<T>().clear_filters()".into(),
    })
}

pub(super) fn conversion(object: &Object, costs: &Costs) -> Option<Suspicion> {
    let (stored, in_memory) = object.conversion.as_deref()?;
    let share = costs.convert.seconds / costs.seconds;
    if costs.convert.bytes < LEAST_BYTES || share < DOMINANT {
        return None;
    }
    Some(Suspicion {
        fault: Fault::Conversion,
        evidence: format!(
            "The file has {stored} and the program {in_memory}. Converting {} took {} of the dataset's time.",
            bytes(costs.convert.bytes),
            percent(share)
        ),
        seconds: costs.convert.seconds,
        advice:
            "Create the dataset with the type that the program uses, or use the stored type in the program."
                .into(),
        call: format!("new_dataset::<{}>()", rust_type(in_memory)),
    })
}

/// The Rust name of a plain number such as `float32`, and otherwise `T`.
fn rust_type(name: &str) -> String {
    let shorten = |(long, short): (&str, &str)| {
        name.strip_prefix(long).filter(|bits| bits.parse::<u8>().is_ok()).map(|bits| format!("{short}{bits}"))
    };
    [("float", "f"), ("int", "i"), ("uint", "u")].into_iter().find_map(shorten).unwrap_or_else(|| "T".into())
}

pub(super) fn wasted_fill(costs: &Costs) -> Option<Suspicion> {
    let Costs { fill, writes, raw_writes, .. } = *costs;
    // Without fill values, whatever the program does not write would read differently.
    if fill.bytes < LEAST_BYTES || writes.bytes.min(raw_writes.bytes) < 0.9 * fill.bytes {
        return None;
    }
    Some(Suspicion {
        fault: Fault::WastedFill,
        evidence: format!(
            "{} of fill values were written, and then {} of the program's own.",
            bytes(fill.bytes),
            bytes(writes.bytes)
        ),
        seconds: fill.seconds,
        advice: "If the program writes every element, create the dataset without filling it.".into(),
        call: "new_dataset::<T>().fill_time(FillTime::Never)".into(),
    })
}
