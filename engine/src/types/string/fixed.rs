//! Strings that are held in place, padded with NULs.

use std::borrow::Borrow;
use std::str::FromStr;

use ascii::AsAsciiStr;

use super::StringError;

/// ASCII text of at most `N` bytes. One that is read holds what was stored, ASCII or not.
///
/// ```
/// let code = h5glass::types::FixedAscii::<4>::from_ascii("OSL")?;
/// assert_eq!((code.as_str(), code.len()), ("OSL", 3));
/// # Ok::<(), h5glass::types::StringError>(())
/// ```
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct FixedAscii<const N: usize>([u8; N]);

/// UTF-8 text of at most `N` bytes. Make one with [`str::parse`].
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct FixedUnicode<const N: usize>([u8; N]);

#[inline]
pub(in crate::types) fn without_padding(field: &[u8]) -> &[u8] {
    &field[..field.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

fn padded<const N: usize>(text: &[u8]) -> [u8; N] {
    let (mut field, len) = ([0; N], text.len().min(N));
    field[..len].copy_from_slice(&text[..len]);
    field
}

macro_rules! fixed_string {
    ($($ty:ident)*) => {$(
        impl<const N: usize> $ty<N> {
            /// An empty string.
            pub fn new() -> Self {
                Self([0; N])
            }

            /// The most bytes that it holds.
            pub const fn capacity() -> usize {
                N
            }

            /// The first byte. A full string has no NUL after it.
            pub fn as_ptr(&self) -> *const u8 {
                self.0.as_ptr()
            }

            /// The bytes as they were stored, without the NULs at their end.
            #[inline]
            pub fn as_bytes(&self) -> &[u8] {
                without_padding(&self.0)
            }
        }
    )*};
}

fixed_string!(FixedAscii FixedUnicode);

impl<const N: usize> FixedAscii<N> {
    /// Copies `bytes`, unless they are too many or not ASCII.
    pub fn from_ascii<B: ?Sized + AsRef<[u8]>>(bytes: &B) -> Result<Self, StringError> {
        match bytes.as_ref() {
            bytes if bytes.len() > N => Err(StringError::InsufficientCapacity),
            bytes => Ok(Self(padded(bytes.as_ascii_str()?.as_bytes()))),
        }
    }

    /// Copies as many of `bytes` as fit.
    ///
    /// # Safety
    /// The bytes must be ASCII.
    pub unsafe fn from_ascii_unchecked<B: ?Sized + AsRef<[u8]>>(bytes: &B) -> Self {
        Self(padded(bytes.as_ref()))
    }
}

impl<const N: usize> FixedUnicode<N> {
    /// Copies as many whole characters of `s` as fit.
    ///
    /// # Safety
    /// There is nothing to uphold. It is `unsafe` because it is in hdf5-metno.
    pub unsafe fn from_str_unchecked<S: Borrow<str>>(s: S) -> Self {
        let text = s.borrow();
        let end = (0..=text.len().min(N)).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
        Self(padded(&text.as_bytes()[..end]))
    }
}

impl<const N: usize> FromStr for FixedUnicode<N> {
    type Err = StringError;

    fn from_str(text: &str) -> Result<Self, StringError> {
        if text.len() > N {
            Err(StringError::InsufficientCapacity)
        } else {
            Ok(Self(padded(text.as_bytes())))
        }
    }
}
