//! A slower encoder of LZ4 blocks, which follows chains of earlier positions to the longest match.

use super::buffer::reserve;
use super::lz77::common_len;
use crate::Result;

const MIN_MATCH: usize = 4;
/// The bytes that announce a match.
const SEQUENCE_COST: usize = 3;
const WINDOW: usize = 1 << 16;
const MAX_DISTANCE: usize = WINDOW - 1;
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
    latest: &'a mut [u32; 1 << HASH_BITS],
    /// By position in the window, the distance to the one before with the same hash, or at most `MAX_DISTANCE`.
    earlier: &'a mut [u16; WINDOW],
    entered: usize,
    attempts: u32,
}

impl Chains<'_> {
    #[inline(always)]
    fn enter_through(&mut self, last: usize) {
        let strings = self.input[self.entered..last + MIN_MATCH].array_windows();
        for (at, string) in (self.entered..).zip(strings.map(|bytes| u32::from_le_bytes(*bytes))) {
            let latest = &mut self.latest[(string.wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS)) as usize];
            self.earlier[at % WINDOW] = (at - *latest as usize).min(MAX_DISTANCE) as u16;
            *latest = at as u32;
        }
        self.entered = last + 1;
    }

    /// The longest match that covers the four bytes at `at` and starts no sooner than `earliest`, if one is longer than
    /// `len`. Positions must ascend from call to call.
    #[inline(always)]
    fn longest(&mut self, at: usize, earliest: usize, mut len: usize) -> Option<Match> {
        self.enter_through(at);
        let input = &self.input[..self.input.len() - LITERAL_TAIL];
        let string_at =
            |at: usize| input.get(at..at + MIN_MATCH).and_then(<[u8]>::first_chunk::<MIN_MATCH>).copied();
        // A longer match agrees at least in the string that starts here.
        let decisive = |len: usize| (earliest + len + 1).saturating_sub(MIN_MATCH).max(at);
        let (mut distance, mut best, mut checked) = (0, None, decisive(len));
        let mut wanted = string_at(checked).filter(|_| len < LONG_ENOUGH && at > 0)?;
        for _ in 0..self.attempts {
            distance += usize::from(self.earlier[(at - distance) % WINDOW]);
            if distance >= MAX_DISTANCE.min(at) {
                break;
            }
            if string_at(checked - distance) != Some(wanted) {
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
                checked = decisive(len);
                let Some(next) = string_at(checked).filter(|_| len < LONG_ENOUGH) else { break };
                wanted = next;
            }
        }
        best
    }
}

/// Appends one block. `input` is shorter than 4 GiB, and `level` is from 1 to 9.
pub(super) fn compress(input: &[u8], level: u32, out: &mut Vec<u8>) -> Result<()> {
    reserve(out, input.len() + input.len() / 255 + 16)?;
    let (mut latest, mut earlier) = (vec![0; 1 << HASH_BITS], vec![0; WINDOW]);
    let (latest, earlier) = (&mut latest.as_chunks_mut().0[0], &mut earlier.as_chunks_mut().0[0]);
    let attempts = 1 << level.saturating_sub(1).max(1);
    let mut chains = Chains { input, latest, earlier, entered: 0, attempts };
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
