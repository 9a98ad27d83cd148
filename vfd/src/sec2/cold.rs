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
/// A page fault is slow too, so it takes two slow accesses with fewer than this many between them.
const NEAR: u32 = 4;
/// After so many quick accesses, only one in [`SAMPLED`] is timed.
const TRUSTED: u32 = 16;
const SAMPLED: u32 = 8;

/// A disk reads this much about as quickly as one page.
const BLOCK: u64 = 64 << 10;
/// A shorter access is widened to its blocks, since the next calls are likely to want its neighbours.
const SHORT: u64 = BLOCK / 4;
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
    /// From the last access that waited to the end of what was asked for after it.
    ahead: Mutex<Range<u64>>,
}

impl Default for Waits {
    fn default() -> Self {
        Self { since_slow: NEAR.into(), ahead: Mutex::default() }
    }
}

fn widened(extent: Extent) -> Range<u64> {
    let unit = if extent.len < SHORT { BLOCK } else { 1 };
    extent.at / unit * unit..extent.end().div_ceil(unit).saturating_mul(unit)
}

/// Whether `at` is in `range`, or less than a block after it.
fn goes_on(range: &Range<u64>, at: u64) -> bool {
    !range.is_empty() && (range.start..range.end.saturating_add(BLOCK)).contains(&at)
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
            if let Some(start) = start
                && self.has_waited(Extent::of_run(run).len, start.elapsed())
            {
                has_advised = true;
                advise(file, self.wanted(Extent::of_run(run), &mut runs(rest).map(Extent::of_run)));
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

    /// The bytes of an access that has waited and of those that are to come, and more if it goes on from the last.
    #[cold]
    fn wanted(&self, waited: Extent, coming: &mut dyn Iterator<Item = Extent>) -> Vec<Range<u64>> {
        let mut ranges = vec![widened(waited)];
        for next in coming.filter(|it| it.len <= LONGEST_ACCESS).map(widened) {
            match ranges.last_mut().filter(|last| goes_on(last, next.start)) {
                Some(last) => last.end = last.end.max(next.end),
                None => ranges.push(next),
            }
        }
        let (ahead, first) = (&mut *self.ahead.lock(), &mut ranges[0]);
        let start = first.start;
        if goes_on(ahead, start) {
            let reach = (2 * (ahead.end - ahead.start).min(FURTHEST)).min(FURTHEST);
            *first = ahead.end..first.end.max(start.saturating_add(reach)).max(ahead.end);
        }
        *ahead = start..first.end;
        ranges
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
        assert_eq!(advised(|number| number % 8 == 3), []);
        assert_eq!(advised(|number| number < 3), [1, 2]);
        assert!(advised(|number| number >= 50).first().is_some_and(|&first| first <= 51 + SAMPLED));
    }

    #[test]
    fn near_rows_are_asked_for_together_and_far_ones_by_the_block() {
        let wanted = |stride: u64| {
            Waits::default().wanted(short(100), &mut (1..4).map(|row| short(100 + row * stride)))
        };
        assert_eq!(wanted(BLOCK / 2), vec![0..2 * BLOCK; 1]);
        assert_eq!(wanted(5 * BLOCK), [0, 5, 10, 15].map(|block| block * BLOCK..(block + 1) * BLOCK));
    }

    #[test]
    fn the_advice_grows_along_a_file_and_starts_anew_after_a_jump() {
        let (waits, mut at) = (Waits::default(), 0);
        let next = |at| waits.wanted(short(at), &mut std::iter::empty()).remove(0);
        for doublings in 0..10 {
            let range = next(at);
            assert_eq!(range, at..at + (BLOCK << doublings).min(FURTHEST));
            at = range.end;
        }
        assert_eq!(next(at + 9 * BLOCK), at + 9 * BLOCK..at + 10 * BLOCK);
    }
}
