//! Integers, floats and bitfields.
//!
//! Out of range, an integer is clamped and a float becomes infinite. A float rounds to the nearest, ties to
//! even, and is cut towards zero to make an integer; NaN makes 0. A bitfield keeps its low bits.

mod extended;
mod native;
mod real;
mod side;
mod words;

pub(super) use native::Native;
pub(crate) use real::Real;
pub(crate) use words::Words;

use super::program::Op;
use crate::format::datatype::{Bits, Class, Float, Order, Type};

/// The quickest way from one number to another; `None` unless both are numbers that convert.
pub(super) fn op(src: &Type, dst: &Type) -> Option<Op> {
    let (from, to) = (src.bits()?, dst.bits()?);
    if matches!(
        (&src.class, &dst.class),
        (Class::Bitfield(_), Class::Float(_)) | (Class::Float(_), Class::Bitfield(_))
    ) {
        return None;
    }
    if from.order != Order::Vax && to.order != Order::Vax && unordered(src) == unordered(dst) {
        return Some(if from.order == to.order || src.size == 1 {
            Op::Copy(src.size)
        } else {
            Op::Swap(src.size)
        });
    }
    // Only where it loses bits does a bitfield convert otherwise than an unsigned integer.
    let keeps_low_bits = matches!((&src.class, &dst.class), (Class::Bitfield(_), Class::Bitfield(_)))
        && from.precision > to.precision;
    let as_integer = |ty: &Type| match ty.class {
        Class::Bitfield(bits) if !keeps_low_bits => {
            Type { size: ty.size, class: Class::Integer { bits, signed: false } }
        }
        _ => ty.clone(),
    };
    Some(
        Native::new(&as_integer(src), &as_integer(dst))
            .map_or_else(|| Op::Number(Box::new((src.clone(), dst.clone()))), Op::Native),
    )
}

/// A number's type, less its byte order and the padding of bits that it does not have.
fn unordered(ty: &Type) -> Type {
    let plain = |bits: Bits| {
        if bits.fills(ty.size) { Bits::filling(ty.size) } else { Bits { order: Order::NATIVE, ..bits } }
    };
    let class = match ty.class {
        Class::Integer { bits, signed } => Class::Integer { bits: plain(bits), signed },
        Class::Bitfield(bits) => Class::Bitfield(plain(bits)),
        Class::Float(float) => Class::Float(Float { bits: plain(float.bits), ..float }),
        ref other => other.clone(),
    };
    Type { size: ty.size, class }
}

/// Converts one number, whatever its layout.
pub(crate) fn convert(from: &Type, src: &[u8], to: &Type, dst: &mut [u8]) {
    let mut value = Real::load(from, src);
    if let (Class::Bitfield(_), Class::Bitfield(bits), Real::Finite { magnitude, .. }) =
        (&from.class, &to.class, &mut value)
    {
        *magnitude = magnitude.field(0, bits.precision.into());
    }
    value.store(to, dst);
}

/// The double nearest to a number.
pub(crate) fn to_f64(ty: &Type, bytes: &[u8]) -> f64 {
    let (double, mut out) = (Type::ieee(8, 11), [0; 8]);
    match Native::new(ty, &double) {
        Some(native) => native.one(bytes, &mut out),
        None => convert(ty, bytes, &double, &mut out),
    }
    f64::from_ne_bytes(out)
}
