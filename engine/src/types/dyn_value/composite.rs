//! Structs and arrays.

use std::fmt;

use super::{DynValue, assert_plain};
use crate::types::{CompoundType, TypeDescriptor};

/// A borrowed struct.
pub struct DynCompound<'a> {
    pub(super) ty: &'a CompoundType,
    pub(super) bytes: &'a [u8],
}

impl<'a> DynCompound<'a> {
    /// Views `buf` as a struct of the type `tp`.
    ///
    /// # Panics
    /// If `buf` has the wrong size or holds a pointer.
    pub fn new(tp: &'a CompoundType, buf: &'a [u8]) -> Self {
        assert_plain(&TypeDescriptor::Compound(tp.clone()), buf);
        Self { ty: tp, bytes: buf }
    }

    /// The name and the value of each field.
    pub fn iter(&self) -> impl Iterator<Item = (&str, DynValue<'a>)> {
        self.ty.fields.iter().map(|field| {
            // SAFETY: a field's pointers are among this view's.
            (&*field.name, unsafe { DynValue::of(&field.ty, &self.bytes[field.offset..][..field.ty.size()]) })
        })
    }
}

impl PartialEq for DynCompound<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for DynCompound<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut map = f.debug_map();
        for (name, value) in self.iter() {
            map.entry(&format_args!("{name}"), &value);
        }
        map.finish()
    }
}

/// A borrowed array of fixed or variable length.
pub struct DynArray<'a> {
    pub(super) element: &'a TypeDescriptor,
    pub(super) first: *const u8,
    pub(super) len: usize,
}

// SAFETY: it stands for a shared slice of bytes.
unsafe impl Send for DynArray<'_> {}
// SAFETY: as above.
unsafe impl Sync for DynArray<'_> {}

impl<'a> DynArray<'a> {
    /// Views `buf` as `len` elements of the type `tp`, or as a variable-length array if `len` is `None`.
    ///
    /// # Panics
    /// If `buf` has the wrong size or holds a pointer.
    pub fn new(tp: &'a TypeDescriptor, buf: &'a [u8], len: Option<usize>) -> Self {
        let element = Box::new(tp.clone());
        let whole = match len {
            Some(len) => TypeDescriptor::FixedArray(element, len),
            None => TypeDescriptor::VarLenArray(element),
        };
        assert_plain(&whole, buf);
        Self { element: tp, first: buf.as_ptr(), len: len.unwrap_or(0) }
    }

    /// The elements.
    pub fn iter(&self) -> impl Iterator<Item = DynValue<'_>> {
        let size = self.element.size();
        // SAFETY: `len` valid elements start at `first`.
        (0..self.len).map(move |index| unsafe { DynValue::at(self.element, self.first.add(index * size)) })
    }
}

impl PartialEq for DynArray<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for DynArray<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
