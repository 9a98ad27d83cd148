//! Writing a frame of one chunk. With several dimensions it is an array, so that readers can slice it by blocks.

use super::array::Array;
use super::{CHUNKS_LEN_AT, FRAME_LEN_AT, HEADER_LEN_AT};
use crate::Result;
use crate::filter::blosc::{Compressor, Settings, Transform, settings};
use crate::filter::buffer::recycle;
use crate::format::Encoder;

/// Most builds of Blosc2 know no arrays of a higher rank.
const MAX_ARRAY_RANK: usize = 8;
/// Blosc2 takes no block of twice this.
const MAX_BLOCK_LEN: usize = 256 << 20;
/// With its padding, a longer array might not fit into a Blosc chunk.
const MAX_ARRAY_LEN: usize = 2000 << 20;

/// Its version, no layers of varying length, its own length, and no fingerprint.
const TRAILER: &[u8; 35] =
    b"\x94\x01\x93\xcd\0\x06\xde\0\0\xdc\0\0\xce\0\0\0\x23\xd8\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

/// The parameters are as Blosc's, but the second is the length of a block or 0. A rank and a shape may follow.
pub(super) fn settings_of(params: &[u32]) -> Result<Settings> {
    let settings = settings(params, false)?;
    if settings.compressor == Compressor::Snappy {
        Err(invalid!("Blosc2 has no Snappy"))
    } else {
        Ok(settings)
    }
}

/// MessagePack's signed integers, of 4 and of 8 bytes.
fn short(out: &mut Vec<u8>, value: usize) {
    out.u8(0xd2).bytes(&(value as u32).to_be_bytes());
}

fn long(out: &mut Vec<u8>, value: usize) {
    out.u8(0xd3).bytes(&(value as u64).to_be_bytes());
}

/// The frame's one "metalayer": the shapes of the array, of its chunk and of a block, and a type in NumPy's words.
fn write_array_layer(Array { shape, block, .. }: &Array, element_size: usize, out: &mut Vec<u8>) {
    let (rank, ty, mut content) = (shape.len() as u8, format!("|V{element_size}"), Vec::new());
    content.bytes(&[0x97, 0, rank]);
    for (extents, write) in [(shape, long as fn(&mut _, _)), (shape, short), (block, short)] {
        content.u8(0x90 | rank);
        extents.iter().for_each(|&extent| write(&mut content, extent));
    }
    content.bytes(b"\0\xdb").bytes(&(ty.len() as u32).to_be_bytes()).bytes(ty.as_bytes());
    out.bytes(b"\x93\xcd\0\x11\xde\0\x01\xa4b2nd");
    short(out, out.len() + 8);
    out.bytes(b"\xdc\0\x01\xc6").bytes(&(content.len() as u32).to_be_bytes()).bytes(&content);
}

/// Writes a frame into `out`, which is empty.
pub(super) fn write_frame(params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let (settings, len) = (settings_of(params)?, input.len());
    let size = settings.element_size;
    let wanted =
        params.get(1).filter(|&&len| len > 0).map_or(settings.preferred_block_len(len), |&len| len as usize);
    let wanted = wanted.clamp(128, MAX_BLOCK_LEN);
    let shape = Vec::from_iter(params.iter().skip(8).map(|&extent| extent as usize));
    // The C filter can undo the deltas only in a flat frame.
    let is_array = (2..=MAX_ARRAY_RANK).contains(&shape.len())
        && len > 0
        && shape.iter().fold(size, |len, &extent| len.saturating_mul(extent)) == len
        && !matches!(settings.transform, Transform::Delta | Transform::ByteDelta);
    let array = is_array
        .then(|| Array::tiled(shape, wanted / size))
        .filter(|array| array.chunk_len(size) <= MAX_ARRAY_LEN.min(2 * len));
    let block_len = array.as_ref().map_or(settings.block_len(wanted, len), |array| array.block_len(size));
    let blocks = array
        .as_ref()
        .filter(|array| !array.keeps_order())
        .map(|array| array.cut(input, size))
        .transpose()?;
    let input = blocks.as_deref().unwrap_or(input);
    let len = input.len();

    out.bytes(b"\x9e\xa8b2frame\0\xd2").zeros(4).u8(0xcf).zeros(8);
    // Version 2 with offsets of 64 bits, one contiguous frame, and splitting as the writer sees fit.
    out.bytes(&[0xa4, 0x12, 0, (settings.level as u8) << 4 | settings.compressor as u8, 3]);
    [len, 0].into_iter().for_each(|value| long(out, value));
    [size, block_len, len].into_iter().for_each(|value| short(out, value));
    // One thread each way, no layers of varying length, and the pipeline.
    out.bytes(b"\xd1\0\x01\xd1\0\x01\xc2\xd8\x06").bytes(&settings.extension());
    match &array {
        Some(array) => write_array_layer(array, size, out),
        None => _ = out.bytes(b"\x93\xcd\0\x07\xde\0\0\xdc\0\0"),
    }

    let header_len = out.len();
    settings.compress(input, block_len, out)?;
    blocks.into_iter().for_each(recycle);
    let chunks_len = out.len() - header_len;
    // The index is a chunk too, with the offset of the one above.
    Settings { element_size: 8, level: 0, transform: Transform::Shuffle, ..settings }
        .compress(&[0; 8], 8, out)?;
    let frame_len = out.bytes(TRAILER).len();
    out[HEADER_LEN_AT..][..4].copy_from_slice(&(header_len as u32).to_be_bytes());
    out[FRAME_LEN_AT..][..8].copy_from_slice(&(frame_len as u64).to_be_bytes());
    out[CHUNKS_LEN_AT..][..8].copy_from_slice(&(chunks_len as u64).to_be_bytes());
    Ok(())
}
