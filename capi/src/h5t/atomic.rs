//! Sizes, and the bits of numbers. Those of an enum, an array, a sequence or a complex number are its base's.

use h5glass::datatype::definition::{Bits, Class, Definition, Float, Order};

use super::float::fields_end;
use super::{VARIABLE, base_of, edit, inspect};
use crate::c::{Numbered, numbered};
use crate::error::Failure;
use crate::prelude::*;

const MIXED_ORDER: c_int = 3;
const NO_ORDER: c_int = 4;

numbered!(Order, "byte order" { 0 => Order::Little, 1 => Order::Big, 2 => Order::Vax, });

pub(super) fn lacks(ty: &Definition, property: &str) -> Failure {
    failure!(Datatype, BadType, "a datatype like {ty} has no {property}").alone()
}

pub(super) fn innermost(ty: &Definition) -> &Definition {
    ty.children().next().filter(|_| !matches!(ty.class, Class::Compound(_))).map_or(ty, innermost)
}

/// Changes the innermost base, and then the sizes that follow from its own.
fn change_innermost(ty: &mut Definition, change: impl FnOnce(&mut Definition) -> Result<()>) -> Result<()> {
    if matches!(&ty.class, Class::Enum { variants, .. } if !variants.is_empty()) {
        return Err(failure!(Datatype, CantSet, "an enum cannot be changed once it has members"));
    }
    let (size, is_sequence) = (ty.size, matches!(ty.class, Class::Sequence(_)));
    let Some(base) = base_of(ty) else { return change(ty) };
    let count = size / base.size;
    change_innermost(base, change)?;
    ty.size = if is_sequence { size } else { base.size.saturating_mul(count) };
    Ok(())
}

pub(super) fn set(id: Id, change: impl FnOnce(&mut Definition) -> Result<()>) -> Result<()> {
    edit(id, |ty| change_innermost(ty, change))
}

fn bits(id: Id) -> Result<Bits> {
    inspect(id, |ty| match innermost(ty) {
        &Definition { class: Class::Time { order, precision }, .. } => {
            Ok(Bits { order, precision, ..Bits::filling(1) })
        }
        Definition { class: Class::String(_) | Class::VarString(_), .. } => Ok(Bits::filling(1)),
        inner => inner.bits().ok_or_else(|| lacks(ty, "bits")),
    })
}

fn bits_mut(ty: &mut Definition) -> Option<&mut Bits> {
    match &mut ty.class {
        Class::Integer { bits, .. } | Class::Bitfield(bits) | Class::Float(Float { bits, .. }) => Some(bits),
        _ => None,
    }
}

pub(super) fn narrowed<T: TryFrom<usize>>(number: usize) -> Result<T> {
    T::try_from(number).map_err(|_| bad_value!("{number} is more than a file can record there"))
}

/// Gives a number `precision` bits in `size` bytes, moving them down if they must to fit.
fn fit(ty: &mut Definition, size: usize, precision: usize) -> Result<()> {
    let offset = ty.bits().map_or(0, |bits| usize::from(bits.offset)).min(size.saturating_mul(8) - precision);
    if matches!(&ty.class, Class::Float(float) if fields_end(float) > offset + precision) {
        return Err(failure!(Args, BadValue, "the sign, exponent and mantissa must be moved first"));
    }
    let (offset, precision) = (narrowed(offset)?, narrowed(precision)?);
    match bits_mut(ty) {
        Some(bits) => *bits = Bits { offset, precision, ..*bits },
        None => match &mut ty.class {
            Class::Time { precision: own, .. } => *own = precision,
            _ => return Err(lacks(ty, "such property to set")),
        },
    }
    ty.size = size;
    Ok(())
}

pub(super) fn resize(ty: &mut Definition, size: usize) -> Result<()> {
    let precision = match &ty.class {
        _ if size == 0 => return Err(bad_value!("the size must be positive")),
        // As in libhdf5, it stays variable, and the program goes on passing pointers.
        Class::VarString(_) => return Ok(()),
        &Class::String(text) => {
            *ty = match size {
                VARIABLE => Definition::memory_slot(Class::VarString(text)),
                _ => Definition { size, class: Class::String(text) },
            };
            return Ok(());
        }
        _ if size == VARIABLE => return Err(bad_value!("only a string can have a variable size")),
        Class::Compound(members) if members.iter().any(|member| member.offset + member.ty.size > size) => {
            return Err(failure!(Args, BadValue, "a size of {size} bytes would cut off a member"));
        }
        Class::Compound(_) | Class::Opaque { .. } => {
            ty.size = size;
            return Ok(());
        }
        Class::Time { precision, .. } => *precision,
        _ => ty.bits().ok_or_else(|| lacks(ty, "size to set"))?.precision,
    };
    fit(ty, size, usize::from(precision).min(size.saturating_mul(8)))
}

#[api(Datatype, CantInit)]
fn H5Tset_size(id: Id, size: usize) -> Result<()> {
    edit(id, |ty| match ty.class {
        Class::Array { .. } | Class::Sequence(_) => Err(lacks(ty, "size to set")),
        Class::Complex(_) if size % 2 == 1 => Err(bad_value!("a complex number has an even size")),
        Class::Complex(_) => change_innermost(ty, |part| resize(part, size / 2)),
        _ => change_innermost(ty, |inner| resize(inner, size)),
    })
}

