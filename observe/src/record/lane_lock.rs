//! The lock of a lane. Its thread takes it for every event, and another thread only to swap its blocks.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use parking_lot::lock_api::{Mutex, RawMutex};

/// Nobody is ever woken, so unlocking is a plain store, which need not wait for the event to reach the cache.
pub(super) type LaneLock<T> = Mutex<Flag, T>;

pub(super) struct Flag(AtomicBool);

impl Flag {
    #[cold]
    fn wait(&self) {
        const SPINS: usize = 200;
        for _ in (0..).take_while(|_| self.try_lock().is_none()).skip(SPINS) {
            // The holder may have lost its core.
            std::thread::sleep(Duration::from_micros(20));
        }
    }
}

// SAFETY: only the thread whose swap found the flag clear holds the lock, until it clears the flag.
unsafe impl RawMutex for Flag {
    const INIT: Self = Self(AtomicBool::new(false));
    type Guard = ();

    #[inline]
    fn lock(&self) {
        if self.try_lock().is_none() {
            self.wait();
        }
    }

    #[inline]
    fn try_lock(&self) -> Option<()> {
        (!self.0.swap(true, Acquire)).then_some(())
    }

    #[inline]
    unsafe fn unlock(&self, (): ()) {
        self.0.store(false, Release);
    }

    fn is_locked(&self) -> bool {
        self.0.load(Relaxed)
    }
}
