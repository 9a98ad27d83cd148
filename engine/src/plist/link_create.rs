//! How a link is made.

use crate::Result;

/// The character set that a name is marked with. The name's bytes are stored as given either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CharEncoding {
    /// US-ASCII.
    Ascii,
    /// UTF-8.
    Utf8,
}

property_list! {
    /// How a link is made.
    LinkCreate, LinkCreateBuilder, class LinkCreate;
    plain {
        /// Whether missing groups along the path are created. Off in a new list, but on in the
        /// builders of groups and datasets.
        create_intermediate_group / get_create_intermediate_group: bool = false, |create: bool| create;
        /// The character set that the name is marked with. The default is ASCII.
        char_encoding / get_char_encoding: CharEncoding = CharEncoding::Ascii, |encoding: CharEncoding| encoding;
    }
}

no_checks!();

impl Settings {
    pub fn with_parents() -> Self {
        Self { create_intermediate_group: true, ..Self::default() }
    }
}
