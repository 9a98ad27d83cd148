//! Between the public property lists and the engine's own descriptions.

use std::sync::Arc;

use crate::data::{Access, DatasetSpec, ExternalPiece, LayoutSpec};
use crate::format::fill::{Allocate, FillValue, WriteFill};
use crate::format::free_space::{SpaceInfo, Strategy};
use crate::format::header::PhaseChange;
use crate::format::link::GroupInfo;
use crate::format::mapping;
use crate::format::shared_table::SharedIndex;
use crate::format::superblock::FanOuts;
use crate::format::{Address, Sizes, Space, UNLIMITED};
use crate::object::{GroupSpec, HeaderSpec, ObjectKind, Ordered};
use crate::open::{FileSpec, OpenFile, Session};
use crate::plist::dataset_access::VirtualView;
use crate::plist::dataset_create::{
    AllocTime, ChunkOpts, Fill, FillTime, Layout, ListedFile, Mapping, Source,
};
use crate::plist::file_create::{
    FileSpaceStrategy, PhaseChangeInfo, SharedMessageIndex, SharedMessageType, Sizeof, SizeofInfo,
    SymbolTableInfo,
};
use crate::plist::filters::Step;
use crate::plist::group_create::{
    AttrCreationOrder, AttrPhaseChange, LinkCreationOrder, LinkEstimate, LinkPhaseChange,
};
use crate::plist::{dataset_access, dataset_create, file_create, group_create};
use crate::selection::index;
use crate::{Datatype, Extents, LocationType, Result};

/// A pair of functions between a public enum and the engine's, whose variants match one to one.
macro_rules! paired {
    ($inward:ident, $outward:ident: $public:ident, $inner:ident { $($ours:ident $theirs:ident),+ }) => {
        fn $inward(value: $public) -> $inner {
            match value { $($public::$ours => $inner::$theirs),+ }
        }

        fn $outward(value: $inner) -> $public {
            match value { $($inner::$theirs => $public::$ours),+ }
        }
    };
}

paired!(attr_order_in, attr_order_out: AttrCreationOrder, Ordered { Untracked No, Tracked Tracked, Indexed Indexed });
paired!(link_order_in, link_order_out: LinkCreationOrder, Ordered { Untracked No, Tracked Tracked, Indexed Indexed });
paired!(alloc_time_in, alloc_time_out: AllocTime, Allocate { Early AtCreation, Late AtFirstWrite, Incr ByChunk });
paired!(fill_time_in, fill_time_out: FillTime, WriteFill { IfSet IfSet, Alloc Always, Never Never });

pub(super) fn location_type(kind: ObjectKind) -> LocationType {
    match kind {
        ObjectKind::Group => LocationType::Group,
        ObjectKind::Dataset => LocationType::Dataset,
        ObjectKind::Datatype => LocationType::NamedDatatype,
    }
}

pub(super) fn space(extents: &Extents) -> Result<Space> {
    extents.check()?;
    let mut space = Space { null: extents.is_null(), ..Space::default() };
    for axis in extents.iter() {
        space.dims.push(axis.dim as u64);
        space.max.push(axis.max.map_or(UNLIMITED, |max| max as u64));
    }
    Ok(space)
}

pub(super) fn extents(space: &Space) -> Extents {
    if space.null { Extents::Null } else { Extents::from_sizes(&space.dims, &space.max) }
}

/// The lists have checked that the numbers fit.
fn phase(max_compact: u32, min_dense: u32) -> PhaseChange {
    PhaseChange { max_compact: max_compact as u16, min_dense: min_dense as u16 }
}

fn header_spec(track_times: bool, order: AttrCreationOrder, change: AttrPhaseChange) -> HeaderSpec {
    HeaderSpec {
        track_times,
        attribute_order: attr_order_in(order),
        attribute_phase: phase(change.max_compact, change.min_dense),
    }
}

fn attr_phase_change(header: HeaderSpec) -> AttrPhaseChange {
    let PhaseChange { max_compact, min_dense } = header.attribute_phase;
    AttrPhaseChange { max_compact: max_compact.into(), min_dense: min_dense.into() }
}

pub(super) fn group_spec(list: &group_create::Settings) -> GroupSpec {
    GroupSpec {
        header: header_spec(list.obj_track_times, list.attr_creation_order, list.attr_phase_change),
        info: GroupInfo {
            phase: phase(list.link_phase_change.max_compact, list.link_phase_change.min_dense),
            expected_links: list.est_link_info.count,
            expected_name_len: list.est_link_info.name_len,
        },
        link_order: link_order_in(list.link_creation_order),
        heap_hint: 0,
        stages: list.filters.iter().map(Step::to_stage).collect(),
    }
}

