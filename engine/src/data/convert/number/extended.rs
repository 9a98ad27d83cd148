//! The 80-bit floats of x86, which are its `long double`, to and from doubles.

use crate::data::convert::program::Run;
use crate::format::datatype::{Bits, Class, Float, Normalization, Order, Type};

const SIZE: usize = 16;
const BIAS: i64 = 16383;
const SPECIAL: u64 = 0x7fff;

/// The exponent of a double's lowest bit, if it is subnormal.
const LOWEST_BIT: i64 = -1074;
const FRACTION_BITS: i64 = 52;

fn layout() -> Type {
    let bits = Bits { order: Order::Little, precision: 80, ..Bits::filling(SIZE) };
    let (normalization, ieee) = (Normalization::None, Float::ieee(SIZE, 15));
    let float = Float { bits, normalization, sign_at: 79, exponent_at: 64, mantissa_bits: 64, ..ieee };
    Type { size: SIZE, class: Class::Float(float) }
}

fn to_double(stored: [u8; SIZE]) -> f64 {
    let bits = u128::from_le_bytes(stored);
    let (sign, biased, mantissa) = ((bits >> 79) as u64 & 1, (bits >> 64) as u64 & SPECIAL, bits as u64);
    let infinity = f64::INFINITY.to_bits();
    let magnitude = match (biased, mantissa) {
        (SPECIAL, _) if mantissa << 1 == 0 => infinity,
        (SPECIAL, _) => u64::MAX >> 1,
        (_, 0) => 0,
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

fn from_double(value: f64) -> [u8; SIZE] {
    let (bits, leading) = (value.abs().to_bits(), 1 << FRACTION_BITS);
    let (biased, mantissa) = match bits >> FRACTION_BITS {
        0x7ff => (SPECIAL, if value.is_nan() { u64::MAX } else { 1 << 63 }),
        _ if bits == 0 => (0, 0),
        stored => {
            let whole = if stored == 0 { bits } else { bits % leading + leading };
            let exponent = stored.max(1) as i64 - 1 + LOWEST_BIT + i64::from(whole.ilog2());
            ((exponent + BIAS) as u64, whole << whole.leading_zeros())
        }
    };
    (u128::from(value.to_bits() >> 63 << 15 | biased) << 64 | u128::from(mantissa)).to_le_bytes()
}

/// The loop for a pair of types, if they are such a float and this machine's double. It takes runs of just those.
pub(super) fn kernel(src: &Type, dst: &Type) -> Option<unsafe fn(Run)> {
    let is_pair =
        |long: &Type, short: &Type| long.size == SIZE && *long == layout() && *short == Type::ieee(8, 11);
    if is_pair(src, dst) {
        // SAFETY: the run's values are of the two types.
        return Some(|run| unsafe { run.map(to_double) });
    }
    // SAFETY: the same.
    is_pair(dst, src).then_some(|run| unsafe { run.map(from_double) })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::convert;
    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 20_000, ..Default::default() })]

        #[test]
        fn both_ways_give_the_bits_of_the_general_conversion(
            top in prop_oneof![any::<u16>(), 0..3u16, 15230..15370u16, 17400..17410u16, 0x7ffe..0x8002u16, Just(u16::MAX)],
            (random, low, high, ones) in (any::<u64>(), 0..65u32, 0..65u32, any::<bool>()),
        ) {
            let cut = random.checked_shl(low).unwrap_or(0).checked_shr(high * (high % 2)).unwrap_or(0);
            let word = if ones { !cut } else { cut };
            let (long, double) = ((u128::from(top) << 64 | u128::from(word)).to_le_bytes(), Type::ieee(8, 11));
            let (mut narrowed, mut widened) = ([0; 8], [0; SIZE]);
            convert(&layout(), &long, &double, &mut narrowed);
            prop_assert_eq!(to_double(long).to_ne_bytes(), narrowed);
            for short in [narrowed, word.to_ne_bytes()] {
                convert(&double, &short, &layout(), &mut widened);
                prop_assert_eq!(from_double(f64::from_ne_bytes(short)), widened);
            }
        }
    }
}
