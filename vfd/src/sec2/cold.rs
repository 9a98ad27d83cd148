//! Short accesses to a file that is not in the system's cache.
//!
//! The kernel reads ahead only of reads that follow one another without a gap. Each row of a column, and each write
//! to part of a page, would wait for the disk by itself. Once accesses are seen to wait, the kernel is told what comes next.

use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Extent, Request, runs};

/// No disk answers sooner, and the cache rarely takes as long, but for its copying.
const WAIT: Duration = Duration::from_micros(15);
const BYTES_PER_NANOSECOND: u64 = 2;
/// Storage that takes so long spins or is across a network, and gains more from few requests than from few bytes.
const LONG_WAIT: Duration = Duration::from_micros(250);
/// A page fault is slow too, so it takes two slow accesses with fewer than this many between them.
const NEAR: u32 = 4;
/// After so many quick accesses, only one in [`SAMPLED`] is timed.
const TRUSTED: u32 = 16;
const SAMPLED: u32 = 8;

/// A disk reads a gap this long about as quickly as it starts another request.
const GAP: u64 = 16 << 10;
/// When an access waits in a block where one has before, all of that is fetched.
const BLOCK: u64 = 64 << 10;
/// So many blocks are told apart.
const BLOCKS: usize = 1 << 16;
/// A longer access makes up for its own wait.
const LONGEST_ACCESS: u64 = 2 * BLOCK;
/// The most to ask for ahead of accesses that move through the file.
const FURTHEST: u64 = 4 << 20;
/// The kernel may cut a longer piece of advice short.
const LONGEST_ADVICE: usize = 128 << 10;

#[derive(Debug)]
pub(super) struct Waits {
    /// The accesses since the last slow one. Threads may lose each other's counts.
    since_slow: AtomicU32,
    history: Mutex<History>,
}

#[derive(Debug, Default)]
struct History {
    /// From an access that waited to the end of what has been asked for since.
    ahead: Range<u64>,
    /// A bit for each block that a short access has missed in. Empty until one has.
    missed: Vec<u64>,
}

impl Default for Waits {
    fn default() -> Self {
        Self { since_slow: NEAR.into(), history: Mutex::default() }
    }
}

impl Waits {
    /// Lets `access` serve each run of `batch`.
    #[inline]
    pub fn watch<R: Request>(
        &self,
        file: &File,
        batch: &[R],
        mut access: impl FnMut(&[R]) -> std::io::Result<()>,
    ) -> std::io::Result<()> {
        let (mut rest, mut has_advised) = (batch, false);
        for run in runs(batch) {
            rest = &rest[run.len()..];
            let start = (!has_advised && self.is_time_to_look()).then(Instant::now);
            access(run)?;
            if let Some(took) = start.map(|start| start.elapsed())
                && self.has_waited(Extent::of_run(run).len, took)
            {
                has_advised = true;
                let extents = [run].into_iter().chain(runs(rest)).map(Extent::of_run);
                let extents = Vec::from_iter(extents.filter(|it| it.len <= LONGEST_ACCESS));
                // A forked child may find the lock held.
                advise(
                    file,
                    self.history.try_lock().map_or_else(Vec::new, |mut it| it.wanted(&extents, took)),
                );
            }
        }
        Ok(())
    }

    #[inline]
    fn is_time_to_look(&self) -> bool {
        let count = self.since_slow.load(Relaxed).checked_add(1).unwrap_or(TRUSTED);
        self.since_slow.store(count, Relaxed);
        count < TRUSTED || count.is_multiple_of(SAMPLED)
    }

    #[inline]
    fn has_waited(&self, len: u64, took: Duration) -> bool {
        len <= LONGEST_ACCESS
            && took > WAIT + Duration::from_nanos(len / BYTES_PER_NANOSECOND)
            && self.since_slow.swap(0, Relaxed) <= NEAR
    }
}

/// Whether `at` is in `range`, or less than `slack` after it.
fn goes_on(range: &Range<u64>, at: u64, slack: u64) -> bool {
    !range.is_empty() && (range.start..range.end.saturating_add(slack)).contains(&at)
}

