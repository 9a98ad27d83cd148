//! Filter 6: each number as its distance from the chunk's least, in as few bits as that takes.
//!
//! If the dataset has a fill value, the code with all bits set stands for it.

mod number;

use self::number::{Decimals, Integers, Scaling};
use super::bits::{BitReader, BitWriter};
use super::buffer::{claimed_len, grow, reserve};
use super::codec::to_param;
use super::{ChunkInfo, Codec, Decoded, ElementClass, Encoded};
use crate::Result;
use crate::format::Decoder;
use crate::format::datatype::Order;

pub(super) struct ScaleOffset;

const DECIMAL_SCALING: u32 = 0;
const INTEGER_SCALING: u32 = 2;
const PARAM_COUNT: usize = 20;
/// The width of a code, the width of the least number, and 16 bytes for that number.
const HEADER_LEN: usize = 21;

struct Settings {
    is_float: bool,
    /// Decimal places for floats. For integers the bits to keep, or 0 for as many as are needed.
    factor: i32,
    count: u64,
    size: usize,
    signed: bool,
    big_endian: bool,
    fill: Option<u64>,
}

/// Calls a generic method with the settings' scaling and element size.
macro_rules! with_scaling {
    ($settings:ident.$method:ident($($argument:expr),*)) => {{
        let integers = Integers { bits: $settings.bits(), signed: $settings.signed };
        match ($settings.is_float, $settings.size) {
            (true, 4) => $settings.$method::<4>(&Decimals::<f32>::new($settings.factor), $($argument),*),
            (true, _) => $settings.$method::<8>(&Decimals::<f64>::new($settings.factor), $($argument),*),
            (false, 1) => $settings.$method::<1>(&integers, $($argument),*),
            (false, 2) => $settings.$method::<2>(&integers, $($argument),*),
            (false, 4) => $settings.$method::<4>(&integers, $($argument),*),
            (false, _) => $settings.$method::<8>(&integers, $($argument),*),
        }
    }};
}

/// Of a longer number, the low 8 bytes.
#[inline(always)]
fn load(bytes: &[u8], big_endian: bool) -> u64 {
    let (mut word, len) = ([0; 8], bytes.len().min(8));
    if big_endian {
        word[8 - len..].copy_from_slice(&bytes[bytes.len() - len..]);
        u64::from_be_bytes(word)
    } else {
        word[..len].copy_from_slice(&bytes[..len]);
        u64::from_le_bytes(word)
    }
}

fn all_ones(bits: u32) -> u64 {
    u64::MAX.checked_shr(64 - bits).unwrap_or(0)
}

impl Settings {
    fn new(params: &[u32]) -> Result<Self> {
        let Ok(&[scaling, factor, count, class, size, sign, order, has_fill, fill_low, fill_high, ..]) =
            <&[u32; PARAM_COUNT]>::try_from(params)
        else {
            return Err(corrupt!("it has {} parameters in place of {PARAM_COUNT}", params.len()));
        };
        let factor = factor.cast_signed();
        match (class, scaling, size) {
            (0, INTEGER_SCALING, 1 | 2 | 4 | 8) if factor <= 8 * size.cast_signed() => {}
            (0, INTEGER_SCALING, 1 | 2 | 4 | 8) => {
                return Err(invalid!("it cannot keep {factor} bits of {size} bytes"));
            }
            (1, DECIMAL_SCALING, 4 | 8) => {}
            (0, INTEGER_SCALING, _) | (1, DECIMAL_SCALING, _) => {
                return Err(unsupported!("it cannot scale numbers of {size} bytes"));
            }
            _ => {
                return Err(invalid!("it takes integer scaling for integers and decimal scaling for floats"));
            }
        }
        Ok(Self {
            is_float: class == 1,
            factor,
            count: count.into(),
            size: size as usize,
            signed: sign == 1,
            big_endian: order == 1,
            fill: (has_fill == 1)
                .then(|| (u64::from(fill_high) << 32 | u64::from(fill_low)) & all_ones(8 * size)),
        })
    }

    fn bits(&self) -> u32 {
        8 * self.size as u32
    }

    /// The width of a code, if the user has chosen it.
    fn fixed_width(&self) -> Option<u32> {
        (!self.is_float && self.factor > 0).then_some(self.factor.cast_unsigned())
    }

