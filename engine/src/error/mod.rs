//! The error type.

mod codes;
mod kind;
mod stack;

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::{fmt, io};

use h5glass_observe::Escaped;

pub use codes::{MajorErrorCode, MinorErrorCode};
pub use kind::ErrorKind;
pub use stack::{ErrorFrame, ErrorStack, ExpandedErrorStack};

/// An error with libhdf5's major and minor code, and the usual kind for that: `failure!(File, Truncated, "...")`.
macro_rules! failure {
    ($major:ident, $minor:ident, $($text:tt)*) => {
        $crate::Error::coded(
            $crate::MajorErrorCode::$major,
            $crate::MinorErrorCode::$minor,
            format_args!($($text)*),
        )
    };
}
/// The file's bytes break the format's rules.
macro_rules! corrupt { ($($text:tt)*) => { failure!(File, CantDecode, $($text)*) }; }
/// The file or the request is valid, but beyond what h5glass does.
macro_rules! unsupported { ($($text:tt)*) => { failure!(Lib, Unsupported, $($text)*) }; }
/// The caller's arguments are wrong.
macro_rules! invalid { ($($text:tt)*) => { failure!(Args, BadValue, $($text)*) }; }
/// A name leads nowhere.
macro_rules! not_found { ($($text:tt)*) => { failure!(SymbolTable, NotFound, $($text)*) }; }
/// A name is taken.
macro_rules! exists { ($($text:tt)*) => { failure!(Link, Exists, $($text)*) }; }
/// Going on would take more memory, depth or work than is allowed.
macro_rules! over_limit { ($($text:tt)*) => { failure!(Resource, NoSpace, $($text)*) }; }
/// A mistake that hdf5-metno catches before it calls libhdf5, and so reports without codes.
macro_rules! rejected { ($($text:tt)*) => { $crate::Error::Internal(format!($($text)*)) }; }

/// Why a call failed.
///
/// The message names the object and the cause, with escapes for characters that could steer a terminal. To tell
/// causes apart in code, match on the [`kind`](Self::kind):
///
/// ```
/// use std::error::Error as _;
/// use h5glass::{ErrorKind, File};
///
/// let missing = File::in_memory()?.dataset("signal").unwrap_err();
/// assert_eq!(missing.kind(), ErrorKind::NotFound);
///
/// let no_file = File::open("no such file.h5").unwrap_err();
/// assert_eq!(no_file.kind(), ErrorKind::Io);
/// let cause = no_file.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
/// assert_eq!(cause.map(|cause| cause.kind()), Some(std::io::ErrorKind::NotFound));
/// # Ok::<(), h5glass::Error>(())
/// ```
///
/// The two variants, the frames and their codes are those of hdf5-metno.
#[derive(Clone)]
pub enum Error {
    /// A failure in the engine, with its chain of causes and their codes.
    HDF5(ErrorStack),
    /// A failure described by text alone.
    Internal(String),
}

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Does nothing: h5glass never prints errors.
pub fn silence_errors(_silence: bool) {}

impl Error {
    /// What went wrong. An [`Error::Internal`] counts as [`ErrorKind::InvalidInput`].
    pub fn kind(&self) -> ErrorKind {
        self.frames().map_or(ErrorKind::InvalidInput, |frames| frames.kind)
    }

    /// The error that the last direct call to libhdf5 left behind. There is never one, so this fails.
    pub fn query() -> Result<Self> {
        Err("h5glass returns each error from its call and keeps none to query".into())
    }

    /// The frames of an [`Error::HDF5`].
    pub fn stack(&self) -> Option<ExpandedErrorStack> {
        self.frames().cloned()
    }

    /// Whether any frame has this major code.
    pub fn contains_major(&self, code: MajorErrorCode) -> bool {
        self.frames().is_some_and(|frames| frames.contains_major(code))
    }

    /// Whether any frame has this minor code.
    pub fn contains_minor(&self, code: MinorErrorCode) -> bool {
        self.frames().is_some_and(|frames| frames.contains_minor(code))
    }

