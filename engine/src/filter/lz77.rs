//! The byte-aligned LZ77 code of LZF, and the dialect of it that Blosc calls BloscLZ.
//!
//! A control byte below 32 announces that many literals and one more. Any other holds 3 bits of a match's
//! length and the high 5 bits of its distance. BloscLZ adds longer matches and farther ones.

use super::buffer::reserve;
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
/// BloscLZ's decoder wants literals at the end, and hashing reads four bytes.
const LITERAL_TAIL: usize = 4;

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
    reserve(out, input.len() + input.len() / MAX_LITERALS + 8)?;
    let is_extended = dialect.is_extended();
    let (key_mask, max_len) = if is_extended { (u32::MAX, usize::MAX) } else { (0x00ff_ffff, MAX_LZF_MATCH) };
    let max_distance = if is_extended { FAR + 0xffff } else { FAR };
    let key_at =
        |at: usize| input[at..].first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes) & key_mask);
    let table_bits = input.len().clamp(256, 1 << 14).ilog2();
    let slot_of = |key: u32| (key.wrapping_mul(0x9e37_79b1) >> (32 - table_bits)) as usize;
    let mut last_seen = vec![0u32; 1 << table_bits];

    let end = input.len().saturating_sub(LITERAL_TAIL);
    let (mut at, mut literals_from) = (1, 0);
    while at + 4 <= end {
        let key = key_at(at);
        let seen = std::mem::replace(&mut last_seen[slot_of(key)], at as u32);
        // The distance as coded, which is one less than the real one.
        let distance = (at as u32).wrapping_sub(seen).wrapping_sub(1) as usize;
        if distance <= max_distance && key_at(at - 1 - distance) == key {
            let len =
                common_len(&input[at - 1 - distance..], &input[at..end.min(at.saturating_add(max_len))]);
            let is_far = is_extended && distance >= FAR;
            if !is_far || len > 5 {
                write_literals(&input[literals_from..at], out);
                write_match(len, distance, is_extended, out);
                at += len;
                literals_from = at;
                for back in [at - 2, at - 1] {
                    last_seen[slot_of(key_at(back))] = back as u32;
                }
                continue;
            }
        }
        // Hurry through bytes that keep failing to match.
        at += 1 + ((at - literals_from) >> 7).min(16);
    }
    write_literals(&input[literals_from..], out);
    Ok(())
}

pub(super) fn common_len(earlier: &[u8], later: &[u8]) -> usize {
    let words = earlier.as_chunks::<8>().0.iter().zip(later.as_chunks::<8>().0);
    let start = 8 * words.take_while(|(a, b)| a == b).count();
    start + earlier[start..].iter().zip(&later[start..]).take_while(|(a, b)| a == b).count()
}

fn write_literals(literals: &[u8], out: &mut Vec<u8>) {
    for run in literals.chunks(MAX_LITERALS) {
        out.push(run.len() as u8 - 1);
        out.extend_from_slice(run);
    }
}

fn write_match(len: usize, distance: usize, is_extended: bool, out: &mut Vec<u8>) {
    let (field, near) = ((len - 2).min(LONG), distance.min(FAR));
    out.push((field << 5 | near >> 8) as u8);
    if field == LONG {
        let rest = len - 2 - LONG;
        let full_bytes = if is_extended { rest / 255 } else { 0 };
        out.extend(std::iter::repeat_n(255, full_bytes));
        out.push((rest - 255 * full_bytes) as u8);
    }
    out.push(near as u8);
    if is_extended && near == FAR {
        out.extend(((distance - FAR) as u16).to_be_bytes());
    }
}
