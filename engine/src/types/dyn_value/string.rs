//! Strings.

use std::fmt;

use super::assert_plain;
use crate::types::TypeDescriptor;
use crate::types::string::without_padding;

/// A borrowed string of fixed length.
#[derive(PartialEq, Eq)]
pub struct DynFixedString<'a> {
    text: &'a [u8],
    unicode: bool,
}

impl<'a> DynFixedString<'a> {
    /// Views `buf` as NUL-padded text.
    pub fn new(buf: &'a [u8], unicode: bool) -> Self {
        Self { text: without_padding(buf), unicode }
    }

    /// The length in bytes, without the padding.
    pub fn raw_len(&self) -> usize {
        self.text.len()
    }

    /// The text, without the padding.
    pub fn get_buf(&self) -> &[u8] {
        self.text
    }
}

impl fmt::Debug for DynFixedString<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(self.text).fmt(f)
    }
}

/// A borrowed string of variable length.
#[derive(PartialEq, Eq)]
pub struct DynVarLenString<'a> {
    pub(super) text: &'a [u8],
    pub(super) unicode: bool,
}

impl<'a> DynVarLenString<'a> {
    /// Views `buf` as a string that was never written.
    ///
    /// # Panics
    /// If `buf` is anything but a null pointer.
    pub fn new(buf: &'a [u8], unicode: bool) -> Self {
        assert_plain(&TypeDescriptor::VarLenAscii, buf);
        Self { text: &[], unicode }
    }
}

impl fmt::Debug for DynVarLenString<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(self.text).fmt(f)
    }
}

/// A borrowed string.
#[derive(PartialEq, Eq)]
pub enum DynString<'a> {
    /// Of fixed length.
    Fixed(DynFixedString<'a>),
    /// Of variable length.
    VarLen(DynVarLenString<'a>),
}

impl fmt::Debug for DynString<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(text) => text.fmt(f),
            Self::VarLen(text) => text.fmt(f),
        }
    }
}
