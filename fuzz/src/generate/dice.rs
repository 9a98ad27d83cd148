//! The source of the generator's choices.

use std::ops::RangeInclusive;

/// Makes choices from a seed, or from a fuzzer's bytes. Once those run out, each choice is the simplest.
pub(super) enum Dice<'a> {
    Seeded(u64),
    Bytes(&'a [u8]),
}

impl Dice<'_> {
    pub fn byte(&mut self) -> u8 {
        match self {
            // SplitMix64, which is good from any seed.
            Self::Seeded(state) => {
                *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
                let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
                ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 56) as u8
            }
            Self::Bytes(bytes) => bytes.split_off_first().copied().unwrap_or(0),
        }
    }

    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        let span = range.end() - range.start();
        let drawn = (0..=span.max(1).ilog2() / 8).fold(0, |drawn, _| drawn << 8 | usize::from(self.byte()));
        range.start() + drawn % (span + 1)
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.within(1..=times) == times
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.within(0..=choices.len() - 1)].clone()
    }

    /// Dice for bulk values, which would otherwise use up a fuzzer's bytes.
    pub fn fork(&mut self) -> Dice<'static> {
        Dice::Seeded(self.within(0..=0xffff) as u64)
    }
}
