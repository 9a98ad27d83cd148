//! The byte-aligned LZ77 code of LZF, and the dialect of it that Blosc calls BloscLZ.
//!
//! A control byte below 32 announces that many literals and one more. Any other holds 3 bits of a match's
//! length and the high 5 bits of its distance. BloscLZ adds longer matches and farther ones.

use super::buffer::grow;
use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    #[cfg(feature = "lzf-codec")]
    Lzf,
    #[cfg(feature = "blosc-codec")]
    BloscLz,
}

impl Dialect {
    fn is_extended(self) -> bool {
        match self {
            #[cfg(feature = "lzf-codec")]
            Self::Lzf => false,
            #[cfg(feature = "blosc-codec")]
            Self::BloscLz => true,
        }
    }
}

const MAX_LITERALS: usize = 32;
/// The length field's value that says that more of the length follows.
const LONG: usize = 7;
/// The distance field's largest value. In BloscLZ it says that 16 more bits follow.
const FAR: usize = 0x1fff;
const MAX_LZF_MATCH: usize = 2 + LONG + 255;
/// BloscLZ's decoder wants literals at the end.
const LITERAL_TAIL: usize = 4;
/// The search hurries through noise: each time that so many bytes fail to match, its step grows by one.
const PATIENCE: usize = 512;
const MAX_STEP: usize = 16;

/// Decodes into the start of `out`, and returns how many bytes that made.
pub(super) fn decompress(dialect: Dialect, input: &[u8], out: &mut [u8]) -> Result<usize> {
    expand(dialect.is_extended(), input, out)
        .ok_or_else(|| corrupt!("the stream is damaged or holds too much"))
}

fn expand(is_extended: bool, mut input: &[u8], out: &mut [u8]) -> Option<usize> {
    let mut end = 0;
    // BloscLZ keeps a version in the top bits of its first byte.
    let mut mask = if is_extended { 31 } else { 255 };
    while let Some(&control) = input.split_off_first() {
        let control = usize::from(control & std::mem::replace(&mut mask, 255));
        if control < MAX_LITERALS {
            let len = control + 1;
            // Copying a fixed amount is quicker, and the excess is overwritten or ignored.
            match (input.first_chunk::<MAX_LITERALS>(), out.get_mut(end..)?.first_chunk_mut()) {
                (Some(from), Some(to)) => *to = *from,
                _ => out.get_mut(end..end + len)?.copy_from_slice(input.get(..len)?),
            }
            input = &input[len..];
            end += len;
            continue;
        }
        let mut next = || input.split_off_first().map(|&byte| usize::from(byte));
        let mut len = 2 + (control >> 5);
        let mut goes_on = control >> 5 == LONG;
        while goes_on {
            let more = next()?;
            len = len.checked_add(more)?;
            goes_on = is_extended && more == 255;
        }
        let mut distance = (control & 31) << 8 | next()?;
        if is_extended && distance == FAR {
            distance += next()? << 8 | next()?;
        }
        let (from, stop) = (end.checked_sub(distance + 1)?, end.checked_add(len)?);
        if len <= 16 && len <= distance + 1 && end + 16 <= out.len() {
            out.copy_within(from..from + 16, end);
            end = stop;
        } else if stop > out.len() {
            return None;
        }
        // A match that overlaps itself doubles with each copy.
        while end < stop {
            let step = (end - from).min(stop - end);
            out.copy_within(from..from + step, end);
            end += step;
        }
    }
    Some(end)
}

/// Appends the code of `input`.
pub(super) fn compress(dialect: Dialect, input: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    let code = Code { room: grow(out, input.len() + input.len() / MAX_LITERALS + 2 * MAX_LITERALS)?, len: 0 };
    let len = if dialect.is_extended() { encode::<true>(input, code) } else { encode::<false>(input, code) };
    out.truncate(start + len);
    Ok(())
}

#[inline]
fn word_at(input: &[u8], at: usize) -> u64 {
    input.get(at..at + 8).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u64::from_le_bytes(*bytes))
}

/// By hash, where a string was last seen.
struct Seen {
    positions: Vec<u32>,
    shift: u32,
}

impl Seen {
    fn with_about(slots: usize) -> Self {
        Self { positions: vec![0; 1 << slots.ilog2()], shift: u64::BITS - slots.ilog2() }
    }

