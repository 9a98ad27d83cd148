//! `H5Z`: filters that the program registers, or that a plugin brings.
//!
//! A built-in codec that can write keeps its number, whatever is registered for it, since it is safe and runs on all
//! cores. An incomplete one leaves the rest to the program's.

mod foreign;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use h5glass::filters::{Codec, CodecSource, RawFilter, built_in};
use parking_lot::RwLock;

pub(crate) use self::foreign::Foreign;
use crate::error::called;
use crate::ids::Lent;
use crate::prelude::*;
use crate::{h5pl, h5s};

/// The numbers below this are libhdf5's own.
const FIRST_FREE_NUMBER: u16 = 256;

/// The flags of `H5Zget_filter_info`.
const ENCODES: c_uint = 1;
const DECODES: c_uint = 2;

static REGISTERED: RwLock<BTreeMap<u16, Arc<Foreign>>> = RwLock::new(BTreeMap::new());

/// A registered filter, or else a plugin's, which is registered from then on.
fn foreign(id: u16) -> Option<Arc<Foreign>> {
    let known = REGISTERED.read().get(&id).cloned();
    known.or_else(|| h5pl::find_filter(id).inspect(|found| _ = REGISTERED.write().insert(id, found.clone())))
}

struct Source;

impl CodecSource for Source {
    fn find(&self, id: u16) -> Option<Arc<dyn Codec>> {
        foreign(id).map(|found| found as _)
    }
}

pub(crate) fn source() -> Arc<dyn CodecSource> {
    static SOURCE: LazyLock<Arc<Source>> = LazyLock::new(|| Arc::new(Source));
    SOURCE.clone()
}

pub(crate) struct Description {
    pub name: Vec<u8>,
    pub abilities: c_uint,
}

/// `None` if there is no such filter.
pub(crate) fn describe(id: u16) -> Option<Description> {
    let describe = |codec: &dyn Codec| Description {
        name: codec.name().into(),
        abilities: DECODES | if codec.can_encode() { ENCODES } else { 0 },
    };
    own_codec(id)
        .map(describe)
        .or_else(|| foreign(id).map(|found| describe(&*found)).or(built_in(id).map(describe)))
}

/// The built-in codec, if no other can take its place.
fn own_codec(id: u16) -> Option<&'static dyn Codec> {
    built_in(id).filter(|codec| codec.is_complete())
}

/// Whether [`complete`] has anything to do. Fails if a mandatory filter is missing.
pub(crate) fn any_needs_the_program(filters: &[RawFilter]) -> Result<bool> {
    if let Some(missing) = filters.iter().find(|filter| !filter.is_optional && describe(filter.id).is_none())
    {
        return Err(failure!(Pipeline, NotFound, "the mandatory filter {} is not available", missing.id));
    }
    Ok(filters.iter().any(|filter| own_codec(filter.id).is_none()))
}

/// Lets the program's filters refuse a new dataset, and then change their parameters in `list`.
pub(crate) fn complete(filters: &[RawFilter], list: Id, datatype: Id, chunk: &[usize]) -> Result<()> {
    let chunk = Lent(h5s::register(h5glass::Dataspace::try_new(chunk)?));
    let own = filters.iter().filter(|filter| own_codec(filter.id).is_none());
    let own = Vec::from_iter(own.filter_map(|filter| Some((filter, foreign(filter.id)?))));
    let ask = |callback: foreign::OfDataset| {
        // SAFETY: the program has registered the functions for this.
        callback.map_or(Ok(1), |ask| called(unsafe { ask(list, datatype, chunk.0) }))
    };
    for (filter, found) in &own {
        if ask(found.can_apply)? == 0 && !filter.is_optional {
            return Err(failure!(Pipeline, CanApply, "the filter {} does not suit the dataset", filter.id));
        }
    }
    own.iter().try_for_each(|(_, found)| ask(found.set_local).map(drop))
}

fn number(id: c_int) -> Result<u16> {
    u16::try_from(id).map_err(|_| bad_value!("invalid filter number {id}: it must be from 0 to 65535"))
}

fn free_number(id: c_int) -> Result<u16> {
    Some(number(id)?)
        .filter(|&id| id >= FIRST_FREE_NUMBER)
        .ok_or_else(|| bad_value!("the filter {id} is predefined"))
}

#[api(Pipeline, CantInit)]
fn H5Zregister(class: *const c_void) -> Result<()> {
    // SAFETY: the caller passes a class.
    let filter = unsafe { Foreign::new(class) }?;
    REGISTERED.write().insert(free_number(filter.id().into())?, Arc::new(filter));
    Ok(())
}

#[api(Pipeline, CantInit)]
fn H5Zunregister(id: c_int) -> Result<()> {
    let id = free_number(id)?;
    let was_there = REGISTERED.write().remove(&id).is_some() || built_in(id).is_some();
    if was_there { Ok(()) } else { Err(failure!(Pipeline, NotFound, "the filter {id} is not registered")) }
}

#[api(Pipeline, NotFound)]
fn H5Zfilter_avail(id: c_int) -> Result<bool> {
    number(id).map(|id| describe(id).is_some())
}

#[api(Pipeline, CantGet)]
fn H5Zget_filter_info(id: c_int, abilities: Out<c_uint>) -> Result<()> {
    let found = describe(number(id)?)
        .ok_or_else(|| failure!(Pipeline, NotFound, "the filter {id} is not available"))?;
    abilities.set(found.abilities);
    Ok(())
}
