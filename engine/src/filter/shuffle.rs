//! Filter 2: the first bytes of all elements, then the second bytes, and so on.

use super::buffer::reserve;
use super::codec::to_param;
use super::{ChunkInfo, Codec, Decoded, Encoded, transpose};
use crate::Result;

pub(super) struct Shuffle;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    ToPlanes,
    ToElements,
}

/// Appends `input`, rearranged. Bytes after the last whole element stay where they are.
pub(super) fn rearrange(input: &[u8], size: usize, direction: Direction, out: &mut Vec<u8>) -> Result<()> {
    reserve(out, input.len())?;
    let whole = if size > 1 { input.len() - input.len() % size } else { 0 };
    if whole > 0 {
        let kernel =
            if direction == Direction::ToPlanes { transpose::to_planes } else { transpose::to_elements };
        kernel(&input[..whole], size, &mut out.spare_capacity_mut()[..whole]);
        // SAFETY: the kernels are permutations, so they have written each of the `whole` bytes.
        unsafe { out.set_len(out.len() + whole) };
    }
    out.extend_from_slice(&input[whole..]);
    Ok(())
}

fn element_size(params: &[u32]) -> Result<usize> {
    match *params {
        [size] if size > 0 => Ok(size as usize),
        _ => Err(corrupt!("its parameters {params:?} are not an element size")),
    }
}

impl Codec for Shuffle {
    fn id(&self) -> u16 {
        2
    }

    fn name(&self) -> &str {
        "shuffle"
    }

    fn decode(&self, params: &[u32], input: &[u8], _: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        match element_size(params)? {
            1 => Ok(Decoded::Input(input.len())),
            size => rearrange(input, size, Direction::ToElements, out).map(|()| Decoded::Output),
        }
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        match element_size(params)? {
            1 => Ok(Encoded::InputThenOutput),
            size => rearrange(input, size, Direction::ToPlanes, out).map(|()| Encoded::Output),
        }
    }

    fn set_local(&self, params: &mut Vec<u32>, chunk: &ChunkInfo<'_>) -> Result<bool> {
        *params = vec![to_param(chunk.element_size(), "the element size")?];
        Ok(true)
    }

    fn max_encoded_len(&self, _: &[u32], len: usize) -> usize {
        len
    }
}
