//! Elements of any type in memory, with all that they point at, and apart from any file.

use std::slice;
use std::sync::Arc;

use super::{HeapReader, HeapWriter, ReadPlan, WritePlan, zeroed};
use crate::format::datatype::{Class, Padding, ReferenceForm, Type};
use crate::format::reference::Reference;
use crate::types::owned::{self, RawReference, RawSequence};
use crate::{Result, limits};

/// It owns its variable-length data and references. Everything else keeps its stored bytes.
pub(crate) struct Buffer {
    ty: Arc<Type>,
    /// The layout of `bytes`, where it is not that of `ty`.
    layout: Option<Type>,
    bytes: Vec<u8>,
}

/// Strings carry their length, so that they keep any NULs, and every reference is a pointer.
fn slot(Type { class, .. }: Type) -> Type {
    match class {
        Class::Reference(_) => {
            Type { size: size_of::<RawReference>(), class: Class::Reference(ReferenceForm::Revised) }
        }
        _ => Type { size: size_of::<RawSequence>(), class },
    }
}

impl Buffer {
    /// `len` elements that are all zeros, empty or unset.
    pub fn zeroed(ty: &Arc<Type>, len: usize) -> Result<Self> {
        let layout = ty.has_addresses().then(|| ty.with_slots(&slot)).transpose()?;
        let size = layout.as_ref().unwrap_or(ty).size;
        limits::check_memory(len as u64, size)?;
        let bytes = zeroed_bytes(len.saturating_mul(size))
            .ok_or_else(|| over_limit!("there is no memory for {len} elements of {size} bytes"))?;
        Ok(Self { ty: ty.clone(), layout, bytes })
    }

    /// Elements that point nowhere.
    pub fn plain(ty: &Arc<Type>, bytes: Vec<u8>) -> Self {
        assert!(!ty.has_addresses() && bytes.len().is_multiple_of(ty.size));
        Self { ty: ty.clone(), layout: None, bytes }
    }

    /// Elements of a string type, which has room for each.
    pub fn of_strings<'a>(ty: &Arc<Type>, strings: impl ExactSizeIterator<Item = &'a [u8]>) -> Result<Self> {
        let mut buffer = Self::zeroed(ty, strings.len())?;
        let size = buffer.layout().size;
        for (element, string) in buffer.bytes.chunks_exact_mut(size).zip(strings) {
            if let Class::String(text) = ty.class {
                element.fill(if text.padding == Padding::Space { b' ' } else { 0 });
                element[..string.len()].copy_from_slice(string);
            } else {
                assert!(matches!(ty.class, Class::VarString(_)));
                let raw = RawSequence { len: string.len(), data: owned::allocate_text(string)? };
                // SAFETY: the element is a counted string's slot, which was empty.
                unsafe { element.as_mut_ptr().cast::<RawSequence>().write_unaligned(raw) };
            }
        }
        Ok(buffer)
    }

    /// Converts the elements that are `stored` as the type `from`.
    pub fn decode(ty: &Arc<Type>, from: &Type, stored: &[u8], heap: &mut dyn HeapReader) -> Result<Self> {
        let count = stored.len() / from.size;
        let mut buffer = Self::zeroed(ty, count)?;
        limits::start_read();
        // SAFETY: the plan is for these elements, which own nothing yet.
        unsafe { buffer.read_plan(from)?.run(stored, buffer.as_mut_ptr(), count, heap) }.map(|()| buffer)
    }

    /// The elements stored as the type `to`. Nothing is added to `heap` unless all can be.
    pub fn encode(&self, to: &Type, heap: &mut dyn HeapWriter) -> Result<Vec<u8>> {
        let (plan, mut stored) = (self.write_plan(to)?, zeroed(self.len(), to.size)?);
        // SAFETY: the plan is for these elements.
        unsafe {
            plan.check(self.bytes.as_ptr(), self.len())?;
            plan.run(self.bytes.as_ptr(), &mut stored, self.len(), heap)?;
        }
        Ok(stored)
    }

    pub fn ty(&self) -> &Type {
        &self.ty
    }

    pub fn layout(&self) -> &Type {
        self.layout.as_ref().unwrap_or(&self.ty)
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.layout().size
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.bytes.as_mut_ptr()
    }

    /// A plan that fills [`as_mut_ptr`](Self::as_mut_ptr) from elements stored as `file`.
    pub fn read_plan(&self, file: &Type) -> Result<ReadPlan> {
        ReadPlan::verbatim(file, self.layout())
    }

    /// A plan that stores [`bytes`](Self::bytes) as `file`.
    pub fn write_plan(&self, file: &Type) -> Result<WritePlan> {
        WritePlan::verbatim(self.layout(), file)
    }

    /// Lets `update` change, set or unset each reference, however deeply it is nested.
    pub fn update_references(&mut self, update: &mut dyn FnMut(&mut Option<Reference>)) {
        let len = self.len();
        if let Some(layout) = &self.layout {
            // SAFETY: the bytes are `len` elements, which we own.
            unsafe { update_references(layout, self.bytes.as_mut_ptr(), len, update) }
        }
    }
}

/// Unlike `resize`, this leaves a large buffer's pages untouched until they are read into.
fn zeroed_bytes(len: usize) -> Option<Vec<u8>> {
    if len == 0 {
        return Some(Vec::new());
    }
    let layout = std::alloc::Layout::array::<u8>(len).ok()?;
    // SAFETY: the layout is not empty, and is the one that a `Vec` of `len` bytes frees.
    unsafe {
        let data = std::alloc::alloc_zeroed(layout);
        (!data.is_null()).then(|| Vec::from_raw_parts(data, len, len))
    }
}

/// # Safety
/// `first` points at `count` valid elements of `layout`, which nothing else uses.
unsafe fn update_references(
    layout: &Type,
    first: *mut u8,
    count: usize,
    update: &mut dyn FnMut(&mut Option<Reference>),
) {
    if !layout.any(&|ty| matches!(ty.class, Class::Reference(_))) {
        return;
    }
    // SAFETY: each slot is of the kind that its type says. A reference's is null while `update` runs.
    owned::for_each_slot(layout, first, (count, layout.size), &mut |ty, slot| unsafe {
        match &ty.class {
            Class::Sequence(base) => {
                let RawSequence { len, data } = RawSequence::at(slot);
                update_references(base, data, len, update);
            }
            Class::Reference(_) => {
                let mut reference =
                    slot.cast::<Option<Box<Reference>>>().read_unaligned().map(|boxed| *boxed);
                slice::from_raw_parts_mut(slot, ty.size).fill(0);
                update(&mut reference);
                slot.cast::<Option<Box<Reference>>>().write_unaligned(reference.map(Box::new));
            }
            _ => {}
        }
    });
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let len = self.len();
        if let Some(layout) = &self.layout {
            // SAFETY: each slot is zero or ours.
            unsafe { owned::release(layout, self.bytes.as_mut_ptr(), len) }
        }
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let mut bytes = self.bytes.clone();
        // SAFETY: the bytes are a copy of our elements.
        unsafe { owned::duplicate(self.layout(), bytes.as_mut_ptr(), self.len()) };
        Self { ty: self.ty.clone(), layout: self.layout.clone(), bytes }
    }
}
