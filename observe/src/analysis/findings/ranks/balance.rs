//! One rank that moves far more than the others.

use super::super::{Fault, Suspicion};
use super::{Blame, ByRank, Shared};
use crate::analysis::units::{bytes, count, percent};
use crate::trace::Span;

/// A rank is overloaded with this many times the mean,
const OVERLOAD: f64 = 1.5;
/// and this many bytes more.
const LEAST_EXCESS: f64 = 1_048_576.0;

/// The whole file counts, since ranks may take turns at having the most of a dataset.
pub(super) fn unequal_bytes(file: &Shared) -> Option<Blame> {
    let moved = |spans: &[&Span]| {
        file.sum(spans, |span| span.role().filter(|it| it.1 > 0).map(|it| (it.1, span.busy)))
    };
    let objects: Vec<_> = file.spans.iter().map(|(&object, spans)| (object, moved(spans))).collect();
    let mut all = ByRank::default();
    for (&rank, sum) in objects.iter().flat_map(|(_, sums)| &sums.0) {
        all.add(rank, sum.count, sum.bytes as u64, sum.seconds);
    }
    let (ranks, total, (rank, most)) =
        (file.facts.team as f64, all.total().bytes, all.most(|sum| sum.bytes)?);
    let mean = total / ranks;
    if most.bytes < OVERLOAD * mean || most.bytes - mean < LEAST_EXCESS {
        return None;
    }
    let own = |sums: &ByRank| sums.0.get(&rank).map_or(0.0, |sum| sum.bytes);
    let excess = |sums: &ByRank| own(sums) - sums.total().bytes / ranks;
    let (object, sums) = objects.iter().max_by(|a, b| excess(&a.1).total_cmp(&excess(&b.1)))?;
    let evidence = format!(
        "Rank {rank} moved {} of the file's {} ({}), and the mean of the {} ranks is {}. Of this dataset it moved {}.",
        bytes(most.bytes),
        bytes(total),
        percent(most.bytes / total),
        count(file.facts.team),
        bytes(mean),
        percent(own(sums) / sums.total().bytes),
    );
    let suspicion = Suspicion {
        fault: Fault::UnequalBytes,
        evidence,
        // Every rank would be done this much sooner.
        seconds: most.seconds * (1.0 - mean / most.bytes) * ranks,
        advice: "Give each rank a selection of the same size, and do not gather the elements on one.".into(),
        call: file.facts.language.even_split("rows"),
    };
    Some(file.blame(*object, rank, suspicion))
}
