//! The functions of `h5glass_mutator.h`, which says what each does and what its pointers must be valid for.

#![allow(clippy::missing_safety_doc)]

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use crate::{bytes, guarded};

thread_local!(static ERROR: RefCell<CString> = RefCell::default());

fn or_minus_one<E: ToString>(work: impl FnOnce() -> Result<usize, E>) -> isize {
    let note = |error| ERROR.set(CString::new(error).unwrap_or_default());
    guarded(work).map_err(note).map_or(-1, |count| count as isize)
}

/// Returns the file's length, whether or not it fits.
fn put(file: &[u8], room: &mut [u8]) -> usize {
    if let Some(room) = room.get_mut(..file.len()) {
        room.copy_from_slice(file);
    }
    file.len()
}

/// See [`h5glass_fuzz::mutate`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn h5glass_mutate(file: *mut u8, len: usize, seed: u64) -> isize {
    // SAFETY: the caller's promise.
    or_minus_one(|| h5glass_fuzz::mutate(unsafe { bytes(file, len) }, seed).map(|changes| changes.len()))
}

/// See [`h5glass_fuzz::mutate_valid`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn h5glass_mutate_valid(file: *mut u8, len: usize, room: usize, seed: u64) -> isize {
    // SAFETY: the caller's promise. The first slice has ended when the second is made.
    or_minus_one(|| unsafe {
        h5glass_fuzz::mutate_valid(bytes(file, len), seed).map(|(mutant, _)| put(&mutant, bytes(file, room)))
    })
}

/// See [`h5glass_fuzz::generate`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn h5glass_generate(file: *mut u8, room: usize, seed: u64) -> isize {
    // SAFETY: the caller's promise.
    or_minus_one(|| h5glass_fuzz::generate(seed).map(|new| put(&new, unsafe { bytes(file, room) })))
}

/// See [`h5glass_fuzz::fix_checksums`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn h5glass_fix_checksums(file: *mut u8, len: usize) -> isize {
    // SAFETY: the caller's promise.
    or_minus_one(|| h5glass_fuzz::fix_checksums(unsafe { bytes(file, len) }))
}

/// Why this thread's last call failed.
#[unsafe(no_mangle)]
pub extern "C" fn h5glass_mutator_error() -> *const c_char {
    ERROR.with_borrow(|error| error.as_ptr())
}
