//! Tells the callback of a transfer list about the numbers that a conversion has changed.

use h5glass::Datatype;
use h5glass::datatype::Converter;
use h5glass::datatype::definition::{Class, Definition};

use super::native::checked;
use super::path::Path;
use crate::h5p::Transfer;
use crate::ids::Lent;
use crate::prelude::*;

/// `H5T_conv_except_t`.
#[derive(Clone, Copy)]
enum Exception {
    TooHigh,
    TooLow,
    Precision,
    Truncation,
    PositiveInfinity,
    NegativeInfinity,
    NotANumber,
}

#[derive(Clone, Copy)]
enum Number {
    Integer(i128),
    Float(f64),
}

/// Elements in the widest form of their kind.
enum Numbers {
    Signed(Vec<u8>),
    Unsigned(Vec<u8>),
    Long(Vec<u8>),
    Float(Vec<u8>),
}

impl Numbers {
    fn of(datatype: &Datatype, elements: &[u8]) -> Result<Option<Self>> {
        let widened = |wide| Result::Ok(Converter::new(datatype, &checked(&wide)?)?.convert(elements)?);
        Ok(Some(match &datatype.definition().class {
            Class::Integer { .. } | Class::Bitfield(_) if datatype.size() > 8 => {
                Self::Long(widened(Definition::integer(16, true))?)
            }
            Class::Integer { signed: true, .. } => Self::Signed(widened(Definition::integer(8, true))?),
            Class::Integer { .. } | Class::Bitfield(_) => {
                Self::Unsigned(widened(Definition::integer(8, false))?)
            }
            Class::Float(_) => Self::Float(widened(Definition::ieee(8, 11))?),
            _ => return Ok(None),
        }))
    }

    #[inline(always)]
    fn get(&self, index: usize) -> Number {
        match self {
            Self::Signed(all) => Number::Integer(i64::from_ne_bytes(all.as_chunks().0[index]).into()),
            Self::Unsigned(all) => Number::Integer(u64::from_ne_bytes(all.as_chunks().0[index]).into()),
            Self::Long(all) => Number::Integer(i128::from_ne_bytes(all.as_chunks().0[index])),
            Self::Float(all) => Number::Float(f64::from_ne_bytes(all.as_chunks().0[index])),
        }
    }
}

/// Whether the two are plainly the same, which is told without the slow arithmetic of 128 bits.
#[inline(always)]
fn are_same(integer: i128, float: f64) -> bool {
    integer.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS && integer as i64 as f64 == float
}

#[inline(always)]
fn exception(before: Number, after: Number) -> Option<Exception> {
    use Number::{Float, Integer};
    let beyond = |is_high| Some(if is_high { Exception::TooHigh } else { Exception::TooLow });
    match (before, after) {
        (Integer(integer), Float(float)) | (Float(float), Integer(integer)) if are_same(integer, float) => {
            None
        }
        (Integer(before), Integer(after)) if before != after => beyond(before > after),
        (Integer(before), Float(after)) if after.is_infinite() => beyond(before > 0),
        (Integer(before), Float(after)) if before != after as i128 => Some(Exception::Precision),
        (Float(before), Float(after)) if before.is_finite() && after.is_infinite() => beyond(before > 0.0),
        (Float(before), Integer(after)) => match before {
            f64::INFINITY => Some(Exception::PositiveInfinity),
            f64::NEG_INFINITY => Some(Exception::NegativeInfinity),
            _ if before.is_nan() => Some(Exception::NotANumber),
            _ if before as i128 != after => beyond(before as i128 > after),
            _ => (before.fract() != 0.0).then_some(Exception::Truncation),
        },
        _ => None,
    }
}

/// Lets the callback, if there is one, replace each of the `targets` that differs from its source, or give up.
pub(super) fn report(path: &Path, sources: &[u8], targets: &mut [u8], transfer: &Transfer) -> Result<()> {
    let Some(callback) = transfer.on_exception else { return Ok(()) };
    let [from, to] = [&path.from, &path.to].map(|datatype| Lent(super::register(datatype.clone())));
    let Some((before, after)) = Numbers::of(&path.from, sources)?.zip(Numbers::of(&path.to, targets)?) else {
        return Ok(());
    };
    let elements = sources.chunks_exact(path.from.size()).zip(targets.chunks_exact_mut(path.to.size()));
    let [mut given, mut answer] = [&path.from, &path.to].map(|datatype| vec![0; datatype.size()]);
    for (index, (source, target)) in elements.enumerate() {
        let Some(kind) = exception(before.get(index), after.get(index)) else { continue };
        // The copies are aligned, and what the callback leaves unhandled stays as it is.
        given.copy_from_slice(source);
        answer.copy_from_slice(target);
        let (given, wanted) = (given.as_mut_ptr().cast(), answer.as_mut_ptr().cast());
        // SAFETY: each is one element of its type.
        match unsafe { callback(kind as c_int, from.0, to.0, given, wanted, transfer.exception_context) } {
            0 => {}
            1.. => target.copy_from_slice(&answer),
            _ => return Err(failure!(Datatype, CantConvert, "the callback for exceptions gave up")),
        }
    }
    Ok(())
}
