//! What is known of attributes, and finding them by their position.

use std::ffi::CString;

use h5glass::{AttrInfo, IndexType, IterationCursor, IterationOrder, Location};

use super::{ITSELF, get, name_of, owner, register};
use crate::c::{Numbered, Opaque};
use crate::error::called;
use crate::ids::Lent;
use crate::location;
use crate::prelude::*;

/// `H5_INDEX_CRT_ORDER` and `H5_ITER_INC`, in which the oldest functions count.
const OLDEST_FIRST: (c_int, c_int) = (1, 0);

#[repr(C)]
struct H5A_info_t {
    corder_valid: bool,
    corder: u32,
    cset: c_int,
    data_size: u64,
}

impl From<AttrInfo> for H5A_info_t {
    fn from(AttrInfo { creation_order, char_encoding, data_size, .. }: AttrInfo) -> Self {
        let (corder_valid, corder) = (creation_order.is_some(), creation_order.unwrap_or(0));
        Self { corder_valid, corder, cset: char_encoding.to_c(), data_size }
    }
}

type Visit = unsafe extern "C" fn(Id, Text, &H5A_info_t, Opaque) -> c_int;
type VisitName = unsafe extern "C" fn(Id, Text, Opaque) -> c_int;

/// An object, and the name of its attribute at a position.
fn nth(
    place: Id,
    path: Text,
    (index, order): (c_int, c_int),
    position: u64,
    links: Id,
) -> Result<(Location, Vec<u8>)> {
    let object = owner(place, path, links)?;
    let name =
        object.attr_name_by_index(IndexType::from_c(index)?, IterationOrder::from_c(order)?, position)?;
    Ok((object, name))
}

#[api(Attr, CantCreate, asynchronous)]
fn H5Aopen_by_idx(
    place: Id,
    path: Text,
    index: c_int,
    order: c_int,
    position: u64,
    access: Id,
    links: Id,
) -> Result<Id> {
    let (object, name) = nth(place, path, (index, order), position, links)?;
    register(object.attr_bytes(&name)?, access)
}

#[api(Attr, CantOpenObj)]
fn H5Aopen_idx(place: Id, position: c_uint) -> Result<Id> {
    let (index, order) = OLDEST_FIRST;
    H5Aopen_by_idx(place, ITSELF.into(), index, order, position.into(), Id::DEFAULT, Id::DEFAULT)
}

#[api(Attr, CantDelete)]
fn H5Adelete_by_idx(
    place: Id,
    path: Text,
    index: c_int,
    order: c_int,
    position: u64,
    links: Id,
) -> Result<()> {
    let (object, name) = nth(place, path, (index, order), position, links)?;
    Ok(object.delete_attr_bytes(&name)?)
}

#[api(Attr, CantGet)]
fn H5Aget_name_by_idx(
    place: Id,
    path: Text,
    index: c_int,
    order: c_int,
    position: u64,
    name: TextOut,
    room: usize,
    links: Id,
) -> Result<isize> {
    if room > 0 && !name.is_wanted() {
        return Err(bad_value!("the buffer for the name is null"));
    }
    Ok(name.set_text(room, &nth(place, path, (index, order), position, links)?.1))
}

#[api(Attr, CantGet)]
fn H5Aget_info_by_idx(
    place: Id,
    path: Text,
    index: c_int,
    order: c_int,
    position: u64,
    info: Out<H5A_info_t>,
    links: Id,
) -> Result<()> {
    let (object, name) = nth(place, path, (index, order), position, links)?;
    info.give(object.attr_info_bytes(&name)?.into())
}

#[api(Attr, CantGet)]
fn H5Aget_info_by_name(place: Id, path: Text, name: Text, info: Out<H5A_info_t>, links: Id) -> Result<()> {
    info.give(owner(place, path, links)?.attr_info_bytes(name_of(name)?)?.into())
}

#[api(Attr, CantGet)]
fn H5Aget_info(id: Id, info: Out<H5A_info_t>) -> Result<()> {
    let attribute = get(id)?;
    info.give(attribute.attr_info_bytes(&attribute.name_bytes())?.into())
}

#[api(Attr, CantCount)]
fn H5Aget_num_attrs(place: Id) -> Result<c_int> {
    Ok(location::get(place)?.loc_info()?.num_attrs as c_int)
}

/// Visits the attributes from `position` on, and leaves there the position after the last one visited.
fn iterate(
    object: &Location,
    (index, order): (c_int, c_int),
    position: &mut u64,
    mut visit: impl FnMut(Text, &H5A_info_t) -> c_int,
) -> Result<c_int> {
    let (first, start) =
        (*position, IterationCursor::start(IndexType::from_c(index)?, IterationOrder::from_c(order)?));
    let mut attributes = object.attr_reader(start.skip(first))?;
    while let Some((name, info)) = attributes.next_attr()? {
        let name =
            CString::new(name).map_err(|_| failure!(Attr, BadValue, "an attribute's name has a NUL"))?;
        let status = visit(name.as_c_str().into(), &info.into());
        *position += 1;
        if status != 0 {
            return called(status);
        }
    }
    if first > 0 && *position == first {
        return Err(failure!(Args, BadValue, "the object has no attribute at {first}"));
    }
    Ok(0)
}

#[api(Attr, BadIter)]
fn H5Aiterate2(
    place: Id,
    index: c_int,
    order: c_int,
    position: Option<&mut u64>,
    visit: Option<Visit>,
    context: Opaque,
) -> Result<c_int> {
    let visit = visit.ok_or_else(|| bad_value!("the callback is null"))?;
    // SAFETY: the program has passed the function for this.
    let visit = |name: Text, info: &H5A_info_t| unsafe { visit(place, name, info, context) };
    iterate(&owner(place, ITSELF.into(), Id::DEFAULT)?, (index, order), position.unwrap_or(&mut 0), visit)
}

#[api(Attr, BadIter)]
fn H5Aiterate_by_name(
    place: Id,
    path: Text,
    index: c_int,
    order: c_int,
    position: Option<&mut u64>,
    visit: Option<Visit>,
    context: Opaque,
    links: Id,
) -> Result<c_int> {
    let object = Lent(location::register(owner(place, path, links)?)?);
    H5Aiterate2(object.0, index, order, position, visit, context)
}

#[api(Attr, BadIter)]
fn H5Aiterate1(
    place: Id,
    position: Option<&mut c_uint>,
    visit: Option<VisitName>,
    context: Opaque,
) -> Result<c_int> {
    let visit = visit.ok_or_else(|| bad_value!("the callback is null"))?;
    let mut next = position.as_deref().map_or(0, |&first| first.into());
    // SAFETY: the program has passed the function for this.
    let visit = |name: Text, _: &H5A_info_t| unsafe { visit(place, name, context) };
    let status = iterate(&owner(place, ITSELF.into(), Id::DEFAULT)?, OLDEST_FIRST, &mut next, visit);
    position.into_iter().for_each(|position| *position = next as c_uint);
    status
}
