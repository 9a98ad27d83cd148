//! What a dataspace tells of its selection.

use std::ops::Range;

use super::{Block, Dataspace, Pattern};
use crate::format::{Dims, Region};

/// The form in which a dataspace has its selection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selected<'a> {
    /// No element.
    Nothing,
    /// Every element, whatever the shape.
    Everything,
    /// One coordinate for each axis of each point, in the order of transfer.
    Points(&'a [u64]),
    /// The product of a pattern along each axis.
    Regular(&'a [Pattern]),
    /// Boxes that follow no pattern. [`Dataspace::block`] gives each.
    Irregular,
}

impl Dataspace {
    /// The selection, as it is kept.
    pub fn selected(&self) -> Selected<'_> {
        match self.region() {
            Region::None => Selected::Nothing,
            Region::All => Selected::Everything,
            Region::Points { coords, .. } => Selected::Points(coords),
            Region::Regular(axes) => Selected::Regular(axes),
            Region::Blocks { .. } => Selected::Irregular,
        }
    }

    /// The smallest box that holds the selection, unless that is empty. An unlimited axis ends at `u64::MAX`.
    pub fn selection_bounds(&self) -> Option<Block> {
        let dims = if self.region().rank().is_some() { Vec::new() } else { self.dims() };
        let bounds = self.bounds(&dims).filter(|_| !self.is_null());
        bounds.map(|(first, last)| Block { first, last })
    }

    /// How many boxes a limited selection of hyperslabs has. `None` for any other.
    pub fn block_count(&self) -> Option<u64> {
        match self.region() {
            region if region.is_unlimited() => None,
            Region::Regular(axes) => axes.iter().try_fold(1, |count, axis| axis.count.checked_mul(count)),
            Region::Blocks { rank, corners } => Some((corners.len() / (2 * rank)) as u64),
            _ => None,
        }
    }

    /// One of those boxes, which are disjoint and numbered in row-major order.
    pub fn block(&self, number: u64) -> Option<Block> {
        let mut block = None;
        self.for_each_block(number..number.saturating_add(1), |first, last| {
            block = Some(Block { first: first.into(), last: last.into() });
        });
        block
    }

    /// Shows `visit` the first and the last corner of each of the [boxes](Self::block) that has one of these `numbers`.
    pub fn for_each_block(&self, numbers: Range<u64>, mut visit: impl FnMut(&[u64], &[u64])) {
        let numbers = numbers.start..numbers.end.min(self.block_count().unwrap_or(0));
        match self.region() {
            _ if numbers.is_empty() => {}
            Region::Blocks { rank, corners } => {
                let listed = &corners[numbers.start as usize * 2 * rank..numbers.end as usize * 2 * rank];
                listed.chunks_exact(2 * rank).for_each(|block| visit(&block[..*rank], &block[*rank..]));
            }
            Region::Regular(axes) => {
                let (mut places, mut rest) = (Dims::from_elem(0, axes.len()), numbers.start);
                for (place, axis) in places.iter_mut().zip(axes).rev() {
                    (*place, rest) = (rest % axis.count, rest / axis.count);
                }
                let (mut first, mut last) = (places.clone(), places.clone());
                let (places, first, last) = (&mut places[..], &mut first[..], &mut last[..]);
                for _ in numbers {
                    let mut carries = true;
                    for (at, axis) in axes.iter().enumerate().rev() {
                        first[at] = axis.start + places[at] * axis.stride;
                        last[at] = first[at] + axis.block - 1;
                        places[at] += u64::from(carries);
                        carries = places[at] == axis.count;
                        places[at] *= u64::from(!carries);
                    }
                    visit(first, last);
                }
            }
            _ => {}
        }
    }

    /// Whether any selected element is in the box from `first` to `last`, inclusive.
    pub fn intersects(&self, first: &[u64], last: &[u64]) -> bool {
        let meets = |from: &[u64], to: &[u64]| {
            from.iter()
                .zip(to)
                .zip(first.iter().zip(last))
                .all(|((from, to), (first, last))| from <= last && first <= to)
        };
        match self.region() {
            Region::None | Region::All => {
                self.selection_bounds().is_some_and(|all| meets(&all.first, &all.last))
            }
            Region::Points { rank, coords } => coords.chunks_exact(*rank).any(|point| meets(point, point)),
            Region::Blocks { rank, corners } => {
                corners.chunks_exact(2 * rank).any(|block| meets(&block[..*rank], &block[*rank..]))
            }
            Region::Regular(axes) => {
                axes.iter().zip(first.iter().zip(last)).all(|(axis, (&first, &last))| {
                    let Pattern { start, stride, count, block } = axis.joined();
                    let passed = first
                        .saturating_sub(start)
                        .checked_sub(block)
                        .map_or(0, |beyond| beyond / stride + 1);
                    passed < count && passed.saturating_mul(stride).saturating_add(start) <= last
                })
            }
        }
    }
}
