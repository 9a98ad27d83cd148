//! A selection's elements in the order of transfer.

use std::ops::Range;

use crate::data::{EvenRuns, Placement, coords_in};
use crate::format::Region;
use crate::selection::Set;
use crate::{Dataspace, Pattern, Result};

/// The selected elements of a dataspace, as ranges of row-major offsets. See [`Dataspace::runs`].
#[derive(Clone, Debug)]
pub struct Runs {
    placement: Option<Placement>,
    /// The numbers of the elements that are still to come.
    left: Range<u64>,
    /// The places of the first of those.
    run: Range<u64>,
    /// The runs that follow it evenly.
    alike: EvenRuns,
}

impl Dataspace {
    /// The selected elements in the order of transfer. It is an error if any lies beyond the shape.
    ///
    /// ```
    /// let window = h5glass::Dataspace::try_new((4, 10))?.select((1..3, 2..5))?;
    /// assert_eq!(Vec::from_iter(window.runs()?), [12..15, 22..25]);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn runs(&self) -> Result<Runs> {
        let placement = Placement::of_selection(self.region(), &self.stored_shape())?;
        let left = 0..placement.as_ref().map_or(0, Placement::count);
        Ok(Runs { left, placement, run: 0..0, alike: EvenRuns::default() })
    }
}

impl Runs {
    /// The next run, cut to at most `most` elements. The rest of it comes after.
    #[inline]
    pub fn next_up_to(&mut self, most: u64) -> Option<Range<u64>> {
        let most = most.min(self.left.end - self.left.start);
        if most == 0 {
            return None;
        }
        if self.run.is_empty() {
            self.run = match self.alike.next() {
                Some(run) => run,
                None => self.placement.as_ref()?.run_from(self.left.start, &mut self.alike),
            };
        }
        let (start, len) = (self.run.start, most.min(self.run.end - self.run.start));
        (self.run.start, self.left.start) = (start + len, self.left.start + len);
        Some(start..start + len)
    }

    /// Goes on with just the elements of these numbers.
    fn restrict(&mut self, numbers: Range<u64>) {
        (self.left, self.run, self.alike.count) = (numbers, 0..0, 0);
    }
}

impl Iterator for Runs {
    type Item = Range<u64>;

    #[inline]
    fn next(&mut self) -> Option<Range<u64>> {
        self.next_up_to(u64::MAX)
    }
}

/// Comparing selections element by element.
impl Dataspace {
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
            _ if as_points => self.runs()?.flatten().flat_map(|at| coords_in(&dims, at)).collect(),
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
        let at = |offset| coords_in(&dims, offset);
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
        self.with_set(&Set::of(&blocks, &dims)?)
    }
}
