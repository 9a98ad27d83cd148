//! What a dataspace tells of its selection.

use std::ops::Range;

use super::{Block, Dataspace, Pattern};
use crate::Result;
use crate::format::Region;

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
        let bounds = self.region().bounds(&self.dims()).filter(|_| !self.is_null());
        bounds.map(|(first, last)| Block { first, last })
    }

    /// How many boxes a limited selection of hyperslabs has. `None` for any other.
    pub fn block_count(&self) -> Option<u64> {
        match self.region() {
            region if region.is_unlimited() => None,
            Region::Regular(axes) => {
                axes.iter().try_fold(1, |count, axis| axis.joined().count.checked_mul(count))
            }
            Region::Blocks { rank, corners } => Some((corners.len() / (2 * rank)) as u64),
            _ => None,
        }
    }

    /// One of those boxes, which are disjoint and numbered in row-major order.
    pub fn block(&self, number: u64) -> Option<Block> {
        self.block_count().filter(|&count| number < count)?;
        match self.region() {
            Region::Blocks { rank, corners } => {
                let (first, last) = corners[number as usize * 2 * rank..][..2 * rank].split_at(*rank);
                Some(Block { first: first.into(), last: last.into() })
            }
            Region::Regular(axes) => {
                let (mut first, mut last, mut rest) = (vec![0; axes.len()], vec![0; axes.len()], number);
                for (at, axis) in axes.iter().map(|axis| axis.joined()).enumerate().rev() {
                    first[at] = axis.start + rest % axis.count * axis.stride;
                    (last[at], rest) = (first[at] + axis.block - 1, rest / axis.count);
                }
                Some(Block { first, last })
            }
            _ => None,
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

    /// Whether the two selections are the same but for where they lie, and for leading axes of length 1.
    pub fn has_shape_of(&self, other: &Self) -> Result<bool> {
        if self.selection_size() != other.selection_size() {
            return Ok(false);
        }
        let rank = self.ndim().max(other.ndim());
        let has_points = [self, other].iter().any(|it| matches!(it.region(), Region::Points { .. }));
        Ok(self.selection_size() <= 1
            || self.outline(rank, has_points)? == other.outline(rank, has_points)?)
    }

    /// The corners of its boxes, or its points, measured from the first and with `rank` coordinates each.
    fn outline(&self, rank: usize, as_points: bool) -> Result<Region> {
        let (own, dims) = (self.ndim(), self.dims());
        let coordinates = match self.pinned_region() {
            Region::Points { coords, .. } => coords,
            _ if as_points => {
                self.runs()?.flatten().flat_map(|at| crate::data::coords_in(&dims, at)).collect()
            }
            Region::Regular(axes) => {
                let moved = axes.iter().map(|axis| Pattern { start: 0, ..axis.joined() });
                return Ok(Region::Regular(
                    std::iter::repeat_n(Pattern::run(0, 1), rank - own).chain(moved).collect(),
                ));
            }
            Region::Blocks { corners, .. } => corners,
            Region::None | Region::All => Vec::new(),
        };
        let measured = coordinates.chunks_exact(own).flat_map(|point| {
            let distances = point.iter().zip(&coordinates).map(|(at, origin)| at.wrapping_sub(*origin));
            std::iter::repeat_n(0, rank - own).chain(distances)
        });
        Ok(Region::Points { rank, coords: measured.collect() })
    }

    /// Pairs the selected elements with those of `target` in order, as a transfer does, and selects in `target`
    /// the partners of the ones that `filter` selects too.
    pub fn project(&self, filter: &Self, target: &Self) -> Result<Self> {
        if self.selection_size() != target.selection_size() {
            return Err(invalid!("the source and the target have different numbers of elements selected"));
        }
        let mut allowed = Vec::from_iter(self.select_like(filter)?.runs()?);
        allowed.sort_unstable_by_key(|run| run.start);
        allowed.dedup();
        let (mut partners, mut passed, mut places) = (Vec::<Range<u64>>::new(), 0, target.runs()?);
        for run in self.runs()? {
            let from = allowed.partition_point(|it| it.end <= run.start);
            for shared in allowed[from..].iter().take_while(|it| it.start < run.end) {
                let (start, end) = (shared.start.max(run.start), shared.end.min(run.end));
                places.restrict(passed + (start - run.start)..passed + (end - run.start));
                partners.extend(&mut places);
            }
            passed += run.end - run.start;
        }
        target.select_runs(&partners, matches!(target.region(), Region::Points { .. }))
    }

    /// Selects ranges of row-major offsets, as points or as hyperslabs.
    fn select_runs(&self, runs: &[Range<u64>], as_points: bool) -> Result<Self> {
        let dims = self.dims();
        let at = |offset| crate::data::coords_in(&dims, offset);
        let Some(&width) = dims.last().filter(|_| !runs.is_empty()) else {
            return Ok(self.with_region(if runs.is_empty() { Region::None } else { Region::All }));
        };
        if as_points {
            return self.select_points(runs.iter().cloned().flatten().flat_map(at).collect());
        }
        let rows = runs.iter().flat_map(|run| {
            (run.start / width..run.end.div_ceil(width))
                .map(move |row| [run.start.max(row * width), run.end.min((row + 1) * width) - 1])
        });
        let blocks = Region::Blocks { rank: dims.len(), corners: rows.flatten().flat_map(at).collect() };
        self.with_set(&super::Set::of(&blocks, &dims)?)
    }
}
