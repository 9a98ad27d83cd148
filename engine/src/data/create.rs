//! Creating a dataset: checking its settings, and choosing its structures as libhdf5 would.

use std::sync::Arc;

use super::convert::copy_heap_objects;
use super::external::{self, ExternalPiece};
use super::virtual_layout::Mappings;
use super::{chunked, fill};
use crate::format::fill::{Allocate, Fill, FillValue, WriteFill};
use crate::format::layout::Layout;
use crate::format::mapping::Mapping;
use crate::format::message::{Message, MessageFlags, MessageType, Shared};
use crate::format::pipeline::{self, Stage};
use crate::format::{Address, Dims, Release, Space, Type, UNLIMITED, to_bytes};
use crate::heap::GlobalHeap;
use crate::object::{Header, HeaderSpec, shared};
use crate::store::Store;
use crate::{Result, filter};

/// Room in a new header for a few attributes.
const SPARE_LEN: usize = 136;

/// What fits a layout message in a header of either version.
const MAX_COMPACT_LEN: u64 = 0xfff8 - 4;

#[derive(Clone, Debug)]
pub(crate) enum LayoutSpec {
    Compact,
    Contiguous,
    External(Vec<ExternalPiece>),
    Chunked { dims: Dims, raw_edges: bool },
    Virtual(Vec<Mapping>),
}

impl LayoutSpec {
    pub fn default_allocation(&self) -> Allocate {
        match self {
            Self::Compact => Allocate::AtCreation,
            Self::Contiguous | Self::External(_) => Allocate::AtFirstWrite,
            Self::Chunked { .. } | Self::Virtual(_) => Allocate::ByChunk,
        }
    }
}

/// A dataset's creation settings.
#[derive(Clone, Debug)]
pub(crate) struct DatasetSpec {
    pub header: HeaderSpec,
    /// As the file stores it.
    pub ty: Arc<Type>,
    /// The header of `ty`, if that is committed in the same file.
    pub committed: Option<Address>,
    pub space: Space,
    pub layout: LayoutSpec,
    pub stages: Vec<Stage>,
    /// Whether `stages` are stored as they are, rather than completed by their filters.
    pub keep_stages: bool,
    pub allocate: Option<Allocate>,
    pub write_fill: WriteFill,
    /// Heap objects that it owns become the dataset's.
    pub fill: FillValue,
}

impl DatasetSpec {
    fn checked_fill(&self) -> Result<Fill> {
        let mut fill = Fill {
            allocate: self.allocate.unwrap_or(self.layout.default_allocation()),
            write: self.write_fill,
            value: self.fill.clone(),
        };
        match (&fill.value, fill.write) {
            (FillValue::Set(element), _) if element.len() != self.ty.size || element.len() > 0xff00 => {
                return Err(invalid!(
                    "a fill value of {} bytes cannot be stored for this type",
                    element.len()
                ));
            }
            (FillValue::Set(_), _)
                if self.ty.has_addresses() && self.ty.for_memory()?.size > self.ty.size =>
            {
                return Err(unsupported!(
                    "libhdf5 cannot open a dataset whose fill value is larger in memory than stored"
                ));
            }
            (FillValue::Undefined, WriteFill::Always) => {
                return Err(invalid!("the fill value is to be written, but there is none"));
            }
            (_, WriteFill::Never) if self.ty.uses_heap() => {
                return Err(invalid!("variable-length elements must be filled"));
            }
            (FillValue::Zero, _) if self.ty.uses_heap() => fill.write = WriteFill::Always,
            _ => {}
        }
        if matches!(self.layout, LayoutSpec::Compact) && fill.allocate != Allocate::AtCreation {
            return Err(invalid!("a compact dataset must be allocated early"));
        }
        Ok(fill)
    }