    /// The kind of the I/O error that caused this one, if one did.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.io_error().map(io::Error::kind)
    }

    /// Tells the trace that `call` ends in this error.
    #[cold]
    pub(crate) fn trace(&self, call: &mut h5glass_observe::Guard<'_>) {
        let is_routine =
            matches!(self.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists | ErrorKind::NotHdf5)
                || matches!(self.io_kind(), Some(io::ErrorKind::NotFound | io::ErrorKind::AlreadyExists));
        call.fail(is_routine, self);
    }

    fn io_error(&self) -> Option<&io::Error> {
        Some(&self.frames()?.io_error.as_ref()?.0)
    }

    fn frames(&self) -> Option<&ExpandedErrorStack> {
        match self {
            Self::HDF5(stack) => Some(stack.frames()),
            Self::Internal(_) => None,
        }
    }

    #[cold]
    #[track_caller]
    pub(crate) fn coded(major: MajorErrorCode, minor: MinorErrorCode, text: fmt::Arguments<'_>) -> Self {
        Self::HDF5(ErrorStack::new(major, minor, fmt::format(text)))
    }

    /// Names what was being done or read, in front of the cause.
    #[cold]
    #[track_caller]
    pub(crate) fn within(self, context: impl fmt::Display) -> Self {
        match self {
            Self::HDF5(mut stack) => {
                stack.push(context.to_string());
                Self::HDF5(stack)
            }
            Self::Internal(text) => Self::Internal(format!("{context}: {text}")),
        }
    }

    /// Gives the error another kind than the usual one for its codes.
    pub(crate) fn of_kind(mut self, kind: ErrorKind) -> Self {
        if let Self::HDF5(stack) = &mut self {
            stack.0.kind = kind;
        }
        self
    }

    /// Records the public call that failed, and the codes that libhdf5 puts on top of the cause for it.
    pub(crate) fn in_call(
        mut self,
        call: &'static str,
        codes: Option<(MajorErrorCode, MinorErrorCode)>,
    ) -> Self {
        if let Self::HDF5(stack) = &mut self {
            stack.set_call(call, codes);
        }
        self
    }

    /// Whether the cause is a limit or a lack of memory, and so says nothing of the file's health.
    pub(crate) fn is_over_limit(&self) -> bool {
        self.kind() == ErrorKind::OverLimit
    }

    /// Whether the cause is a name that leads nowhere.
    pub(crate) fn is_not_found(&self) -> bool {
        self.kind() == ErrorKind::NotFound
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HDF5(stack) => stack.fmt(f),
            Self::Internal(text) => Escaped(text.as_bytes()).fmt(f),
        }
    }
}

// `unwrap` and a failing `main` print this, so it is the message too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.io_error()?)
    }
}

impl From<&str> for Error {
    fn from(text: &str) -> Self {
        Self::Internal(text.to_owned())
    }
}

impl From<String> for Error {
    fn from(text: String) -> Self {
        Self::Internal(text)
    }
}

impl From<Infallible> for Error {
    fn from(never: Infallible) -> Self {
        match never {}
    }
}

impl From<ndarray::ShapeError> for Error {
    fn from(error: ndarray::ShapeError) -> Self {
        Self::Internal(format!("shape error: {error}"))
    }
}

impl From<io::Error> for Error {
    #[cold]
    #[track_caller]
    fn from(error: io::Error) -> Self {
        // Our own errors cross the driver's and the cache's traits inside an `io::Error`.
        let error = match error.downcast::<Self>() {
            Ok(ours) => return ours,
            Err(error) => error,
        };
        let minor = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => MinorErrorCode::CantOpenFile,
            io::ErrorKind::AlreadyExists => MinorErrorCode::FileExists,
            io::ErrorKind::WouldBlock => MinorErrorCode::CantLockFile,
            io::ErrorKind::UnexpectedEof => MinorErrorCode::Truncated,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => MinorErrorCode::WriteError,
            io::ErrorKind::Unsupported => MinorErrorCode::Unsupported,
            _ => MinorErrorCode::SysErrStr,
        };
        let mut stack = ErrorStack::new(MajorErrorCode::Io, minor, error.to_string());
        stack.0.kind = if minor == MinorErrorCode::CantLockFile { ErrorKind::InUse } else { ErrorKind::Io };
        stack.0.io_error = Some(Arc::new(AssertUnwindSafe(error)));
        Self::HDF5(stack)
    }
}

impl From<h5glass_cache::Error> for Error {
    #[cold]
    #[track_caller]
    fn from(error: h5glass_cache::Error) -> Self {
        use h5glass_cache::Error as Cache;
        match error {
            Cache::WriteBack { address, kind, error } => {
                Self::from(error).within(format_args!("writing the {kind} at {address:#x}"))
            }
            Cache::Config(_) => failure!(Cache, BadValue, "{error}"),
            Cache::WrongKind { .. } | Cache::Occupied(_) => corrupt!("{error}"),
            _ => failure!(Cache, System, "{error}"),
        }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::new(error.io_kind().unwrap_or(io::ErrorKind::Other), error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn context_goes_in_front_and_the_cause_keeps_its_codes() {
        let error = not_found!("no link \"{}\"", "x")
            .within("opening /a/x")
            .in_call("dataset", Some((MajorErrorCode::Dataset, MinorErrorCode::CantOpenObj)));
        assert_eq!(format!("{error:?}"), "opening /a/x: no link \"x\"");
        let minors: Vec<_> = error.stack().unwrap().minor_codes().collect();
        assert_eq!(minors, [MinorErrorCode::CantOpenObj, MinorErrorCode::NotFound]);
        assert_eq!(error.kind(), ErrorKind::NotFound);
        assert!(size_of::<Error>() <= size_of::<String>());
    }

    #[test]
    fn an_error_survives_a_trip_through_io_error() {
        let full = Error::from(io::Error::from(io::ErrorKind::StorageFull)).within("flushing");
        let wrapped = io::Error::from(full);
        assert_eq!(wrapped.kind(), io::ErrorKind::StorageFull);
        assert_eq!(Error::from(wrapped).stack().unwrap().len(), 2);
    }
}
