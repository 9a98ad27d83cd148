//! Filter 32015: a Zstandard frame.
//!
//! Two crates share the work: the quick one sees only our own data, and files go to the one that is
//! nearly all safe code.

use std::cell::Cell;
use std::io::Read;

use rusty_zstd::CompressOptions;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::buffer::reserve;
use super::{Codec, Decoded, Encoded};
use crate::Result;

pub(super) struct Zstd;

const DEFAULT_LEVEL: i32 = 3;
/// A window also bounds a block, which may be this long.
const LONGEST_BLOCK: u64 = 128 << 10;
const LARGEST_KEPT_BUFFER: usize = 8 << 20;

thread_local! {
    // Bitshuffle has a frame for every 8 KiB.
    static DECODER: Cell<Option<Box<FrameDecoder>>> = const { Cell::new(None) };
}

/// Appends one frame, which states its size. Level 0 is the default.
pub(super) fn compress(input: &[u8], level: i32, out: &mut Vec<u8>) -> Result<()> {
    let level = if level == 0 { DEFAULT_LEVEL } else { level.clamp(-7, 22) };
    let frame = rusty_zstd::compress_with(input, CompressOptions { level, checksum: false });
    out.extend_from_slice(&frame.map_err(|error| invalid!("{error}"))?);
    Ok(())
}

/// Takes a frame's first bytes, and lowers the window that they ask for to at most `window`, a power of two.
///
/// The decoder allocates the window. A writer that is not told the size beforehand asks for megabytes, however
/// little follows, and no match reaches back past the start.
fn take_start(input: &mut &[u8], window: u64) -> Result<[u8; 6]> {
    const HAS_NO_WINDOW: u8 = 1 << 5;
    let (&(mut start), rest) =
        input.split_first_chunk::<6>().ok_or_else(|| corrupt!("a frame is cut off"))?;
    *input = rest;
    let [.., flags, descriptor] = &mut start;
    if *flags & HAS_NO_WINDOW == 0 {
        *descriptor = (*descriptor).min(u8::try_from((window.ilog2() - 10) << 3).unwrap_or(u8::MAX));
    }
    Ok(start)
}

/// Appends the contents of the frames in `input`, which must be at most `limit` bytes.
pub(super) fn decompress(mut input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<()> {
    let mut decoder = DECODER.try_with(Cell::take).ok().flatten().unwrap_or_default();
    reserve(out, limit)?;
    let window = (limit as u64).max(LONGEST_BLOCK).next_power_of_two();
    decoder.set_max_window_size(window);
    let end = out.len() + limit;
    while !input.is_empty() {
        let start = take_start(&mut input, window)?;
        decoder.reset(start.chain(&mut input)).map_err(|error| corrupt!("{error}"))?;
        // Stopping one byte over the limit shows that there is too much without making it.
        let enough = BlockDecodingStrategy::UptoBytes((end - out.len()).saturating_add(1));
        let is_whole = decoder.decode_blocks(&mut input, enough).map_err(|error| corrupt!("{error}"))?;
        if !is_whole || decoder.can_collect() > end - out.len() {
            return Err(corrupt!("the stream holds more than the {limit} bytes that it should"));
        }
        decoder.collect_to_writer(&mut *out)?;
        if decoder.get_checksum_from_data().is_some_and(|sum| Some(sum) != decoder.get_calculated_checksum())
        {
            return Err(corrupt!("the frame's checksum is wrong"));
        }
    }
    // The decoder's buffer is as large as the chunk.
    if limit <= LARGEST_KEPT_BUFFER {
        let _ = DECODER.try_with(|slot| slot.set(Some(decoder)));
    }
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
