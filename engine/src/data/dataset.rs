//! An open dataset: what its header says, and its shape.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use h5glass_vfd::{Cause, Driver};
use parking_lot::{Mutex, RwLock};

use super::chunked::Chunks;
use super::convert::free_heap_objects;
use super::external::{self, ExternalPiece};
use super::sieve::InFile;
use super::sieve_buffer::SieveBuffer;
use super::virtual_layout::{Look, Mappings, SourceName};
use super::{DatasetSpec, LayoutSpec};
use crate::Result;
use crate::format::dataspace::check_countable;
use crate::format::external::ExternalFiles;
use crate::format::fill::{Allocate, Fill, FillValue, WriteFill};
use crate::format::layout::Layout;
use crate::format::message::{Message, MessageFlags, MessageType};
use crate::format::pipeline::{self, Stage};
use crate::format::{Address, Space, Type, parse};
use crate::heap::{GlobalHeap, LocalHeap};
use crate::object::{Header, shared};
use crate::store::{Overwrite, Scope, Store};

/// How one open dataset is accessed. All its handles share the settings of the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    /// The most bytes of decoded chunks to keep.
    pub cache_bytes: usize,
    pub external_prefix: Vec<u8>,
    pub virtual_prefix: Vec<u8>,
    /// Whether an unlimited virtual dataset ends at the first missing data, rather than after the last.
    pub first_missing: bool,
    /// How many missing sources in a row do not yet end a `%b` series.
    pub printf_gap: u64,
}

impl Default for Access {
    fn default() -> Self {
        Self {
            cache_bytes: 8 << 20,
            external_prefix: Vec::new(),
            virtual_prefix: Vec::new(),
            first_missing: false,
            printf_gap: 0,
        }
    }
}

/// The handle that keeps a dataset open, and its way to other files.
pub(crate) trait Host: Sync {
    fn as_dataset(&self) -> Result<DatasetRef<'_>>;

    /// Hears that all of the dataset has been read from distant storage.
    fn was_read_whole(&self) {}

    /// Opens a source of a virtual dataset. `None` if it does not exist.
    fn open_source(
        &self,
        file: &[u8],
        path: &[u8],
        access: &Access,
        writable: bool,
    ) -> Result<Option<Box<dyn Host>>>;

    /// Opens a file of external storage.
    fn open_raw(&self, name: &[u8], access: &Access, writable: bool) -> Result<Arc<dyn Driver>>;

    /// Runs `change` as one call: no commit sees half of it.
    fn call(&self, change: &mut dyn FnMut() -> Result<()>) -> Result<()>;
}

pub(super) enum Storage {
    Compact(Vec<u8>),
    Contiguous(Address),
    External(Vec<ExternalPiece>),
    Chunked(Box<Chunks>),
    Virtual(Arc<Mappings>),
}

pub(super) struct State {
    pub space: Space,
    /// Whether the header still has an older shape.
    pub resized: bool,
    /// Whether the header still has older elements, in the compact layout.
    pub has_new_elements: bool,
    pub storage: Storage,
    /// For the contiguous layout.
    pub sieve: Mutex<SieveBuffer>,
}

pub(crate) struct Dataset {
    pub ty: Arc<Type>,
    /// The header of `ty`, if that is committed.
    pub committed: Option<Address>,
    pub fill: Fill,
    pub stages: Vec<Stage>,
    pub access: Access,
    pub is_external: bool,
    pub(super) uses_heap: bool,
    /// How overwrites reach the file: addresses must change together with what they point to.
    pub(super) overwrite: Overwrite,
    /// Whether it may hold changes that the store does not have yet.
    dirty: AtomicBool,
    pub(super) state: RwLock<State>,
}

/// A dataset, with all that it needs for I/O.
#[derive(Clone, Copy)]
pub(crate) struct DatasetRef<'a> {
    pub dataset: &'a Dataset,
    pub scope: Scope<'a>,
    pub host: &'a dyn Host,
}

impl Deref for DatasetRef<'_> {
    type Target = Dataset;

    fn deref(&self) -> &Dataset {
        self.dataset
    }
}

