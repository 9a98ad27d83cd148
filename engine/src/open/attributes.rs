//! Attributes with their values: conversion, heap objects and committed types.

use super::{Node, OpenFile};
use crate::Result;
use crate::data::convert::{ReadPlan, WritePlan, free_heap_objects};
use crate::data::{Sink, Source};
use crate::format::{Address, Type};
use crate::heap::GlobalHeap;
use crate::object::{Attribute, Header, attribute, quoted};
use crate::store::{Scope, reserve};

fn zeros(len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let len = reserve(&mut bytes, len)?;
    bytes.resize(len, 0);
    Ok(bytes)
}

/// # Safety
/// `buffer` is valid for writes of as many elements of the plan's memory type as `stored` has.
unsafe fn convert_stored(scope: Scope, plan: &ReadPlan, stored: &[u8], buffer: *mut u8) -> Result<()> {
    // SAFETY: as the caller promises.
    unsafe { Sink::fill(plan, buffer, stored.len() / plan.file_size(), |sink| sink.take_all(stored, scope)) }
}

/// Fetches an attribute, which may have been replaced since a plan was made for it.
fn get_as(header: &Header, name: &[u8], ty: &Type, count: usize) -> Result<Attribute> {
    let found = attribute::get(header, name)?;
    if *found.ty != *ty || found.space.count() != count as u64 {
        return Err(invalid!(
            "the attribute {} does not have {count} elements of the expected type",
            quoted(name)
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
    /// Creates an attribute with the elements of `source`, or else with its `data`, or else with zeros. With `replaces`,
    /// it takes the place of one of the same name, in the order of creation too.
    pub fn create_attribute(&self, mut new: Attribute, source: Option<Source>, replaces: bool) -> Result<()> {
        if let Some(count) = source.map(Source::len).filter(|&count| count as u64 != new.space.count()) {
            return Err(rejected!("{count} values cannot fill an attribute of shape {:?}", new.space.dims));
        }
        if new.data.is_empty() {
            new.data = zeros(new.space.byte_len(new.ty.size)?)?;
        }
        self.edit(|header| {
            let old = if replaces { attribute::list_one(header, &new.name)? } else { None };
            match &old {
                Some(old) => new.order = old.order,
                None => attribute::check_vacant(header, &new.name)?,
            }
            attribute::check_new(header, &new)?;
            if old.is_some() || new.ty.uses_heap() {
                attribute::check_encodes(header, &new)?;
            }
            let mut unused = Vec::new();
            if old.is_some() {
                remove(header, &new.name, &mut unused)?;
            }
            source.map_or(Ok(()), |source| source.give_all(&mut new.data, header.scope))?;
            let committed = new.committed;
            attribute::insert(header, new)?;
            committed.map_or(Ok(()), |datatype| self.file.add_link(datatype))?;
            self.file.drop_links(unused)
        })
    }

    /// # Safety
    /// `buffer` is valid for writes of `count` elements of the plan's memory type.
    pub unsafe fn read_attribute(
        &self,
        name: &[u8],
        ty: &Type,
        plan: &ReadPlan,
        buffer: *mut u8,
        count: usize,
    ) -> Result<()> {
        // SAFETY: the attribute has `count` elements, for which the caller has room.
        self.with_header(|header| unsafe {
            convert_stored(header.scope, plan, &get_as(header, name, ty, count)?.data, buffer)
        })
    }

    pub fn write_attribute(&self, name: &[u8], ty: &Type, source: Source) -> Result<()> {
        self.edit(|header| {
            let (mut changed, mut unused) = (get_as(header, name, ty, source.len())?, Vec::new());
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
            attribute::check_encodes(header, &renamed)?;
            let committed = renamed.committed;
            attribute::remove(header, old, &mut unused)?;
            attribute::insert(header, renamed)?;
            committed.map_or(Ok(()), |datatype| self.file.add_link(datatype))?;
            self.file.drop_links(unused)
        })
    }
}
