//! Bob Jenkins's lookup3 hash, which is both the metadata checksum and the hash of names. Specification: I.A.

use super::bytes::uint;
use crate::Result;

/// The lookup3 hash of `bytes`.
pub(crate) fn lookup3(bytes: &[u8], seed: u32) -> u32 {
    let start = 0xdead_beef_u32.wrapping_add(bytes.len() as u32).wrapping_add(seed);
    let Some(before_last) = bytes.len().checked_sub(1) else { return start };
    let (body, tail) = bytes.split_at(before_last / 12 * 12);
    let mut state = [start; 3];
    for block in body.as_chunks::<12>().0 {
        absorb(&mut state, block);
        for (step, turn) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
            let (x, y, z) = (step % 3, (step + 1) % 3, (step + 2) % 3);
            state[x] = state[x].wrapping_sub(state[z]) ^ state[z].rotate_left(turn);
            state[z] = state[z].wrapping_add(state[y]);
        }
    }
    // The last 12 bytes and a shift are quicker than a copy of any length.
    let last = match bytes.last_chunk::<12>() {
        Some(end) => {
            let mut wide = [0; 16];
            wide[..12].copy_from_slice(end);
            u128::from_le_bytes(wide) >> (8 * (12 - tail.len()))
        }
        None => tail.iter().rev().fold(0, |last, &byte| last << 8 | u128::from(byte)),
    };
    absorb(&mut state, &last.to_le_bytes().as_chunks().0[0]);
    for (step, turn) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
        let (x, y) = ((step + 2) % 3, (step + 1) % 3);
        state[x] = (state[x] ^ state[y]).wrapping_sub(state[y].rotate_left(turn));
    }
    state[2]
}

#[inline(always)]
fn absorb(state: &mut [u32; 3], block: &[u8; 12]) {
    for (lane, word) in state.iter_mut().zip(block.as_chunks::<4>().0) {
        *lane = lane.wrapping_add(u32::from_le_bytes(*word));
    }
}

/// Where a structure keeps its checksum, and what that covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seal {
    None,
    /// In the last four bytes, over all before them.
    Last,
    /// At this offset, over all before it.
    After(usize),
    /// At this offset, over the whole structure with the field zeroed.
    Within(usize),
}

impl Seal {
    /// The offset of the checksum in an image of `len` bytes.
    pub fn position(self, len: usize) -> Option<usize> {
        match self {
            Self::None => None,
            Self::Last => Some(len.saturating_sub(4)),
            Self::After(at) | Self::Within(at) => Some(at),
        }
        .filter(|at| at + 4 <= len)
    }

    /// Stores the right checksum, and returns what was there and what is there now.
    pub fn apply(self, image: &mut [u8]) -> Option<(u32, u32)> {
        let at = self.position(image.len())?;
        let stored = uint(&image[at..at + 4]) as u32;
        image[at..at + 4].fill(0);
        let computed = lookup3(if let Self::Within(_) = self { image } else { &image[..at] }, 0);
        image[at..at + 4].copy_from_slice(&computed.to_le_bytes());
        Some((stored, computed))
    }

    pub fn verify(self, image: &mut [u8]) -> Result<()> {
        match self.apply(image) {
            Some((stored, computed)) if stored != computed => {
                Err(corrupt!("bad checksum: stored {stored:#010x}, computed {computed:#010x}"))
            }
            None if self != Self::None => Err(corrupt!("too short to hold its checksum")),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::lookup3;

    #[test]
    fn matches_the_published_test_vectors() {
        assert_eq!(lookup3(b"", 0), 0xdead_beef);
        assert_eq!(lookup3(b"Four score and seven years ago", 0), 0x1777_0551);
        assert_eq!(lookup3(b"Four score and seven years ago", 1), 0xcd62_8161);
    }
}
