//! `H5A`: attributes.

mod listing;

use h5glass::{Attribute, Location};

use crate::h5p::{self, H5P_CLS_ATTRIBUTE_ACCESS_ID_g};
use crate::h5t::{self, Elements};
use crate::prelude::*;
use crate::{h5es, h5s, location};

const ITSELF: &std::ffi::CStr = c".";

struct OpenAttribute(Attribute);

impl Held for OpenAttribute {
    fn what() -> &'static str {
        "an attribute"
    }

    fn kind(&self) -> Kind {
        Kind::ATTRIBUTE
    }

    fn location(&self) -> Option<Location> {
        Some(Location::clone(&self.0))
    }
}

fn get(id: Id) -> Result<Attribute> {
    ids::peek(id, |open: &OpenAttribute| Ok(open.0.clone()))
}

/// `access` is the attribute's access list, which has no settings.
pub(crate) fn register(attribute: Attribute, access: Id) -> Result<Id> {
    h5p::check(access, H5P_CLS_ATTRIBUTE_ACCESS_ID_g).map(|_| ids::register(OpenAttribute(attribute)))
}

/// The object whose attributes a call is about.
fn owner(place: Id, path: Text, links: Id) -> Result<Location> {
    if place.kind() == Kind::ATTRIBUTE {
        return Err(bad_type!("an attribute has no attributes"));
    }
    location::open(place, path.name("object's name")?, links)
}

fn name_of(name: Text<'_>) -> Result<&[u8]> {
    name.name("attribute's name")
}

#[api(Attr, CantCreate, asynchronous)]
fn H5Acreate_by_name(
    place: Id,
    path: Text,
    name: Text,
    datatype: Id,
    space: Id,
    list: Id,
    access: Id,
    links: Id,
) -> Result<Id> {
    h5p::check(access, H5P_CLS_ATTRIBUTE_ACCESS_ID_g)?;
    let builder = owner(place, path, links)?.new_attr_builder().char_encoding(h5p::attribute_encoding(list)?);
    let builder = builder.empty_as(&h5t::get(datatype)?).shape(h5s::extents(space)?);
    register(builder.create_bytes(name_of(name)?)?, access)
}

#[api(Attr, CantCreate)]
fn H5Acreate2(place: Id, name: Text, datatype: Id, space: Id, list: Id, access: Id) -> Result<Id> {
    H5Acreate_by_name(place, ITSELF.into(), name, datatype, space, list, access, Id::DEFAULT)
}

#[api(Attr, CantCreate)]
fn H5Acreate_async(
    _: Text,
    _: Text,
    _: c_uint,
    place: Id,
    name: Text,
    datatype: Id,
    space: Id,
    list: Id,
    access: Id,
    set: Id,
) -> Result<Id> {
    h5es::at_once(set, || H5Acreate2(place, name, datatype, space, list, access))
}

#[api(Attr, CantCreate)]
fn H5Acreate1(place: Id, name: Text, datatype: Id, space: Id, list: Id) -> Result<Id> {
    H5Acreate2(place, name, datatype, space, list, Id::DEFAULT)
}

#[api(Attr, CantOpenObj, asynchronous)]
fn H5Aopen_by_name(place: Id, path: Text, name: Text, access: Id, links: Id) -> Result<Id> {
    register(owner(place, path, links)?.attr_bytes(name_of(name)?)?, access)
}

#[api(Attr, CantOpenObj, asynchronous)]
fn H5Aopen(place: Id, name: Text, access: Id) -> Result<Id> {
    H5Aopen_by_name(place, ITSELF.into(), name, access, Id::DEFAULT)
}

#[api(Attr, CantOpenObj)]
fn H5Aopen_name(place: Id, name: Text) -> Result<Id> {
    H5Aopen(place, name, Id::DEFAULT)
}

#[api(Attr, CantDec, asynchronous)]
fn H5Aclose(id: Id) -> Result<()> {
    ids::close_plain::<OpenAttribute>(id, Kind::ATTRIBUTE)
}

#[api(Attr, CantGet)]
fn H5Aexists_by_name(place: Id, path: Text, name: Text, links: Id) -> Result<bool> {
    Ok(owner(place, path, links)?.attr_exists_bytes(name_of(name)?)?)
}

#[api(Attr, CantGet)]
fn H5Aexists(place: Id, name: Text) -> Result<bool> {
    H5Aexists_by_name(place, ITSELF.into(), name, Id::DEFAULT)
}

