//! Numbers that have been read from any layout.

use std::fmt;

use crate::data::convert::number::{self, Real};
use crate::format::datatype::{Class, Type};

/// An integer of any size. It displays in decimal.
#[derive(Clone, PartialEq, Eq)]
pub struct Integer(Digits);

#[derive(Clone, PartialEq, Eq)]
enum Digits {
    Small(i128),
    /// In decimal, since no Rust type holds it.
    Large(Box<str>),
}

impl Integer {
    #[inline]
    pub(crate) fn load(ty: &Type, bytes: &[u8]) -> Self {
        if let Some(bits) = ty.bits().filter(|_| ty.size <= 8) {
            let is_signed = matches!(ty.class, Class::Integer { signed: true, .. });
            let value = bits.extract(bytes, is_signed);
            return Self(Digits::Small(if is_signed { (value as i64).into() } else { value.into() }));
        }
        let value = Real::load(ty, bytes);
        Self(match (value.to_i128(), value) {
            (None, Real::Finite { negative, magnitude, .. }) => {
                Digits::Large(format!("{}{magnitude}", if negative { "-" } else { "" }).into())
            }
            (small, _) => Digits::Small(small.unwrap_or_default()),
        })
    }

    /// The value, if it fits.
    pub fn to_i128(&self) -> Option<i128> {
        match self.0 {
            Digits::Small(value) => Some(value),
            Digits::Large(_) => None,
        }
    }

    /// The value, if it fits.
    pub fn to_u128(&self) -> Option<u128> {
        match &self.0 {
            Digits::Small(value) => u128::try_from(*value).ok(),
            Digits::Large(digits) => digits.parse().ok(),
        }
    }
}

impl From<i128> for Integer {
    fn from(value: i128) -> Self {
        Self(Digits::Small(value))
    }
}

impl fmt::Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Digits::Small(value) => value.fmt(f),
            Digits::Large(digits) => digits.fmt(f),
        }
    }
}

impl fmt::Debug for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A float of any layout, as the nearest `f64`.
///
/// It displays as `{:?}` shows an `f64`, or an `f32` if it was stored as one.
#[derive(Clone, Copy)]
pub struct Float {
    value: f64,
    is_single: bool,
    /// The layout's significant bits, or a double's if that holds all its values.
    precision: u16,
    /// The sign, mantissa and exponent of a finite value whose layout is wider than a double.
    wide: Option<(bool, [u64; 2], i64)>,
}

impl Float {
    #[inline]
    pub(super) fn load(ty: &Type, bytes: &[u8]) -> Self {
        let is_single = ty.size == 4 && matches!(ty.class, Class::Float(float) if float.is_ieee(4));
        let near = Self { value: number::to_f64(ty, bytes), is_single, precision: 53, wide: None };
        match ty.class {
            Class::Float(float) if float.mantissa_bits > 52 || float.exponent_bits > 11 => Self {
                precision: u16::from(float.mantissa_bits).max(53) + 1,
                wide: parts(Real::load(ty, bytes)),
                ..near
            },
            _ => near,
        }
    }

    /// How many bits tell it from its neighbours at most: 53, unless its layout has values that no `f64` holds.
    pub fn precision(self) -> u16 {
        self.precision
    }

    /// A finite value exactly, to 128 bits: whether it is negative, and an odd number (or 0) times 2 to a power.
    pub fn to_parts(self) -> Option<(bool, u128, i64)> {
        let narrow = || parts(Real::load(&Type::ieee(8, 11), &self.value.to_ne_bytes()));
        let (is_negative, [low, high], exponent) = self.wide.or_else(narrow)?;
        Some((is_negative, u128::from(high) << 64 | u128::from(low), exponent))
    }

    /// The nearest `f64`. Ties go to the even one.
    pub fn to_f64(self) -> f64 {
        self.value
    }
}

fn parts(real: Real) -> Option<(bool, [u64; 2], i64)> {
    let Real::Finite { negative, magnitude, exponent } = real else { return None };
    let cut = magnitude.bit_len().saturating_sub(128);
    let mantissa = magnitude.field(cut as i64, 128).to_u128()?;
    let Some(odd) = mantissa.checked_shr(mantissa.trailing_zeros()) else {
        return Some((negative, [0; 2], 0));
    };
    Some((
        negative,
        [odd as u64, (odd >> 64) as u64],
        exponent + cut as i64 + i64::from(mantissa.trailing_zeros()),
    ))
}

impl PartialEq for Float {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl fmt::Debug for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_single { (self.value as f32).fmt(f) } else { self.value.fmt(f) }
    }
}

impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
