//! A set of byte ranges that merges neighbours and finds the best fit.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::Result;

#[derive(Clone, Debug, Default)]
pub(crate) struct FreeList {
    /// Start to end.
    by_start: BTreeMap<u64, u64>,
    /// Length and start.
    by_len: BTreeSet<(u64, u64)>,
    bytes: u64,
}

impl FreeList {
    pub fn count(&self) -> usize {
        self.by_start.len()
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn contains(&self, at: u64) -> bool {
        self.by_start.range(..=at).next_back().is_some_and(|(_, &end)| at < end)
    }

    /// The ranges, shortest first.
    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.by_len.iter().map(|&(len, start)| start..start + len)
    }

    /// Adds `range`, and returns the merged range that it is now part of.
    pub fn insert(&mut self, range: Range<u64>) -> Result<Range<u64>> {
        self.insert_within(range, 0..u64::MAX)
    }

    /// Like `insert`, but merges only with neighbours inside `limits`.
    pub fn insert_within(&mut self, mut range: Range<u64>, limits: Range<u64>) -> Result<Range<u64>> {
        if range.is_empty() {
            return Ok(range);
        }
        if let Some((&start, &end)) = self.by_start.range(..range.end).next_back() {
            if end > range.start {
                return Err(corrupt!("the space at {:#x} is freed twice", range.start.max(start)));
            }
            if end == range.start && start >= limits.start {
                self.remove(start);
                range.start = start;
            }
        }
        if range.end < limits.end {
            range.end = self.remove(range.end).unwrap_or(range.end);
        }
        self.add(range.clone());
        Ok(range)
    }

    fn add(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.by_start.insert(range.start, range.end);
            self.by_len.insert((range.end - range.start, range.start));
            self.bytes += range.end - range.start;
        }
    }

    /// Removes the range that starts at `start`, and returns its end.
    pub fn remove(&mut self, start: u64) -> Option<u64> {
        let end = self.by_start.remove(&start)?;
        self.by_len.remove(&(end - start, start));
        self.bytes -= end - start;
        Some(end)
    }

    /// Takes `len` bytes at a multiple of `alignment` from the shortest range that has them.
    #[inline]
    pub fn take(&mut self, len: u64, alignment: u64) -> Option<u64> {
        self.by_len.last().filter(|(longest, _)| *longest >= len)?;
        self.take_best(len, alignment)
    }

    fn take_best(&mut self, len: u64, alignment: u64) -> Option<u64> {
        let fits = |&&(room, start): &&(u64, u64)| start.next_multiple_of(alignment) - start <= room - len;
        let &(room, start) = self.by_len.range((len, 0)..).find(fits)?;
        let taken = start.next_multiple_of(alignment);
        self.remove(start);
        self.add(start..taken);
        self.add(taken + len..start + room);
        Some(taken)
    }

    /// Removes the last range if it ends at `end`, and returns its start.
    pub fn take_tail(&mut self, end: u64) -> Option<u64> {
        let (&start, _) = self.by_start.last_key_value().filter(|(_, last)| **last == end)?;
        self.remove(start).map(|_| start)
    }
}

#[cfg(test)]
mod tests {
    use super::FreeList;

    #[test]
    fn merges_fits_and_refuses_overlap() {
        let mut list = FreeList::default();
        list.insert(10..20).unwrap();
        list.insert(30..35).unwrap();
        assert_eq!(list.take(5, 1), Some(30));
        assert_eq!(list.insert(20..40).unwrap(), 10..40);
        assert!(list.insert(39..41).is_err());
        assert_eq!(list.take(8, 16), Some(16));
        assert_eq!(list.ranges().collect::<Vec<_>>(), [10..16, 24..40]);
        assert_eq!(list.take_tail(40), Some(24));
        assert_eq!(list.bytes(), 6);
    }
}
