//! Work on a dataset that had been done before.

use rustc_hash::FxHashMap;

use super::files::LOOP;
use super::{Case, Fault, Suspicion};
use crate::analysis::calls::Job;
use crate::analysis::units::{bytes, count};
use crate::trace::Access;

/// Moving the same elements this many times is a fault.
const REPEATS: f64 = 3.5;
/// More than this is no advice to keep in memory without knowing the machine.
const LARGEST_KEPT: f64 = (1_u64 << 30) as f64;
/// Every rank needs a few small things.
const LEAST_COMMON_BYTES: f64 = 1_048_576.0;

pub(super) fn reopened(Case { object, costs, file, .. }: Case, reloads: f64) -> Option<Suspicion> {
    let calls = costs.job(Job::Open).count;
    let opens = calls / file.ranks.max(1);
    if opens < LOOP || opens / 4 < file.opens {
        return None;
    }
    let each = bytes(costs.transfers().bytes / calls as f64);
    let mut evidence = format!("It was opened {} times, to move {each} on average.", count(opens));
    if reloads > 0.0 {
        evidence += " Without a handle that stays, the same chunks go through its filters again and again.";
    }
    let upkeep =
        [Job::Open, Job::Describe, Job::Function].map(|job| costs.job(job).seconds).iter().sum::<f64>();
    // Opening is harmless beside a transfer that takes much longer.
    (upkeep + reloads >= costs.seconds / 4.0).then(|| Suspicion {
        fault: Fault::ReopenLoop,
        evidence,
        seconds: (upkeep + reloads).min(costs.seconds),
        advice: "Open it once, before the loop, and keep the handle.".into(),
        call: file.language.open_dataset(&object.path),
    })
}

/// The bytes of the different elements that `accesses` move, or a little more.
fn distinct<'a>(case: Case, accesses: impl Iterator<Item = &'a Access>) -> f64 {
    let (mut seen, mut unknown) = (FxHashMap::default(), 0.0);
    for access in accesses {
        match access.part {
            // A total knows only the last of its selections.
            Some(_) if access.count > 1 => unknown += access.bytes as f64,
            part => {
                _ = seen.insert(
                    (part.map(|part| part.digest), access.bytes),
                    (access.bytes / access.count) as f64,
                )
            }
        }
    }
    (unknown + seen.values().sum::<f64>()).min(case.dataset.size())
}

/// Each call has more than the one before, from the first element on, as when a history is saved whole.
fn is_growing(accesses: &[&Access]) -> bool {
    let is_from_start = |access: &Access| access.count == 1 && access.part.is_none_or(|part| part.first == 0);
    accesses.windows(2).all(|pair| pair[0].bytes < pair[1].bytes && is_from_start(pair[1]))
        && accesses.first().zip(accesses.last()).is_some_and(|(first, last)| first.bytes <= last.bytes / 4)
}

pub(super) fn examine(case: Case, is_write: bool) -> Option<Suspicion> {
    let (calls, ranks) = (case.costs.calls(is_write), case.file.ranks.max(1));
    if !case.dataset.is_described || calls.count < 2 {
        return None;
    }
    let mut by_rank = FxHashMap::<_, Vec<_>>::default();
    case.dataset.accesses(is_write).for_each(|access| by_rank.entry(access.rank).or_default().push(access));
    let on_each: f64 = by_rank.values().map(|own| distinct(case, own.iter().copied())).sum();
    let (times, on_all) = (calls.bytes / on_each, distinct(case, case.dataset.accesses(is_write)));
    // Reading back each version of what was written, and saving each version, repeat nothing.
    let versions = match is_write {
        true if by_rank.values().all(|own| is_growing(own)) => 1.0,
        true => (case.file_costs.job(Job::Flush).count / ranks).max(case.file.opens) as f64,
        false => case.costs.writes.bytes / on_all,
    };
    if on_each > 0.0 && times >= REPEATS * versions.max(1.0) && on_each / by_rank.len() as f64 <= LARGEST_KEPT
    {
        return Some(repeated(case, is_write, on_each));
    }
    let copies = on_each / on_all;
    (!is_write && by_rank.len() > 1 && on_all >= LEAST_COMMON_BYTES && copies >= 0.75 * by_rank.len() as f64 + 0.25).then(|| Suspicion {
        fault: Fault::ReadByEveryRank,
        evidence: format!("{} ranks read {} in all, of which {} are different elements.", by_rank.len(), bytes(calls.bytes), bytes(on_all)),
        seconds: case.costs.seconds_of(false) * (1.0 - 1.0 / copies),
        advice: "Have each rank read only the part that it uses. If all need everything, read on one rank and broadcast.".into(),
        call: case.file.language.broadcast(),
    })
}

fn repeated(case: Case, is_write: bool, distinct: f64) -> Suspicion {
    let (calls, language) = (case.costs.calls(is_write), case.file.language);
    let (fault, verb, advice, call) = match is_write {
        true => (
            Fault::RepeatedWrites,
            "wrote",
            "Write only the elements that are new, or keep them in memory and write them once.",
            language.block(true),
        ),
        false => {
            (Fault::RepeatedReads, "read", "Read them once, and keep them in memory.", language.read_once())
        }
    };
    let evidence = format!(
        "{} calls {verb} {}, and only {} of that are different elements: each {:.0} times.",
        count(calls.count),
        bytes(calls.bytes),
        bytes(distinct),
        calls.bytes / distinct
    );
    let seconds = case.costs.seconds_of(is_write) * (1.0 - distinct / calls.bytes);
    Suspicion { fault, evidence, seconds, advice: advice.into(), call }
}
