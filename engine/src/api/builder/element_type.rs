//! The ways to say what type a new dataset or attribute has.

use crate::recent::Recent;
use crate::types::TypeDescriptor;
use crate::{CommittedDatatype, Datatype, Result};

/// The type of a new dataset's or attribute's elements.
#[derive(Clone, Debug)]
pub enum DatasetType {
    /// A description, which is laid out as C would, or packed.
    Descriptor(TypeDescriptor),
    /// A type that is stored exactly. One that is committed in the same file is shared.
    Datatype(Datatype),
}

impl Datatype {
    /// The type that `descriptor` has when it is laid out as C would, or `packed`. It may be a handle that was
    /// returned before, so users must not get it: they could commit it.
    pub(in crate::api) fn laid_out(descriptor: &TypeDescriptor, packed: bool) -> Result<Self> {
        thread_local!(static MADE: Recent<(TypeDescriptor, bool), Datatype> = const { Recent::new() });
        if let Some(datatype) = Recent::find(&MADE, |key| key.1 == packed && key.0 == *descriptor) {
            return Ok(datatype);
        }
        let datatype = Self::from_descriptor(&if packed {
            descriptor.to_packed_repr()
        } else {
            descriptor.to_c_repr()
        })?;
        Recent::keep(&MADE, (descriptor.clone(), packed), datatype.clone());
        Ok(datatype)
    }
}

impl DatasetType {
    pub(super) fn laid_out(&self, packed: bool) -> Result<Datatype> {
        match self {
            Self::Descriptor(descriptor) => Datatype::laid_out(descriptor, packed),
            Self::Datatype(_) if packed => {
                Err(rejected!("a Datatype keeps its layout, so it cannot be packed"))
            }
            Self::Datatype(datatype) => Ok(datatype.clone()),
        }
    }

    pub(crate) fn as_given(&self) -> Result<Datatype> {
        match self {
            Self::Descriptor(descriptor) => Datatype::from_descriptor(descriptor),
            Self::Datatype(datatype) => Ok(datatype.clone()),
        }
    }
}

macro_rules! type_from {
    ($($source:ty: |$value:ident| $converted:expr;)+) => {$(
        impl From<$source> for DatasetType {
            fn from($value: $source) -> Self {
                $converted
            }
        }

        impl From<&$source> for DatasetType {
            fn from(value: &$source) -> Self {
                value.clone().into()
            }
        }
    )+};
}

type_from! {
    TypeDescriptor: |descriptor| Self::Descriptor(descriptor);
    Datatype: |datatype| Self::Datatype(datatype);
    CommittedDatatype: |committed| committed.as_datatype().into();
}
