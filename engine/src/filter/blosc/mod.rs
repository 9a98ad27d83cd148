//! Filter 32001: Blosc, which shuffles and compresses a chunk in blocks that fit the processor's caches.

mod compressor;
pub(super) mod read;
mod write;

pub(super) use self::compressor::Compressor;
pub(super) use self::write::Settings;
use super::{ChunkInfo, Codec, Decoded, Encoded};
use crate::Result;
use crate::format::datatype::Class;

pub(super) struct Blosc;

const FILTER_VERSION: u32 = 2;
/// The last version of the format before Blosc2.
const VERSION: u8 = 2;
const HEADER_LEN: usize = 16;

bitflags::bitflags! {
    /// The third byte of a chunk. Its top three bits are the compressor.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Flags: u8 {
        const SHUFFLE = 1;
        const STORED = 2;
        const BIT_SHUFFLE = 4;
        const DELTA = 8;
        const UNSPLIT = 16;
        /// In the second generation, both shuffles mean that the header goes on.
        const EXTENDED = 5;
    }
}

/// What we can do to a block before it is compressed, by its number in Blosc2.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transform {
    None,
    Shuffle,
    BitShuffle,
    Delta,
    ByteDelta = 35,
}

/// The bytes that the delta transform takes together.
fn delta_word(element_size: usize) -> usize {
    match element_size {
        2 | 4 => element_size,
        _ if element_size.is_multiple_of(8) => 8,
        _ => 1,
    }
}

/// Whether the first generation allows a block to have one stream for each byte of an element.
fn can_split(element_size: usize, block_len: usize) -> bool {
    element_size <= 16 && block_len / element_size >= 128
}

/// The parameters are two versions, the element size and the chunk's size, and then the user's.
pub(super) fn settings(params: &[u32], is_first_generation: bool) -> Result<Settings> {
    let param = |index: usize, default: u32| params.get(index).copied().unwrap_or(default);
    Ok(Settings {
        is_first_generation,
        element_size: u8::try_from(param(2, 1)).unwrap_or(1).max(1).into(),
        level: match param(4, 5) {
            level @ 0..=9 => level,
            level => return Err(invalid!("the level must be from 0 to 9, not {level}")),
        },
        transform: match param(5, 1) {
            0 => Transform::None,
            1 => Transform::Shuffle,
            2 => Transform::BitShuffle,
            3 if !is_first_generation => Transform::Delta,
            35 if !is_first_generation => Transform::ByteDelta,
            code => return Err(invalid!("there is no shuffle {code}")),
        },
        compressor: Compressor::from_param(param(6, 0))?,
    })
}

/// An array counts by its elements.
pub(super) fn element_size(chunk: &ChunkInfo<'_>) -> usize {
    if let Class::Array { base, .. } = &chunk.ty.class { base.size } else { chunk.ty.size }
}

impl Codec for Blosc {
    fn id(&self) -> u16 {
        32001
    }

    fn name(&self) -> &str {
        "blosc"
    }

    fn decode(&self, _: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        read::decompress(input, limit, out).map(|()| Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        let settings = settings(params, true)?;
        let block_len = settings.block_len(settings.preferred_block_len(input.len()), input.len());
        settings.compress(input, block_len, out).map(|()| Encoded::OutputIfShorter)
    }

    fn set_local(&self, params: &mut Vec<u32>, chunk: &ChunkInfo<'_>) -> Result<bool> {
        let element_size = u8::try_from(element_size(chunk)).unwrap_or(1);
        params.splice(
            ..params.len().min(4),
            [FILTER_VERSION, VERSION.into(), element_size.into(), chunk.size_param()?],
        );
        settings(params, true).map(|_| true)
    }

    fn max_encoded_len(&self, _: &[u32], len: usize) -> usize {
        len.saturating_add(2 * HEADER_LEN)
    }
}
