//! Choosing between zlib-rs's two searches for repeats, from a sample.
//!
//! The quick search is up to seven times as fast, and as good on most data. It misses repeats of three bytes, which are
//! all that ascending 32-bit numbers have. It codes periodic stretches with needlessly far distances. And it prefers the
//! neighbouring number to a better likeness further back, which times in decimal steps have.

use std::ops::{Range, RangeInclusive};

use crate::filter::sample::scatter;

/// A sample is about this share of the bytes, and has at most so many pieces.
const BYTES_PER_PIECE: usize = 8 << 10;
const MOST_PIECES: usize = 32;
const PIECE_LEN: usize = 384;
/// A repeat of three bytes saves about one, so one in this many bytes is worth 3% or more.
const BYTES_PER_TRIPLE: usize = 32;
const LONGEST_PERIOD: usize = 4096;
const LONGEST_NUMBER: usize = 16;
/// At these levels the thorough search gives zlib's sizes, and is no slower than zlib.
const CAREFUL_LEVELS: RangeInclusive<u32> = 4..=8;
/// A sample says too little of a chunk that is no longer than this.
const SHORT_CHUNK: usize = 16 << 10;
/// What shrinks by such a factor is regular, so the searches differ most, and is quick to compress again.
pub(super) const REGULAR: Range<usize> = 16..512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Search {
    Quick,
    /// As zlib's own.
    Thorough,
    /// The same, but it looks further at levels 1 to 3, which only regular data repays.
    Wide,
}

impl Search {
    pub fn for_stretch(input: &[u8], stretch: Range<usize>, level: u32) -> Self {
        if level == 9 {
            return Self::Quick;
        }
        let count = (stretch.len() / BYTES_PER_PIECE).clamp(4, MOST_PIECES);
        if stretch.len() < 2 * count * PIECE_LEN || input.len() <= SHORT_CHUNK {
            return Self::Wide;
        }
        let (mut triples, mut periodic, mut echoing, mut pieces) = (0, 0, 0, 0);
        // A checksum after the elements must not move the sample, or adding one could shrink the chunk.
        for start in scatter(stretch.start..stretch.end / 8 * 8, count, PIECE_LEN) {
            let piece = &input[start..start + PIECE_LEN];
            // Both searches are as good at runs of one byte.
            if piece.chunk_by(|a, b| a == b).nth(2).is_none() {
                continue;
            }
            pieces += 1;
            let earlier = &input[start.saturating_sub(LONGEST_PERIOD)..start + PIECE_LEN - 1];
            if memchr::memmem::find(earlier, piece).is_some() {
                periodic += 1;
            } else if earlier
                .windows(PIECE_LEN)
                .rev()
                .position(|other| are_alike(other, piece))
                .is_some_and(|at| at >= LONGEST_NUMBER)
            {
                echoing += 1;
            } else {
                triples += bare_triples(piece);
            }
        }
        // Only these levels lose track of a period.
        let has_periods = (3..=6).contains(&level) && 4 * periodic > pieces;
        if has_periods || 2 * echoing > pieces {
            return Self::Wide;
        }
        if triples * BYTES_PER_TRIPLE > pieces * PIECE_LEN { Self::Thorough } else { Self::Quick }
    }

    /// Whether the wide search is worth trying after this one has turned `len` bytes into `shrunk`.
    pub fn may_have_missed(self, level: u32, len: usize, shrunk: usize) -> bool {
        let could_do_better = match self {
            Self::Quick => CAREFUL_LEVELS.contains(&level),
            Self::Thorough => level < *CAREFUL_LEVELS.start(),
            Self::Wide => false,
        };
        could_do_better && REGULAR.contains(&(len / shrunk))
    }
}

/// Whether they differ in about one byte of eight, or fewer. Most pairs are told apart by their first bytes.
fn are_alike(one: &[u8], other: &[u8]) -> bool {
    let differences =
        |len: usize| one[..len].iter().zip(&other[..len]).map(|(a, b)| u16::from(a != b)).sum::<u16>();
    differences(16) <= 3 && usize::from(differences(PIECE_LEN)) <= PIECE_LEN / 7
}

/// How often three bytes repeat earlier ones and are no part of a longer repeat, less half the bytes in longer ones.
fn bare_triples(piece: &[u8]) -> usize {
    let slot = |string: u32| (string.wrapping_mul(0x9e37_79b1) >> 22) as usize;
    let (mut triples, mut quads) = ([u32::MAX; 1024], [u32::MAX; 1024]);
    let (mut bare, mut longer, mut was_longer) = (0usize, 0, false);
    for quad in piece.array_windows().map(|bytes| u32::from_le_bytes(*bytes)) {
        let triple = quad & 0x00ff_ffff;
        let is_longer = std::mem::replace(&mut quads[slot(quad)], quad) == quad;
        let repeats = std::mem::replace(&mut triples[slot(triple)], triple) == triple;
        bare += usize::from(repeats && !is_longer && !was_longer);
        (longer, was_longer) = (longer + usize::from(is_longer), is_longer);
    }
    bare.saturating_sub(longer / 2)
}
