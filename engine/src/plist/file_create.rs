//! What is fixed when a file is created.

pub use super::common::{AttrCreationOrder, AttrPhaseChange, LinkCreationOrder};
pub use super::group_create::LinkPhaseChange;
use crate::{Error, Result};

/// The width of a file's addresses or lengths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sizeof {
    /// Two bytes.
    Bytes2 = 2,
    /// Four bytes.
    Bytes4 = 4,
    /// Eight bytes.
    #[default]
    Bytes8 = 8,
    /// Sixteen bytes.
    Bytes16 = 16,
}

impl From<Sizeof> for usize {
    fn from(width: Sizeof) -> Self {
        width as Self
    }
}

impl TryFrom<usize> for Sizeof {
    type Error = Error;

    fn try_from(bytes: usize) -> Result<Self> {
        let mut widths = [Self::Bytes2, Self::Bytes4, Self::Bytes8, Self::Bytes16].into_iter();
        widths
            .find(|&width| width as usize == bytes)
            .ok_or_else(|| rejected!("addresses and lengths are 2, 4, 8 or 16 bytes wide, not {bytes}"))
    }
}

/// The widths of a file's addresses and lengths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SizeofInfo {
    /// The width of addresses, which bounds the file's size.
    pub sizeof_addr: Sizeof,
    /// The width of lengths, which bounds sizes and counts.
    pub sizeof_size: Sizeof,
}

/// The fan-out of groups in the earliest format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SymbolTableInfo {
    /// Half the number of children of a B-tree node.
    pub tree_rank: u32,
    /// Half the number of links in a leaf.
    pub node_size: u32,
}

/// When an index of shared messages changes between a list and a B-tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PhaseChangeInfo {
    /// The most messages in a list.
    pub max_list: u32,
    /// The fewest messages in a B-tree.
    pub min_btree: u32,
}

bitflags::bitflags! {
    /// The kinds of header message that a file can store once for all objects.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct SharedMessageType: u32 {
        /// No kind.
        const NONE = 0;
        /// Dataspaces.
        const SIMPLE_DATASPACE = 1 << 1;
        /// Datatypes.
        const DATATYPE = 1 << 3;
        /// Fill values.
        const FILL_VALUE = 1 << 5;
        /// Filter pipelines.
        const FILTER_PIPELINE = 1 << 11;
        /// Attributes.
        const ATTRIBUTE = 1 << 12;
        /// All five.
        const ALL = 0x182a;
    }
}

/// One index of shared messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SharedMessageIndex {
    /// The kinds that it holds. A kind can be in only one index.
    pub message_types: SharedMessageType,
    /// Messages of fewer bytes are not shared.
    pub min_message_size: u32,
}

/// How a file finds space for new structures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileSpaceStrategy {
    /// Freed space is tracked and used again.
    FreeSpaceManager {
        /// Whether small pieces are gathered in pages, and large ones start on a page.
        paged: bool,
        /// Whether free space is remembered after the file is closed.
        persist: bool,
        /// Free pieces of fewer bytes are not tracked.
        threshold: u64,
    },
    /// Small pieces are cut from larger blocks, and freed space is not tracked.
    PageAggregation,
    /// Everything goes at the end of the file.
    None,
}

impl Default for FileSpaceStrategy {
    fn default() -> Self {
        Self::FreeSpaceManager { paged: false, persist: false, threshold: 1 }
    }
}

const DEFAULT_SYM_K: SymbolTableInfo = SymbolTableInfo { tree_rank: 16, node_size: 4 };

