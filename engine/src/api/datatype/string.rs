//! String datatypes.

use super::{Datatype, expected};
use crate::Result;
use crate::format::datatype::{Charset, Class, Padding, Text};
use crate::types::TypeDescriptor;

/// What fills a fixed-length string after its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StringPadding {
    /// NULs, at least one, as in C.
    NullTerminated,
    /// NULs, if there is room.
    NullPadded,
    /// Spaces, as in Fortran.
    SpacePadded,
}

impl Datatype {
    /// ASCII text of at most `size` bytes. [`Values::from_strings`](crate::values::Values::from_strings)
    /// makes its elements.
    pub fn fixed_ascii(size: usize) -> Result<Self> {
        Self::from_descriptor(&TypeDescriptor::FixedAscii(size))
    }

    /// UTF-8 text of at most `size` bytes.
    pub fn fixed_unicode(size: usize) -> Result<Self> {
        Self::from_descriptor(&TypeDescriptor::FixedUnicode(size))
    }

    /// Whether this is a string type that says it holds UTF-8.
    pub fn is_unicode(&self) -> bool {
        self.text().is_ok_and(|text| text.charset == Charset::Utf8)
    }

    /// How a string is padded.
    pub fn string_padding(&self) -> Result<StringPadding> {
        Ok(match self.text()?.padding {
            Padding::NulTerminated => StringPadding::NullTerminated,
            Padding::Nul => StringPadding::NullPadded,
            Padding::Space => StringPadding::SpacePadded,
        })
    }

    /// This string type with other padding.
    pub fn with_string_padding(&self, padding: StringPadding) -> Result<Self> {
        let mut ty = self.to_type();
        let (Class::String(text) | Class::VarString(text)) = &mut ty.class else {
            return Err(expected("a string"));
        };
        text.padding = match padding {
            StringPadding::NullTerminated => Padding::NulTerminated,
            StringPadding::NullPadded => Padding::Nul,
            StringPadding::SpacePadded => Padding::Space,
        };
        Ok(Self::wrap(ty))
    }

    fn text(&self) -> Result<Text> {
        match self.ty().class {
            Class::String(text) | Class::VarString(text) => Ok(text),
            _ => Err(expected("a string")),
        }
    }
}
