//! How an attribute is made.

pub use super::link_create::CharEncoding;
use crate::Result;

property_list! {
    /// How an attribute is made.
    AttributeCreate, AttributeCreateBuilder, class AttributeCreate;
    plain {
        /// The character set that the name is marked with. The default is ASCII.
        char_encoding / get_char_encoding: CharEncoding = CharEncoding::Ascii, |encoding: CharEncoding| encoding;
    }
}

no_checks!();
