//! A set of bytes.

use std::collections::BTreeMap;
use std::ops::Range;

/// Disjoint ranges: their ends by their starts.
#[derive(Clone, Default)]
pub(super) struct Taken(BTreeMap<u64, u64>);

impl Taken {
    pub fn meets(&self, range: &Range<u64>) -> bool {
        self.meeting(range).next().is_some()
    }

    /// The ranges that share a byte with `range`, from the last to the first.
    pub fn meeting(&self, range: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let before_end = self.0.range(..range.end).rev().map(|(&start, &end)| start..end);
        before_end.take_while(|taken| taken.end > range.start)
    }

    pub fn add(&mut self, mut range: Range<u64>) {
        while let Some((&start, &end)) =
            self.0.range(..=range.end).next_back().filter(|it| *it.1 >= range.start)
        {
            self.0.remove(&start);
            range = range.start.min(start)..range.end.max(end);
        }
        self.0.insert(range.start, range.end);
    }

    /// What is left of the bytes before `end`.
    pub fn gaps(&self, end: u64) -> Vec<Range<u64>> {
        let starts = std::iter::once(0).chain(self.0.values().copied());
        let ends = self.0.keys().map(|&start| start.min(end)).chain([end]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect()
    }
}
