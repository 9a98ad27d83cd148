//! Objects: their headers, and the links and attributes that those hold in any storage form.

#![forbid(unsafe_code)]

pub(crate) mod attribute;
mod dense;
pub(crate) mod group;
mod header;
pub(crate) mod shared;
mod sorting;
mod symbol_table;
mod table;
pub(crate) mod usage;

pub(crate) use attribute::Attribute;
pub(crate) use dense::{Form, Record};
pub(crate) use group::GroupSpec;
pub(crate) use header::{Header, HeaderSpec, KeptHeader, ObjectKind, Ordered, Slot};
pub(crate) use sorting::Sorting;
pub(crate) use table::Table;

/// A name from a file, for a message. Control characters and invalid bytes are escaped.
pub(crate) fn quoted(name: &[u8]) -> String {
    let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !b"\\\"'".contains(byte);
    if let Some(plain) = str::from_utf8(name).ok().filter(|_| name.iter().all(is_plain)) {
        return ["\"", plain, "\""].concat();
    }
    let mut text = String::from('"');
    for chunk in name.utf8_chunks() {
        text.extend(chunk.valid().chars().flat_map(char::escape_debug));
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text + "\""
}
