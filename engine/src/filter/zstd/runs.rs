//! Long runs of one byte at the ends of a frame, as sparse data has them. The encoder would index every position in
//! them, at a tenth of libzstd's speed. Specification: RFC 8878, 3.1.1.

use super::frame::{self, RUN};

/// A shorter run is left to the encoder, unless it is everything.
const SHORTEST_RUN: usize = 32 << 10;
const LONGEST_BLOCK: usize = 128 << 10;

const MAGIC: [u8; 4] = 0xfd2f_b528_u32.to_le_bytes();
/// A flag of the frame's header, and one of a block's.
const SIZE_IN_4_BYTES: u8 = 0x80;
const LAST: u32 = 1;

/// The run that `input` starts with, what follows, and the run that it ends with. `None` if it has neither.
pub(super) fn split(input: &[u8]) -> Option<[&[u8]; 3]> {
    let (&first, &last) = input.first().zip(input.last()).filter(|_| u32::try_from(input.len()).is_ok())?;
    let alike = input.as_chunks::<64>().0.iter().take_while(|&&piece| piece == [first; 64]).count() * 64;
    if input[alike..].iter().all(|&byte| byte == first) {
        return (alike > 0).then_some([input, &[], &[]]);
    }
    let (head, rest) = input.split_at(if alike < SHORTEST_RUN { 0 } else { alike });
    let alike = rest.as_rchunks::<64>().1.iter().rev().take_while(|&&piece| piece == [last; 64]).count() * 64;
    let (middle, tail) = rest.split_at(rest.len() - if alike < SHORTEST_RUN { 0 } else { alike });
    (middle.len() < input.len()).then_some([head, middle, tail])
}

/// Appends one frame of all three. `inner` is a frame of the middle alone, with no checksum, or empty if that is.
///
/// A run's block changes nothing that later blocks build on, so those of `inner` mean the same between runs.
pub(super) fn join([head, middle, tail]: [&[u8]; 3], inner: &[u8], out: &mut Vec<u8>) {
    let covering = |len: usize| (len.max(LONGEST_BLOCK).next_power_of_two().ilog2() as u8 - 10) << 3;
    let (window, blocks) = frame::parse(inner);
    let window = window.map_or(covering(middle.len()), |window| window.max(covering(0)));
    out.extend(MAGIC);
    out.extend([SIZE_IN_4_BYTES, window]);
    out.extend(((head.len() + middle.len() + tail.len()) as u32).to_le_bytes());
    let mut last_at = 0;
    let mut put = |header: u32, content: &[u8]| {
        last_at = out.len();
        out.extend_from_slice(&(header & !LAST).to_le_bytes()[..3]);
        out.extend_from_slice(content);
    };
    let header_of = |run: &[u8]| (run.len() as u32) << 3 | RUN;
    head.chunks(LONGEST_BLOCK).for_each(|run| put(header_of(run), &run[..1]));
    blocks.for_each(|block| put(block.header, block.content));
    tail.chunks(LONGEST_BLOCK).for_each(|run| put(header_of(run), &run[..1]));
    out[last_at] |= LAST as u8;
}
