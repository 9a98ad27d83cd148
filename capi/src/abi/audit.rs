//! The loader's audit interface, by which a wheel's libhdf5, or one of 1.14, is never loaded.
//!
//! Preloading does not reach a program that looks symbols up through a handle, as hdf5plugin does through h5py's.

use std::ffi::{CStr, c_char, c_uint};
use std::mem::MaybeUninit;

use super::{Release, tag_of};

#[unsafe(no_mangle)]
extern "C" fn la_version(_newest: c_uint) -> c_uint {
    1
}

/// Answers libhdf5's name, or one that auditwheel has given it, with the path of this library. Debian's have other
/// names, and their clients ask for versioned symbols, which the loader wants from that very file.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(name: *const c_char, _cookie: *mut usize, _stage: c_uint) -> *const c_char {
    // SAFETY: the loader passes text.
    let text = unsafe { CStr::from_ptr(name) }.to_str().unwrap_or_default();
    let is_replaced =
        tag_of(text).is_some_and(|tag| !tag.starts_with('_')) && Release::of_library(text).is_some();
    let mut own = MaybeUninit::uninit();
    // SAFETY: a call that succeeds has filled in the description, whose name lasts as long as this library.
    unsafe {
        if is_replaced && libc::dladdr(landmark as _, own.as_mut_ptr()) != 0 {
            own.assume_init().dli_fname
        } else {
            name
        }
    }
}

/// An exported function's address might be another library's.
fn landmark() {}
