//! Filter 2: the first bytes of all elements, then the second bytes, and so on.

use std::mem::MaybeUninit;

use super::buffer::reserve;
use super::codec::to_param;
use super::{ChunkInfo, Codec, Decoded, Encoded};
use crate::Result;

pub(super) struct Shuffle;

/// Elements are moved this many at a time, so that they stay in the fastest cache between planes.
const TILE: usize = 1024;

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
        dispatch(&input[..whole], size, direction, &mut out.spare_capacity_mut()[..whole]);
        // SAFETY: the kernels are permutations, so they have written each of the `whole` bytes.
        unsafe { out.set_len(out.len() + whole) };
    }
    out.extend_from_slice(&input[whole..]);
    Ok(())
}

fn dispatch(input: &[u8], size: usize, direction: Direction, out: &mut [MaybeUninit<u8>]) {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(input: &[u8], size: usize, direction: Direction, out: &mut [MaybeUninit<u8>]) {
            permute(input, size, direction, out);
        }
        // SAFETY: this processor has AVX2.
        return unsafe { with_avx2(input, size, direction, out) };
    }
    permute(input, size, direction, out);
}

/// A size that is known at compile time lets the loops vectorise.
#[inline(always)]
fn permute(input: &[u8], size: usize, direction: Direction, out: &mut [MaybeUninit<u8>]) {
    match (direction, size) {
        (Direction::ToPlanes, 2) => to_planes_of::<2>(input, out),
        (Direction::ToPlanes, 4) => to_planes_of::<4>(input, out),
        (Direction::ToPlanes, 8) => to_planes_of::<8>(input, out),
        (Direction::ToPlanes, _) => to_planes(input, size, out),
        (Direction::ToElements, 2) => to_elements_of::<2>(input, out),
        (Direction::ToElements, 4) => to_elements_of::<4>(input, out),
        (Direction::ToElements, 8) => to_elements_of::<8>(input, out),
        (Direction::ToElements, _) => to_elements(input, size, out),
    }
}

#[inline(always)]
fn to_planes_of<const SIZE: usize>(input: &[u8], out: &mut [MaybeUninit<u8>]) {
    let elements = input.as_chunks::<SIZE>().0;
    let count = elements.len();
    let mut planes = out.chunks_exact_mut(count);
    let mut planes: [_; SIZE] = std::array::from_fn(|_| &mut planes.next().unwrap_or_default()[..count]);
    for (index, element) in elements.iter().enumerate() {
        for (plane, &byte) in planes.iter_mut().zip(element) {
            plane[index].write(byte);
        }
    }
}

#[inline(always)]
fn to_elements_of<const SIZE: usize>(input: &[u8], out: &mut [MaybeUninit<u8>]) {
    let elements = out.as_chunks_mut::<SIZE>().0;
    let count = elements.len();
    let planes: [_; SIZE] = std::array::from_fn(|plane| &input[plane * count..][..count]);
    for (index, element) in elements.iter_mut().enumerate() {
        for (byte, plane) in element.iter_mut().zip(planes) {
            byte.write(plane[index]);
        }
    }
}

fn to_planes(input: &[u8], size: usize, out: &mut [MaybeUninit<u8>]) {
    let count = input.len() / size;
    for (tile, elements) in input.chunks(size.saturating_mul(TILE)).enumerate() {
        for (offset, plane) in out.chunks_exact_mut(count).enumerate() {
            for (byte, element) in plane[tile * TILE..].iter_mut().zip(elements.chunks_exact(size)) {
                byte.write(element[offset]);
            }
        }
    }
}

fn to_elements(input: &[u8], size: usize, out: &mut [MaybeUninit<u8>]) {
    let count = input.len() / size;
    for (tile, elements) in out.chunks_mut(size.saturating_mul(TILE)).enumerate() {
        for (offset, plane) in input.chunks_exact(count).enumerate() {
            for (&byte, element) in plane[tile * TILE..].iter().zip(elements.chunks_exact_mut(size)) {
                element[offset].write(byte);
            }
        }
    }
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
