//! Faults in how the ranks of a parallel file work together.

mod balance;
mod straggler;
mod stripes;
mod together;
mod turns;

use std::collections::BTreeMap;

use h5glass_vfd::Flavor;

use super::costs::Sum;
use super::{Blame, Suspicion};
use crate::Trace;
use crate::schema::State;
use crate::trace::{FileFacts, Io, Kind, Role, Span};

/// All that the ranks did with one file.
struct Shared<'a> {
    trace: &'a Trace,
    number: usize,
    facts: &'a FileFacts,
    /// By object, each in the order of their ends.
    spans: BTreeMap<usize, Vec<&'a Span>>,
}

/// A sum for each rank.
#[derive(Default)]
struct ByRank(BTreeMap<i32, Sum>);

impl ByRank {
    fn add(&mut self, rank: i32, count: u64, bytes: u64, seconds: f64) {
        self.0.entry(rank).or_default().add(count, bytes, seconds);
    }

    fn total(&self) -> Sum {
        self.0.values().fold(Sum::default(), |total, &sum| total + sum)
    }

    /// The lowest of the ranks that have the most.
    fn most(&self, measure: impl Fn(&Sum) -> f64) -> Option<(i32, Sum)> {
        let ranks = self.0.iter().rev().map(|(&rank, &sum)| (rank, sum));
        ranks.max_by(|a, b| measure(&a.1).total_cmp(&measure(&b.1)))
    }
}

impl Span {
    /// A call's role, and the bytes of elements that it moved.
    fn role(&self) -> Option<(Role, u64)> {
        let Kind::Call { role, read, written, .. } = self.kind else { return None };
        Some((role, read + written))
    }

    fn raw_write(&self) -> Option<Io> {
        match self.kind {
            Kind::Io(io @ Io { state: State::Write, flavor: Flavor::Draw, .. }) => Some(io),
            _ => None,
        }
    }
}

impl Shared<'_> {
    fn rank(&self, span: &Span) -> i32 {
        self.trace.lanes[span.lane as usize].rank
    }

    /// Adds up the bytes and seconds that `measure` gives for some of `spans`.
    fn sum(&self, spans: &[&Span], measure: impl Fn(&Span) -> Option<(u64, f64)>) -> ByRank {
        let mut sums = ByRank::default();
        for span in spans {
            measure(span)
                .into_iter()
                .for_each(|(bytes, seconds)| sums.add(self.rank(span), span.count, bytes, seconds));
        }
        sums
    }

    fn blame(&self, object: usize, rank: i32, suspicion: Suspicion) -> Blame {
        Blame { file: Some(self.number), object: Some(object), rank: Some(rank), suspicion }
    }
}

pub(super) fn examine(trace: &Trace) -> Vec<Blame> {
    let parallel = trace.files.iter().enumerate().filter(|(_, facts)| facts.team > 1 || facts.ranks > 1);
    let mut files: BTreeMap<_, _> = parallel
        .map(|(number, facts)| (number, Shared { trace, number, facts, spans: BTreeMap::new() }))
        .collect();
    if files.is_empty() {
        return Vec::new();
    }
    for span in &trace.spans {
        if let Some(object) = span.object.map(|object| object as usize)
            && let Some(file) = files.get_mut(&(trace.objects[object].file as usize))
        {
            file.spans.entry(object).or_default().push(span);
        }
    }
    let (mut meetings, mut blames) = (straggler::meetings(trace), Vec::new());
    for file in files.values() {
        let has_timeline = trace.counted.is_none();
        let turns = has_timeline.then(|| turns::examine(file)).flatten();
        if file.facts.team <= 1 {
            blames.extend(turns);
            continue;
        }
        let unequal = balance::unequal_bytes(file);
        if has_timeline {
            let (meetings, overloaded) =
                (meetings.remove(&file.number), unequal.as_ref().and_then(|blame| blame.rank));
            blames.extend(turns.or_else(|| straggler::examine(file, &meetings?, overloaded)));
            blames.extend(stripes::examine(file));
        }
        blames.extend(unequal.into_iter().chain(together::metadata(file)));
        for (&object, spans) in &file.spans {
            let checks = [together::shared_chunks, together::small_writes, together::fallback];
            blames.extend(checks.iter().filter_map(|check| check(file, object, spans)));
        }
    }
    blames
}