impl History {
    /// What to fetch for an access that has waited, and for those that follow it in its batch.
    #[cold]
    fn wanted(&mut self, extents: &[Extent], took: Duration) -> Vec<Range<u64>> {
        let place =
            |extent: &Extent| ((extent.at / BLOCK) as usize % BLOCKS / 64, 1 << (extent.at / BLOCK % 64));
        self.missed.resize(BLOCKS / 64, 0);
        let (mut ranges, is_far) = (Vec::<Range<u64>>::new(), took >= LONG_WAIT);
        let gap = if is_far { BLOCK } else { GAP };
        for (extent, (word, bit)) in extents.iter().zip(extents.iter().map(place)) {
            let unit = if self.missed[word] & bit == 0 && !is_far { 1 } else { BLOCK };
            let next = extent.at / unit * unit..extent.end().div_ceil(unit).saturating_mul(unit);
            match ranges.last_mut().filter(|last| goes_on(last, next.start, gap)) {
                Some(last) => last.end = last.end.max(next.end),
                None => ranges.push(next),
            }
        }
        extents.iter().filter(|it| it.len < GAP).map(place).for_each(|(word, bit)| self.missed[word] |= bit);
        if let Some(first) = ranges.first_mut() {
            self.look_ahead(first);
        }
        ranges
    }

    /// If `range` goes on from what was asked for last, makes it the next and longer stretch.
    fn look_ahead(&mut self, range: &mut Range<u64>) {
        let Range { start, end: asked } = self.ahead;
        if !goes_on(&self.ahead, range.start, BLOCK) {
            self.ahead = range.clone();
            return;
        }
        if range.start >= start.midpoint(asked) {
            let reach = 2 * (asked - start).clamp(BLOCK / 2, FURTHEST / 2);
            self.ahead = range.start..range.start.saturating_add(reach);
        }
        self.ahead.end = self.ahead.end.max(asked).max(range.end);
        *range = asked..self.ahead.end;
    }
}

/// It does not wait for the bytes. A failure only loses the advice.
#[cold]
fn advise(file: &File, ranges: Vec<Range<u64>>) {
    for Range { start, end } in ranges {
        for at in (start..end).step_by(LONGEST_ADVICE) {
            let (Ok(offset), len) = (at.try_into(), (end - at).min(LONGEST_ADVICE as u64)) else { return };
            // SAFETY: the call takes no memory.
            unsafe { libc::posix_fadvise(file.as_raw_fd(), offset, len as _, libc::POSIX_FADV_WILLNEED) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cause, Flavor, Label};

    fn short(at: u64) -> Extent {
        Extent { at, len: 8, label: Label::new(Flavor::Draw, None, Cause::UserData) }
    }

    /// The numbers of the accesses after which advice is given.
    fn advised(is_slow: impl Fn(u32) -> bool) -> Vec<u32> {
        let waits = Waits::default();
        let took = |number| if is_slow(number) { 2 * WAIT } else { Duration::ZERO };
        (0..100).filter(|&number| waits.is_time_to_look() && waits.has_waited(8, took(number))).collect()
    }

    #[test]
    fn only_slow_accesses_that_come_together_count_as_waits() {
        assert_eq!(advised(|number| number % 8 == 3), [0; 0]);
        assert_eq!(advised(|number| number < 3), [1, 2]);
        assert!(advised(|number| number >= 50).first().is_some_and(|&first| first <= 51 + SAMPLED));
    }

    #[test]
    fn a_first_column_takes_its_own_bytes_and_a_second_all_of_their_blocks() {
        let column = |at: u64, stride: u64| [0, 1, 2].map(|row| short(at + row * stride));
        assert_eq!(History::default().wanted(&column(0, GAP), WAIT), vec![0..2 * GAP + 8; 1]);
        let mut history = History::default();
        assert_eq!(
            history.wanted(&column(0, 5 * BLOCK), WAIT),
            [0, 5, 10].map(|at| at * BLOCK..at * BLOCK + 8)
        );
        history.wanted(&[short(99 * BLOCK)], WAIT);
        assert_eq!(
            history.wanted(&column(GAP, 5 * BLOCK), WAIT),
            [0, 5, 10].map(|at| at * BLOCK..(at + 1) * BLOCK)
        );
    }

    #[test]
    fn slow_storage_is_asked_for_whole_blocks_at_once() {
        let column = [0, 1, 2, 9].map(|row| short(100 + row * BLOCK));
        assert_eq!(History::default().wanted(&column, LONG_WAIT), [0..3 * BLOCK, 9 * BLOCK..10 * BLOCK]);
    }

    #[test]
    fn the_advice_grows_along_a_file_and_starts_anew_after_a_jump() {
        let mut history = History::default();
        let mut next = |at| history.wanted(&[short(at)], WAIT).remove(0);
        next(0);
        let mut at = next(8).end;
        for doublings in 1..10 {
            let range = next(at);
            assert_eq!(range, at..at + (BLOCK << doublings).min(FURTHEST));
            at = range.end;
        }
        assert!(next(at - FURTHEST).is_empty());
        assert_eq!(next(at + 9 * BLOCK), at + 9 * BLOCK..at + 9 * BLOCK + 8);
    }
}
