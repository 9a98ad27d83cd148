//! The interface through which the program has called, which its trace's advice then uses.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, c_void};

use h5glass_observe::Language;

/// Parts of the paths of the libraries that sit between a program and HDF5's C API, outermost first.
const LIBRARIES: [(&str, Language); 6] = [
    ("/_netCDF4.", Language::NetcdfPython),
    ("/libnetcdff", Language::NetcdfFortran),
    ("/libnetcdf", Language::NetcdfC),
    ("/h5py/", Language::H5py),
    ("_fortran.so", Language::Fortran),
    ("_f90cstub.so", Language::Fortran),
];

/// The place in [`LIBRARIES`] of the one that has this code.
fn library_of(code: *mut c_void) -> Option<usize> {
    // SAFETY: the struct is plain pointers, and the loader points its name at text that outlives this call.
    let path = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(code, &raw mut found) != 0 && !found.dli_fname.is_null())
            .then(|| CStr::from_ptr(found.dli_fname))
    };
    let path = path?.to_string_lossy();
    LIBRARIES.iter().position(|(part, _)| path.contains(part))
}

/// It goes by the thread's stack, since one process may use several.
pub(crate) fn language_of_caller() -> Language {
    thread_local!(static KNOWN: RefCell<HashMap<*mut c_void, Option<usize>>> = RefCell::default());
    let mut frames = [std::ptr::null_mut::<c_void>(); 32];
    // SAFETY: the array has room for so many.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as _) };
    let outermost = KNOWN.try_with(|known| {
        let library = |&code| *known.borrow_mut().entry(code).or_insert_with(|| library_of(code));
        frames[..count as usize].iter().filter_map(library).min()
    });
    outermost.ok().flatten().map_or(Language::C, |at| LIBRARIES[at].1)
}