    /// Copies numbers between the dataset's byte order and little-endian, which is how they are stored
    /// when no code would be narrower.
    fn copy_whole(&self, numbers: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let copy = grow(out, numbers.len())?;
        copy.copy_from_slice(numbers);
        if self.big_endian {
            copy.chunks_exact_mut(self.size).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    fn pack<const SIZE: usize>(&self, scaling: &impl Scaling, input: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let numbers = || input.as_chunks::<SIZE>().0.iter().map(|bytes| load(bytes, self.big_endian));
        let is_fill = |number| self.fill.is_some_and(|fill| scaling.is_near(number, fill));
        let (least, largest) =
            scaling.range(numbers().filter(|&number| !is_fill(number))).unwrap_or((0, u64::MAX));
        let needed = u64::BITS - largest.saturating_add(self.fill.is_some().into()).leading_zeros();
        let width = self.fixed_width().unwrap_or(needed).min(self.bits());

        reserve(out, HEADER_LEN + input.len())?;
        out.extend(width.to_le_bytes());
        out.push(8);
        out.extend(u128::from(least).to_le_bytes());
        if width == self.bits() {
            return self.copy_whole(input, out);
        }
        let mut writer = BitWriter::new(out);
        for number in numbers() {
            writer.write_wide(if is_fill(number) { u64::MAX } else { scaling.code(number, least) }, width);
        }
        writer.finish_with_padding();
        Ok(())
    }

    fn unpack<const SIZE: usize>(
        &self,
        scaling: &impl Scaling,
        (width, least): (u32, u64),
        codes: &[u8],
        out: &mut [u8],
    ) {
        let mut reader = BitReader::new(codes);
        let fill_code = all_ones(width);
        for bytes in out.as_chunks_mut::<SIZE>().0 {
            let code = reader.read_wide(width);
            let number =
                self.fill.filter(|_| code == fill_code).unwrap_or_else(|| scaling.number(code, least));
            bytes.copy_from_slice(&number.to_le_bytes()[..SIZE]);
            if self.big_endian {
                bytes.reverse();
            }
        }
    }
}

impl Codec for ScaleOffset {
    fn id(&self) -> u16 {
        6
    }

    fn name(&self) -> &str {
        "scaleoffset"
    }

    fn decode(&self, params: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        let settings = Settings::new(params)?;
        if settings.fixed_width() == Some(settings.bits()) {
            return Ok(Decoded::Input(input.len()));
        }
        let len = claimed_len(settings.count * settings.size as u64, limit)?;
        let mut stream = Decoder::new(input);
        let width = stream.u32()?;
        let [least_len, least @ ..] = stream.array::<17>()?;
        let least = load(&least[..usize::from(least_len).min(8)], false);
        if width > settings.bits() {
            return Err(corrupt!("its codes of {width} bits are wider than the numbers"));
        }
        let codes = stream.take((settings.count * u64::from(width)).div_ceil(8) as usize)?;
        if width == settings.bits() {
            settings.copy_whole(codes, out)?;
        } else {
            let out = grow(out, len)?;
            with_scaling!(settings.unpack((width, least), codes, out));
        }
        Ok(Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        let settings = Settings::new(params)?;
        if settings.fixed_width() == Some(settings.bits()) {
            return Ok(Encoded::InputThenOutput);
        }
        if settings.count * settings.size as u64 != input.len() as u64 {
            return Err(invalid!("it must come before any filter that changes the chunk's size"));
        }
        with_scaling!(settings.pack(input, out)).map(|()| Encoded::Output)
    }

    fn set_local(&self, params: &mut Vec<u32>, chunk: &ChunkInfo<'_>) -> Result<bool> {
        let was_stored = params.len() == PARAM_COUNT;
        let has_fill = !was_stored || params[7] == 1 || chunk.fill_value().is_some();
        if params.len() < 2 {
            return Err(invalid!("it takes a kind of scaling and a factor"));
        }
        params.truncate(2);
        let class = chunk.element_class();
        if class == ElementClass::Other || chunk.ty.order() == Some(Order::Vax) {
            return Ok(false);
        }
        let fill = chunk.fill_value().map_or(0, |bytes| load(bytes, chunk.is_big_endian()));
        params.extend([
            to_param(chunk.element_count(), "the number of elements in a chunk")?,
            u32::from(class == ElementClass::Float),
            to_param(chunk.element_size(), "the element size")?,
            u32::from(class == ElementClass::Signed),
            u32::from(chunk.is_big_endian()),
            u32::from(has_fill),
            fill as u32,
            (fill >> 32) as u32,
        ]);
        params.resize(PARAM_COUNT, 0);
        // libhdf5 stores settings that cannot work, and then skips the filter for every chunk.
        Settings::new(params).map(|_| true).or_else(|error| if was_stored { Ok(false) } else { Err(error) })
    }

    fn max_encoded_len(&self, _: &[u32], len: usize) -> usize {
        len.saturating_add(HEADER_LEN + 1)
    }
}
