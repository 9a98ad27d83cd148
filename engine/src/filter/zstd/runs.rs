//! Long runs of one byte at the ends of a frame, as sparse data has them. The encoder would index every position in
//! them, at a tenth of libzstd's speed. Specification: RFC 8878, 3.1.1.

/// A shorter run is left to the encoder, unless it is everything.
const SHORTEST_RUN: usize = 32 << 10;
const LONGEST_BLOCK: usize = 128 << 10;

const MAGIC: [u8; 4] = 0xfd2f_b528_u32.to_le_bytes();
/// Flags of the frame header. Its top two bits give the width of the content's size.
const SINGLE_SEGMENT: u8 = 0x20;
const SIZE_IN_4_BYTES: u8 = 0x80;
/// Flags of a block's header.
const LAST: u32 = 1;
const RUN: u32 = 1 << 1;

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
    let (window, mut blocks) = match *inner {
        [_, _, _, _, flags, window, ref rest @ ..] if flags & SINGLE_SEGMENT == 0 => {
            (window.max(covering(0)), &rest[[0, 2, 4, 8][usize::from(flags >> 6)]..])
        }
        [_, _, _, _, flags, ref rest @ ..] => (covering(middle.len()), &rest[1 << (flags >> 6)..]),
        _ => (covering(0), inner),
    };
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
    while let Some((&[low, middle, high], rest)) = blocks.split_first_chunk() {
        let header = u32::from_le_bytes([low, middle, high, 0]);
        let content;
        (content, blocks) = rest.split_at(if header & 6 == RUN { 1 } else { header as usize >> 3 });
        put(header, content);
    }
    tail.chunks(LONGEST_BLOCK).for_each(|run| put(header_of(run), &run[..1]));
    out[last_at] |= LAST as u8;
}