    /// Returns how far back the string may have been before.
    #[inline]
    fn enter(&mut self, string: u64, at: usize) -> usize {
        let slot = (string.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize;
        (at as u32).wrapping_sub(std::mem::replace(&mut self.positions[slot], at as u32)) as usize
    }
}

/// Returns the length of the code.
fn encode<const IS_EXTENDED: bool>(input: &[u8], mut code: Code<'_>) -> usize {
    let (shortest, longest, farthest) =
        if IS_EXTENDED { (4, usize::MAX, FAR + 0x10000) } else { (3, MAX_LZF_MATCH, FAR + 1) };
    let start_of = |word: u64| word << (64 - 8 * shortest);
    let is_in_reach = |distance| (1..=farthest).contains(&distance);
    // In runs, the latest sight of a few bytes is the end of the last run. Whole words find the row above.
    let [mut starts, mut words] =
        [1 << 14, 1 << 10].map(|most| Seen::with_about(input.len().clamp(256, most)));
    let end = input.len().saturating_sub(LITERAL_TAIL);
    let (mut at, mut literals_from, mut misses) = (1, 0, 0);
    while at + 8 <= end {
        let word = word_at(input, at);
        // Whether it is in reach is hard to predict, so that takes no branch.
        let differences_at = |distance| {
            (word ^ word_at(input, at - distance)) | if is_in_reach(distance) { 0 } else { u64::MAX }
        };
        let mut distance = starts.enter(start_of(word), at);
        let differences = differences_at(distance);
        if start_of(differences) != 0 {
            at += 1 + misses / PATIENCE;
            misses = (misses + 1).min(MAX_STEP * PATIENCE);
            continue;
        }
        // Most matches among numbers are the shortest. With a branch for them, the next search need not wait for this one.
        if !IS_EXTENDED && differences << 32 != 0 {
            code.put_literals(&input[literals_from..], at - literals_from);
            code.put_match(3, distance - 1, false);
            (at, literals_from, misses) = (at + 3, at + 3, misses.saturating_sub(8));
            starts.enter(start_of(word >> 16), at - 1);
            continue;
        }
        let len_at =
            |distance| common_len(&input[at - distance..], &input[at..end.min(at.saturating_add(longest))]);
        let mut len =
            if differences == 0 { len_at(distance) } else { differences.trailing_zeros() as usize / 8 };
        let other = words.enter(word, at);
        if other != distance
            && differences_at(other) == 0
            && let other_len = len_at(other)
            && other_len > len + 2
        {
            (distance, len) = (other, other_len);
        }
        // A far match takes four bytes or more to write.
        if IS_EXTENDED && distance > FAR && len <= 5 {
            at += 1;
            continue;
        }
        code.put_literals(&input[literals_from..], at - literals_from);
        code.put_match(len, distance - 1, IS_EXTENDED);
        (at, literals_from) = (at + len, at + len);
        misses = if len >= 8 { 0 } else { misses.saturating_sub(8) };
        // Remembering more of a match makes short periods hide long ones.
        let inside = at - 1 - usize::from(IS_EXTENDED);
        starts.enter(start_of(word_at(input, inside)), inside);
    }
    code.put_literals(&input[literals_from..], input.len() - literals_from);
    code.len
}

#[inline]
pub(super) fn common_len(earlier: &[u8], later: &[u8]) -> usize {
    let mut len = 0;
    for (one, other) in earlier.as_chunks().0.iter().zip(later.as_chunks().0) {
        match u64::from_le_bytes(*one) ^ u64::from_le_bytes(*other) {
            0 => len += 8,
            differences => return len + differences.trailing_zeros() as usize / 8,
        }
    }
    len + earlier[len..].iter().zip(&later[len..]).take_while(|(a, b)| a == b).count()
}

/// The code so far, in room for the longest that there can be.
struct Code<'a> {
    room: &'a mut [u8],
    len: usize,
}

impl Code<'_> {
    /// Keeps the first `len` of `bytes`. Copying a fixed amount is quicker, and the excess is overwritten or ignored.
    #[inline]
    fn put<const N: usize>(&mut self, bytes: &[u8; N], len: usize) {
        self.room[self.len..self.len + N].copy_from_slice(bytes);
        self.len += len;
    }

    /// The first `count` bytes of `rest`.
    #[inline(always)]
    fn put_literals(&mut self, mut rest: &[u8], mut count: usize) {
        while count > 0 {
            let len = count.min(MAX_LITERALS);
            self.put(&[len as u8 - 1], 1);
            match rest.first_chunk::<MAX_LITERALS>() {
                Some(bytes) => self.put(bytes, len),
                None => rest[..len].iter().for_each(|&byte| self.put(&[byte], 1)),
            }
            (rest, count) = (&rest[len..], count - len);
        }
    }

    /// `distance` is one less than the real one.
    #[inline(always)]
    fn put_match(&mut self, len: usize, distance: usize, is_extended: bool) {
        let (field, near) = ((len - 2).min(LONG), distance.min(FAR));
        let (control, mut rest) = ((field << 5 | near >> 8) as u8, len - 2 - field);
        self.put(&[control], 1);
        while is_extended && rest >= 255 {
            self.put(&[255], 1);
            rest -= 255;
        }
        self.put(&[rest as u8], usize::from(field == LONG));
        let [high, low] = ((distance - near) as u16).to_be_bytes();
        self.put(&[near as u8, high, low], if is_extended && near == FAR { 3 } else { 1 });
    }
}
