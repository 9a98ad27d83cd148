//! The type that a C compiler would give to the elements of a stored one.

use h5glass::datatype::definition::{Bits, Class, Definition, Member, Order, ReferenceForm, Variant};

use super::{inspect, predefined, register_draft};
use crate::prelude::*;

fn smallest_size(bits: Bits) -> usize {
    usize::from(bits.precision).div_ceil(8).next_power_of_two().min(8)
}

fn alignment(ty: &Definition) -> usize {
    match ty.class {
        Class::Integer { .. } | Class::Bitfield(_) | Class::Float(_) => ty.size,
        Class::Reference(ReferenceForm::Region) => 1,
        Class::Reference(_) | Class::Sequence(_) | Class::VarString(_) => align_of::<usize>(),
        _ => ty.children().map(alignment).max().unwrap_or(1),
    }
}

fn native(ty: &Definition) -> Result<Definition> {
    Ok(match &ty.class {
        &Class::Integer { bits, signed } => Definition::integer(smallest_size(bits), signed),
        &Class::Bitfield(bits) => predefined::bitfield(smallest_size(bits), Order::NATIVE),
        Class::Float(_) => match ty.size {
            ..=4 => Definition::ieee(4, 8),
            5..=8 => Definition::ieee(8, 11),
            _ => predefined::long_double(),
        },
        Class::Time { .. } => return Err(failure!(Args, BadType, "a time has no native type")),
        Class::String(_) | Class::VarString(_) | Class::Opaque { .. } | Class::Reference(_) => ty.clone(),
        Class::Complex(part) => predefined::complex(native(part)?),
        Class::Sequence(base) => Definition::memory_slot(Class::Sequence(Box::new(native(base)?))),
        Class::Array { base, dims } => Definition::array(native(base)?, dims.clone())
            .ok_or_else(|| failure!(Args, BadValue, "the array is too large"))?,
        Class::Enum { base, variants } => {
            let own = Box::new(native(base)?);
            let converter = h5glass::datatype::Converter::new(&checked(base)?, &checked(&own)?)?;
            let variant = |Variant { name, value }: &Variant| {
                Ok(Variant { name: name.clone(), value: converter.convert(value)? })
            };
            let variants = variants.iter().map(variant).collect::<Result<_>>()?;
            Definition { size: own.size, class: Class::Enum { base: own, variants } }
        }
        Class::Compound(members) => {
            let mut end = 0_usize;
            let member = |member: &Member| {
                let ty = native(&member.ty)?;
                let offset = end.next_multiple_of(alignment(&ty));
                end = offset + ty.size;
                Ok(Member { name: member.name.clone(), offset, ty })
            };
            let class = Class::Compound(members.iter().map(member).collect::<Result<_>>()?);
            let unpadded = Definition { size: end.max(1), class };
            Definition { size: unpadded.size.next_multiple_of(alignment(&unpadded)), ..unpadded }
        }
    })
}

pub(super) fn checked(ty: &Definition) -> Result<h5glass::Datatype> {
    Ok(h5glass::Datatype::from_definition(ty.clone())?)
}

/// The direction only chooses between C types that are laid out alike.
#[api(Args, BadType)]
fn H5Tget_native_type(id: Id, direction: c_int) -> Result<Id> {
    if !(0..=2).contains(&direction) {
        return Err(bad_type!("{direction} is no direction"));
    }
    inspect(id, native).map(register_draft)
}
