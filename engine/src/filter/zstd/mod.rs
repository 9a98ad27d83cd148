//! Filter 32015: a Zstandard frame.

mod frame;
mod runs;

use std::cell::Cell;

use structured_zstd::decoding::{ContentChecksum, FrameDecoder, MAX_DECODER_WINDOW_SIZE};
use structured_zstd::encoding::{CompressionLevel, CompressionParameters, FrameCompressor};

use super::buffer::{grow, recycle, reserve, spare};
use super::sample::{SAMPLE, is_uneven};
use super::{Codec, Decoded, Encoded};
use crate::Result;

pub(super) struct Zstd;

const DEFAULT_LEVEL: i32 = 3;
/// An encoder keeps tables that are several times as large as its input.
const LARGEST_KEPT_ENCODER: usize = 32 << 20;
/// A Huffman code saves about 2% of bytes that are so uneven.
const UNEVEN_PERCENT: usize = 25;

#[derive(Clone, Copy)]
enum Reach {
    Usual,
    /// With the search for distant repeats, the encoder tries to code every block. That takes a quarter longer.
    Far,
}

/// With its level.
type KeptEncoder = (i32, Box<FrameCompressor>);

thread_local! {
    // Bitshuffle has a frame for every 8 KiB.
    static DECODER: Cell<Option<Box<FrameDecoder>>> = const { Cell::new(None) };
    static ENCODERS: [Cell<Option<KeptEncoder>>; 2] = const { [Cell::new(None), Cell::new(None)] };
}

/// Appends one frame, which states its size. Level 0 is the default.
pub(super) fn compress(input: &[u8], level: i32, out: &mut Vec<u8>) -> Result<()> {
    let parts = runs::split(input);
    let (coded, mut frame) = (parts.map_or(input, |[_, middle, _]| middle), spare(input.len()));
    if parts.is_none() || !coded.is_empty() {
        encode(coded, level, &mut frame)?;
    }
    match parts {
        Some(parts) => runs::join(parts, &frame, out),
        None => out.extend_from_slice(&frame),
    }
    recycle(frame);
    Ok(())
}

fn encode(input: &[u8], level: i32, frame: &mut Vec<u8>) -> Result<()> {
    let level = if level == 0 { DEFAULT_LEVEL } else { level.clamp(-7, 22) };
    reserve(frame, input.len() + input.len() / 128 + 64)?;
    run_encoder(input, level, Reach::Usual, frame)?;
    // Below level 1, single bytes are never coded.
    if level > 0 && has_given_up_early(frame) {
        run_encoder(input, level, Reach::Far, frame)?;
    }
    Ok(())
}

/// The encoder stores a block as it is if no byte is frequent in it, though pictures and half floats would shrink by a tenth.
fn has_given_up_early(frame: &[u8]) -> bool {
    let raw = frame::parse(frame).1.filter(frame::Block::is_raw).map(|block| block.content);
    let uneven =
        raw.filter(|bytes| bytes.len() >= SAMPLE && is_uneven(bytes, 0..bytes.len(), UNEVEN_PERCENT));
    uneven.map(<[u8]>::len).sum::<usize>() > frame.len() / 8
}

/// Replaces what `frame` holds.
fn run_encoder(input: &[u8], level: i32, reach: Reach, frame: &mut Vec<u8>) -> Result<()> {
    let mut encoder = match ENCODERS.try_with(|kept| kept[reach as usize].take()).ok().flatten() {
        Some((known, encoder)) if known == level => encoder,
        _ => new_encoder(CompressionLevel::from_level(level), reach)?,
    };
    frame.clear();
    encoder.compress_independent_frame_into(input, frame);
    if encoder.heap_size() <= LARGEST_KEPT_ENCODER {
        let _ = ENCODERS.try_with(|kept| kept[reach as usize].set(Some((level, encoder))));
    }
    Ok(())
}

fn new_encoder(level: CompressionLevel, reach: Reach) -> Result<Box<FrameCompressor>> {
    let mut encoder = Box::new(FrameCompressor::new(level));
    if matches!(reach, Reach::Far) {
        let parameters = CompressionParameters::builder(level).enable_long_distance_matching(true).build();
        encoder.set_parameters(&parameters.map_err(|error| invalid!("{error}"))?);
    }
    Ok(encoder)
}

fn new_decoder() -> Result<Box<FrameDecoder>> {
    let mut decoder = Box::new(FrameDecoder::new());
    decoder.set_content_checksum(ContentChecksum::Verify);
    // The output is its window, so a large one costs nothing.
    decoder.set_max_window_size(MAX_DECODER_WINDOW_SIZE).map_err(|error| invalid!("{error}"))?;
    Ok(decoder)
}

/// Appends the contents of the frames in `input`, which must be at most `limit` bytes.
pub(super) fn decompress(input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<()> {
    let mut decoder = DECODER.try_with(Cell::take).ok().flatten().map_or_else(new_decoder, Ok)?;
    let start = out.len();
    let len = decoder.decode_all(input, grow(out, limit)?).map_err(|error| corrupt!("{error}"))?;
    out.truncate(start + len);
    let _ = DECODER.try_with(|slot| slot.set(Some(decoder)));
    Ok(())
}

impl Codec for Zstd {
    fn id(&self) -> u16 {
        32015
    }

    fn name(&self) -> &str {
        "HDF5 zstd filter; see https://github.com/HDFGroup/hdf5_plugins/blob/master/docs/RegisteredFilterPlugins.md"
    }

    fn decode(&self, _: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        decompress(input, limit, out).map(|()| Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        compress(input, params.first().map_or(0, |level| level.cast_signed()), out).map(|()| Encoded::Output)
    }
}

#[cfg(test)]
mod tests {
    use super::decompress;

    const STREAMED: [u8; 16] = [
        0x28, 0xb5, 0x2f, 0xfd, // signature
        0x04, // a checksum, and no size
        0xa0, // a window of 1 GiB
        0x19, 0, 0, b'a', b'b', b'c', // the last block: 3 bytes as they are
        0x99, 0x09, 0x77, 0xad, // the checksum
    ];

    fn decoded(frames: &[u8], limit: usize) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        decompress(frames, limit, &mut out).ok().map(|()| out)
    }

    #[test]
    fn streamed_frames_are_joined_checked_and_bounded() {
        assert_eq!(decoded(&STREAMED.repeat(2), 6).as_deref(), Some(&b"abcabc"[..]));
        assert_eq!(decoded(&STREAMED, 2), None);
        assert_eq!(decoded(&STREAMED[..14], 3), None);
        assert_eq!(decoded(&STREAMED.map(|byte| if byte == b'b' { b'x' } else { byte }), 3), None);
    }
}
