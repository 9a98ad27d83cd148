//! The chunk shapes that findings suggest.

use std::collections::BTreeSet;

use super::habits::Habit;
use crate::trace::Dataset;

/// Smaller chunks cost more in upkeep than their fit saves.
const LEAST_FITTED_BYTES: f64 = 8192.0;
/// What to grow tiny chunks to.
const AMPLE_BYTES: f64 = 262_144.0;
const MOST_FITTED_BYTES: f64 = 1_048_576.0;

pub(super) fn volume(sides: &[u64]) -> f64 {
    sides.iter().map(|&side| side as f64).product()
}

impl Dataset {
    pub(super) fn bytes_of(&self, sides: &[u64]) -> f64 {
        volume(sides) * self.element_bytes as f64
    }

    /// The bytes of all its elements, or of its largest transfer if it has shrunk or grown unseen.
    pub(super) fn size(&self) -> f64 {
        let largest = self.accesses.iter().map(|access| access.bytes / access.count).max();
        self.bytes_of(&self.shape).max(largest.unwrap_or(0) as f64)
    }

    /// The box that most reads or writes selected.
    pub(super) fn usual_box(&self, is_write: bool) -> Option<Vec<u64>> {
        self.habits(is_write).into_iter().next().map(|habit| habit.sides)
    }

    /// The chunk shape of a sensible size that has the least finite `cost`. It tries all sides of two axes at a time.
    pub(super) fn cheapest_chunk(
        &self,
        habits: &[Habit],
        cost: impl Fn(&[u64]) -> f64,
    ) -> Option<(Vec<u64>, f64)> {
        let options = Vec::from_iter(self.shape.iter().enumerate().map(|(axis, &dim)| {
            let powers = (0..21).map(|bits| 1 << bits).filter(|&side| side < dim);
            BTreeSet::from_iter(
                powers.chain([dim.max(1)]).chain(habits.iter().map(|habit| habit.sides[axis])),
            )
        }));
        let sensible = LEAST_FITTED_BYTES.min(self.size())..=4.0 * MOST_FITTED_BYTES;
        let cost = |sides: &[u64]| {
            if sensible.contains(&self.bytes_of(sides)) { cost(sides) } else { f64::INFINITY }
        };
        let pairs = (0..options.len()).flat_map(|first| (0..=first).map(move |second| (first, second)));
        let improve = |start: &Habit| {
            let mut best = (start.sides.clone(), cost(&start.sides));
            for (first, second) in pairs.clone().chain(pairs.clone()) {
                let mut sides = best.0.clone();
                for (&one, &other) in
                    options[first].iter().flat_map(|one| options[second].iter().map(move |it| (one, it)))
                {
                    (sides[first], sides[second]) = (one, other);
                    if let found = cost(&sides)
                        && found < best.1
                    {
                        best = (sides.clone(), found);
                    }
                }
            }
            best
        };
        habits.iter().map(improve).filter(|(_, cost)| cost.is_finite()).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Another chunk shape of a sensible size that divides every box that a call selected.
    pub(super) fn dividing_selections(&self) -> Option<Vec<u64>> {
        let gcd = |a, b| {
            let steps =
                std::iter::successors(Some((a, b)), |&(a, b): &(u64, u64)| Some((b, a.checked_rem(b)?)));
            steps.last().map_or(a, |(a, _)| a)
        };
        let mut sides = self.usual_box(true)?;
        for access in self.accesses(true) {
            sides.iter_mut().zip(self.sides(access)).for_each(|(side, other)| *side = gcd(*side, other));
        }
        let most = self.bytes_of(&self.chunk).max(MOST_FITTED_BYTES);
        while self.bytes_of(&sides) > most
            && let Some((side, factor)) = sides
                .iter_mut()
                .filter_map(|side| {
                    (2..64).find(|&factor| side.is_multiple_of(factor)).map(|factor| (side, factor))
                })
                .max_by_key(|(side, _)| **side)
        {
            *side /= factor;
        }
        (sides != self.chunk && self.bytes_of(&sides) >= LEAST_FITTED_BYTES).then_some(sides)
    }

    /// The present chunk shape, grown within `selection` and then within the dataset.
    pub(super) fn enlarged_for(&self, selection: &[u64]) -> Vec<u64> {
        let mut sides = self.chunk.clone();
        self.grow(&mut sides, selection, AMPLE_BYTES);
        self.grow(&mut sides, &self.shape, AMPLE_BYTES);
        sides
    }

    /// Doubles the shortest side that is below its limit, until the chunk has `bytes`.
    fn grow(&self, sides: &mut [u64], limits: &[u64], bytes: f64) {
        while self.bytes_of(sides) < bytes
            && let Some((side, &limit)) = sides
                .iter_mut()
                .zip(limits)
                .rev()
                .filter(|(side, limit)| **side < **limit)
                .min_by_key(|(side, _)| **side)
        {
            *side = side.saturating_mul(2).min(limit);
        }
    }
}
