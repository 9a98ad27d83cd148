//! Attributes with their values: conversion, heap objects and committed types.

use super::{Node, OpenFile};
use crate::Result;
use crate::data::convert::{ReadPlan, WritePlan, free_heap_objects};
use crate::data::{Sink, Source};
use crate::format::Address;
use crate::format::message::Body;
use crate::heap::GlobalHeap;
use crate::limits::zeros;
use crate::object::{Attribute, Header, Slot, attribute, quoted};
use crate::store::Scope;

/// What a handle knows of an attribute. It follows the attribute's name.
pub(crate) struct OpenAttribute {
    pub attribute: Attribute,
    /// When the file's structure was such that it had the elements in `data`, if those were few enough to keep.
    pub generation: Option<u64>,
}

impl std::ops::Deref for OpenAttribute {
    type Target = Attribute;

    fn deref(&self) -> &Attribute {
        &self.attribute
    }
}

impl OpenAttribute {
    /// Its elements, if the header has a message that describes it just as it was.
    fn elements_in<'h>(&self, header: &'h Header) -> Option<(Slot, &'h [u8])> {
        attribute::described(header, &self.description, self.space.count() as usize * self.ty.size)
    }
}

/// # Safety
/// `buffer` is valid for writes of as many elements of the plan's memory type as `stored` has.
unsafe fn convert_stored(scope: Scope, plan: &ReadPlan, stored: &[u8], buffer: *mut u8) -> Result<()> {
    // SAFETY: as the caller promises.
    unsafe { Sink::fill(plan, buffer, stored.len() / plan.file_size(), |sink| sink.take_all(stored, scope)) }
}

/// Fetches an attribute, which may have been replaced since a plan was made for it.
fn get_as(header: &Header, open: &Attribute) -> Result<Attribute> {
    let (found, count) = (attribute::get(header, &open.name)?, open.space.count());
    if found.ty != open.ty || found.space.count() != count {
        return Err(invalid!(
            "the attribute {} does not have {count} elements of the expected type",
            quoted(&open.name)
        ));
    }
    Ok(found)
}

/// Removes an attribute with the heap objects that it owns.
fn remove(header: &mut Header, name: &[u8], unused: &mut Vec<Address>) -> Result<()> {
    let removed = attribute::remove(header, name, unused)?;
    removed.map_or(Ok(()), |it| free_heap_objects(&it.ty, &it.data, &mut GlobalHeap::new(header.scope)))
}

impl OpenFile {
    /// Converts elements to their stored form. Heap objects that they need are created.
    ///
    /// # Safety
    /// `data` points to `count` valid elements of the plan's memory type.
    pub unsafe fn to_stored(&self, plan: &WritePlan, data: *const u8, count: usize) -> Result<Vec<u8>> {
        // SAFETY: as the caller promises.
        let source = unsafe { Source::new(plan, data, count) }?;
        let mut stored = zeros(count.saturating_mul(plan.file_size()) as u64)?;
        self.call(|| self.store.edit(|| source.give_all(&mut stored, self.store.global()))).map(|()| stored)
    }

    /// Converts stored elements for memory.
    ///
    /// # Safety
    /// `buffer` is valid for writes of as many elements of the plan's memory type as `stored` has.
    pub unsafe fn read_stored(&self, plan: &ReadPlan, stored: &[u8], buffer: *mut u8) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { convert_stored(self.store.global(), plan, stored, buffer) }
    }
}

