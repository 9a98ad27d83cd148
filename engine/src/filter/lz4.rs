//! Filter 32004: LZ4 blocks, after the chunk's size and the block size.
//!
//! Both crates are safe Rust. One encodes as small as liblz4, and the other decodes up to ten times as fast.

use super::blocks::{decode_blocks, exactly, or_stored, with_len_prefix};
use super::buffer::{claimed_len, grow, reserve};
use super::spread::spread;
use super::{Codec, Decoded, Encoded};
use crate::Result;
use crate::format::Decoder;

pub(super) struct Lz4;

const MAX_BLOCK_LEN: usize = 1 << 30;

/// Appends one block.
pub(super) fn compress(input: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    let room = grow(out, lz4_flex::block::get_maximum_output_size(input.len()))?;
    let len = lz4_flex::block::compress_into(input, room).map_err(|error| invalid!("{error}"))?;
    out.truncate(start + len);
    Ok(())
}

/// Appends the contents of one block, which must be at most `limit` bytes.
pub(super) fn decompress(input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    let len =
        lz4rip_decode::decompress_into(input, grow(out, limit)?).map_err(|error| corrupt!("{error}"))?;
    out.truncate(start + len);
    Ok(())
}

fn block_len(params: &[u32], len: usize) -> usize {
    let wanted = params.first().map_or(0, |&len| len as usize);
    if wanted == 0 { MAX_BLOCK_LEN } else { wanted }.min(MAX_BLOCK_LEN).min(len).max(1)
}

impl Codec for Lz4 {
    fn id(&self) -> u16 {
        32004
    }

    fn name(&self) -> &str {
        "HDF5 lz4 filter; see https://github.com/HDFGroup/hdf5_plugins/blob/master/docs/RegisteredFilterPlugins.md"
    }

    fn decode(&self, _: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        let mut stream = Decoder::new(input);
        let len = claimed_len(u64::from_be_bytes(stream.array()?), limit)?;
        let block_len = u32::from_be_bytes(stream.array()?) as usize;
        reserve(out, len)?;
        decode_blocks(stream.rest(), (len, block_len), out, |block, wanted, (): &mut (), out| {
            if block.len() == wanted {
                out.extend_from_slice(block);
                return Ok(());
            }
            exactly(wanted, out, |out| decompress(block, wanted, out))
        })?;
        Ok(Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        let block_len = block_len(params, input.len());
        reserve(out, 12 + input.len() + 4 * input.len().div_ceil(block_len) + block_len / 8 + 32)?;
        out.extend((input.len() as u64).to_be_bytes());
        out.extend((block_len as u32).to_be_bytes());
        spread(input.len(), block_len, out, |range, out| {
            let write = |block| with_len_prefix(u32::to_be_bytes, out, |out| or_stored(block, out, compress));
            input[range].chunks(block_len).try_for_each(write)
        })?;
        Ok(Encoded::Output)
    }

    fn max_encoded_len(&self, params: &[u32], len: usize) -> usize {
        len.div_ceil(block_len(params, len)).saturating_mul(4).saturating_add(len).saturating_add(12)
    }
}
