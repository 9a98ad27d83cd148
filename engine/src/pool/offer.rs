//! Offering work to threads that may not get a core in time.
//!
//! A scope of rayon's waits for each of its jobs to run. Where other processes keep all cores busy, that takes
//! milliseconds, which is longer than most transfers do.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use rayon::ThreadPool;

/// The helpers mostly finish within this time, and a thread that sleeps may lose its core.
const LONGEST_SPIN: Duration = Duration::from_micros(200);

type Help<'a> = &'a (dyn Fn() + Sync);

struct Offer {
    /// A helper shares the lock while it works.
    help: RwLock<Option<Help<'static>>>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Offer {
    fn take_up(&self) {
        if let Some(offered) = self.help.try_read()
            && let Some(Err(panic)) = offered.map(|help| catch_unwind(AssertUnwindSafe(help)))
        {
            *self.panic.lock() = Some(panic);
        }
    }
}

/// Its end withdraws the offer, and waits for the helpers that have taken it up.
struct Standing<'a>(&'a Offer);

impl Drop for Standing<'_> {
    fn drop(&mut self) {
        let start = Instant::now();
        while self.0.help.is_locked() && start.elapsed() < LONGEST_SPIN {
            std::hint::spin_loop();
        }
        *self.0.help.write() = None;
    }
}

/// Runs `work`, and `help` on each of `count` threads that wakes before that is done.
pub(super) fn with_help<R>(pool: &ThreadPool, count: usize, help: Help, work: impl FnOnce() -> R) -> R {
    // SAFETY: it is used only under the lock, and `standing` takes it out before this returns or unwinds.
    let help = unsafe { std::mem::transmute::<Help, Help<'static>>(help) };
    let offer = Arc::new(Offer { help: Some(help).into(), panic: None.into() });
    let standing = Standing(&offer);
    for offer in std::iter::repeat_n(offer.clone(), count) {
        pool.spawn(move || offer.take_up());
    }
    let result = work();
    drop(standing);
    offer.panic.lock().take().map_or(result, |panic| resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::sync::{Barrier, mpsc};

    use super::*;

    fn one_thread() -> ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap()
    }

    #[test]
    fn a_helper_that_comes_late_is_not_waited_for_and_does_nothing() {
        let (pool, has_helped, (release, released)) = (one_thread(), AtomicBool::new(false), mpsc::channel());
        pool.spawn(move || released.recv().unwrap());
        assert_eq!(with_help(&pool, 1, &|| has_helped.store(true, SeqCst), || 7), 7);
        release.send(()).unwrap();
        pool.install(|| assert!(!has_helped.load(SeqCst)));
    }

    #[test]
    fn a_helper_that_has_started_is_waited_for_even_in_a_panic() {
        let (pool, started, is_done) = (one_thread(), Barrier::new(2), AtomicBool::new(false));
        let help = || {
            started.wait();
            std::thread::sleep(50 * LONGEST_SPIN);
            is_done.store(true, SeqCst);
        };
        let work = || resume_unwind(Box::new(started.wait()));
        assert!(catch_unwind(AssertUnwindSafe(|| with_help(&pool, 1, &help, work))).is_err());
        assert!(is_done.load(SeqCst));
    }

    #[test]
    #[should_panic = "in a helper"]
    fn the_panic_of_a_helper_reaches_the_caller() {
        let started = Barrier::new(2);
        let help = || {
            started.wait();
            panic!("in a helper");
        };
        with_help(&one_thread(), 1, &help, || started.wait());
    }
}
