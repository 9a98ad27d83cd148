//! The private threads that help with large transfers and large chunks.

mod offer;

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use h5glass_vfd::PerProcess;
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Result;
use crate::limits::Meter;

/// One thread fewer than there are cores, since the caller works too.
static POOL: PerProcess<Option<ThreadPool>> = PerProcess::new(|| {
    let helpers = std::thread::available_parallelism().ok()?.get() - 1;
    let builder =
        ThreadPoolBuilder::new().num_threads(helpers).thread_name(|index| format!("h5glass-{index}"));
    (helpers > 0).then(|| builder.build().ok())?
});

static BUSY: PerProcess<AtomicUsize> = PerProcess::new(AtomicUsize::default);

thread_local! {
    static ALLOWED: Cell<usize> = const { Cell::new(0) };
}

/// How many helpers there are, busy or not.
pub(crate) fn size() -> usize {
    POOL.as_ref().map_or(0, ThreadPool::current_num_threads)
}

/// Lets the filters that `run` calls have so many helpers.
pub(crate) fn allowing<R>(helpers: usize, run: impl FnOnce() -> R) -> R {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            ALLOWED.set(self.0);
        }
    }
    let _outer = Restore(ALLOWED.replace(helpers));
    run()
}

/// Threads of the pool that one job has to itself. One that waited behind another job would keep it from returning.
pub(crate) struct Helpers {
    pool: &'static ThreadPool,
    pub count: usize,
}

impl Drop for Helpers {
    fn drop(&mut self) {
        BUSY.fetch_sub(self.count, Relaxed);
    }
}

impl Helpers {
    /// `None` if no thread is idle.
    pub fn up_to(wanted: usize) -> Option<Self> {
        // A rayon worker that waits takes on other jobs, which might need the locks that it holds. Its
        // program has its own threads, so it works alone.
        let pool = (wanted > 0 && rayon::current_thread_index().is_none()).then(|| POOL.as_ref())??;
        let granted = |busy: usize| wanted.min(pool.current_num_threads() - busy);
        let (Ok(busy) | Err(busy)) = BUSY.fetch_update(Relaxed, Relaxed, |busy| Some(busy + granted(busy)));
        Some(Self { pool, count: granted(busy) }).filter(|helpers| helpers.count > 0)
    }

    /// The same for a filter, as far as it is [allowed](allowing).
    #[cfg(any(feature = "deflate", feature = "lz4"))]
    pub fn for_filter(wanted: usize) -> Option<Self> {
        Self::up_to(wanted.min(ALLOWED.get()))
    }

    /// Runs `task` on each item, and returns the results in order, or the error of the earliest item.
    ///
    /// Each thread has a state from `start`. What `waiting` returns lives while the caller waits for the others.
    pub fn map<T: Sync, State, R: Send, Wait>(
        self,
        items: &[T],
        start: impl Fn() -> State + Sync,
        task: impl Fn(&T, &mut State) -> Result<R> + Sync,
        waiting: impl FnOnce() -> Wait,
    ) -> Result<Vec<R>> {
        // Neighbouring items share pages of the caller's buffer. Two threads that fault on one would both clear
        // it, so successive turns go to different stretches of the items.
        let (stretches, stretch_len) = (self.count + 1, items.len().div_ceil(self.count + 1));
        let (turns, failed_at) = (AtomicUsize::new(0), AtomicUsize::new(items.len()));
        let results = Mutex::new(Vec::with_capacity(items.len()));
        let work = || {
            let (mut state, mut done) = (start(), Vec::new());
            while let turn = turns.fetch_add(1, Relaxed)
                && turn < stretches * stretch_len
            {
                let index = turn % stretches * stretch_len + turn / stretches;
                if index < failed_at.load(Relaxed) {
                    let result = task(&items[index], &mut state);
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
        let waiting = offer::with_help(self.pool, self.count, &help, || {
            work();
            waiting()
        });
        drop((waiting, self));
        let mut results = results.into_inner();
        results.sort_unstable_by_key(|(index, _)| *index);
        let results = results.into_iter().map(|(_, result)| result).collect::<Result<_>>()?;
        used.into_inner().into_iter().try_for_each(|used| used.charge()).map(|()| results)
    }
}
