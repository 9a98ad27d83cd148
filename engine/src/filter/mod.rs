//! Filters: the transformations that a chunk's bytes go through on their way to the file.

#[cfg(any(feature = "blosc-codec", feature = "bitshuffle"))]
mod bit_planes;
mod bits;
#[cfg(feature = "bitshuffle")]
mod bitshuffle;
#[cfg(feature = "lz4")]
mod blocks;
#[cfg(feature = "blosc-codec")]
mod blosc;
#[cfg(feature = "blosc2")]
mod blosc2;
mod buffer;
#[cfg(feature = "bzip2")]
mod bzip2;
mod chain;
mod codec;
#[cfg(feature = "deflate")]
mod deflate;
mod fletcher32;
#[cfg(feature = "lz4")]
mod lz4;
#[cfg(feature = "blosc-codec")]
mod lz4hc;
#[cfg(any(feature = "lzf-codec", feature = "blosc-codec"))]
mod lz77;
#[cfg(feature = "lzf-codec")]
mod lzf;
#[cfg(feature = "lzo")]
mod lzo;
mod nbit;
mod quantize;
mod registry;
#[cfg(any(feature = "deflate", feature = "zstd"))]
mod sample;
mod scale_offset;
mod shuffle;
#[cfg(any(feature = "deflate", feature = "lz4"))]
mod spread;
mod szip;
#[cfg(test)]
mod tests;
mod transpose;
#[cfg(feature = "zstd")]
mod vbz;
#[cfg(feature = "zfp-codec")]
mod zfp;
#[cfg(feature = "zstd")]
mod zstd;

pub(crate) use buffer::{recycle, spare};
pub(crate) use chain::{Chain, prepare};
pub use codec::{ChunkInfo, Codec, CodecSource, Decoded, ElementClass, Encoded};
pub(crate) use registry::Registry;
pub use registry::built_in;
pub(crate) use transpose::some_elements;

/// Whether this build can read chunks with a filter without anyone registering it.
pub(crate) fn is_built_in(id: u16) -> bool {
    built_in(id).is_some()
}
