//! A value that has been moved behind its descriptor.

use std::mem::ManuallyDrop;
use std::{fmt, ptr};

use super::DynValue;
use crate::format::Type;
use crate::types::{H5Type, TypeDescriptor, owned};

/// An owned value of any [`H5Type`].
///
/// ```
/// let value = h5glass::types::OwnedDynValue::new([1_u8, 2]);
/// assert_eq!(value.to_string(), "[1, 2]");
/// assert_eq!(value.cast::<[u8; 2]>(), Ok([1, 2]));
/// ```
pub struct OwnedDynValue {
    descriptor: TypeDescriptor,
    /// Empty once the value has been moved out.
    bytes: Box<[u8]>,
}

impl OwnedDynValue {
    /// Takes `value`.
    pub fn new<T: H5Type>(value: T) -> Self {
        let descriptor = T::type_descriptor();
        assert_eq!(descriptor.size(), size_of::<T>(), "the descriptor does not match its type");
        let (value, mut bytes) = (ManuallyDrop::new(value), vec![0; size_of::<T>()].into_boxed_slice());
        // SAFETY: `H5Type` vouches for the descriptor. What `value` owned now belongs to the bytes.
        unsafe { copy_fields(&descriptor, ptr::from_ref::<T>(&value).cast(), bytes.as_mut_ptr()) };
        Self { descriptor, bytes }
    }

    /// A view of the value.
    pub fn get(&self) -> DynValue<'_> {
        // SAFETY: we own what the bytes point at.
        unsafe { DynValue::of(&self.descriptor, &self.bytes) }
    }

    /// The value's type.
    pub fn type_descriptor(&self) -> &TypeDescriptor {
        &self.descriptor
    }

    /// The value as it is laid out in memory.
    ///
    /// # Safety
    /// Pointers in the bytes stay the value's own.
    #[doc(hidden)]
    pub unsafe fn get_buf(&self) -> &[u8] {
        &self.bytes
    }

    /// Takes a value as it is laid out in memory.
    ///
    /// # Safety
    /// `buf` must hold a valid value of `tp`, which nothing else owns.
    #[doc(hidden)]
    pub unsafe fn from_raw(tp: TypeDescriptor, buf: Box<[u8]>) -> Self {
        Self { descriptor: tp, bytes: buf }
    }

    /// The value as a `T`, or `self` back if `T` has another descriptor.
    pub fn cast<T: H5Type>(mut self) -> Result<T, Self> {
        if T::type_descriptor() != self.descriptor || size_of::<T>() != self.bytes.len() {
            return Err(self);
        }
        let bytes = std::mem::take(&mut self.bytes);
        // SAFETY: the bytes are valid for `T`'s descriptor, and `self` no longer owns what they point at.
        Ok(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
    }
}

/// Copies a value, but not its padding, which may be uninitialised.
///
/// # Safety
/// `from` points at a `ty`, and `to` at room for one.
unsafe fn copy_fields(ty: &TypeDescriptor, from: *const u8, to: *mut u8) {
    // SAFETY: fields and elements lie within the value.
    unsafe {
        match ty {
            TypeDescriptor::Compound(ty) => {
                ty.fields
                    .iter()
                    .for_each(|field| copy_fields(&field.ty, from.add(field.offset), to.add(field.offset)));
            }
            TypeDescriptor::FixedArray(element, len) => {
                let offsets = (0..*len).map(|index| index * element.size());
                offsets.for_each(|offset| copy_fields(element, from.add(offset), to.add(offset)));
            }
            _ => ptr::copy_nonoverlapping(from, to, ty.size()),
        }
    }
}

impl<T: H5Type> From<T> for OwnedDynValue {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl Drop for OwnedDynValue {
    fn drop(&mut self) {
        if !self.bytes.is_empty() {
            // SAFETY: the bytes are one valid value.
            unsafe { owned::release(&Type::unchecked(&self.descriptor), self.bytes.as_mut_ptr(), 1) }
        }
    }
}

impl Clone for OwnedDynValue {
    fn clone(&self) -> Self {
        let mut bytes = self.bytes.clone();
        // SAFETY: the bytes are a copy of one valid value.
        unsafe { owned::duplicate(&Type::unchecked(&self.descriptor), bytes.as_mut_ptr(), 1) };
        Self { descriptor: self.descriptor.clone(), bytes }
    }
}

impl PartialEq for OwnedDynValue {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl fmt::Debug for OwnedDynValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
