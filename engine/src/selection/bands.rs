//! A set of elements as nested bands, in which form sets are combined.
//!
//! Along each axis the set is cut wherever its cross section changes. So a set has only one form, and its boxes are
//! those that libhdf5 lists.

use std::iter::Peekable;
use std::ops::{Deref, Range};
use std::rc::Rc;

use crate::format::{Axis, Region};
use crate::{Result, limits};

/// This many bands count as one step of work.
const BANDS_PER_STEP: u64 = 16;

/// Indices along an axis, at each of which the later axes have the same set.
#[derive(Clone, PartialEq, Eq)]
struct Band {
    along: Range<u64>,
    section: Bands,
}

/// Bands in ascending order. Past the last axis there are none, which stands for the element itself.
#[derive(Clone, Default, PartialEq, Eq)]
struct Bands(Option<Rc<[Band]>>);

impl Deref for Bands {
    type Target = [Band];

    fn deref(&self) -> &[Band] {
        self.0.as_deref().unwrap_or_default()
    }
}

/// A set of elements.
#[derive(Clone, Default)]
pub(crate) struct Set(Option<Bands>);

/// Whether an element is in the result, given whether it is in the first set and in the second.
pub(crate) type Rule = fn(bool, bool) -> bool;

fn room_for(count: u64) -> Result<Vec<Band>> {
    limits::check_memory(count, size_of::<Band>())?;
    limits::spend(count / BANDS_PER_STEP)?;
    let mut bands = Vec::new();
    let reserved = bands.try_reserve_exact(super::index(count));
    reserved.map(|()| bands).map_err(|_| over_limit!("there is no memory for a selection of {count} blocks"))
}

impl Set {
    /// `dims` says what "all" means. Points and unlimited patterns are refused.
    pub fn of(region: &Region, dims: &[u64]) -> Result<Self> {
        match region {
            Region::None => Ok(Self(None)),
            Region::All => Self::of_pattern(dims.iter().map(|&dim| Axis::run(0, dim))),
            Region::Regular(_) if region.is_unlimited() => {
                Err(unsupported!("an unlimited selection cannot be combined with another"))
            }
            Region::Regular(axes) => Self::of_pattern(axes.iter().copied()),
            Region::Blocks { rank, corners } => {
                limits::check_memory((corners.len() / 2) as u64, size_of::<Band>())?;
                limits::spend(corners.len() as u64 / 2 / BANDS_PER_STEP)?;
                if let Some(bands) = Bands::of_listed(corners, *rank, 0) {
                    return Ok(Self(Some(bands)));
                }
                let of_block = |block: &[u64]| {
                    Self::of_pattern(
                        (0..*rank).map(|at| Axis::run(block[at], block[rank + at] - block[at] + 1)),
                    )
                };
                Self::reduce(corners.chunks_exact(2 * rank).map(of_block), |a, b| a | b)
            }
            Region::Points { .. } => Err(unsupported!("points cannot be combined with hyperslabs")),
        }
    }

    fn of_pattern(axes: impl DoubleEndedIterator<Item = Axis>) -> Result<Self> {
        let mut section = Bands::default();
        for axis in axes.rev().map(Axis::joined) {
            if axis.is_empty() {
                return Ok(Self(None));
            }
            if axis.count == 1 {
                section =
                    Bands(Some(Rc::new([Band { along: axis.start..axis.start + axis.block, section }])));
                continue;
            }
            let mut bands = room_for(axis.count)?;
            let starts = (0..axis.count).map(|number| axis.start + number * axis.stride);
            bands.extend(
                starts.map(|start| Band { along: start..start + axis.block, section: section.clone() }),
            );
            section = Bands(Some(bands.into()));
        }
        Ok(Self(Some(section)))
    }

    /// Combines sets by an associative rule. Only those of equal weight meet, so each takes part log n times.
    pub fn reduce(sets: impl Iterator<Item = Result<Self>>, rule: Rule) -> Result<Self> {
        let (mut waiting, mut sets) = (Vec::<Self>::new(), sets.peekable());
        let keeps_both = rule(true, false) && rule(false, true);
        let next = || sets.next().map(|set| if keeps_both { set?.with_following(&mut sets) } else { set });
        for (number, set) in (1_usize..).zip(std::iter::from_fn(next)) {
            let mut set = set?;
            for earlier in waiting.drain(waiting.len() - number.trailing_zeros() as usize..).rev() {
                set = earlier.combine(&set, rule)?;
            }
            waiting.push(set);
        }
        let last = waiting.pop().unwrap_or_default();
        waiting.iter().rev().try_fold(last, |later, earlier| earlier.combine(&later, rule))
    }

