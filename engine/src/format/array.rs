//! The headers of fixed and extensible arrays. Their other blocks are plain [`Block`](super::Block)s.
//! Specification: VII.C and VII.D.

use binrw::{BinRead, BinWrite};

use super::structure::fixed_structure;
use super::{Address, Length, Sizes};

#[derive(Clone, Copy, Debug, BinRead, BinWrite)]
#[brw(magic = b"FAHD\0", import(sizes: Sizes))]
pub(crate) struct FixedArrayHeader {
    /// 1 for filtered chunks, else 0.
    pub client: u8,
    pub element_len: u8,
    #[br(assert(page_bits < 32, "pages of 2^{page_bits} elements are impossible"))]
    pub page_bits: u8,
    #[brw(args(sizes))]
    pub count: Length,
    #[brw(args(sizes))]
    pub block: Address,
}

fixed_structure!(FixedArrayHeader, Last, bytes: 12, addresses: 1, lengths: 1);

/// How an extensible array grows, in the order of the layout message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Growth {
    pub count_bits: u8,
    pub inline_elements: u8,
    pub min_pointers: u8,
    pub min_elements: u8,
    pub page_bits: u8,
}

impl Growth {
    pub const DEFAULT: Self =
        Self { count_bits: 32, inline_elements: 4, min_pointers: 4, min_elements: 16, page_bits: 10 };
}

#[derive(Clone, Copy, Debug, BinRead, BinWrite)]
#[brw(magic = b"EAHD\0", import(sizes: Sizes))]
#[br(assert(
    min_elements.is_power_of_two() && min_pointers.is_power_of_two() && page_bits < 32 && count_bits < 63
        && u32::from(count_bits) + 1 >= min_elements.ilog2() + 2 * min_pointers.ilog2(),
    "its parameters are impossible"
))]
pub(crate) struct ExtensibleArrayHeader {
    /// 1 for filtered chunks, else 0.
    pub client: u8,
    pub element_len: u8,
    pub count_bits: u8,
    pub inline_elements: u8,
    pub min_elements: u8,
    pub min_pointers: u8,
    pub page_bits: u8,
    #[brw(args(sizes))]
    pub super_blocks: Length,
    #[brw(args(sizes))]
    pub super_block_bytes: Length,
    #[brw(args(sizes))]
    pub data_blocks: Length,
    #[brw(args(sizes))]
    pub data_block_bytes: Length,
    /// One more than the highest index that was ever set.
    #[brw(args(sizes))]
    pub used: Length,
    /// How many elements have space.
    #[brw(args(sizes))]
    pub realized: Length,
    #[brw(args(sizes))]
    pub index_block: Address,
}

fixed_structure!(ExtensibleArrayHeader, Last, bytes: 16, addresses: 1, lengths: 6);
