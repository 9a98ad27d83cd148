//! How much of the file a commit leaves past the end of allocation. Closing leaves none.

use std::ops::Range;

use parking_lot::Mutex;

/// Truncating for no more than this would double the time of a commit.
const ALWAYS_LEFT: u64 = 256 << 10;

/// What was last cut off.
#[derive(Default)]
pub(super) struct Slack(Mutex<Range<u64>>);

impl Slack {
    /// Whether to cut off `unused`, which ends the file.
    ///
    /// A program that replaces a dataset before each flush has it at the end every other time. So what the file has
    /// needed again since the last cut stays, unless that is more than it holds.
    pub fn cuts(&self, unused: Range<u64>) -> bool {
        let last = &mut *self.0.lock();
        let regrown = unused.end.min(last.end).saturating_sub(last.start);
        let is_due = unused.end > unused.start + ALWAYS_LEFT + regrown.min(unused.start);
        if is_due {
            *last = unused;
        }
        is_due
    }
}
