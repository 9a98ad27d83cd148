//! The kinds of cached structure, with libhdf5's ids and names so that cache logs compare.

use h5glass_vfd::Flavor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    BTree1 = 0,
    SymbolNode,
    LocalHeapHeader,
    LocalHeapData,
    GlobalHeap,
    ObjectHeader,
    HeaderContinuation,
    BTree2Header,
    BTree2Internal,
    BTree2Leaf,
    FractalHeapHeader,
    FractalHeapDirect,
    FractalHeapIndirect,
    FreeSpaceHeader,
    FreeSpaceList,
    SharedTable,
    SharedList,
    ExtensibleHeader,
    ExtensibleIndex,
    ExtensibleSuper,
    ExtensibleData,
    ExtensiblePage,
    FixedHeader,
    FixedData,
    FixedPage,
    Superblock,
    DriverInfo,
}

/// What some bytes are that wait for a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    Structure(Kind),
    /// Elements that make sense only together with metadata.
    Elements,
    /// Plain numbers in a chunk that reaches past its dataset's committed shape.
    Appended,
    /// From a cache image or a redo record.
    Unknown,
}

impl Content {
    /// A commit writes lower heights first, so that children reach the file before their parents. A symbol node
    /// follows its parent, whose key must cover a name before that is listed.
    pub fn height(self) -> u8 {
        match self {
            Self::Structure(kind) => TRAITS[kind as usize].height,
            // They follow the global heap, which they may point into, and precede the indexes.
            Self::Elements | Self::Appended => 1,
            Self::Unknown => 0,
        }
    }

    /// Whether adding to it needs no change to another structure at the same moment.
    pub fn stands_alone(self) -> bool {
        use Kind::*;
        let Self::Structure(kind) = self else { return self != Self::Unknown };
        !matches!(
            kind,
            BTree2Internal
                | BTree2Leaf
                | FractalHeapIndirect
                | FreeSpaceList
                | SharedTable
                | SharedList
                | DriverInfo
        )
    }
}

/// What is known of each kind, by id.
struct Traits {
    kind: Kind,
    name: &'static str,
    flavor: Flavor,
    height: u8,
}

const fn traits(kind: Kind, name: &'static str, flavor: Flavor, height: u8) -> Traits {
    Traits { kind, name, flavor, height }
}

const TRAITS: [Traits; 27] = [
    traits(Kind::BTree1, "v1 B-tree", Flavor::BTree, 4),
    traits(Kind::SymbolNode, "Symbol table node", Flavor::BTree, 5),
    traits(Kind::LocalHeapHeader, "local heap prefix", Flavor::LHeap, 2),
    traits(Kind::LocalHeapData, "local heap datablock", Flavor::LHeap, 1),
    traits(Kind::GlobalHeap, "global heap", Flavor::GHeap, 0),
    traits(Kind::ObjectHeader, "object header", Flavor::OHdr, 8),
    traits(Kind::HeaderContinuation, "object header continuation chunk", Flavor::OHdr, 7),
    traits(Kind::BTree2Header, "v2 B-tree header", Flavor::BTree, 6),
    traits(Kind::BTree2Internal, "v2 B-tree internal node", Flavor::BTree, 5),
    traits(Kind::BTree2Leaf, "v2 B-tree leaf node", Flavor::BTree, 4),
    traits(Kind::FractalHeapHeader, "fractal heap header", Flavor::OHdr, 3),
    traits(Kind::FractalHeapDirect, "fractal heap direct block", Flavor::LHeap, 1),
    traits(Kind::FractalHeapIndirect, "fractal heap indirect block", Flavor::OHdr, 2),
    traits(Kind::FreeSpaceHeader, "Free Space Header", Flavor::OHdr, 2),
    traits(Kind::FreeSpaceList, "Free Space Section Info", Flavor::LHeap, 1),
    traits(Kind::SharedTable, "shared message table", Flavor::OHdr, 7),
    traits(Kind::SharedList, "shared message list", Flavor::OHdr, 4),
    traits(Kind::ExtensibleHeader, "Extensible Array Header", Flavor::OHdr, 6),
    traits(Kind::ExtensibleIndex, "Extensible Array Index Block", Flavor::OHdr, 5),
    traits(Kind::ExtensibleSuper, "Extensible Array Super Block", Flavor::BTree, 4),
    traits(Kind::ExtensibleData, "Extensible Array Data Block", Flavor::LHeap, 3),
    traits(Kind::ExtensiblePage, "Extensible Array Data Block Page", Flavor::LHeap, 2),
    traits(Kind::FixedHeader, "Fixed-array Header", Flavor::OHdr, 6),
    traits(Kind::FixedData, "Fixed Array Data Block", Flavor::LHeap, 3),
    traits(Kind::FixedPage, "Fixed Array Data Block Page", Flavor::LHeap, 2),
    traits(Kind::Superblock, "Superblock", Flavor::Super, 9),
    traits(Kind::DriverInfo, "Driver info block", Flavor::Super, 0),
];

impl Kind {
    pub(super) fn of_cache(kind: h5glass_cache::Kind) -> Self {
        TRAITS[usize::from(kind.id())].kind
    }

    #[inline]
    pub fn name(self) -> &'static str {
        TRAITS[self as usize].name
    }

    #[inline]
    pub fn flavor(self) -> Flavor {
        TRAITS[self as usize].flavor
    }

    #[inline]
    pub(super) fn for_cache(self) -> h5glass_cache::Kind {
        h5glass_cache::Kind::new(self as u8, self.name())
    }
}
