//! Faults on the way between a dataset's elements and the driver.

use super::costs::{Costs, Sum};
use super::{Case, Fault, Suspicion, overhead};
use crate::Trace;
use crate::analysis::calls::Job;
use crate::analysis::units::{bytes, count, percent, plural, rate, seconds};
use crate::schema::{Elements, Language, Pattern};
use crate::trace::{Access, Source};

/// So many small calls or requests are a loop.
const MANY: u64 = 1000;
/// A call for fewer bytes costs more than they do. That is unavoidable for picks at random, unless they are tiny.
const SMALL_CALL: f64 = 1024.0;
const TINY_CALL: f64 = 256.0;
/// Less data than this is not worth a change.
const LEAST_BYTES: f64 = 1_048_576.0;
/// A phase dominates from this share of a dataset's time on.
const DOMINANT: f64 = 0.4;
/// A filter that leaves more than this share of the bytes saves little.
const POOR_RATIO: f64 = 0.9;
const DEFLATE: u16 = 1;
const SHUFFLE: u16 = 2;
const BZIP2: u16 = 307;
const ZSTANDARD: u16 = 32015;
/// Shuffle, Fletcher-32 and the quantisers, which are not there to make chunks smaller.
const NOT_COMPRESSORS: [u16; 5] = [SHUFFLE, 3, 32022, 32023, 37373];
/// The bytes that shuffle and deflate at level 1 encode in a second, at least.
const QUICK_RATE: f64 = 1e8;

pub(super) fn tiny_requests(tiny: Sum, language: Language, is_write: bool) -> Suspicion {
    Suspicion {
        fault: Fault::TinyRequests,
        evidence: format!(
            "{} driver requests for elements had {} on average, and moved {} in all.",
            count(tiny.count),
            bytes(tiny.mean_bytes()),
            bytes(tiny.bytes)
        ),
        seconds: overhead(tiny.seconds, tiny.bytes),
        advice: "Move longer runs of elements in each call.".into(),
        call: language.block(is_write),
    }
}

/// A log of libhdf5's has no calls.
pub(super) fn tiny_requests_of_log(trace: &Trace, costs: &Costs) -> Option<Suspicion> {
    let (tiny, all) = (costs.tiny_reads + costs.tiny_writes, costs.raw_reads + costs.raw_writes);
    (trace.source != Source::H5glass && tiny.count >= MANY.max(all.count / 2)).then(|| Suspicion {
        advice: "Move more elements in each call, or let libhdf5 gather neighbouring ones.".into(),
        call: "H5Pset_sieve_buf_size(fapl, 1 << 20)".into(),
        ..tiny_requests(tiny, Language::C, false)
    })
}

pub(super) fn small_calls(
    Case { dataset, costs, file, file_costs, .. }: Case,
    is_write: bool,
) -> Option<Suspicion> {
    let calls = costs.calls(is_write);
    let small = if calls.count >= 10 * MANY { 4.0 * SMALL_CALL } else { SMALL_CALL };
    let has_own_rule = costs.tiny_writes.count >= MANY && costs.independent_writes.count >= calls.count / 2;
    if calls.count < MANY || calls.mean_bytes() > small || (is_write && has_own_rule) {
        return None;
    }
    if calls.bytes < dataset.size() / 2.0 && calls.mean_bytes() > TINY_CALL {
        return None;
    }
    // A time or a label beside each large frame is part of that frame.
    let frames = file_costs.large_calls[usize::from(is_write)] as f64;
    if frames >= 0.9 * calls.count as f64 && file_costs.calls(is_write).count as f64 <= 5.0 * frames {
        return None;
    }
    let (resizes, share) = (costs.job(Job::Resize), calls.count as f64 / costs.transfers().count as f64);
    let around =
        [Job::Describe, Job::Function, Job::Select].map(|job| costs.job(job).seconds).iter().sum::<f64>();
    let filters = if is_write { costs.encode } else { costs.decode };
    let time = (calls.seconds - filters.seconds).max(costs.copying * share)
        + around * share
        + if is_write { resizes.seconds } else { 0.0 };
    let resized = match is_write && resizes.count >= MANY {
        true => format!(" The dataset was resized {} times.", count(resizes.count)),
        false => String::new(),
    };
    Some(Suspicion {
        fault: Fault::SmallCalls,
        evidence: format!(
            "{} calls {} {} each on average, and took {} each.{resized}",
            count(calls.count),
            if is_write { "wrote" } else { "read" },
            bytes(calls.mean_bytes()),
            seconds(time / calls.count as f64),
        ),
        seconds: overhead(time, calls.bytes),
        advice: match is_write {
            true => "Gather the elements in memory, and write 64 KiB or more in each call.",
            false => "Read 64 KiB or more in each call, and pick the elements from that in memory.",
        }
        .into(),
        call: file.language.block(is_write),
    })
}

