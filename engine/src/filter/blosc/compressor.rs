//! The compressors inside Blosc.

use crate::Result;
use crate::filter::buffer::grow;
use crate::filter::lz77::{self, Dialect};
use crate::filter::{deflate, lz4, lz4hc, zstd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::filter) enum Compressor {
    BloscLz,
    Lz4,
    /// A slower way to write the format of LZ4.
    Lz4Hc,
    Snappy,
    Zlib,
    Zstd,
}

impl Compressor {
    pub fn from_header(format: u8) -> Result<Self> {
        let known = [Self::BloscLz, Self::Lz4, Self::Snappy, Self::Zlib, Self::Zstd].get(usize::from(format));
        known.copied().ok_or_else(|| unsupported!("the chunk needs a Blosc codec plugin"))
    }

    /// The number of its format in the header of a chunk.
    pub fn format(self) -> u8 {
        self as u8 - u8::from(self as u8 >= Self::Lz4Hc as u8)
    }

    pub fn from_param(code: u32) -> Result<Self> {
        let known =
            [Self::BloscLz, Self::Lz4, Self::Lz4Hc, Self::Snappy, Self::Zlib, Self::Zstd].get(code as usize);
        known.copied().ok_or_else(|| invalid!("there is no compressor {code}"))
    }

    /// Appends one stream. `level` is from 1 to 9.
    pub fn compress(self, input: &[u8], level: u32, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::BloscLz => lz77::compress(Dialect::BloscLz, input, out),
            Self::Lz4 => lz4::compress(input, out),
            Self::Lz4Hc => lz4hc::compress(input, level, out),
            Self::Snappy => with_room(snap::raw::max_compress_len(input.len()), out, |room| {
                snap::raw::Encoder::new().compress(input, room).map_err(|error| invalid!("{error}"))
            }),
            Self::Zlib => deflate::deflate(input, level, out),
            // Blosc spreads its levels over Zstandard's.
            Self::Zstd => {
                zstd::compress(input, if level == 9 { 22 } else { 2 * level.cast_signed() - 1 }, out)
            }
        }
    }

    /// Appends the contents of one stream, which must be at most `limit` bytes.
    pub fn decompress(self, input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::BloscLz => with_room(limit, out, |room| lz77::decompress(Dialect::BloscLz, input, room)),
            Self::Lz4 | Self::Lz4Hc => lz4::decompress(input, limit, out),
            Self::Snappy => with_room(limit, out, |room| {
                snap::raw::Decoder::new().decompress(input, room).map_err(|error| corrupt!("{error}"))
            }),
            Self::Zlib => deflate::inflate(input, limit, out),
            Self::Zstd => zstd::decompress(input, limit, out),
        }
    }
}

/// Appends as many bytes as `fill` says that it wrote.
fn with_room(room: usize, out: &mut Vec<u8>, fill: impl FnOnce(&mut [u8]) -> Result<usize>) -> Result<()> {
    let start = out.len();
    let len = fill(grow(out, room)?)?;
    out.truncate(start + len);
    Ok(())
}
