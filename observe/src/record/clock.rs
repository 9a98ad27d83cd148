//! The time of an event. Reading the system's clock would be a third of an event's cost.

use std::time::{Instant, SystemTime};

/// Counts ticks, which a [`Scale`] later turns into seconds of the monotonic clock.
#[derive(Debug)]
pub(super) struct Clock {
    started: Instant,
    /// When that was, in nanoseconds since 1970.
    pub epoch: i64,
    uses_counter: bool,
    first_tick: u64,
}

/// One moment on both clocks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub ticks: u64,
    pub seconds: f64,
}

/// The straight line through two moments.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    from: Moment,
    seconds_per_tick: f64,
}

impl Clock {
    pub fn start() -> Self {
        let uses_counter = counter_is_reliable();
        let epoch = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as i64);
        Self {
            uses_counter,
            epoch,
            started: Instant::now(),
            first_tick: if uses_counter { counter() } else { 0 },
        }
    }

    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    #[inline]
    pub fn ticks(&self) -> u64 {
        if self.uses_counter { counter() } else { self.started.elapsed().as_nanos() as u64 }
    }

    /// About how many ticks so many seconds have.
    pub fn ticks_in(&self, seconds: f64) -> u64 {
        let now = self.moment();
        (now.ticks.wrapping_sub(self.first_tick) as f64 / now.seconds * seconds) as u64
    }

    /// The best of three readings, since the thread may be interrupted between the clocks.
    pub fn moment(&self) -> Moment {
        let read = || {
            let (before, seconds, after) = (self.ticks(), self.seconds(), self.ticks());
            (after.abs_diff(before), Moment { ticks: before.midpoint(after), seconds })
        };
        (0..2).fold(read(), |best, _| std::cmp::min_by_key(best, read(), |reading| reading.0)).1
    }
}

impl Scale {
    pub fn between(from: Moment, to: Moment) -> Self {
        Self {
            from,
            seconds_per_tick: (to.seconds - from.seconds) / to.ticks.abs_diff(from.ticks).max(1) as f64,
        }
    }

    #[inline]
    pub fn seconds(self, ticks: u64) -> f64 {
        self.from.seconds + ticks.wrapping_sub(self.from.ticks) as i64 as f64 * self.seconds_per_tick
    }
}

/// Linux keeps time by the time-stamp counter only if that is steady and the same on all cores.
fn counter_is_reliable() -> bool {
    const SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    cfg!(all(target_arch = "x86_64", not(miri))) && std::fs::read(SOURCE).is_ok_and(|name| name == b"tsc\n")
}

#[inline]
fn counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    #[cfg(target_arch = "x86_64")]
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    0
}
