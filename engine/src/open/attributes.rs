//! Attributes with their values: conversion, heap objects and committed types.

use std::sync::Arc;

use super::attribute_handles::OpenAttribute;
use super::{Node, OpenFile};
use crate::Result;
use crate::data::convert::{Buffer, ReadPlan, free_heap_objects};
use crate::data::{Memory, Parcel, Sink, Source};
use crate::format::message::Body;
use crate::format::{Address, Type};
use crate::heap::GlobalHeap;
use crate::object::{Attribute, Header, Slot, attribute};
use crate::store::Scope;

/// What a handle keeps counts against no cache.
const LONGEST_KEPT: usize = 4096;

impl OpenAttribute {
    /// Its elements, if the header has a message that describes it just as it was.
    fn elements_in<'h>(&self, header: &'h Header) -> Option<(Slot, &'h [u8])> {
        attribute::described(header, &self.description, self.len_if_named_alike()?)
    }

    /// The bytes of its elements, unless it has lost its name.
    fn len_if_named_alike(&self) -> Option<usize> {
        self.has_first_name().then(|| self.data_len() as usize)
    }

    /// Fetches it anew. `set_attr` may have given it another type or shape than a plan was made for.
    pub(super) fn fetch(&self, header: &Header) -> Result<Attribute> {
        self.fetch_with(header, |found, elements| Ok(Attribute { data: Body::from_slice(elements), ..found }))
    }

    fn fetch_with<R>(&self, header: &Header, read: impl FnOnce(Attribute, &[u8]) -> Result<R>) -> Result<R> {
        if self.is_deleted() {
            return Err(failure!(Attr, NotFound, "it has been deleted"));
        }
        let count = self.space.count();
        attribute::get_with(header, &self.current_name(), |found, elements| {
            if found.ty != self.ty || found.space.count() != count {
                return Err(invalid!("it no longer has {count} elements of the expected type"));
            }
            read(found, elements)
        })?
    }
}

/// # Safety
/// `memory` is valid for writes of as many elements of the plan's memory type as `stored` has.
unsafe fn convert_stored(scope: Scope, plan: &ReadPlan, stored: &[u8], memory: Memory) -> Result<()> {
    // SAFETY: as the caller promises.
    unsafe { Sink::fill(plan, memory, |sink| sink.take_all(stored, scope)) }
}

/// Removes an attribute with the heap objects that it owns.
fn remove(header: &mut Header, name: &[u8], unused: &mut Vec<Address>) -> Result<()> {
    let removed = attribute::remove(header, name, unused)?;
    removed.map_or(Ok(()), |it| free_heap_objects(&it.ty, &it.data, &mut GlobalHeap::new(header.scope)))
}

impl OpenFile {
    /// Converts elements to the stored type `to`. Heap objects that they need are created.
    pub fn encode(&self, elements: &Buffer, to: &Type) -> Result<Vec<u8>> {
        self.call(|| self.store.edit(|| elements.encode(to, &mut GlobalHeap::new(self.store.global()))))
    }

    /// Takes elements of the stored type `ty` out of the file.
    pub fn decode(&self, ty: &Arc<Type>, stored: &[u8]) -> Result<Buffer> {
        Buffer::decode(ty, ty, stored, &mut GlobalHeap::new(self.store.global()))
    }
}

