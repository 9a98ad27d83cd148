//! Handles to open objects.

use std::collections::hash_map::Entry;
use std::ops::Deref;
use std::sync::Arc;

use h5glass_vfd::Driver;
use rustc_hash::FxHashMap;

use super::OpenFile;
use super::idle::{Idle, IdleDatasets, Stay};
use super::kept::Lease;
use super::search::Purpose;
use crate::Result;
use crate::data::{Access, Dataset, DatasetRef, DatasetSpec, Host};
use crate::format::message::{Message, MessageFlags, MessageType};
use crate::format::{Address, Type};
use crate::object::{GroupSpec, Header, HeaderSpec, KeptHeader, ObjectKind, group};

#[derive(Default)]
pub(super) struct Objects {
    /// Of the objects that have handles.
    pub slots: FxHashMap<Address, Slot>,
    pub idle: IdleDatasets,
    /// The path of the source that was opened last, the store's generation then, and where it led.
    pub last_source: Option<(Vec<u8>, u64, Address)>,
}

/// What all handles of one object share.
pub(super) struct Slot {
    handles: usize,
    kind: ObjectKind,
    dataset: Option<Arc<Dataset>>,
    /// No link leads to it, although its header says one. It goes when its last handle does.
    pub orphan: bool,
    stay: Option<Stay>,
}

/// Keeps an object and its file open.
#[derive(Clone)]
pub(crate) struct Node(Arc<Handle>);

pub(crate) struct Handle {
    pub file: Arc<OpenFile>,
    pub address: Address,
    pub kind: ObjectKind,
    dataset: Option<Arc<Dataset>>,
    header: Option<KeptHeader>,
    _lease: Option<Lease>,
}

impl Slot {
    fn new(kind: ObjectKind, dataset: Option<Dataset>) -> Self {
        Self { handles: 0, kind, dataset: dataset.map(Arc::new), orphan: false, stay: None }
    }

    #[inline]
    fn open(header: &Header, access: &Access) -> Result<Self> {
        let kind = header.kind()?;
        let dataset = (kind == ObjectKind::Dataset).then(|| Dataset::open(header, access).map(Arc::new));
        Ok(Self { dataset: dataset.transpose()?, ..Self::new(kind, None) })
    }

    #[inline]
    fn handle(
        &mut self,
        file: &Arc<OpenFile>,
        address: Address,
        header: Option<KeptHeader>,
        lease: Option<Lease>,
    ) -> Node {
        self.handles += 1;
        Node(Arc::new(Handle {
            file: file.clone(),
            address,
            kind: self.kind,
            dataset: self.dataset.clone(),
            header,
            _lease: lease,
        }))
    }
}

impl Deref for Node {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.0
    }
}

impl OpenFile {
    /// Opens the object whose header is at `address`.
    pub fn node(self: &Arc<Self>, address: Address, access: &Access) -> Result<Node> {
        self.node_for(address, access, false)
    }

    #[inline]
    pub(super) fn node_for(
        self: &Arc<Self>,
        address: Address,
        access: &Access,
        is_source: bool,
    ) -> Result<Node> {
        // Held to the end, so that the object is not deleted before it has its slot.
        let (lease, _hold) = (self.lease_if_kept(), self.store.read()?);
        let mut objects = self.objects.lock();
        if let Some(Idle { dataset, stay, .. }) = objects.idle.take(address)
            && dataset.access == *access
            && self.may_resume(stay, is_source)
        {
            let slot =
                Slot { dataset: Some(dataset), stay: Some(stay), ..Slot::new(ObjectKind::Dataset, None) };
            objects.slots.insert(address, slot);
        }
        if let Some(slot) = objects.slots.get_mut(&address) {
            if is_source {
                slot.stay = Some(Stay::AsSource);
            }
            // Its elements would come from other files than this handle asks for.
            if let Some(open) =
                slot.dataset.as_ref().filter(|it| it.is_external && !access.external_prefix.is_empty())
                && open.access.external_prefix != access.external_prefix
            {
                return Err(invalid!("the dataset is already open with another prefix for external files"));
            }
            return Ok(slot.handle(self, address, None, lease));
        }
        drop(objects);
        self.foresee(super::Need::Header, address)?;
        let header = Header::open(self.store.of(address))?;
        let mut slot = Slot::open(&header, access)?;
        if let Some(dataset) = &slot.dataset {
            slot.stay = if is_source { Some(Stay::AsSource) } else { self.stay_of(dataset, address) };
        }
        let mut objects = self.objects.lock();
        // Another thread may have opened it and let go meanwhile.
        objects.idle.take(address);
        Ok(objects.slots.entry(address).or_insert(slot).handle(self, address, header.keep(), lease))
    }

