//! The header of a local heap. Specification: III.D.

use binrw::{BinRead, BinWrite};

use super::structure::fixed_structure;
use super::{Address, Length, Sizes};

/// Ends the list of free blocks. No block can start here, since all are 8-aligned.
pub(crate) const END_OF_FREE_LIST: u64 = 1;

#[derive(Clone, Copy, Debug, BinRead, BinWrite)]
#[brw(magic = b"HEAP\0", import(sizes: Sizes))]
pub(crate) struct LocalHeapHeader {
    #[brw(pad_before = 3, args(sizes))]
    pub len: Length,
    #[brw(args(sizes))]
    pub first_free: Length,
    #[brw(args(sizes))]
    pub data: Address,
}

fixed_structure!(LocalHeapHeader, None, bytes: 8, addresses: 1, lengths: 2);
