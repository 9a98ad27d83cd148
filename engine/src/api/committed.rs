//! Datatypes that are objects of a file, so that datasets and attributes can share them.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::translate;
use crate::format::{Address, Type};
use crate::object::{GroupSpec, HeaderSpec, ObjectKind};
use crate::open::{Collective, OpenFile};
use crate::plist::{GroupCreate, LinkCreate, link_create};
use crate::ranks::Arguments;
use crate::{Datatype, Error, Group, Location, Result};

/// A datatype that is stored as an object of its own, and can have attributes.
#[derive(Clone)]
pub struct CommittedDatatype {
    location: Location,
    datatype: Datatype,
}

impl CommittedDatatype {
    pub(super) fn at(location: Location) -> Result<Self> {
        let ty = location.call("datatype", || location.node().datatype())?;
        Ok(Self { datatype: Datatype::with_commit(ty, location.clone()), location })
    }

    /// The type itself.
    pub fn as_datatype(&self) -> &Datatype {
        &self.datatype
    }

    /// The settings for times and attributes that it was committed with.
    pub fn create_plist(&self) -> Result<GroupCreate> {
        let header = self.call("create_plist", || self.node().with_header(|header| Ok(header.spec())))?;
        Ok(GroupCreate::from_settings(translate::group_settings(&GroupSpec {
            header,
            ..GroupSpec::default()
        })))
    }
}

impl TryFrom<Datatype> for CommittedDatatype {
    type Error = Error;

    fn try_from(datatype: Datatype) -> Result<Self> {
        let location =
            datatype.commit().ok_or_else(|| rejected!("{datatype} is not a committed datatype"))?;
        Ok(Self { location: location.clone(), datatype })
    }
}

impl Deref for CommittedDatatype {
    type Target = Location;

    fn deref(&self) -> &Location {
        &self.location
    }
}

impl fmt::Debug for CommittedDatatype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.debug(f, "committed datatype", || Some(self.datatype.to_string()))
    }
}

impl Datatype {
    /// The type as `file` would store it, and its header if it is committed in that file.
    pub(super) fn stored_in(&self, file: &Arc<OpenFile>) -> Result<(Arc<Type>, Option<Address>)> {
        let stored = self.for_file(file.store.sizes())?;
        let home = self.commit().filter(|home| Arc::ptr_eq(home.site().file(), file));
        Ok((stored, home.map(|home| home.node().address)))
    }

    /// Makes it an argument that all ranks must share, and returns it as `file` stores it.
    pub(super) fn add_to(&self, arguments: &mut Arguments, file: &Arc<OpenFile>) -> Arc<Type> {
        let stored = self.stored_in(file).unwrap_or_else(|_| (Arc::clone(self.ty()), None));
        arguments.add_as("type", &stored, self);
        stored.0
    }
}

impl Location {
    /// The type of a dataset or attribute of this file.
    pub(super) fn datatype_from(&self, ty: &Arc<Type>, committed: Option<Address>) -> Result<Datatype> {
        let Some(address) = committed else { return Ok(Datatype::new(Arc::clone(ty))) };
        let node = self.site().file().node(address, &self.site().session().dataset_access)?;
        Ok(Datatype::with_commit(Arc::clone(ty), Self::of_node(node, self.nameless(), None)?))
    }
}

/// Committed datatypes.
impl Group {
    /// Stores `datatype` under `name`. From then on it is committed, and what is made of it in this file shares it.
    pub fn commit_datatype(&self, name: &str, datatype: &Datatype) -> Result<()> {
        if datatype.is_committed() {
            return Err(self.withdraw("commit_datatype")(failure!(
                Args,
                CantSet,
                "{datatype} is committed already"
            )));
        }
        let header = HeaderSpec { track_times: true, ..HeaderSpec::default() };
        self.store_datatype(Some(name.as_bytes()), &Default::default(), datatype, header)
            .map(|location| datatype.set_commit(location))
    }

    /// Stores a copy of `datatype` without a name. It lives as long as it is used, open or
    /// [linked](Self::link_object).
    pub fn commit_datatype_anonymous(&self, datatype: &Datatype) -> Result<CommittedDatatype> {
        CommittedDatatype::at(self.store_datatype(
            None,
            &Default::default(),
            datatype,
            HeaderSpec::default(),
        )?)
    }

    /// Stores a copy of `datatype`, with or without a name and the settings of its link. Of `list`, the settings for
    /// times and attributes apply.
    pub fn commit_datatype_with(
        &self,
        name: Option<(&[u8], &LinkCreate)>,
        datatype: &Datatype,
        list: &GroupCreate,
    ) -> Result<CommittedDatatype> {
        let (name, link) = name.map(|(name, link)| (name, link.settings().clone())).unzip();
        let header = translate::group_spec(list.settings()).header;
        CommittedDatatype::at(self.store_datatype(name, &link.unwrap_or_default(), datatype, header)?)
    }

    fn store_datatype(
        &self,
        name: Option<&[u8]>,
        link: &link_create::Settings,
        datatype: &Datatype,
        header: HeaderSpec,
    ) -> Result<Location> {
        let arguments = |arguments: &mut Arguments| _ = datatype.add_to(arguments, self.site().file());
        self.make(Collective::new("commit_datatype", &arguments), name, link, None, |file| {
            file.create_datatype(&datatype.stored_in(file)?.0, header)
        })
    }

    /// Opens a committed datatype.
    pub fn committed_datatype(&self, name: &str) -> Result<CommittedDatatype> {
        CommittedDatatype::at(self.open_kind(
            "committed_datatype",
            name.as_bytes(),
            Some(ObjectKind::Datatype),
            None,
        )?)
    }

    /// Opens the members that are committed datatypes. A link that leads nowhere is an error.
    pub fn committed_datatypes(&self) -> Result<Vec<CommittedDatatype>> {
        self.members_of_kind(ObjectKind::Datatype)?.into_iter().map(CommittedDatatype::at).collect()
    }

    /// The same as [`committed_datatypes`](Self::committed_datatypes).
    #[cfg(not(all(feature = "metno-0-14", not(feature = "metno-0-15"))))]
    #[deprecated(note = "use `committed_datatypes`")]
    pub fn named_datatypes(&self) -> Result<Vec<CommittedDatatype>> {
        self.committed_datatypes()
    }
}