    pub(super) fn idle_bytes(&self) -> usize {
        self.objects.lock().idle.bytes()
    }

    /// Opens the object that a reference or a token points to. It may have been deleted since, although
    /// its header is still in the file.
    pub fn referenced(self: &Arc<Self>, address: Address, access: &Access) -> Result<Node> {
        let _hold = self.store.read()?;
        if self.store.is_free(address) {
            return Err(not_found!("the object at {address} has been deleted"));
        }
        self.node(address, access)
    }

    pub(super) fn dirty_datasets(&self) -> Vec<(Address, Arc<Dataset>)> {
        let (unflushed, objects) = (self.store.unflushed_datasets(), self.objects.lock());
        let open = |address| Some((address, objects.slots.get(&address)?.dataset.clone()?));
        unflushed.into_iter().filter_map(open).collect()
    }

    /// Creates an object that no link leads to yet.
    fn create(
        self: &Arc<Self>,
        kind: ObjectKind,
        access: &Access,
        create: impl FnOnce() -> Result<Address>,
    ) -> Result<Node> {
        self.call(|| {
            self.store.edit(|| {
                let address = create()?;
                let slot = match kind {
                    ObjectKind::Dataset => Slot::open(&Header::open(self.store.of(address))?, access)?,
                    _ => Slot::new(kind, None),
                };
                self.note_unlinked(address);
                let (lease, mut objects) = (self.lease_if_kept(), self.objects.lock());
                // Only a damaged file can have given the space of an open object away.
                let Entry::Vacant(vacant) = objects.slots.entry(address) else {
                    return Err(corrupt!("the space of the open object at {address} is listed as free"));
                };
                Ok(vacant.insert(Slot { orphan: true, ..slot }).handle(self, address, None, lease))
            })
        })
    }

    pub fn create_group(self: &Arc<Self>, spec: &GroupSpec) -> Result<Node> {
        self.create(ObjectKind::Group, &Access::default(), || group::create(&self.store, spec))
    }

    /// `ty` is as the file stores it.
    pub fn create_datatype(self: &Arc<Self>, ty: &Type, spec: HeaderSpec) -> Result<Node> {
        let mut encoded = Vec::new();
        ty.encode(self.store.bounds(), &mut encoded)?;
        let mut message = Message::constant(MessageType::DATATYPE, encoded);
        message.flags |= MessageFlags::NEVER_SHARE;
        if message.body.len() > 0xfff8 {
            return Err(invalid!(
                "the datatype takes {} bytes to describe, and a header message holds 64 KiB",
                message.body.len()
            ));
        }
        self.create(ObjectKind::Datatype, &Access::default(), || {
            Header::create(&self.store, spec, ty.needs_checksum(), &[message], 32)
        })
    }

    pub fn create_dataset(self: &Arc<Self>, spec: DatasetSpec, access: &Access) -> Result<Node> {
        self.call(|| {
            let committed = spec.committed;
            let node = self.create(ObjectKind::Dataset, access, || {
                let address = spec.create(&self.store)?;
                committed.map_or(Ok(()), |datatype| self.add_link(datatype)).map(|()| address)
            })?;
            node.dataset()?.finish_creation()?;
            Ok(node)
        })
    }

