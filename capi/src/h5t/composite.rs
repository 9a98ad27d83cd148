//! Types that are made of others.

use std::ffi::c_char;

use h5glass::datatype::definition::{Class, Definition, Member, Variant};

use super::{base_of, class_of, definition, edit, inspect, predefined, register_draft};
use crate::c::allocated_text;
use crate::prelude::*;

const MAX_RANK: usize = 32;

fn members(ty: &Definition) -> Result<&[Member]> {
    if let Class::Compound(members) = &ty.class {
        Ok(members)
    } else {
        Err(bad_type!("{ty} is not a compound"))
    }
}

fn variants(ty: &Definition) -> Result<&[Variant]> {
    if let Class::Enum { variants, .. } = &ty.class {
        Ok(variants)
    } else {
        Err(bad_type!("{ty} is not an enum"))
    }
}

fn dims(ty: &Definition) -> Result<&[u32]> {
    if let Class::Array { dims, .. } = &ty.class { Ok(dims) } else { Err(bad_type!("{ty} is not an array")) }
}

fn nth<T>(list: &[T], index: c_uint) -> Result<&T> {
    list.get(index as usize).ok_or_else(|| bad_value!("there is no member {index} among {}", list.len()))
}

#[api(Datatype, CantInsert)]
fn H5Tinsert(compound: Id, name: Text, offset: usize, member: Id) -> Result<()> {
    if compound == member {
        return Err(bad_value!("a compound cannot be a member of itself"));
    }
    let new = Member { name: name.name("member's name")?.into(), offset, ty: definition(member)? };
    edit(compound, |ty| {
        let Class::Compound(members) = &mut ty.class else { return Err(bad_type!("{ty} is not a compound")) };
        let end = offset.saturating_add(new.ty.size);
        let fault = if members.iter().any(|other| other.name == new.name) {
            "is there already"
        } else if members.iter().any(|other| other.offset < end && offset < other.offset + other.ty.size) {
            "overlaps another"
        } else if end > ty.size {
            "extends past the end of the compound"
        } else {
            members.push(new);
            return Ok(());
        };
        Err(failure!(Datatype, CantInsert, "the member \"{}\" {fault}", new.name.escape_ascii()))
    })
}

fn pack(ty: &mut Definition) {
    let (size, is_sequence) = (ty.size, matches!(ty.class, Class::Sequence(_)));
    if let Class::Compound(members) = &mut ty.class {
        members.sort_by_key(|member| member.offset);
        let mut end = 0;
        for member in members {
            pack(&mut member.ty);
            member.offset = end;
            end += member.ty.size;
        }
        ty.size = end.max(1);
    } else if let Some(base) = base_of(ty) {
        let count = size / base.size;
        pack(base);
        ty.size = if is_sequence { size } else { base.size * count };
    }
}

#[api(Datatype, CantInit)]
fn H5Tpack(id: Id) -> Result<()> {
    let mut packed = definition(id)?;
    if !packed.any(&|ty| members(ty).is_ok()) {
        return Err(bad_type!("{packed} has no compound in it"));
    }
    pack(&mut packed);
    // A type that is packed already may be read-only.
    if inspect(id, |ty| Ok(ty.same_as(&packed)))? {
        return Ok(());
    }
    edit(id, |ty| {
        *ty = packed;
        Ok(())
    })
}

#[api(Datatype, CantGet)]
fn H5Tget_nmembers(id: Id) -> Result<c_int> {
    inspect(id, |ty| match &ty.class {
        Class::Enum { variants, .. } => Ok(variants.len() as c_int),
        _ => Ok(members(ty)?.len() as c_int),
    })
}

#[api(Datatype, CantGet)]
fn H5Tget_member_name(id: Id, index: c_uint) -> Result<*mut c_char> {
    inspect(id, |ty| match &ty.class {
        Class::Enum { variants, .. } => allocated_text(&nth(variants, index)?.name),
        _ => allocated_text(&nth(members(ty)?, index)?.name),
    })
}

/// A name that is no member's gives -1 and no error.
#[api(Datatype, CantGet)]
fn H5Tget_member_index(id: Id, name: Text) -> Result<c_int> {
    let name = name.bytes("member's name")?;
    let index = inspect(id, |ty| match &ty.class {
        Class::Enum { variants, .. } => Ok(variants.iter().position(|variant| variant.name == name)),
        _ => Ok(members(ty)?.iter().position(|member| member.name == name)),
    })?;
    Ok(index.map_or(-1, |index| index as c_int))
}

#[api(Datatype, CantGet)]
fn H5Tget_member_offset(id: Id, index: c_uint) -> Result<usize> {
    inspect(id, |ty| Ok(nth(members(ty)?, index)?.offset))
}

#[api(Datatype, CantGet)]
fn H5Tget_member_class(id: Id, index: c_uint) -> Result<c_int> {
    inspect(id, |ty| Ok(class_of(&nth(members(ty)?, index)?.ty)))
}

#[api(Datatype, CantGet)]
fn H5Tget_member_type(id: Id, index: c_uint) -> Result<Id> {
    inspect(id, |ty| Ok(nth(members(ty)?, index)?.ty.clone())).map(register_draft)
}

#[api(Datatype, CantInit)]
fn H5Tenum_create(base: Id) -> Result<Id> {
    let base = definition(base)?;
    if !matches!(base.class, Class::Integer { .. }) {
        return Err(bad_type!("the base of an enum must be an integer, not {base}"));
    }
    let (size, base) = (base.size, Box::new(base));
    Ok(register_draft(Definition { size, class: Class::Enum { base, variants: Vec::new() } }))
}

