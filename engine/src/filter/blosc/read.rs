//! Reading a Blosc chunk, of either generation.

use std::ops::Range;

use super::compressor::Compressor;
use super::{Flags, HEADER_LEN, VERSION, can_split, delta_word};
use crate::Result;
use crate::filter::bit_planes::rearrange_bits;
use crate::filter::blocks::exactly;
use crate::filter::buffer::{claimed_len, grow, recycle, reserve, spare};
use crate::filter::shuffle::{Direction, rearrange};
use crate::filter::spread::spread;
use crate::format::Decoder;

const NEWEST_VERSION: u8 = 6;

// Transforms, by their numbers in Blosc2.
const NONE: u8 = 0;
const SHUFFLE: u8 = 1;
const BIT_SHUFFLE: u8 = 2;
const DELTA: u8 = 3;
const TRUNCATE_PRECISION: u8 = 4;
const FIRST_BYTE_DELTA: u8 = 34;
const BYTE_DELTA: u8 = 35;
const TRUNCATE_INTEGERS: u8 = 36;

// Chunks that are one value throughout.
const ZEROS: u8 = 1;
const NANS: u8 = 2;
const REPEATED: u8 = 3;
const UNINITIALIZED: u8 = 4;

struct Header {
    is_first_generation: bool,
    flags: Flags,
    element_size: usize,
    frame_element_size: usize,
    block_len: usize,
    /// In the order of undoing them, each with its setting.
    transforms: Vec<(u8, u8)>,
}