/// Selections that are spelled out piece by piece.
pub(super) fn listed(Case { dataset, costs, file, .. }: Case, is_write: bool) -> Option<Suspicion> {
    /// Pieces are regular if each evenly spaced series has so many,
    const SERIES: f64 = 8.0;
    /// and dense if the box around them has no more than this many times their bytes.
    const SPARSEST: f64 = 64.0;
    let is_listed = |access: &&Access| {
        access.part.is_some_and(|it| matches!(it.pattern, Pattern::Points | Pattern::Blocks))
    };
    let sum = |measure: &dyn Fn(&Access) -> f64| {
        dataset.accesses(is_write).filter(is_listed).map(|it| it.count as f64 * measure(it)).sum::<f64>()
    };
    let (calls, built) = (costs.calls(is_write), costs.job(Job::Select));
    let pieces = sum(&|it| it.part.map_or(0.0, |part| part.pieces.into()));
    let is_by_piece = pieces >= 2.0 * MANY as f64
        && pieces >= 16.0 * calls.count as f64
        && calls.bytes < TINY_CALL * pieces;
    // A union of many boxes may come out as one.
    let parts = |is_write| dataset.accesses(is_write).filter(|it| it.part.is_some()).count();
    let is_built_slowly = parts(is_write) >= parts(!is_write).max(1)
        && built.count >= MANY.max(costs.transfers().count.saturating_mul(50))
        && built.seconds >= DOMINANT * costs.seconds;
    let is_regular = pieces >= SERIES * sum(&|it| it.part.map_or(0.0, |part| part.series.into()));
    let is_dense = sum(&|it| dataset.bytes_of(&dataset.sides(it))) <= SPARSEST * calls.bytes;
    if !(is_built_slowly || (is_by_piece && (is_regular || is_dense))) {
        return None;
    }
    let filters = if is_write { costs.encode } else { costs.decode };
    let advice = match (is_regular, is_write) {
        (true, _) => "They lie in regular runs: select those as one box or strided hyperslab.",
        (false, false) => "Read the box around them, and pick them from that in memory.",
        (false, true) => "Read the box around them, change them in memory, and write it back.",
    };
    Some(Suspicion {
        fault: Fault::ListedElements,
        evidence: format!(
            "{} listed {} points or blocks, to move {}.",
            plural(calls.count, "call"),
            count(if is_by_piece { pieces as u64 } else { built.count }),
            bytes(calls.bytes),
        ),
        seconds: overhead(
            (calls.seconds - filters.seconds).max(costs.select.seconds) + built.seconds,
            calls.bytes,
        ),
        advice: advice.into(),
        call: file.language.block(is_write),
    })
}

fn filter_names<'a>(filters: impl Iterator<Item = &'a (u16, String)>) -> String {
    filters.map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(" and ")
}

pub(super) fn useless_filter(Case { dataset, costs, file, .. }: Case) -> Option<Suspicion> {
    let compressors = filter_names(dataset.filters.iter().filter(|(id, _)| !NOT_COMPRESSORS.contains(id)));
    let filtered = costs.encode + costs.decode;
    if compressors.is_empty() || filtered.bytes < LEAST_BYTES || filtered.stored < POOR_RATIO * filtered.bytes
    {
        return None;
    }
    let mut advice = format!("Create the dataset without {compressors}.");
    if dataset.elements == Elements::Numbers
        && dataset.element_bytes > 1
        && dataset.filters.iter().all(|it| it.0 != SHUFFLE)
    {
        advice += &format!(
            " If its values are smooth, they may shrink after a shuffle: {}.",
            file.language.quick_filter()
        );
    }
    Some(Suspicion {
        fault: Fault::UselessFilter,
        evidence: format!(
            "{} of chunks take {} after {}, which saves {}.",
            bytes(filtered.bytes),
            bytes(filtered.stored),
            filter_names(dataset.filters.iter()),
            percent((1.0 - filtered.stored / filtered.bytes).max(0.0))
        ),
        // The rules on layout have the time of chunks that are filtered again.
        seconds: filtered.seconds * (costs.transfers().bytes / filtered.bytes).min(1.0),
        advice,
        call: file.language.no_filter(),
    })
}