fn required<T>(
    header: &Header,
    kind: MessageType,
    what: &str,
    decode: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    header
        .decode(kind, what, decode)?
        .ok_or_else(|| corrupt!("the dataset at {} has no {what} message", header.scope.owner))
}

/// Only chunks in one process are found without numbering all elements.
#[inline]
pub(super) fn check_extent(store: &Store, dims: &[u64], is_chunked: bool) -> Result<()> {
    match is_chunked {
        false => check_countable(dims, "a dataset that is not chunked"),
        true if store.writers().peers().is_some() => check_countable(dims, "a parallel file"),
        true => Ok(()),
    }
}

impl State {
    fn load(header: &Header, ty: &Type, stages: &[Stage], access: &Access) -> Result<Self> {
        let (scope, sizes) = (header.scope, header.scope.sizes());
        let space = required(header, MessageType::DATASPACE, "dataspace", |body| Space::decode(body, sizes))?;
        let external = header.decode(MessageType::EXTERNAL_FILES, "external files", |body| {
            parse::<ExternalFiles>(body, (sizes,))
        })?;
        let layout = required(header, MessageType::LAYOUT, "layout", |body| Layout::decode(body, sizes))?;
        check_extent(&scope, &space.dims, matches!(layout, Layout::Chunked(_)))?;
        let check_len = |len: u64| match space.byte_len(ty.size)? {
            needed if len < needed => {
                Err(corrupt!("its storage has {len} bytes, and its elements need {needed}"))
            }
            _ => Ok(()),
        };
        let storage = match (layout, external) {
            (Layout::Compact(data), _) => check_len(data.len() as u64).map(|()| Storage::Compact(data))?,
            (Layout::Contiguous { .. }, Some(files)) if !files.slots.is_empty() => {
                space.byte_len(ty.size)?;
                Storage::External(external::load(scope, &files)?)
            }
            (Layout::Contiguous { address, len }, _) => {
                check_len(len.filter(|_| !address.is_none()).unwrap_or(u64::MAX))?;
                if !address.is_none() {
                    scope
                        .check_range(address, space.byte_len(ty.size)?)
                        .map_err(|error| error.within("its storage"))?;
                }
                Storage::Contiguous(address)
            }
            (Layout::Chunked(chunking), _) => {
                Storage::Chunked(Chunks::new(scope, chunking, &space, ty, stages, access)?.into())
            }
            (Layout::Virtual(id), _) => Storage::Virtual(Mappings::load(scope, id, &space)?.into()),
        };
        let sieve = SieveBuffer::new(space.count().saturating_mul(ty.size as u64), scope.sieve_len()).into();
        Ok(Self { space, resized: false, has_new_elements: false, storage, sieve })
    }
}

impl Dataset {
    pub fn open(header: &Header, access: &Access) -> Result<Self> {
        let scope = header.scope;
        let ty = required(header, MessageType::DATATYPE, "datatype", |body| {
            Type::decode_shared(body, scope.sizes())
        })?;
        let committed =
            header.find(MessageType::DATATYPE).map(|(_, message)| shared::committed(scope, message));
        let stages =
            header.decode(MessageType::PIPELINE, "filter pipeline", pipeline::decode)?.unwrap_or_default();
        let state = State::load(header, &ty, &stages, access)?;
        let fill = match header.decode(MessageType::FILL, "fill value", Fill::decode)? {
            Some(fill) => fill,
            None => Fill {
                allocate: state.layout().default_allocation(),
                write: WriteFill::IfSet,
                // Before 1.6 there was no default, as libhdf5 sees it.
                value: header
                    .decode(MessageType::OLD_FILL, "fill value", FillValue::decode_old)?
                    .filter(|value| *value != FillValue::Zero)
                    .unwrap_or(FillValue::Undefined),
            },
        };
        if let FillValue::Set(element) = &fill.value
            && element.len() != ty.size
        {
            return Err(corrupt!("its fill value has {} bytes, and its elements {}", element.len(), ty.size));
        }
        super::probes::trace_dataset(scope, &ty, &state, &stages);
        Ok(Self {
            is_external: matches!(state.storage, Storage::External(_)),
            uses_heap: ty.uses_heap(),
            overwrite: if ty.has_addresses() { Overwrite::AtCommit } else { Overwrite::InPlace },
            ty,
            committed: committed.transpose()?.flatten(),
            fill,
            stages,
            access: access.clone(),
            dirty: false.into(),
            state: state.into(),
        })
    }

