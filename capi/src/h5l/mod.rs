//! `H5L`: making, moving and removing links.

mod info;
mod iterate;
mod own_classes;

use h5glass::{Group, Link, LinkTarget};

pub(crate) use self::info::{H5Lget_val, value_of};
pub(crate) use self::iterate::{Position, iterate, visit_below};
pub(crate) use self::own_classes::{has_own_classes, traverse};
use crate::prelude::*;
use crate::{h5p, location};

/// Either id may be `H5L_SAME_LOC`, which stands for the other.
fn either(first: Id, second: Id) -> Result<(Id, Id)> {
    match (first, second) {
        (Id::DEFAULT, Id::DEFAULT) => Err(bad_value!("both ids are H5L_SAME_LOC")),
        (Id::DEFAULT, both) | (both, Id::DEFAULT) => Ok((both, both)),
        given => Ok(given),
    }
}

/// A link itself, and a group of its file.
pub(crate) fn find(place: Id, name: Text, access: Id) -> Result<(Group, Link)> {
    let (group, rest) = location::parent(place, name.name("name")?, access)?;
    Ok(group.link(rest).map(|link| (group.clone(), link))?)
}

fn create(place: Id, name: Text, target: &LinkTarget, list: Id, access: Id) -> Result<()> {
    let (list, (group, rest)) =
        (h5p::link_create(list)?, location::parent(place, name.name("name")?, access)?);
    Ok(group.create_link(rest, target, &list)?)
}

#[api(Link, CantCreate, asynchronous)]
pub(crate) fn H5Lcreate_hard(
    from: Id,
    target: Text,
    place: Id,
    name: Text,
    list: Id,
    access: Id,
) -> Result<()> {
    let ((from, place), name, list) = (either(from, place)?, name.name("name")?, h5p::link_create(list)?);
    let object = location::open(from, target.name("target")?, access)?;
    let (group, rest) = location::parent(place, name, access)?;
    Ok(group.link_object(&object, rest, &list)?)
}

/// A path without repeated slashes or one at the end.
fn tidied(path: &[u8]) -> Vec<u8> {
    let mut tidy = path.to_vec();
    tidy.dedup_by(|next, last| (*next, *last) == (b'/', b'/'));
    tidy.truncate(tidy.len() - usize::from(tidy.len() > 1 && tidy.ends_with(b"/")));
    tidy
}

#[api(Link, CantCreate, asynchronous)]
pub(crate) fn H5Lcreate_soft(target: Text, place: Id, name: Text, list: Id, access: Id) -> Result<()> {
    create(place, name, &LinkTarget::Soft(tidied(target.name("target")?)), list, access)
}

#[api(Link, CantInit)]
fn H5Lcreate_external(file: Text, path: Text, place: Id, name: Text, list: Id, access: Id) -> Result<()> {
    let target =
        LinkTarget::External { file: file.name("file name")?.into(), path: tidied(path.name("target")?) };
    create(place, name, &target, list, access)
}

#[api(Link, CantMove)]
pub(crate) fn H5Lmove(from: Id, name: Text, to: Id, new_name: Text, list: Id, access: Id) -> Result<()> {
    let ((from, to), list) = (either(from, to)?, h5p::link_create(list)?);
    let (source, name) = location::parent(from, name.name("name")?, access)?;
    let (destination, rest) = location::parent(to, new_name.name("new name")?, access)?;
    let stays_in_file = source.file_number() == destination.file_number();
    if stays_in_file && !has_own_classes() {
        return Ok(source.move_link(name, &destination, rest, &list)?);
    }
    let link = source.link(name)?;
    if stays_in_file || matches!(link.target, LinkTarget::Hard(_)) {
        source.move_link(name, &destination, rest, &list)?;
    } else {
        destination.create_link(rest, &link.target, &list).and_then(|()| source.unlink_bytes(name))?;
    }
    own_classes::moved(&link, rest, &destination, false)
}

#[api(Link, CantCopy)]
fn H5Lcopy(from: Id, name: Text, to: Id, new_name: Text, list: Id, access: Id) -> Result<()> {
    let (from, to) = either(from, to)?;
    let link = find(from, name, access)?.1;
    if let LinkTarget::Hard(_) = link.target {
        return H5Lcreate_hard(from, name, to, new_name, list, access);
    }
    create(to, new_name, &link.target, list, access)?;
    location::parent(to, new_name.name("new name")?, access)
        .and_then(|(group, rest)| own_classes::moved(&link, rest, &group, true))
}

fn delete(group: &Group, name: &[u8]) -> Result<()> {
    if has_own_classes() {
        own_classes::deleting(&group.link(name)?, group)?;
    }
    Ok(group.unlink_bytes(name)?)
}

#[api(Link, CantDelete, asynchronous)]
pub(crate) fn H5Ldelete(place: Id, name: Text, access: Id) -> Result<()> {
    location::parent(place, name.name("name")?, access).and_then(|(group, rest)| delete(&group, rest))
}

#[api(Link, CantDelete, asynchronous)]
fn H5Ldelete_by_idx(
    place: Id,
    group: Text,
    index: c_int,
    order: c_int,
    number: u64,
    access: Id,
) -> Result<()> {
    Position { place, group, index, order, number, access }
        .link()
        .and_then(|(group, link)| delete(&group, &link.name))
}

#[api(Link, CantGet)]
fn H5Lexists(place: Id, name: Text, access: Id) -> Result<bool> {
    let (group, rest) = location::parent(place, name.name("name")?, access)?;
    Ok(group.optional_link(rest)?.is_some() && rest != b"." && !rest.ends_with(b"/."))
}

#[api(Link, CantGet)]
fn H5Lexists_async(
    _: Text,
    _: Text,
    _: c_uint,
    place: Id,
    name: Text,
    exists: Out<bool>,
    access: Id,
    set: Id,
) -> Result<()> {
    crate::h5es::at_once(set, || exists.give(H5Lexists(place, name, access)?))
}