pub(super) fn group_settings(spec: &GroupSpec) -> group_create::Settings {
    let GroupInfo { phase, expected_links, expected_name_len } = spec.info;
    group_create::Settings {
        obj_track_times: spec.header.track_times,
        link_creation_order: link_order_out(spec.link_order),
        link_phase_change: LinkPhaseChange {
            max_compact: phase.max_compact.into(),
            min_dense: phase.min_dense.into(),
        },
        attr_phase_change: attr_phase_change(spec.header),
        attr_creation_order: attr_order_out(spec.header.attribute_order),
        est_link_info: LinkEstimate { count: expected_links, name_len: expected_name_len },
        filters: spec.stages.iter().map(Step::from_stage).collect(),
    }
}

pub(super) fn file_spec(list: &file_create::Settings) -> FileSpec {
    let base = SpaceInfo { page_len: list.file_space_page_size, ..SpaceInfo::default() };
    let space = match list.file_space_strategy {
        FileSpaceStrategy::FreeSpaceManager { paged, persist, threshold } => SpaceInfo {
            strategy: if paged { Strategy::Pages } else { Strategy::FreeLists },
            persist,
            threshold,
            ..base
        },
        FileSpaceStrategy::PageAggregation => SpaceInfo { strategy: Strategy::Blocks, ..base },
        FileSpaceStrategy::None => SpaceInfo { strategy: Strategy::EndOfFile, ..base },
    };
    let PhaseChangeInfo { max_list, min_btree } = list.shared_mesg_phase_change;
    let shared_index = |index: &SharedMessageIndex| SharedIndex {
        form: (max_list == 0).into(),
        types: index.message_types.bits() as u16,
        min_message_len: index.min_message_size,
        max_list: max_list as u16,
        min_tree: min_btree as u16,
        count: 0,
        records: Address::NONE,
        heap: Address::NONE,
    };
    FileSpec {
        sizes: Sizes { offset: list.sizes.sizeof_addr as u8, length: list.sizes.sizeof_size as u8 },
        fan_outs: FanOuts {
            chunk: list.istore_k as u16,
            group: list.sym_k.tree_rank as u16,
            symbol_leaf: list.sym_k.node_size as u16,
        },
        user_block: list.userblock,
        space,
        shared: list.shared_mesg_indexes.iter().map(shared_index).collect(),
        root: GroupSpec {
            header: header_spec(list.obj_track_times, list.attr_creation_order, list.attr_phase_change),
            link_order: link_order_in(list.link_creation_order),
            info: GroupInfo {
                phase: phase(list.link_phase_change.max_compact, list.link_phase_change.min_dense),
                ..GroupInfo::default()
            },
            ..GroupSpec::default()
        },
    }
}

pub(super) fn file_settings(spec: &FileSpec) -> file_create::Settings {
    let (root, defaults) = (group_settings(&spec.root), file_create::Settings::default());
    // Only 32 has no variant. The widest is the nearest to it.
    let width = |bytes: usize| bytes.try_into().unwrap_or(Sizeof::Bytes16);
    let SpaceInfo { strategy, persist, threshold, page_len, .. } = spec.space;
    let shared_index = |index: &SharedIndex| SharedMessageIndex {
        message_types: SharedMessageType::from_bits_truncate(index.types.into()),
        min_message_size: index.min_message_len,
    };
    file_create::Settings {
        userblock: spec.user_block,
        sizes: SizeofInfo {
            sizeof_addr: width(spec.sizes.offset()),
            sizeof_size: width(spec.sizes.length()),
        },
        sym_k: SymbolTableInfo {
            tree_rank: spec.fan_outs.group.into(),
            node_size: spec.fan_outs.symbol_leaf.into(),
        },
        istore_k: spec.fan_outs.chunk.into(),
        shared_mesg_phase_change: spec.shared.first().map_or(defaults.shared_mesg_phase_change, |index| {
            PhaseChangeInfo { max_list: index.max_list.into(), min_btree: index.min_tree.into() }
        }),
        shared_mesg_indexes: spec.shared.iter().map(shared_index).collect(),
        obj_track_times: root.obj_track_times,
        attr_phase_change: root.attr_phase_change,
        attr_creation_order: root.attr_creation_order,
        link_creation_order: root.link_creation_order,
        link_phase_change: root.link_phase_change,
        file_space_page_size: page_len,
        file_space_strategy: match strategy {
            Strategy::Blocks => FileSpaceStrategy::PageAggregation,
            Strategy::EndOfFile => FileSpaceStrategy::None,
            _ => {
                FileSpaceStrategy::FreeSpaceManager { paged: strategy == Strategy::Pages, persist, threshold }
            }
        },
    }
}

pub(super) fn access(list: &dataset_access::Settings, session: &Session) -> Access {
    let own_cache = list.chunk_cache.map(|cache| cache.nbytes).filter(|&bytes| bytes != usize::MAX);
    Access {
        cache_bytes: own_cache.unwrap_or(session.dataset_access.cache_bytes),
        external_prefix: list.efile_prefix.clone().into_bytes(),
        virtual_prefix: list.virtual_prefix.clone().into_bytes(),
        first_missing: list.virtual_view == VirtualView::FirstMissing,
        printf_gap: list.virtual_printf_gap as u64,
    }
}

