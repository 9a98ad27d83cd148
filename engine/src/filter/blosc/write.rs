//! Writing a Blosc chunk of the first generation.

use super::compressor::Compressor;
use super::{Flags, HEADER_LEN, VERSION, can_split};
use crate::Result;
use crate::filter::bit_planes::rearrange_bits;
use crate::filter::blocks::{or_stored, spread, with_len_prefix};
use crate::filter::buffer::{grow, recycle, reserve, spare};
use crate::filter::shuffle::{Direction, rearrange};
use crate::format::uint;

/// The version of every compressor's format.
const STREAM_VERSION: u8 = 1;
/// Blosc counts in signed 32-bit numbers.
const MAX_LEN: usize = i32::MAX as usize - HEADER_LEN;

pub(super) struct Settings {
    pub element_size: u8,
    pub level: u32,
    /// Empty, or one of the two shuffles.
    pub shuffle: Flags,
    pub compressor: Compressor,
}

impl Settings {
    /// Higher levels get longer blocks. A multiple of 8 elements is what the bit shuffle works on.
    fn block_len(&self, len: usize) -> usize {
        let size = usize::from(self.element_size);
        let is_thorough = matches!(self.compressor, Compressor::Lz4Hc | Compressor::Zlib | Compressor::Zstd);
        let stream_len =
            (32 << 10) << (self.level / 2).max(if is_thorough { self.level.clamp(1, 4) - 1 } else { 0 });
        let wanted = (stream_len * if can_split(size, len) { size } else { 2 }).min(1 << 20).min(len);
        let unit = if self.shuffle == Flags::BIT_SHUFFLE && wanted >= 8 * size { 8 * size } else { size };
        if wanted >= unit { wanted - wanted % unit } else { wanted.max(1) }
    }

    /// Writes a chunk into `out`, which is empty.
    pub fn compress(&self, input: &[u8], out: &mut Vec<u8>) -> Result<()> {
        if input.len() > MAX_LEN {
            return Err(invalid!("it cannot hold a chunk of {} bytes", input.len()));
        }
        let block_len = self.block_len(input.len());
        let mut flags = self.shuffle | Flags::from_bits_retain(self.compressor.format() << 5);
        let is_split = self.compressor != Compressor::Zstd && can_split(self.element_size.into(), block_len);
        flags.set(Flags::UNSPLIT, !is_split);

        reserve(out, input.len() + block_len / 4 + 1024)?;
        grow(out, HEADER_LEN)?;
        if self.level > 0 {
            self.write_blocks(input, block_len, is_split, out)?;
        }
        if self.level == 0 || out.len() >= HEADER_LEN + input.len() {
            flags |= Flags::STORED;
            out.truncate(HEADER_LEN);
            out.extend_from_slice(input);
        }
        let lens = [input.len(), block_len, out.len()].map(|len| (len as u32).to_le_bytes());
        out[..4].copy_from_slice(&[VERSION, STREAM_VERSION, flags.bits(), self.element_size]);
        out[4..HEADER_LEN].copy_from_slice(lens.as_flattened());
        Ok(())
    }

    fn write_blocks(&self, input: &[u8], block_len: usize, is_split: bool, out: &mut Vec<u8>) -> Result<()> {
        let mut start = HEADER_LEN + grow(out, 4 * input.len().div_ceil(block_len))?.len();
        let streams_in =
            |block: &[u8]| if is_split && block.len() == block_len { self.element_size.into() } else { 1 };
        spread(input.len(), block_len, out, |range, out| {
            self.write_streams(&input[range], block_len, streams_in, out)
        })?;
        for (index, block) in input.chunks(block_len).enumerate() {
            out[HEADER_LEN + 4 * index..][..4].copy_from_slice(&(start as u32).to_le_bytes());
            (0..streams_in(block)).for_each(|_| start += 4 + uint(&out[start..start + 4]) as usize);
        }
        Ok(())
    }

    fn write_streams(
        &self,
        input: &[u8],
        block_len: usize,
        streams_in: impl Fn(&[u8]) -> usize,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let size = usize::from(self.element_size);
        let (mut shuffled, mut scratch) = (spare(block_len), Vec::new());
        for mut block in input.chunks(block_len) {
            shuffled.clear();
            if self.shuffle == Flags::SHUFFLE && size > 1 {
                rearrange(block, size, Direction::ToPlanes, &mut shuffled)?;
                block = &shuffled;
            } else if self.shuffle == Flags::BIT_SHUFFLE && (block.len() / size).is_multiple_of(8) {
                reserve(&mut shuffled, block.len())?;
                rearrange_bits(block, size, Direction::ToPlanes, &mut scratch, &mut shuffled)?;
                block = &shuffled;
            }
            for stream in block.chunks(block.len() / streams_in(block)) {
                let compress =
                    |stream: &[u8], out: &mut Vec<u8>| self.compressor.compress(stream, self.level, out);
                with_len_prefix(u32::to_le_bytes, out, |out| or_stored(stream, out, compress))?;
            }
        }
        recycle(shuffled);
        Ok(())
    }
}
