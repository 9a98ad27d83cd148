//! From any handle back to the kind that it is.

use std::fmt;
use std::ops::Deref;

use super::Location;
use super::site::Site;
use crate::{
    Attribute, CommittedDatatype, Container, Dataset, Dataspace, Datatype, File, Group, IdType, Object,
    PropertyList, Result,
};

/// Each returns the same handle as that type, or an error if it is something else.
impl Object {
    /// A file.
    pub fn as_file(&self) -> Result<File> {
        self.located("a file", &[IdType::H5I_FILE]).map(Group).map(File)
    }

    /// A group, or a file as its root group.
    pub fn as_group(&self) -> Result<Group> {
        self.located("a group", &[IdType::H5I_GROUP, IdType::H5I_FILE]).map(Group)
    }

    /// A dataset.
    pub fn as_dataset(&self) -> Result<Dataset> {
        self.located("a dataset", &[IdType::H5I_DATASET]).map(Container).map(Dataset)
    }

    /// An attribute.
    pub fn as_attr(&self) -> Result<Attribute> {
        self.located("an attribute", &[IdType::H5I_ATTR]).map(Container).map(Attribute)
    }

    /// A dataset or an attribute.
    pub fn as_container(&self) -> Result<Container> {
        self.located("a dataset or attribute", &[IdType::H5I_DATASET, IdType::H5I_ATTR]).map(Container)
    }

    /// Anything that is in a file, which a datatype is once it is committed.
    pub fn as_location(&self) -> Result<Location> {
        let committed = || Datatype::from_object(self)?.commit().cloned();
        self.downcast::<Site>().map(Location).or_else(committed).ok_or_else(|| self.is_not("in a file"))
    }

    /// A datatype, committed or not.
    pub fn as_datatype(&self) -> Result<Datatype> {
        if let Some(datatype) = Datatype::from_object(self) {
            return Ok(datatype);
        }
        let committed = CommittedDatatype::at(self.located("a datatype", &[IdType::H5I_DATATYPE])?)?;
        Ok(committed.as_datatype().clone())
    }

    /// A dataspace.
    pub fn as_dataspace(&self) -> Result<Dataspace> {
        Dataspace::from_object(self).ok_or_else(|| self.is_not("a dataspace"))
    }

    /// A property list.
    pub fn as_plist(&self) -> Result<PropertyList> {
        PropertyList::from_object(self).ok_or_else(|| self.is_not("a property list"))
    }

    fn located(&self, wanted: &str, kinds: &[IdType]) -> Result<Location> {
        let site = self.downcast().filter(|_| kinds.contains(&self.id_type()));
        site.map(Location).ok_or_else(|| self.is_not(wanted))
    }

    fn is_not(&self, wanted: &str) -> crate::Error {
        match self.body::<Site>() {
            Some(site) => rejected!("{} is not {wanted}", site.describe(None)),
            None => rejected!("a handle of type {:?} is not {wanted}", self.id_type()),
        }
    }

    /// Writes a handle as hdf5-metno does.
    pub(super) fn debug(
        &self,
        f: &mut fmt::Formatter<'_>,
        kind: &str,
        detail: impl FnOnce() -> Option<String>,
    ) -> fmt::Result {
        match if self.is_valid() { detail() } else { Some("invalid id".to_owned()) } {
            Some(detail) => write!(f, "<HDF5 {kind}: {detail}>"),
            None => write!(f, "<HDF5 {kind}>"),
        }
    }
}

macro_rules! handles {
    ($($handle:ident: $parent:ident, $kind:literal, $detail:expr;)+) => {$(
        impl Deref for $handle {
            type Target = $parent;

            fn deref(&self) -> &$parent {
                &self.0
            }
        }

        impl fmt::Debug for $handle {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.debug(f, $kind, || $detail(self))
            }
        }
    )+};
}

handles! {
    File: Group, "file", file_detail;
    Group: Location, "group", group_detail;
    Container: Location, "container", |_| None;
    Dataset: Container, "dataset", |_| None;
    Attribute: Container, "attribute", |_| None;
}

fn file_detail(file: &File) -> Option<String> {
    let name = file.site().file().path.file_name().unwrap_or_default().display();
    Some(format!("\"{name}\" ({})", if file.is_read_only() { "read-only" } else { "read/write" }))
}

fn group_detail(group: &Group) -> Option<String> {
    Some(match group.len() {
        0 => format!("\"{}\" (empty)", group.name()),
        count => format!("\"{}\" ({count} member{})", group.name(), if count == 1 { "" } else { "s" }),
    })
}