    /// The layout message, except for what must first be stored in a heap.
    fn checked_layout(&mut self, store: &Store, fill: &Fill) -> Result<Layout> {
        let (space, size) = (&self.space, self.ty.size);
        let element = if let FillValue::Set(element) = &fill.value { Some(&element[..]) } else { None };
        if !self.stages.is_empty() && !matches!(self.layout, LayoutSpec::Chunked { .. }) {
            return Err(invalid!("filters need a chunked layout"));
        }
        if space.dims != space.max && matches!(self.layout, LayoutSpec::Compact | LayoutSpec::Contiguous) {
            return Err(invalid!("a dataset that can be resized needs a chunked layout"));
        }
        match &self.layout {
            LayoutSpec::Compact => {
                let (len, mut data) = (space.byte_len(size)?, Vec::new());
                if len > MAX_COMPACT_LEN.min(store.sizes().max_length() / 2) {
                    return Err(invalid!(
                        "{len} bytes are too many for a compact dataset, which holds under 64 KiB"
                    ));
                }
                fill::repeat(
                    element.filter(|_| fill.write != WriteFill::Never),
                    size,
                    space.count(),
                    &mut data,
                )?;
                Ok(Layout::Compact(data))
            }
            LayoutSpec::Contiguous | LayoutSpec::External(_) => {
                let len = space.byte_len(size)?;
                store.sizes().check_length(len, "a contiguous dataset's size")?;
                if let LayoutSpec::External(pieces) = &self.layout {
                    if space.dims.iter().zip(&space.max).skip(1).any(|(dim, max)| dim != max) {
                        return Err(invalid!("external storage can grow only along its first dimension"));
                    }
                    let most = Space { dims: space.max.clone(), ..space.clone() }
                        .byte_len(size)
                        .unwrap_or(UNLIMITED);
                    external::validate(store.global(), pieces, most)?;
                }
                Ok(Layout::Contiguous { address: Address::NONE, len: Some(len) })
            }
            LayoutSpec::Chunked { dims, raw_edges } => {
                let chunking = chunked::choose(
                    store,
                    space,
                    size,
                    dims,
                    *raw_edges,
                    !self.stages.is_empty(),
                    fill.allocate,
                )?;
                if !self.keep_stages {
                    filter::prepare(&mut self.stages, store.codecs(), &self.ty, dims, element)?;
                }
                Ok(Layout::Chunked(chunking))
            }
            LayoutSpec::Virtual(mappings) => {
                store.bounds().require(Release::V110, "a virtual dataset")?;
                Mappings::validate(mappings, space, store)?;
                Ok(Layout::Virtual(Mappings::NO_ID))
            }
        }
    }

    /// Creates the header, and returns its address. Nothing changes unless all settings are good.
    pub fn create(mut self, store: &Store) -> Result<Address> {
        let (sizes, bounds) = (store.sizes(), store.bounds());
        self.space.validate(sizes)?;
        super::dataset::check_extent(
            store,
            &self.space.dims,
            matches!(self.layout, LayoutSpec::Chunked { .. }),
        )?;
        let mut fill = self.checked_fill()?;
        let is_placed = matches!(self.layout, LayoutSpec::Contiguous | LayoutSpec::Chunked { .. });
        if store.writers().share_elements() && is_placed && self.stages.is_empty() && !self.ty.has_addresses()
        {
            // Each rank can then write alone.
            fill.allocate = Allocate::AtCreation;
        }
        let mut layout = self.checked_layout(store, &fill)?;
        let (encoded, shared) = match self.committed {
            Some(address) => (Shared::Committed(address).encode(sizes), MessageFlags::SHARED),
            None => (self.ty.encode_shared(bounds)?.to_vec(), MessageFlags::empty()),
        };
        let datatype = Message {
            flags: MessageFlags::CONSTANT | shared,
            ..Message::new(MessageType::DATATYPE, encoded)
        };
        if datatype.body.len() > 0xfff8 {
            return Err(invalid!(
                "the datatype takes {} bytes to describe, and a header message holds 64 KiB",
                datatype.body.len()
            ));
        }
        let mut messages = Vec::with_capacity(6);
        messages.push(Message::new(MessageType::DATASPACE, self.space.encode(sizes, bounds)?));
        messages.extend([datatype, Message::constant(MessageType::FILL, fill.encode(bounds))]);
        if matches!(fill.value, FillValue::Set(_)) && bounds.low < Release::V18 {
            messages.push(Message::constant(MessageType::OLD_FILL, fill.value.encode_old()));
        }
        if !self.stages.is_empty() {
            messages.push(Message::constant(MessageType::PIPELINE, pipeline::encode(&self.stages, bounds)?));
        }

        let scope = store.global();
        if store.shared_table().is_some() {
            // When libhdf5 resizes a dataset, it writes the new dataspace over the shorter pointer to a shared one.
            let is_fixed = matches!(self.layout, LayoutSpec::Compact | LayoutSpec::Contiguous);
            let may_change = |it: &Message| it.kind == MessageType::DATASPACE && !is_fixed;
            let share = |it: Message| {
                if may_change(&it) || it.kind == MessageType::OLD_FILL {
                    Ok(it)
                } else {
                    shared::share(scope, it)
                }
            };
            messages = messages.into_iter().map(share).collect::<Result<_>>()?;
        }
        match (&self.layout, &mut layout) {
            (_, Layout::Compact(data)) => copy_heap_objects(&self.ty, data, &mut GlobalHeap::new(scope))?,
            (LayoutSpec::Virtual(mappings), Layout::Virtual(id)) => *id = Mappings::store(scope, mappings)?,
            (LayoutSpec::External(pieces), _) => {
                let files = external::store(scope, pieces)?;
                messages.push(Message::constant(MessageType::EXTERNAL_FILES, to_bytes(&files, (sizes,))));
            }
            _ => {}
        }
        messages.push(Message::new(MessageType::LAYOUT, layout.encode(sizes)));
        Header::create(store, self.header, self.ty.needs_checksum(), &messages, SPARE_LEN)
    }
}
