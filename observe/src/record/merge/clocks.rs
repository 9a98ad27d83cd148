//! Puts a rank's times on the clock of its team's first rank, as nanoseconds since 1970.

use std::io;

use h5glass_vfd::Team;

use crate::record::clock::Clock;

/// The nanoseconds between two parts of a rank. The file's seconds are floats, and must still tell them apart.
const GAP: i64 = 100;

/// One moment on both clocks.
#[derive(Clone, Copy, Debug)]
pub(in crate::record) struct ClockReading {
    /// In seconds of the rank's recorder.
    local: f64,
    common: i64,
}

fn nanoseconds(seconds: f64) -> i64 {
    (seconds * 1e9) as i64
}

impl ClockReading {
    /// All ranks must call it.
    pub fn take(clock: &Clock, team: &Team) -> io::Result<Self> {
        let offset = team.clock_offset()?;
        // The best of three, since the thread may be interrupted between the clocks.
        let read = |_| {
            let (before, shared, after) = (clock.seconds(), team.comm().clock() + offset, clock.seconds());
            (after - before, before.midpoint(after), shared)
        };
        let (_, local, shared) = (0..3).map(read).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        let zero = clock.epoch.saturating_add(nanoseconds(local - shared));
        let zero = team.broadcast(0, zero.to_le_bytes().into())?.try_into().map_or(zero, i64::from_le_bytes);
        Ok(Self { local, common: zero.saturating_add(nanoseconds(shared)) })
    }
}

/// Corrects a rank's times, in order. Drift is spread evenly between two readings.
pub(super) struct Correction {
    from: ClockReading,
    span: f64,
    /// The seconds that the common clock gains for each of the rank's.
    drift: f64,
    latest: i64,
    latest_solo: i64,
    ceiling: i64,
}

impl Correction {
    /// For a part that ends at the rank's time `end`, and has no more than so many solo events. Its times will be
    /// from `free_from` on, which moves past them.
    pub fn reserve(
        from: ClockReading,
        to: ClockReading,
        end: f64,
        solo_events: u64,
        free_from: &mut i64,
    ) -> Self {
        let span = (to.local - from.local).max(1e-9);
        let drift = to.common.saturating_sub(from.common) as f64 / 1e9 / span - 1.0;
        let unbounded =
            Self { from, span, drift, latest: *free_from, latest_solo: i64::MIN, ceiling: i64::MAX };
        let ceiling = unbounded.common(end).max(*free_from);
        *free_from = ceiling.saturating_add_unsigned(solo_events).saturating_add(GAP);
        Self { ceiling, ..unbounded }
    }

    /// No two solo events get the same time, since Jumpshot's converter would take them for one.
    #[inline]
    pub fn apply(&mut self, local: f64, is_solo: bool) -> i64 {
        self.latest = self.common(local).min(self.ceiling).max(self.latest);
        if is_solo {
            self.latest = self.latest.max(self.latest_solo.saturating_add(1));
            self.latest_solo = self.latest;
        }
        self.latest
    }

    #[inline]
    fn common(&self, local: f64) -> i64 {
        let since = local - self.from.local;
        self.from.common.wrapping_add(nanoseconds(since + since.max(0.0).min(self.span) * self.drift))
    }
}
