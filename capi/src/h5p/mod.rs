//! `H5P`: property lists.
//!
//! A list holds a [`Section`] of plain values for each class that it belongs to, and makes the engine's typed list from
//! them when a call needs that.

#[macro_use]
mod table;

mod access;
mod cache;
mod classes;
mod dataset_create;
mod drivers;
mod file_access;
mod file_create;
mod object_create;
mod own_properties;
mod parallel;
mod pipeline;
mod ros3;
mod transfer;

use std::any::{Any, TypeId};
use std::sync::Arc;

use parking_lot::RwLock;

pub(crate) use self::access::*;
pub(crate) use self::cache::H5AC_cache_config_t;
pub(crate) use self::classes::*;
pub(crate) use self::dataset_create::{dataset_create, of_dataset_create};
pub(crate) use self::drivers::DriverChoice;
pub(crate) use self::file_access::{
    FileAccessValues, file_access, format_versions, kept_for_file, low_bound_follows_file,
};
pub(crate) use self::file_create::{file_create, of_file_create};
pub(crate) use self::object_create::*;
use self::own_properties::Properties;
pub(crate) use self::parallel::transferring;
pub(crate) use self::transfer::Transfer;
use crate::prelude::*;

/// The values that one of the library's classes adds to its parent's.
pub(crate) trait Section: Any + Clone + Default + PartialEq + Send + Sync {
    fn class() -> Id;

    /// Runs after each change that a table makes.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

trait AnySection: Any + Send + Sync {
    /// `None` stands for the defaults.
    fn equals(&self, other: Option<&dyn Any>) -> bool;
}

impl<S: Section> AnySection for S {
    fn equals(&self, other: Option<&dyn Any>) -> bool {
        other.map_or_else(|| *self == S::default(), |other| other.downcast_ref() == Some(self))
    }
}

/// The sections that have been changed. Copies of a list share them until either changes.
#[derive(Clone, Default)]
struct Sections(Vec<(TypeId, Arc<dyn AnySection>)>);

impl Sections {
    fn find(&self, wanted: TypeId) -> Option<&Arc<dyn AnySection>> {
        self.0.iter().find(|(kind, _)| *kind == wanted).map(|(_, section)| section)
    }

    fn get<S: Section>(&self) -> Option<Arc<S>> {
        (self.find(TypeId::of::<S>())?.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// Returns the old one, which may call the program when it is dropped.
    fn set<S: Section>(&mut self, section: Option<Arc<S>>) -> Option<Arc<S>> {
        let old = self.get();
        self.0.retain(|(kind, _)| *kind != TypeId::of::<S>());
        self.0.extend(section.map(|section| (TypeId::of::<S>(), section as _)));
        old
    }

    fn are_within(&self, other: &Self) -> bool {
        self.0.iter().all(|(kind, section)| section.equals(other.find(*kind).map(|it| &**it as &dyn Any)))
    }
}

pub(crate) struct List {
    class: Arc<Class>,
    sections: RwLock<Sections>,
    properties: RwLock<Properties>,
}

impl Held for List {
    fn what() -> &'static str {
        "a property list"
    }

    fn kind(&self) -> Kind {
        Kind::LIST
    }

    fn before_closing(&self, id: Id) -> Result<()> {
        own_properties::closing(self, id);
        Ok(())
    }
}

impl List {
    fn new(class: Arc<Class>) -> Self {
        Self { class, sections: Default::default(), properties: Default::default() }
    }

    /// A list of one of the library's classes, to fill in.
    pub fn of(class: Id) -> Result<Self> {
        ids::get(class).map(Self::new)
    }

    pub fn with<S: Section>(mut self, section: S) -> Self {
        self.sections.get_mut().set(Some(Arc::new(section)));
        self
    }

    pub fn section<S: Section>(&self) -> Arc<S> {
        self.sections.read().get().unwrap_or_default()
    }

