//! `H5O`: objects of any kind.

mod info;

use std::ffi::c_char;

use h5glass::LocationToken;

pub(crate) use self::info::H5_ih_info_t;
use crate::c::allocated_text;
use crate::h5l::Position;
use crate::prelude::*;
use crate::{h5p, location};

/// The address of an object's header, then zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct H5O_token_t {
    __data: [u8; 16],
}

#[unsafe(no_mangle)]
static H5O_TOKEN_UNDEF_g: H5O_token_t = H5O_token_t { __data: [0xff; 16] };

impl H5O_token_t {
    pub fn of(address: u64) -> Self {
        Self { __data: u128::from(address).to_le_bytes() }
    }

    pub fn address(self) -> u64 {
        u128::from_le_bytes(self.__data) as u64
    }
}

#[api(ObjectHeader, CantOpenObj, asynchronous)]
fn H5Oopen(place: Id, name: Text, access: Id) -> Result<Id> {
    let object = location::open(place, name.name("name")?, access)?;
    if h5p::is_dataset_access(access) && object.loc_type()? == h5glass::LocationType::Dataset {
        // The first handle to a dataset decides its settings.
        drop(object);
        return crate::h5d::H5Dopen2(place, name, access);
    }
    location::register(object)
}

#[api(ObjectHeader, CantOpenObj, asynchronous)]
fn H5Oopen_by_idx(place: Id, group: Text, index: c_int, order: c_int, number: u64, access: Id) -> Result<Id> {
    location::register(Position { place, group, index, order, number, access }.object()?)
}

#[api(ObjectHeader, CantOpenObj)]
fn H5Oopen_by_addr(place: Id, address: u64) -> Result<Id> {
    location::register(location::get(place)?.open_by_token(LocationToken::from_address(address))?)
}

#[api(ObjectHeader, CantOpenObj)]
fn H5Oopen_by_token(place: Id, token: H5O_token_t) -> Result<Id> {
    H5Oopen_by_addr(place, token.address())
}

fn check_is_object(id: Id) -> Result<()> {
    if [Kind::GROUP, Kind::DATASET, Kind::DATATYPE].contains(&id.kind()) {
        Ok(())
    } else {
        Err(ids::not_a(id, "an object"))
    }
}

#[api(ObjectHeader, CantRelease, asynchronous)]
fn H5Oclose(object: Id) -> Result<()> {
    check_is_object(object).and_then(|()| ids::release(object)).map(drop)
}

#[api(ObjectHeader, CantGet)]
fn H5Oexists_by_name(place: Id, name: Text, access: Id) -> Result<bool> {
    let (group, rest) = location::parent(place, name.name("name")?, access)?;
    if group.optional_link(rest)?.is_none() {
        return Ok(false);
    }
    match location::info(place, name.name("name")?, access) {
        Err(failure) if failure.0.codes.1 == crate::error::Minor::NotFound => Ok(false),
        found => found.map(|_| true),
    }
}

#[api(ObjectHeader, CantCreate)]
fn H5Olink(object: Id, place: Id, name: Text, list: Id, access: Id) -> Result<()> {
    let (object, list) = (location::get(object)?, h5p::link_create(list)?);
    let (group, rest) = location::parent(place, name.name("name")?, access)?;
    Ok(group.link_object(&object, rest, &list)?)
}

#[api(ObjectHeader, LinkCount)]
fn H5Oincr_refcount(object: Id) -> Result<()> {
    Ok(location::get(object)?.count_link(true)?)
}

#[api(ObjectHeader, LinkCount)]
fn H5Odecr_refcount(object: Id) -> Result<()> {
    Ok(location::get(object)?.count_link(false)?)
}

