//! The parts of a frame that the encoder has made, which has no checksum. Specification: RFC 8878, 3.1.1.

/// A flag of the frame's header. Its top two bits give the width of the content's size.
const SINGLE_SEGMENT: u8 = 0x20;

/// The bits of a block's header that give its type, and two of those.
const TYPE: u32 = 3 << 1;
const RAW: u32 = 0;
pub(super) const RUN: u32 = 1 << 1;

pub(super) struct Block<'a> {
    pub header: u32,
    pub content: &'a [u8],
}

impl Block<'_> {
    pub fn is_raw(&self) -> bool {
        self.header & TYPE == RAW
    }
}

/// The descriptor of its window, unless that is all of it, and its blocks.
pub(super) fn parse(frame: &[u8]) -> (Option<u8>, impl Iterator<Item = Block<'_>>) {
    let (window, mut blocks) = match *frame {
        [_, _, _, _, flags, window, ref rest @ ..] if flags & SINGLE_SEGMENT == 0 => {
            (Some(window), &rest[[0, 2, 4, 8][usize::from(flags >> 6)]..])
        }
        [_, _, _, _, flags, ref rest @ ..] => (None, &rest[1 << (flags >> 6)..]),
        _ => (None, frame),
    };
    let next = move || {
        let (&[low, middle, high], rest) = blocks.split_first_chunk()?;
        let header = u32::from_le_bytes([low, middle, high, 0]);
        let content;
        (content, blocks) = rest.split_at(if header & TYPE == RUN { 1 } else { header as usize >> 3 });
        Some(Block { header, content })
    };
    (window, std::iter::from_fn(next))
}