#[api(Datatype, CantInit)]
fn H5Tenum_insert(id: Id, name: Text, value: Array<u8>) -> Result<()> {
    let name = name.name("member's name")?;
    edit(id, |ty| {
        let Class::Enum { variants, .. } = &mut ty.class else {
            return Err(bad_type!("{ty} is not an enum"));
        };
        let value = value.get(ty.size, "value")?;
        if variants.iter().any(|other| other.name == name || other.value == value) {
            return Err(failure!(
                Datatype,
                CantInit,
                "the name or value of \"{}\" is taken",
                name.escape_ascii()
            ));
        }
        variants.push(Variant { name: name.into(), value: value.into() });
        Ok(())
    })
}

#[api(Datatype, CantInit)]
fn H5Tenum_nameof(id: Id, value: Array<u8>, name: TextOut, room: usize) -> Result<()> {
    inspect(id, |ty| {
        let (variants, value) = (variants(ty)?, value.get(ty.size, "value")?);
        if !name.is_wanted() {
            return Err(bad_value!("the buffer for the name is null"));
        }
        let found = variants.iter().find(|variant| variant.value == value);
        match name.set_text(room, found.map_or(&[], |variant| &variant.name)) as usize {
            0 => Err(failure!(Datatype, NotFound, "the bytes {value:02x?} are no member of the enum")),
            len if len >= room => Err(failure!(Datatype, NoSpace, "the name has been cut short")),
            _ => Ok(()),
        }
    })
}

fn give_variant(variant: &Variant, value: &ArrayOut<u8>) -> Result<()> {
    value.set(variant.value.len(), variant.value.iter().copied());
    if value.is_wanted() { Ok(()) } else { Err(bad_value!("the buffer for the value is null")) }
}

#[api(Datatype, CantInit)]
fn H5Tenum_valueof(id: Id, name: Text, value: ArrayOut<u8>) -> Result<()> {
    let name = name.name("member's name")?;
    let missing = || failure!(Datatype, NotFound, "the enum has no member \"{}\"", name.escape_ascii());
    inspect(id, |ty| {
        give_variant(variants(ty)?.iter().find(|it| it.name == name).ok_or_else(missing)?, &value)
    })
}

#[api(Datatype, CantGet)]
fn H5Tget_member_value(id: Id, index: c_uint, value: ArrayOut<u8>) -> Result<()> {
    inspect(id, |ty| give_variant(nth(variants(ty)?, index)?, &value))
}

#[api(Datatype, CantInit)]
fn H5Tvlen_create(base: Id) -> Result<Id> {
    Ok(register_draft(Definition::memory_slot(Class::Sequence(Box::new(definition(base)?)))))
}

#[api(Datatype, CantRegister)]
fn H5Tarray_create2(base: Id, rank: c_uint, dims: Array<u64>) -> Result<Id> {
    if !(1..=MAX_RANK).contains(&(rank as usize)) {
        return Err(bad_value!("an array has 1 to {MAX_RANK} dimensions, not {rank}"));
    }
    let (dims, base) = (dims.get(rank as usize, "shape")?, definition(base)?);
    let narrowed = dims.iter().map(|&dim| u32::try_from(dim).ok().filter(|&dim| dim > 0));
    let array = narrowed.collect::<Option<_>>().and_then(|dims| Definition::array(base, dims));
    array.map(register_draft).ok_or_else(|| bad_value!("{dims:?} cannot be the shape of an array"))
}

/// No release has ever used the permutation.
#[api(Datatype, CantRegister)]
fn H5Tarray_create1(base: Id, rank: c_int, dims: Array<u64>, _: Array<c_int>) -> Result<Id> {
    H5Tarray_create2(base, rank as c_uint, dims)
}

#[api(Datatype, CantGet)]
fn H5Tget_array_ndims(id: Id) -> Result<c_int> {
    inspect(id, |ty| Ok(dims(ty)?.len() as c_int))
}

#[api(Datatype, CantGet)]
fn H5Tget_array_dims2(id: Id, shape: ArrayOut<u64>) -> Result<c_int> {
    inspect(id, |ty| {
        let dims = dims(ty)?;
        shape.set(dims.len(), dims.iter().map(|&dim| dim.into()));
        Ok(dims.len() as c_int)
    })
}

#[api(Datatype, CantGet)]
fn H5Tget_array_dims1(id: Id, shape: ArrayOut<u64>, _: ArrayOut<c_int>) -> Result<c_int> {
    H5Tget_array_dims2(id, shape)
}

#[api(Datatype, CantInit)]
fn H5Tcomplex_create(part: Id) -> Result<Id> {
    match definition(part)? {
        part @ Definition { class: Class::Float(_), .. } => Ok(register_draft(predefined::complex(part))),
        other => Err(bad_type!("the parts of a complex number must be floats, not {other}")),
    }
}

#[api(Datatype, CantInit)]
fn H5Tget_super(id: Id) -> Result<Id> {
    let base = inspect(id, |ty| match ty.class {
        Class::VarString(_) => Ok(Some(Definition::integer(1, false))),
        Class::Compound(_) => Ok(None),
        _ => Ok(ty.children().next().cloned()),
    })?;
    base.map(register_draft).ok_or_else(|| failure!(Args, BadValue, "the datatype has no base"))
}
