//! An HDF5 storage engine in pure Rust that shows what it is doing.

// The derive macro names this crate from inside it too.
extern crate self as h5glass;

#[macro_use]
mod error;

mod api;
mod data;
mod file;
mod filter;
mod format;
mod heap;
mod index;
mod object;
pub mod plist;
mod selection;
mod store;
pub mod types;

pub use api::datatype::{self, Conversion, Datatype};
pub use api::object::{IdType, Object};
pub use api::values;
pub use error::{
    Error, ErrorFrame, ErrorStack, ExpandedErrorStack, MajorErrorCode, MinorErrorCode, Result, silence_errors,
};
pub use h5glass_derive::H5Type;
pub use selection::{
    Block, Dataspace, Dimension, Extent, Extents, Hyperslab, Ix, Selection, SimpleExtents, SliceOrIndex,
};
pub use types::H5Type;

/// Filters: naming them, and writing your own.
pub mod filters {
    pub use crate::filter::{ChunkInfo, Codec, Decoded, ElementClass, Encoded};
    pub use crate::plist::filters::*;
}
