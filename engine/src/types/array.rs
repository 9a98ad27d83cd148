//! An array whose length differs from element to element.

use std::marker::PhantomData;
use std::ops::Deref;
use std::{fmt, ptr, slice};

use super::owned::{self, RawSequence};

/// An owned slice that is stored as an HDF5 variable-length sequence.
///
/// ```
/// let ragged = [h5glass::types::VarLenArray::from([1, 2, 3]), [4].into()];
/// assert_eq!(ragged[0].iter().sum::<i32>(), 6);
/// ```
#[repr(transparent)]
pub struct VarLenArray<T: Copy>(RawSequence, PhantomData<T>);

// SAFETY: it owns its elements, as a `Box<[T]>` does.
unsafe impl<T: Copy + Send> Send for VarLenArray<T> {}
// SAFETY: as above.
unsafe impl<T: Copy + Sync> Sync for VarLenArray<T> {}

impl<T: Copy> VarLenArray<T> {
    /// Copies `len` elements from `p`. A null `p` gives an empty array.
    ///
    /// # Safety
    /// Unless it is null, `p` must point at `len` valid elements.
    pub unsafe fn from_parts(p: *const T, len: usize) -> Self {
        if p.is_null() || len == 0 {
            return Self::default();
        }
        let data = owned::or_abort(owned::allocate(len, size_of::<T>(), false));
        // SAFETY: `data` is new and large enough; the caller vouches for `p`.
        unsafe { ptr::copy_nonoverlapping(p.cast(), data, len * size_of::<T>()) };
        Self(RawSequence { len, data }, PhantomData)
    }

    /// Copies the elements of `arr`.
    pub fn from_slice(arr: &[T]) -> Self {
        // SAFETY: the pointer and the length are a slice's.
        unsafe { Self::from_parts(arr.as_ptr(), arr.len()) }
    }

    /// The first element. It may be null if there is none.
    pub fn as_ptr(&self) -> *const T {
        self.0.data.cast()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements.
    pub fn as_slice(&self) -> &[T] {
        const {
            assert!(align_of::<T>() <= owned::ALIGNMENT, "the elements need more alignment than malloc gives")
        };
        // SAFETY: `self` owns `len` valid elements, aligned as just checked.
        if self.is_empty() { &[] } else { unsafe { slice::from_raw_parts(self.as_ptr(), self.len()) } }
    }
}

impl<T: Copy> Drop for VarLenArray<T> {
    fn drop(&mut self) {
        // SAFETY: the memory is ours alone, and `Copy` elements own nothing.
        unsafe { owned::free(self.0.data) }
    }
}

impl<T: Copy> Default for VarLenArray<T> {
    fn default() -> Self {
        Self(RawSequence::NULL, PhantomData)
    }
}

impl<T: Copy> Clone for VarLenArray<T> {
    fn clone(&self) -> Self {
        Self::from_slice(self)
    }
}

impl<T: Copy> Deref for VarLenArray<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T: Copy> From<&[T]> for VarLenArray<T> {
    fn from(elements: &[T]) -> Self {
        Self::from_slice(elements)
    }
}

impl<T: Copy, const N: usize> From<[T; N]> for VarLenArray<T> {
    fn from(elements: [T; N]) -> Self {
        Self::from_slice(&elements)
    }
}

impl<T: Copy> From<VarLenArray<T>> for Vec<T> {
    fn from(array: VarLenArray<T>) -> Self {
        array.to_vec()
    }
}

impl<T: Copy + Eq> Eq for VarLenArray<T> {}

impl<T: Copy + PartialEq> PartialEq for VarLenArray<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Copy + PartialEq> PartialEq<[T]> for VarLenArray<T> {
    fn eq(&self, other: &[T]) -> bool {
        **self == *other
    }
}

impl<T: Copy + PartialEq, const N: usize> PartialEq<[T; N]> for VarLenArray<T> {
    fn eq(&self, other: &[T; N]) -> bool {
        **self == *other
    }
}

impl<T: Copy + fmt::Debug> fmt::Debug for VarLenArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}
