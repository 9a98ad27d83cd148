//! Turning the numbers of a chunk into small codes, and back.
//!
//! A number is handled as its bits, in the low end of a `u64`.

use std::ops::{Add, Div, Mul, Sub};

/// A way to code the numbers of a chunk by their distance from the least of them.
pub(super) trait Scaling {
    /// The least of `numbers`, as the chunk's header holds it, and the largest code. `None` if there is a
    /// number that no code can stand for.
    fn range(&self, numbers: impl Iterator<Item = u64>) -> Option<(u64, u64)>;
    fn is_near(&self, number: u64, fill: u64) -> bool;
    fn code(&self, number: u64, least: u64) -> u64;
    fn number(&self, code: u64, least: u64) -> u64;
}

pub(super) struct Integers {
    pub bits: u32,
    pub signed: bool,
}

impl Scaling for Integers {
    fn range(&self, numbers: impl Iterator<Item = u64>) -> Option<(u64, u64)> {
        // With its sign bit flipped, a signed number sorts like an unsigned one.
        let sign = u64::from(self.signed) << (self.bits - 1);
        let range =
            numbers.map(|number| (number ^ sign, number ^ sign)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        Some(range.map_or((0, 0), |(least, most)| (least.wrapping_sub(sign), most - least)))
    }

    fn is_near(&self, number: u64, fill: u64) -> bool {
        number == fill
    }

    fn code(&self, number: u64, least: u64) -> u64 {
        number.wrapping_sub(least)
    }

    fn number(&self, code: u64, least: u64) -> u64 {
        code.wrapping_add(least)
    }
}

/// What the two sizes of float share. Arithmetic stays in the chunk's own precision, as in libhdf5, so that
/// both decode a chunk to the same bits.
pub(super) trait Real:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Into<f64>
{
    fn from_low_bits(bits: u64) -> Self;
    fn low_bits(self) -> u64;
    fn from_code(code: u64) -> Self;
    fn power_of_ten(exponent: f64) -> Self;
}

macro_rules! real {
    ($float:ty, $bits:ty) => {
        impl Real for $float {
            fn from_low_bits(bits: u64) -> Self {
                Self::from_bits(bits as $bits)
            }
            fn low_bits(self) -> u64 {
                self.to_bits().into()
            }
            fn from_code(code: u64) -> Self {
                code as i64 as Self
            }
            fn power_of_ten(exponent: f64) -> Self {
                Self::powf(10.0, exponent as Self)
            }
        }
    };
}

real!(f32, u32);
real!(f64, u64);

/// Floats that are kept to a number of decimal places.
pub(super) struct Decimals<F> {
    scale: F,
    step: F,
}

impl<F: Real> Decimals<F> {
    pub fn new(places: i32) -> Self {
        Self { scale: F::power_of_ten(places.into()), step: F::power_of_ten(-f64::from(places)) }
    }

    fn steps(&self, number: F, least: F) -> f64 {
        (number * self.scale - least * self.scale).into().round()
    }
}

impl<F: Real> Scaling for Decimals<F> {
    fn range(&self, numbers: impl Iterator<Item = u64>) -> Option<(u64, u64)> {
        let mut range: Option<(F, F)> = None;
        for number in numbers.map(F::from_low_bits) {
            if !number.into().is_finite() {
                return None;
            }
            let (least, most) = range.unwrap_or((number, number));
            range = Some((
                if number < least { number } else { least },
                if number > most { number } else { most },
            ));
        }
        let Some((least, most)) = range else { return Some((0, 0)) };
        let steps = self.steps(most, least);
        (steps.is_finite() && self.scale.into() > 0.0).then_some((least.low_bits(), steps as u64))
    }

    fn is_near(&self, number: u64, fill: u64) -> bool {
        // The first test is for a fill value that is not finite.
        number == fill || (F::from_low_bits(number) - F::from_low_bits(fill)).into().abs() < self.step.into()
    }

    fn code(&self, number: u64, least: u64) -> u64 {
        self.steps(F::from_low_bits(number), F::from_low_bits(least)) as u64
    }

    fn number(&self, code: u64, least: u64) -> u64 {
        (F::from_code(code) / self.scale + F::from_low_bits(least)).low_bits()
    }
}
