//! Filter 32015: a Zstandard frame.
//!
//! No one crate will do: the encoder that matches libzstd's sizes is full of unsafe code, so it sees only our own data,
//! and files go to a decoder that has none.

use std::cell::Cell;

use structured_zstd::encoding::{CompressionLevel, FrameCompressor};
use zrip_decode::context::DecompressContext;

use super::buffer::{grow, recycle, reserve, spare};
use super::{Codec, Decoded, Encoded};
use crate::Result;

pub(super) struct Zstd;

const DEFAULT_LEVEL: i32 = 3;
/// An encoder keeps tables that are several times as large as its input.
const LARGEST_KEPT_ENCODER: usize = 32 << 20;

thread_local! {
    // Bitshuffle has a frame for every 8 KiB.
    static DECODER: Cell<Option<Box<DecompressContext>>> = const { Cell::new(None) };
    static ENCODER: Cell<Option<(i32, Box<FrameCompressor>)>> = const { Cell::new(None) };
}

/// Appends one frame, which states its size. Level 0 is the default.
pub(super) fn compress(input: &[u8], level: i32, out: &mut Vec<u8>) -> Result<()> {
    let level = if level == 0 { DEFAULT_LEVEL } else { level.clamp(-7, 22) };
    let mut encoder = match ENCODER.try_with(Cell::take).ok().flatten() {
        Some((known, encoder)) if known == level => encoder,
        _ => Box::new(FrameCompressor::new(CompressionLevel::from_level(level))),
    };
    let mut frame = spare(input.len());
    reserve(&mut frame, input.len() + input.len() / 128 + 64)?;
    encoder.compress_independent_frame_into(input, &mut frame);
    out.extend_from_slice(&frame);
    recycle(frame);
    if encoder.heap_size() <= LARGEST_KEPT_ENCODER {
        let _ = ENCODER.try_with(|slot| slot.set(Some((level, encoder))));
    }
    Ok(())
}

/// Appends the contents of the frames in `input`, which must be at most `limit` bytes.
pub(super) fn decompress(input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<()> {
    let mut decoder = DECODER.try_with(Cell::take).ok().flatten().unwrap_or_default();
    let start = out.len();
    let len = decoder.decompress_to_slice(input, grow(out, limit)?).map_err(|error| corrupt!("{error}"))?;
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
