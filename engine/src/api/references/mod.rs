//! References: elements that point at objects, at regions of datasets and at attributes.

mod original;

use std::sync::Arc;

use super::site::Role;
use crate::format::Bounds;
use crate::format::reference::{self, Part};
use crate::object::ObjectKind;
use crate::open::Node;
use crate::types::references::{AddressSlot, RevisedSlot};
use crate::types::{self, TypeDescriptor};
use crate::values::Reference;
use crate::{Dataset, Dataspace, Datatype, Error, Group, H5Type, Location, LocationToken, Result, Selection};

mod sealed {
    pub trait Sealed {}
}

/// An element that points at a group, a dataset or a committed datatype.
pub trait ObjectReference: Sized + H5Type + sealed::Sealed {
    /// A reference to what `name` leads to from `location`.
    fn create(location: &Location, name: &str) -> Result<Self>;

    /// Opens the object. `location` is anything in the file that the reference was read from.
    fn dereference(&self, location: &Location) -> Result<ReferencedObject>;
}

/// What an [`ObjectReference`] leads to.
#[derive(Clone, Debug)]
pub enum ReferencedObject {
    /// A group.
    Group(Group),
    /// A dataset.
    Dataset(Dataset),
    /// A committed datatype.
    Datatype(Datatype),
}

/// The original reference to an object of the same file, which every HDF5 program reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct ObjectReference1(AddressSlot);

/// The reference of HDF5 1.12 to an object, which may be in another file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct ObjectReference2(RevisedSlot);

/// A reference to a selection in a dataset. The default is unset.
///
/// It reads both stored forms, and is stored in that of HDF5 1.12 unless the type says otherwise.
/// h5py reads only the original form:
///
/// ```
/// use h5glass::types::{Reference, TypeDescriptor};
///
/// # let file = h5glass::File::in_memory()?;
/// let signal = file.new_dataset_builder().with_data(&[0, 0, 7, 9, 0]).create("signal")?;
/// let original = TypeDescriptor::Reference(Reference::Region);
/// let peak = file.new_attr_builder().empty_as(original).create("peak")?;
/// peak.write_scalar(&signal.region_reference(2..4)?)?;
///
/// let (dataset, space) = peak.read_scalar::<h5glass::RegionReference>()?.dereference(&file)?;
/// assert_eq!(dataset.read_slice_1d::<i32, _>(space.get_selection()?)?.to_vec(), [7, 9]);
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct RegionReference(RevisedSlot);

macro_rules! stored_as {
    ($($reference:ident $form:ident,)+) => {$(
        // SAFETY: the type is the slot that this descriptor has in memory.
        unsafe impl H5Type for $reference {
            fn type_descriptor() -> TypeDescriptor {
                TypeDescriptor::Reference(types::Reference::$form)
            }
        }

        impl sealed::Sealed for $reference {}
    )+};
}

stored_as! {
    ObjectReference1 Object,
    ObjectReference2 Std,
    RegionReference Std,
}

fn unset() -> Error {
    failure!(Reference, BadValue, "the reference is unset")
}

fn pointing_at(node: &Node, part: Part) -> reference::Reference {
    reference::Reference {
        home: node.file.store.home().clone(),
        ..reference::Reference::new(node.address, part)
    }
}

impl ObjectReference for ObjectReference1 {
    fn create(location: &Location, name: &str) -> Result<Self> {
        location.call_at("reference", name.as_bytes(), || match location.find(name.as_bytes())? {
            node if Arc::ptr_eq(&node.file, location.site().file()) => {
                Ok(Self(AddressSlot::new(node.address)))
            }
            _ => Err(invalid!("it is in another file, which only an ObjectReference2 can point into")),
        })
    }

    fn dereference(&self, location: &Location) -> Result<ReferencedObject> {
        let address = self.0.get(location.site().file().store.sizes()).ok_or_else(unset)?;
        location.follow(&reference::Reference::new(address, Part::Object))?.referenced()
    }
}

impl ObjectReference for ObjectReference2 {
    fn create(location: &Location, name: &str) -> Result<Self> {
        let node = location.call_at("reference", name.as_bytes(), || location.find(name.as_bytes()))?;
        Ok(Self(RevisedSlot::new(pointing_at(&node, Part::Object))))
    }

    fn dereference(&self, location: &Location) -> Result<ReferencedObject> {
        location.follow(self.0.get().ok_or_else(unset)?)?.referenced()
    }
}

impl RegionReference {
    /// Opens the dataset, and gives its shape with the region selected. `location` is anything in the file
    /// that the reference was read from.
    pub fn dereference(&self, location: &Location) -> Result<(Dataset, Dataspace)> {
        location.follow_to_region(self.0.get().ok_or_else(unset)?)
    }
}

impl From<RegionReference> for Option<Reference> {
    fn from(reference: RegionReference) -> Self {
        reference.0.get().cloned().map(Reference)
    }
}

