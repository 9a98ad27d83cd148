//! Decoding one line of szip samples.

use super::{BitReader, Coding, REST_OF_SEGMENT, SEGMENT_BLOCKS};
use crate::Result;

/// Decodes the first `wanted` samples of `line`, whose length is a whole number of blocks.
pub(super) fn line(
    coding: &Coding,
    reader: &mut BitReader<'_>,
    line: &mut [u32],
    wanted: usize,
) -> Result<()> {
    let block_len = coding.block_len;
    let mut at = 0;
    while at < wanted {
        let option = reader.read(coding.option_bits());
        let is_paired = option == 0 && reader.read(1) == 1;
        let sent_whole = usize::from(coding.predicts && at == 0);
        if sent_whole == 1 {
            line[0] = reader.read(coding.sample_bits);
        }
        let mut end = at + block_len;
        let block = &mut line[at + sent_whole..end];
        if is_paired {
            read_pairs(reader, block);
        } else if option == 0 {
            end = match reader.read_unary() {
                REST_OF_SEGMENT => end.next_multiple_of(SEGMENT_BLOCKS * block_len).min(line.len()),
                code => {
                    let blocks = code as usize + usize::from(code < REST_OF_SEGMENT);
                    at.saturating_add(blocks.saturating_mul(block_len))
                }
            };
            let run = line.get_mut(at + sent_whole..end);
            run.ok_or_else(|| corrupt!("a run of zeros goes past the end of its scanline"))?.fill(0);
        } else if option == coding.uncoded_option() {
            block.fill(0);
            reader.shift_into(block, coding.sample_bits);
        } else {
            let low_bits = option - 1;
            reader.fill_unary(block);
            if low_bits > 0 {
                reader.shift_into(block, low_bits);
            }
        }
        at = end;
    }
    if reader.is_overrun() {
        return Err(corrupt!("the stream is cut off"));
    }
    if line[..wanted].iter().fold(0, |bits, sample| bits | sample) > coding.max_sample() {
        return Err(corrupt!("a sample has more than {} bits", coding.sample_bits));
    }
    if coding.predicts {
        undo_prediction(&mut line[..wanted], coding.max_sample());
    }
    Ok(())
}

/// The "second extension": each code numbers a pair of small samples, diagonal by diagonal. In a block of
/// odd length the first pair has only its second sample.
fn read_pairs(reader: &mut BitReader<'_>, block: &mut [u32]) {
    let mut read_pair = || {
        let (mut second, mut sum) = (reader.read_unary(), 0);
        while second > sum {
            sum += 1;
            second -= sum;
        }
        [sum - second, second]
    };
    let (odd, pairs) = block.as_rchunks_mut();
    odd.iter_mut().for_each(|sample| *sample = read_pair()[1]);
    pairs.iter_mut().for_each(|pair| *pair = read_pair());
}

/// Codes alternate down and up while both are possible.
#[inline]
fn near(previous: u32, code: u32) -> u32 {
    previous.wrapping_add(code >> 1 ^ (code & 1).wrapping_neg())
}

fn undo_prediction(samples: &mut [u32], max: u32) {
    const GROUP: usize = 16;
    let Some((&mut mut previous, rest)) = samples.split_first_mut() else { return };
    for group in rest.chunks_mut(GROUP) {
        // Where a group cannot reach either end of the range, no sample waits for more than one addition.
        let reach = group.iter().map(|&code| u64::from(code)).sum::<u64>();
        if reach <= previous.min(max - previous).into() {
            for sample in group {
                previous = near(previous, *sample);
                *sample = previous;
            }
            continue;
        }
        for sample in group {
            let (code, room) = (*sample, previous.min(max - previous));
            // Otherwise they go the only way that is left.
            let far = std::hint::select_unpredictable(room == previous, code, max - code);
            previous = std::hint::select_unpredictable(code <= 2 * room, near(previous, code), far);
            *sample = previous;
        }
    }
}