impl Node {
    /// Creates an attribute with the elements of `source`, or else with its `data`, or else with zeros. With
    /// `replaces`, it takes the place of one of the same name, in the order of creation too.
    pub fn create_attribute(
        &self,
        new: &mut Attribute,
        source: Option<Source>,
        replaces: bool,
    ) -> Result<()> {
        if let Some(count) = source.map(Source::len).filter(|&count| count as u64 != new.space.count()) {
            return Err(rejected!("{count} values cannot fill an attribute of shape {:?}", new.space.dims));
        }
        let data_len = new.space.byte_len(new.ty.size)? as usize;
        self.edit(|header| {
            let old = if replaces { attribute::list_one(header, &new.name)? } else { None };
            match &old {
                Some(old) => new.order = old.order,
                None => attribute::check_vacant(header, &new.name)?,
            }
            attribute::check_new(header, new)?;
            let (mut message, mut unused) = (new.encode(header.scope)?, Vec::new());
            if old.is_some() {
                remove(header, &new.name, &mut unused)?;
            }
            let data_at = message.body.len() - data_len;
            source.map_or(Ok(()), |source| source.give_all(&mut message.body[data_at..], header.scope))?;
            new.description = attribute::description_in(header.scope, &message.body, data_len);
            attribute::insert(header, new, message)?;
            new.committed.map_or(Ok(()), |datatype| self.file.add_link(datatype))?;
            self.file.drop_links(unused)
        })
    }

    /// Fetches an attribute for a handle to it.
    pub fn open_attribute(&self, name: &[u8]) -> Result<Box<OpenAttribute>> {
        self.with_header(|header| {
            let generation = Some(header.scope.generation());
            let mut open = attribute::get_with(header, name, |attribute| {
                Box::new(OpenAttribute { attribute, generation })
            })?;
            if open.data.spilled() {
                (open.attribute.data, open.generation) = Default::default();
            }
            Ok(open)
        })
    }

    /// # Safety
    /// `buffer` is valid for writes of as many elements of the plan's memory type as `open` has.
    pub unsafe fn read_attribute(
        &self,
        open: &OpenAttribute,
        plan: &ReadPlan,
        buffer: *mut u8,
    ) -> Result<()> {
        let scope = self.file.store.of(self.address);
        // SAFETY: each of the three has the elements of `open`, for which the caller has room.
        let convert = |stored: &[u8]| unsafe { convert_stored(scope, plan, stored, buffer) };
        let is_current = || open.generation == Some(scope.generation()) && !scope.settings.swmr_read;
        // Elements that point nowhere need no lock: a change that is under way has not been reported as done.
        if is_current() && !open.ty.has_addresses() {
            return scope.check_usable().and_then(|()| convert(&open.data));
        }
        let _hold = scope.read()?;
        if is_current() {
            return convert(&open.data);
        }
        let header = self.header()?;
        match open.elements_in(&header) {
            Some((_, stored)) => convert(stored),
            None => convert(&get_as(&header, open)?.data),
        }
    }

    pub fn write_attribute(&self, open: &OpenAttribute, source: Source) -> Result<()> {
        assert_eq!(source.len() as u64, open.space.count());
        self.edit(|header| {
            if let Some((slot, stored)) = open.elements_in(header) {
                let mut elements = Body::from_slice(stored);
                source.give_all(&mut elements, header.scope)?;
                return header.patch(slot, open.description.len(), &elements);
            }
            let (mut changed, mut unused) = (get_as(header, open)?, Vec::new());
            source.give_all(&mut changed.data, header.scope)?;
            attribute::replace(header, &changed, &mut unused)?;
            changed.committed.map_or(Ok(()), |datatype| self.file.add_link(datatype))?;
            self.file.drop_links(unused)
        })
    }

    pub fn delete_attribute(&self, name: &[u8]) -> Result<()> {
        self.edit(|header| {
            let mut unused = Vec::new();
            remove(header, name, &mut unused)?;
            attribute::tidy(header)?;
            self.file.drop_links(unused)
        })
    }

    /// The attribute keeps its place in the order of creation.
    pub fn rename_attribute(&self, old: &[u8], new: &[u8]) -> Result<()> {
        self.edit(|header| {
            let (found, mut unused) = (attribute::get(header, old)?, Vec::new());
            if old == new {
                return Ok(());
            }
            let renamed = Attribute {
                name: new.into(),
                utf8: found.utf8 || (!new.is_ascii() && str::from_utf8(new).is_ok()),
                ..found
            };
            attribute::check_vacant(header, new)?;
            let (message, committed) = (renamed.encode(header.scope)?, renamed.committed);
            attribute::remove(header, old, &mut unused)?;
            attribute::insert(header, &renamed, message)?;
            committed.map_or(Ok(()), |datatype| self.file.add_link(datatype))?;
            self.file.drop_links(unused)
        })
    }
}
