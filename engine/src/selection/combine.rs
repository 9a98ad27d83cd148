//! Making a dataspace's selection from patterns, from points and from other selections.

use std::borrow::Borrow;

use smallvec::SmallVec;

use super::bands::{Rule, Set};
use super::{Dataspace, Pattern, Selection};
use crate::Result;
use crate::format::{Region, UNLIMITED};

/// How [`Dataspace::combine`] makes one selection of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperation {
    /// The elements of either.
    Union,
    /// The elements of both.
    Intersection,
    /// The elements of the first that the second lacks.
    Difference,
    /// The elements of just one.
    ExclusiveOr,
}

impl SetOperation {
    /// How several operands join each other, and how what they give joins the first selection.
    fn rules(self) -> (Rule, Rule) {
        match self {
            Self::Union => (|a, b| a | b, |a, b| a | b),
            Self::Intersection => (|a, b| a & b, |a, b| a & b),
            Self::Difference => (|a, b| a | b, |a, b| a & !b),
            Self::ExclusiveOr => (|a, b| a ^ b, |a, b| a ^ b),
        }
    }
}

/// Selecting. Unlike [`select`](Self::select), the methods that take bare numbers let a selection reach beyond
/// the shape, as libhdf5 does. [`is_valid`](Self::is_valid) tells, and a transfer refuses it.
impl Dataspace {
    /// The same shape with nothing selected.
    pub fn select_none(&self) -> Self {
        self.with_region(Region::None)
    }

    /// Selects the product of a pattern along each axis.
    pub fn select_pattern(&self, axes: &[Pattern]) -> Result<Self> {
        self.region_of(axes).map(|region| self.with_region(region))
    }

    /// Becomes what [`select_pattern`](Self::select_pattern) returns, with no allocation unless it has clones. Those
    /// keep their selection.
    pub fn reselect_pattern(&mut self, axes: &[Pattern]) -> Result<()> {
        self.region_of(axes).map(|region| self.set_region(region))
    }

    #[inline(always)]
    fn region_of(&self, axes: &[Pattern]) -> Result<Region> {
        if axes.len() != self.ndim() || axes.is_empty() {
            return Err(invalid!(
                "{} patterns cannot select from the shape {}",
                axes.len(),
                self.shape_ref()
            ));
        }
        if let Some(axis) = axes.iter().find(|axis| !axis.is_well_formed()) {
            return Err(invalid!("the blocks overlap, or reach beyond 2^64: {axis:?}"));
        }
        if axes.iter().flat_map(|axis| [axis.count, axis.block]).filter(|&it| it == UNLIMITED).count() > 1 {
            return Err(unsupported!("only one count or block of a selection can be unlimited"));
        }
        let is_empty = axes.iter().any(|axis| axis.is_empty());
        Ok(if is_empty { Region::None } else { Region::Regular(SmallVec::from_slice(axes)) })
    }

    /// Selects points in the order given, by one coordinate for each axis of each.
    pub fn select_points(&self, coordinates: Vec<u64>) -> Result<Self> {
        match self.ndim() {
            _ if coordinates.is_empty() => Ok(self.select_none()),
            rank if coordinates.len().is_multiple_of(rank) => {
                Ok(self.with_region(Region::Points { rank, coords: coordinates }))
            }
            rank => Err(invalid!("{} coordinates are no list of points of rank {rank}", coordinates.len())),
        }
    }

    /// Selects more points after those that are selected, in place unless it has clones. Those keep their selection.
    pub fn append_points(&mut self, coordinates: &[u64]) -> Result<()> {
        match *self.region() {
            Region::None => *self = self.select_points(coordinates.into())?,
            Region::Points { rank, .. } if coordinates.len().is_multiple_of(rank) => {
                self.extend_list(coordinates)
            }
            _ => return Err(invalid!("only whole points can be added, and only to a selection of points")),
        }
        Ok(())
    }

    /// This shape with the selection of `other`.
    pub fn select_like(&self, other: &Self) -> Result<Self> {
        match other.region().rank() {
            Some(rank) if rank != self.ndim() => {
                Err(invalid!("a selection of rank {rank} does not fit the shape {}", self.shape_ref()))
            }
            _ => Ok(self.with_region(other.region().clone())),
        }
    }

    /// Selects the union of hyperslabs. Its elements are transferred in row-major order, each once.
    ///
    /// ```
    /// let space = h5glass::Dataspace::try_new((10, 10))?;
    /// let cross = space.select_union([(4..6, 0..10), (0..10, 4..6)])?;
    /// assert_eq!((cross.selection_size(), cross.block_count()), (36, Some(3)));
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn select_union<S: Into<Selection>>(&self, parts: impl IntoIterator<Item = S>) -> Result<Self> {
        let dims = self.dims();
        let sets = parts.into_iter().map(|part| Set::of(&part.into().resolve(&dims)?.region, &dims));
        self.with_set(&Set::reduce(sets, |a, b| a | b)?)
    }