property_list! {
    /// What is fixed when a file is created, and how its root group is made.
    FileCreate, FileCreateBuilder, class FileCreate;
    plain {
        /// Leaves this many bytes in front of the HDF5 data: 0, or a power of two from 512.
        userblock / get_userblock: u64 = 0, |size: u64| size;
        /// The widths of addresses and lengths. Both are 8 by default.
        sizes / get_sizes: SizeofInfo = SizeofInfo::default(), |sizes: SizeofInfo| sizes;
        /// The fan-out of groups in the earliest format, each below 32,768. Zero means the default, 16 and 4.
        sym_k / get_sym_k: SymbolTableInfo = DEFAULT_SYM_K,
            |tree_rank: u32, node_size: u32| SymbolTableInfo { tree_rank, node_size };
        /// Half the fan-out of version 1 B-trees of chunks, from 1 to 32,767. The default is 32.
        istore_k / get_istore_k: u32 = 32, |ik: u32| ik;
        /// When an index of shared messages changes form. Both are at most 5,000; the defaults are 50 and 40.
        shared_mesg_phase_change / get_shared_mesg_phase_change: PhaseChangeInfo =
            PhaseChangeInfo { max_list: 50, min_btree: 40 },
            |max_list: u32, min_btree: u32| PhaseChangeInfo { max_list, min_btree };
        /// Up to eight indexes of shared messages. There are none by default.
        shared_mesg_indexes / get_shared_mesg_indexes: Vec<SharedMessageIndex> = Vec::new(),
            |indexes: &[SharedMessageIndex]| indexes.to_vec();
        /// Whether the root group records when it was made and changed. On by default.
        obj_track_times / get_obj_track_times: bool = true, |track_times: bool| track_times;
        /// When the root group's attributes leave and return to its header.
        attr_phase_change / get_attr_phase_change: AttrPhaseChange = AttrPhaseChange::default(),
            |max_compact: u32, min_dense: u32| AttrPhaseChange { max_compact, min_dense };
        /// Whether the root group keeps the order in which its attributes are made.
        attr_creation_order / get_attr_creation_order: AttrCreationOrder = AttrCreationOrder::Untracked,
            |attr_creation_order: AttrCreationOrder| attr_creation_order;
        /// Whether the root group keeps the order in which its links are made.
        link_creation_order / get_link_creation_order: LinkCreationOrder = LinkCreationOrder::Untracked,
            |link_creation_order: LinkCreationOrder| link_creation_order;
        /// When the root group's links leave and return to its header.
        link_phase_change / get_link_phase_change: LinkPhaseChange = LinkPhaseChange::default(),
            |link_phase_change: LinkPhaseChange| link_phase_change;
        /// The page size of a paged file, from 512 bytes to 1 GiB. The default is 4,096.
        file_space_page_size / get_file_space_page_size: u64 = 4096, |fsp_size: u64| fsp_size;
        /// How space is found and reused.
        file_space_strategy / get_file_space_strategy: FileSpaceStrategy = FileSpaceStrategy::default(),
            |strategy: FileSpaceStrategy| strategy;
    }
}

impl Settings {
    fn check(&mut self) -> Result<()> {
        let (userblock, page) = (self.userblock, self.file_space_page_size);
        require!(
            userblock == 0 || (userblock >= 512 && userblock.is_power_of_two()),
            "a user block is empty or a power of two from 512 bytes, not {userblock}"
        );
        require!((512..=1 << 30).contains(&page), "a page is from 512 bytes to 1 GiB, not {page}");

        let or = |given: u32, default: u32| if given == 0 { default } else { given };
        self.sym_k.tree_rank = or(self.sym_k.tree_rank, DEFAULT_SYM_K.tree_rank);
        self.sym_k.node_size = or(self.sym_k.node_size, DEFAULT_SYM_K.node_size);
        for k in [self.sym_k.tree_rank, self.sym_k.node_size, self.istore_k] {
            require!((1..32768).contains(&k), "a B-tree's K is from 1 to 32767, not {k}");
        }
        self.check_sharing()?;
        self.link_phase_change.check()?;
        self.attr_phase_change.check()
    }

    fn check_sharing(&mut self) -> Result<()> {
        let PhaseChangeInfo { max_list, min_btree } = self.shared_mesg_phase_change;
        require!(
            max_list.max(min_btree) <= 5000 && min_btree <= max_list + 1,
            "shared messages need min_btree ({min_btree}) <= max_list ({max_list}) + 1, and both at most 5000"
        );
        if max_list == 0 {
            self.shared_mesg_phase_change.min_btree = 0;
        }
        let count = self.shared_mesg_indexes.len();
        require!(count <= 8, "a file has at most 8 indexes of shared messages, not {count}");
        for SharedMessageIndex { message_types, .. } in &self.shared_mesg_indexes {
            require!(SharedMessageType::ALL.contains(*message_types), "{message_types:?} cannot be shared");
        }
        Ok(())
    }
}