fn layout_spec(list: &dataset_create::Settings) -> Result<LayoutSpec> {
    let piece = |file: &ListedFile| ExternalPiece {
        name: file.name.to_vec(),
        offset: file.offset as u64,
        len: if file.size == 0 { UNLIMITED } else { file.size as u64 },
    };
    let mapping =
        |Source { file, dataset, from, to }| mapping::Mapping { file, dataset, source: from.1, target: to.1 };
    Ok(match (list.layout, &list.chunk) {
        (Layout::Contiguous, _) if list.external.is_empty() => LayoutSpec::Contiguous,
        (Layout::Contiguous, _) => LayoutSpec::External(list.external.iter().map(piece).collect()),
        (layout, _) if !list.external.is_empty() => {
            return Err(invalid!("external storage cannot be {layout:?}"));
        }
        (Layout::Compact, _) => LayoutSpec::Compact,
        (Layout::Chunked, None) => return Err(invalid!("the chunked layout needs the shape of a chunk")),
        (Layout::Chunked, Some(shape)) => LayoutSpec::Chunked {
            dims: shape.iter().map(|&size| size as u64).collect(),
            raw_edges: list.chunk_opts.contains(ChunkOpts::DONT_FILTER_PARTIAL_CHUNKS),
        },
        (Layout::Virtual, _) => LayoutSpec::Virtual(
            list.virtual_map.iter().filter_map(Mapping::source).cloned().map(mapping).collect(),
        ),
    })
}

/// All but a fill value that is set, which has to be written into `file` first.
pub(super) fn dataset_spec(
    list: &dataset_create::Settings,
    datatype: &Datatype,
    extents: &Extents,
    file: &Arc<OpenFile>,
) -> Result<DatasetSpec> {
    let (ty, committed) = datatype.stored_in(file)?;
    let stages: Vec<_> = list.filters.iter().map(Step::to_stage).collect();
    let unwritable = stages.iter().any(|stage| !file.store.codecs().can_encode(stage.id));
    Ok(DatasetSpec {
        header: header_spec(list.obj_track_times, list.attr_creation_order, list.attr_phase_change),
        ty,
        committed,
        space: space(extents)?,
        layout: layout_spec(list)?,
        stages,
        keep_stages: unwritable && !list.filters.iter().any(Step::is_new),
        allocate: list.alloc_time.map(alloc_time_in),
        write_fill: fill_time_in(list.fill_time),
        fill: if list.fill_value == Fill::Undefined { FillValue::Undefined } else { FillValue::Zero },
    })
}

pub(super) fn layout(spec: &LayoutSpec) -> Layout {
    match spec {
        LayoutSpec::Compact => Layout::Compact,
        LayoutSpec::Contiguous | LayoutSpec::External(_) => Layout::Contiguous,
        LayoutSpec::Chunked { .. } => Layout::Chunked,
        LayoutSpec::Virtual(_) => Layout::Virtual,
    }
}

/// All but the fill value.
pub(super) fn dataset_settings(spec: DatasetSpec) -> dataset_create::Settings {
    let mut list = dataset_create::Settings {
        fill_time: fill_time_out(spec.write_fill),
        layout: layout(&spec.layout),
        obj_track_times: spec.header.track_times,
        attr_phase_change: attr_phase_change(spec.header),
        attr_creation_order: attr_order_out(spec.header.attribute_order),
        alloc_time: spec.allocate.map(alloc_time_out),
        filters: spec.stages.iter().map(Step::from_stage).collect(),
        ..Default::default()
    };
    let file = |ExternalPiece { name, offset, len }| ListedFile {
        name: name.into(),
        is_trusted: false,
        offset: index(offset),
        size: if len == UNLIMITED { 0 } else { index(len) },
    };
    // A file does not store its sources' shapes. As in libhdf5, each is the least that holds its selection.
    let source = |mapping::Mapping { file, dataset, source, target }| {
        let last = source.bounds(&[]).map_or_else(Vec::new, |(_, last)| last);
        let dims: Vec<_> = last.iter().map(|last| last.wrapping_add(1)).collect();
        let limits: Vec<_> = last.iter().map(|last| last.saturating_add(1)).collect();
        let (from, to) = ((Extents::from_sizes(&dims, &limits), source), (extents(&spec.space), target));
        Mapping::Resolved(Box::new(Source { file, dataset, from, to }))
    };
    match spec.layout {
        LayoutSpec::External(pieces) => list.external = pieces.into_iter().map(file).collect(),
        LayoutSpec::Chunked { dims, raw_edges } => {
            list.chunk = Some(dims.into_iter().map(index).collect());
            list.chunk_opts.set(ChunkOpts::DONT_FILTER_PARTIAL_CHUNKS, raw_edges);
        }
        LayoutSpec::Virtual(mappings) => list.virtual_map = mappings.into_iter().map(source).collect(),
        LayoutSpec::Compact | LayoutSpec::Contiguous => {}
    }
    list
}