impl Dataset {
    /// A reference to a selection in this dataset.
    pub fn region_reference<S>(&self, selection: S) -> Result<RegionReference>
    where
        S: TryInto<Selection>,
        Error: From<S::Error>,
    {
        let (selection, space) = (selection.try_into()?, self.space()?);
        let region = self.call("region_reference", || selection.resolve(&space.dims()))?.region;
        let part = Part::Region { rank: space.ndim() as u32, region };
        Ok(RegionReference(RevisedSlot::new(pointing_at(self.node(), part))))
    }
}

impl Reference {
    /// Identifies the object that it points at or into, within that object's file.
    pub fn token(&self) -> LocationToken {
        LocationToken(self.0.address)
    }

    /// A reference of the same kind, to the same region or attribute of `object`.
    pub fn retargeted(&self, object: &Location) -> Result<Self> {
        if matches!(self.0.part, Part::Region { .. }) {
            object.as_dataset()?;
        }
        Ok(Self(pointing_at(object.node(), self.0.part.clone())))
    }

    /// A reference to the selection of `space` in the same object.
    #[must_use]
    pub fn with_region(mut self, space: &Dataspace) -> Self {
        self.0.part = Part::Region { rank: space.ndim() as u32, region: space.region().clone() };
        self
    }

    /// A reference to an attribute of the same object, which need not exist yet.
    #[must_use]
    pub fn with_attribute(mut self, name: &[u8]) -> Self {
        self.0.part = Part::Attribute(name.into());
        self
    }

    /// Whether both point at the same thing, whichever files they were read from.
    pub fn has_same_target(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [&self.0, &other.0].map(|it| (it.address, it.file.as_deref().or(it.home.as_deref())));
        let stored = |it: &Self| {
            reference::Reference::new(ours.0, it.0.part.clone())
                .encode_revised(None, 8, Bounds::default())
                .ok()
        };
        // A selection has several forms in memory, which are stored alike.
        ours == theirs
            && (self.0.part == other.0.part || stored(self).is_some_and(|it| Some(it) == stored(other)))
    }

    /// Like [`retargeted`](Self::retargeted), without opening the object. `token` must belong to the file that
    /// the reference is then written to.
    #[must_use]
    pub fn with_token(self, token: LocationToken) -> Self {
        Self(crate::format::reference::Reference::new(token.0, self.0.part))
    }
}

/// References.
impl Location {
    /// A reference to what `name` leads to.
    pub fn reference<R: ObjectReference>(&self, name: &str) -> Result<R> {
        R::create(self, name)
    }

    /// Opens what a reference from this file points at.
    pub fn dereference<R: ObjectReference>(&self, reference: &R) -> Result<ReferencedObject> {
        reference.dereference(self)
    }

    /// A reference to this object or attribute, to put among [`Values`](crate::values::Values).
    pub fn to_reference(&self) -> Result<Reference> {
        Ok(Reference(match &self.site().role {
            Role::Attribute(attribute) => pointing_at(self.node(), Part::Attribute(attribute.current_name())),
            _ => pointing_at(self.node(), Part::Object),
        }))
    }

    /// Opens what a reference from this file points at: an object, a region's dataset, or an attribute.
    pub fn resolve(&self, reference: &Reference) -> Result<Self> {
        let object = self.follow(&reference.0)?;
        reference.attribute().map_or(Ok(object.clone()), |name| object.attr_bytes(name)?.as_location())
    }

    /// Opens the object that a reference from this file points at or into.
    pub fn resolve_object(&self, reference: &Reference) -> Result<Self> {
        self.follow(&reference.0)
    }

    /// The shape of the dataset that a reference from this file points into, with its region selected.
    pub fn resolve_region(&self, reference: &Reference) -> Result<Dataspace> {
        Ok(self.follow_to_region(&reference.0)?.1)
    }

    fn follow_to_region(&self, target: &reference::Reference) -> Result<(Dataset, Dataspace)> {
        let Part::Region { region, .. } = &target.part else {
            return Err(failure!(Reference, BadType, "the reference is not to a region"));
        };
        let dataset = self.follow(target)?.as_dataset()?;
        let space = Dataspace::new(dataset.space()?.extents()?, region.clone());
        Ok((dataset, space))
    }

    fn follow(&self, reference: &reference::Reference) -> Result<Self> {
        self.call("dereference", || {
            let own = self.site().file();
            let elsewhere =
                reference.home.as_deref().filter(|&home| Some(home) != own.store.home().as_deref());
            let other =
                reference.file.as_deref().or(elsewhere).map(|name| own.find_referenced(name)).transpose()?;
            let file = other.as_deref().unwrap_or(own);
            let node = file.referenced(reference.address, &file.session.dataset_access);
            Self::of_node(node.map_err(|error| error.within("following a reference"))?, self.nameless(), None)
        })
    }

    fn referenced(self) -> Result<ReferencedObject> {
        match self.node().kind {
            ObjectKind::Group => self.as_group().map(ReferencedObject::Group),
            ObjectKind::Dataset => self.as_dataset().map(ReferencedObject::Dataset),
            ObjectKind::Datatype => self.as_datatype().map(ReferencedObject::Datatype),
        }
    }
}