    pub fn is_dirty(&self) -> bool {
        self.dirty.load(Relaxed)
    }

    #[inline]
    pub(super) fn mark_dirty(&self, scope: Scope) {
        if !self.is_dirty() {
            scope.note_unflushed();
            self.dirty.store(true, Relaxed);
        }
    }

    /// Whether it has chunks that are worth keeping without a handle. A program may have changed its own filters by the next.
    pub fn may_idle(&self) -> bool {
        matches!(&self.state.read().storage, Storage::Chunked(chunks) if chunks.has_only_known_filters())
    }

    /// About how much memory it takes, with its cached chunks.
    pub fn bytes_in_memory(&self) -> usize {
        const BARE: usize = 4 << 10;
        let state = self.state.read();
        BARE + match &state.storage {
            Storage::Compact(data) => data.len(),
            Storage::Chunked(chunks) => chunks.cached_bytes(),
            Storage::Virtual(mappings) => size_of_val(&mappings.stored[..]),
            Storage::Contiguous(_) | Storage::External(_) => state.sieve.lock().len(),
        }
    }

    pub fn layout(&self) -> LayoutSpec {
        self.state.read().layout()
    }

    /// Quicker than asking for the [`layout`](Self::layout), which copies the mappings.
    pub fn is_virtual(&self) -> bool {
        matches!(self.state.read().storage, Storage::Virtual(_))
    }

    /// Hands cached elements and the current shape to the store.
    pub fn flush(&self, scope: Scope) -> Result<()> {
        if !self.is_dirty() {
            return Ok(());
        }
        let state = &mut *self.state.write();
        let stored = match &mut state.storage {
            Storage::Chunked(chunks) => chunks.flush(scope, self, &state.space),
            &mut Storage::Contiguous(address) => state
                .sieve
                .get_mut()
                .write_back(&InFile { scope, address, overwrite: self.overwrite }, Cause::Flush),
            Storage::Compact(data) if std::mem::take(&mut state.has_new_elements) => {
                scope.edit(|| store_compact(scope, data))
            }
            _ => Ok(()),
        };
        stored.map_err(|error| scope.poison(error))?;
        if std::mem::take(&mut state.resized) {
            if let Storage::Chunked(chunks) = &state.storage {
                scope.probe().shaped(scope.owner.0, &state.space.dims, chunks.shape());
            }
            scope
                .edit(|| store_shape(&mut Header::open(scope)?, &state.space))
                .map_err(|error| scope.poison(error))?;
        }
        self.dirty.store(false, Relaxed);
        scope.note_flushed();
        Ok(())
    }

    /// Frees the raw data and all that it owns, for a dataset that is being deleted.
    pub fn delete_storage(self, header: &Header) -> Result<()> {
        let (scope, state) = (header.scope, &mut *self.state.write());
        match &mut state.storage {
            Storage::Compact(data) => free_heap_objects(&self.ty, data, &mut GlobalHeap::new(scope)),
            Storage::Contiguous(address) => self.free_contiguous(scope, *address, state.space.count()),
            Storage::Chunked(chunks) => chunks.delete(scope, &self, &state.space),
            Storage::Virtual(mappings) => mappings.delete(scope),
            Storage::External(_) => {
                let files = required(header, MessageType::EXTERNAL_FILES, "external files", |body| {
                    parse::<ExternalFiles>(body, (scope.sizes(),))
                })?;
                LocalHeap::open(scope, files.heap)?.delete()
            }
        }
    }
}

impl State {
    fn layout(&self) -> LayoutSpec {
        match &self.storage {
            Storage::Compact(_) => LayoutSpec::Compact,
            Storage::Contiguous(_) => LayoutSpec::Contiguous,
            Storage::External(pieces) => LayoutSpec::External(pieces.clone()),
            Storage::Chunked(chunks) => chunks.layout(),
            Storage::Virtual(mappings) => LayoutSpec::Virtual(mappings.stored.clone()),
        }
    }
}

