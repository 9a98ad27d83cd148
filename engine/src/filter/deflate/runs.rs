//! Deflate blocks whose only repeats are runs of one byte. Specification: RFC 1951, 3.2.5.
//!
//! zlib-rs has such a strategy, which takes about four times as long for each literal.

use std::ops::Range;

use super::huffman::{self, Word, Writer};
use crate::Result;
use crate::filter::buffer::grow;

const SYMBOLS: usize = 286;
const END: usize = 256;
const SHORTEST_RUN: usize = 3;
const LONGEST_RUN: usize = 258;
/// Four literals then fit one write.
const WIDEST_WORD: u32 = 14;
/// About so many literals and runs share a code.
const BLOCK_SYMBOLS: usize = 24 << 10;
const LONGEST_DESCRIPTION: usize = 320;

/// Appends blocks for `range`, which end on a byte boundary.
pub(super) fn compress(input: &[u8], range: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
    let (is_last, input) = (range.end == input.len(), &input[..range.end]);
    let (mut start, mut runs, mut carried) = (range.start, Vec::new(), Word::default());
    while start < input.len() {
        let block = start..find_runs(input, start, &mut runs);
        start = block.end;
        carried = put_block(input, block, &runs, carried, is_last && start == input.len(), out)?;
    }
    if is_last {
        out.extend((carried.width > 0).then_some(carried.bits as u8));
    } else if carried.width > 0 {
        // An empty stored block skips to the boundary.
        out.extend(&carried.bits.to_le_bytes()[..(carried.width as usize + 3).div_ceil(8)]);
        out.extend([0, 0, 0xff, 0xff]);
    }
    Ok(())
}

fn word_at(input: &[u8], at: usize) -> Option<u64> {
    input.get(at..)?.first_chunk().map(|bytes| u64::from_le_bytes(*bytes))
}

/// Lists the stretches of the block at `start` that repeat the byte before them, and returns the block's end.
fn find_runs(input: &[u8], start: usize, runs: &mut Vec<Range<usize>>) -> usize {
    const ONES: u64 = u64::from_le_bytes([1, 1, 1, 1, 1, 1, 0, 0]);
    runs.clear();
    let (mut at, mut end) = (start.max(1), start + BLOCK_SYMBOLS);
    while at < end
        && let Some((before, here)) = word_at(input, at - 1).zip(word_at(input, at))
    {
        let changes = before ^ here;
        let changes_in_three = changes | changes >> 8 | changes >> 16;
        let steady = changes_in_three.wrapping_sub(ONES) & !changes_in_three & ONES << 7;
        if steady == 0 {
            at += ONES.count_ones() as usize;
            continue;
        }
        at += steady.trailing_zeros() as usize / 8;
        let len = run_len(&input[at..input.len().min(at + LONGEST_RUN)]);
        runs.push(at..at + len);
        (at, end) = (at + len, end + len - 1);
    }
    if input.len() - at < 8 { input.len() } else { at }
}

