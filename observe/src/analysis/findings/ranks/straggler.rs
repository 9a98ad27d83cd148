//! One rank that the others keep waiting for. It uses only durations, so errors in the clocks do not matter.

use std::collections::BTreeMap;

use super::super::{Fault, Suspicion};
use super::{Blame, Shared};
use crate::Trace;
use crate::analysis::units::{count, percent, seconds};
use crate::trace::{Kind, Role, Span};

/// A straggler holds the others up for this many seconds,
const LEAST_DELAY: f64 = 0.05;
/// for this share of the time that the file is open,
const LEAST_SHARE_OF_RUN: f64 = 0.2;
/// and for this share of all that they are held up.
const LEAST_SHARE_OF_DELAYS: f64 = 0.7;
/// A single delay that is shorter may be the scheduler's doing.
const LEAST_LONE_DELAY: f64 = 0.25;
/// Being slow in the library in fewer calls than this may be chance.
const LEAST_SLOW_CALLS: u64 = 8;

/// One rank's part in a collective call.
pub(super) struct Visit<'a> {
    span: &'a Span,
    /// The time since its last collective call on the file,
    gap: f64,
    /// and how much of that it spent outside the library.
    outside: f64,
}

/// The collective calls on one file, by rank and in order.
pub(super) type Meetings<'a> = BTreeMap<i32, Vec<Visit<'a>>>;

/// By file.
pub(super) fn meetings(trace: &Trace) -> BTreeMap<usize, Meetings<'_>> {
    let (mut files, mut inside) = (BTreeMap::<_, Meetings>::new(), vec![0.0; trace.lanes.len()]);
    let mut inside_before = BTreeMap::new();
    for span in trace.spans.iter().filter(|span| !matches!(span.kind, Kind::Program)) {
        let (lane, name) = (span.lane as usize, &trace.names[span.name as usize]);
        inside[lane] += span.own;
        if let Some(((role, _), object)) = span.role().zip(span.object)
            && (!matches!(role, Role::Local | Role::Independent)
                || name == "create_file"
                || name == "open_file")
        {
            let file = trace.objects[object as usize].file as usize;
            let visits = files.entry(file).or_default().entry(trace.lanes[lane].rank).or_default();
            let gap = visits.last().map_or(0.0, |last| span.start - last.span.end);
            let inside = inside[lane] - inside_before.insert((file, lane), inside[lane]).unwrap_or(0.0);
            visits.push(Visit { span, gap, outside: (gap + span.duration() - inside).max(0.0) });
        }
    }
    files
}

/// What the others lost to one rank.
#[derive(Default)]
struct Delays {
    calls: u64,
    /// How much longer than it the median rank waited.
    delay: f64,
    /// The most in one call.
    longest: f64,
    /// The part of the delay which it spent outside the library.
    outside: f64,
    /// The waiting of all others, by the object of the call.
    lost: BTreeMap<Option<u32>, f64>,
}

fn median(values: impl Iterator<Item = f64>, from_above: bool) -> f64 {
    let mut values: Vec<_> = values.collect();
    let middle = (values.len() - usize::from(!from_above)) / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// A rank that is `overloaded` with bytes is expected to be slow in the library.
pub(super) fn examine(file: &Shared, meetings: &Meetings, overloaded: Option<i32>) -> Option<Blame> {
    let (first, calls) = (meetings.values().next()?, meetings.values().map(Vec::len).min()?);
    let mut delays = BTreeMap::<i32, Delays>::new();
    for number in 0..calls {
        let visits = || meetings.values().map(|visits| &visits[number]);
        if visits().any(|visit| visit.span.name != first[number].span.name) {
            break;
        }
        let waited = |visit: &Visit| visit.span.duration() - visit.span.busy;
        let (&rank, last) =
            meetings.keys().zip(visits()).min_by(|a, b| waited(a.1).total_cmp(&waited(b.1)))?;
        let mut delay = median(visits().map(waited), true) - waited(last);
        if !matches!(last.span.role(), Some((Role::Collective | Role::FellBack, _))) {
            // Rank 0 has more to do in these calls, so only coming late counts.
            delay = delay.min(last.gap - median(visits().map(|visit| visit.gap), false));
        }
        if delay > 0.0 {
            let outside = last.outside - median(visits().map(|visit| visit.outside), false);
            let own = delays.entry(rank).or_default();
            (own.calls, own.delay) = (own.calls + 1, own.delay + delay);
            own.longest = own.longest.max(delay);
            own.outside += outside.max(0.0).min(delay);
            *own.lost.entry(last.span.object).or_default() +=
                visits().map(|visit| (waited(visit) - waited(last)).min(delay)).sum::<f64>();
        }
    }
    let all: f64 = delays.values().map(|one| one.delay).sum();
    let (&rank, worst) = delays.iter().max_by(|a, b| a.1.delay.total_cmp(&b.1.delay))?;
    let (open, is_outside) =
        (first[calls - 1].span.end - first[0].span.start, worst.outside >= worst.delay / 2.0);
    let least = LEAST_DELAY.max(LEAST_SHARE_OF_RUN * open).max(LEAST_SHARE_OF_DELAYS * all);
    let is_chance = worst.longest < LEAST_LONE_DELAY && worst.delay - worst.longest < LEAST_DELAY / 2.0;
    if worst.delay < least
        || is_chance
        || (!is_outside && (overloaded == Some(rank) || worst.calls < LEAST_SLOW_CALLS))
    {
        return None;
    }
    let evidence = format!(
        "Rank {rank} was the last in {} of {} collective calls, and held the others up for {}, {} of the time that the \
         file was open. It spent {} of that in the program's own code, and the rest in the library.",
        count(worst.calls),
        count(calls as u64),
        seconds(worst.delay),
        percent((worst.delay / open).min(1.0)),
        percent(worst.outside / worst.delay),
    );
    let cure = match is_outside {
        true => "Spread the program's work evenly over the ranks.",
        false => "Its elements take longer to encode or to store: give it fewer, or look at its node.",
    };
    let suspicion = Suspicion {
        fault: Fault::Straggler,
        evidence,
        seconds: worst.lost.values().sum(),
        advice: format!(
            "{cure} With independent transfers, the others wait only at the next change of structure."
        ),
        call: file.facts.language.even_split("items"),
    };
    let (object, _) = worst.lost.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
    Some(file.blame((*object)? as usize, rank, suspicion))
}
