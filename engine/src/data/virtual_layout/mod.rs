//! The virtual layout: a dataset whose elements are those of other datasets.

mod ranked;
mod transfer;

use super::plan::Line;
use super::{DatasetRef, Host};
use crate::format::mapping::{self, Mapping};
use crate::format::{Address, Axis, Dims, HeapId, Region, Space, UNLIMITED};
use crate::heap::GlobalHeap;
use crate::object::quoted;
use crate::store::{Scope, Store};
use crate::{Result, limits};

/// How many virtual datasets may lie between the user and stored elements.
const MAX_DEPTH: usize = 16;

/// The work of opening a source.
const OPEN_STEPS: u64 = 1 << 10;

/// The most sources that one `%b` pattern is tried for.
const MAX_SERIES: u64 = 1 << 24;

pub(super) struct Mappings {
    id: HeapId,
    pub stored: Vec<Mapping>,
}

/// The unlimited dimension of a selection, if it has one.
fn unlimited(region: &Region) -> Option<(usize, Axis)> {
    let Region::Regular(axes) = region else { return None };
    axes.iter().copied().enumerate().find(|(_, axis)| axis.is_unlimited())
}

/// A name with `%b` replaced by `block` and `%%` by `%`, and whether it had a `%b`.
fn expand(pattern: &[u8], block: u64) -> Result<(Vec<u8>, bool)> {
    let (mut name, mut bytes, mut numbered) = (Vec::new(), pattern.iter(), false);
    while let Some(&byte) = bytes.next() {
        match (byte == b'%').then(|| bytes.next()) {
            None | Some(Some(b'%')) => name.push(byte),
            Some(Some(b'b')) => {
                name.extend(block.to_string().bytes());
                numbered = true;
            }
            Some(_) => {
                return Err(invalid!("in the source name {}, only b or % may follow %", quoted(pattern)));
            }
        }
    }
    Ok((name, numbered))
}

/// Opens the source of a mapping's `block`.
fn open(
    dataset: DatasetRef,
    mapping: &Mapping,
    block: u64,
    writable: bool,
    depth: usize,
) -> Result<Option<Box<dyn Host>>> {
    if depth >= MAX_DEPTH {
        return Err(over_limit!("virtual datasets are each other's sources more than {MAX_DEPTH} deep"));
    }
    limits::check_depth(depth + 1, "virtual datasets")?;
    // Few files nest them at all, and a small one that does can have more paths through it than there is time.
    limits::spend(OPEN_STEPS << depth)?;
    let (file, path) = (expand(&mapping.file, block)?.0, expand(&mapping.dataset, block)?.0);
    let opened = dataset.host.open_source(&file, &path, &dataset.access, writable);
    opened.map_err(|error| error.within(format_args!("source {} in {}", quoted(&path), quoted(&file))))
}

/// One more than the number of the last source of a `%b` series.
fn series_len(dataset: DatasetRef, mapping: &Mapping, depth: usize) -> Result<u64> {
    let gap = if dataset.access.first_missing { 0 } else { dataset.access.printf_gap };
    let (mut len, mut block) = (0, 0);
    while block - len <= gap && block < MAX_SERIES {
        block += 1;
        if open(dataset, mapping, block - 1, false, depth)?.is_some() {
            len = block;
        }
    }
    Ok(len)
}

/// How many coordinates of a source's unlimited dimension exist.
fn available(axis: (usize, Axis), source: &Space) -> Result<u64> {
    let dim =
        source.dims.get(axis.0).ok_or_else(|| corrupt!("a source has too few dimensions for its mapping"))?;
    Ok(Line::new(axis.1)?.rank(*dim))
}

impl Mappings {
    pub const NO_ID: HeapId = HeapId { collection: Address::NONE, index: 0 };

    pub fn load(scope: Scope, id: HeapId, space: &Space) -> Result<Self> {
        let decode = || mapping::decode(GlobalHeap::new(scope).get(id)?.to_vec(), scope.sizes);
        let stored = if id.collection.is_none() {
            Vec::new()
        } else {
            decode().map_err(|error| error.within("its mappings"))?
        };
        stored.iter().try_for_each(|mapping| Self::check(mapping, space))?;
        Ok(Self { id, stored })
    }

    fn check(mapping: &Mapping, space: &Space) -> Result<()> {
        if mapping.target.rank().is_some_and(|rank| rank != space.dims.len()) {
            return Err(invalid!(
                "a mapping's selection does not have the dataset's {} dimensions",
                space.dims.len()
            ));
        }
        let is_series = expand(&mapping.file, 0)?.1 | expand(&mapping.dataset, 0)?.1;
        match (unlimited(&mapping.target), unlimited(&mapping.source), is_series) {
            (None, None, false) | (Some(_), Some(_), false) => Ok(()),
            (Some((_, axis)), None, true) if axis.count == UNLIMITED && axis.stride > 0 => Ok(()),
            _ => Err(invalid!(
                "an unlimited selection must be mapped to another, or to a series of names with %b"
            )),
        }
    }

