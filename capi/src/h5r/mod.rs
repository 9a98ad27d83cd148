//! `H5R`: references. These are the ones of HDF5 1.12, which know their file.

mod original;

use std::sync::Arc;

use h5glass::values::{Reference, ReferenceKind};
use h5glass::{Location, LocationType};

use crate::h5p::{self, H5P_CLS_REFERENCE_ACCESS_ID_g};
use crate::prelude::*;
use crate::{h5a, h5s, location};

/// The 64 bytes that C leaves to the library. They are all zeros if the reference is unset.
#[derive(Clone, Default)]
#[repr(C)]
pub(crate) struct H5R_ref_t {
    /// The part that the engine reads and writes.
    target: Option<Box<Reference>>,
    /// The file that it was made in or read from, which it keeps open.
    origin: Option<Arc<Location>>,
    unused: [usize; 64 / size_of::<usize>() - 2],
}

/// A reference may be a member of a packed compound, so all of these take any alignment.
impl H5R_ref_t {
    /// Moves it out, and leaves `slot` to be overwritten or forgotten.
    ///
    /// # Safety
    /// `slot` holds a reference.
    pub unsafe fn take(slot: *mut Self) -> Self {
        // SAFETY: as the caller promises.
        unsafe { slot.read_unaligned() }
    }

    /// # Safety
    /// `slot` holds a reference.
    pub unsafe fn copy(slot: *const Self) -> Self {
        // SAFETY: as the caller promises.
        Self::clone(&std::mem::ManuallyDrop::new(unsafe { slot.read_unaligned() }))
    }

    /// # Safety
    /// `slot` holds a reference.
    pub unsafe fn set_origin(slot: *mut Self, file: &Arc<Location>) {
        // SAFETY: as the caller promises.
        unsafe {
            let old = Self::take(slot);
            slot.write_unaligned(Self { origin: old.target.is_some().then(|| file.clone()), ..old });
        }
    }
}

/// `const H5R_ref_t *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Given(*const H5R_ref_t);

impl Given {
    fn get(self) -> Result<H5R_ref_t> {
        // SAFETY: the caller passes a reference.
        (!self.0.is_null())
            .then(|| unsafe { H5R_ref_t::copy(self.0) })
            .ok_or_else(|| bad_value!("the reference is null"))
    }

    fn target(self) -> Result<Box<Reference>> {
        self.get()?.target.ok_or_else(unset)
    }

    /// The reference and its file. `access` is a reference access list, which has no settings.
    fn located(self, access: Id) -> Result<(Box<Reference>, Arc<Location>)> {
        h5p::check(access, H5P_CLS_REFERENCE_ACCESS_ID_g)?;
        let H5R_ref_t { target, origin, .. } = self.get()?;
        Ok((
            target.ok_or_else(unset)?,
            origin.ok_or_else(|| failure!(Reference, BadValue, "the reference has no file"))?,
        ))
    }

    fn object(self, access: Id) -> Result<Location> {
        let (target, origin) = self.located(access)?;
        Ok(origin.resolve_object(&target)?)
    }
}

fn unset() -> crate::error::Failure {
    failure!(Reference, BadValue, "the reference is unset")
}

/// `H5O_type_t`, with which the old `H5G_obj_t` agrees.
fn object_type(object: &Location) -> Result<c_int> {
    Ok(match object.loc_type()? {
        LocationType::Group => 0,
        LocationType::Dataset => 1,
        _ => 2,
    })
}

/// `access` takes effect if it is a dataset access list.
fn register_object(object: Location, access: Id) -> Result<Id> {
    if object.loc_type()? == LocationType::Dataset && h5p::is_dataset_access(access) {
        let (file, name, values) = (object.file()?, object.name_bytes(), h5p::read(access)?);
        // The first handle to a dataset decides its settings.
        drop(object);
        let dataset = file.dataset_by_bytes(&name, h5p::dataset_access(access)?.as_ref())?;
        return Ok(location::register_dataset(dataset, Some(values)));
    }
    location::register(object)
}

fn create(
    (place, name, access): (Id, Text, Id),
    out: Out<H5R_ref_t>,
    point: impl FnOnce(&Location) -> Result<Reference>,
) -> Result<()> {
    let object = location::open(place, name.name("name")?, access)?;
    let (target, origin) = (Some(point(&object)?.into()), Some(object.file()?.as_location()?.into()));
    out.give(H5R_ref_t { target, origin, ..H5R_ref_t::default() })
}

