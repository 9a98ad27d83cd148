//! Groups, and opening and creating what they hold.

use super::site::Trail;
use super::translate;
use crate::object::{ObjectKind, group};
use crate::open::{Collective, Found, Node, OpenFile};
use crate::plist::{DatasetAccess, GroupCreate, LinkCreate, group_create, link_create};
use crate::ranks::Arguments;
use crate::{
    Container, Dataset, DatasetBuilder, DatasetBuilderEmpty, GroupBuilder, GroupInfo, GroupStorageType,
    H5Type, IndexType, IterationOrder, Location, LocationInfo, Result,
};

/// A set of named links to objects, like a directory.
///
/// A name is a path: relative to the group, or to the file's root if it starts with `/`.
///
/// ```
/// # let file = h5glass::File::in_memory()?;
/// let run = file.create_group("runs/first")?;
/// run.new_dataset_builder().with_data(&[1, 2, 3]).create("counts")?;
/// assert_eq!(run.member_names()?, ["counts"]);
/// assert_eq!(file.dataset("/runs/first/counts")?.shape(), [3]);
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone)]
pub struct Group(pub(crate) Location);

impl Location {
    /// The object itself. For an attribute that is the object which has it, and for a file its root group.
    pub fn owner(&self) -> Result<Self> {
        Self::of_node(self.node().clone(), self.site().trail.clone(), None)
    }
}

impl Group {
    /// The number of links, or 0 if that cannot be read.
    pub fn len(&self) -> u64 {
        self.info().map_or(0, |info| info.nlinks)
    }

    /// Whether there are no links.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many links there are, and how they are stored.
    pub fn info(&self) -> Result<GroupInfo> {
        let read = || self.node().with_header(|header| Ok((group::storage(header)?, group::count(header)?)));
        let ((storage, next_order), nlinks) = self.call("info", read)?;
        let storage_type = match storage {
            group::Storage::SymbolTable => GroupStorageType::SymbolTable,
            group::Storage::Compact => GroupStorageType::Compact,
            group::Storage::Dense => GroupStorageType::Dense,
        };
        Ok(GroupInfo { storage_type, nlinks, max_corder: next_order as i64, mounted: false })
    }

    /// The settings that the group was created with.
    pub fn create_plist(&self) -> Result<GroupCreate> {
        let spec = self.call("create_plist", || self.node().with_header(group::spec))?;
        Ok(GroupCreate::from_settings(translate::group_settings(&spec)))
    }

    /// Short for [`create_plist`](Self::create_plist).
    pub fn gcpl(&self) -> Result<GroupCreate> {
        self.create_plist()
    }

    /// Creates a group, and any missing groups on the way to it.
    pub fn create_group(&self, name: &str) -> Result<Self> {
        self.make_group(Some(name.as_bytes()), &link_create::Settings::with_parents(), &Default::default())
    }

    /// Creates a group with just these settings, under a name that need not be UTF-8, or under none.
    pub fn create_group_with(
        &self,
        name: Option<&[u8]>,
        link: &LinkCreate,
        list: &GroupCreate,
    ) -> Result<Self> {
        self.make_group(name, link.settings(), list.settings())
    }

    /// Starts a group with other settings.
    pub fn create_group_builder(&self) -> GroupBuilder {
        GroupBuilder::new(self)
    }

    /// Starts a dataset whose elements are `T`.
    pub fn new_dataset<T: H5Type>(&self) -> DatasetBuilderEmpty {
        self.new_dataset_builder().empty::<T>()
    }

    /// Starts a dataset.
    pub fn new_dataset_builder(&self) -> DatasetBuilder {
        DatasetBuilder::new(self)
    }

    /// Opens a group.
    pub fn group(&self, name: &str) -> Result<Self> {
        self.open_kind("group", name.as_bytes(), Some(ObjectKind::Group), None).map(Self)
    }

    /// Opens a dataset.
    pub fn dataset(&self, name: &str) -> Result<Dataset> {
        self.open_kind("dataset", name.as_bytes(), Some(ObjectKind::Dataset), None)
            .map(Container)
            .map(Dataset)
    }

    /// Opens a dataset with an access list. One that is open already keeps the settings that it has.
    pub fn dataset_with(&self, name: &str, access: &DatasetAccess) -> Result<Dataset> {
        let opened = self.open_kind("dataset", name.as_bytes(), Some(ObjectKind::Dataset), Some(access));
        opened.map(Container).map(Dataset)
    }

