//! Writing a Blosc chunk, of either generation.

use std::ops::Range;

use super::compressor::Compressor;
use super::{Flags, HEADER_LEN, Transform, VERSION, can_split, delta_word};
use crate::Result;
use crate::filter::bit_planes::rearrange_bits;
use crate::filter::blocks::{or_stored, with_len_prefix};
use crate::filter::buffer::{grow, recycle, reserve, spare};
use crate::filter::shuffle::{Direction, rearrange};
use crate::filter::spread::spread;

const SECOND_GENERATION: u8 = 5;
/// The version of every compressor's format.
const STREAM_VERSION: u8 = 1;
/// Blosc counts in signed 32-bit numbers.
const MAX_LEN: usize = i32::MAX as usize - 2 * HEADER_LEN;

pub(in crate::filter) struct Settings {
    pub is_first_generation: bool,
    /// From 1 to 255. Larger elements are taken as bytes.
    pub element_size: usize,
    pub level: u32,
    /// The first generation has only the shuffles.
    pub transform: Transform,
    pub compressor: Compressor,
}

impl Settings {
    /// Higher levels get longer blocks.
    pub fn preferred_block_len(&self, len: usize) -> usize {
        let size = self.element_size;
        let is_thorough = matches!(self.compressor, Compressor::Lz4Hc | Compressor::Zlib | Compressor::Zstd);
        let stream_len =
            (32 << 10) << (self.level / 2).max(if is_thorough { self.level.clamp(1, 4) - 1 } else { 0 });
        (stream_len * if can_split(size, len) { size } else { 2 }).min(1 << 20)
    }

    /// The nearest to `wanted` that suits `len` bytes. A multiple of 8 elements is what the bit shuffle works on.
    pub fn block_len(&self, wanted: usize, len: usize) -> usize {
        let (size, wanted) = (self.element_size, wanted.min(len));
        let unit =
            if self.transform == Transform::BitShuffle && wanted >= 8 * size { 8 * size } else { size };
        if wanted >= unit { wanted - wanted % unit } else { wanted.max(1) }
    }

    /// What the second generation adds to a header: six transforms, the compressor, and their settings.
    pub fn extension(&self) -> [u8; HEADER_LEN] {
        let mut extension = [0; HEADER_LEN];
        extension[5..7].copy_from_slice(&[self.transform as u8, self.compressor as u8]);
        extension
    }

    fn flags(&self) -> Flags {
        let transform = match (self.is_first_generation, self.transform) {
            (true, Transform::Shuffle) => Flags::SHUFFLE,
            (true, Transform::BitShuffle) => Flags::BIT_SHUFFLE,
            (true, _) => Flags::empty(),
            (false, Transform::Delta) => Flags::EXTENDED | Flags::DELTA,
            (false, _) => Flags::EXTENDED,
        };
        transform | Flags::from_bits_retain(self.compressor.format() << 5)
    }

    /// Whether each byte of the elements gets a stream. With Zstandard, only shuffled planes gain, from a code each.
    /// The first generation has no short form for a constant plane, which makes regular data larger.
    fn splits(&self, block_len: usize) -> bool {
        let gains = self.compressor != Compressor::Zstd
            || !self.is_first_generation
                && matches!(self.transform, Transform::Shuffle | Transform::ByteDelta);
        gains && can_split(self.element_size, block_len)
    }

    /// Appends a chunk.
    pub fn compress(&self, input: &[u8], block_len: usize, out: &mut Vec<u8>) -> Result<()> {
        if input.len() > MAX_LEN {
            return Err(invalid!("it cannot hold a chunk of {} bytes", input.len()));
        }
        let (size, mut flags, start) = (self.element_size, self.flags(), out.len());
        let is_split = self.splits(block_len);
        flags.set(Flags::UNSPLIT, !is_split);

        reserve(out, input.len() + block_len / 4 + 1024)?;
        grow(out, HEADER_LEN)?;
        if !self.is_first_generation {
            out.extend(self.extension());
        }
        let body = out.len();
        if self.level > 0 {
            self.write_blocks(input, block_len, is_split, start, out)?;
        }
        if self.level == 0 || out.len() >= body + input.len() {
            flags |= Flags::STORED;
            out.truncate(body);
            out.extend_from_slice(input);
        }
        let version = if self.is_first_generation { VERSION } else { SECOND_GENERATION };
        let lens = [input.len(), block_len, out.len() - start].map(|len| (len as u32).to_le_bytes());
        out[start..][..4].copy_from_slice(&[version, STREAM_VERSION, flags.bits(), size as u8]);
        out[start..][4..HEADER_LEN].copy_from_slice(lens.as_flattened());
        Ok(())
    }

