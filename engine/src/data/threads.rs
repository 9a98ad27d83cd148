//! Spreading the independent tasks of one transfer over threads.

use h5glass_observe::Phase;

use super::memory::Worker;
use crate::Result;
use crate::pool::Helpers;
use crate::store::Scope;

/// Below this many bytes of plain copying, waking a thread costs more than it saves.
const WORTHWHILE_COST: u64 = 1 << 20;
/// The caller wakes each thread itself, so a short transfer does not get all of many cores.
const LEAST_SHARE: u64 = WORTHWHILE_COST / 2;

/// How many threads may help the caller with work of `cost`. None can while it has the file's structure.
pub(super) fn most_helpers(scope: Scope, cost: u64) -> usize {
    let worthwhile = usize::try_from(cost / LEAST_SHARE).unwrap_or(usize::MAX);
    if cost < WORTHWHILE_COST || scope.is_locked_here() {
        0
    } else {
        scope.threads().wrapping_sub(1).min(worthwhile)
    }
}

/// Runs `task` on each item, and returns the results in order. `cost` is the work in all, as a number
/// of bytes to copy. Of several errors, that of the earliest item is returned.
pub(super) fn map<'a, T: Sync, R: Send>(
    scope: Scope<'a>,
    items: &[T],
    cost: u64,
    task: impl Fn(&T, &mut Worker<'a>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (mut worker, mut results) = (Worker::new(scope), Vec::with_capacity(items.len()));
    // The threads may be helping another transfer at first.
    while let rest @ [next, later @ ..] = &items[results.len()..] {
        let cost = cost - cost / items.len() as u64 * results.len() as u64;
        if let Some(helpers) = Helpers::up_to(most_helpers(scope, cost).min(later.len())) {
            drop(worker);
            results.extend(helpers.map(rest, || Worker::new(scope), task, || scope.phase(Phase::Wait))?);
            break;
        }
        results.push(task(next, &mut worker)?);
    }
    Ok(results)
}
