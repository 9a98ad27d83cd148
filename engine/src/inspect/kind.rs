//! The kinds of region.

use crate::store;

named! {
    /// What a [`Region`](super::Region) holds.
    Kind {
        /// The superblock.
        Superblock = "superblock",
        /// The driver information block of superblock versions 0 and 1.
        DriverInfo = "driver-info",
        /// Structures that libhdf5 saved together in place of their own addresses.
        CacheImage = "cache-image",
        /// The first chunk of an object header.
        ObjectHeader = "object-header",
        /// A later chunk of an object header.
        HeaderContinuation = "header-continuation",
        /// A node of a group's version 1 B-tree.
        BTree1Group = "btree1-group",
        /// A node of a dataset's version 1 B-tree.
        BTree1Chunks = "btree1-chunks",
        /// A symbol table node.
        SymbolNode = "symbol-node",
        /// The header of a local heap.
        LocalHeapHeader = "local-heap-header",
        /// The names in a local heap.
        LocalHeapData = "local-heap-data",
        /// A global heap collection.
        GlobalHeap = "global-heap",
        /// The header of a version 2 B-tree.
        BTree2Header = "btree2-header",
        /// An internal node of a version 2 B-tree.
        BTree2Internal = "btree2-internal",
        /// A leaf of a version 2 B-tree.
        BTree2Leaf = "btree2-leaf",
        /// The header of a fractal heap.
        FractalHeapHeader = "fractal-heap-header",
        /// A direct block of a fractal heap.
        FractalHeapDirect = "fractal-heap-direct",
        /// An indirect block of a fractal heap.
        FractalHeapIndirect = "fractal-heap-indirect",
        /// An object of a fractal heap that is too long for a direct block.
        FractalHeapHuge = "fractal-heap-huge",
        /// The header of a free-space manager, of the file or of a fractal heap.
        FreeSpaceHeader = "free-space-header",
        /// The section list of a free-space manager.
        FreeSpaceList = "free-space-list",
        /// The table of shared message indexes.
        SharedTable = "shared-table",
        /// A shared message index in list form.
        SharedList = "shared-list",
        /// The header of an extensible array.
        ExtensibleHeader = "extensible-array-header",
        /// The index block of an extensible array.
        ExtensibleIndex = "extensible-array-index",
        /// A super block of an extensible array.
        ExtensibleSuper = "extensible-array-super",
        /// A data block of an extensible array, without its pages.
        ExtensibleData = "extensible-array-data",
        /// A page of an extensible array's data block.
        ExtensiblePage = "extensible-array-page",
        /// The header of a fixed array.
        FixedHeader = "fixed-array-header",
        /// The data block of a fixed array, without its pages.
        FixedData = "fixed-array-data",
        /// A page of a fixed array's data block.
        FixedPage = "fixed-array-page",
        /// The elements of a contiguous dataset.
        Contiguous = "contiguous",
        /// One chunk.
        Chunk = "chunk",
        /// All chunks of a dataset with an implicit index, end to end.
        ImplicitChunks = "implicit-chunks",
        /// The bytes before the superblock.
        UserBlock = "user-block",
        /// Space that a structure owns and has not written, such as the unused pages of an array.
        Reserved = "reserved",
        /// Space that a free-space manager of the file lists.
        Free = "free",
        /// Bytes that nothing refers to: padding, free space that the file does not record, or what damage
        /// has cut off.
        Gap = "gap",
        /// Bytes past the end that the superblock records.
        Trailing = "trailing",
    }
}

impl Kind {
    /// Whether it is one of the format's own structures, rather than elements or unused space.
    pub fn is_metadata(self) -> bool {
        self < Self::Contiguous
    }

    /// Whether it holds a dataset's elements.
    pub fn is_raw_data(self) -> bool {
        matches!(self, Self::Contiguous | Self::Chunk | Self::ImplicitChunks)
    }

    /// The bytes that every structure of the kind starts with, unless it is of a version without them.
    pub(super) fn signature(self) -> &'static [u8] {
        match self {
            Self::CacheImage => b"MDCI",
            Self::HeaderContinuation => b"OCHK",
            Self::BTree2Header => b"BTHD",
            Self::BTree2Internal => b"BTIN",
            Self::BTree2Leaf => b"BTLF",
            Self::FractalHeapDirect => b"FHDB",
            Self::FractalHeapIndirect => b"FHIB",
            Self::FreeSpaceHeader => b"FSHD",
            Self::FreeSpaceList => b"FSSE",
            Self::SharedTable => b"SMTB",
            Self::SharedList => b"SMLI",
            Self::ExtensibleHeader => b"EAHD",
            Self::ExtensibleIndex => b"EAIB",
            Self::ExtensibleSuper => b"EASB",
            Self::ExtensibleData => b"EADB",
            Self::FixedHeader => b"FAHD",
            Self::FixedData => b"FADB",
            // The others have none, or no checksum, or no known length until it has been seen.
            _ => b"",
        }
    }

    pub(super) fn of_array_block(kind: store::Kind) -> Self {
        match kind {
            store::Kind::ExtensibleIndex => Self::ExtensibleIndex,
            store::Kind::ExtensibleSuper => Self::ExtensibleSuper,
            store::Kind::ExtensibleData => Self::ExtensibleData,
            store::Kind::ExtensiblePage => Self::ExtensiblePage,
            store::Kind::FixedPage => Self::FixedPage,
            _ => Self::FixedData,
        }
    }
}
