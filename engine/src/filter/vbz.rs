//! Filter 32020: Oxford Nanopore's VBZ.
//!
//! A chunk is its length and then its integers: as differences in zigzag order, packed as StreamVByte, and
//! compressed by Zstandard. Each of the three is optional.

use super::buffer::{claimed_len, recycle, reserve, spare};
use super::codec::to_param;
use super::{ChunkInfo, Codec, Decoded, Encoded, zstd};
use crate::Result;
use crate::format::Decoder;

pub(super) struct Vbz;

struct Options {
    /// `None` leaves the bytes as they are.
    packing: Option<Packing>,
    /// Zero leaves them uncompressed.
    level: i32,
}

impl Options {
    fn parse(params: &[u32]) -> Result<Self> {
        let [version, size, takes_differences, ref level @ ..] = *params else {
            return Err(invalid!("it needs a version, a size of integer, and whether to take differences"));
        };
        let widths = match (version, size) {
            (1, 1) => [0, 4, 8, 16],
            (0 | 1, 0 | 1 | 2 | 4) => [8, 16, 24, 32],
            (0 | 1, _) => return Err(invalid!("its integers have 1, 2 or 4 bytes, not {size}")),
            _ => return Err(unsupported!("version {version} is unknown")),
        };
        let packing = Packing { size: size as usize, takes_differences: takes_differences != 0, widths };
        Ok(Self {
            packing: (size > 0).then_some(packing),
            level: level.first().map_or(1, |level| level.cast_signed()),
        })
    }
}

/// StreamVByte: a key of two bits for each integer, and then the low bits of each.
struct Packing {
    size: usize,
    takes_differences: bool,
    /// The bits that each key stands for.
    widths: [usize; 4],
}

impl Packing {
    fn count(&self, len: usize) -> Option<usize> {
        len.is_multiple_of(self.size).then_some(len / self.size)
    }

    fn max_packed_len(&self, len: usize) -> usize {
        (len / self.size).saturating_mul(4).saturating_add((len / self.size).div_ceil(4))
    }

    fn pack(&self, input: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let count = self.count(input.len()).ok_or_else(|| invalid!("the chunk ends inside an integer"))?;
        reserve(out, self.max_packed_len(input.len()))?;
        let (keys_at, spare_bits) = (out.len(), 32 - 8 * self.size);
        out.resize(keys_at + count.div_ceil(4), 0);
        let (mut previous, mut waiting, mut waiting_bits) = (0, 0_u64, 0);
        for (index, integer) in input.chunks_exact(self.size).enumerate() {
            let mut value = crate::format::uint(integer) as u32;
            if self.takes_differences {
                // It wraps at the integer's own width, since the C filter's quickest decoder drops the rest.
                let difference = value.wrapping_sub(std::mem::replace(&mut previous, value));
                let difference = (difference << spare_bits).cast_signed() >> spare_bits;
                value = (difference << 1 ^ difference >> 31).cast_unsigned();
            }
            let key = self.widths.iter().position(|width| u64::from(value) >> width == 0).unwrap_or(3);
            out[keys_at + index / 4] |= (key as u8) << (index % 4 * 2);
            waiting |= u64::from(value) << waiting_bits;
            waiting_bits += self.widths[key];
            out.extend_from_slice(&waiting.to_le_bytes()[..waiting_bits / 8]);
            (waiting, waiting_bits) = (waiting >> (waiting_bits / 8 * 8), waiting_bits % 8);
        }
        out.extend((waiting_bits > 0).then_some(waiting as u8));
        Ok(())
    }

    fn unpack<const SIZE: usize>(&self, packed: &[u8], len: usize, out: &mut Vec<u8>) -> Result<()> {
        let count = self.count(len).ok_or_else(|| corrupt!("it ends inside an integer"))?;
        let mut data = Decoder::new(packed);
        let (keys, data) = (data.take(count.div_ceil(4))?, data.rest());
        let (mut previous, mut bit) = (0_u32, 0);
        reserve(out, len)?;
        for index in 0..count {
            let width = self.widths[usize::from(keys[index / 4] >> (index % 4 * 2) & 3)];
            let rest = data.get(bit / 8..).unwrap_or_default();
            let word =
                rest.first_chunk().map_or_else(|| crate::format::uint(rest), |it| u64::from_le_bytes(*it));
            let mut value = (word >> (bit % 8) & ((1 << width) - 1)) as u32;
            bit += width;
            if self.takes_differences {
                value = previous.wrapping_add(value >> 1 ^ (value & 1).wrapping_neg());
                previous = value;
            }
            out.extend_from_slice(&value.to_le_bytes()[..SIZE]);
        }
        if bit.div_ceil(8) != data.len() {
            return Err(corrupt!("its integers take {} bytes, and it has {}", bit.div_ceil(8), data.len()));
        }
        Ok(())
    }
}

impl Codec for Vbz {
    fn id(&self) -> u16 {
        32020
    }

    fn name(&self) -> &str {
        "vbz"
    }

    fn decode(&self, params: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        let (Options { packing, level }, mut input) = (Options::parse(params)?, Decoder::new(input));
        let len = claimed_len(input.u32()?, limit)?;
        let packed_limit = packing.as_ref().map_or(len, |packing| packing.max_packed_len(len));
        let (mut packed, mut buffer) = (input.rest(), spare(packed_limit));
        if level != 0 {
            zstd::decompress(packed, packed_limit, &mut buffer)?;
            packed = &buffer;
        }
        match packing {
            Some(packing @ Packing { size: 1, .. }) => packing.unpack::<1>(packed, len, out)?,
            Some(packing @ Packing { size: 2, .. }) => packing.unpack::<2>(packed, len, out)?,
            Some(packing) => packing.unpack::<4>(packed, len, out)?,
            None if packed.len() == len => out.extend_from_slice(packed),
            None => return Err(corrupt!("it holds {} of its {len} bytes", packed.len())),
        }
        recycle(buffer);
        Ok(Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        let (Options { packing, level }, mut packed) = (Options::parse(params)?, Vec::new());
        out.extend_from_slice(&to_param(input.len(), "the chunk's size")?.to_le_bytes());
        let input = match packing {
            Some(packing) => packing.pack(input, &mut packed).map(|()| &packed[..])?,
            None => input,
        };
        if level == 0 {
            out.extend_from_slice(input)
        } else {
            zstd::compress(input, level, out)?
        }
        Ok(Encoded::Output)
    }

    fn set_local(&self, params: &mut Vec<u32>, _: &ChunkInfo<'_>) -> Result<bool> {
        Options::parse(params).map(|_| true)
    }

    /// The C filter widens a negative byte to four.
    fn max_encoded_len(&self, _: &[u32], len: usize) -> usize {
        len.saturating_mul(5).saturating_add(4096)
    }
}
