//! The shape that sources which grow give a virtual dataset.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::super::DatasetRef;
use super::super::plan::Line;
use super::{Mappings, open, unlimited};
use crate::Result;
use crate::format::dataspace::check_countable;
use crate::format::mapping::Mapping;
use crate::format::{Axis, Sizes, Space};

/// The most sources that one `%b` pattern is tried for.
const MAX_SERIES: u64 = 1 << 24;

/// How closely to look at the sources, from the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::data) enum Look {
    /// Not at all, if they have been looked at before.
    Remembered,
    /// At each, but at a series only from its last known source on.
    Onward,
    Afresh,
}

/// Which sources of a `%b` pattern exist.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Series {
    /// One more than the number of the last.
    pub len: u64,
    pub gaps: BTreeSet<u64>,
}

/// What one look at the sources found.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Extent {
    /// The length of each axis that grows.
    lens: BTreeMap<usize, u64>,
    /// By the number of the mapping.
    pub series: BTreeMap<usize, Series>,
}

impl Extent {
    /// The stored shape, with the axes that grow as long as they were found to be.
    pub fn applied_to(&self, mut space: Space) -> Result<Space> {
        if self.lens.is_empty() {
            return Ok(space);
        }
        self.lens.iter().for_each(|(&axis, &len)| space.dims[axis] = len);
        check_countable(&space.dims, "a virtual dataset")?;
        Space::check_dims(&space.dims, &space.max, Sizes::WIDE).map(|()| space)
    }
}

/// How many coordinates of a source's unlimited dimension exist.
pub(super) fn available((axis, along): (usize, Axis), source: &Space) -> Result<u64> {
    let dim =
        source.dims.get(axis).ok_or_else(|| corrupt!("a source has too few dimensions for its mapping"))?;
    Ok(Line::new(along)?.rank(*dim))
}

impl Series {
    fn find(dataset: DatasetRef, mapping: &Mapping, known: Option<&Self>, depth: usize) -> Result<Self> {
        // A remote file's absolute name is refused unless it is found beside the URL. Past the first, that is the end.
        let is_moved = dataset.scope.is_distant() && mapping.file.starts_with(b"/");
        let exists = |block| match open(dataset, mapping, block, false, depth) {
            Err(error) if is_moved && block > 0 && error.kind() == crate::ErrorKind::Forbidden => Ok(false),
            opened => opened.map(|source| source.is_some()),
        };
        let mut series = match known {
            Some(known) if known.len > 0 && exists(known.len - 1)? => known.clone(),
            _ => Self::default(),
        };
        let gap = if dataset.access.first_missing { 0 } else { dataset.access.printf_gap };
        let mut block = series.len;
        while block - series.len <= gap && block < MAX_SERIES {
            if exists(block)? {
                series.gaps.extend(series.len..block);
                series.len = block + 1;
            }
            block += 1;
        }
        Ok(series)
    }
}

impl Mappings {
    /// The least look that settles what a selection takes. `end_of` gives its end along an axis, if it states one.
    pub fn look_for(&self, end_of: impl Fn(usize) -> Option<u64>) -> Look {
        let Some(known) = &*self.extent.lock() else { return Look::Afresh };
        let along = |(&axis, &len)| match end_of(axis) {
            Some(end) if end <= len => Look::Remembered,
            Some(_) => Look::Onward,
            None => Look::Afresh,
        };
        known.lens.iter().map(along).max().unwrap_or(Look::Remembered)
    }

    /// The shape that the sources give a dataset whose header has the shape `stored`.
    pub fn space(&self, dataset: DatasetRef, stored: Space, look: Look, depth: usize) -> Result<Space> {
        self.extent(dataset, look, depth)?.applied_to(stored)
    }

    pub(super) fn extent(&self, dataset: DatasetRef, look: Look, depth: usize) -> Result<Arc<Extent>> {
        let known = self.extent.lock().clone();
        match known {
            Some(known) if look == Look::Remembered || known.lens.is_empty() => Ok(known),
            _ => {
                let known = known.as_deref().filter(|_| look == Look::Onward);
                let found = Arc::new(self.measure(dataset, known, depth)?);
                Ok(self.extent.lock().insert(found).clone())
            }
        }
    }

    fn measure(&self, dataset: DatasetRef, known: Option<&Extent>, depth: usize) -> Result<Extent> {
        let (mut extent, first_missing) = (Extent::default(), dataset.access.first_missing);
        for (number, mapping) in self.stored.iter().enumerate() {
            let Some((axis, target)) = unlimited(&mapping.target) else { continue };
            let total = match unlimited(&mapping.source) {
                None => {
                    let known = known.and_then(|known| known.series.get(&number));
                    let series = Series::find(dataset, mapping, known, depth)?;
                    let len = extent.series.entry(number).or_insert(series).len;
                    (len > 0).then(|| len.saturating_mul(target.block))
                }
                Some(source_axis) => match open(dataset, mapping, 0, false, depth)? {
                    Some(source) => Some(available(
                        source_axis,
                        &source.as_dataset()?.space_at(Look::Onward, depth + 1)?,
                    )?),
                    None => None,
                },
            };
            let line = Line::new(target)?;
            let end = match total {
                Some(total) if first_missing => line.coordinate(total),
                Some(total @ 1..) => line.coordinate(total - 1).saturating_add(1),
                _ => 0,
            };
            let end = end.max(self.least[axis]);
            let len = extent.lens.entry(axis).or_insert(end);
            *len = if first_missing { end.min(*len) } else { end.max(*len) };
        }
        Ok(extent)
    }
}
