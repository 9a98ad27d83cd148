//! MPI's error codes as `io::Error`s.

use std::ffi::c_int;
use std::io::{self, ErrorKind};

use ::mpi::ffi;

/// Turns what an MPI function returned into a result.
#[inline]
pub(super) fn check(code: c_int) -> io::Result<()> {
    if code == ffi::MPI_SUCCESS as c_int { Ok(()) } else { Err(describe(code)) }
}

#[cold]
fn describe(code: c_int) -> io::Error {
    let (mut text, mut len, mut class) = (vec![0_u8; ffi::MPI_MAX_ERROR_STRING as usize], 0, 0);
    // SAFETY: the buffer is as long as MPI requires, and the other pointers are to locals.
    unsafe {
        ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len);
        ffi::MPI_Error_class(code, &mut class);
    }
    text.truncate(len as usize);
    let text = String::from_utf8_lossy(&text).split_whitespace().collect::<Vec<_>>().join(" ");
    let kind = match class as u32 {
        ffi::MPI_ERR_NO_SUCH_FILE => ErrorKind::NotFound,
        ffi::MPI_ERR_FILE_EXISTS => ErrorKind::AlreadyExists,
        ffi::MPI_ERR_ACCESS => ErrorKind::PermissionDenied,
        ffi::MPI_ERR_READ_ONLY => ErrorKind::ReadOnlyFilesystem,
        ffi::MPI_ERR_NO_SPACE => ErrorKind::StorageFull,
        ffi::MPI_ERR_QUOTA => ErrorKind::QuotaExceeded,
        ffi::MPI_ERR_FILE_IN_USE => ErrorKind::ResourceBusy,
        ffi::MPI_ERR_NO_MEM => ErrorKind::OutOfMemory,
        ffi::MPI_ERR_UNSUPPORTED_OPERATION => ErrorKind::Unsupported,
        ffi::MPI_ERR_ARG | ffi::MPI_ERR_AMODE => ErrorKind::InvalidInput,
        ffi::MPI_ERR_BAD_FILE => quoted_kind(&text).unwrap_or(ErrorKind::InvalidFilename),
        _ => quoted_kind(&text).unwrap_or(ErrorKind::Other),
    };
    io::Error::new(kind, format!("MPI: {text}"))
}

/// MPICH reports most failures of the system as "other I/O error", followed by the system's own words.
fn quoted_kind(text: &str) -> Option<ErrorKind> {
    const COMMON_CODES: std::ops::Range<i32> = 1..128;
    COMMON_CODES
        .map(io::Error::from_raw_os_error)
        .find(|error| error.to_string().split(" (").next().is_some_and(|words| text.ends_with(words)))
        .map(|error| error.kind())
}
