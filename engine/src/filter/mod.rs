//! Filters: the transformations that a chunk's bytes go through on their way to the file.

mod buffer;
mod chain;
mod codec;
#[cfg(feature = "deflate")]
mod deflate;
mod fletcher32;
mod registry;
mod shuffle;

pub(crate) use buffer::recycle;
pub(crate) use chain::{Chain, prepare};
pub use codec::{ChunkInfo, Codec, Decoded, ElementClass, Encoded};
pub(crate) use registry::Registry;

/// Whether this build can read chunks with a filter without anyone registering it.
pub(crate) fn is_built_in(id: u16) -> bool {
    Registry::default().is_available(id)
}
