//! Datatypes as plain data, for programs that take them apart or build them step by step.
//!
//! A [`Definition`] can say anything, and is checked when it becomes a [`Datatype`].
//!
//! ```
//! use h5glass::Datatype;
//! use h5glass::datatype::definition::{Class, Definition, Member};
//!
//! let count = Member { name: b"count".into(), offset: 4, ty: Definition::integer(4, false) };
//! let mut record = Definition { size: 6, class: Class::Compound(vec![count]) };
//! assert!(Datatype::from_definition(record.clone()).is_err());
//! record.size = 8;
//! assert_eq!(*Datatype::from_definition(record.clone())?.definition(), record);
//! # Ok::<(), h5glass::Error>(())
//! ```

use std::sync::Arc;

use super::Datatype;
use crate::Result;
pub use crate::format::datatype::{
    Bits, Charset, Class, Float, Member, Normalization, Order, Padding, ReferenceForm, Text,
    Type as Definition, Variant,
};
use crate::format::{Bounds, Sizes};

/// What `H5Tencode` puts before the message: the message's number, and the version of this wrapping.
const ENCODED: [u8; 2] = [3, 0];

/// Whether the sizes that a file's message implies, and so a check of it leaves out, are wrong.
fn has_wrong_sizes(ty: &Definition) -> bool {
    match &ty.class {
        Class::Reference(form) => ty.size != form.memory_size(),
        Class::Sequence(_) => ty.size != 2 * size_of::<usize>(),
        Class::VarString(_) => ty.size != size_of::<usize>(),
        Class::Enum { variants, .. } => variants.iter().any(|variant| variant.value.len() != ty.size),
        _ => false,
    }
}

impl Datatype {
    /// All that there is to this type, with the sizes that elements have in memory.
    pub fn definition(&self) -> &Definition {
        self.ty()
    }

    /// The type that `definition` describes, if it holds together.
    pub fn from_definition(definition: Definition) -> Result<Self> {
        if definition.any(&has_wrong_sizes) {
            return Err(invalid!("a pointer or an enum's value in {definition} has the wrong size"));
        }
        Self::checked(definition)
    }

    /// An equal type that is not committed.
    #[must_use]
    pub fn transient(&self) -> Self {
        Self::wrap(Arc::clone(self.ty()))
    }

    /// The type as bytes, in the form of `H5Tencode`.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = ENCODED.to_vec();
        self.for_file(Sizes::WIDE)?.encode(Bounds::default(), &mut bytes).map(|()| bytes)
    }

    /// The inverse of [`encode`](Self::encode). What follows the type in `bytes` is not looked at.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let message = bytes.strip_prefix(&ENCODED).ok_or_else(|| invalid!("this is no encoded datatype"))?;
        Ok(Self::new(Arc::new(Definition::decode(message, Sizes::WIDE)?)))
    }
}