    /// Adds the next `sets` for as long as each lies past all before it, as programs mostly give them.
    fn with_following(self, sets: &mut Peekable<impl Iterator<Item = Result<Self>>>) -> Result<Self> {
        let (own, mut all) = (self.0.as_deref().unwrap_or_default(), Vec::<Band>::new());
        while let Some(last) = all.last().or(own.last())
            && let Some(Ok(Self(Some(next)))) = sets.peek()
            && next.first().is_some_and(|first| first.along.start >= last.along.end)
        {
            limits::check_memory((all.len().max(own.len()) + next.len()) as u64, size_of::<Band>())?;
            limits::spend(next.len() as u64 / BANDS_PER_STEP)?;
            for band in own[..if all.is_empty() { own.len() } else { 0 }].iter().chain(&**next) {
                match all.last_mut().filter(|last| last.section == band.section) {
                    Some(last) if last.along.end == band.along.start => last.along.end = band.along.end,
                    like => {
                        let section = like.map_or(&band.section, |like| &like.section).clone();
                        all.push(Band { along: band.along.clone(), section });
                    }
                }
            }
            sets.next();
        }
        Ok(Bands::of(all).map_or(self, |all| Self(Some(all))))
    }

    /// The sets have one rank, and the rule keeps no element that is in neither.
    pub fn combine(&self, other: &Self, rule: Rule) -> Result<Self> {
        combine(self.0.as_ref(), other.0.as_ref(), rule).map(Self)
    }

    pub fn to_region(&self, rank: usize) -> Result<Region> {
        Region::of_blocks(rank, self.corners(rank)?)
    }

    /// The first and the last corner of each of its boxes.
    pub fn corners(&self, rank: usize) -> Result<Vec<u64>> {
        let mut corners = Vec::new();
        let Some(bands) = &self.0 else { return Ok(corners) };
        let numbers = bands.weigh(rank, &|_, _| 1)?.saturating_mul(2 * rank as u64);
        limits::check_memory(numbers, size_of::<u64>())?;
        corners
            .try_reserve_exact(super::index(numbers))
            .map_err(|_| over_limit!("there is no memory for the blocks of a selection"))?;
        bands.list(0, &mut vec![0; 2 * rank], &mut corners);
        Ok(corners)
    }

    /// Its ranges along each axis, if it has every combination of them, as a list of columns does.
    pub fn factors(&self) -> Option<Vec<Vec<Range<u64>>>> {
        let (mut factors, mut bands) = (Vec::new(), self.0.as_ref()?);
        while let Some(Band { section, .. }) = bands.first() {
            if !bands
                .iter()
                .all(|band| band.section.identity() == section.identity() || band.section == *section)
            {
                return None;
            }
            factors.push(bands.iter().map(|band| band.along.clone()).collect());
            bands = section;
        }
        Some(factors)
    }

    /// At most how many runs it has.
    pub fn rows(&self, rank: usize) -> Result<u64> {
        let weight = |axes_left, along: &Range<u64>| if axes_left == 1 { 1 } else { along.end - along.start };
        self.0.as_ref().map_or(Ok(0), |bands| bands.weigh(rank, &weight))
    }

    /// Visits its rows in order, as ranges of offsets in an array of shape `dims`, which holds it.
    pub fn for_each_row(&self, dims: &[u64], visit: &mut dyn FnMut(Range<u64>)) {
        self.0.iter().for_each(|bands| bands.for_each_row(0, dims, visit));
    }
}

impl Bands {
    /// `None` for no bands.
    fn of(bands: Vec<Band>) -> Option<Self> {
        (!bands.is_empty()).then(|| Self(Some(bands.into())))
    }

    /// The same for clones, which spares comparing them.
    fn identity(&self) -> *const Band {
        self.0.as_ref().map_or(std::ptr::null(), |bands| bands.as_ptr())
    }

    /// Undoes [`list`](Self::list) from `axis` on. `None` for blocks that are cut or ordered otherwise.
    fn of_listed(mut corners: &[u64], rank: usize, axis: usize) -> Option<Self> {
        if axis == rank {
            return Some(Self::default());
        }
        let (side, mut bands) = (|block: &[u64]| block[axis]..block[rank + axis] + 1, Vec::<Band>::new());
        while !corners.is_empty() {
            let along = side(corners);
            let alike = corners.chunks_exact(2 * rank).take_while(|block| side(block) == along).count();
            let section = Self::of_listed(corners.split_off(..alike * 2 * rank)?, rank, axis + 1)?;
            match bands.last_mut() {
                Some(last) if last.along.end > along.start => return None,
                Some(last) if last.along.end == along.start && last.section == section => {
                    last.along.end = along.end
                }
                Some(last) if last.section == section => {
                    let section = last.section.clone();
                    bands.push(Band { along, section });
                }
                _ => bands.push(Band { along, section }),
            }
        }
        Self::of(bands)
    }

    /// The sum over its boxes of the product of their sides' weights.
    fn weigh(&self, axes_left: usize, weight: &dyn Fn(usize, &Range<u64>) -> u64) -> Result<u64> {
        limits::spend(self.len() as u64 / BANDS_PER_STEP)?;
        let mut alike = self.chunk_by(|a, b| a.section.identity() == b.section.identity());
        alike.try_fold(u64::from(self.is_empty()), |sum, bands| {
            let sides =
                bands.iter().fold(0u64, |sum, band| sum.saturating_add(weight(axes_left, &band.along)));
            Ok(sum.saturating_add(bands[0].section.weigh(axes_left - 1, weight)?.saturating_mul(sides)))
        })
    }

