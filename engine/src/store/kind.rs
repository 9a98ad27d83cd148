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

/// What is known of each kind, by id.
pub(super) struct Traits {
    pub name: &'static str,
    pub flavor: Flavor,
    /// A commit writes lower heights first, so that children reach the file before their parents.
    pub height: u8,
}

const fn traits(name: &'static str, flavor: Flavor, height: u8) -> Traits {
    Traits { name, flavor, height }
}

pub(super) const TRAITS: [Traits; 27] = [
    traits("v1 B-tree", Flavor::BTree, 4),
    traits("Symbol table node", Flavor::BTree, 3),
    traits("local heap prefix", Flavor::LHeap, 2),
    traits("local heap datablock", Flavor::LHeap, 1),
    traits("global heap", Flavor::GHeap, 0),
    traits("object header", Flavor::OHdr, 8),
    traits("object header continuation chunk", Flavor::OHdr, 7),
    traits("v2 B-tree header", Flavor::BTree, 6),
    traits("v2 B-tree internal node", Flavor::BTree, 5),
    traits("v2 B-tree leaf node", Flavor::BTree, 4),
    traits("fractal heap header", Flavor::OHdr, 3),
    traits("fractal heap direct block", Flavor::LHeap, 1),
    traits("fractal heap indirect block", Flavor::OHdr, 2),
    traits("Free Space Header", Flavor::OHdr, 2),
    traits("Free Space Section Info", Flavor::LHeap, 1),
    traits("shared message table", Flavor::OHdr, 7),
    traits("shared message list", Flavor::OHdr, 4),
    traits("Extensible Array Header", Flavor::OHdr, 6),
    traits("Extensible Array Index Block", Flavor::OHdr, 5),
    traits("Extensible Array Super Block", Flavor::BTree, 4),
    traits("Extensible Array Data Block", Flavor::LHeap, 3),
    traits("Extensible Array Data Block Page", Flavor::LHeap, 2),
    traits("Fixed-array Header", Flavor::OHdr, 6),
    traits("Fixed Array Data Block", Flavor::LHeap, 3),
    traits("Fixed Array Data Block Page", Flavor::LHeap, 2),
    traits("Superblock", Flavor::Super, 9),
    traits("Driver info block", Flavor::Super, 0),
];

impl Kind {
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
