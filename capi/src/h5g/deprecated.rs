//! The functions of HDF5 1.6, which h5py and PyTables still use.

use std::ffi::c_ulong;

use h5glass::{LinkTarget, Location, LocationType};

use super::{H5Gcreate2, H5Gopen2, get, open};
use crate::c::Opaque;
use crate::h5l::{self, Position};
use crate::prelude::*;
use crate::{h5o, location};

const DEFAULT: Id = Id::DEFAULT;

/// The size of a local heap is a hint.
#[api(SymbolTable, CantInit)]
fn H5Gcreate1(place: Id, name: Text, _heap_size: usize) -> Result<Id> {
    H5Gcreate2(place, name, DEFAULT, DEFAULT, DEFAULT)
}

#[api(SymbolTable, CantOpenObj)]
fn H5Gopen1(place: Id, name: Text) -> Result<Id> {
    H5Gopen2(place, name, DEFAULT)
}

#[api(SymbolTable, CantInit)]
fn H5Glink2(from: Id, target: Text, kind: c_int, place: Id, name: Text) -> Result<()> {
    match kind {
        0 => h5l::H5Lcreate_hard(from, target, place, name, DEFAULT, DEFAULT),
        1 => h5l::H5Lcreate_soft(target, if place == DEFAULT { from } else { place }, name, DEFAULT, DEFAULT),
        _ => Err(bad_value!("{kind} is neither a hard nor a soft link")),
    }
}

#[api(SymbolTable, CantInit)]
fn H5Glink(place: Id, kind: c_int, target: Text, name: Text) -> Result<()> {
    H5Glink2(place, target, kind, place, name)
}

#[api(SymbolTable, CantMove)]
fn H5Gmove2(from: Id, name: Text, to: Id, new_name: Text) -> Result<()> {
    h5l::H5Lmove(from, name, to, new_name, DEFAULT, DEFAULT)
}

#[api(SymbolTable, CantMove)]
fn H5Gmove(place: Id, name: Text, new_name: Text) -> Result<()> {
    H5Gmove2(place, name, place, new_name)
}

#[api(SymbolTable, CantDelete)]
fn H5Gunlink(place: Id, name: Text) -> Result<()> {
    h5l::H5Ldelete(place, name, DEFAULT)
}

#[api(SymbolTable, CantGet)]
fn H5Gget_linkval(place: Id, name: Text, room: usize, value: TextOut) -> Result<()> {
    h5l::H5Lget_val(place, name, value, room, DEFAULT)
}

#[api(SymbolTable, CantSet)]
fn H5Gset_comment(place: Id, name: Text, comment: Text) -> Result<()> {
    h5o::H5Oset_comment_by_name(place, name, comment, DEFAULT)
}

#[api(SymbolTable, CantGet)]
fn H5Gget_comment(place: Id, name: Text, room: usize, comment: TextOut) -> Result<c_int> {
    h5o::H5Oget_comment_by_name(place, name, comment, room, DEFAULT).map(|len| len as c_int)
}

#[api(SymbolTable, BadIter)]
fn H5Giterate(
    place: Id,
    name: Text,
    position: Option<&mut c_int>,
    visit: Option<unsafe extern "C" fn(Id, Text, Opaque) -> c_int>,
    context: Opaque,
) -> Result<c_int> {
    let visit = visit.ok_or_else(|| bad_value!("the callback is null"))?;
    let mut at = u64::try_from(position.as_deref().copied().unwrap_or(0))
        .map_err(|_| bad_value!("the index is negative"))?;
    let visited = h5l::iterate(&open(place, name, DEFAULT)?, [0, 0], &mut at, |group, name, _| {
        // SAFETY: the program has passed the function for this.
        Ok(unsafe { visit(group, name, context) })
    });
    if let Some(position) = position {
        *position = at as c_int;
    }
    visited
}

#[api(SymbolTable, CantGet)]
fn H5Gget_num_objs(group: Id, count: Out<u64>) -> Result<()> {
    count.give(get(group)?.info()?.nlinks)
}

fn at_index(place: Id, number: u64) -> Position<'static> {
    Position { place, group: Text::from(c"."), index: 0, order: 0, number, access: DEFAULT }
}

#[api(SymbolTable, CantGet)]
fn H5Gget_objname_by_idx(group: Id, number: u64, name: TextOut, room: usize) -> Result<isize> {
    Ok(name.set_text(room, &at_index(group, number).link()?.1.name))
}

/// `H5G_obj_t`.
fn kind_of(object: &Location) -> Result<c_int> {
    Ok(match object.loc_type()? {
        LocationType::Group => 0,
        LocationType::Dataset => 1,
        _ => 2,
    })
}

#[api(SymbolTable, CantGet)]
fn H5Gget_objtype_by_idx(group: Id, number: u64) -> Result<c_int> {
    kind_of(&at_index(group, number).object()?)
}

#[derive(Default)]
#[repr(C)]
struct H5O_stat_t {
    size: u64,
    free: u64,
    nmesgs: c_uint,
    nchunks: c_uint,
}

#[derive(Default)]
#[repr(C)]
struct H5G_stat_t {
    fileno: [c_ulong; 2],
    objno: [c_ulong; 2],
    nlink: c_uint,
    r#type: c_int,
    mtime: i64,
    linklen: usize,
    ohdr: H5O_stat_t,
}

#[api(SymbolTable, CantGet)]
fn H5Gget_objinfo(place: Id, name: Text, follows: bool, out: Out<H5G_stat_t>) -> Result<()> {
    let path = name.name("name")?;
    if !follows && path != b"." {
        let (group, link) = h5l::find(place, name, DEFAULT)?;
        if !matches!(link.target, LinkTarget::Hard(_)) {
            let (r#type, linklen) =
                (if matches!(link.target, LinkTarget::Soft(_)) { 3 } else { 4 }, h5l::value_of(&link)?.len());
            out.set(H5G_stat_t { fileno: [group.file_number(), 0], r#type, linklen, ..Default::default() });
            return Ok(());
        }
    }
    let object = location::open(place, path, DEFAULT)?;
    let (info, header) = (object.loc_info()?, object.header_usage()?);
    out.set(H5G_stat_t {
        fileno: [info.fileno, 0],
        objno: [info.token.address(), 0],
        nlink: info.num_links as c_uint,
        r#type: kind_of(&object)?,
        mtime: info.ctime,
        linklen: 0,
        ohdr: H5O_stat_t {
            size: header.total,
            free: header.free,
            nmesgs: header.messages as c_uint,
            nchunks: header.chunks as c_uint,
        },
    });
    Ok(())
}
