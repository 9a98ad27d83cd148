//! Classes of list: the library's, with their default lists, and those that a program derives from them.

use std::ffi::{CStr, CString, c_char};
use std::sync::Arc;

use parking_lot::RwLock;

use super::List;
use super::own_properties::Properties;
use crate::c::{Opaque, allocated_text};
use crate::ids::Predefined;
use crate::prelude::*;

pub(super) type ListCallback = Option<unsafe extern "C" fn(Id, Opaque) -> c_int>;
pub(super) type CopyCallback = Option<unsafe extern "C" fn(Id, Id, Opaque) -> c_int>;

#[derive(Clone, Copy)]
pub(super) struct Callbacks {
    pub create: (ListCallback, Opaque),
    pub copy: (CopyCallback, Opaque),
    pub close: (ListCallback, Opaque),
}

pub(crate) struct Class {
    pub(super) name: CString,
    pub(super) parent: Option<Arc<Self>>,
    /// The global that holds it, if it is the library's.
    global: Option<Id>,
    pub(super) callbacks: Option<Callbacks>,
    pub(super) properties: RwLock<Properties>,
}

impl Held for Class {
    fn what() -> &'static str {
        "a class of property list"
    }

    fn kind(&self) -> Kind {
        Kind::LIST_CLASS
    }
}

impl Class {
    /// Itself, then its parent, and so on.
    pub(super) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |class| class.parent.as_deref())
    }

    pub(super) fn derives_from(&self, global: Id) -> bool {
        self.lineage().any(|class| class.global == Some(global))
    }

    pub(super) fn duplicate(&self) -> Self {
        let properties = self.properties.read().clone().into();
        Self { name: self.name.clone(), parent: self.parent.clone(), properties, ..*self }
    }

    pub(super) fn equals(&self, other: &Self) -> bool {
        let names = |class: &Self| Vec::from_iter(class.properties.read().keys().cloned());
        std::ptr::eq(self, other)
            || ((self.global, &self.name) == (other.global, &other.name) && names(self) == names(other))
    }
}

/// Each row has a class, its name, its parent, and its default list.
macro_rules! classes {
    ($($class:ident $name:literal $(< $parent:ident)? $(, $list:ident)?;)+) => {
        globals! { enum ClassIndex, Kind::LIST_CLASS; $($class,)+ }
        globals! { enum ListIndex, Kind::LIST; $($($list,)?)+ }

        const CLASSES: &[(&Id, &CStr, &[&Id], &[&Id])] = &[$((&$class, $name, &[$(&$parent)?], &[$(&$list)?]),)+];
    };
}