    /// Lets go of one handle. The last hands the object's cached changes to the store, or deletes it.
    fn release(&self, address: Address) -> Result<()> {
        let mut result = Ok(());
        loop {
            let mut objects = self.objects.lock();
            let Some(slot) = objects.slots.get_mut(&address) else { return result };
            // The ranks delete an orphan together, once none has a handle to it.
            if slot.handles > 1 || (slot.orphan && !self.store.writers().may_act_alone()) {
                slot.handles -= 1;
                return result;
            }
            let usable = result.is_ok() && self.store.check_usable().is_ok();
            match slot.dataset.clone().filter(|dataset| usable && dataset.is_dirty()) {
                Some(dataset) => {
                    drop(objects);
                    let _call = self.store.probe().call("drop", Some(address.0));
                    result = self.call(|| dataset.flush(self.store.of(address)));
                }
                None if usable && slot.orphan => {
                    drop(objects);
                    let _call = self.store.probe().call("drop", Some(address.0));
                    return self.call(|| self.store.edit(|| self.release_orphan(address)));
                }
                None => {
                    // Other ranks change a parallel file's datasets without opening them here.
                    if let Some(Slot { dataset: Some(dataset), stay: Some(stay), .. }) =
                        objects.slots.remove(&address)
                        && usable
                        && self.store.writers().may_act_alone()
                    {
                        objects.idle.add(address, dataset, stay);
                    }
                    return result;
                }
            }
        }
    }

    /// Under the structure lock nobody can open or link the object, but they may have done so before.
    fn release_orphan(&self, address: Address) -> Result<()> {
        let mut objects = self.objects.lock();
        let Some(slot) = objects.slots.get_mut(&address) else { return Ok(()) };
        slot.handles -= 1;
        let is_unused = slot.handles == 0 && objects.slots.remove(&address).is_some_and(|slot| slot.orphan);
        drop(objects);
        if is_unused { self.delete(address) } else { Ok(()) }
    }

    /// Notes that no link leads to an object. Returns whether it lives on for now, since it has a slot.
    pub(super) fn make_orphan(&self, address: Address) -> bool {
        self.note_unlinked(address);
        let mut objects = self.objects.lock();
        objects.idle.take(address);
        objects.slots.get_mut(&address).map(|slot| slot.orphan = true).is_some()
    }

    fn note_unlinked(&self, address: Address) {
        if !self.store.writers().may_act_alone() {
            self.unlinked.lock().push(address);
        }
    }

    /// Gives an object a slot without a handle, unless it has one.
    pub(super) fn keep_slot(&self, header: &Header) -> Result<()> {
        if !self.objects.lock().slots.contains_key(&header.scope.owner) {
            let slot = Slot::new(header.kind()?, Dataset::open(header, &Access::default()).ok());
            self.objects.lock().slots.entry(header.scope.owner).or_insert(slot);
        }
        Ok(())
    }

    /// The orphans of a parallel file, each with whether this rank has a handle to it.
    pub(super) fn orphans(&self) -> Vec<(Address, bool)> {
        let (mut unlinked, objects) = (self.unlinked.lock(), self.objects.lock());
        unlinked.retain(|address| objects.slots.get(address).is_some_and(|slot| slot.orphan));
        unlinked.sort_unstable();
        unlinked.dedup();
        unlinked.iter().map(|address| (*address, objects.slots[address].handles > 0)).collect()
    }

    pub(super) fn delete_orphan(&self, address: Address) -> Result<()> {
        let dataset = self.objects.lock().slots.remove(&address).and_then(|slot| slot.dataset);
        dataset.map_or(Ok(()), |dataset| dataset.flush(self.store.of(address)))?;
        self.store.edit(|| self.delete(address))
    }

    /// For a file that closes while it still has handles.
    pub(super) fn delete_open_orphans(&self) -> Result<()> {
        while let Some(address) =
            { self.objects.lock().slots.iter().filter(|(_, slot)| slot.orphan).map(|(&at, _)| at).min() }
        {
            self.delete_orphan(address)?;
        }
        Ok(())
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // A failure has poisoned the file, so the next call or `close` reports it too.
        if let Err(error) = self.file.store.limits().enforce_sizes(|| self.file.release(self.address)) {
            tracing::error!(file = %self.file.path.display(), %error, "closing an HDF5 object failed");
        }
    }
}

