//! The kinds of reference that a [`TypeDescriptor`](super::TypeDescriptor) can name.

use crate::format::datatype::ReferenceForm;
use crate::format::reference::Reference as Target;
use crate::format::{Address, Sizes};

/// How a reference is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    /// The original reference to an object.
    Object,
    /// The original reference to a selection in a dataset.
    Region,
    /// The form of HDF5 1.12: an object, a region or an attribute, in any file.
    Std,
}

impl Reference {
    /// Its size in memory, in bytes.
    pub fn size(self) -> usize {
        self.form().memory_size()
    }

    pub(crate) fn form(self) -> ReferenceForm {
        match self {
            Self::Object => ReferenceForm::Object,
            Self::Region => ReferenceForm::Region,
            Self::Std => ReferenceForm::Revised,
        }
    }
}

/// A [`Reference::Object`] in memory: the same bytes as in a file with 8-byte addresses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct AddressSlot(u64);

impl AddressSlot {
    pub fn new(address: Address) -> Self {
        Self(address.0.to_le())
    }

    /// `None` if the reference is unset. In a file with narrow addresses, libhdf5 leaves junk in the other bytes.
    pub fn get(self, sizes: Sizes) -> Option<Address> {
        let width = sizes.offset().min(8);
        let address = Address::from_field(u64::from_le(self.0) & u64::MAX >> (64 - 8 * width), width);
        address.get().filter(|address| address.0 != 0)
    }
}

/// A [`Reference::Std`] in memory. Only the pointer is used; the rest brings it to libhdf5's size.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct RevisedSlot {
    target: Option<Box<Target>>,
    unused: [usize; ReferenceForm::Revised.memory_size() / size_of::<usize>() - 1],
}

impl RevisedSlot {
    pub fn new(target: Target) -> Self {
        Self { target: Some(Box::new(target)), ..Self::default() }
    }

    /// `None` if the reference is unset.
    pub fn get(&self) -> Option<&Target> {
        self.target.as_deref()
    }
}