#[api(Reference, CantCreate)]
fn H5Rcreate_object(place: Id, name: Text, access: Id, out: Out<H5R_ref_t>) -> Result<()> {
    create((place, name, access), out, |object| Ok(object.to_reference()?))
}

#[api(Reference, CantCreate)]
fn H5Rcreate_region(place: Id, name: Text, space: Id, access: Id, out: Out<H5R_ref_t>) -> Result<()> {
    create((place, name, access), out, |object| Ok(object.to_reference()?.with_region(&h5s::get(space)?)))
}

#[api(Reference, CantCreate)]
fn H5Rcreate_attr(place: Id, name: Text, attribute: Text, access: Id, out: Out<H5R_ref_t>) -> Result<()> {
    let attribute = attribute.name("attribute's name")?;
    create((place, name, access), out, |object| Ok(object.to_reference()?.with_attribute(attribute)))
}

#[api(Reference, CantFree)]
fn H5Rdestroy(slot: *mut H5R_ref_t) -> Result<()> {
    if slot.is_null() {
        return Err(bad_value!("the reference is null"));
    }
    // SAFETY: the caller passes a reference.
    unsafe {
        drop(H5R_ref_t::take(slot));
        slot.write_unaligned(H5R_ref_t::default());
    }
    Ok(())
}

/// An unset one counts as the original kind, whose number is 0.
#[api(Reference, CantGet)]
fn H5Rget_type(reference: Given) -> Result<c_int> {
    Ok(reference.get()?.target.map_or(0, |target| match target.kind() {
        ReferenceKind::Object => 2,
        ReferenceKind::Region => 3,
        _ => 4,
    }))
}

#[api(Reference, CantCompare)]
fn H5Requal(first: Given, second: Given) -> Result<bool> {
    Ok(match (first.get()?.target, second.get()?.target) {
        (Some(first), Some(second)) => first.has_same_target(&second),
        (first, second) => first == second,
    })
}

#[api(Reference, CantCopy)]
fn H5Rcopy(reference: Given, out: Out<H5R_ref_t>) -> Result<()> {
    out.give(reference.get()?)
}

#[api(Reference, CantOpenObj, asynchronous)]
fn H5Ropen_object(reference: Given, access: Id, object_access: Id) -> Result<Id> {
    register_object(reference.object(access)?, object_access)
}

#[api(Reference, CantOpenObj, asynchronous)]
fn H5Ropen_region(reference: Given, access: Id, _: Id) -> Result<Id> {
    let (target, origin) = reference.located(access)?;
    Ok(h5s::register(origin.resolve_region(&target)?))
}

#[api(Reference, CantOpenObj, asynchronous)]
fn H5Ropen_attr(reference: Given, access: Id, attribute_access: Id) -> Result<Id> {
    let (target, origin) = reference.located(access)?;
    h5a::register(origin.resolve(&target)?.as_attr()?, attribute_access)
}

#[api(Reference, CantGet)]
fn H5Rget_obj_type3(reference: Given, access: Id, kind: Out<c_int>) -> Result<()> {
    object_type(&reference.object(access)?).map(|found| kind.set(found))
}

#[api(Reference, CantGet)]
fn H5Rget_file_name(reference: Given, name: TextOut, room: usize) -> Result<isize> {
    if let Some(other) = reference.target()?.file() {
        return Ok(name.set_text(room, other));
    }
    Ok(name.set_text(room, reference.located(Id::DEFAULT)?.1.filename().as_bytes()))
}

#[api(Reference, CantGet)]
fn H5Rget_obj_name(reference: Given, access: Id, name: TextOut, room: usize) -> Result<isize> {
    Ok(name.set_text(room, &reference.object(access)?.name_bytes()))
}

#[api(Reference, CantGet)]
fn H5Rget_attr_name(reference: Given, name: TextOut, room: usize) -> Result<isize> {
    let target = reference.target()?;
    Ok(name.set_text(
        room,
        target.attribute().ok_or_else(|| bad_value!("the reference is not to an attribute"))?,
    ))
}
