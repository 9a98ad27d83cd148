//! The loader's audit interface, by which the copy of libhdf5 in a wheel is never loaded.
//!
//! Preloading does not reach a program that looks symbols up through a handle, as hdf5plugin does through h5py's.

use std::ffi::{CStr, c_char, c_uint};
use std::mem::MaybeUninit;

use super::{Release, tag_of};

#[unsafe(no_mangle)]
extern "C" fn la_version(_newest: c_uint) -> c_uint {
    1
}

/// Answers the name that auditwheel has given a libhdf5 with the path of this library.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(name: *const c_char, _cookie: *mut usize, _stage: c_uint) -> *const c_char {
    // SAFETY: the loader passes text.
    let text = unsafe { CStr::from_ptr(name) }.to_str().unwrap_or_default();
    let is_bundled =
        tag_of(text).is_some_and(|tag| tag.starts_with('-')) && Release::of_library(text).is_some();
    let mut own = MaybeUninit::uninit();
    // SAFETY: a call that succeeds has filled in the description, whose name lasts as long as this library.
    unsafe {
        if is_bundled && libc::dladdr(landmark as _, own.as_mut_ptr()) != 0 {
            own.assume_init().dli_fname
        } else {
            name
        }
    }
}

/// An exported function's address might be another library's.
fn landmark() {}
