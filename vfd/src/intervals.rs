//! A value for each byte of a file, in memory that depends on the number of runs and not on the file's size.

use std::collections::BTreeMap;
use std::ops::Range;

/// Maps every address to a value, which starts as the default.
#[derive(Debug, Default)]
pub(crate) struct IntervalMap<V> {
    /// The addresses where the value changes, with the value from there on.
    steps: BTreeMap<u64, V>,
}

impl<V: Copy + Default + PartialEq> IntervalMap<V> {
    pub(crate) fn get(&self, at: u64) -> V {
        self.steps.range(..=at).next_back().map_or_else(V::default, |(_, &value)| value)
    }

    pub(crate) fn set(&mut self, range: Range<u64>, value: V) {
        self.update(range, |_| value);
    }

    pub(crate) fn update(&mut self, range: Range<u64>, change: impl Fn(V) -> V) {
        if range.is_empty() {
            return;
        }
        let mut previous = range.start.checked_sub(1).map_or_else(V::default, |at| self.get(at));
        self.steps.insert(range.end, self.get(range.end));
        self.steps.insert(range.start, self.get(range.start));
        let mut redundant = Vec::new();
        for (&at, value) in self.steps.range_mut(range.start..=range.end) {
            if at < range.end {
                *value = change(*value);
            }
            if *value == previous {
                redundant.push(at);
            }
            previous = *value;
        }
        for at in redundant {
            self.steps.remove(&at);
        }
    }

    /// From here on, every address has the default.
    pub(crate) fn end(&self) -> u64 {
        self.steps.last_key_value().map_or(0, |(&at, _)| at)
    }

    /// The maximal runs of one value that cover `0..end`.
    pub(crate) fn runs(&self, end: u64) -> impl Iterator<Item = (Range<u64>, V)> {
        let steps = self.steps.range(..end).map(|(&at, &value)| (at, value));
        let mut current = (0, V::default());
        steps.chain([(end, V::default())]).filter_map(move |next| {
            let (start, value) = std::mem::replace(&mut current, next);
            (start < next.0).then_some((start..next.0, value))
        })
    }
}
