//! The original references, which are bytes of their file.

use h5glass::Location;
use h5glass::datatype::definition::{Class, Definition, ReferenceForm};
use h5glass::values::Reference;

use super::{object_type, register_object, unset};
use crate::c::{Numbered, numbered};
use crate::prelude::*;
use crate::{h5s, location};

numbered!(ReferenceForm, "kind of original reference" { 0 => ReferenceForm::Object, 1 => ReferenceForm::Region, });

fn decode(place: &Location, kind: c_int, bytes: Array<u8>) -> Result<Reference> {
    let len = Definition::memory_slot(Class::Reference(Numbered::from_c(kind)?)).size;
    place.decode_original_reference(bytes.get(len, "reference")?)?.ok_or_else(unset)
}

fn object(place: Id, kind: c_int, bytes: Array<u8>) -> Result<Location> {
    let place = location::get(place)?;
    Ok(place.resolve_object(&decode(&place, kind, bytes)?)?)
}

#[api(Reference, CantCreate)]
fn H5Rcreate(out: ArrayOut<u8>, place: Id, name: Text, kind: c_int, space: Id) -> Result<()> {
    if !out.is_wanted() {
        return Err(bad_value!("the reference is null"));
    }
    let object = location::open(place, name.name("name")?, Id::DEFAULT)?;
    if object.file_number() != location::get(place)?.file_number() {
        return Err(bad_value!(
            "{} is in another file, which this kind of reference cannot say",
            object.name()
        ));
    }
    let reference = match Numbered::from_c(kind)? {
        ReferenceForm::Region => object.to_reference()?.with_region(&h5s::get(space)?),
        _ => object.to_reference()?,
    };
    let bytes = object.encode_original_reference(&reference)?;
    out.set(bytes.len(), bytes);
    Ok(())
}

#[api(Reference, CantOpenObj)]
fn H5Rdereference2(place: Id, access: Id, kind: c_int, reference: Array<u8>) -> Result<Id> {
    register_object(object(place, kind, reference)?, access)
}

#[api(Reference, CantOpenObj)]
fn H5Rdereference1(place: Id, kind: c_int, reference: Array<u8>) -> Result<Id> {
    H5Rdereference2(place, Id::DEFAULT, kind, reference)
}

#[api(Reference, CantGet)]
fn H5Rget_obj_type2(place: Id, kind: c_int, reference: Array<u8>, found: Out<c_int>) -> Result<()> {
    H5Rget_obj_type1(place, kind, reference).map(|kind| found.set(kind))
}

#[api(Reference, CantGet)]
fn H5Rget_obj_type1(place: Id, kind: c_int, reference: Array<u8>) -> Result<c_int> {
    object_type(&object(place, kind, reference)?)
}

#[api(Reference, CantGet)]
fn H5Rget_region(place: Id, kind: c_int, reference: Array<u8>) -> Result<Id> {
    let place = location::get(place)?;
    Ok(h5s::register(place.resolve_region(&decode(&place, kind, reference)?)?))
}

#[api(Reference, CantGet)]
fn H5Rget_name(place: Id, kind: c_int, reference: Array<u8>, name: TextOut, room: usize) -> Result<isize> {
    Ok(name.set_text(room, &object(place, kind, reference)?.name_bytes()))
}
