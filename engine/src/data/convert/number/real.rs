//! The exact value of a number in any layout.

use super::Words;
use crate::format::datatype::{Bits, Class, Float, Normalization, Type};

/// Exponents saturate here: far outside any range in use, and far from overflowing.
const EXPONENT_LIMIT: i64 = 1 << 48;

#[derive(Clone, Debug)]
pub(crate) enum Real {
    /// `magnitude` times 2 to the `exponent`. That of an integer is 0.
    Finite {
        negative: bool,
        magnitude: Words,
        exponent: i64,
    },
    Infinite {
        negative: bool,
    },
    Nan {
        negative: bool,
    },
}

impl Float {
    /// How many bits of the mantissa come after the binary point.
    fn fraction_bits(&self) -> u64 {
        u64::from(self.mantissa_bits) - u64::from(self.normalization != Normalization::Implied)
    }
}

impl Real {
    pub fn from_i128(value: i128) -> Self {
        Self::Finite { negative: value < 0, magnitude: Words::from_u128(value.unsigned_abs()), exponent: 0 }
    }

    /// The value of something loaded from an integer, if it fits.
    pub fn to_i128(&self) -> Option<i128> {
        let Self::Finite { negative, magnitude, exponent: 0 } = self else { return None };
        let magnitude = magnitude.to_u128()?;
        if *negative { 0_i128.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
    }

    /// Reads an integer, a bitfield or a float. Anything else is NaN.
    pub fn load(ty: &Type, bytes: &[u8]) -> Self {
        let Some(bits) = ty.bits() else { return Self::Nan { negative: false } };
        let element = Words::load(bytes, bits.order);
        if let Class::Float(float) = &ty.class {
            return Self::load_float(float, &element);
        }
        let value = element.field(bits.offset.into(), bits.precision.into());
        let negative = is_signed(ty) && value.bit(i64::from(bits.precision) - 1);
        let magnitude = if negative { value.negated(bits.precision.into()) } else { value };
        Self::Finite { negative, magnitude, exponent: 0 }
    }

    /// As in libhdf5, every layout has infinities, NaNs and subnormals where IEEE 754 has them.
    fn load_float(float: &Float, element: &Words) -> Self {
        let negative = element.bit(float.sign_at.into());
        let exponent = element.field(float.exponent_at.into(), float.exponent_bits.into());
        let mut magnitude = element.field(float.mantissa_at.into(), float.mantissa_bits.into());
        let fraction = float.fraction_bits();
        if exponent.count_ones() == u64::from(float.exponent_bits) {
            return if magnitude.any_below(fraction as i64) {
                Self::Nan { negative }
            } else {
                Self::Infinite { negative }
            };
        }
        let biased = exponent.to_u128().unwrap_or(u128::MAX).min(EXPONENT_LIMIT as u128) as i64;
        if biased != 0 && float.normalization == Normalization::Implied {
            magnitude.fill(fraction, 1, true);
        }
        Self::Finite {
            negative,
            magnitude,
            exponent: biased.max(1) - i64::from(float.bias) - fraction as i64,
        }
    }

    fn is_negative(&self) -> bool {
        let (Self::Finite { negative, .. } | Self::Infinite { negative } | Self::Nan { negative }) = self;
        *negative
    }

    /// Writes the nearest value of an integer, a bitfield or a float, padding and all.
    pub fn store(&self, ty: &Type, bytes: &mut [u8]) {
        let Some(Bits { order, offset, precision, ones_below, ones_above }) = ty.bits() else { return };
        let (offset, precision) = (u64::from(offset), u64::from(precision));
        let mut element = Words::default();
        element.fill(0, bytes.len() as u64 * 8, ones_above);
        element.fill(0, offset, ones_below);
        if let Class::Float(float) = &ty.class {
            element.fill(offset, precision, float.ones_between);
            self.store_float(float, &mut element);
        } else {
            element.set_field(offset, precision, &self.clamped(precision, is_signed(ty)));
        }
        element.store(bytes, order);
    }

    fn clamped(&self, precision: u64, signed: bool) -> Words {
        let (negative, room) = (self.is_negative(), precision - u64::from(signed));
        let mut limit = Words::default();
        match self {
            Self::Nan { .. } => {}
            _ if negative && !signed => {}
            Self::Finite { magnitude, exponent, .. }
                if magnitude.bit_len() == 0 || magnitude.bit_len() as i64 + exponent <= room as i64 =>
            {
                let whole = magnitude.field(-exponent, precision);
                return if negative { whole.negated(precision) } else { whole };
            }
            _ if negative => limit.fill(room, 1, true),
            _ => limit.fill(0, room, true),
        }
        limit
    }

    fn store_float(&self, float: &Float, element: &mut Words) {
        let (exponent_at, exponent_bits) = (u64::from(float.exponent_at), u64::from(float.exponent_bits));
        let (mantissa_at, mantissa_bits) = (u64::from(float.mantissa_at), u64::from(float.mantissa_bits));
        element.fill(float.sign_at.into(), 1, self.is_negative());
        if let Self::Finite { magnitude, exponent, .. } = self {
            let (biased, mantissa) = rounded(magnitude, *exponent, float);
            if biased < (1 << exponent_bits.min(62)) - 1 {
                element.set_field(exponent_at, exponent_bits, &Words::from_u128(biased as u128));
                return element.set_field(mantissa_at, mantissa_bits, &mantissa);
            }
        }
        element.fill(exponent_at, exponent_bits, true);
        element.fill(mantissa_at, mantissa_bits, true);
        element.fill(mantissa_at, float.fraction_bits(), matches!(self, Self::Nan { .. }));
    }
}

fn is_signed(ty: &Type) -> bool {
    matches!(ty.class, Class::Integer { signed: true, .. })
}

/// The biased exponent and the mantissa, leading bit included, that are nearest to a value.
fn rounded(magnitude: &Words, exponent: i64, float: &Float) -> (i64, Words) {
    let (fraction, bias) = (float.fraction_bits(), i64::from(float.bias));
    let biased = (magnitude.bit_len() as i64 - 1 + exponent + bias).max(1);
    let dropped = biased - bias - fraction as i64 - exponent;
    let mut mantissa = magnitude.field(dropped, fraction + 1);
    if magnitude.bit(dropped - 1) && (mantissa.bit(0) || magnitude.any_below(dropped - 1)) {
        mantissa.increment();
    }
    match mantissa.bit_len().checked_sub(fraction + 1) {
        None => (0, mantissa),
        Some(0) => (biased, mantissa),
        Some(_) => (biased + 1, mantissa.field(1, fraction + 1)),
    }
}
