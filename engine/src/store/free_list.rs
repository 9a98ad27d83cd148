//! A set of byte ranges that merges neighbours and finds the best fit.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, Range};

use rustc_hash::FxHashMap;

use crate::Result;

/// Makes one of the ranges that touch, in a list that is in order.
pub(super) fn join_neighbours(ranges: &mut Vec<Range<u64>>) {
    ranges.dedup_by(|next, merged| {
        let touches = merged.end == next.start;
        merged.end = if touches { next.end } else { merged.end };
        touches
    });
}

#[derive(Clone, Debug, Default)]
pub(crate) struct FreeList {
    /// End to start, so that taking from the front of a range leaves its key.
    by_end: BTreeMap<u64, u64>,
    /// Length and start.
    by_len: BTreeSet<(u64, u64)>,
    /// How many ranges have each length.
    lengths: FxHashMap<u64, usize>,
    bytes: u64,
}

impl FreeList {
    /// Quicker than inserting each. The ranges are in order, and none is empty or overlaps another.
    pub fn of_ordered(mut ranges: Vec<Range<u64>>) -> Self {
        join_neighbours(&mut ranges);
        let by_len = BTreeSet::from_iter(ranges.iter().map(|range| (range.end - range.start, range.start)));
        let mut lengths = FxHashMap::default();
        by_len.iter().for_each(|&(len, _)| *lengths.entry(len).or_default() += 1);
        let bytes = by_len.iter().map(|(len, _)| len).sum();
        Self {
            by_end: ranges.into_iter().map(|range| (range.end, range.start)).collect(),
            by_len,
            lengths,
            bytes,
        }
    }

    pub fn count(&self) -> usize {
        self.by_end.len()
    }

    /// How many different lengths the ranges have.
    pub fn count_lengths(&self) -> usize {
        self.lengths.len()
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn contains(&self, at: u64) -> bool {
        self.first_past(at).is_some_and(|range| range.start <= at)
    }

    /// The first range that has `at` or anything after it.
    fn first_past(&self, at: u64) -> Option<Range<u64>> {
        self.by_end.range((Bound::Excluded(at), Bound::Unbounded)).next().map(|(&end, &start)| start..end)
    }

    /// The ranges, shortest first.
    pub fn ranges(&self) -> impl DoubleEndedIterator<Item = Range<u64>> {
        self.by_len.iter().map(|&(len, start)| start..start + len)
    }

    pub fn longest(&self) -> Range<u64> {
        self.ranges().next_back().unwrap_or_default()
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
        if let Some(next) = self.first_past(range.start) {
            if next.start < range.end {
                return Err(corrupt!("the space at {:#x} is freed twice", range.start.max(next.start)));
            }
            if next.start == range.end && range.end < limits.end {
                self.remove(next.end);
                range.end = next.end;
            }
        }
        if self.by_end.get(&range.start).is_some_and(|&start| start >= limits.start) {
            range.start = self.remove(range.start).unwrap_or(range.start);
        }
        self.add(range.clone());
        Ok(range)
    }

    fn add(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.by_end.insert(range.end, range.start);
            self.by_len.insert((range.end - range.start, range.start));
            *self.lengths.entry(range.end - range.start).or_default() += 1;
            self.bytes += range.end - range.start;
        }
    }

    /// Takes a range out of all but `by_end`.
    fn forget(&mut self, len: u64, start: u64) {
        self.by_len.remove(&(len, start));
        if let Entry::Occupied(count) = self.lengths.entry(len).and_modify(|count| *count -= 1)
            && *count.get() == 0
        {
            count.remove();
        }
        self.bytes -= len;
    }

    /// Removes the range that ends at `end`, and returns its start.
    pub fn remove(&mut self, end: u64) -> Option<u64> {
        let start = self.by_end.remove(&end)?;
        self.forget(end - start, start);
        Some(start)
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
        let rest = taken + len..start + room;
        if rest.is_empty() {
            self.by_end.remove(&rest.end);
        }
        self.forget(room, start);
        self.add(start..taken);
        self.add(rest);
        Some(taken)
    }

    /// Removes the last range if it ends at `end`, and returns its start.
    pub fn take_tail(&mut self, end: u64) -> Option<u64> {
        self.by_end.last_key_value().filter(|(last, _)| **last == end)?;
        self.remove(end)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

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

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn agrees_with_a_map_of_bytes(steps in prop::collection::vec((any::<bool>(), 0..56u64, 1..8u64), 0..60)) {
            let (mut list, mut is_free) = (FreeList::default(), [false; 64]);
            for (frees, start, len) in steps {
                let bytes = |start: u64| start as usize..(start + len) as usize;
                if frees {
                    let was_used = !is_free[bytes(start)].contains(&true);
                    prop_assert_eq!(list.insert(start..start + len).is_ok(), was_used);
                    is_free[bytes(start)].iter_mut().for_each(|byte| *byte |= was_used);
                } else {
                    let alignment = 1 << (start % 3);
                    let fits = |start: &u64| start.is_multiple_of(alignment) && !is_free[bytes(*start)].contains(&false);
                    let taken = list.take(len, alignment);
                    prop_assert!(taken.map_or(!(0..=64 - len).any(|start| fits(&start)), |start| fits(&start)));
                    taken.inspect(|&start| is_free[bytes(start)].fill(false));
                }
                if start % 4 == 0 {
                    list = FreeList::of_ordered((0..64).filter(|&at| is_free[at as usize]).map(|at| at..at + 1).collect());
                }
                prop_assert!((0..64).all(|at| list.contains(at) == is_free[at as usize]));
                let runs: Vec<_> = is_free.split(|free| !free).map(<[_]>::len).filter(|&len| len > 0).collect();
                prop_assert_eq!((list.count(), list.ranges().count()), (runs.len(), runs.len()));
                prop_assert_eq!(list.count_lengths(), super::BTreeSet::from_iter(&runs).len());
                prop_assert_eq!(list.bytes(), runs.iter().sum::<usize>() as u64);
            }
        }
    }
}
