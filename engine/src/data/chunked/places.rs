//! Where chunks were found, for a file that does not change. A small read would spend a fifth of its time in the index.

use super::StoredChunk;
use crate::format::Address;

/// The memory pays only after so many look-ups.
const PATIENCE: u32 = 256;
/// A look-up in a tree takes as long as a walk does for more chunks than this.
const WALKED_PER_LOOK_UP: u64 = 16;
const MOST_PLACES: u64 = 1 << 14;

/// Each chunk has one place, by its number in the grid's row-major order.
#[derive(Default)]
pub(super) struct Places {
    look_ups: u32,
    known: Vec<(u64, StoredChunk)>,
}

impl Places {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.known[..])
    }

    fn place_of(&self, number: u64) -> usize {
        number as usize & self.known.len().wrapping_sub(1)
    }

    #[inline]
    pub fn get(&self, number: u64) -> Option<StoredChunk> {
        self.known.get(self.place_of(number)).filter(|it| it.0 == number).map(|it| it.1)
    }

    /// There are `count` chunks, and `budget` bytes for their cache.
    pub fn add(&mut self, number: u64, stored: StoredChunk, count: u64, budget: usize) {
        const EMPTY: (u64, StoredChunk) = (u64::MAX, StoredChunk { address: Address::NONE, len: 0, mask: 0 });
        self.look_ups = self.look_ups.saturating_add(1);
        if self.look_ups == PATIENCE {
            let len = count.min(MOST_PLACES).min((budget / 16 / size_of_val(&EMPTY)) as u64);
            self.known = vec![EMPTY; len.next_power_of_two() as usize];
        }
        let place = self.place_of(number);
        if let Some(known) = self.known.get_mut(place) {
            *known = (number, stored);
        }
    }

    /// Whether it has places for all `count` chunks, and the look-ups have just come to cost as much as finding all would.
    pub fn is_due_for_all(&self, count: u64) -> bool {
        count <= self.known.len() as u64
            && u64::from(self.look_ups) == (count / WALKED_PER_LOOK_UP).max(PATIENCE.into())
    }

    /// Notes what a walk has met, unless it is known. There is a place for each chunk.
    pub fn complete(&mut self, number: u64, stored: StoredChunk) {
        if self.get(number).is_none() {
            self.known[number as usize] = (number, stored);
        }
    }
}
