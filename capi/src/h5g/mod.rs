//! `H5G`: groups.

mod deprecated;

use h5glass::{Group, GroupStorageType, Location};

use crate::h5l::Position;
use crate::h5p::{self, H5P_CLS_GROUP_ACCESS_ID_g};
use crate::location::{self, OpenGroup, Opening};
use crate::prelude::*;

fn create(place: Id, name: Option<&[u8]>, link: Id, creation: Id, access: Id) -> Result<Id> {
    h5p::check(access, H5P_CLS_GROUP_ACCESS_ID_g)?;
    let (link, creation) = (h5p::link_create(link)?, h5p::group_create(creation)?);
    let (parent, rest) = match name {
        Some(name) => location::parent(place, name, access).map(|(parent, rest)| (parent, Some(rest)))?,
        None => (location::get(place)?.file()?.as_group()?, None),
    };
    location::register(Location::clone(&*parent.create_group_with(rest, &link, &creation)?))
}

#[api(SymbolTable, CantCreate)]
fn H5Gcreate2(place: Id, name: Text, link: Id, creation: Id, access: Id) -> Result<Id> {
    create(place, Some(name.name("name")?), link, creation, access)
}

#[api(SymbolTable, CantCreate)]
fn H5Gcreate_async(
    _: Text,
    _: Text,
    _: c_uint,
    place: Id,
    name: Text,
    link: Id,
    creation: Id,
    access: Id,
    set: Id,
) -> Result<Id> {
    crate::h5es::at_once(set, || H5Gcreate2(place, name, link, creation, access))
}

#[api(SymbolTable, CantInit)]
fn H5Gcreate_anon(place: Id, creation: Id, access: Id) -> Result<Id> {
    create(place, None, Id::DEFAULT, creation, access)
}

/// The group that `name` leads to.
pub(crate) fn open(place: Id, name: Text, access: Id) -> Result<Group> {
    let found = location::open(place, name.name("name")?, access)?;
    found.as_group().map_err(|error| failure!(SymbolTable, BadType, "{error}"))
}

#[api(SymbolTable, CantCreate)]
fn H5Gopen2(place: Id, name: Text, access: Id) -> Result<Id> {
    h5p::check(access, H5P_CLS_GROUP_ACCESS_ID_g)?;
    location::register(Location::clone(&*open(place, name, access)?))
}

#[api(SymbolTable, CantCreate)]
fn H5Gopen_async(_: Text, _: Text, _: c_uint, place: Id, name: Text, access: Id, set: Id) -> Result<Id> {
    crate::h5es::at_once(set, || H5Gopen2(place, name, access))
}

#[api(SymbolTable, CantDec, asynchronous)]
fn H5Gclose(group: Id) -> Result<()> {
    ids::close_plain::<OpenGroup>(group, Kind::GROUP)
}

#[api(SymbolTable, CantGet)]
fn H5Gget_create_plist(group: Id) -> Result<Id> {
    h5p::of_group_create(&ids::get::<OpenGroup>(group)?.group.create_plist()?)
}

#[api(SymbolTable, CantFlush)]
fn H5Gflush(group: Id) -> Result<()> {
    ids::get::<OpenGroup>(group).and_then(|_| location::flush(group))
}

#[api(SymbolTable, CantLoad)]
fn H5Grefresh(group: Id) -> Result<()> {
    Ok(ids::get::<OpenGroup>(group)?.group.reload()?)
}

#[repr(C)]
struct H5G_info_t {
    storage_type: c_int,
    nlinks: u64,
    max_corder: i64,
    mounted: bool,
}

/// The group that an id of a group or a file names.
pub(crate) fn get(group: Id) -> Result<Group> {
    if [Kind::FILE, Kind::GROUP].contains(&group.kind()) {
        Ok(location::get(group)?.as_group()?)
    } else {
        Err(ids::not_a(group, "a group or a file"))
    }
}

fn describe(group: &Group, info: Out<H5G_info_t>) -> Result<()> {
    let found = group.info()?;
    let storage_type = match found.storage_type {
        GroupStorageType::SymbolTable => 0,
        GroupStorageType::Compact => 1,
        GroupStorageType::Dense => 2,
    };
    let mounted = Opening::mounted_on(group).is_some();
    info.give(H5G_info_t { storage_type, nlinks: found.nlinks, max_corder: found.max_corder, mounted })
}

#[api(SymbolTable, CantGet, asynchronous)]
fn H5Gget_info(group: Id, info: Out<H5G_info_t>) -> Result<()> {
    describe(&get(group)?, info)
}

#[api(SymbolTable, CantGet, asynchronous)]
fn H5Gget_info_by_name(place: Id, name: Text, info: Out<H5G_info_t>, access: Id) -> Result<()> {
    describe(&open(place, name, access)?, info)
}

#[api(SymbolTable, CantGet, asynchronous)]
fn H5Gget_info_by_idx(
    place: Id,
    group: Text,
    index: c_int,
    order: c_int,
    number: u64,
    info: Out<H5G_info_t>,
    access: Id,
) -> Result<()> {
    describe(&Position { place, group, index, order, number, access }.object()?.as_group()?, info)
}
