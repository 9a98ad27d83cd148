//! An HDF5 storage engine in pure Rust that shows what it is doing.

#[macro_use]
mod error;

mod api;
mod filter;
mod format;
mod selection;

pub use api::object::{IdType, Object};
pub use error::{
    Error, ErrorFrame, ErrorStack, ExpandedErrorStack, MajorErrorCode, MinorErrorCode, Result, silence_errors,
};
pub use selection::{
    Block, Dataspace, Dimension, Extent, Extents, Hyperslab, Ix, Selection, SimpleExtents, SliceOrIndex,
};
