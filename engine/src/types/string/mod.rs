//! The four string types, and all that they have in common.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Index, RangeFull};
use std::slice::SliceIndex;
use std::str::Utf8Error;

use ascii::{AsAsciiStr, AsAsciiStrError, AsciiStr};

mod fixed;
mod variable;

pub(super) use fixed::without_padding;
pub use fixed::{FixedAscii, FixedUnicode};
pub use variable::{VarLenAscii, VarLenUnicode};

/// Why text does not fit a string type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StringError {
    /// A variable-length string ends at its first NUL, so it cannot hold one.
    InternalNull,
    /// The text is longer than a fixed-length string's capacity.
    InsufficientCapacity,
    /// The text is not ASCII.
    AsciiError(AsAsciiStrError),
}

impl From<AsAsciiStrError> for StringError {
    fn from(error: AsAsciiStrError) -> Self {
        Self::AsciiError(error)
    }
}

impl fmt::Display for StringError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("string error: ")?;
        match self {
            Self::InternalNull => f.write_str("a variable-length string cannot hold an internal null"),
            Self::InsufficientCapacity => f.write_str("insufficient capacity in a fixed-length string"),
            Self::AsciiError(error) => fmt::Display::fmt(error, f),
        }
    }
}

impl std::error::Error for StringError {}

#[inline]
pub(crate) fn before_nul(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}

macro_rules! compare_with {
    ([$($generics:tt)*] $ty:ty, $other:ty) => {
        impl<$($generics)*> PartialEq<$other> for $ty {
            fn eq(&self, other: &$other) -> bool {
                self.to_str() == Ok(&other[..])
            }
        }

        impl<$($generics)*> PartialEq<$ty> for $other {
            fn eq(&self, other: &$ty) -> bool {
                other == self
            }
        }
    };
}

/// Everything that follows from `new` and `as_bytes`.
macro_rules! string_type {
    ([$($generics:tt)*] $ty:ty) => {
        impl<$($generics)*> $ty {
            /// The text, or the one character U+FFFD if a file gave bytes that are not UTF-8. Those are still
            /// in [`as_bytes`](Self::as_bytes); [`to_str`](Self::to_str) tells the two cases apart.
            #[inline]
            pub fn as_str(&self) -> &str {
                self.to_str().unwrap_or("\u{fffd}")
            }

            /// The text, unless a file gave bytes that are not UTF-8. After a NUL, such bytes are padding.
            #[inline]
            pub fn to_str(&self) -> Result<&str, Utf8Error> {
                str::from_utf8(self.as_bytes()).or_else(|_| str::from_utf8(before_nul(self.as_bytes())))
            }

            /// The text, with U+FFFD for each sequence of bytes that is not UTF-8.
            pub fn to_string_lossy(&self) -> Cow<'_, str> {
                self.to_str().map_or_else(|_| String::from_utf8_lossy(before_nul(self.as_bytes())), Cow::from)
            }

            /// The length in bytes.
            #[inline]
            pub fn len(&self) -> usize {
                self.as_bytes().len()
            }

            /// Whether there is no text.
            #[inline]
            pub fn is_empty(&self) -> bool {
                self.as_bytes().is_empty()
            }
        }

        impl<$($generics)*> Default for $ty {
            fn default() -> Self {
                Self::new()
            }
        }

        impl<$($generics)*> Deref for $ty {
            type Target = str;

            #[inline]
            fn deref(&self) -> &str {
                self.as_str()
            }
        }

        impl<$($generics)*> Index<RangeFull> for $ty {
            type Output = str;

            fn index(&self, _: RangeFull) -> &str {
                self.as_str()
            }
        }

        impl<$($generics)*> Borrow<str> for $ty {
            fn borrow(&self) -> &str {
                self.as_str()
            }
        }

        impl<$($generics)*> AsRef<str> for $ty {
            fn as_ref(&self) -> &str {
                self.as_str()
            }
        }

        impl<$($generics)*> AsRef<[u8]> for $ty {
            fn as_ref(&self) -> &[u8] {
                self.as_bytes()
            }
        }

        impl<$($generics)*> fmt::Debug for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.to_str() {
                    Ok(text) => fmt::Debug::fmt(text, f),
                    Err(_) => write!(f, "\"{}\"", self.as_bytes().escape_ascii()),
                }
            }
        }

        impl<$($generics)*> fmt::Display for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.to_string_lossy())
            }
        }

        // As a `str` hashes, which `Borrow<str>` promises.
        impl<$($generics)*> Hash for $ty {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.as_str().hash(state);
            }
        }

        impl<$($generics)*> PartialEq for $ty {
            fn eq(&self, other: &Self) -> bool {
                self.as_bytes() == other.as_bytes()
            }
        }

        impl<$($generics)*> Eq for $ty {}

        compare_with!([$($generics)*] $ty, str);
        compare_with!([$($generics)*] $ty, &str);
        compare_with!([$($generics)*] $ty, String);
        compare_with!([$($generics)*] $ty, Cow<'_, str>);

        impl<$($generics)*> From<$ty> for String {
            fn from(text: $ty) -> Self {
                text.to_string_lossy().into()
            }
        }

        impl<$($generics)*> From<$ty> for Vec<u8> {
            fn from(text: $ty) -> Self {
                text.as_bytes().into()
            }
        }

        impl<'a, $($generics)*> From<&'a $ty> for &'a str {
            fn from(text: &'a $ty) -> Self {
                text.as_str()
            }
        }

        impl<'a, $($generics)*> From<&'a $ty> for &'a [u8] {
            fn from(text: &'a $ty) -> Self {
                text.as_bytes()
            }
        }
    };
}

macro_rules! ascii_type {
    ([$($generics:tt)*] $ty:ty) => {
        string_type!([$($generics)*] $ty);

        impl<$($generics)*> AsAsciiStr for $ty {
            type Inner = u8;

            fn slice_ascii<R: SliceIndex<[u8], Output = [u8]>>(&self, range: R) -> Result<&AsciiStr, AsAsciiStrError> {
                self.as_bytes().slice_ascii(range)
            }

            fn as_ascii_str(&self) -> Result<&AsciiStr, AsAsciiStrError> {
                self.as_bytes().as_ascii_str()
            }

            unsafe fn as_ascii_str_unchecked(&self) -> &AsciiStr {
                // SAFETY: the caller promises that the text is ASCII.
                unsafe { self.as_bytes().as_ascii_str_unchecked() }
            }
        }
    };
}

ascii_type!([const N: usize] FixedAscii<N>);
ascii_type!([] VarLenAscii);
string_type!([const N: usize] FixedUnicode<N>);
string_type!([] VarLenUnicode);
