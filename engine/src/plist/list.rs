//! A property list of any class.

use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use crate::handle::{Body, Handle};
use crate::{Error, IdType, Object, Result};

/// The values of one class of list.
pub(crate) trait ListSettings: Any + Send + Sync {
    fn class(&self) -> PropertyListClass;
    fn names(&self) -> &'static [&'static str];
    fn equals(&self, other: &dyn Any) -> bool;
}

struct AnySettings(Arc<dyn ListSettings>);

impl Body for AnySettings {
    fn id_type(&self) -> IdType {
        IdType::H5I_GENPROP_LST
    }
}

/// What every typed list dereferences to. Lists are equal if their classes and values are.
#[derive(Clone)]
pub struct PropertyList(Handle<AnySettings>);

#[expect(clippy::len_without_is_empty, reason = "hdf5-metno's signature")]
impl PropertyList {
    pub(crate) fn new(settings: impl ListSettings) -> Self {
        Self(Handle::new(AnySettings(Arc::new(settings))))
    }

    pub(crate) fn from_object(object: &Object) -> Option<Self> {
        object.downcast().map(Self)
    }

    pub(crate) fn settings<S: ListSettings>(&self) -> Option<&S> {
        (self.values() as &dyn Any).downcast_ref()
    }

    fn values(&self) -> &dyn ListSettings {
        &*self.0.0
    }

    /// An equal list with an `id` of its own.
    pub fn copy(&self) -> Self {
        Self(Handle::new(AnySettings(Arc::clone(&self.0.0))))
    }

    /// Whether [`properties`](Self::properties) holds this name.
    pub fn has(&self, property: &str) -> bool {
        self.values().names().contains(&property)
    }

    /// The names of the settings. They are h5glass's, not libhdf5's internal ones.
    pub fn properties(&self) -> Vec<String> {
        self.values().names().iter().map(|&name| name.to_owned()).collect()
    }

    /// The number of settings.
    pub fn len(&self) -> usize {
        self.values().names().len()
    }

    /// The list's own class. It never fails.
    pub fn class(&self) -> Result<PropertyListClass> {
        Ok(self.values().class())
    }

    /// Whether the list's class is `class` or derives from it.
    pub fn is_class(&self, class: PropertyListClass) -> bool {
        std::iter::successors(Some(self.values().class()), |own| own.parent()).any(|own| own == class)
    }
}

impl PartialEq for PropertyList {
    fn eq(&self, other: &Self) -> bool {
        self.values().equals(other.values())
    }
}

impl Eq for PropertyList {}

impl Deref for PropertyList {
    type Target = Object;

    fn deref(&self) -> &Object {
        self.0.object()
    }
}

impl fmt::Debug for PropertyList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<HDF5 property list: {}>", self.values().class())
    }
}

macro_rules! classes {
    ($($class:ident $name:literal,)+) => {
        /// The classes of property list that libhdf5 has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum PropertyListClass {
            $(#[doc = concat!("Displayed and parsed as `", $name, "`.")] $class,)+
        }

        impl fmt::Display for PropertyListClass {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$class => $name,)+ })
            }
        }

        impl FromStr for PropertyListClass {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                match name {
                    $($name => Ok(Self::$class),)+
                    _ => Err(rejected!("invalid property list class: {name}")),
                }
            }
        }
    };
}

classes! {
    AttributeCreate "attribute create",
    DatasetAccess "dataset access",
    DatasetCreate "dataset create",
    DataTransfer "data transfer",
    DatatypeAccess "datatype access",
    DatatypeCreate "datatype create",
    FileAccess "file access",
    FileCreate "file create",
    FileMount "file mount",
    GroupAccess "group access",
    GroupCreate "group create",
    LinkAccess "link access",
    LinkCreate "link create",
    ObjectCopy "object copy",
    ObjectCreate "object create",
    StringCreate "string create",
}

impl PropertyListClass {
    fn parent(self) -> Option<Self> {
        match self {
            Self::FileCreate => Some(Self::GroupCreate),
            Self::GroupCreate | Self::DatasetCreate | Self::DatatypeCreate => Some(Self::ObjectCreate),
            Self::GroupAccess | Self::DatasetAccess | Self::DatatypeAccess => Some(Self::LinkAccess),
            Self::AttributeCreate | Self::LinkCreate => Some(Self::StringCreate),
            _ => None,
        }
    }
}

impl From<PropertyListClass> for String {
    fn from(class: PropertyListClass) -> Self {
        class.to_string()
    }
}
