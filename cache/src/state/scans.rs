//! Tells the entries of a scan, which no capacity would have saved from missing, from those that come back.

/// The filter has 2 to the power of this many bits.
const WIDTH: u32 = 21;
/// The filter starts afresh after this many evictions, when one address in 16 passes it by chance.
const REMEMBERED: usize = 1 << (WIDTH - 4);
/// A larger cache is worth having if one byte in this many was loaded again.
const WORTHWHILE: usize = 8;
/// Loading a longer entry twice would cost much more than keeping it does.
const LONGEST_PASSER_BY: usize = 1024;

#[derive(Default)]
pub(crate) struct Scans {
    /// A bit for the hash of each address that was evicted. Empty until one is.
    filter: Vec<u64>,
    evictions: usize,
    loaded_bytes: usize,
    reloaded_bytes: usize,
}

/// The word and the bit.
fn place(address: u64) -> (usize, u64) {
    let hash = address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - WIDTH);
    (hash as usize / 64, 1 << (hash % 64))
}

impl Scans {
    pub fn evicted(&mut self, address: u64) {
        if self.evictions.is_multiple_of(REMEMBERED) {
            self.filter = vec![0; (1 << WIDTH) / 64];
        }
        let (word, bit) = place(address);
        self.filter[word] |= bit;
        self.evictions += 1;
    }

    /// Returns whether the entry is worth the place of another.
    pub fn loaded(&mut self, address: u64, size: usize) -> bool {
        let (word, bit) = place(address);
        let is_back = self.filter.get(word).is_some_and(|word| word & bit != 0);
        self.loaded_bytes += size;
        self.reloaded_bytes += if is_back { size } else { 0 };
        is_back || size > LONGEST_PASSER_BY
    }

    /// Whether the loads since the last call were nearly all of new entries.
    pub fn take_is_scan(&mut self) -> bool {
        std::mem::take(&mut self.reloaded_bytes) < std::mem::take(&mut self.loaded_bytes) / WORTHWHILE
    }
}
