//! Datatypes that are objects of a file.

use h5glass::plist::LinkCreate;
use h5glass::{CommittedDatatype, Group, LocationType};

use super::{Form, Lock, State, Type, committed, get, register};
use crate::h5p::{self, H5P_CLS_DATATYPE_ACCESS_ID_g};
use crate::location;
use crate::prelude::*;

fn commit(id: Id, group: &Group, name: Option<(&[u8], &LinkCreate)>, list: Id, access: Id) -> Result<()> {
    h5p::check(access, H5P_CLS_DATATYPE_ACCESS_ID_g)?;
    let (held, datatype) = (ids::get::<Type>(id)?, get(id)?);
    if datatype.is_committed() || held.0.read().lock == Lock::Immutable {
        return Err(failure!(Args, CantSet, "the datatype is immutable, or committed already"));
    }
    let stored = group.commit_datatype_with(name, &datatype, &h5p::datatype_create(list)?)?;
    *held.0.write() = State { form: Form::Checked(stored.as_datatype().clone()), lock: Lock::ReadOnly };
    Ok(())
}

#[api(Datatype, CantOpenObj)]
fn H5Tcommit2(place: Id, name: Text, id: Id, link: Id, list: Id, access: Id) -> Result<()> {
    let (group, name) = location::parent(place, name.name("name")?, access)?;
    commit(id, &group, Some((name, &h5p::link_create(link)?)), list, access)
}

#[api(Datatype, CantInit)]
fn H5Tcommit_async(
    _: Text,
    _: Text,
    _: c_uint,
    place: Id,
    name: Text,
    id: Id,
    link: Id,
    list: Id,
    access: Id,
    set: Id,
) -> Result<()> {
    crate::h5es::at_once(set, || H5Tcommit2(place, name, id, link, list, access))
}

#[api(Datatype, CantInit)]
fn H5Tcommit1(place: Id, name: Text, id: Id) -> Result<()> {
    H5Tcommit2(place, name, id, Id::DEFAULT, Id::DEFAULT, Id::DEFAULT)
}

#[api(Datatype, CantInit)]
fn H5Tcommit_anon(place: Id, id: Id, list: Id, access: Id) -> Result<()> {
    commit(id, &location::get(place)?.file()?.as_group()?, None, list, access)
}

#[api(Datatype, CantOpenObj)]
fn H5Topen2(place: Id, name: Text, access: Id) -> Result<Id> {
    h5p::check(access, H5P_CLS_DATATYPE_ACCESS_ID_g)?;
    let object = location::open(place, name.name("name")?, access)?;
    if object.loc_type()? != LocationType::NamedDatatype {
        return Err(failure!(Datatype, BadType, "{} is not a committed datatype", object.name()));
    }
    Ok(register(object.as_datatype()?))
}

#[api(Datatype, CantOpenObj)]
fn H5Topen_async(_: Text, _: Text, _: c_uint, place: Id, name: Text, access: Id, set: Id) -> Result<Id> {
    crate::h5es::at_once(set, || H5Topen2(place, name, access))
}

#[api(Datatype, CantOpenObj)]
fn H5Topen1(place: Id, name: Text) -> Result<Id> {
    H5Topen2(place, name, Id::DEFAULT)
}

#[api(Datatype, CantGet)]
fn H5Tcommitted(id: Id) -> Result<bool> {
    Ok(ids::get::<Type>(id)?.committed().is_some())
}

#[api(Datatype, CantGet)]
fn H5Tget_create_plist(id: Id) -> Result<Id> {
    let stored = ids::get::<Type>(id)?.committed().map(|it| CommittedDatatype::try_from(it)?.create_plist());
    h5p::of_datatype_create(stored.transpose()?.as_ref())
}

fn object(id: Id) -> Result<h5glass::Location> {
    Ok(committed(id).ok_or_else(|| ids::not_a(id, "a committed datatype"))?.as_location()?)
}

#[api(Datatype, CantFlush)]
fn H5Tflush(id: Id) -> Result<()> {
    object(id).and_then(|_| location::flush(id))
}

#[api(Datatype, CantLoad)]
fn H5Trefresh(id: Id) -> Result<()> {
    Ok(object(id)?.reload()?)
}
