//! Floats that no double holds.

use std::fmt;

use h5glass::values::Float;
use num_bigint::{BigInt, BigUint};

/// Beyond the range of any float in use. The work grows with the square of the exponent.
const MAX_EXPONENT: u64 = 20_000;

/// Displays a float with enough digits to tell it from its neighbours, however wide it is.
pub struct AllDigits(pub Float);

impl fmt::Display for AllDigits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.0.to_parts().filter(|&(_, mantissa, _)| self.0.precision() > 53 && mantissa > 0);
        let Some((is_negative, mantissa, exponent)) = parts else { return self.0.fmt(f) };
        f.write_str(match is_negative {
            true => "-",
            false if f.sign_plus() => "+",
            false => "",
        })?;
        if exponent.unsigned_abs() > MAX_EXPONENT {
            return write!(f, "{mantissa:#x}p{exponent}");
        }
        // Halving is multiplying by five and moving the point.
        let factor = BigUint::from(if exponent < 0 { 5_u8 } else { 2 }).pow(exponent.unsigned_abs() as u32);
        let digits = (factor * mantissa).to_string();
        let (power, enough) =
            (digits.len() as i64 - 1 + exponent.min(0), self.0.precision() as usize * 31 / 100 + 3);
        let rest = digits[1..digits.len().min(enough)].trim_end_matches('0');
        write!(f, "{}.{}", &digits[..1], if rest.is_empty() { "0" } else { rest })?;
        if power == 0 { Ok(()) } else { write!(f, "e{power}") }
    }
}

/// How far apart two floats are. That is 0 only if they are equal or both NaN, and infinite if only one is NaN.
pub fn distance(a: Float, b: Float) -> f64 {
    let near = distance_of_doubles(a.to_f64(), b.to_f64());
    if a.precision().max(b.precision()) <= 53 {
        return near;
    }
    let (ours, theirs) = match (a.to_parts(), b.to_parts()) {
        (Some(ours), Some(theirs)) => (ours, theirs),
        (None, None) => return near,
        _ => return f64::INFINITY,
    };
    if ours == theirs || ours.1 == 0 && theirs.1 == 0 {
        return 0.0;
    }
    let least = ours.2.min(theirs.2);
    if ours.2.abs_diff(theirs.2) > 256 {
        return near.max(f64::MIN_POSITIVE);
    }
    let [ours, theirs]: [BigInt; 2] = [ours, theirs].map(|(is_negative, mantissa, exponent)| {
        (BigInt::from(mantissa) << (exponent - least)) * if is_negative { -1_i8 } else { 1 }
    });
    let steps: f64 = (ours - theirs).magnitude().to_string().parse().unwrap_or(f64::INFINITY);
    (steps * (least as f64).exp2()).max(f64::MIN_POSITIVE)
}

#[inline]
pub fn distance_of_doubles(a: f64, b: f64) -> f64 {
    match (a.is_nan(), b.is_nan()) {
        (false, false) if a != b => (a - b).abs(),
        (true, false) | (false, true) => f64::INFINITY,
        _ => 0.0,
    }
}
