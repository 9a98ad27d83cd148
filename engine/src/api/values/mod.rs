//! Elements of any datatype, for programs that have no Rust type for them.

mod number;
mod reference;
mod view;

use std::fmt;

pub use number::{Float, Integer};
pub use reference::{Reference, ReferenceKind};
pub use view::{Elements, EnumValue, Members, Value};

use super::datatype::Datatype;
use crate::Result;
use crate::data::convert::Buffer;
use crate::format::datatype::{Charset, Class, Padding};

/// A flat list of elements of one datatype, which loses nothing that a file stores.
///
/// Variable-length data and references are held in memory, apart from any file. Everything else keeps its
/// stored bytes and is not validated.
///
/// ```
/// use h5glass::datatype::{ByteOrder, Datatype};
/// use h5glass::values::{Value, Values};
///
/// let datatype = Datatype::from_type::<i16>()?.with_byte_order(ByteOrder::BigEndian)?;
/// let values = Values::from_bytes(&datatype, vec![0x01, 0x00, 0xff, 0xfe])?;
/// assert!(matches!(values.get(1), Some(Value::Integer(n)) if n.to_i128() == Some(-2)));
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone)]
pub struct Values {
    pub(crate) datatype: Datatype,
    pub(crate) buffer: Buffer,
}

impl Values {
    /// `len` elements that are all zeros, empty or unset.
    pub fn zeroed(datatype: &Datatype, len: usize) -> Result<Self> {
        Ok(Self { datatype: datatype.clone(), buffer: Buffer::zeroed(datatype.ty(), len)? })
    }

    /// Elements from the bytes that a file would store. The type must have no variable-length data and no
    /// references, whose bytes mean nothing outside their file.
    pub fn from_bytes(datatype: &Datatype, bytes: Vec<u8>) -> Result<Self> {
        if datatype.ty().has_addresses() {
            return Err(invalid!(
                "elements of {datatype} point into a file, so they cannot be made from bytes"
            ));
        }
        if !bytes.len().is_multiple_of(datatype.size()) {
            return Err(invalid!(
                "{} bytes are not whole elements of {} bytes",
                bytes.len(),
                datatype.size()
            ));
        }
        Ok(Self { datatype: datatype.clone(), buffer: Buffer::plain(datatype.ty(), bytes) })
    }

    /// Elements of any string type. Text that the type cannot hold in full is an error.
    pub fn from_strings<S: AsRef<str>>(datatype: &Datatype, strings: &[S]) -> Result<Self> {
        let (Class::String(text) | Class::VarString(text)) = datatype.ty().class else {
            return Err(invalid!("{datatype} is not a string type"));
        };
        let room = match datatype.ty().class {
            Class::String(_) => datatype.size() - usize::from(text.padding == Padding::NulTerminated),
            _ => usize::MAX,
        };
        let is_refused = |string: &&str| {
            string.len() > room
                || string.contains('\0')
                || text.charset == Charset::Ascii && !string.is_ascii()
        };
        if let Some(string) = strings.iter().map(S::as_ref).find(is_refused) {
            return Err(invalid!("{string:?} cannot be held in {datatype}"));
        }
        let buffer =
            Buffer::of_strings(datatype.ty(), strings.iter().map(|string| string.as_ref().as_bytes()))?;
        Ok(Self { datatype: datatype.clone(), buffer })
    }

    /// The type of the elements.
    pub fn datatype(&self) -> &Datatype {
        &self.datatype
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.buffer.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.buffer.bytes().is_empty()
    }

    /// The bytes that a file would store, unless the type has variable-length data or references.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        (!self.datatype.ty().has_addresses()).then_some(self.buffer.bytes())
    }

    /// The element at `index`.
    pub fn get(&self, index: usize) -> Option<Value<'_>> {
        self.iter().nth(index)
    }

    /// The elements in order.
    pub fn iter(&self) -> Elements<'_> {
        // SAFETY: we own what the elements point at.
        unsafe { Elements::new(self.buffer.layout(), self.buffer.bytes()) }
    }

    /// Lets `update` change or unset each reference, however deeply it is nested, and set those that are unset.
    pub fn update_references(&mut self, mut update: impl FnMut(&mut Option<Reference>)) {
        self.buffer.update_references(&mut |slot| {
            let mut reference = slot.take().map(Reference);
            update(&mut reference);
            *slot = reference.map(|reference| reference.0);
        });
    }
}

impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().fmt(f)
    }
}

impl<'a> IntoIterator for &'a Values {
    type Item = Value<'a>;
    type IntoIter = Elements<'a>;

    fn into_iter(self) -> Elements<'a> {
        self.iter()
    }
}
