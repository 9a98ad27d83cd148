//! Filter 307: a bzip2 stream.

use std::io::Read;

use bzip2::Compression;
use bzip2::bufread::{BzDecoder, BzEncoder};

use super::buffer::reserve;
use super::{ChunkInfo, Codec, Decoded, Encoded};
use crate::Result;

pub(super) struct Bzip2;

/// The first parameter is the block size in hundreds of kilobytes. PyTables adds two that mean nothing here.
fn level(params: &[u32]) -> Result<Compression> {
    match params.first().copied().unwrap_or(9) {
        level @ 1..=9 => Ok(Compression::new(level)),
        level => Err(invalid!("the block size must be from 1 to 9, not {level}")),
    }
}

/// The smallest block size that takes `len` bytes at once. Setting up a larger one costs more than a short chunk does.
fn block_size_for(len: usize) -> u32 {
    // The first stage may turn four equal bytes into five, and a block is left a little short of full.
    (len.min(900_000) as u32 / 4 * 5 + 32).div_ceil(100_000)
}

impl Codec for Bzip2 {
    fn id(&self) -> u16 {
        307
    }

    fn name(&self) -> &str {
        "bzip2"
    }

    fn decode(&self, _: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        reserve(out, limit.saturating_add(1))?;
        let (header, rest) = match *input {
            [b'B', b'Z', b'h', size @ b'1'..=b'9', ref rest @ ..] => {
                ([b'B', b'Z', b'h', size.min(b'0' + block_size_for(limit) as u8)], rest)
            }
            _ => return Err(corrupt!("it does not start as a bzip2 stream does")),
        };
        // Asking for one byte too many makes the decoder reach the stream's checksum.
        let read = BzDecoder::new(header.chain(rest)).take(limit as u64 + 1).read_to_end(out);
        if read.map_err(|error| corrupt!("{error}"))? > limit {
            return Err(corrupt!("the stream holds more than the {limit} bytes that it should"));
        }
        Ok(Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        let size = level(params)?.level().min(block_size_for(input.len()));
        BzEncoder::new(input, Compression::new(size)).read_to_end(out)?;
        Ok(Encoded::Output)
    }

    fn set_local(&self, params: &mut Vec<u32>, _: &ChunkInfo<'_>) -> Result<bool> {
        level(params).map(|_| true)
    }
}
