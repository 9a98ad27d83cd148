//! The 80-bit floats of x86, which are its `long double`.

use super::native::Scalar;
use crate::format::datatype::{Bits, Class, Float, Normalization, Order, Type};

const SIZE: usize = 16;
const BIAS: i64 = 16383;
const SPECIAL: u64 = 0x7fff;
/// The bit that the mantissa of a normal number has.
const LEADING: u64 = 1 << 63;

/// The exponent of a double's lowest bit, if it is subnormal.
const LOWEST_BIT: i64 = -1074;
const FRACTION_BITS: i64 = 52;
/// What a biased exponent gains from a double to this.
const REBIAS: u64 = BIAS as u64 - 1023;

fn layout() -> Type {
    let bits = Bits { order: Order::Little, precision: 80, ..Bits::filling(SIZE) };
    let (normalization, ieee) = (Normalization::None, Float::ieee(SIZE, 15));
    let float = Float { bits, normalization, sign_at: 79, exponent_at: 64, mantissa_bits: 64, ..ieee };
    Type { size: SIZE, class: Class::Float(float) }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Extended([u64; 2]);

impl Extended {
    pub fn is(ty: &Type) -> bool {
        cfg!(target_endian = "little") && ty.size == SIZE && *ty == layout()
    }

    /// The sign, the biased exponent and the mantissa.
    #[inline]
    fn fields(self) -> (u64, u64, u64) {
        let Self([mantissa, top]) = self;
        (top >> 15 & 1, top & SPECIAL, mantissa)
    }

    #[inline]
    fn of_fields(sign: u64, biased: u64, mantissa: u64) -> Self {
        Self([mantissa, sign << 15 | biased])
    }

    #[inline]
    fn of_integer(is_negative: bool, magnitude: u64) -> Self {
        let Some(power) = magnitude.checked_ilog2() else { return Self([0; 2]) };
        Self::of_fields(is_negative.into(), BIAS as u64 + u64::from(power), magnitude << (63 - power))
    }

    /// Its whole part, or a number of its sign that is beyond 64 bits. NaN gives 0.
    #[inline]
    pub fn truncated(self) -> i128 {
        let (sign, biased, mantissa) = self.fields();
        let magnitude = match biased as i64 - BIAS - 63 {
            _ if biased == SPECIAL => i128::from(mantissa << 1 == 0) << 64,
            ..=-64 => 0,
            shift @ ..=0 => i128::from(mantissa >> -shift),
            shift => (u128::from(mantissa) << shift.min(64)).min(1 << 64) as i128,
        };
        if sign == 1 { -magnitude } else { magnitude }
    }

    /// A double whose lowest bit says whether more were cut off, so that narrowing it further rounds only once.
    #[inline]
    pub fn to_odd_double(self) -> f64 {
        let (sign, biased, mantissa) = self.fields();
        let cut = u64::MAX.checked_shr(mantissa.leading_zeros() + FRACTION_BITS as u32 + 1).unwrap_or(0);
        let sticky = if mantissa & cut == 0 { 0 } else { cut + 1 };
        Self::of_fields(sign, biased, mantissa & !cut | sticky).to_double()
    }

    #[inline]
    pub fn to_double(self) -> f64 {
        let (sign, biased, mantissa) = self.fields();
        let infinity = f64::INFINITY.to_bits();
        let magnitude = match (biased, mantissa) {
            (SPECIAL, _) if mantissa << 1 == 0 => infinity,
            (SPECIAL, _) => u64::MAX >> 1,
            (_, 0) => 0,
            (_, LEADING..) if (REBIAS + 1..REBIAS + 0x7ff).contains(&biased) => {
                let (kept, dropped) = (mantissa >> 11, mantissa & 0x7ff);
                ((biased - REBIAS - 1) << FRACTION_BITS) + kept + u64::from(dropped + (kept & 1) > 0x400)
            }
            _ => {
                let exponent = (biased as i64).max(1) - BIAS - 63;
                let lowest = (exponent + i64::from(mantissa.ilog2()) - FRACTION_BITS).max(LOWEST_BIT);
                // With 64 more bits below it, some are always dropped.
                let (wide, dropped) = (u128::from(mantissa) << 64, (lowest - exponent + 64) as u32);
                let [kept, half] = [dropped, dropped - 1].map(|by| wide.checked_shr(by).unwrap_or(0) as u64);
                let rounds_up = half & 1 == 1 && (kept & 1 == 1 || wide.trailing_zeros() < dropped - 1);
                // The leading bit, and a carry, go into the exponent as they should.
                ((((lowest - LOWEST_BIT) as u64).min(0x7ff) << FRACTION_BITS) + kept + u64::from(rounds_up))
                    .min(infinity)
            }
        };
        f64::from_bits(sign << 63 | magnitude)
    }
}

impl Scalar for Extended {
    #[inline(always)]
    fn to<D: Scalar>(self) -> D {
        D::from_extended(self)
    }

    fn from_i64(value: i64) -> Self {
        Self::of_integer(value < 0, value.unsigned_abs())
    }

    fn from_u64(value: u64) -> Self {
        Self::of_integer(false, value)
    }

    #[inline]
    fn from_f64(value: f64) -> Self {
        let bits = value.abs().to_bits();
        let (biased, mantissa) = match bits >> FRACTION_BITS {
            0x7ff => (SPECIAL, if value.is_nan() { u64::MAX } else { LEADING }),
            _ if bits == 0 => (0, 0),
            0 => ((LOWEST_BIT + i64::from(bits.ilog2()) + BIAS) as u64, bits << bits.leading_zeros()),
            stored => (stored + REBIAS, LEADING | bits << (63 - FRACTION_BITS)),
        };
        Self::of_fields(value.to_bits() >> 63, biased, mantissa)
    }

    fn from_extended(value: Self) -> Self {
        value
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::{Native, convert, to_f64};
    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 10_000, ..Default::default() })]

        #[test]
        fn both_ways_give_the_bits_of_the_general_conversion(
            top in prop_oneof![any::<u16>(), 0..3u16, 15230..15370u16, 16220..16520u16, 49100..49230u16, 17400..17410u16, 0x7ffe..0x8002u16, Just(u16::MAX)],
            (random, low, high, ones) in (any::<u64>(), 0..65u32, 0..65u32, any::<bool>()),
        ) {
            let cut = random.checked_shl(low).unwrap_or(0).checked_shr(high * (high % 2)).unwrap_or(0);
            let word = if ones { !cut } else { cut };
            let long = (u128::from(top) << 64 | u128::from(word)).to_le_bytes();
            let integers = [1, 2, 4, 8].into_iter().flat_map(|size| [true, false].map(|it| Type::integer(size, it)));
            for other in integers.chain([Type::ieee(2, 5), Type::ieee(4, 8), Type::ieee(8, 11)]) {
                let both = |from: &Type, bytes: &[u8], to: &Type| {
                    let [mut quick, mut general] = [(); 2].map(|()| vec![0; to.size]);
                    Native::new(from, to).unwrap().one(bytes, &mut quick);
                    convert(from, bytes, to, &mut general);
                    let are_nan = [&quick, &general].iter().all(|it| to_f64(to, it).is_nan());
                    assert!(quick == general || (are_nan && to.size < 8), "{from:?} {bytes:?} {quick:?} {general:?}");
                    quick
                };
                both(&other, &both(&layout(), &long, &other), &layout());
                both(&other, &word.to_ne_bytes()[..other.size], &layout());
            }
        }
    }
}