    /// Opens an object of any kind, by a name that need not be UTF-8.
    pub fn object(&self, name: impl AsRef<[u8]>) -> Result<Location> {
        self.open_kind("object", name.as_ref(), None, None)
    }

    /// The [`loc_info`](Location::loc_info) of what [`object`](Self::object) would open. It needs only the header, so
    /// it is quicker, and works for a dataset that cannot be opened.
    pub fn object_info(&self, name: impl AsRef<[u8]>) -> Result<LocationInfo> {
        let name = name.as_ref();
        let info = || self.node().with_header_at(name, super::location::info);
        self.call_at("loc_info_by_name", name, || self.looking_up(("object_info", name), false, info))
    }

    /// Opens the members that are groups. A link that leads nowhere is an error.
    pub fn groups(&self) -> Result<Vec<Self>> {
        Ok(self.members_of_kind(ObjectKind::Group)?.into_iter().map(Self).collect())
    }

    /// Opens the members that are datasets. A link that leads nowhere is an error.
    pub fn datasets(&self) -> Result<Vec<Dataset>> {
        Ok(self.members_of_kind(ObjectKind::Dataset)?.into_iter().map(Container).map(Dataset).collect())
    }

    pub(super) fn members_of_kind(&self, kind: ObjectKind) -> Result<Vec<Location>> {
        let mut members = Vec::new();
        for link in self.stored_links(IndexType::Name, IterationOrder::Native)? {
            members.extend(Some(self.object(&link.name)?).filter(|member| member.node().kind == kind));
        }
        Ok(members)
    }

    pub(super) fn open_kind(
        &self,
        call: &'static str,
        name: &[u8],
        kind: Option<ObjectKind>,
        access: Option<&DatasetAccess>,
    ) -> Result<Location> {
        self.call_at(call, name, || {
            let is_collective = access.is_some_and(|list| list.settings().all_coll_metadata_ops);
            let session = self.site().session();
            let Found { node, path_outside } =
                self.looking_up((call, name), is_collective, || match access {
                    Some(list) => self.node().open(name, &translate::access(list.settings(), session)),
                    None => self.node().open(name, &session.dataset_access),
                })?;
            match kind.filter(|&kind| kind != node.kind) {
                Some(ObjectKind::Group) => Err(failure!(SymbolTable, BadType, "it is not a group")),
                Some(ObjectKind::Dataset) => Err(failure!(Dataset, BadType, "it is not a dataset")),
                Some(ObjectKind::Datatype) => {
                    Err(failure!(Datatype, BadType, "it is not a committed datatype"))
                }
                None => {
                    let trail = match path_outside {
                        Some(path) => Trail::outside(&path),
                        None => self.site().trail_to(name, &node),
                    };
                    let found = Location::of_node(node, trail, access.cloned())?;
                    if kind == Some(ObjectKind::Dataset) {
                        found.complete_storage().map(|()| found)
                    } else {
                        Ok(found)
                    }
                }
            }
        })
    }

    pub(super) fn make_group(
        &self,
        name: Option<&[u8]>,
        link: &link_create::Settings,
        settings: &group_create::Settings,
    ) -> Result<Self> {
        let spec = translate::group_spec(settings);
        let arguments = |arguments: &mut Arguments| _ = arguments.add_settings("creation list", settings);
        self.make(Collective::new("create_group", &arguments), name, link, None, |file| {
            file.create_group(&spec)
        })
        .map(Self)
    }

    /// Lets `create` make an object in the file where `name` belongs, and then links it there.
    pub(super) fn make(
        &self,
        call: Collective<'_>,
        name: Option<&[u8]>,
        link: &link_create::Settings,
        access: Option<DatasetAccess>,
        create: impl FnOnce(&std::sync::Arc<OpenFile>) -> Result<Node>,
    ) -> Result<Location> {
        let file = self.site().file();
        let arguments = |arguments: &mut Arguments| {
            (call.arguments)(arguments);
            link.add_to(arguments);
        };
        self.change(call.name, name, &arguments, || {
            let Some(name) = name else {
                return Location::of_node(file.call(|| create(file))?, self.nameless(), access);
            };
            let node = file.call(|| {
                let place = self.place(name, link)?;
                let node = create(&place.group.file)?;
                place.link_to(&node).map(|()| node)
            })?;
            let trail = self.site().trail_to(name, &node);
            Location::of_node(node, trail, access)
        })
    }
}
