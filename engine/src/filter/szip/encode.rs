//! Coding one line of szip samples.

use super::{BitWriter, Coding, REST_OF_SEGMENT, SEGMENT_BLOCKS};

/// The largest sum of a pair that libaec decodes.
const MAX_PAIR_SUM: u32 = 12;

/// Codes `line`, whose length is a whole number of blocks, and leaves junk in it.
pub(super) fn line(coding: &Coding, line: &mut [u32], writer: &mut BitWriter<'_>) {
    let mut first = coding.predicts.then(|| predict(line, coding.max_sample()));
    for mut segment in line.chunks(SEGMENT_BLOCKS * coding.block_len) {
        while !segment.is_empty() {
            let zero_blocks = segment.iter().take_while(|&&sample| sample == 0).count() / coding.block_len;
            let (taken, rest) = segment.split_at(zero_blocks.max(1) * coding.block_len);
            if zero_blocks > 0 {
                write_zero_run(coding, zero_blocks as u32, rest.is_empty(), first.take(), writer);
            } else {
                write_block(coding, taken, first.take(), writer);
            }
            segment = rest;
        }
    }
}

/// Replaces each sample by the code of its distance from the one before, and returns the first.
fn predict(samples: &mut [u32], max: u32) -> u32 {
    let first = samples[0];
    let mut previous = first;
    for slot in samples {
        let sample = *slot;
        let (distance, room) = (sample.abs_diff(previous), previous.min(max - previous));
        *slot = if distance <= room { 2 * distance - u32::from(sample < previous) } else { room + distance };
        previous = sample;
    }
    first
}

fn write_head(coding: &Coding, (option, width): (u32, u32), first: Option<u32>, writer: &mut BitWriter<'_>) {
    writer.write(option, width);
    if let Some(first) = first {
        writer.write(first, coding.sample_bits);
    }
}

fn write_zero_run(
    coding: &Coding,
    blocks: u32,
    ends_segment: bool,
    first: Option<u32>,
    writer: &mut BitWriter<'_>,
) {
    write_head(coding, (0, coding.option_bits() + 1), first, writer);
    writer.write_unary(match blocks {
        ..=REST_OF_SEGMENT => blocks - 1,
        _ if ends_segment => REST_OF_SEGMENT,
        _ => blocks,
    });
}

fn pair_code(&[first, second]: &[u32; 2]) -> Option<u32> {
    let sum = first.checked_add(second).filter(|&sum| sum <= MAX_PAIR_SUM)?;
    Some(sum * (sum + 1) / 2 + second)
}

/// Writes a block in the shortest of the codes. If `first` is sent whole, the block starts with a 0 for it.
fn write_block(coding: &Coding, block: &[u32], first: Option<u32>, writer: &mut BitWriter<'_>) {
    let samples = &block[usize::from(first.is_some())..];
    let count = samples.len() as u64;
    let split_len = |low_bits: u32| {
        samples.iter().map(|&sample| u64::from(sample >> low_bits)).sum::<u64>()
            + count * u64::from(low_bits + 1)
    };
    // The best number of low bits is within one of the logarithm of the mean.
    let mean = samples.iter().map(|&sample| u64::from(sample)).sum::<u64>() / count;
    let guess = mean.max(1).ilog2().min(coding.uncoded_option() - 3);
    let (split_len, low_bits) = (guess.saturating_sub(1)..=guess + 1)
        .map(|low_bits| (split_len(low_bits), low_bits))
        .fold((u64::MAX, 0), Ord::min);
    let uncoded_len = count * u64::from(coding.sample_bits);
    let pairs = block.as_chunks().0;
    let paired_len = pairs.iter().try_fold(1, |len, pair| Some(len + u64::from(pair_code(pair)?) + 1));

    let width = coding.option_bits();
    if paired_len.is_some_and(|len| len < split_len.min(uncoded_len)) {
        write_head(coding, (1, width + 1), first, writer);
        pairs.iter().filter_map(pair_code).for_each(|code| writer.write_unary(code));
    } else if split_len < uncoded_len {
        write_head(coding, (low_bits + 1, width), first, writer);
        samples.iter().for_each(|&sample| writer.write_unary(sample >> low_bits));
        samples.iter().for_each(|&sample| writer.write(sample, low_bits));
    } else {
        write_head(coding, (coding.uncoded_option(), width), first, writer);
        samples.iter().for_each(|&sample| writer.write(sample, coding.sample_bits));
    }
}