#[api(Datatype, CantGet)]
fn H5Tget_precision(id: Id) -> Result<usize> {
    let of_string = inspect(id, |ty| {
        Ok(Some(innermost(ty)).filter(|ty| matches!(ty.class, Class::String(_))).map(|ty| ty.size * 8))
    })?;
    of_string.map_or_else(|| Ok(bits(id)?.precision.into()), Ok)
}

#[api(Datatype, CantSet)]
fn H5Tset_precision(id: Id, precision: usize) -> Result<()> {
    if narrowed::<u16>(precision)? == 0 {
        return Err(bad_value!("the precision must be positive"));
    }
    set(id, |ty| fit(ty, ty.size.max(precision.div_ceil(8)), precision))
}

#[api(Datatype, CantGet)]
fn H5Tget_offset(id: Id) -> Result<c_int> {
    Ok(bits(id)?.offset.into())
}

#[api(Datatype, CantSet)]
fn H5Tset_offset(id: Id, offset: usize) -> Result<()> {
    set(id, |ty| {
        let is_unchanged = offset == 0 && matches!(ty.class, Class::String(_) | Class::Time { .. });
        let Some(bits) = bits_mut(ty) else {
            return if is_unchanged { Ok(()) } else { Err(lacks(ty, "offset")) };
        };
        bits.offset = narrowed(offset)?;
        let end = offset + usize::from(bits.precision);
        ty.size = ty.size.max(end.div_ceil(8));
        Ok(())
    })
}

fn order_of(ty: &Definition) -> c_int {
    match &innermost(ty).class {
        Class::Compound(members) => {
            let orders = members.iter().map(|member| order_of(&member.ty)).filter(|&order| order != NO_ORDER);
            orders.reduce(|all, next| if all == next { all } else { MIXED_ORDER }).unwrap_or(NO_ORDER)
        }
        Class::Time { order, .. } => order.to_c(),
        Class::VarString(_) => Order::NATIVE.to_c(),
        _ => innermost(ty).bits().map_or(NO_ORDER, |bits| bits.order.to_c()),
    }
}

#[api(Datatype, CantGet)]
fn H5Tget_order(id: Id) -> Result<c_int> {
    inspect(id, |ty| Ok(order_of(ty)))
}

fn reorder(ty: &mut Definition, order: c_int) -> Result<()> {
    change_innermost(ty, |ty| match &mut ty.class {
        Class::Compound(members) if members.is_empty() => Err(bad_value!("the compound has no members")),
        Class::Compound(members) => members.iter_mut().try_for_each(|member| reorder(&mut member.ty, order)),
        Class::Float(float) => Order::from_c(order).map(|order| float.bits.order = order),
        Class::Integer { bits: Bits { order: own, .. }, .. }
        | Class::Bitfield(Bits { order: own, .. })
        | Class::Time { order: own, .. } => match Order::from_c(order)? {
            Order::Vax => Err(bad_value!("only a float can have the VAX's byte order")),
            order => {
                *own = order;
                Ok(())
            }
        },
        _ if order == NO_ORDER => Ok(()),
        _ => Order::from_c(order).map(drop),
    })
}

#[api(Datatype, Unsupported)]
fn H5Tset_order(id: Id, order: c_int) -> Result<()> {
    edit(id, |ty| {
        let mut changed = ty.clone();
        reorder(&mut changed, order).map(|()| *ty = changed)
    })
}

pub(super) fn is_ones(padding: c_int) -> Result<bool> {
    match padding {
        0 | 1 => Ok(padding == 1),
        _ => Err(bad_value!("{padding} is no padding that a file can record")),
    }
}

#[api(Datatype, CantGet)]
fn H5Tget_pad(id: Id, below: Out<c_int>, above: Out<c_int>) -> Result<()> {
    let bits = bits(id)?;
    below.set(bits.ones_below.into());
    above.set(bits.ones_above.into());
    Ok(())
}

#[api(Datatype, CantSet)]
fn H5Tset_pad(id: Id, below: c_int, above: c_int) -> Result<()> {
    let (ones_below, ones_above) = (is_ones(below)?, is_ones(above)?);
    set(id, |ty| {
        let Some(bits) = bits_mut(ty) else { return Err(lacks(ty, "unused bits")) };
        *bits = Bits { ones_below, ones_above, ..*bits };
        Ok(())
    })
}

#[api(Datatype, CantGet)]
fn H5Tget_sign(id: Id) -> Result<c_int> {
    inspect(id, |ty| match innermost(ty).class {
        Class::Integer { signed, .. } => Ok(signed.into()),
        _ => Err(lacks(ty, "sign").unreported()),
    })
}

#[api(Datatype, CantSet)]
fn H5Tset_sign(id: Id, sign: c_int) -> Result<()> {
    set(id, |ty| {
        let Class::Integer { signed, .. } = &mut ty.class else { return Err(lacks(ty, "sign")) };
        (0..=1)
            .contains(&sign)
            .then(|| *signed = sign == 1)
            .ok_or_else(|| bad_value!("{sign} is no kind of sign"))
    })
}