    /// Checks the mappings of a new dataset.
    pub fn validate(mappings: &[Mapping], space: &Space, store: &Store) -> Result<()> {
        for mapping in mappings {
            Self::check(mapping, space)?;
            if [&mapping.file, &mapping.dataset].iter().any(|name| name.is_empty() || name.contains(&0)) {
                return Err(invalid!("a source's file and dataset names cannot be empty or hold a NUL"));
            }
            if [&mapping.source, &mapping.target].iter().any(|region| matches!(region, Region::Points { .. }))
            {
                return Err(unsupported!("a virtual dataset cannot map a selection of points"));
            }
            if let (Some(source), Some(target)) =
                (mapping.source.count(&[]), mapping.target.count(&space.dims))
                && source != target
                && mapping.source != Region::All
            {
                return Err(invalid!(
                    "a mapping takes {source} elements from its source for {target} places"
                ));
            }
        }
        mapping::encode(mappings, store.sizes, store.bounds())?;
        Self { id: Self::NO_ID, stored: mappings.to_vec() }.check_shape(&space.dims)
    }

    pub fn store(scope: Scope, mappings: &[Mapping]) -> Result<HeapId> {
        if mappings.is_empty() {
            Ok(Self::NO_ID)
        } else {
            GlobalHeap::new(scope).add(&mapping::encode(mappings, scope.sizes, scope.bounds())?)
        }
    }

    pub fn delete(&self, scope: Scope) -> Result<()> {
        if self.id.collection.is_none() { Ok(()) } else { GlobalHeap::new(scope).delete(self.id) }
    }

    /// The least shape that holds the limited dimensions of all mappings.
    fn least_shape(&self, rank: usize) -> Dims {
        let mut least = Dims::from_elem(0, rank);
        for mapping in &self.stored {
            let last: Vec<Option<u64>> = match &mapping.target {
                Region::Regular(axes) => {
                    axes.iter().map(|axis| axis.last().filter(|_| !axis.is_unlimited())).collect()
                }
                Region::All => continue,
                region => {
                    region.bounds(&least).map_or(Vec::new(), |(_, last)| last.into_iter().map(Some).collect())
                }
            };
            least
                .iter_mut()
                .zip(last)
                .for_each(|(least, last)| *least = last.map_or(0, |last| last.saturating_add(1)).max(*least));
        }
        least
    }

    pub fn check_shape(&self, dims: &[u64]) -> Result<()> {
        match self.least_shape(dims.len()) {
            least if least.iter().zip(dims).all(|(least, dim)| least <= dim) => Ok(()),
            least => Err(invalid!("the mappings need a shape of at least {least:?}, not {dims:?}")),
        }
    }

    /// The shape that the sources give the dataset now.
    pub fn current_space(&self, dataset: DatasetRef, mut space: Space, depth: usize) -> Result<Space> {
        let first_missing = dataset.access.first_missing;
        let mut ends: Vec<Option<u64>> = vec![None; space.dims.len()];
        for mapping in &self.stored {
            let Some((axis, target)) = unlimited(&mapping.target) else { continue };
            let total = match unlimited(&mapping.source) {
                None => Some(series_len(dataset, mapping, depth)?.saturating_mul(target.block))
                    .filter(|&total| total > 0),
                Some(source_axis) => match open(dataset, mapping, 0, false, depth)? {
                    Some(source) => Some(available(source_axis, &source.as_dataset()?.space_at(depth + 1)?)?),
                    None => None,
                },
            };
            let line = Line::new(target)?;
            let end = match total {
                Some(total) if first_missing => line.coordinate(total),
                Some(total @ 1..) => line.coordinate(total - 1).saturating_add(1),
                _ => 0,
            };
            ends[axis] = Some(
                ends[axis].map_or(end, |other| if first_missing { end.min(other) } else { end.max(other) }),
            );
        }
        if ends.iter().any(Option::is_some) {
            let least = self.least_shape(ends.len());
            for (axis, end) in ends.into_iter().enumerate() {
                space.dims[axis] = end.map_or(space.dims[axis], |end| end.max(least[axis]));
            }
            Space::check_dims(&space.dims, &space.max, crate::format::Sizes::WIDE)?;
        }
        Ok(space)
    }
}