    /// Combines the selection with each of `others` in turn. Many at once take n log n time, where one call for
    /// each takes n². Points cannot be combined, nor can unlimited selections whose result may have no end.
    ///
    /// ```
    /// use h5glass::{Dataspace, SetOperation};
    ///
    /// let space = Dataspace::try_new((10, 10))?;
    /// let rim = space.combine(SetOperation::Difference, [space.select((1..9, 1..9))?])?;
    /// assert_eq!(rim.selection_size(), 36);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn combine<D: Borrow<Self>>(
        &self,
        operation: SetOperation,
        others: impl IntoIterator<Item = D>,
    ) -> Result<Self> {
        let (among_others, with_own) = operation.rules();
        let mut others = others.into_iter().peekable();
        let Some(first) = others.peek() else { return Ok(self.clone()) };
        let own =
            self.set_as_far_as(Some(first.borrow()).filter(|_| operation == SetOperation::Intersection))?;
        let only_removes = matches!(operation, SetOperation::Intersection | SetOperation::Difference);
        let reach = if self.region().is_unlimited() { self.with_set(&own)? } else { self.clone() };
        let set_of = |other: D| match other.borrow() {
            other if other.ndim() != self.ndim() => Err(invalid!("the dataspaces differ in rank")),
            other => other.set_as_far_as(only_removes.then_some(&reach)),
        };
        self.with_set(&own.combine(&Set::reduce(others.map(set_of), among_others)?, with_own)?)
    }

    /// Does what one call of [`combine`](Self::combine) for each step does, without listing the blocks in between.
    /// No selection may be unlimited.
    pub fn combine_in_turn(&self, steps: &[(SetOperation, Vec<Self>)]) -> Result<Self> {
        let set_of = |other: &Self| match other.ndim() == self.ndim() {
            true => other.set_as_far_as(None),
            false => Err(invalid!("the dataspaces differ in rank")),
        };
        if let ([(SetOperation::Union, others)], &Region::Blocks { rank, .. }) = (steps, self.region())
            && let [only] = &others[..]
            && self.ends_before(only)
        {
            let mut longer = self.clone();
            longer.extend_list(&set_of(only)?.corners(rank)?);
            return Ok(longer);
        }
        let limit = match steps.first() {
            Some((SetOperation::Intersection, others)) => {
                others.first().filter(|it| it.ndim() == self.ndim())
            }
            _ => None,
        };
        let mut own = self.set_as_far_as(limit)?;
        for (operation, others) in steps.iter().filter(|(_, others)| !others.is_empty()) {
            let (among_others, with_own) = operation.rules();
            own = own.combine(&Set::reduce(others.iter().map(set_of), among_others)?, with_own)?;
        }
        self.with_set(&own)
    }

    /// Whether there is a gap along the first axis between its selection and that of `other`. The blocks of their
    /// union are then just those of both.
    fn ends_before(&self, other: &Self) -> bool {
        let ends = self.selection_bounds().zip(other.selection_bounds());
        let ends = ends.and_then(|(own, other)| Some((*own.last.first()?, *other.first.first()?)));
        ends.is_some_and(|(last, next)| last.saturating_add(1) < next)
    }

    /// Its set, of which nothing matters that lies beyond the bounds of `other`. Only so can an unlimited selection have one.
    fn set_as_far_as(&self, other: Option<&Self>) -> Result<Set> {
        let mut region = self.pinned_region();
        if let Some(other) = other.filter(|other| !other.region().is_unlimited())
            && let Region::Regular(axes) = &mut region
            && axes.iter().any(|axis| axis.count > 1 || axis.is_unlimited())
        {
            let Some(bounds) = other.selection_bounds() else { return Ok(Set::default()) };
            for ((axis, first), last) in axes.iter_mut().zip(bounds.first).zip(bounds.last) {
                let len = last.saturating_add(1).saturating_sub(axis.start);
                if axis.block == UNLIMITED {
                    axis.block = len;
                } else if axis.count > 1 {
                    let end = axis.count.min(len.div_ceil(axis.stride));
                    let passed = end.min(first.saturating_sub(axis.start) / axis.stride);
                    (axis.start, axis.count) =
                        (axis.start.saturating_add(passed.saturating_mul(axis.stride)), end - passed);
                }
            }
        }
        Set::of(&region, &[])
    }

    pub(crate) fn with_set(&self, set: &Set) -> Result<Self> {
        if !self.is_simple() {
            return Err(invalid!("the shape {} has no hyperslabs", self.shape_ref()));
        }
        set.to_region(self.ndim()).map(|region| self.with_region(region))
    }

    /// Moves the selection by a distance along each axis. Everything, and nothing, stay as they are.
    pub fn shifted(&self, distances: &[i64]) -> Result<Self> {
        if distances.len() != self.ndim() {
            return Err(invalid!("{} distances do not fit the shape {}", distances.len(), self.shape_ref()));
        }
        let shift = |(at, &distance): (&mut u64, &i64)| {
            let moved = at.checked_add_signed(distance).filter(|&moved| moved < UNLIMITED);
            moved.map(|moved| *at = moved).ok_or_else(|| {
                failure!(Dataspace, BadRange, "the offset {distances:?} moves the selection out of bounds")
            })
        };
        let mut region = self.region().clone();
        match &mut region {
            Region::None | Region::All => {}
            Region::Regular(axes) => {
                axes.iter_mut().map(|axis| &mut axis.start).zip(distances).try_for_each(shift)?;
                return self.select_pattern(axes);
            }
            Region::Points { coords, .. } | Region::Blocks { corners: coords, .. } => {
                coords.iter_mut().zip(distances.iter().cycle()).try_for_each(shift)?;
            }
        }
        Ok(self.with_region(region))
    }
}
