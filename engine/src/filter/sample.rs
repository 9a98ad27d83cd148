//! Judging bytes by a sample of them.

use std::ops::Range;

/// Frequencies are sampled by this many single bytes.
pub(super) const SAMPLE: usize = 2048;

/// The starts of `count` pieces of `len` bytes: spread evenly, but jittered so that nothing regular in the
/// data can hide between them.
pub(super) fn scatter(segment: Range<usize>, count: usize, len: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| {
        let base = segment.start + index * segment.len() / count;
        let mixed = (base as u32).wrapping_mul(0x9e37_79b1);
        let jitter = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) >> 16;
        base + ((jitter as usize * (segment.len() / count + 1 - len)) >> 16)
    })
}

/// Whether the chance that two bytes are equal exceeds 1/256 by over so many percent. With truly random bytes, it
/// varies by about one.
pub(super) fn is_uneven(input: &[u8], segment: Range<usize>, percent: usize) -> bool {
    let most_equal_pairs = SAMPLE * (SAMPLE - 1) / 2 / 256 * (100 + percent) / 100;
    let mut counts = [0u16; 256];
    let mut equal_pairs = 0;
    scatter(segment, SAMPLE, 1).any(|at| {
        let count = &mut counts[usize::from(input[at])];
        equal_pairs += usize::from(*count);
        *count += 1;
        equal_pairs > most_equal_pairs
    })
}
