//! Filter 4: szip, which is the adaptive Rice coding of CCSDS 121.0-B.
//!
//! A chunk is cut into scanlines of samples. Each is padded to whole blocks and coded by itself. Samples of
//! 32 and 64 bits are first shuffled, and then coded as bytes.

mod decode;
mod encode;

use super::bits::{BitReader, BitWriter};
use super::buffer::{claimed_len, recycle, reserve, spare};
use super::codec::to_param;
use super::shuffle::{Direction, rearrange};
use super::{ChunkInfo, Codec, Decoded, Encoded};
use crate::Result;
use crate::format::Decoder;
use crate::format::datatype::{Bits, Class, Order, Type};

pub(super) struct Szip;

const LITTLE_ENDIAN: u32 = 8;
const BIG_ENDIAN: u32 = 16;
const NEAREST_NEIGHBOR: u32 = 32;
const MAX_BLOCK_LEN: u32 = 32;
const MAX_BLOCKS_PER_LINE: u32 = 128;
/// A run of zero blocks does not cross a multiple of this many blocks.
const SEGMENT_BLOCKS: usize = 64;
/// In place of the length of a run of zero blocks: it goes to the end of the segment or line.
const REST_OF_SEGMENT: u32 = 4;

/// How the samples of a line are coded.
struct Coding {
    sample_bits: u32,
    block_len: usize,
    /// Whether each sample is coded as its distance from the one before. The first is then sent whole.
    predicts: bool,
}

impl Coding {
    /// The width of the number that says which code a block has.
    fn option_bits(&self) -> u32 {
        match self.sample_bits {
            ..=8 => 3,
            9..=16 => 4,
            _ => 5,
        }
    }

    /// The option of a block that is not coded at all.
    fn uncoded_option(&self) -> u32 {
        (1 << self.option_bits()) - 1
    }

    fn max_sample(&self) -> u32 {
        u32::MAX >> (32 - self.sample_bits)
    }
}

struct Settings {
    coding: Coding,
    line_len: usize,
    sample_size: usize,
    big_endian: bool,
    /// The size of the words that are shuffled into bytes first, or 1.
    word_size: usize,
}

fn is_block_len(len: u32) -> bool {
    (2..=MAX_BLOCK_LEN).contains(&len) && len.is_multiple_of(2)
}

impl Settings {
    fn new(params: &[u32]) -> Result<Self> {
        let &[options, block_len, bits @ (1..=32 | 64), line_len @ 1..=0x10000] = params else {
            return Err(corrupt!("its parameters {params:?} are impossible"));
        };
        if !is_block_len(block_len) {
            return Err(corrupt!("a block cannot have {block_len} pixels"));
        }
        let (sample_bits, word_size) = if bits >= 32 { (8, bits as usize / 8) } else { (bits, 1) };
        let predicts = options & NEAREST_NEIGHBOR != 0;
        Ok(Self {
            coding: Coding { sample_bits, block_len: block_len as usize, predicts },
            line_len: line_len as usize,
            sample_size: sample_bits.div_ceil(8).next_power_of_two() as usize,
            big_endian: options & BIG_ENDIAN != 0,
            word_size,
        })
    }

    fn padded_line_len(&self) -> usize {
        self.line_len.next_multiple_of(self.coding.block_len)
    }

    fn check_whole(&self, len: usize) -> Result<()> {
        if len.is_multiple_of(self.sample_size * self.word_size) {
            return Ok(());
        }
        Err(corrupt!("{len} bytes are not a whole number of samples"))
    }

    fn load(&self, bytes: &[u8], samples: &mut Vec<u32>) {
        let append = |sample: u32, &byte: &u8| sample << 8 | u32::from(byte);
        let words = bytes.chunks_exact(self.sample_size);
        match (self.sample_size, self.big_endian) {
            (1, _) => samples.extend(bytes.iter().map(|&byte| u32::from(byte))),
            (_, true) => samples.extend(words.map(|word| word.iter().fold(0, append))),
            (_, false) => samples.extend(words.map(|word| word.iter().rfold(0, append))),
        }
    }

    fn store(&self, samples: &[u32], out: &mut Vec<u8>) {
        let samples = samples.iter().copied();
        match (self.sample_size, self.big_endian) {
            (1, _) => out.extend(samples.map(|sample| sample as u8)),
            (2, true) => out.extend(samples.flat_map(|sample| (sample as u16).to_be_bytes())),
            (2, false) => out.extend(samples.flat_map(|sample| (sample as u16).to_le_bytes())),
            (_, true) => out.extend(samples.flat_map(u32::to_be_bytes)),
            (_, false) => out.extend(samples.flat_map(u32::to_le_bytes)),
        }
    }

