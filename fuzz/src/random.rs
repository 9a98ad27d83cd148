//! The source of a mutation's choices.

use std::ops::Range;

/// SplitMix64, which is good from any seed.
pub(crate) struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// 0 if `limit` is.
    pub fn below(&mut self, limit: usize) -> usize {
        ((u128::from(self.word()) * limit as u128) >> 64) as usize
    }

    pub fn within(&mut self, range: &Range<usize>) -> usize {
        range.start + self.below(range.len())
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Any of `choices`, which are gone through twice rather than collected.
    pub fn one_of<T>(&mut self, mut choices: impl Iterator<Item = T> + Clone) -> Option<T> {
        let index = self.below(choices.clone().count());
        choices.nth(index)
    }
}