#[api(ObjectHeader, CantCopy, asynchronous)]
fn H5Ocopy(from: Id, name: Text, to: Id, new_name: Text, copy: Id, link: Id) -> Result<()> {
    /// `H5O_COPY_MERGE_COMMITTED_DTYPE_FLAG`.
    const MERGES_TYPES: c_uint = 0x40;
    if h5p::read::<h5p::CopyValues>(copy)?.flags & MERGES_TYPES != 0 {
        return Err(failure!(
            ObjectHeader,
            Unsupported,
            "a copy cannot be merged with the committed datatypes of its file"
        ));
    }
    let (copy, link) = (h5p::object_copy(copy)?, h5p::link_create(link)?);
    let object = location::open(from, name.name("name")?, Id::DEFAULT)?;
    let (group, rest) = location::parent(to, new_name.name("new name")?, Id::DEFAULT)?;
    Ok(object.copy_with(&group, rest, &copy, &link)?)
}

#[api(ObjectHeader, CantSet)]
pub(crate) fn H5Oset_comment_by_name(place: Id, name: Text, comment: Text, access: Id) -> Result<()> {
    let object = location::open(place, name.name("name")?, access)?;
    Ok(object.set_comment_bytes(comment.optional().unwrap_or_default().to_bytes())?)
}

#[api(ObjectHeader, CantSet)]
fn H5Oset_comment(object: Id, comment: Text) -> Result<()> {
    H5Oset_comment_by_name(object, c".".into(), comment, Id::DEFAULT)
}

#[api(ObjectHeader, CantGet)]
pub(crate) fn H5Oget_comment_by_name(
    place: Id,
    name: Text,
    comment: TextOut,
    room: usize,
    access: Id,
) -> Result<isize> {
    let text = location::open(place, name.name("name")?, access)?.comment_bytes()?.unwrap_or_default();
    // h5dump and the Fortran library leave the NUL out of the room that they give, and libhdf5 fills all of that.
    if text.len() >= room {
        comment.set(room, text[..room].iter().copied());
        return Ok(text.len() as isize);
    }
    Ok(comment.set_text(room, &text))
}

#[api(ObjectHeader, CantGet)]
fn H5Oget_comment(object: Id, comment: TextOut, room: usize) -> Result<isize> {
    H5Oget_comment_by_name(object, c".".into(), comment, room, Id::DEFAULT)
}

#[api(ObjectHeader, CantFlush, asynchronous)]
fn H5Oflush(object: Id) -> Result<()> {
    location::flush(object)
}

#[api(ObjectHeader, CantLoad, asynchronous)]
fn H5Orefresh(object: Id) -> Result<()> {
    let object = location::get(object)?;
    Ok(object.as_dataset().map_or_else(|_| object.reload(), |dataset| dataset.refresh())?)
}

#[api(ObjectHeader, CantCompare)]
fn H5Otoken_cmp(
    place: Id,
    first: Option<&H5O_token_t>,
    second: Option<&H5O_token_t>,
    order: Out<c_int>,
) -> Result<()> {
    location::handle(place)?;
    order.give(first.map(|token| token.__data).cmp(&second.map(|token| token.__data)) as c_int)
}

#[api(ObjectHeader, CantEncode)]
fn H5Otoken_to_str(place: Id, token: Option<&H5O_token_t>, text: Out<*mut c_char>) -> Result<()> {
    let token = location::handle(place).and(token.ok_or_else(|| bad_value!("the token is null")))?;
    text.give(allocated_text(token.address().to_string().as_bytes())?)
}

#[api(ObjectHeader, CantDecode)]
fn H5Otoken_from_str(place: Id, text: Text, token: Out<H5O_token_t>) -> Result<()> {
    let address = location::handle(place).and(text.utf8("token"))?.parse();
    token.give(H5O_token_t::of(address.map_err(|_| bad_value!("the text is not a token"))?))
}

unsupported! {
    "changes reach the file only with a commit, and always with that":
    H5Odisable_mdc_flushes, H5Oenable_mdc_flushes, H5Oare_mdc_flushes_disabled,
}
