//! The fields of floats.

use h5glass::datatype::definition::{Class, Float, Normalization};

use super::atomic::{innermost, is_ones, lacks, narrowed, set};
use super::inspect;
use crate::c::{Numbered, numbered};
use crate::prelude::*;

numbered!(Normalization, "normalization" {
    0 => Normalization::Implied, 1 => Normalization::TopBitSet, 2 => Normalization::None,
});

fn float(id: Id) -> Result<Float> {
    inspect(id, |ty| match innermost(ty).class {
        Class::Float(float) => Ok(float),
        _ => Err(lacks(ty, "exponent or mantissa")),
    })
}

fn set_float(id: Id, change: impl FnOnce(&mut Float) -> Result<()>) -> Result<()> {
    set(id, |ty| match &mut ty.class {
        Class::Float(float) => change(float),
        _ => Err(lacks(ty, "exponent or mantissa")),
    })
}

/// Where the highest of a float's fields ends.
pub(super) fn fields_end(float: &Float) -> usize {
    let end = |at: u8, len: u8| usize::from(at) + usize::from(len);
    end(float.sign_at, 1)
        .max(end(float.exponent_at, float.exponent_bits))
        .max(end(float.mantissa_at, float.mantissa_bits))
}

#[api(Datatype, CantGet)]
fn H5Tget_fields(
    id: Id,
    sign_at: Out<usize>,
    exponent_at: Out<usize>,
    exponent_bits: Out<usize>,
    mantissa_at: Out<usize>,
    mantissa_bits: Out<usize>,
) -> Result<()> {
    let float = float(id)?;
    sign_at.set(float.sign_at.into());
    exponent_at.set(float.exponent_at.into());
    exponent_bits.set(float.exponent_bits.into());
    mantissa_at.set(float.mantissa_at.into());
    mantissa_bits.set(float.mantissa_bits.into());
    Ok(())
}

#[api(Datatype, CantSet)]
fn H5Tset_fields(
    id: Id,
    sign_at: usize,
    exponent_at: usize,
    exponent_bits: usize,
    mantissa_at: usize,
    mantissa_bits: usize,
) -> Result<()> {
    set_float(id, |float| {
        let changed = Float {
            sign_at: narrowed(sign_at)?,
            exponent_at: narrowed(exponent_at)?,
            exponent_bits: narrowed(exponent_bits)?,
            mantissa_at: narrowed(mantissa_at)?,
            mantissa_bits: narrowed(mantissa_bits)?,
            ..*float
        };
        let mut fields = [(sign_at, 1), (exponent_at, exponent_bits), (mantissa_at, mantissa_bits)];
        fields.sort_unstable();
        if fields.windows(2).any(|pair| pair[0].0 + pair[0].1 > pair[1].0) {
            return Err(bad_value!("the sign, exponent and mantissa overlap"));
        }
        if fields_end(&changed) > usize::from(float.bits.offset) + usize::from(float.bits.precision) {
            return Err(bad_value!("the sign, exponent or mantissa is outside the significant bits"));
        }
        *float = changed;
        Ok(())
    })
}

#[api(Datatype, CantGet)]
fn H5Tget_ebias(id: Id) -> Result<usize> {
    Ok(float(id)?.bias as usize)
}

#[api(Datatype, CantSet)]
fn H5Tset_ebias(id: Id, bias: usize) -> Result<()> {
    set_float(id, |float| narrowed(bias).map(|bias| float.bias = bias))
}

#[api(Datatype, CantGet)]
fn H5Tget_norm(id: Id) -> Result<c_int> {
    Ok(float(id)?.normalization.to_c())
}

#[api(Datatype, CantSet)]
fn H5Tset_norm(id: Id, normalization: c_int) -> Result<()> {
    set_float(id, |float| Numbered::from_c(normalization).map(|it| float.normalization = it))
}

#[api(Datatype, CantGet)]
fn H5Tget_inpad(id: Id) -> Result<c_int> {
    Ok(float(id)?.ones_between.into())
}

#[api(Datatype, CantSet)]
fn H5Tset_inpad(id: Id, padding: c_int) -> Result<()> {
    set_float(id, |float| is_ones(padding).map(|ones| float.ones_between = ones))
}