    /// Appends where each block starts, counted from `origin`, and the blocks.
    fn write_blocks(
        &self,
        input: &[u8],
        block_len: usize,
        is_split: bool,
        origin: usize,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let starts = out.len();
        let mut start = starts + grow(out, 4 * input.len().div_ceil(block_len))?.len();
        let streams_in =
            |block: &[u8]| if is_split && block.len() == block_len { self.element_size } else { 1 };
        spread(input.len(), block_len, out, |range, out| {
            self.write_streams(input, range, block_len, streams_in, out)
        })?;
        for (index, block) in input.chunks(block_len).enumerate() {
            out[starts + 4 * index..][..4].copy_from_slice(&((start - origin) as u32).to_le_bytes());
            for _ in 0..streams_in(block) {
                let len = out[start..].first_chunk().map_or(0, |len| i32::from_le_bytes(*len));
                start += 4 + usize::try_from(len).unwrap_or(1);
            }
        }
        Ok(())
    }

    fn write_streams(
        &self,
        input: &[u8],
        range: Range<usize>,
        block_len: usize,
        streams_in: impl Fn(&[u8]) -> usize,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let (mut buffer, mut scratch) = (spare(block_len), Vec::new());
        for start in range.clone().step_by(block_len) {
            let block = &input[start..range.end.min(start + block_len)];
            let block = self.transformed(block, &input[..start], &mut scratch, &mut buffer)?;
            block
                .chunks(block.len() / streams_in(block))
                .try_for_each(|stream| self.write_stream(stream, out))?;
        }
        recycle(buffer);
        Ok(())
    }

    fn transformed<'a>(
        &self,
        block: &'a [u8],
        earlier_blocks: &[u8],
        scratch: &mut Vec<u8>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        let size = self.element_size;
        buffer.clear();
        reserve(buffer, block.len())?;
        match self.transform {
            Transform::Shuffle if size > 1 => rearrange(block, size, Direction::ToPlanes, buffer)?,
            Transform::BitShuffle if !self.is_first_generation || (block.len() / size).is_multiple_of(8) => {
                rearrange_bits(block, size, Direction::ToPlanes, scratch, buffer)?;
            }
            Transform::Delta => {
                let word = delta_word(size);
                let (skipped, others) =
                    if earlier_blocks.is_empty() { (word, block) } else { (0, earlier_blocks) };
                buffer.extend_from_slice(block);
                let words = buffer[..block.len() / word * word].iter_mut().skip(skipped);
                words.zip(others).for_each(|(byte, other)| *byte ^= other);
            }
            Transform::ByteDelta => {
                buffer.extend_from_slice(block);
                let plane_len = (block.len() / size).max(1);
                for (plane, old) in buffer.chunks_exact_mut(plane_len).zip(block.chunks(plane_len)).take(size)
                {
                    plane[1..]
                        .iter_mut()
                        .zip(old)
                        .for_each(|(byte, before)| *byte = byte.wrapping_sub(*before));
                }
            }
            _ => return Ok(block),
        }
        Ok(buffer)
    }

    /// In the second generation, a run of one byte has that in place of a length, negated.
    fn write_stream(&self, stream: &[u8], out: &mut Vec<u8>) -> Result<()> {
        if !self.is_first_generation && stream[1..] == stream[..stream.len() - 1] {
            out.extend((-i32::from(stream[0])).to_le_bytes());
            out.extend((stream[0] > 0).then_some(1));
            return Ok(());
        }
        let compress = |stream: &[u8], out: &mut Vec<u8>| self.compressor.compress(stream, self.level, out);
        with_len_prefix(u32::to_le_bytes, out, |out| or_stored(stream, out, compress))
    }
}