fn run_len(bytes: &[u8]) -> usize {
    let (words, rest) = bytes.as_chunks();
    for (index, word) in words.iter().enumerate() {
        let changes = u64::from_le_bytes(*word) ^ u64::from_le_bytes([bytes[0]; 8]);
        if changes != 0 {
            return 8 * index + changes.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + rest.iter().take_while(|&&byte| byte == bytes[0]).count()
}

/// The symbol for a run's length, and the bits that follow it. The last of those stands for the distance 1.
fn symbol_of(len: usize) -> (usize, Word) {
    if len == LONGEST_RUN {
        return (SYMBOLS - 1, Word::new(0, 1));
    }
    let more = len - SHORTEST_RUN;
    let extra = (more | 4).ilog2() - 2;
    (END + 1 + 4 * extra as usize + (more >> extra), Word::new(more & ((1 << extra) - 1), extra + 1))
}

/// Each stretch of literals, with the length of the run after it. The last has none.
fn pieces<'a>(
    input: &'a [u8],
    block: Range<usize>,
    runs: &'a [Range<usize>],
) -> impl Iterator<Item = (&'a [u8], usize)> {
    let mut start = block.start;
    runs.iter()
        .cloned()
        .chain(std::iter::once(block.end..block.end))
        .map(move |run| (&input[std::mem::replace(&mut start, run.end)..run.start], run.len()))
}

/// `carried` are the bits before it that fill no byte. It returns its own.
fn put_block(
    input: &[u8],
    block: Range<usize>,
    runs: &[Range<usize>],
    carried: Word,
    is_last: bool,
    out: &mut Vec<u8>,
) -> Result<Word> {
    // With one tally, each of two equal neighbours would wait for the other.
    let mut tallies = [[0_u32; SYMBOLS]; 4];
    for (literals, run) in pieces(input, block.clone(), runs) {
        let (fours, rest) = literals.as_chunks::<4>();
        for four in fours {
            tallies.iter_mut().zip(four).for_each(|(tally, &byte)| tally[usize::from(byte)] += 1);
        }
        rest.iter().for_each(|&byte| tallies[1][usize::from(byte)] += 1);
        tallies[0][if run == 0 { END } else { symbol_of(run).0 }] += 1;
    }
    let counts: [u32; SYMBOLS] =
        std::array::from_fn(|symbol| tallies.iter().map(|tally| tally[symbol]).sum());
    let code = huffman::code(&counts, WIDEST_WORD);
    let bits = counts.iter().zip(&code).map(|(count, word)| count * word.width).sum::<u32>() as usize;

    let start = out.len();
    let mut writer = Writer::new(grow(out, LONGEST_DESCRIPTION + bits / 8 + runs.len() + 16)?);
    writer.put([carried, Word::new(is_last.into(), 1), Word::new(2, 2)]);
    huffman::describe(&code, &mut writer);
    for (literals, run) in pieces(input, block, runs) {
        let (fours, rest) = literals.as_chunks::<4>();
        fours.iter().for_each(|four| writer.put(four.map(|byte| code[usize::from(byte)])));
        rest.iter().for_each(|&byte| writer.put([code[usize::from(byte)]]));
        let (symbol, extra) = if run == 0 { (END, Word::default()) } else { symbol_of(run) };
        writer.put([code[symbol], extra]);
    }
    let (len, left) = writer.finish();
    out.truncate(start + len);
    Ok(left)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::{inflate, store};
    use super::compress;

    /// Codes the input in three parts, of which the first is stored, and decodes it.
    fn round_trip(input: &[u8], mut cuts: [usize; 2]) -> Vec<u8> {
        let (mut stream, mut back) = (vec![0x78, 1], Vec::new());
        cuts.sort_unstable();
        store(&input[..cuts[0]], false, &mut stream);
        compress(input, cuts[0]..cuts[1], &mut stream).unwrap();
        compress(input, cuts[1]..input.len(), &mut stream).unwrap();
        stream.extend(zlib_rs::adler32::adler32(1, input).to_be_bytes());
        inflate(&stream, input.len(), &mut back).unwrap();
        back
    }

    #[test]
    fn runs_of_every_length_come_back() {
        for len in 1..800 {
            for input in [vec![7; len], [&[1, 2][..], &vec![0; len], &[1; 9]].concat()] {
                assert_eq!(round_trip(&input, [0, len % 3 % len]), input);
            }
        }
    }

    /// Frequencies that grow as Fibonacci's numbers give the deepest tree.
    #[test]
    fn words_of_rare_bytes_are_kept_narrow() {
        let counts = std::iter::successors(Some((1, 2)), |&(a, b)| Some((b, a + b))).take(17);
        let pairs = counts.zip(1..).flat_map(|((count, _), byte)| [byte, 0].repeat(count));
        let input = Vec::from_iter(pairs);
        assert_eq!(round_trip(&input, [0, 0]), input);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_bytes_come_back(
            runs in prop::collection::vec((any::<u8>(), 0..9_u32, 0..600_usize), 1..400),
            (mask, repeats, cuts) in (any::<u8>(), 1..40_usize, any::<[usize; 2]>()),
        ) {
            let run = |&(byte, shift, len): &(u8, u32, usize)| vec![byte & mask; 1 + (len >> (2 * shift))];
            let input = runs.iter().flat_map(run).collect::<Vec<_>>().repeat(repeats);
            prop_assert!(round_trip(&input, cuts.map(|cut| cut % input.len())) == input);
        }
    }
}