    /// Another list with the library's values of this one.
    pub fn duplicate(&self) -> Self {
        Self { sections: self.sections.read().clone().into(), ..Self::new(self.class.clone()) }
    }
}

/// Fails unless `id` is a list of `class`, or `H5P_DEFAULT`, for which it gives `None`.
#[inline]
pub(crate) fn check(id: Id, class: Id) -> Result<Option<Arc<List>>> {
    if id == Id::DEFAULT {
        return Ok(None);
    }
    let list = ids::get::<List>(id)?;
    if list.class.derives_from(class) {
        return Ok(Some(list));
    }
    let wanted = ids::get::<Class>(class)?;
    Err(bad_type!("the list is of the class {:?}, not {:?}", list.class.name, wanted.name))
}

/// The values of a list, which may be `H5P_DEFAULT`.
pub(crate) fn read<S: Section>(id: Id) -> Result<Arc<S>> {
    Ok(check(id, S::class())?.map_or_else(Arc::default, |list| list.section()))
}

/// Changes the values in place. `change` must fail before it changes anything, and must not call the program.
fn change<S: Section, R>(id: Id, change: impl FnOnce(&mut S) -> Result<R>) -> Result<R> {
    let list = check(id, S::class())?.ok_or_else(|| bad_value!("H5P_DEFAULT cannot be changed"))?;
    let mut sections = list.sections.write();
    let mut section = sections.set::<S>(None).unwrap_or_default();
    let result = change(Arc::make_mut(&mut section));
    sections.set(Some(section));
    result
}

/// Changes a copy of the values, and keeps that if it passes the section's check.
pub(crate) fn replace<S: Section>(id: Id, change: impl FnOnce(&mut S) -> Result<()>) -> Result<()> {
    let list = check(id, S::class())?.ok_or_else(|| bad_value!("H5P_DEFAULT cannot be changed"))?;
    let mut section = S::clone(&list.section());
    change(&mut section)?;
    section
        .check()
        .map_err(|failure| failure.under(crate::error::Major::Args, crate::error::Minor::BadValue))?;
    let _old = list.sections.write().set(Some(Arc::new(section)));
    Ok(())
}

#[api(PropertyList, CantCreate)]
fn H5Pcreate(class: Id) -> Result<Id> {
    own_properties::register(List::of(class)?, None)
}

#[api(PropertyList, CantCopy)]
pub(crate) fn H5Pcopy(id: Id) -> Result<Id> {
    match ids::find::<Class>(id) {
        _ if id == Id::DEFAULT => Ok(id),
        Some(class) => Ok(ids::register(class.duplicate())),
        None => own_properties::register(ids::get::<List>(id)?.duplicate(), Some(id)),
    }
}

#[api(PropertyList, CantFree)]
fn H5Pclose(id: Id) -> Result<()> {
    if id == Id::DEFAULT { Ok(()) } else { ids::close::<List>(id) }
}

#[api(PropertyList, CantCompare)]
fn H5Pequal(first: Id, second: Id) -> Result<bool> {
    if first == Id::DEFAULT && second == Id::DEFAULT {
        return Ok(true);
    }
    if let Some(class) = ids::find::<Class>(first) {
        return Ok(class.equals(&*ids::get(second)?));
    }
    let (first, second) = (ids::get::<List>(first)?, ids::get::<List>(second)?);
    let [ours, theirs] = [&first, &second].map(|list| list.sections.read().clone());
    Ok(first.class.equals(&second.class)
        && ours.are_within(&theirs)
        && theirs.are_within(&ours)
        && own_properties::are_equal(&first, &second))
}

unsupported! { "lists have no encoded form yet": H5Pencode1, H5Pencode2, H5Pdecode }

/// Whether a list that is given for links is also one for a dataset.
pub(crate) fn is_dataset_access(list: Id) -> bool {
    check(list, H5P_CLS_DATASET_ACCESS_ID_g).is_ok_and(|list| list.is_some())
}