impl Node {
    pub fn with_header<R>(&self, read: impl FnOnce(&Header) -> Result<R>) -> Result<R> {
        let _hold = self.file.store.read()?;
        read(&self.header()?)
    }

    /// The caller holds the structure lock.
    #[inline]
    pub(super) fn header(&self) -> Result<Header<'_>> {
        let scope = self.file.store.of(self.address);
        self.0.header.as_ref().and_then(|kept| kept.if_current(scope)).map_or_else(|| Header::open(scope), Ok)
    }

    /// Changes the object's header as one call.
    pub(super) fn edit<R>(&self, change: impl FnOnce(&mut Header) -> Result<R>) -> Result<R> {
        let store = &self.file.store;
        self.file.call(|| store.edit(|| change(&mut Header::open(store.of(self.address))?)))
    }

    #[inline]
    pub fn dataset(&self) -> Result<DatasetRef<'_>> {
        let dataset =
            self.0.dataset.as_deref().ok_or_else(|| failure!(Dataset, BadType, "it is not a dataset"))?;
        Ok(DatasetRef { dataset, scope: self.file.store.of(self.address), host: self })
    }

    /// The type of a committed datatype or a dataset.
    pub fn datatype(&self) -> Result<Arc<Type>> {
        let decode = |header: &Header| {
            header.decode(MessageType::DATATYPE, "datatype", |body| Type::decode(body, header.scope.sizes()))
        };
        self.with_header(decode)?
            .map(Arc::new)
            .ok_or_else(|| failure!(Datatype, BadType, "it is not a datatype"))
    }

    pub fn link_count(&self) -> Result<u32> {
        self.with_header(|header| self.file.link_count(header))
    }

    pub fn comment(&self) -> Result<Option<Vec<u8>>> {
        let text = |body: &[u8]| Ok(body.iter().copied().take_while(|&byte| byte != 0).collect());
        self.with_header(|header| header.decode(MessageType::COMMENT, "comment", text))
    }

    /// An empty comment is none.
    pub fn set_comment(&self, comment: Option<&[u8]>) -> Result<()> {
        self.edit(|header| match comment.filter(|text| !text.is_empty()) {
            Some(text)
                if text.contains(&0)
                    || text.len() as u64 >= (header.scope.sizes().max_length() / 2).min(0xfff8) =>
            {
                Err(invalid!("a comment cannot hold a NUL, and must be shorter than 64 KiB"))
            }
            Some(text) => header.set(MessageType::COMMENT, &[text, b"\0"].concat()),
            None => header.remove_first(MessageType::COMMENT).map(drop),
        })
    }
}

impl Host for Node {
    fn as_dataset(&self) -> Result<DatasetRef<'_>> {
        self.dataset()
    }

    fn was_read_whole(&self) {
        self.file.fetch_what_follows(self.address);
    }

    fn open_source(
        &self,
        file: &[u8],
        path: &[u8],
        access: &Access,
        writable: bool,
    ) -> Result<Option<Box<dyn Host>>> {
        let purpose = if writable { Purpose::WriteSource } else { Purpose::ReadSource };
        let open = |file: &Arc<OpenFile>| file.open_source(path, access, purpose);
        let opened = match file {
            b"." => Some(open(&self.file)),
            _ => self.file.find_source(file, &access.virtual_prefix, purpose)?.map(|file| open(&file)),
        };
        match opened {
            Some(Ok(node)) => {
                node.file.store.probe().reached(node.address.0, path);
                Ok(Some(Box::new(node)))
            }
            Some(Err(error)) if !error.is_not_found() => Err(error),
            _ => Ok(None),
        }
    }

    fn open_raw(&self, name: &[u8], access: &Access, writable: bool) -> Result<Arc<dyn Driver>> {
        self.file.open_external_storage(name, &access.external_prefix, writable)
    }

    #[inline]
    fn call(&self, change: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.file.call(change)
    }
}
