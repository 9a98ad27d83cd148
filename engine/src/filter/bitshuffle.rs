//! Filter 32008: blocks of elements are bit-shuffled, and then compressed with LZ4, Zstandard or nothing.

use super::bit_planes::rearrange_bits;
use super::blocks::{decode_blocks, exactly, with_len_prefix};
use super::buffer::{claimed_len, reserve};
use super::codec::to_param;
use super::shuffle::Direction;
use super::spread::spread;
use super::{ChunkInfo, Codec, Decoded, Encoded, lz4, zstd};
use crate::Result;
use crate::format::Decoder;

pub(super) struct Bitshuffle;

const VERSION: [u32; 2] = [0, 4];
const LZ4: u32 = 2;
const ZSTD: u32 = 3;

struct Settings {
    size: usize,
    /// Elements in a block, or 0 for the default.
    block_count: usize,
    compressor: Option<u32>,
    level: i32,
}

impl Settings {
    fn new(params: &[u32]) -> Result<Self> {
        let param = |index: usize| params.get(index).copied().unwrap_or(0);
        if param(2) == 0 {
            return Err(corrupt!("its parameters have no element size"));
        }
        Ok(Self {
            size: param(2) as usize,
            block_count: param(3) as usize,
            compressor: Some(param(4)).filter(|code| matches!(*code, LZ4 | ZSTD)),
            level: param(5).cast_signed(),
        })
    }

    /// The bytes in a block.
    fn block_len(&self) -> Result<usize> {
        match self.block_count {
            0 => Ok((8192 / self.size / 8 * 8).max(128).saturating_mul(self.size)),
            count if count.is_multiple_of(8) => Ok(count.saturating_mul(self.size)),
            count => Err(invalid!("a block must have a multiple of 8 elements, not {count}")),
        }
    }

    /// How many of `len` bytes are in blocks. Up to 7 elements after them are stored as they are.
    fn blocked_len(&self, len: usize) -> Result<usize> {
        if !len.is_multiple_of(self.size) {
            return Err(invalid!("{len} bytes are not a whole number of elements"));
        }
        Ok(len / self.size / 8 * 8 * self.size)
    }

    fn shuffle_only(&self, input: &[u8], direction: Direction, out: &mut Vec<u8>) -> Result<()> {
        self.blocked_len(input.len())?;
        reserve(out, input.len())?;
        let block_len = self.block_len()?;
        spread(input.len(), block_len, out, |range, out| {
            let (mut blocks, mut scratch) = (input[range].chunks(block_len), Vec::new());
            blocks.try_for_each(|block| rearrange_bits(block, self.size, direction, &mut scratch, out))
        })
    }
}

impl Codec for Bitshuffle {
    fn id(&self) -> u16 {
        32008
    }

    fn name(&self) -> &str {
        "bitshuffle; see https://github.com/kiyo-masui/bitshuffle"
    }

    fn decode(&self, params: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        let mut settings = Settings::new(params)?;
        let Some(compressor) = settings.compressor else {
            return settings.shuffle_only(input, Direction::ToElements, out).map(|()| Decoded::Output);
        };
        let decompress = if compressor == LZ4 { lz4::decompress } else { zstd::decompress };
        let mut stream = Decoder::new(input);
        let len = claimed_len(u64::from_be_bytes(stream.array()?), limit)?;
        settings.block_count = u32::from_be_bytes(stream.array()?) as usize / settings.size;
        let (block_len, blocked_len) = (settings.block_len()?, settings.blocked_len(len)?);
        reserve(out, len)?;
        let decode = |block: &[u8], wanted, (planes, scratch): &mut (Vec<u8>, Vec<u8>), out: &mut Vec<u8>| {
            planes.clear();
            exactly(wanted, planes, |planes| decompress(block, wanted, planes))?;
            rearrange_bits(planes, settings.size, Direction::ToElements, scratch, out)
        };
        let mut rest = decode_blocks(stream.rest(), (blocked_len, block_len), out, decode)?;
        out.extend_from_slice(rest.take(len - blocked_len)?);
        Ok(Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        let settings = Settings::new(params)?;
        let Some(compressor) = settings.compressor else {
            return settings.shuffle_only(input, Direction::ToPlanes, out).map(|()| Encoded::Output);
        };
        let block_len = settings.block_len()?;
        let (blocks, rest) = input.split_at(settings.blocked_len(input.len())?);
        reserve(out, input.len() + input.len() / 8 + 64)?;
        out.extend((input.len() as u64).to_be_bytes());
        out.extend(to_param(block_len, "a block's size")?.to_be_bytes());
        spread(blocks.len(), block_len, out, |range, out| {
            let (mut planes, mut scratch) = (Vec::new(), Vec::new());
            blocks[range].chunks(block_len).try_for_each(|block| {
                planes.clear();
                rearrange_bits(block, settings.size, Direction::ToPlanes, &mut scratch, &mut planes)?;
                with_len_prefix(u32::to_be_bytes, out, |out| match compressor {
                    LZ4 => lz4::compress(&planes, out),
                    _ => zstd::compress(&planes, settings.level, out),
                })
            })
        })?;
        out.extend_from_slice(rest);
        Ok(Encoded::Output)
    }

    fn set_local(&self, params: &mut Vec<u32>, chunk: &ChunkInfo<'_>) -> Result<bool> {
        // The user gives at most a block size, a compressor and a level. The version and the element size go
        // in front, and the minor versions 1, 4 and 5 are no compressor's number.
        let is_stored = match params.as_slice() {
            [_, _, _, _, ..] | [0, 1 | 4 | 5, _] => true,
            [_, _, _] => chunk.params_are_stored(),
            _ => false,
        };
        let head = VERSION.into_iter().chain([to_param(chunk.element_size(), "the element size")?]);
        params.splice(..if is_stored { 3 } else { 0 }, head);
        if let Some(code) = params.get(4).filter(|code| !is_stored && !matches!(**code, 0 | LZ4 | ZSTD)) {
            return Err(invalid!("the compressor must be 0 (none), 2 (LZ4) or 3 (Zstandard), not {code}"));
        }
        Settings::new(params)?.block_len().map(|_| true)
    }

    fn max_encoded_len(&self, _: &[u32], len: usize) -> usize {
        // The smallest block has 8 bytes, and a Zstandard frame and its length add up to 20.
        len.saturating_mul(4).saturating_add(64)
    }
}