    fn list(&self, axis: usize, block: &mut [u64], corners: &mut Vec<u64>) {
        if self.is_empty() {
            corners.extend_from_slice(block);
        }
        for Band { along, section } in self.iter() {
            (block[axis], block[block.len() / 2 + axis]) = (along.start, along.end - 1);
            section.list(axis + 1, block, corners);
        }
    }

    fn for_each_row(&self, outer: u64, dims: &[u64], visit: &mut dyn FnMut(Range<u64>)) {
        for Band { along, section } in self.iter() {
            let offsets = outer * dims[0] + along.start..outer * dims[0] + along.end;
            if section.is_empty() {
                visit(offsets);
            } else {
                offsets.for_each(|offset| section.for_each_row(offset, &dims[1..], visit));
            }
        }
    }
}

fn combine(first: Option<&Bands>, second: Option<&Bands>, rule: Rule) -> Result<Option<Bands>> {
    match (first, second) {
        (Some(first), Some(second)) if !first.is_empty() => sweep(first, second, rule),
        _ => Ok(first.or(second).filter(|_| rule(first.is_some(), second.is_some())).cloned()),
    }
}

/// Goes along one axis of two sets, from each edge of a band to the next.
fn sweep(first: &[Band], second: &[Band], rule: Rule) -> Result<Option<Bands>> {
    let (mut out, mut sides, mut at) = (room_for((first.len() + second.len()) as u64)?, [first, second], 0);
    if first.last().zip(second.first()).is_some_and(|(last, next)| last.along.end < next.along.start) {
        out.extend_from_slice(if rule(true, false) { first } else { &[] });
        out.extend_from_slice(if rule(false, true) { second } else { &[] });
        sides = [&[], &[]];
    }
    let next_edge = |band: &Band, at| if band.along.start > at { band.along.start } else { band.along.end };
    // The bands of a pattern share their section, so the same two meet again and again.
    let mut known = None;
    while let Some(end) = sides.iter().filter_map(|bands| Some(next_edge(bands.first()?, at))).min() {
        let [a, b] = sides.map(|bands| bands.first().filter(|it| it.along.start <= at).map(|it| &it.section));
        let section = match (a.zip(b).map(|(a, b)| [a.identity(), b.identity()]), &known) {
            (Some(pair), Some((last, section))) if pair == *last => Option::clone(section),
            (Some(pair), _) => known.insert((pair, combine(a, b, rule)?)).1.clone(),
            (None, _) => combine(a, b, rule)?,
        };
        match (section, out.last_mut()) {
            (Some(section), Some(last)) if last.along.end == at && last.section == section => {
                last.along.end = end
            }
            (Some(section), _) => out.push(Band { along: at..end, section }),
            (None, _) => {}
        }
        sides = sides.map(|bands| &bands[usize::from(bands.first().is_some_and(|it| it.along.end == end))..]);
        at = end;
    }
    Ok(Bands::of(out))
}

#[cfg(test)]
mod tests {
    use crate::{Dataspace, Limits, Pattern, SetOperation};

    #[test]
    fn an_intersection_takes_only_the_blocks_of_a_pattern_that_are_near() {
        let space = Dataspace::try_new(1 << 50).unwrap();
        let pattern =
            space.select_pattern(&[Pattern { start: 1, stride: 10, count: 1 << 40, block: 4 }]).unwrap();
        let window = space.select(1_000_000_000_003..1_000_000_000_022).unwrap();
        for common in [
            pattern.combine(SetOperation::Intersection, [&window]),
            window.combine(SetOperation::Intersection, [&pattern]),
            pattern.combine_in_turn(&[(SetOperation::Intersection, vec![window.clone()])]),
        ] {
            let runs = common.unwrap().runs().unwrap().map(|run| run.start % 100..run.end % 100);
            assert_eq!(Vec::from_iter(runs), [3..5, 11..15, 21..22]);
        }
    }

    #[test]
    fn a_union_takes_work_and_memory_by_its_blocks() {
        let (side, shuffled) = (1 << 20, (0..100_000_usize).map(|number| number * 7919 % 100_000));
        let boxes =
            shuffled.map(|cell| [cell / 400, cell % 400].map(|at| at * side..at * side + 1000 + cell % 2));
        let space = Dataspace::try_new((250 * side, 400 * side)).unwrap();
        let limits = Limits { memory: 16 << 20, work: 1_000_000, ..Limits::default() };
        let union =
            limits.enforce(|| space.select_union(boxes.map(|[rows, columns]| (rows, columns)))).unwrap();
        assert_eq!(union.selection_size(), 50_000 * (1000 * 1000 + 1001 * 1001));
        assert_eq!(union.block_count(), Some(150_000));
    }
}
