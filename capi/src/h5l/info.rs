//! What C is told of a link.

use std::ffi::c_char;

use h5glass::{Link, LinkTarget};

use super::{Position, find, own_classes};
use crate::c::Numbered;
use crate::h5o::H5O_token_t;
use crate::prelude::*;

/// `H5L_TYPE_EXTERNAL`.
pub(super) const EXTERNAL: c_int = 64;

/// `u` is a hard link's object, or else the length of the link's value.
#[repr(C)]
pub(super) struct Info<U> {
    r#type: c_int,
    corder_valid: bool,
    corder: i64,
    cset: c_int,
    u: U,
}

/// `H5L_info2_t`, whose token starts with the address.
pub(super) type Info2 = Info<[u64; 2]>;
/// `H5L_info1_t`.
pub(super) type Info1 = Info<u64>;

/// A soft link's path with its NUL, or another link's data.
pub(crate) fn value_of(link: &Link) -> Result<Vec<u8>> {
    match &link.target {
        LinkTarget::Soft(path) => Ok([path, &[0][..]].concat()),
        LinkTarget::External { file, path } => Ok([&[0], &file[..], &[0], path, &[0]].concat()),
        LinkTarget::UserDefined { class, data } => own_classes::query(*class, &link.name, data),
        _ => Err(failure!(Link, BadType, "a hard link has no value")),
    }
}

fn info<U>(link: &Link, widen: fn(u64) -> U) -> Result<Info<U>> {
    let (r#type, number) = match link.target {
        LinkTarget::Hard(token) => (0, token.address()),
        LinkTarget::Soft(_) => (1, value_of(link)?.len() as u64),
        LinkTarget::UserDefined { class, .. } => (class.into(), value_of(link)?.len() as u64),
        _ => (EXTERNAL, value_of(link)?.len() as u64),
    };
    let (order, cset) = (link.info.creation_order, link.info.char_encoding.to_c());
    Ok(Info { r#type, corder_valid: order.is_some(), corder: order.unwrap_or(0), cset, u: widen(number) })
}

pub(super) fn info2(link: &Link) -> Result<Info2> {
    const _: () = assert!(size_of::<H5O_token_t>() == size_of::<[u64; 2]>());
    info(link, |number| [number, 0])
}

pub(super) fn info1(link: &Link) -> Result<Info1> {
    info(link, |number| number)
}

#[api(Link, CantGet)]
fn H5Lget_info2(place: Id, name: Text, info: Out<Info2>, access: Id) -> Result<()> {
    info2(&find(place, name, access)?.1).map(|found| info.set(found))
}

#[api(Link, CantGet)]
fn H5Lget_info1(place: Id, name: Text, info: Out<Info1>, access: Id) -> Result<()> {
    info1(&find(place, name, access)?.1).map(|found| info.set(found))
}

#[api(Link, CantGet)]
fn H5Lget_info_by_idx2(
    place: Id,
    group: Text,
    index: c_int,
    order: c_int,
    number: u64,
    info: Out<Info2>,
    access: Id,
) -> Result<()> {
    info2(&Position { place, group, index, order, number, access }.link()?.1).map(|found| info.set(found))
}

#[api(Link, CantGet)]
fn H5Lget_info_by_idx1(
    place: Id,
    group: Text,
    index: c_int,
    order: c_int,
    number: u64,
    info: Out<Info1>,
    access: Id,
) -> Result<()> {
    info1(&Position { place, group, index, order, number, access }.link()?.1).map(|found| info.set(found))
}

#[api(Link, CantGet)]
fn H5Lget_name_by_idx(
    place: Id,
    group: Text,
    index: c_int,
    order: c_int,
    number: u64,
    name: TextOut,
    room: usize,
    access: Id,
) -> Result<isize> {
    Ok(name.set_text(room, &Position { place, group, index, order, number, access }.link()?.1.name))
}

fn give_value(link: &Link, value: TextOut, room: usize) -> Result<()> {
    match &link.target {
        LinkTarget::Soft(path) => _ = value.set_text(room, path),
        _ => value.set(room, value_of(link)?),
    }
    Ok(())
}

#[api(Link, CantGet)]
pub(crate) fn H5Lget_val(place: Id, name: Text, value: TextOut, room: usize, access: Id) -> Result<()> {
    give_value(&find(place, name, access)?.1, value, room)
}

#[api(Link, CantGet)]
fn H5Lget_val_by_idx(
    place: Id,
    group: Text,
    index: c_int,
    order: c_int,
    number: u64,
    value: TextOut,
    room: usize,
    access: Id,
) -> Result<()> {
    give_value(&Position { place, group, index, order, number, access }.link()?.1, value, room)
}

/// The file's name and the object's in an external link's value.
pub(super) fn unpack(value: &[u8]) -> Result<[&[u8]; 2]> {
    match Vec::from_iter(value.split(|&byte| byte == 0))[..] {
        [[], file, path, [], ..] => Ok([file, path]),
        _ => Err(failure!(Link, CantDecode, "the bytes are not the value of an external link")),
    }
}

#[api(Link, CantDecode)]
fn H5Lunpack_elink_val(
    value: Array<u8>,
    len: usize,
    flags: Out<c_uint>,
    file: Out<*const c_char>,
    path: Out<*const c_char>,
) -> Result<()> {
    let names = unpack(value.get(len, "value")?)?;
    [file, path].iter().zip(names).for_each(|(out, name)| out.set(name.as_ptr().cast()));
    flags.set(0);
    Ok(())
}
