//! A Blosc2 array ("b2nd"): a grid of chunks, each a grid of blocks, all in row-major order and padded.

use super::{Frame, check_chunk_count};
use crate::Result;
use crate::filter::buffer::{claimed_len, grow};
use crate::format::Decoder;

const MAX_RANK: u8 = 32;

/// Padding to whole blocks can nearly double each dimension, but no writer comes close to this.
pub(super) fn max_padded_len(len: usize) -> usize {
    len.saturating_mul(64).saturating_add(64 << 10)
}

pub(super) struct Array {
    shape: Vec<usize>,
    chunk: Vec<usize>,
    block: Vec<usize>,
}

fn product(extents: &[usize]) -> usize {
    extents.iter().fold(1, |product, &extent| product.saturating_mul(extent))
}

/// How many tiles cover each dimension.
fn grid(whole: &[usize], tile: &[usize]) -> Vec<usize> {
    whole.iter().zip(tile).map(|(whole, &tile)| whole.div_ceil(tile)).collect()
}

/// The corner of the tile with this row-major number.
fn corner(mut number: usize, grid: &[usize], tile: &[usize]) -> Vec<usize> {
    let mut corner = vec![0; grid.len()];
    for axis in (0..grid.len()).rev() {
        corner[axis] = number % grid[axis] * tile[axis];
        number /= grid[axis];
    }
    corner
}

/// A MessagePack array of positive integers of `WIDTH` bytes.
fn extents<const WIDTH: usize>(fields: &mut Decoder<'_>, rank: u8) -> Result<Vec<usize>> {
    fields.take(1)?;
    let extent = |_| {
        let value = fields.take(1 + WIDTH)?[1..].iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
        let extent = usize::try_from(value).ok().filter(|&extent| extent > 0);
        extent.ok_or_else(|| corrupt!("the frame's array has an extent of {value}"))
    };
    (0..rank).map(extent).collect()
}

impl Array {
    pub fn parse(mut fields: Decoder<'_>) -> Result<Self> {
        let [_, _, rank @ 1..=MAX_RANK] = fields.array()? else {
            return Err(corrupt!("the frame's array has an impossible rank"));
        };
        let shape = extents::<8>(&mut fields, rank)?;
        Ok(Self { shape, chunk: extents::<4>(&mut fields, rank)?, block: extents::<4>(&mut fields, rank)? })
    }

    pub fn read(&self, frame: &Frame<'_>, limit: usize, out: &mut Vec<u8>) -> Result<()> {
        let size = frame.element_size;
        if size == 0 {
            return Err(corrupt!("the frame's elements have no size"));
        }
        let len = claimed_len(product(&self.shape).saturating_mul(size) as u64, limit)?;
        let (chunks, blocks) = (grid(&self.shape, &self.chunk), grid(&self.chunk, &self.block));
        let block_len = product(&self.block).saturating_mul(size);
        let chunk_len = product(&blocks).saturating_mul(block_len);
        if product(&chunks).saturating_mul(chunk_len) > max_padded_len(len) {
            return Err(over_limit!("the frame's array is nearly all padding"));
        }
        let out = grow(out, len)?;
        let mut bytes = Vec::new();
        for (number, entry) in frame.index(check_chunk_count(product(&chunks))?)?.into_iter().enumerate() {
            bytes.clear();
            frame.read_chunk(entry, chunk_len, &mut bytes)?;
            let chunk_corner = corner(number, &chunks, &self.chunk);
            for (number, block) in bytes.chunks_exact(block_len).enumerate() {
                let mut ranges = Vec::with_capacity(blocks.len());
                for (axis, within) in corner(number, &blocks, &self.block).into_iter().enumerate() {
                    let start = chunk_corner[axis] + within;
                    let end = self.shape[axis].min(chunk_corner[axis] + self.chunk[axis]);
                    ranges.push((start, self.block[axis].min(end.saturating_sub(start))));
                }
                self.place(0, &ranges, block, out);
            }
        }
        Ok(())
    }

    /// Copies the part of a block that is not padding. `from` and `to` span the dimensions from `axis` on,
    /// and `ranges` has the block's start and count in each.
    fn place(&self, axis: usize, ranges: &[(usize, usize)], from: &[u8], to: &mut [u8]) {
        let (start, count) = ranges[axis];
        let (from_step, to_step) = (from.len() / self.block[axis], to.len() / self.shape[axis]);
        if axis + 1 < ranges.len() {
            for (from, to) in from.chunks(from_step).zip(to.chunks_mut(to_step).skip(start)).take(count) {
                self.place(axis + 1, ranges, from, to);
            }
        } else if count > 0 {
            to[start * to_step..][..count * to_step].copy_from_slice(&from[..count * from_step]);
        }
    }
}
