//! Telling a process from the children that it forks, which get a copy of its memory but none of its threads.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process that made something. Unlike its id, it takes no system call to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    /// This one.
    pub fn current() -> Self {
        #[cfg(unix)]
        {
            extern "C" fn count_fork() {
                FORKS.fetch_add(1, Relaxed);
            }
            static HOOK: std::sync::Once = std::sync::Once::new();
            // SAFETY: the handler only counts, as a child of a process with threads may.
            HOOK.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count_fork)) });
        }
        Self(FORKS.load(Relaxed))
    }

    /// False in a forked child.
    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == FORKS.load(Relaxed)
    }
}

/// A global that a forked child makes anew. The parent's stays as it was at the fork, locks and all, and is never used.
#[derive(Debug)]
pub struct PerProcess<T> {
    current: AtomicPtr<(Process, T)>,
    make: fn() -> T,
}

impl<T> PerProcess<T> {
    /// `make` runs at the first use in each process. Threads that race there may each run it.
    pub const fn new(make: fn() -> T) -> Self {
        Self { current: AtomicPtr::new(std::ptr::null_mut()), make }
    }
}

impl<T: Send + Sync> std::ops::Deref for PerProcess<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        loop {
            let found = self.current.load(Acquire);
            // SAFETY: what has been published is never freed or changed.
            if let Some((_, value)) = unsafe { found.as_ref() }.filter(|(maker, _)| maker.is_current()) {
                return value;
            }
            let made = Box::into_raw(Box::new((Process::current(), (self.make)())));
            if self.current.compare_exchange(found, made, AcqRel, Acquire).is_err() {
                // SAFETY: no other thread has seen it.
                drop(unsafe { Box::from_raw(made) });
            }
        }
    }
}