    fn decode_lines(&self, stream: &[u8], len: usize, out: &mut Vec<u8>) -> Result<()> {
        reserve(out, len)?;
        let mut reader = BitReader::new(stream);
        let mut line = vec![0; self.padded_line_len()];
        while out.len() < len {
            let wanted = self.line_len.min((len - out.len()) / self.sample_size);
            decode::line(&self.coding, &mut reader, &mut line, wanted)?;
            self.store(&line[..wanted], out);
        }
        Ok(())
    }

    fn encode_lines(&self, input: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let mut writer = BitWriter::new(out);
        let mut line = Vec::with_capacity(self.padded_line_len());
        for bytes in input.chunks(self.line_len * self.sample_size) {
            line.clear();
            self.load(bytes, &mut line);
            if line.iter().fold(0, |bits, sample| bits | sample) > self.coding.max_sample() {
                return Err(invalid!("a value has more than {} bits", self.coding.sample_bits));
            }
            let cheapest = line.last().copied().filter(|_| self.coding.predicts).unwrap_or(0);
            line.resize(self.padded_line_len(), cheapest);
            encode::line(&self.coding, &mut line, &mut writer);
        }
        writer.finish();
        Ok(())
    }
}

/// The bits of a number, or of those that an enum or an array is made of.
fn number_bits(ty: &Type) -> Option<Bits> {
    match &ty.class {
        Class::Enum { base, .. } | Class::Array { base, .. } | Class::Complex(base) => number_bits(base),
        _ => ty.bits().filter(|bits| bits.order != Order::Vax),
    }
}

impl Codec for Szip {
    fn id(&self) -> u16 {
        4
    }

    fn name(&self) -> &str {
        "szip"
    }

    fn decode(&self, params: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        let settings = Settings::new(params)?;
        let mut stream = Decoder::new(input);
        let len = claimed_len(stream.u32()?, limit)?;
        settings.check_whole(len)?;
        if settings.word_size == 1 {
            settings.decode_lines(stream.rest(), len, out)?;
        } else {
            let mut planes = spare(len);
            settings.decode_lines(stream.rest(), len, &mut planes)?;
            rearrange(&planes, settings.word_size, Direction::ToElements, out)?;
            recycle(planes);
        }
        Ok(Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        let settings = Settings::new(params)?;
        settings.check_whole(input.len())?;
        reserve(out, input.len() + input.len() / 8)?;
        out.extend(to_param(input.len(), "the chunk's size")?.to_le_bytes());
        if settings.word_size == 1 {
            settings.encode_lines(input, out)?;
        } else {
            let mut planes = spare(input.len());
            rearrange(input, settings.word_size, Direction::ToPlanes, &mut planes)?;
            settings.encode_lines(&planes, out)?;
            recycle(planes);
        }
        Ok(Encoded::OutputIfShorter)
    }

    fn set_local(&self, params: &mut Vec<u32>, chunk: &ChunkInfo<'_>) -> Result<bool> {
        params.truncate(2);
        let &[options, block_len] = params.as_slice() else {
            return Err(invalid!("it takes an option mask and the pixels per block"));
        };
        if !is_block_len(block_len) {
            return Err(invalid!("the pixels per block must be even and from 2 to 32, not {block_len}"));
        }
        let Some(bits) = number_bits(chunk.ty).filter(|_| matches!(chunk.element_size(), 1..=4 | 8)) else {
            return Ok(false);
        };
        let precision =
            if bits.offset == 0 { bits.precision.into() } else { 8 * chunk.element_size() as u32 };
        let precision = if precision > 24 { precision.next_power_of_two() } else { precision };

        let row_len = chunk.shape().last().copied().filter(|&len| len >= block_len.into());
        let line_len = row_len.unwrap_or(chunk.element_count());
        if line_len < block_len.into() {
            return Err(invalid!("a block of {block_len} pixels is larger than the chunk's {line_len}"));
        }
        let line_len = line_len.min((block_len * MAX_BLOCKS_PER_LINE).into()) as u32;
        let order = if bits.order == Order::Big { BIG_ENDIAN } else { LITTLE_ENDIAN };
        *params = vec![options & !(LITTLE_ENDIAN | BIG_ENDIAN) | order, block_len, precision, line_len];
        Ok(true)
    }

    fn max_encoded_len(&self, _: &[u32], len: usize) -> usize {
        // Padding nearly doubles a line, and the smallest block takes 19 bits for 16.
        len.saturating_mul(3).saturating_add(32 << 10)
    }
}
