//! Spreading the independent tasks of one transfer over a private thread pool.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use h5glass_observe::Phase;
use h5glass_vfd::PerProcess;
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::memory::Worker;
use crate::Result;
use crate::limits::Meter;
use crate::store::Scope;

/// Below this many bytes of plain copying, waking a thread costs more than it saves.
const WORTHWHILE_COST: u64 = 1 << 20;

/// One thread fewer than there are cores, since the caller works too.
fn pool() -> Option<&'static ThreadPool> {
    static POOL: PerProcess<Option<ThreadPool>> = PerProcess::new(|| {
        let helpers = std::thread::available_parallelism().ok()?.get() - 1;
        let builder =
            ThreadPoolBuilder::new().num_threads(helpers).thread_name(|index| format!("h5glass-{index}"));
        (helpers > 0).then(|| builder.build().ok())?
    });
    POOL.as_ref()
}

/// Threads of the pool that one transfer has to itself.
struct Reserved(usize);

static BUSY: PerProcess<AtomicUsize> = PerProcess::new(AtomicUsize::default);

impl Reserved {
    fn up_to(wanted: usize, pool: &ThreadPool) -> Self {
        let granted = |busy: usize| wanted.min(pool.current_num_threads() - busy);
        let (Ok(busy) | Err(busy)) = BUSY.fetch_update(Relaxed, Relaxed, |busy| Some(busy + granted(busy)));
        Self(granted(busy))
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        BUSY.fetch_sub(self.0, Relaxed);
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
    // A rayon worker that waits takes on other jobs, which might need the locks that it holds. Its
    // program has its own threads, so it works alone. So does a caller that has the file's structure.
    let shares = items.len() > 1 && cost >= WORTHWHILE_COST && scope.threads() != 1;
    let may_wait = || rayon::current_thread_index().is_none() && !scope.is_locked_here();
    let Some(pool) = (shares && may_wait()).then(pool).flatten() else {
        let mut worker = Worker::new(scope);
        return items.iter().map(|item| task(item, &mut worker)).collect();
    };
    let helpers = pool.current_num_threads().min(items.len() - 1).min(scope.threads().wrapping_sub(1));
    // A job that waited behind another transfer's would keep this one from returning.
    let helpers = Reserved::up_to(helpers, pool);
    // Neighbouring items share pages of the caller's buffer. Two threads that fault on one would both clear
    // it, so successive turns go to different stretches of the items.
    let (stretches, stretch_len) = (helpers.0 + 1, items.len().div_ceil(helpers.0 + 1));
    let (turns, failed_at) = (AtomicUsize::new(0), AtomicUsize::new(items.len()));
    let results = Mutex::new(Vec::with_capacity(items.len()));
    let work = || {
        let (mut worker, mut done) = (Worker::new(scope), Vec::new());
        while let turn = turns.fetch_add(1, Relaxed)
            && turn < stretches * stretch_len
        {
            let index = turn % stretches * stretch_len + turn / stretches;
            if index < failed_at.load(Relaxed) {
                let result = task(&items[index], &mut worker);
                if result.is_err() {
                    failed_at.fetch_min(index, Relaxed);
                }
                done.push((index, result));
            }
        }
        results.lock().append(&mut done);
    };
    let (meter, used) = (Meter::current(), Mutex::new(Vec::new()));
    let help = || {
        let own = meter.help(work);
        used.lock().push(own);
    };
    let waiting = pool.in_place_scope(|threads| {
        (0..helpers.0).for_each(|_| threads.spawn(|_| help()));
        work();
        scope.phase(Phase::Wait)
    });
    drop((waiting, helpers));
    let mut results = results.into_inner();
    results.sort_unstable_by_key(|(index, _)| *index);
    let results = results.into_iter().map(|(_, result)| result).collect::<Result<_>>()?;
    used.into_inner().into_iter().try_for_each(|used| used.charge()).map(|()| results)
}
