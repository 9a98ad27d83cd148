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

fn numbers(datatype: &Datatype, elements: &[u8]) -> Result<Vec<Number>> {
    let widened = |wide| Result::Ok(Converter::new(datatype, &checked(&wide)?)?.convert(elements)?);
    Ok(match &datatype.definition().class {
        Class::Integer { .. } | Class::Bitfield(_) => {
            let wide = widened(Definition::integer(16, true))?;
            wide.as_chunks().0.iter().map(|&bytes| Number::Integer(i128::from_ne_bytes(bytes))).collect()
        }
        Class::Float(_) => {
            let wide = widened(Definition::ieee(8, 11))?;
            wide.as_chunks().0.iter().map(|&bytes| Number::Float(f64::from_ne_bytes(bytes))).collect()
        }
        _ => Vec::new(),
    })
}

fn exception(before: Number, after: Number) -> Option<Exception> {
    use Number::{Float, Integer};
    let beyond = |is_high| Some(if is_high { Exception::TooHigh } else { Exception::TooLow });
    match (before, after) {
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
    let values = numbers(&path.from, sources)?.into_iter().zip(numbers(&path.to, targets)?);
    let elements = sources.chunks_exact(path.from.size()).zip(targets.chunks_exact_mut(path.to.size()));
    for ((before, after), (source, target)) in values.zip(elements) {
        let Some(kind) = exception(before, after) else { continue };
        // The copies are aligned, and what the callback leaves unhandled stays as it is.
        let (mut source, mut answer) = (source.to_vec(), target.to_vec());
        let (given, wanted) = (source.as_mut_ptr().cast(), answer.as_mut_ptr().cast());
        // SAFETY: each is one element of its type.
        match unsafe { callback(kind as c_int, from.0, to.0, given, wanted, transfer.exception_context) } {
            0 => {}
            1.. => target.copy_from_slice(&answer),
            _ => return Err(failure!(Datatype, CantConvert, "the callback for exceptions gave up")),
        }
    }
    Ok(())
}