pub(super) fn store_compact(scope: Scope, data: &[u8]) -> Result<()> {
    Header::open(scope)?.set(MessageType::LAYOUT, &Layout::Compact(data.to_vec()).encode(scope.sizes()))
}

fn store_shape(header: &mut Header, space: &Space) -> Result<()> {
    let (scope, kind) = (header.scope, MessageType::DATASPACE);
    let (slot, old) = header.find(kind).ok_or_else(|| corrupt!("the dataset has lost its dataspace"))?;
    let mut body = shared::resolve(scope, old)?.into_owned();
    if Space::stores_max(&body) {
        Space::patch_dims(&mut body, &space.dims, scope.sizes());
    } else {
        body = space.encode(scope.sizes(), scope.bounds())?;
    }
    if old.flags.intersects(MessageFlags::SHARED | MessageFlags::SHAREABLE) {
        shared::release(scope, old, &mut Vec::new())?;
    }
    header.replace(slot, Message::new(kind, &body))
}

impl DatasetRef<'_> {
    pub fn space(self) -> Result<Space> {
        self.space_at(Look::Onward, 0)
    }

    /// The shape, for a program that may size its buffers by it.
    pub fn tell_space(self) -> Result<Space> {
        let mappings = match &*self.state.read() {
            State { storage: Storage::Virtual(mappings), .. } => mappings.clone(),
            State { space, .. } => return Ok(space.clone()),
        };
        self.space().inspect(|space| *mappings.agreed.lock() = Some(space.clone()))
    }

    /// Lends the shape that the program last set or [was told](Self::tell_space), or else the stored one.
    #[inline]
    pub fn with_agreed_space<R>(self, read: impl FnOnce(&Space) -> Result<R>) -> Result<R> {
        let state = self.state.read();
        let Storage::Virtual(mappings) = &state.storage else { return read(&state.space) };
        let agreed = mappings.agreed.lock().clone();
        read(agreed.as_ref().unwrap_or(&state.space))
    }

    /// Lends the present shape, or one in which a selection takes the same. `end_of` gives the selection's end along
    /// an axis, if it states one.
    #[inline]
    pub fn with_space<R>(
        self,
        end_of: impl Fn(usize) -> Option<u64>,
        read: impl FnOnce(&Space) -> Result<R>,
    ) -> Result<R> {
        let state = self.state.read();
        let Storage::Virtual(mappings) = &state.storage else { return read(&state.space) };
        let look = mappings.look_for(end_of);
        drop(state);
        read(&self.space_at(look, 0)?)
    }

    /// `depth` counts the virtual datasets on the way here.
    pub(super) fn space_at(self, look: Look, depth: usize) -> Result<Space> {
        match self.mappings() {
            Some((mappings, stored)) => mappings.space(self, stored, look, depth),
            None => Ok(self.state.read().space.clone()),
        }
    }

    /// The mappings of a virtual dataset, and the shape in its header.
    pub(super) fn mappings(self) -> Option<(Arc<Mappings>, Space)> {
        let state = self.state.read();
        let Storage::Virtual(mappings) = &state.storage else { return None };
        Some((mappings.clone(), state.space.clone()))
    }

    /// The sources of a virtual dataset that do not exist.
    pub fn absent_sources(self) -> Result<BTreeSet<SourceName>> {
        let mut absent = BTreeSet::new();
        self.mappings().map_or(Ok(()), |(mappings, _)| mappings.find_absent(self, 0, &mut absent))?;
        Ok(absent)
    }

    pub fn spec(self) -> Result<DatasetSpec> {
        let (space, layout) = (self.space()?, self.layout());
        let _hold = self.scope.read()?;
        Ok(DatasetSpec {
            header: Header::open(self.scope)?.spec(),
            ty: self.ty.clone(),
            committed: self.committed,
            space,
            layout,
            stages: self.stages.clone(),
            keep_stages: true,
            allocate: Some(self.fill.allocate),
            write_fill: self.fill.write,
            fill: self.fill.value.clone(),
        })
    }

    pub fn resize(self, dims: &[u64]) -> Result<()> {
        self.host.call(&mut || {
            let state = &mut *self.state.write();
            if dims.len() != state.space.dims.len() {
                return Err(invalid!(
                    "the shape {dims:?} does not have the dataset's {} dimensions",
                    state.space.dims.len()
                ));
            }
            Space::check_dims(dims, &state.space.max, self.scope.sizes())?;
            check_extent(&self.scope, dims, matches!(state.storage, Storage::Chunked(_)))?;
            match &mut state.storage {
                Storage::Compact(_) | Storage::Contiguous(_) => {
                    return Err(failure!(Args, BadRange, "only a chunked dataset can be resized"));
                }
                Storage::Virtual(mappings) => {
                    mappings.check_shape(dims)?;
                    *mappings.agreed.lock() = None;
                    if dims.iter().eq(&state.space.dims) {
                        return Ok(());
                    }
                }
                _ if dims.iter().eq(&state.space.dims) => return Ok(()),
                Storage::Chunked(chunks) => {
                    if !state.resized {
                        self.scope.note_resize(&state.space.dims);
                    }
                    self.changing(|| chunks.resize(self, &state.space, dims))?
                }
                Storage::External(pieces) => {
                    let grown = Space { dims: dims.into(), ..state.space.clone() };
                    if dims[1..] != state.space.dims[1..]
                        || grown.byte_len(self.ty.size)? > external::total_len(pieces)
                    {
                        return Err(invalid!(
                            "external storage can be resized only along its first dimension, within its files"
                        ));
                    }
                }
            }
            state.space.dims.copy_from_slice(dims);
            state.resized = true;
            self.mark_dirty(self.scope);
            Ok(())
        })?;
        // Otherwise the header would change when each rank lets go of its handle.
        if self.scope.writers().may_act_alone() { Ok(()) } else { self.settle() }
    }

    /// Gives space to all elements of a new dataset, if it wants that at once.
    pub fn finish_creation(self) -> Result<()> {
        let state = &mut *self.state.write();
        let early = self.fill.allocate == Allocate::AtCreation;
        match &mut state.storage {
            Storage::Contiguous(address) if early => self.allocate_contiguous(address, &state.space, true),
            Storage::Chunked(chunks) => chunks.finish_creation(self, &state.space, early),
            _ => Ok(()),
        }
    }

    /// Hands cached changes to the store, for a caller that is about to look at what is stored.
    pub fn settle(self) -> Result<()> {
        if self.is_dirty() {
            self.host.call(&mut || self.flush(self.scope))
        } else {
            self.scope.check_usable()
        }
    }

    /// Forgets what is cached of the dataset, to see what a SWMR writer has added.
    pub fn refresh(self) -> Result<()> {
        self.refresh_at(0)
    }

    pub(super) fn refresh_at(self, depth: usize) -> Result<()> {
        if self.scope.is_writable() {
            return self.settle();
        }
        let mut state = self.state.write();
        self.scope.forget_owned()?;
        let hold = self.scope.read()?;
        let loaded = State::load(&Header::open(self.scope)?, &self.ty, &self.stages, &self.access)?;
        if let (Storage::Virtual(old), Storage::Virtual(new)) = (&state.storage, &loaded.storage) {
            *new.agreed.lock() = Some(old.agreed.lock().clone().unwrap_or_else(|| state.space.clone()));
        }
        *state = loaded;
        drop((hold, state));
        self.mappings().map_or(Ok(()), |(mappings, _)| mappings.refresh_sources(self, depth))
    }

    /// The bytes that its elements take in the file.
    pub fn storage_size(self) -> Result<u64> {
        self.settle()?;
        let state = self.state.read();
        match &state.storage {
            Storage::Compact(data) => Ok(data.len() as u64),
            Storage::Contiguous(Address::NONE) | Storage::Virtual(_) => Ok(0),
            Storage::Contiguous(_) | Storage::External(_) => state.space.byte_len(self.ty.size),
            Storage::Chunked(chunks) => chunks.storage_size(self.scope, &state.space.dims),
        }
    }

    /// Where contiguous elements start, counted from the start of the file.
    pub fn offset(self) -> Option<u64> {
        let Storage::Contiguous(address) = self.state.read().storage else { return None };
        address.get().map(|address| address.0 + self.scope.base())
    }
}