#[api(Attr, CantGet)]
fn H5Aexists_by_name_async(
    _: Text,
    _: Text,
    _: c_uint,
    place: Id,
    path: Text,
    name: Text,
    exists: Out<bool>,
    links: Id,
    set: Id,
) -> Result<()> {
    h5es::at_once(set, || exists.give(H5Aexists_by_name(place, path, name, links)?))
}

#[api(Attr, CantGet)]
fn H5Aexists_async(
    _: Text,
    _: Text,
    _: c_uint,
    place: Id,
    name: Text,
    exists: Out<bool>,
    set: Id,
) -> Result<()> {
    h5es::at_once(set, || exists.give(H5Aexists(place, name)?))
}

#[api(Attr, CantDelete)]
fn H5Adelete_by_name(place: Id, path: Text, name: Text, links: Id) -> Result<()> {
    Ok(owner(place, path, links)?.delete_attr_bytes(name_of(name)?)?)
}

#[api(Attr, CantDelete)]
fn H5Adelete(place: Id, name: Text) -> Result<()> {
    H5Adelete_by_name(place, ITSELF.into(), name, Id::DEFAULT)
}

#[api(Attr, CantRename, asynchronous)]
fn H5Arename_by_name(place: Id, path: Text, name: Text, new_name: Text, links: Id) -> Result<()> {
    Ok(owner(place, path, links)?.rename_attr_bytes(name_of(name)?, name_of(new_name)?)?)
}

#[api(Attr, CantRename, asynchronous)]
fn H5Arename(place: Id, name: Text, new_name: Text) -> Result<()> {
    H5Arename_by_name(place, ITSELF.into(), name, new_name, Id::DEFAULT)
}

#[api(Attr, CantGet)]
fn H5Aget_name(id: Id, room: usize, name: TextOut) -> Result<isize> {
    if room > 0 && !name.is_wanted() {
        return Err(bad_value!("the buffer for the name is null"));
    }
    Ok(name.set_text(room, &get(id)?.name_bytes()))
}

#[api(Attr, CantGet)]
fn H5Aget_space(id: Id) -> Result<Id> {
    Ok(h5s::register(get(id)?.space()?))
}

#[api(Attr, CantGet)]
fn H5Aget_type(id: Id) -> Result<Id> {
    Ok(h5t::register(get(id)?.dtype()?))
}

#[api(Attr, CantGet)]
fn H5Aget_create_plist(id: Id) -> Result<Id> {
    h5p::of_attribute_create(&get(id)?.create_plist()?)
}

#[api(Attr, CantGet)]
fn H5Aget_storage_size(id: Id) -> Result<u64> {
    Ok(get(id)?.storage_size())
}

/// `None` if it has no elements. As in libhdf5, any type will then do.
fn all_of<'a>(
    attribute: &Attribute,
    datatype: &'a h5glass::Datatype,
    buffer: *mut u8,
) -> Result<Option<Elements<'a>>> {
    if buffer.is_null() {
        return Err(bad_value!("the buffer is null"));
    }
    let count = attribute.element_count()?;
    Ok((count > 0).then_some(Elements { datatype, buffer, selected: None, count }))
}

#[api(Attr, ReadError, asynchronous)]
fn H5Aread(id: Id, datatype: Id, buffer: *mut u8) -> Result<()> {
    let (attribute, datatype) = (get(id)?, h5t::get(datatype)?);
    let Some(elements) = all_of(&attribute, &datatype, buffer)? else { return Ok(()) };
    // SAFETY: the caller has room for all of its elements.
    unsafe {
        h5t::read_into(&attribute, elements, Id::DEFAULT, |to| {
            attribute.as_reader().read_untyped(to.datatype, to.buffer, None, None)
        })
    }
}

#[api(Attr, WriteError, asynchronous)]
fn H5Awrite(id: Id, datatype: Id, buffer: *mut u8) -> Result<()> {
    let (attribute, datatype) = (get(id)?, h5t::get(datatype)?);
    let Some(elements) = all_of(&attribute, &datatype, buffer)? else { return Ok(()) };
    // SAFETY: the caller passes all of its elements.
    unsafe {
        h5t::write_from(&attribute, elements, Id::DEFAULT, |from| {
            attribute.as_writer().write_untyped(from.datatype, from.buffer, None, None)
        })
    }
}
