//! Why a call failed, on its way to the thread's error stack.

use std::error::Error as _;
use std::ffi::c_int;

pub(crate) use h5glass::{MajorErrorCode as Major, MinorErrorCode as Minor};

/// A cause with libhdf5's codes, which gets the function's own frame on top.
macro_rules! failure {
    ($major:ident, $minor:ident, $($text:tt)*) => {
        $crate::error::Failure::new(($crate::error::Major::$major, $crate::error::Minor::$minor), format!($($text)*))
    };
}
/// An argument is wrong. As in libhdf5, the function's own frame then has these codes.
macro_rules! bad_value { ($($text:tt)*) => { failure!(Args, BadValue, $($text)*).alone() }; }
/// An argument is out of range.
macro_rules! bad_range { ($($text:tt)*) => { failure!(Args, BadRange, $($text)*).alone() }; }
/// An id is not of the kind that the function takes.
macro_rules! bad_type { ($($text:tt)*) => { failure!(Args, BadType, $($text)*).alone() }; }

pub(crate) type Codes = (Major, Minor);
pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[derive(Clone, Debug)]
pub(crate) struct Failure(pub Box<Cause>);

#[derive(Clone, Debug)]
pub(crate) struct Cause {
    pub codes: Codes,
    pub text: String,
    /// The codes of the function's frame, if they are not its usual ones. h5py picks its exception by them.
    pub on_top: Option<Codes>,
    /// What a function that returns an `int` returns.
    pub status: c_int,
    /// Whether the thread's reporter is called.
    pub is_reported: bool,
}

impl Failure {
    #[cold]
    pub fn new(codes: Codes, text: String) -> Self {
        Self(Box::new(Cause { codes, text, on_top: None, status: -1, is_reported: true }))
    }

    /// Gives the function's frame other codes.
    pub fn under(mut self, major: Major, minor: Minor) -> Self {
        self.0.on_top = Some((major, minor));
        self
    }

    /// Makes the cause the function's own frame, with none on top.
    pub fn alone(mut self) -> Self {
        self.0.on_top = Some(self.0.codes);
        self
    }

    /// For a function whose failure libhdf5 gives as an answer, without calling the reporter.
    pub fn unreported(mut self) -> Self {
        self.0.is_reported = false;
        self
    }

    /// A callback has returned the negative `status`, which the function passes on.
    pub fn of_callback(status: c_int) -> Self {
        let mut failure = failure!(Args, Callback, "a callback returned {status}");
        failure.0.status = status;
        failure
    }
}

/// Turns the negative status of a callback into a failure.
pub(crate) fn called(status: c_int) -> Result<c_int> {
    if status < 0 { Err(Failure::of_callback(status)) } else { Ok(status) }
}

/// A server's refusals, and a lock that is taken, get the numbers of the system's.
fn errno(error: &std::io::Error) -> Option<i32> {
    error.raw_os_error().or(match error.kind() {
        std::io::ErrorKind::NotFound => Some(libc::ENOENT),
        std::io::ErrorKind::PermissionDenied => Some(libc::EACCES),
        std::io::ErrorKind::WouldBlock => Some(libc::EAGAIN),
        _ => None,
    })
}

impl From<h5glass::Error> for Failure {
    #[cold]
    fn from(error: h5glass::Error) -> Self {
        let stack = error.stack();
        let codes =
            stack.and_then(|stack| stack.major_codes().next_back().zip(stack.minor_codes().next_back()));
        let system = error.source().and_then(|cause| errno(cause.downcast_ref()?));
        // h5py looks for these words, and raises `FileNotFoundError` and its like.
        let text = system.map_or_else(|| error.to_string(), |number| format!("{error}, errno = {number}"));
        Self::new(codes.unwrap_or((Major::Args, Minor::BadValue)), text)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        h5glass::Error::from(error).into()
    }
}

/// For a failure that passes through the engine, as that of a C driver or filter does.
impl From<Failure> for std::io::Error {
    fn from(failure: Failure) -> Self {
        Self::other(failure.0.text)
    }
}
