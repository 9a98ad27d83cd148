//! Datasets that are copied through their filters, where the stored chunks would do.

use std::collections::BTreeMap;

use super::{Blame, Fault, Ledger, Suspicion};
use crate::analysis::units::bytes;
use crate::trace::{Dataset, Kind};

/// No program changes more bytes than this in a second.
const CHANGED_BYTES_PER_SECOND: f64 = 1e10;
/// A copy has at least this share of the dataset.
const WHOLE: f64 = 0.9;

/// A thread's latest call that moved elements, which was a read.
#[derive(Clone, Copy)]
struct Read {
    object: u32,
    bytes: u64,
    /// When it ended, less all the thread's time in the library until then.
    program_time: f64,
}

fn are_stored_alike(one: &Dataset, other: &Dataset) -> bool {
    let storage = |it: &Dataset| (it.element_bytes, it.level, it.shape.clone(), it.chunk.clone());
    !one.filters.is_empty() && one.filters == other.filters && storage(one) == storage(other)
}

/// By source and target, the bytes that were written too soon after their read to have been changed.
fn passed_on(Ledger { trace, .. }: &Ledger) -> BTreeMap<(u32, u32), f64> {
    let (mut lanes, mut passed) = (vec![(0.0, None::<Read>); trace.lanes.len()], BTreeMap::new());
    for span in trace.spans.iter().filter(|span| !matches!(span.kind, Kind::Program)) {
        let (inside, last) = &mut lanes[span.lane as usize];
        *inside += span.own;
        let (Kind::Call { read, written, .. }, Some(object)) = (span.kind, span.object) else { continue };
        let program_time = span.end - *inside;
        if read > 0 {
            *last = Some(Read { object, bytes: read, program_time });
        } else if let Some(read) = last.take_if(|read| read.bytes == written && read.object != object)
            && program_time - read.program_time < written as f64 / CHANGED_BYTES_PER_SECOND
        {
            *passed.entry((read.object, object)).or_default() += written as f64;
        }
    }
    passed
}

pub(super) fn examine(ledger: &Ledger) -> Vec<Blame> {
    let blame = |((from, to), passed): ((u32, u32), f64)| {
        let (source, target) = (ledger.case(from as usize)?, ledger.case(to as usize)?);
        if !are_stored_alike(source.dataset, target.dataset) || passed < WHOLE * target.dataset.size() {
            return None;
        }
        let decoding = source.costs.decode.seconds * (passed / source.costs.decode.bytes).min(1.0);
        let suspicion = Suspicion {
            fault: Fault::RecodedCopy,
            evidence: format!(
                "{} of {} were decoded, and written here at once with the same chunks and filters.",
                bytes(passed),
                source.object.path
            ),
            seconds: decoding + target.costs.encode.seconds,
            advice: "Copy the dataset as an object, which moves its chunks as they are stored.".into(),
            // netCDF has no such call.
            call: Some(target.file.language.copy_object()).filter(|call| !call.is_empty())?,
        };
        Some(ledger.blame_object(to as usize, suspicion))
    };
    // Totals have no order.
    let passed = if ledger.trace.counted.is_some() { BTreeMap::new() } else { passed_on(ledger) };
    passed.into_iter().filter_map(blame).collect()
}
