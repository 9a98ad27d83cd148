//! Filter 32000: LZF, as h5py writes it.

use super::buffer::grow;
use super::lz77::{self, Dialect};
use super::{ChunkInfo, Codec, Decoded, Encoded};
use crate::Result;

pub(super) struct Lzf;

const FILTER_VERSION: u32 = 4;
const LZF_VERSION: u32 = 0x0105;
/// Three bytes make at most 264.
const MAX_RATIO: usize = 88;

impl Codec for Lzf {
    fn id(&self) -> u16 {
        32000
    }

    fn name(&self) -> &str {
        "lzf"
    }

    fn decode(&self, _: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        let room = grow(out, limit.min(input.len().saturating_mul(MAX_RATIO)))?;
        let len = lz77::decompress(Dialect::Lzf, input, room)?;
        out.truncate(len);
        Ok(Decoded::Output)
    }

    fn encode(&self, _: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        lz77::compress(Dialect::Lzf, input, out).map(|()| Encoded::OutputIfShorter)
    }

    fn set_local(&self, params: &mut Vec<u32>, chunk: &ChunkInfo<'_>) -> Result<bool> {
        *params = vec![FILTER_VERSION, LZF_VERSION, chunk.size_param()?];
        Ok(true)
    }
}
