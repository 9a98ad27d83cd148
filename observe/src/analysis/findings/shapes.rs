//! The chunk shapes that findings suggest.

use crate::schema::SELECTION_AXES;
use crate::trace::Chunks;

/// Smaller chunks cost more in upkeep than their fit saves.
const LEAST_FITTED_BYTES: f64 = 8192.0;
/// What to grow tiny chunks to, and the most that a fitted chunk has.
pub(super) const AMPLE_BYTES: f64 = 262_144.0;
const MOST_FITTED_BYTES: f64 = 1_048_576.0;

pub(super) fn volume(sides: &[u64]) -> f64 {
    sides.iter().map(|&side| side as f64).product()
}

/// The call that sets a chunk shape.
pub(super) fn chunk_call(sides: &[u64]) -> String {
    let list = sides.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
    match sides.len() {
        1 => format!("new_dataset::<T>().chunk({list})"),
        _ => format!("new_dataset::<T>().chunk([{list}])"),
    }
}

impl Chunks {
    pub(super) fn bytes_of(&self, sides: &[u64]) -> f64 {
        volume(sides) * self.element_bytes as f64
    }

    /// The box that most calls selected.
    pub(super) fn usual_selection(&self) -> Option<Vec<u64>> {
        let (sides, _) = self.selections.iter().max_by_key(|&(sides, count)| (count, sides))?;
        let recorded = sides.iter().take(self.chunk.len()).map(|&side| u64::from(side).max(1));
        let unrecorded = self.chunk.iter().copied().take(self.chunk.len().saturating_sub(sides.len()));
        Some(unrecorded.chain(recorded).collect())
    }

    /// Whether `selection` runs through many chunks along one axis, and takes a sliver of each along another.
    pub(super) fn is_crosswise(&self, selection: &[u64]) -> bool {
        let axes = || selection.iter().zip(&self.chunk);
        axes().any(|(&side, &chunk)| side / 4 >= chunk) && axes().any(|(&side, &chunk)| chunk / 4 >= side)
    }

    /// A chunk shape that `selection` uses as much of as a sensible size allows.
    pub(super) fn fitted_to(&self, selection: &[u64]) -> Vec<u64> {
        let mut sides = selection.to_vec();
        while self.bytes_of(&sides) > MOST_FITTED_BYTES
            && let Some(longest) = sides.iter_mut().filter(|side| **side > 1).max()
        {
            *longest = longest.div_ceil(2);
        }
        self.grow(&mut sides, &self.shape, LEAST_FITTED_BYTES);
        sides
    }

    /// Another chunk shape of a sensible size that divides every box that a call selected.
    pub(super) fn dividing_selections(&self) -> Option<Vec<u64>> {
        let gcd = |a, b| {
            let steps =
                std::iter::successors(Some((a, b)), |&(a, b): &(u64, u64)| Some((b, a.checked_rem(b)?)));
            steps.last().map_or(a, |(a, _)| a)
        };
        let mut sides = self.usual_selection()?;
        let recorded = sides.len().min(SELECTION_AXES);
        for selection in self.selections.keys().filter(|sides| !sides[..recorded].contains(&0)) {
            let both = sides.iter_mut().rev().zip(selection[..recorded].iter().rev());
            both.for_each(|(side, &other)| *side = gcd(*side, other.into()));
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

    /// The bytes of the chunks of shape `chunk` that cover `selection`.
    pub(super) fn bytes_to_cover(&self, selection: &[u64], chunk: &[u64]) -> f64 {
        let rounded: Vec<_> = selection
            .iter()
            .zip(chunk)
            .map(|(side, chunk)| side.div_ceil(*chunk).saturating_mul(*chunk))
            .collect();
        self.bytes_of(&rounded)
    }
}
