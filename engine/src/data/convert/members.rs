//! Checking quickly that stored values are members of their enum.

use super::program::Run;

/// With more ranges than this, a look-up is quicker.
const MOST_RANGES: usize = 8;

/// A few ranges of unsigned numbers, in the processor's byte order.
pub(super) struct Members {
    size: usize,
    /// The first of each, and how many follow it.
    ranges: Vec<(u64, u64)>,
}

macro_rules! are_all_within {
    ($ty:ty, $run:expr, $ranges:expr) => {{
        let ranges = $ranges.map(|(first, more)| (first as $ty, more as $ty));
        $run.all(|value: $ty| {
            ranges.iter().fold(false, |found, &(first, more)| found | (value.wrapping_sub(first) <= more))
        })
    }};
}

impl Members {
    /// `None` if the `values`, of `size` bytes each, are none or too scattered.
    pub fn of<'a>(size: usize, values: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let number = |value: &[u8]| match size {
            1 => value.first().map(|&byte| byte.into()),
            2 => value.try_into().ok().map(|bytes| u16::from_ne_bytes(bytes).into()),
            4 => value.try_into().ok().map(|bytes| u32::from_ne_bytes(bytes).into()),
            _ => value.try_into().ok().map(u64::from_ne_bytes),
        };
        let mut numbers = values.map(number).collect::<Option<Vec<u64>>>()?;
        numbers.sort_unstable();
        let runs = numbers.chunk_by(|low, high| high - low <= 1);
        let ranges = Vec::from_iter(runs.map(|run| (run[0], run[run.len() - 1] - run[0])));
        (1..=MOST_RANGES).contains(&ranges.len()).then_some(Self { size, ranges })
    }

    /// Whether all sources of the run are among them.
    ///
    /// # Safety
    /// The sources have their size.
    pub unsafe fn include(&self, run: Run) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            match self.ranges.len() {
                1 => self.include_by::<1>(run),
                2..=4 => self.include_by::<4>(run),
                _ => self.include_by::<MOST_RANGES>(run),
            }
        }
    }

    unsafe fn include_by<const RANGES: usize>(&self, run: Run) -> bool {
        let ranges: [_; RANGES] = std::array::from_fn(|index| self.ranges[index.min(self.ranges.len() - 1)]);
        // SAFETY: as for `include`.
        unsafe {
            match self.size {
                1 => are_all_within!(u8, run, ranges),
                2 => are_all_within!(u16, run, ranges),
                4 => are_all_within!(u32, run, ranges),
                _ => are_all_within!(u64, run, ranges),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn one_stranger_among_members_is_found(
            (size, gap) in (prop::sample::select(vec![1, 2, 4, 8]), 0..2usize),
            members in prop::collection::vec(-4..14i64, 1..9),
            (other, at) in (prop_oneof![-6..16i64, any::<i64>()], 0..100usize),
        ) {
            let bytes = |value: i64| value.to_le_bytes()[..size].to_vec();
            let members = Vec::from_iter(members.into_iter().map(bytes));
            let mut values = Vec::from_iter(members.iter().cycle().take(100).cloned());
            values[at] = bytes(other);
            let stored = values.join(&[0xaa; 1][..gap]);
            let run = Run { src: stored.as_ptr(), src_stride: size + gap, dst: std::ptr::null_mut(), dst_stride: 0, count: 100 };
            // SAFETY: `stored` has 100 of that size.
            let are_members = unsafe { Members::of(size, members.iter().map(Vec::as_slice)).unwrap().include(run) };
            prop_assert_eq!(are_members, members.contains(&values[at]));
        }
    }
}
