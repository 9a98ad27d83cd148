//! The error type.

use std::fmt;

/// The file's bytes break the format's rules.
macro_rules! corrupt { ($($text:tt)*) => { $crate::Error::Internal(format!($($text)*)) }; }
/// The file or the request is valid, but beyond what h5glass does.
macro_rules! unsupported { ($($text:tt)*) => { $crate::Error::Internal(format!($($text)*)) }; }
/// The caller's arguments are wrong.
macro_rules! invalid { ($($text:tt)*) => { $crate::Error::Internal(format!($($text)*)) }; }
/// A name leads nowhere.
macro_rules! not_found { ($($text:tt)*) => { $crate::Error::Internal(format!($($text)*)) }; }
/// A name is taken.
macro_rules! exists { ($($text:tt)*) => { $crate::Error::Internal(format!($($text)*)) }; }
/// Going on would take more memory, depth or work than is allowed.
macro_rules! over_limit { ($($text:tt)*) => { $crate::Error::Internal(format!($($text)*)) }; }

/// Why a call failed.
#[derive(Clone, Debug)]
pub enum Error {
    /// A failure described by text alone.
    Internal(String),
}

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Names what was being done or read, in front of the cause.
    pub(crate) fn within(self, context: impl fmt::Display) -> Self {
        Self::Internal(format!("{context}: {self}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Internal(text) = self;
        f.write_str(text)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Internal(error.to_string())
    }
}