/// Appends the contents of the chunk at the start of `input`, which must be at most `limit` bytes.
pub(in crate::filter) fn decompress(input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<()> {
    decompress_in_frame(input, None, limit, out)
}

/// The same for a chunk whose frame may know the size of an element better: a chunk has one byte for that.
pub(in crate::filter) fn decompress_in_frame(
    input: &[u8],
    frame_element_size: Option<usize>,
    limit: usize,
    out: &mut Vec<u8>,
) -> Result<()> {
    let mut fields = Decoder::new(input);
    let [version, _, flags, element_size] = fields.array()?;
    if !(1..=NEWEST_VERSION).contains(&version) || element_size == 0 {
        return Err(corrupt!("the chunk does not start with a Blosc header that is known"));
    }
    let len = claimed_len(fields.u32()?, limit)?;
    let block_len = fields.u32()? as usize;
    let chunk = Decoder::new(input).take(fields.u32()? as usize)?;
    let mut body = Decoder::new(chunk);
    body.take(HEADER_LEN)?;

    let (flags, element_size) = (Flags::from_bits_retain(flags), usize::from(element_size));
    let is_first_generation = version <= VERSION;
    let transforms = if !is_first_generation && flags.contains(Flags::EXTENDED) {
        let extension = body.array::<16>()?;
        let (more_flags, most_flags) = (extension[15], extension[14]);
        if more_flags >> 4 & 7 != 0 {
            return repeat_special(more_flags >> 4 & 7, element_size, body.rest(), len, out);
        }
        if more_flags & 0x8b != 0 || most_flags & 1 != 0 {
            return Err(unsupported!("the chunk has a dictionary, blocks of varying length or the like"));
        }
        let slots = (0..6).rev().map(|slot| (extension[slot], extension[8 + slot]));
        slots
            .filter(|&(transform, _)| !matches!(transform, NONE | TRUNCATE_PRECISION | TRUNCATE_INTEGERS))
            .collect()
    } else {
        let by_flag = [(Flags::SHUFFLE, SHUFFLE), (Flags::BIT_SHUFFLE, BIT_SHUFFLE), (Flags::DELTA, DELTA)];
        by_flag
            .into_iter()
            .filter(|&(flag, _)| flags.contains(flag))
            .map(|(_, transform)| (transform, 0))
            .collect()
    };

    reserve(out, len)?;
    if flags.contains(Flags::STORED) {
        out.extend_from_slice(body.take(len)?);
        return Ok(());
    }
    if block_len == 0 {
        return Err(corrupt!("its blocks have no size"));
    }
    let frame_element_size = frame_element_size.filter(|&size| size > 0).unwrap_or(element_size);
    let header =
        Header { is_first_generation, flags, element_size, frame_element_size, block_len, transforms };
    let starts = body.rest();
    if header.transforms.iter().any(|&(transform, _)| transform == DELTA) {
        // Each block needs the first.
        return header.read_blocks(chunk, starts, 0..len, out);
    }
    spread(len, block_len, out, |range, out| header.read_blocks(chunk, starts, range, out))
}

/// Appends `len` bytes of one value, which `stored` holds unless `kind` says what it is.
pub(in crate::filter) fn repeat_special(
    kind: u8,
    size: usize,
    stored: &[u8],
    len: usize,
    out: &mut Vec<u8>,
) -> Result<()> {
    let value = match (kind, size) {
        (ZEROS | UNINITIALIZED, _) => return grow(out, len).map(drop),
        (NANS, 4) => &f32::NAN.to_le_bytes()[..],
        (NANS, 8) => &f64::NAN.to_le_bytes()[..],
        (REPEATED, _) if !stored.is_empty() => stored,
        _ => return Err(corrupt!("the chunk repeats a value of unknown kind {kind}")),
    };
    reserve(out, len)?;
    out.extend(value.iter().cycle().take(len));
    Ok(())
}

impl Header {
    fn read_blocks(&self, chunk: &[u8], starts: &[u8], range: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
        let (first_block, mut starts) = (out.len(), Decoder::new(starts));
        starts.take(range.start / self.block_len * 4)?;
        let (mut block, mut other, mut scratch) = (spare(self.block_len), Vec::new(), Vec::new());
        for offset in range.clone().step_by(self.block_len) {
            let mut streams = Decoder::new(chunk);
            streams.take(starts.u32()? as usize)?;
            let block_len = self.block_len.min(range.end - offset);
            if self.transforms.is_empty() {
                self.read_streams(streams, block_len, out)?;
                continue;
            }
            block.clear();
            reserve(&mut block, block_len)?;
            self.read_streams(streams, block_len, &mut block)?;
            for (index, &(transform, setting)) in self.transforms.iter().enumerate() {
                match (transform, usize::from(setting)) {
                    (DELTA, _) => undo_delta(&mut block, &out[first_block..], self.element_size),
                    (FIRST_BYTE_DELTA | BYTE_DELTA, planes) => {
                        let planes = if planes == 0 { self.frame_element_size } else { planes };
                        undo_byte_delta(&mut block, planes, transform == FIRST_BYTE_DELTA);
                    }
                    _ => {}
                }
                let is_last = index + 1 == self.transforms.len();
                other.clear();
                self.unshuffle(
                    transform,
                    setting,
                    &block,
                    &mut scratch,
                    if is_last { out } else { &mut other },
                )?;
                if !is_last {
                    std::mem::swap(&mut block, &mut other);
                }
            }
        }
        recycle(block);
        Ok(())
    }

    /// Appends the `len` bytes of a block, which is one stream or one for each byte of an element.
    fn read_streams(&self, mut streams: Decoder<'_>, len: usize, out: &mut Vec<u8>) -> Result<()> {
        let is_split = !self.flags.contains(Flags::UNSPLIT)
            && len == self.block_len
            && (!self.is_first_generation || can_split(self.element_size, len));
        let count = if is_split { self.element_size } else { 1 };
        if !len.is_multiple_of(count) {
            return Err(corrupt!("a block of {len} bytes cannot be split in {count}"));
        }
        let len = len / count;
        for _ in 0..count {
            match i32::from_le_bytes(streams.array()?) {
                0 if !self.is_first_generation => out.resize(out.len() + len, 0),
                byte @ -255..0 if !self.is_first_generation && streams.take(1)?[0] & 1 == 1 => {
                    out.resize(out.len() + len, byte.unsigned_abs() as u8);
                }
                stored_len @ 1.. if stored_len as usize == len => out.extend_from_slice(streams.take(len)?),
                stored_len @ 1.. => {
                    let stream = streams.take(stored_len as usize)?;
                    let compressor = Compressor::from_header(self.flags.bits() >> 5)?;
                    exactly(len, out, |out| compressor.decompress(stream, len, out))?;
                }
                stored_len => return Err(corrupt!("a stream cannot have {stored_len} bytes")),
            }
        }
        Ok(())
    }

    /// Appends `block` with one of the shuffles undone, or unchanged after a delta.
    fn unshuffle(
        &self,
        transform: u8,
        setting: u8,
        block: &[u8],
        scratch: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let size = self.element_size;
        match transform {
            SHUFFLE => {
                rearrange(block, if setting == 0 { size } else { setting.into() }, Direction::ToElements, out)
            }
            BIT_SHUFFLE if !self.is_first_generation || (block.len() / size).is_multiple_of(8) => {
                rearrange_bits(block, size, Direction::ToElements, scratch, out)
            }
            BIT_SHUFFLE | DELTA | FIRST_BYTE_DELTA | BYTE_DELTA => {
                out.extend_from_slice(block);
                Ok(())
            }
            _ => Err(unsupported!("the chunk needs Blosc's filter plugin {transform}")),
        }
    }
}

/// The first block is XORed with itself, one word back. The others are XORed with the first.
fn undo_delta(block: &mut [u8], earlier_blocks: &[u8], element_size: usize) {
    let word = delta_word(element_size);
    let len = block.len() / word * word;
    if earlier_blocks.is_empty() {
        (word..len).for_each(|index| block[index] ^= block[index - word]);
    } else {
        block[..len].iter_mut().zip(earlier_blocks).for_each(|(byte, first)| *byte ^= first);
    }
}

/// Each byte of a plane is its difference from the one before. The first version of this transform starts
/// anew after a plane's last whole 16 bytes.
fn undo_byte_delta(block: &mut [u8], planes: usize, restarts: bool) {
    let plane_len = block.len() / planes;
    for plane in block.chunks_exact_mut(plane_len.max(1)).take(if plane_len == 0 { 0 } else { planes }) {
        let (most, rest) = plane.split_at_mut(if restarts { plane_len / 16 * 16 } else { plane_len });
        for run in [most, rest] {
            (1..run.len()).for_each(|index| run[index] = run[index].wrapping_add(run[index - 1]));
        }
    }
}

/// c-blosc2 2.9.3 wrote this chunk. Builds of it without SIMD, such as hdf5plugin's, misread it.
#[test]
fn the_first_byte_delta_starts_anew_in_each_plane() {
    let chunk = b"\x05\x01\x25\x02\x96\x01\0\0\x96\x01\0\0\x54\0\0\0\x01\x22\0\0\0\0\x01\0\0\x02\0\0\0\0\0\0\
        \x24\0\0\0\x12\0\0\0\x2f\x64\x01\x01\0\xab\xb0\x24\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\
        \x16\0\0\0\x1f\0\x01\0\x88\x1f\x01\x9c\0\x10\xb0\x01\0\0\0\0\0\0\0\0\0\0";
    let mut out = Vec::new();
    decompress(chunk, 406, &mut out).unwrap();
    assert_eq!(out, Vec::from_iter((100..303).flat_map(u16::to_le_bytes)));
}
