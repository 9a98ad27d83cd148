//! What an access is for.

/// The class of structure that some bytes belong to: libhdf5's `H5FD_mem_t`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Flavor {
    /// Not known, or several at once.
    #[default]
    Default,
    /// The superblock and the driver information block.
    Super,
    /// B-tree nodes.
    BTree,
    /// The elements of datasets.
    Draw,
    /// Global heap collections.
    GHeap,
    /// Local heaps, and the data blocks of other structures.
    LHeap,
    /// Object headers, and the headers of other structures.
    OHdr,
}

impl Flavor {
    /// Every flavor, in the order of libhdf5's numbers.
    pub const ALL: [Self; 7] =
        [Self::Default, Self::Super, Self::BTree, Self::Draw, Self::GHeap, Self::LHeap, Self::OHdr];

    /// The name that libhdf5 prints, such as `H5FD_MEM_DRAW`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Default => "H5FD_MEM_DEFAULT",
            Self::Super => "H5FD_MEM_SUPER",
            Self::BTree => "H5FD_MEM_BTREE",
            Self::Draw => "H5FD_MEM_DRAW",
            Self::GHeap => "H5FD_MEM_GHEAP",
            Self::LHeap => "H5FD_MEM_LHEAP",
            Self::OHdr => "H5FD_MEM_OHDR",
        }
    }
}

/// Why an access happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// The program asked for these elements.
    UserData,
    /// Part of a larger unit changes, so the whole of it is read or written.
    ReadModifyWrite,
    /// New space receives the fill value.
    Fill,
    /// A cache did not hold the bytes.
    CacheMiss,
    /// A cache needs room.
    Eviction,
    /// The file is being flushed or closed.
    Flush,
    /// A commit's redo record is being written, read or invalidated.
    Redo,
    /// The file is being opened.
    Open,
}

impl Cause {
    /// The name in logs, such as `cache_miss`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::UserData => "user_data",
            Self::ReadModifyWrite => "read_modify_write",
            Self::Fill => "fill",
            Self::CacheMiss => "cache_miss",
            Self::Eviction => "eviction",
            Self::Flush => "flush",
            Self::Redo => "redo",
            Self::Open => "open",
        }
    }
}

/// What a driver is told about a read or a write, besides its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Label {
    /// The class of structure.
    pub flavor: Flavor,
    /// The address of the header of the object that owns the bytes, if one does.
    pub object: Option<u64>,
    /// Why the access happens.
    pub cause: Cause,
}

impl Label {
    /// Makes a label.
    pub const fn new(flavor: Flavor, object: Option<u64>, cause: Cause) -> Self {
        Self { flavor, object, cause }
    }
}
