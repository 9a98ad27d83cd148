//! Bytes to structs and back, one file per structure of the specification. No I/O happens here.
//!
//! Each file names its sections of the "HDF5 File Format Specification Version 4.0", as they are numbered in
//! `doxygen/dox/H5.format.4.0.dox` at commit 1c3eadc of HDFGroup/hdf5.

#![forbid(unsafe_code)]

pub(crate) mod array;
pub(crate) mod attribute;
mod block;
pub(crate) mod btree1;
pub(crate) mod btree2;
mod bytes;
pub(crate) mod cache_image;
mod checksum;
pub(crate) mod dataspace;
pub(crate) mod datatype;
pub(crate) mod external;
pub(crate) mod fill;
pub(crate) mod fractal_heap;
pub(crate) mod free_space;
pub(crate) mod global_heap;
pub(crate) mod header;
pub(crate) mod layout;
pub(crate) mod link;
pub(crate) mod local_heap;
pub(crate) mod mapping;
pub(crate) mod message;
pub(crate) mod message_list;
pub(crate) mod pipeline;
pub(crate) mod redo;
pub(crate) mod reference;
mod release;
mod scalar;
pub(crate) mod selection;
pub(crate) mod shared_table;
pub(crate) mod space_note;
mod structure;
pub(crate) mod superblock;
pub(crate) mod symbol_table;
#[cfg(test)]
mod tests;
pub(crate) mod trailer;

pub(crate) use block::{Block, BlockShape};
pub(crate) use bytes::{Decoder, Encoder, uint, width_of};
pub(crate) use checksum::{Seal, lookup3};
pub(crate) use dataspace::{Dims, Space};
pub(crate) use datatype::Type;
pub(crate) use release::{Bounds, Release};
pub(crate) use scalar::{Address, HeapId, Length, Sizes};
pub use selection::Axis;
pub(crate) use selection::{Region, UNLIMITED};
pub(crate) use structure::{Structure, emit, parse, to_bytes};
