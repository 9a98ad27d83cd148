//! A slower encoder of LZ4 blocks, which follows chains of earlier positions to the longest match.

use super::buffer::reserve;
use super::lz77::common_len;
use crate::Result;

const MIN_MATCH: usize = 4;
/// The bytes that announce a match.
const SEQUENCE_COST: usize = 3;
const MAX_DISTANCE: usize = 0xffff;
/// The format ends in so many literals,
const LITERAL_TAIL: usize = 5;
/// and no match starts in so many bytes.
const MATCHLESS_TAIL: usize = 12;
/// A longer match is not worth looking for.
const LONG_ENOUGH: usize = 512;
const HASH_BITS: u32 = 15;

#[derive(Clone, Copy)]
struct Match {
    at: usize,
    distance: usize,
    len: usize,
}

struct Chains<'a> {
    input: &'a [u8],
    /// By hash, the latest position.
    latest: Vec<u32>,
    /// By position in the window, the distance to the one before with the same hash, or 0.
    earlier: Vec<u16>,
    entered: usize,
    attempts: u32,
}

impl Chains<'_> {
    fn enter_through(&mut self, last: usize) {
        let mask = self.earlier.len() - 1;
        for at in self.entered..=last {
            let string = self.input[at..].first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes));
            let latest = &mut self.latest[(string.wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS)) as usize];
            self.earlier[at & mask] = (at - *latest as usize).try_into().unwrap_or(0);
            *latest = at as u32;
        }
        self.entered = last + 1;
    }

    /// The longest match that covers the four bytes at `at` and starts no sooner than `earliest`, if one is longer than
    /// `len`. Positions must ascend from call to call.
    fn longest(&mut self, at: usize, earliest: usize, mut len: usize) -> Option<Match> {
        self.enter_through(at);
        let (input, mask) = (&self.input[..self.input.len() - LITERAL_TAIL], self.earlier.len() - 1);
        let (mut distance, mut best) = (0, None);
        for _ in 0..self.attempts {
            let step = usize::from(self.earlier[(at - distance) & mask]);
            distance += step;
            // A longer match agrees at least this far.
            let needed = (earliest + len).max(at + MIN_MATCH - 1);
            if step == 0 || distance > MAX_DISTANCE || len >= LONG_ENOUGH || needed >= input.len() {
                break;
            }
            let ending = |last: usize| &input[last + 1 - MIN_MATCH..=last];
            if ending(needed - distance) != ending(needed) {
                continue;
            }
            let ahead = common_len(&input[at - distance..], &input[at..]);
            let behind = (earliest.max(distance)..at)
                .rev()
                .take_while(|&at| input[at] == input[at - distance])
                .count();
            if ahead >= MIN_MATCH && behind + ahead > len {
                (len, best) =
                    (behind + ahead, Some(Match { at: at - behind, distance, len: behind + ahead }));
            }
        }
        best
    }
}

/// Appends one block. `input` is shorter than 4 GiB, and `level` is from 1 to 9.
pub(super) fn compress(input: &[u8], level: u32, out: &mut Vec<u8>) -> Result<()> {
    reserve(out, input.len() + input.len() / 255 + 16)?;
    let earlier = vec![0; input.len().min(MAX_DISTANCE).next_power_of_two()];
    let attempts = 1 << level.saturating_sub(1).max(1);
    let mut chains = Chains { input, latest: vec![0; 1 << HASH_BITS], earlier, entered: 0, attempts };
    let (mut at, mut written) = (0, 0);
    while at + MATCHLESS_TAIL <= input.len() {
        let mut next = chains.longest(at, at, MIN_MATCH - 1);
        at += 1;
        while let Some(found) = next {
            let (start, end) = (found.at.max(written), found.at + found.len);
            // A longer match may start inside this one. If it does so at once, literals cost less than this one.
            let may_follow = end + MATCHLESS_TAIL <= input.len();
            next = may_follow.then(|| chains.longest(end - 2, found.at, found.len)).flatten();
            if next.is_none_or(|next| next.at >= start + SEQUENCE_COST) {
                write_literals(&input[written..start], end - start - MIN_MATCH, out);
                out.extend((found.distance as u16).to_le_bytes());
                write_excess(end - start - MIN_MATCH, out);
                (at, written) = (end, end);
            }
        }
    }
    write_literals(&input[written..], 0, out);
    Ok(())
}

/// The first byte also has the length of the match that follows.
fn write_literals(literals: &[u8], match_len: usize, out: &mut Vec<u8>) {
    out.push((literals.len().min(15) << 4 | match_len.min(15)) as u8);
    write_excess(literals.len(), out);
    out.extend_from_slice(literals);
}

/// The part of a length that does not fit its four bits.
fn write_excess(len: usize, out: &mut Vec<u8>) {
    if let Some(excess) = len.checked_sub(15) {
        out.extend(std::iter::repeat_n(255, excess / 255).chain([(excess % 255) as u8]));
    }
}