pub(super) fn costly_filter(Case { dataset, costs, file, .. }: Case) -> Option<Suspicion> {
    let (encode, has) = (costs.encode, |id| dataset.filters.iter().any(|filter| filter.0 == id));
    let lacks_shuffle = !has(SHUFFLE) && dataset.elements == Elements::Numbers && dataset.element_bytes > 1;
    // Usual levels are blamed only where they crawl.
    let tolerated = match dataset.level {
        7.. if has(DEFLATE) => 2.0,
        4.. if has(DEFLATE) && lacks_shuffle => 12.0,
        13.. if has(ZSTANDARD) => 2.0,
        _ if has(BZIP2) => 2.0,
        _ => return None,
    };
    let slowness = encode.seconds * QUICK_RATE / encode.bytes;
    if encode.bytes < LEAST_BYTES || slowness < tolerated {
        return None;
    }
    Some(Suspicion {
        fault: Fault::CostlyFilter,
        evidence: format!(
            "{}{}{} encoded {} at {}, to {} of its size.",
            filter_names(dataset.filters.iter()),
            if dataset.level > 0 { format!(" at level {}", dataset.level) } else { String::new() },
            if lacks_shuffle { ", without shuffle," } else { "" },
            bytes(encode.bytes),
            rate(encode.bytes / encode.seconds),
            percent(encode.stored / encode.bytes),
        ),
        seconds: encode.seconds * (1.0 - 1.0 / slowness) * (costs.writes.bytes / encode.bytes).min(1.0),
        advice:
            "Use a low level, after a shuffle. On numbers that is many times faster, for about the same size."
                .into(),
        call: file.language.quick_filter(),
    })
}

pub(super) fn variable_length(Case { dataset, costs, file, .. }: Case) -> Option<Suspicion> {
    const MANY_ELEMENTS: f64 = 1e5;
    let (calls, elements) =
        (costs.transfers(), costs.transfers().bytes / dataset.element_bytes.max(1) as f64);
    // The rule on small calls has those.
    let is_bulk = elements >= MANY_ELEMENTS && calls.mean_bytes() > SMALL_CALL;
    (dataset.elements == Elements::VariableLength && is_bulk).then(|| Suspicion {
        fault: Fault::VariableLength,
        evidence: format!("{} elements of variable length took {} each.", count(elements as u64), seconds(calls.seconds / elements)),
        seconds: overhead(calls.seconds + costs.job(Job::Function).seconds, calls.bytes),
        advice: "Give strings a fixed length, or join the elements end to end, with their offsets in a second dataset.".into(),
        call: file.language.fixed_length(),
    })
}

pub(super) fn unused_members(case: Case) -> Option<Suspicion> {
    const MOST_USED: f64 = 0.15;
    let (read, Case { object, dataset, costs, file, .. }) = (case.costs.reads.bytes, case);
    let used = read - object.left_out_bytes as f64;
    if read < LEAST_BYTES || used > MOST_USED * read {
        return None;
    }
    // The rule on repeated reads has the time of all passes but one.
    let once = costs.seconds_of(false) * (dataset.size() / read).min(1.0);
    Some(Suspicion {
        fault: Fault::UnusedMembers,
        evidence: format!(
            "The program took {} out of {} of records, each of {}.",
            bytes(used),
            bytes(read),
            bytes(dataset.element_bytes as f64)
        ),
        seconds: once * (1.0 - used / dataset.size().min(read)).max(0.0),
        advice: "Store each member as a dataset of its own, so that it can be read without the others."
            .into(),
        call: file.language.one_dataset(&["records"]),
    })
}

pub(super) fn conversion(Case { object, costs, file, .. }: Case) -> Option<Suspicion> {
    let (stored, in_memory) = object.conversion.as_deref()?;
    let share = costs.convert.seconds / costs.seconds;
    (costs.convert.bytes >= LEAST_BYTES && share >= DOMINANT).then(|| Suspicion {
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
        call: file.language.stored_as(in_memory),
    })
}

pub(super) fn wasted_fill(Case { costs, file, .. }: Case) -> Option<Suspicion> {
    let Costs { fill, writes, raw_writes, .. } = *costs;
    // Without fill values, whatever the program does not write would read differently.
    let (fault, advice, call) = match writes.bytes.min(raw_writes.bytes) >= 0.9 * fill.bytes {
        true => (
            Fault::WastedFill,
            "If the program writes every element, create the dataset without filling it.",
            file.language.no_fill(),
        ),
        false => (
            Fault::UnusedFill,
            "Create the dataset with an empty, unlimited axis, and extend that as the elements come.",
            file.language.grow_by_one(),
        ),
    };
    (fill.bytes >= LEAST_BYTES && writes.count > 0).then(|| Suspicion {
        fault,
        evidence: format!(
            "{} of fill values were written, and then {} of the program's own.",
            bytes(fill.bytes),
            bytes(writes.bytes)
        ),
        seconds: fill.seconds,
        advice: advice.into(),
        call,
    })
}
