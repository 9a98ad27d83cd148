//! A Blosc2 array ("b2nd"): a grid of chunks, each a grid of blocks, all in row-major order and padded.

use std::ops::Range;

use super::{Frame, check_chunk_count};
use crate::Result;
use crate::filter::buffer::{claimed_len, grow, recycle, reserve, spare};
use crate::format::Decoder;

const MAX_RANK: u8 = 32;

/// Padding to whole blocks can nearly double each dimension, but no writer comes close to this.
pub(super) fn max_padded_len(len: usize) -> usize {
    len.saturating_mul(64).saturating_add(64 << 10)
}

pub(super) struct Array {
    pub shape: Vec<usize>,
    chunk: Vec<usize>,
    pub block: Vec<usize>,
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

    /// An array of one chunk, with blocks of at most `count` elements. They are as near to cubes as halving makes them,
    /// since PyTables and b2h5py decode only the blocks that a slice meets.
    pub fn tiled(shape: Vec<usize>, count: usize) -> Self {
        let (mut block, mut parts) = (shape.clone(), vec![1; shape.len()]);
        while product(&block) > count.max(1)
            && let Some(axis) = (0..block.len()).rev().max_by_key(|&axis| block[axis])
        {
            parts[axis] *= 2;
            block[axis] = shape[axis].div_ceil(parts[axis]);
        }
        Self { chunk: shape.clone(), shape, block }
    }

    pub fn block_len(&self, size: usize) -> usize {
        product(&self.block).saturating_mul(size)
    }

    /// The bytes of a chunk, with its padding.
    pub fn chunk_len(&self, size: usize) -> usize {
        product(&grid(&self.chunk, &self.block)).saturating_mul(self.block_len(size))
    }

    /// Whether it is one chunk whose blocks are runs of its elements, without padding.
    pub fn keeps_order(&self) -> bool {
        let mut sides = self.shape.iter().zip(&self.block).skip_while(|&(_, &side)| side == 1);
        self.shape == self.chunk
            && sides.next().is_none_or(|(extent, &side)| extent.is_multiple_of(side))
            && sides.all(|(extent, side)| extent == side)
    }

    pub fn read(&self, frame: &Frame<'_>, limit: usize, out: &mut Vec<u8>) -> Result<()> {
        let size = frame.element_size;
        if size == 0 {
            return Err(corrupt!("the frame's elements have no size"));
        }
        let len = claimed_len(product(&self.shape).saturating_mul(size) as u64, limit)?;
        let (count, chunk_len) = (product(&grid(&self.shape, &self.chunk)), self.chunk_len(size));
        if count.saturating_mul(chunk_len) > max_padded_len(len) {
            return Err(over_limit!("the frame's array is nearly all padding"));
        }
        let index = frame.index(check_chunk_count(count)?)?;
        if self.keeps_order() {
            return frame.read_chunk(index[0], len, out);
        }
        let (out, mut bytes) = (grow(out, len)?, spare(chunk_len));
        for (number, entry) in index.into_iter().enumerate() {
            bytes.clear();
            frame.read_chunk(entry, chunk_len, &mut bytes)?;
            self.for_each_row(number, size, |row, at| {
                out[row.clone()].copy_from_slice(&bytes[at..][..row.len()])
            });
        }
        recycle(bytes);
        Ok(())
    }

    /// The blocks of an array of one chunk.
    pub fn cut(&self, elements: &[u8], size: usize) -> Result<Vec<u8>> {
        let (len, mut blocks) = (self.chunk_len(size), spare(self.chunk_len(size)));
        reserve(&mut blocks, len)?;
        self.for_each_row(0, size, |row, at| {
            blocks.resize(at, 0);
            blocks.extend_from_slice(&elements[row]);
        });
        blocks.resize(len, 0);
        Ok(blocks)
    }

    /// Shows `visit` each row of a chunk's blocks without its padding, in their order: its bytes in the array, and where
    /// they start in the chunk.
    fn for_each_row(&self, chunk: usize, size: usize, mut visit: impl FnMut(Range<usize>, usize)) {
        let (blocks, block_len) = (grid(&self.chunk, &self.block), self.block_len(size));
        let chunk_corner = corner(chunk, &grid(&self.shape, &self.chunk), &self.chunk);
        let all = 0..product(&self.shape) * size;
        for number in 0..product(&blocks) {
            let spans = corner(number, &blocks, &self.block).into_iter().enumerate().map(|(axis, within)| {
                let start = chunk_corner[axis] + within;
                let end = self.shape[axis].min(chunk_corner[axis] + self.chunk[axis]);
                start..end.min(start + self.block[axis])
            });
            let block = number * block_len..(number + 1) * block_len;
            self.visit_rows(0, &Vec::from_iter(spans), (all.clone(), block), &mut visit);
        }
    }

    /// `array` and `block` span the dimensions from `axis` on, and `spans` has the block's place in each.
    fn visit_rows(
        &self,
        axis: usize,
        spans: &[Range<usize>],
        (array, block): (Range<usize>, Range<usize>),
        visit: &mut impl FnMut(Range<usize>, usize),
    ) {
        let (span, steps) =
            (spans[axis].clone(), (array.len() / self.shape[axis], block.len() / self.block[axis]));
        let in_array = |from: usize, to: usize| array.start + from * steps.0..array.start + to * steps.0;
        if span.is_empty() {
            return;
        }
        if self.shape[axis + 1..]
            .iter()
            .zip(&self.block[axis + 1..])
            .zip(&spans[axis + 1..])
            .all(|((&extent, &side), span)| extent == side && span.len() == side)
        {
            return visit(in_array(span.start, span.end), block.start);
        }
        for (index, at) in span.zip(block.step_by(steps.1)) {
            self.visit_rows(axis + 1, spans, (in_array(index, index + 1), at..at + steps.1), visit);
        }
    }
}

#[test]
fn blocks_are_near_to_cubes() {
    let block = |shape: &[usize], count| Array::tiled(shape.to_vec(), count).block;
    assert_eq!(block(&[1, 512, 1024], 1 << 16), [1, 256, 256]);
    assert_eq!(block(&[301, 1000, 7], 40_000), [76, 63, 7]);
    assert_eq!(block(&[30, 40], 1 << 16), [30, 40]);
    assert_eq!(block(&[3, 3], 0), [1, 1]);
}
