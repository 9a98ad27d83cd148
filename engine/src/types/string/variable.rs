//! Strings that are held as one pointer to NUL-terminated text.

use std::borrow::Borrow;
use std::str::FromStr;

use ascii::AsAsciiStr;

use super::StringError;
use crate::types::owned;

/// ASCII text of any length. One that is read holds what was stored, ASCII or not.
#[derive(Clone)]
#[repr(transparent)]
pub struct VarLenAscii(CText);

/// UTF-8 text of any length: what h5py writes for a `str`.
///
/// ```
/// let city: h5glass::types::VarLenUnicode = "Tromsø".parse()?;
/// assert_eq!(city, "Tromsø");
/// # Ok::<(), h5glass::types::StringError>(())
/// ```
#[derive(Clone)]
#[repr(transparent)]
pub struct VarLenUnicode(CText);

/// Null in a string that was read before anything was written to it.
#[repr(transparent)]
struct CText(*mut u8);

// SAFETY: it owns its text and never changes it.
unsafe impl Send for CText {}
// SAFETY: as above.
unsafe impl Sync for CText {}

impl CText {
    #[inline]
    fn new(text: &[u8]) -> Self {
        Self(owned::or_abort(owned::allocate_text(text)))
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        // SAFETY: the text is ours, and NUL-terminated.
        unsafe { owned::c_text(self.0) }.unwrap_or_default()
    }
}

impl Clone for CText {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.bytes())
    }
}

impl Drop for CText {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the text is ours alone.
        unsafe { owned::free(self.0) }
    }
}

#[inline]
fn without_nul(text: &[u8]) -> Result<&[u8], StringError> {
    if text.contains(&0) { Err(StringError::InternalNull) } else { Ok(text) }
}

macro_rules! variable_string {
    ($($ty:ident)*) => {$(
        impl $ty {
            /// An empty string.
            pub fn new() -> Self {
                Self(CText::new(b""))
            }

            /// The NUL-terminated text. It is null if the string was read from an element never written.
            pub fn as_ptr(&self) -> *const u8 {
                self.0.0
            }

            /// The text, without its NUL.
            #[inline]
            pub fn as_bytes(&self) -> &[u8] {
                self.0.bytes()
            }
        }
    )*};
}

variable_string!(VarLenAscii VarLenUnicode);

impl VarLenAscii {
    /// Copies `bytes`, unless they hold a NUL or are not ASCII.
    pub fn from_ascii<B: ?Sized + AsRef<[u8]>>(bytes: &B) -> Result<Self, StringError> {
        Ok(Self(CText::new(without_nul(bytes.as_ref())?.as_ascii_str()?.as_bytes())))
    }

    /// Copies `bytes`. The string ends at the first NUL.
    ///
    /// # Safety
    /// The bytes must be ASCII.
    pub unsafe fn from_ascii_unchecked<B: ?Sized + AsRef<[u8]>>(bytes: &B) -> Self {
        Self(CText::new(bytes.as_ref()))
    }
}

impl VarLenUnicode {
    /// Copies `s`. The string ends at the first NUL.
    ///
    /// # Safety
    /// There is nothing to uphold. It is `unsafe` because it is in hdf5-metno.
    pub unsafe fn from_str_unchecked<S: Borrow<str>>(s: S) -> Self {
        Self(CText::new(s.borrow().as_bytes()))
    }
}

impl FromStr for VarLenUnicode {
    type Err = StringError;

    #[inline]
    fn from_str(text: &str) -> Result<Self, StringError> {
        Ok(Self(CText::new(without_nul(text.as_bytes())?)))
    }
}
