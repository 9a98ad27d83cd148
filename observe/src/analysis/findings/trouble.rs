//! Calls that failed or never returned. They come before any question of speed.

use super::{Blame, Fault, Suspicion};
use crate::Trace;
use crate::analysis::calls::Job;
use crate::analysis::units::{numbers, plural, seconds};
use crate::analysis::{Position, Summary};
use crate::trace::{Failure, Kind};

/// A call that has waited for this many seconds is not just passing through.
const STUCK_SECONDS: f64 = 0.9;

pub(super) fn examine(trace: &Trace, summary: &Summary) -> Vec<Blame> {
    failed(trace).into_iter().chain(stuck(trace, &summary.positions)).collect()
}

fn ranks(mut ranks: Vec<u64>) -> String {
    ranks.sort_unstable();
    ranks.dedup();
    format!("rank{} {}", if ranks.len() > 1 { "s" } else { "" }, numbers(&ranks))
}

fn failed(trace: &Trace) -> Option<Blame> {
    // A routine failure counts only if the program did no more work after it.
    let (jobs, mut last_work) = (trace.jobs(), vec![f64::MIN; trace.lanes.len()]);
    for span in trace.spans.iter().filter(|span| matches!(span.kind, Kind::Call { .. })) {
        let name = &trace.names[span.name as usize];
        let job = jobs[span.name as usize];
        if matches!(job, Job::Transfer | Job::Create | Job::Open | Job::Attributes)
            || (job == Job::File && name != "close_file")
        {
            last_work[span.lane as usize] = span.start;
        }
    }
    let counts = |it: &&Failure| !it.is_routine || last_work[it.lane as usize] < it.time;
    let failures = Vec::from_iter(trace.failures.iter().filter(counts));
    // Other ranks only pass on the error of the one that had it.
    let order = |it: &Failure| (it.is_routine, it.why.contains(" failed: "), it.time);
    let first = failures
        .iter()
        .min_by(|a, b| order(a).partial_cmp(&order(b)).unwrap_or(std::cmp::Ordering::Equal))?;
    let (rank_of, has_ranks) = (|it: &Failure| trace.lanes[it.lane as usize].rank, trace.ranks().0.len() > 1);
    let mut evidence = format!(
        "{} failed after {}: {}.",
        trace.names[first.name as usize],
        seconds(first.seconds),
        first.why
    );
    if failures.len() > 1 {
        let on = ranks(failures.iter().map(|it| rank_of(it).max(0) as u64).collect());
        let on = if has_ranks { format!(", on {on}") } else { String::new() };
        evidence += &format!(" {} failed in all{on}.", plural(failures.len() as u64, "call"));
    }
    let suspicion = Suspicion {
        fault: Fault::FailedCall,
        evidence,
        seconds: failures.iter().map(|it| it.seconds).sum(),
        advice: "Unless the program expects this error, mend it first: the times of such a run say little."
            .into(),
        call: String::new(),
    };
    let object = first.object.map(|object| object as usize);
    let file = object.map(|object| trace.objects[object].file as usize);
    Some(Blame { file, object, rank: has_ranks.then(|| rank_of(first)), suspicion })
}

fn stuck(trace: &Trace, positions: &[Position]) -> Option<Blame> {
    let is_stuck = |it: &&Position| it.call.is_some() && it.seconds >= STUCK_SECONDS;
    let longest = positions.iter().filter(is_stuck).max_by(|a, b| a.seconds.total_cmp(&b.seconds))?;
    let (with, apart): (Vec<_>, Vec<_>) = positions.iter().partition(|it| it.call == longest.call);
    let call = longest.call.as_deref()?;
    let mut evidence = format!(
        "When the trace was last written, {} had been in {call} for {}{}.",
        ranks(with.iter().map(|it| it.rank).collect()),
        seconds(longest.seconds),
        longest.phase.as_ref().map(|phase| format!(", in the phase \"{phase}\"")).unwrap_or_default(),
    );
    let absent = Vec::from_iter(apart.iter().map(|it| it.rank).filter(|_| longest.is_waiting));
    let mut advice = "If the job is still running, report again to see whether the call moves on.".to_owned();
    if let Some(example) = apart.first().filter(|_| longest.is_waiting) {
        evidence += &format!(
            " It waits for {}: rank {} {}.",
            ranks(absent.clone()),
            example.rank,
            example.describe()
        );
        advice = format!("All ranks must make this call. Find out why rank {} does not.", example.rank);
    }
    let file = trace.files.iter().position(|file| Some(&file.path) == longest.file.as_ref());
    let object = trace
        .objects
        .iter()
        .position(|it| Some(it.file as usize) == file && Some(&it.path) == longest.object.as_ref());
    let seconds = with.iter().map(|it| it.seconds).sum();
    let suspicion = Suspicion { fault: Fault::Stuck, evidence, seconds, advice, call: String::new() };
    Some(Blame { file, object, rank: absent.first().map(|&rank| rank as i32), suspicion })
}

impl Position {
    pub(crate) fn describe(&self) -> String {
        match (&self.call, &self.after) {
            (Some(call), _) => format!("is in {call}"),
            _ if self.has_ended => "has ended".into(),
            (None, Some(after)) => format!("is outside the library, after {after}"),
            (None, None) => "is outside the library".into(),
        }
    }
}
