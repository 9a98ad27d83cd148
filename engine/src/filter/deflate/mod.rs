//! Filter 1: a zlib stream.

mod huffman;
mod piece;
mod probe;
mod regions;
mod runs;
mod search;
mod stream;

use std::cell::Cell;

use zlib_rs::{Inflate, InflateFlush, Status};

use self::piece::{Piece, store};
use super::buffer::reserve;
use super::spread::deal_out;
use super::{ChunkInfo, Codec, Decoded, Encoded};
use crate::Result;

pub(super) struct Deflate;

const WINDOW_BITS: u8 = 15;
/// No deflate stream expands more than this.
const MAX_RATIO: usize = 1032;
/// zlib takes its lengths in 32 bits.
const MAX_FEED: usize = 1 << 30;
/// A longer chunk is compressed in pieces, which threads can share. Each adds about 20 bytes to the stream.
const PIECE_LEN: usize = 2 << 20;

thread_local! {
    // Setting it up costs more than a small chunk does.
    static INFLATER: Cell<Option<Inflate>> = const { Cell::new(None) };
}

/// Appends the contents of a zlib stream, which must be at most `limit` bytes.
pub(super) fn inflate(input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<()> {
    let room = limit.min(input.len().saturating_mul(MAX_RATIO));
    reserve(out, room)?;
    let mut stream =
        INFLATER.try_with(Cell::take).ok().flatten().unwrap_or_else(|| Inflate::new(true, WINDOW_BITS));
    stream.reset(true);
    loop {
        let (read, written) = (stream.total_in() as usize, stream.total_out() as usize);
        let space = &mut out.spare_capacity_mut()[written..room];
        // Finishing in one call spares zlib the upkeep of its window.
        let flush =
            if room.max(input.len()) <= MAX_FEED { InflateFlush::Finish } else { InflateFlush::NoFlush };
        match stream.decompress_uninit(&input[read..], space, flush) {
            Ok(Status::StreamEnd) => break,
            Ok(_) if (stream.total_in(), stream.total_out()) != (read as u64, written as u64) => {}
            Ok(_) if read == input.len() => return Err(corrupt!("the stream is cut off")),
            Ok(_) => return Err(corrupt!("the stream holds more than the {limit} bytes that it should")),
            Err(error) => return Err(corrupt!("{}", stream.error_message().unwrap_or(error.as_str()))),
        }
    }
    // SAFETY: zlib has written this many bytes from the start of the spare capacity.
    unsafe { out.set_len(out.len() + stream.total_out() as usize) };
    let _ = INFLATER.try_with(|slot| slot.set(Some(stream)));
    Ok(())
}

/// Appends one zlib stream, in which whatever would not shrink is in stored blocks.
pub(super) fn deflate(input: &[u8], level: u32, out: &mut Vec<u8>) -> Result<()> {
    reserve(out, input.len() + input.len() / 8 + 64)?;
    let level_hint = match level {
        0 | 1 => 0x01,
        2..=5 => 0x5e,
        6 => 0x9c,
        _ => 0xda,
    };
    out.extend([0x78, level_hint]);
    match level {
        0 => store(input, true, out),
        _ => deal_out(input.len(), PIECE_LEN, out, |piece, out| Piece::compress(input, piece, level, out))?,
    }
    out.extend(zlib_rs::adler32::adler32(1, input).to_be_bytes());
    Ok(())
}

fn level(params: &[u32]) -> Result<u32> {
    match *params {
        [level @ 0..=9] => Ok(level),
        _ => Err(invalid!("it takes one level from 0 to 9, not {params:?}")),
    }
}

impl Codec for Deflate {
    fn id(&self) -> u16 {
        1
    }

    fn name(&self) -> &str {
        "deflate"
    }

    fn decode(&self, _: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        inflate(input, limit, out).map(|()| Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        deflate(input, level(params)?, out).map(|()| Encoded::Output)
    }

    fn set_local(&self, params: &mut Vec<u32>, _: &ChunkInfo<'_>) -> Result<bool> {
        level(params).map(|_| true)
    }
}