classes! {
    H5P_CLS_ROOT_ID_g c"root";
    H5P_CLS_OBJECT_CREATE_ID_g c"object create" < H5P_CLS_ROOT_ID_g;
    H5P_CLS_GROUP_CREATE_ID_g c"group create" < H5P_CLS_OBJECT_CREATE_ID_g, H5P_LST_GROUP_CREATE_ID_g;
    H5P_CLS_FILE_CREATE_ID_g c"file create" < H5P_CLS_GROUP_CREATE_ID_g, H5P_LST_FILE_CREATE_ID_g;
    H5P_CLS_DATASET_CREATE_ID_g c"dataset create" < H5P_CLS_OBJECT_CREATE_ID_g, H5P_LST_DATASET_CREATE_ID_g;
    H5P_CLS_DATATYPE_CREATE_ID_g c"datatype create" < H5P_CLS_OBJECT_CREATE_ID_g, H5P_LST_DATATYPE_CREATE_ID_g;
    H5P_CLS_MAP_CREATE_ID_g c"map create" < H5P_CLS_OBJECT_CREATE_ID_g, H5P_LST_MAP_CREATE_ID_g;
    H5P_CLS_STRING_CREATE_ID_g c"string create" < H5P_CLS_ROOT_ID_g;
    H5P_CLS_ATTRIBUTE_CREATE_ID_g c"attribute create" < H5P_CLS_STRING_CREATE_ID_g, H5P_LST_ATTRIBUTE_CREATE_ID_g;
    H5P_CLS_LINK_CREATE_ID_g c"link create" < H5P_CLS_STRING_CREATE_ID_g, H5P_LST_LINK_CREATE_ID_g;
    H5P_CLS_LINK_ACCESS_ID_g c"link access" < H5P_CLS_ROOT_ID_g, H5P_LST_LINK_ACCESS_ID_g;
    H5P_CLS_GROUP_ACCESS_ID_g c"group access" < H5P_CLS_LINK_ACCESS_ID_g, H5P_LST_GROUP_ACCESS_ID_g;
    H5P_CLS_DATASET_ACCESS_ID_g c"dataset access" < H5P_CLS_LINK_ACCESS_ID_g, H5P_LST_DATASET_ACCESS_ID_g;
    H5P_CLS_DATATYPE_ACCESS_ID_g c"datatype access" < H5P_CLS_LINK_ACCESS_ID_g, H5P_LST_DATATYPE_ACCESS_ID_g;
    H5P_CLS_ATTRIBUTE_ACCESS_ID_g c"attribute access" < H5P_CLS_LINK_ACCESS_ID_g, H5P_LST_ATTRIBUTE_ACCESS_ID_g;
    H5P_CLS_MAP_ACCESS_ID_g c"map access" < H5P_CLS_LINK_ACCESS_ID_g, H5P_LST_MAP_ACCESS_ID_g;
    H5P_CLS_FILE_ACCESS_ID_g c"file access" < H5P_CLS_ROOT_ID_g, H5P_LST_FILE_ACCESS_ID_g;
    H5P_CLS_REFERENCE_ACCESS_ID_g c"reference access" < H5P_CLS_FILE_ACCESS_ID_g, H5P_LST_REFERENCE_ACCESS_ID_g;
    H5P_CLS_DATASET_XFER_ID_g c"data transfer" < H5P_CLS_ROOT_ID_g, H5P_LST_DATASET_XFER_ID_g;
    H5P_CLS_FILE_MOUNT_ID_g c"file mount" < H5P_CLS_ROOT_ID_g, H5P_LST_FILE_MOUNT_ID_g;
    H5P_CLS_OBJECT_COPY_ID_g c"object copy" < H5P_CLS_ROOT_ID_g, H5P_LST_OBJECT_COPY_ID_g;
    H5P_CLS_VOL_INITIALIZE_ID_g c"VOL initialization" < H5P_CLS_ROOT_ID_g, H5P_LST_VOL_INITIALIZE_ID_g;
}

pub(crate) fn predefined() -> Predefined {
    let (mut classes, mut all) = (Vec::<Arc<Class>>::new(), Predefined::new());
    for &(&id, name, parent, list) in CLASSES {
        let parent = classes.iter().find(|class| class.global == parent.first().copied().copied()).cloned();
        let (name, properties) = (name.into(), Default::default());
        let class = Arc::new(Class { name, parent, global: Some(id), callbacks: None, properties });
        all.extend(list.iter().map(|&&list| (list, Arc::new(List::new(class.clone())) as _)));
        all.push((id, class.clone()));
        classes.push(class);
    }
    all
}

#[api(PropertyList, CantCreate)]
fn H5Pcreate_class(
    parent: Id,
    name: Text,
    create: ListCallback,
    create_context: Opaque,
    copy: CopyCallback,
    copy_context: Opaque,
    close: ListCallback,
    close_context: Opaque,
) -> Result<Id> {
    let parent = (parent != Id::DEFAULT).then(|| ids::get(parent)).transpose()?;
    let name = name.name("class name").map(|_| name.optional().unwrap_or_default().into())?;
    let callbacks = Some(Callbacks {
        create: (create, create_context),
        copy: (copy, copy_context),
        close: (close, close_context),
    });
    Ok(ids::register(Class { name, parent, global: None, callbacks, properties: Default::default() }))
}

#[api(PropertyList, CantFree)]
fn H5Pclose_class(class: Id) -> Result<()> {
    ids::close::<Class>(class)
}

#[api(PropertyList, CantGet)]
fn H5Pget_class(list: Id) -> Result<Id> {
    Ok(ids::register_shared(ids::get::<List>(list)?.class.clone()))
}

#[api(PropertyList, NotFound)]
fn H5Pget_class_name(class: Id) -> Result<*mut c_char> {
    allocated_text(ids::get::<Class>(class)?.name.to_bytes())
}

#[api(PropertyList, NotFound)]
fn H5Pget_class_parent(class: Id) -> Result<Id> {
    let parent = ids::get::<Class>(class)?.parent.clone();
    parent.map(|parent| ids::register_shared(parent)).ok_or_else(|| bad_value!("the class has no parent"))
}

#[api(PropertyList, CantCompare)]
fn H5Pisa_class(list: Id, class: Id) -> Result<bool> {
    let class = ids::get::<Class>(class)?;
    Ok(ids::get::<List>(list)?.class.lineage().any(|ancestor| ancestor.equals(&class)))
}