impl Node {
    /// Creates an attribute with the elements of `source`, or else with its `data`, or else with zeros. With
    /// `replaces`, it takes the place of one of the same name, in the order of creation too.
    pub fn create_attribute(
        &self,
        mut new: Attribute,
        source: Option<Source>,
        replaces: bool,
    ) -> Result<Arc<OpenAttribute>> {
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
            attribute::check_new(header, &new)?;
            let (mut message, mut unused) = (new.encode(header.scope)?, Vec::new());
            if old.is_some() {
                remove(header, &new.name, &mut unused)?;
            }
            let data_at = message.body.len() - data_len;
            source.map_or(Ok(()), |source| source.give_all(&mut message.body[data_at..], header.scope))?;
            new.description = attribute::description_in(header.scope, &message.body, data_len);
            attribute::insert(header, &new, message)?;
            new.committed.map_or(Ok(()), |datatype| self.file.add_link(datatype))?;
            self.file.drop_links(unused).map(|()| self.attribute_handle(new, None))
        })
    }

    /// The caller holds the structure lock, so that no rename comes before the handle is known.
    #[inline]
    fn attribute_handle(&self, attribute: Attribute, generation: Option<u64>) -> Arc<OpenAttribute> {
        let handle = OpenAttribute::new(attribute, generation);
        if self.file.store.is_writable() {
            self.file.attribute_handles.lock().add(self.address, &handle);
        }
        handle
    }

    /// Fetches an attribute for a handle to it.
    pub fn open_attribute(&self, name: &[u8]) -> Result<Arc<OpenAttribute>> {
        self.with_header(|header| {
            attribute::outline_with(header, name, |mut attribute, elements| {
                let is_whole = elements.len() as u64 == attribute.data_len();
                let generation = (is_whole && elements.len() <= attribute.data.inline_size()).then(|| {
                    attribute.data.extend_from_slice(elements);
                    header.scope.generation()
                });
                self.attribute_handle(attribute, generation)
            })
        })
    }

    /// # Safety
    /// `memory` is valid for writes of as many elements of the plan's memory type as `open` has.
    pub unsafe fn read_attribute(&self, open: &OpenAttribute, plan: &ReadPlan, memory: Memory) -> Result<()> {
        let scope = self.file.store.of(self.address);
        if let Some(held) = self.held_attribute(open) {
            // SAFETY: it has the elements of `open`, for which the caller has room.
            return unsafe { Sink::fill(plan, memory, |sink| Parcel(&held).read(&scope, sink)) };
        }
        // SAFETY: each of the three has the elements of `open`, for which the caller has room.
        let convert = |stored: &[u8]| unsafe { convert_stored(scope, plan, stored, memory) };
        let is_current = || open.generation == Some(scope.generation()) && !scope.is_swmr_reader();
        // Elements that point nowhere need no lock: a change that is under way has not been reported as done.
        if is_current() && !open.ty.has_addresses() {
            return scope.check_usable().and_then(|()| convert(&open.data));
        }
        let may_keep = !open.ty.has_addresses() && !scope.is_swmr_reader();
        if let Some((_, stored)) =
            open.last_read.lock().as_ref().filter(|(then, _)| *then == scope.generation())
        {
            return scope.check_usable().and_then(|()| convert(stored));
        }
        let _hold = scope.read()?;
        if self.file.store.is_distant() && open.ty.has_addresses() {
            self.file.foresee(super::Need::HeapValues, self.address)?;
        }
        if is_current() {
            return convert(&open.data);
        }
        let convert = |stored: &[u8]| {
            if may_keep && stored.len() <= LONGEST_KEPT {
                *open.last_read.lock() = Some((scope.generation(), stored.into()));
            }
            convert(stored)
        };
        let header = self.header()?;
        match open.elements_in(&header) {
            Some((_, stored)) => convert(stored),
            None => open.fetch_with(&header, |_, stored| convert(stored)),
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
            let scope = header.scope;
            if let Some(len) = open.len_if_named_alike()
                && attribute::rewrite_dense(header, open, len, |elements| source.give_all(elements, scope))?
            {
                return Ok(());
            }
            let (mut changed, mut unused) = (open.fetch(header)?, Vec::new());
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
            self.file.attribute_handles.lock().deleted(self.address, name);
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
            self.file.attribute_handles.lock().renamed(self.address, old, new);
            committed.map_or(Ok(()), |datatype| self.file.add_link(datatype))?;
            self.file.drop_links(unused)
        })
    }
}
