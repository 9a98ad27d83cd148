//! Hints, to and from an `MPI_Info`.

use std::ffi::{CStr, CString, c_int};
use std::io;

use ::mpi::ffi::{self, MPI_Info};

use super::error::check;
use super::library::Library;

/// Copies the keys and values of an `MPI_Info`. `MPI_INFO_NULL` has none.
///
/// # Safety
///
/// `info` must be a valid handle, or `MPI_INFO_NULL`.
pub unsafe fn mpi_hints(info: MPI_Info) -> io::Result<Vec<(String, String)>> {
    // SAFETY: a constant.
    if info == unsafe { ffi::RSMPI_INFO_NULL } {
        return Ok(Vec::new());
    }
    let (_library, mut count) = (Library::enter()?, 0);
    // SAFETY: the caller vouches for the handle.
    check(unsafe { ffi::MPI_Info_get_nkeys(info, &mut count) })?;
    let text = |bytes: &[u8]| CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into();
    let hint = |number| {
        let mut key = [0_u8; ffi::MPI_MAX_INFO_KEY as usize + 1];
        let mut value = [0_u8; ffi::MPI_MAX_INFO_VAL as usize + 1];
        // SAFETY: the buffers hold the longest key and value, and their terminators.
        unsafe {
            check(ffi::MPI_Info_get_nthkey(info, number, key.as_mut_ptr().cast()))?;
            let room = ffi::MPI_MAX_INFO_VAL as c_int;
            check(ffi::MPI_Info_get(info, key.as_ptr().cast(), room, value.as_mut_ptr().cast(), &mut 0))?;
        }
        Ok((text(&key), text(&value)))
    };
    (0..count).map(hint).collect()
}

/// Runs `work` with an `MPI_Info` of `hints`. They are checked first, since MPI ends the job over a bad one.
pub(super) fn with_info<T>(
    _: &Library,
    hints: &[(String, String)],
    work: impl FnOnce(MPI_Info) -> io::Result<T>,
) -> io::Result<T> {
    let checked = |text: &str, limit: u32| {
        let fits = !text.trim().is_empty() && text.len() < limit as usize;
        CString::new(text).ok().filter(|_| fits).ok_or_else(|| {
            let problem = format!("an MPI hint needs 1 to {} bytes and no NUL, unlike {text:?}", limit - 1);
            io::Error::new(io::ErrorKind::InvalidInput, problem)
        })
    };
    // SAFETY: the library has been entered, the strings are terminated, and the handle is freed once.
    unsafe {
        let mut info = ffi::RSMPI_INFO_NULL;
        check(ffi::MPI_Info_create(&mut info))?;
        let filled = hints.iter().try_for_each(|(key, value)| {
            let (key, value) = (checked(key, ffi::MPI_MAX_INFO_KEY)?, checked(value, ffi::MPI_MAX_INFO_VAL)?);
            check(ffi::MPI_Info_set(info, key.as_ptr(), value.as_ptr()))
        });
        let result = filled.and_then(|()| work(info));
        ffi::MPI_Info_free(&mut info);
        result
    }
}
