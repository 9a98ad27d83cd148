//! The external data files message. Specification: IV.A.2.h.

use binrw::binrw;

use super::{Address, Length, Sizes};

#[binrw]
#[derive(Clone, Debug)]
#[brw(magic = 1u8, import(sizes: Sizes))]
pub(crate) struct ExternalFiles {
    #[brw(pad_before = 3)]
    #[bw(calc = slots.len() as u16)]
    _allocated: u16,
    #[bw(calc = slots.len() as u16)]
    used: u16,
    /// The local heap that holds the names.
    #[brw(args(sizes))]
    pub heap: Address,
    #[br(args { count: used.into(), inner: (sizes,) })]
    #[bw(args(sizes))]
    pub slots: Vec<ExternalSlot>,
}

#[binrw]
#[derive(Clone, Copy, Debug)]
#[brw(import(sizes: Sizes))]
pub(crate) struct ExternalSlot {
    #[brw(args(sizes))]
    pub name: Length,
    #[brw(args(sizes))]
    pub offset: Length,
    #[brw(args(sizes))]
    pub len: Length,
}
