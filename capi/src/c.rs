//! The arguments that C passes.
//!
//! Each type has the layout of one pointer or number, and a value of it only ever comes from the caller, who promises
//! what libhdf5's headers ask: a pointer is null, or valid for the call and for the length that the function is given.
//! A function passes no other length. So most of the crate is safe Rust.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::marker::PhantomData;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

use crate::error::Result;

/// `hid_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Id(pub i64);

impl Id {
    /// `H5P_DEFAULT`, `H5E_DEFAULT`, `H5S_ALL` and their like.
    pub const DEFAULT: Self = Self(0);
    pub const INVALID: Self = Self(-1);
}

/// A pointer of the caller's that is only handed back to it, on whichever thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Opaque(pub *mut c_void);

// SAFETY: it is never dereferenced here.
unsafe impl Send for Opaque {}
// SAFETY: as above.
unsafe impl Sync for Opaque {}

impl Opaque {
    pub const NULL: Self = Self(std::ptr::null_mut());
}

/// `const char *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> From<&'a CStr> for Text<'a> {
    fn from(text: &'a CStr) -> Self {
        Self(text.as_ptr(), PhantomData)
    }
}

impl<'a> Text<'a> {
    pub fn optional(self) -> Option<&'a CStr> {
        // SAFETY: the caller's text ends in a NUL.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    /// `what` names the argument in the error for a null pointer.
    pub fn bytes(self, what: &str) -> Result<&'a [u8]> {
        self.optional().map(CStr::to_bytes).ok_or_else(|| bad_value!("the {what} is null"))
    }

    /// The same for text that may not be empty.
    pub fn name(self, what: &str) -> Result<&'a [u8]> {
        Some(self.bytes(what)?)
            .filter(|name| !name.is_empty())
            .ok_or_else(|| bad_value!("the {what} is empty"))
    }

    pub fn utf8(self, what: &str) -> Result<&'a str> {
        str::from_utf8(self.bytes(what)?).map_err(|_| bad_value!("the {what} is not UTF-8"))
    }

    pub fn path(self) -> Result<&'a Path> {
        self.name("file name").map(|name| Path::new(OsStr::from_bytes(name)))
    }
}

/// `T *`, for one result that the caller may not want.
#[repr(transparent)]
pub(crate) struct Out<'a, T>(Option<NonNull<T>>, PhantomData<&'a mut T>);

impl<T> Out<'_, T> {
    pub const NULL: Self = Self(None, PhantomData);

    pub fn is_wanted(&self) -> bool {
        self.0.is_some()
    }

    /// Does nothing if the pointer is null.
    pub fn set(&self, value: T) {
        // SAFETY: the caller has room for one.
        self.0.inspect(|place| unsafe { place.write_unaligned(value) });
    }

    /// The `int` that starts a struct whose caller says there which version of it to fill.
    pub fn version(&self) -> Result<std::ffi::c_int> {
        // SAFETY: the caller has set that field.
        let read = |place: NonNull<T>| unsafe { place.cast().read_unaligned() };
        self.0.map(read).ok_or_else(|| bad_value!("the pointer for the result is null"))
    }

    /// Fails if the pointer is null.
    pub fn give(&self, value: T) -> Result<()> {
        self.0.map(|_| self.set(value)).ok_or_else(|| bad_value!("the pointer for the result is null"))
    }
}

/// `const T *`, whose length is another argument or follows from one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Array<'a, T>(*const T, PhantomData<&'a [T]>);

impl<'a, T> Array<'a, T> {
    pub fn optional(self, len: usize) -> Option<&'a [T]> {
        // SAFETY: the caller has passed so many.
        (!self.0.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, len) })
    }

    /// An empty array may be null.
    pub fn get(self, len: usize, what: &str) -> Result<&'a [T]> {
        self.optional(len).or((len == 0).then_some(&[])).ok_or_else(|| bad_value!("the {what} is null"))
    }
}

/// `T *`, for several results.
#[repr(transparent)]
pub(crate) struct ArrayOut<'a, T>(*mut T, PhantomData<&'a mut [T]>);

impl<T> ArrayOut<'_, T> {
    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    /// Stores the first `room` of `values`, unless the pointer is null.
    pub fn set(&self, room: usize, values: impl IntoIterator<Item = T>) {
        for (index, value) in values.into_iter().take(if self.is_wanted() { room } else { 0 }).enumerate() {
            // SAFETY: the caller has room for so many.
            unsafe { self.0.add(index).write_unaligned(value) };
        }
    }

    /// Stores `values`, and moves on behind them. The pointer is not null.
    #[inline]
    pub fn append(&mut self, values: &[T])
    where
        T: Copy,
    {
        for &value in values {
            // SAFETY: the caller has room for all that it has asked for.
            unsafe { self.0.write_unaligned(value) };
            self.0 = self.0.wrapping_add(1);
        }
    }
}

/// `char *`, for text that the caller may only want the length of.
pub(crate) type TextOut<'a> = ArrayOut<'a, u8>;

impl TextOut<'_> {
    /// Stores as much of `text` as fits `room` with a NUL, and returns the length of all of it.
    pub fn set_text(&self, room: usize, text: &[u8]) -> isize {
        if let Some(most) = room.checked_sub(1).filter(|_| self.is_wanted()) {
            let len = text.len().min(most);
            // SAFETY: the caller has room for so many and one more.
            unsafe {
                self.0.copy_from(text.as_ptr(), len);
                self.0.add(len).write(0);
            }
        }
        text.len() as isize
    }
}

/// A copy of `bytes` and a NUL in memory from `malloc`, for the caller to free.
pub(crate) fn allocated_text(bytes: &[u8]) -> Result<*mut c_char> {
    // SAFETY: the call has no conditions.
    let copy = unsafe { libc::malloc(bytes.len() + 1) }.cast::<u8>();
    if copy.is_null() {
        return Err(failure!(Resource, NoSpace, "there is no memory for {} bytes", bytes.len() + 1));
    }
    ArrayOut(copy, PhantomData).set_text(bytes.len() + 1, bytes);
    Ok(copy.cast())
}

/// Declares how a Rust enum's variants are numbered in C, as an `impl` of [`Numbered`].
macro_rules! numbered {
    ($ty:ty, $what:literal { $($number:literal => $variant:expr,)+ }) => {
        impl $crate::c::Numbered for $ty {
            const WHAT: &str = $what;
            const NUMBERS: &[(std::ffi::c_int, Self)] = &[$(($number, $variant)),+];
        }
    };
}
pub(crate) use numbered;

/// A Rust enum that C has as numbers.
pub(crate) trait Numbered: Copy + PartialEq + 'static {
    const WHAT: &str;
    const NUMBERS: &[(std::ffi::c_int, Self)];

    fn from_c(number: std::ffi::c_int) -> Result<Self> {
        let found = Self::NUMBERS.iter().find(|(known, _)| *known == number);
        found.map(|(_, variant)| *variant).ok_or_else(|| bad_value!("{number} is no {}", Self::WHAT))
    }

    /// -1, which is each such enum's error, for a variant that C lacks.
    fn to_c(self) -> std::ffi::c_int {
        Self::NUMBERS.iter().find(|(_, variant)| *variant == self).map_or(-1, |(number, _)| *number)
    }
}
