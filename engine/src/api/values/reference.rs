//! References, in whichever form they are stored.

use crate::format::Region;
use crate::format::reference::{self as model, Part};
use crate::{Result, Selection};

/// A reference to an object, to a region of a dataset, or to an attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Reference(pub(crate) model::Reference);

/// What a [`Reference`] points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReferenceKind {
    /// A group, a dataset or a committed datatype.
    Object,
    /// A selection in a dataset.
    Region,
    /// An attribute of an object.
    Attribute,
}

impl Reference {
    /// What it points at.
    pub fn kind(&self) -> ReferenceKind {
        match self.0.part {
            Part::Object => ReferenceKind::Object,
            Part::Region { .. } => ReferenceKind::Region,
            Part::Attribute(_) => ReferenceKind::Attribute,
        }
    }

    /// The name of the target's file, as stored, if the target is in another file than the reference.
    pub fn file(&self) -> Option<&[u8]> {
        self.0.file.as_deref()
    }

    /// The name of the attribute that it points at.
    pub fn attribute(&self) -> Option<&[u8]> {
        if let Part::Attribute(name) = &self.0.part { Some(name) } else { None }
    }

    /// The region that it points at. It fails for other kinds, and for unions that `Selection` cannot express.
    pub fn selection(&self) -> Result<Selection> {
        Selection::from_region(self.region().ok_or_else(|| invalid!("this is not a reference to a region"))?)
    }

    /// How many elements its region has in a dataset of the shape `shape`; `None` if it is unlimited.
    pub fn region_size(&self, shape: &[usize]) -> Option<u64> {
        self.region()?.count(&widened(shape))
    }

    /// The first and the last corner of the box around its region in a dataset of the shape `shape`;
    /// `None` if it is empty or unlimited.
    pub fn region_bounds(&self, shape: &[usize]) -> Option<(Vec<u64>, Vec<u64>)> {
        self.region().filter(|region| !region.is_unlimited())?.bounds(&widened(shape))
    }

    fn region(&self) -> Option<&Region> {
        if let Part::Region { region, .. } = &self.0.part { Some(region) } else { None }
    }
}

fn widened(shape: &[usize]) -> Vec<u64> {
    shape.iter().map(|&dim| dim as u64).collect()
}
