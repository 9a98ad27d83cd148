//! Times for the log.

use std::time::Duration;

/// When an operation started, on the monotonic clock, and how long it took.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    pub start: Duration,
    pub took: Duration,
}

impl Timing {
    /// One of `count` equal parts, for operations that were timed together.
    pub fn share(self, index: usize, count: usize) -> Self {
        let took = self.took / count as u32;
        Self { start: self.start + took * index as u32, took }
    }
}

pub(super) fn timed<T>(operation: impl FnOnce() -> T) -> (T, Timing) {
    let start = now();
    let result = operation();
    (result, Timing { start, took: now().saturating_sub(start) })
}

/// The system's own clock, so that the logs of several processes line up.
#[cfg(unix)]
pub(super) fn now() -> Duration {
    let mut time = std::mem::MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: `time` is writable, and zeros are a valid value should the call fail.
    let time = unsafe {
        libc::clock_gettime(libc::CLOCK_MONOTONIC, time.as_mut_ptr());
        time.assume_init()
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(not(unix))]
pub(super) fn now() -> Duration {
    static ORIGIN: std::sync::OnceLock<std::time::Instant> = std::sync::OnceLock::new();
    ORIGIN.get_or_init(std::time::Instant::now).elapsed()
}
