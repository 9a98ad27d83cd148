//! Writes of several ranks that meet inside a stripe, whose lock a parallel file system then passes to and fro.

use rustc_hash::FxHashMap;

use super::super::{Fault, Suspicion};
use super::{Blame, Shared};
use crate::analysis::units::{bytes, count, percent};
use crate::trace::{Io, Span};

const LEAST_REQUESTS: u64 = 4;
/// This share of the bytes must be in stripes that several ranks write.
const LEAST_SHARE: f64 = 0.25;
/// Requests that are so many times shorter than a stripe have another fault.
const SHORTEST: u64 = 16;

/// The stripes that a request covers only in part, each with the bytes that it has there.
fn partial_stripes(io: Io, stripe: u64) -> impl Iterator<Item = (u64, u64)> {
    let head = (stripe - io.address % stripe).min(io.len);
    let last = (io.address.saturating_add(io.len) / stripe, (io.len - head) % stripe);
    [(io.address / stripe, head), last].into_iter().filter(move |&(_, len)| (1..stripe).contains(&len))
}

pub(super) fn examine(file: &Shared) -> Option<Blame> {
    let stripe = Some(file.facts.stripe).filter(|&stripe| stripe > 0)?;
    let long_write = |span: &Span| span.raw_write().filter(|io| io.len > stripe / SHORTEST);
    // A stripe's one writer, or None if it has several.
    let mut writers = FxHashMap::default();
    for span in file.spans.values().flatten() {
        for (number, _) in long_write(span).into_iter().flat_map(|io| partial_stripes(io, stripe)) {
            writers.entry(number).or_insert(Some(file.rank(span))).take_if(|rank| *rank != file.rank(span));
        }
    }
    let contended = |span: &Span| {
        let io = long_write(span)?;
        let len: u64 =
            partial_stripes(io, stripe).filter(|(at, _)| writers[at].is_none()).map(|it| it.1).sum();
        (len > 0).then(|| (len, span.own * len as f64 / io.len as f64))
    };
    let spans: Vec<_> = file.spans.values().flatten().copied().collect();
    let all = file.sum(&spans, |span| long_write(span).map(|io| (io.len, span.own))).total();
    let ranks = file.sum(&spans, contended);
    let (off, (rank, most)) = (ranks.total(), ranks.most(|sum| sum.bytes)?);
    if off.count < LEAST_REQUESTS || off.bytes < LEAST_SHARE * all.bytes {
        return None;
    }
    let of_objects =
        file.spans.iter().map(|(&object, spans)| (object, file.sum(spans, contended).total().bytes));
    let (object, _) = of_objects.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let evidence = format!(
        "{} of {} writes begin or end inside a stripe of {} that another rank writes too, {} of them on rank {rank}. \
         Such stripes have {} of the bytes.",
        count(off.count),
        count(all.count),
        bytes(stripe as f64),
        count(most.count),
        percent(off.bytes / all.bytes),
    );
    let whole =
        spans.iter().filter_map(|span| long_write(span)).filter(|io| io.len.is_multiple_of(stripe)).count();
    let advice = match whole as u64 * 2 >= all.count {
        true => "Start datasets and chunks on a stripe boundary.",
        false => {
            "Start datasets and chunks on a stripe boundary, and give each rank or chunk a whole number of stripes."
        }
    };
    let threshold = (stripe / SHORTEST).max(1);
    let call = file.facts.language.alignment(threshold, stripe);
    let suspicion =
        Suspicion { fault: Fault::OffStripe, evidence, seconds: off.seconds, advice: advice.into(), call };
    Some(file.blame(object, rank, suspicion))
}
