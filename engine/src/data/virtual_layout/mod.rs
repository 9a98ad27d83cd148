//! The virtual layout: a dataset whose elements are those of other datasets.

mod distant;
mod extent;
mod index;
mod ranked;
mod transfer;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use self::extent::Extent;
pub(super) use self::extent::Look;
use self::index::Index;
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

pub(super) struct Mappings {
    id: HeapId,
    pub stored: Vec<Mapping>,
    least: Dims,
    /// Whether some source is in the dataset's own file.
    pub has_own_sources: bool,
    /// Made at the first transfer.
    index: OnceLock<Option<Index>>,
    extent: Mutex<Option<Arc<Extent>>>,
    /// The shape that the program was told, and so the one that its buffers have, unless that is the stored one.
    pub agreed: Mutex<Option<Space>>,
}

/// The names of a source's file and dataset.
pub(crate) type SourceName = (Vec<u8>, Vec<u8>);

/// The unlimited dimension of a selection, if it has one.
fn unlimited(region: &Region) -> Option<(usize, Axis)> {
    let Region::Regular(axes) = region else { return None };
    axes.iter().copied().enumerate().find(|(_, axis)| axis.is_unlimited())
}

/// A name with `%b` replaced by `block` and `%%` by `%`, and whether it had a `%b`.
fn expand(pattern: &[u8], block: u64) -> Result<(Vec<u8>, bool)> {
    if !pattern.contains(&b'%') {
        return Ok((pattern.into(), false));
    }
    let (mut name, mut bytes, mut numbered) = (Vec::with_capacity(pattern.len() + 8), pattern.iter(), false);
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

/// The least shape that holds the limited dimensions of all mappings.
fn least_shape(mappings: &[Mapping], rank: usize) -> Dims {
    let mut least = Dims::from_elem(0, rank);
    for (_, last) in mappings.iter().filter_map(|mapping| mapping.target.bounds(&[])) {
        for (least, last) in least.iter_mut().zip(last).filter(|&(_, last)| last != UNLIMITED) {
            *least = (last + 1).max(*least);
        }
    }
    least
}

fn check_holds(dims: &[u64], least: &[u64]) -> Result<()> {
    if least.iter().zip(dims).any(|(least, dim)| least > dim) {
        return Err(invalid!("the mappings need a shape of at least {least:?}, not {dims:?}"));
    }
    Ok(())
}

fn source_name(mapping: &Mapping, block: u64) -> Result<SourceName> {
    Ok((expand(&mapping.file, block)?.0, expand(&mapping.dataset, block)?.0))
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
    let (file, path) = source_name(mapping, block)?;
    let opened = dataset.host.open_source(&file, &path, &dataset.access, writable);
    opened.map_err(|error| error.within(format_args!("source {} in {}", quoted(&path), quoted(&file))))
}

impl Mappings {
    pub const NO_ID: HeapId = HeapId { collection: Address::NONE, index: 0 };

    pub fn load(scope: Scope, id: HeapId, space: &Space) -> Result<Self> {
        let decode = || mapping::decode(GlobalHeap::new(scope).get(id)?.to_vec(), scope.sizes());
        let stored = if id.collection.is_none() {
            Vec::new()
        } else {
            decode().map_err(|error| error.within("its mappings"))?
        };
        stored.iter().try_for_each(|mapping| Self::check(mapping, space))?;
        Ok(Self {
            id,
            least: least_shape(&stored, space.dims.len()),
            has_own_sources: stored.iter().any(|mapping| mapping.file == b"."),
            stored,
            index: OnceLock::new(),
            extent: Mutex::default(),
            agreed: Mutex::default(),
        })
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
        mapping::encode(mappings, store.sizes(), store.bounds())?;
        check_holds(&space.dims, &least_shape(mappings, space.dims.len()))
    }

    pub fn store(scope: Scope, mappings: &[Mapping]) -> Result<HeapId> {
        if mappings.is_empty() {
            Ok(Self::NO_ID)
        } else {
            GlobalHeap::new(scope).add(&mapping::encode(mappings, scope.sizes(), scope.bounds())?)
        }
    }

    pub fn delete(&self, scope: Scope) -> Result<()> {
        if self.id.collection.is_none() { Ok(()) } else { GlobalHeap::new(scope).delete(self.id) }
    }

    pub fn check_shape(&self, dims: &[u64]) -> Result<()> {
        check_holds(dims, &self.least)
    }

    /// Adds the sources that do not exist, and those that virtual sources lack in turn. Of a series, these are
    /// the gaps, or else the first.
    pub fn find_absent(
        &self,
        dataset: DatasetRef,
        depth: usize,
        absent: &mut BTreeSet<SourceName>,
    ) -> Result<()> {
        let extent = self.extent(dataset, Look::Afresh, depth)?;
        for (number, mapping) in self.stored.iter().enumerate() {
            for block in 0..extent.series.get(&number).map_or(1, |series| series.len.max(1)) {
                let Some(host) = open(dataset, mapping, block, false, depth)? else {
                    absent.insert(source_name(mapping, block)?);
                    continue;
                };
                let source = host.as_dataset()?;
                if let Some((mappings, _)) = source.mappings() {
                    mappings.find_absent(source, depth + 1, absent)?;
                }
            }
        }
        Ok(())
    }

    /// Refreshes the sources in the dataset's own file. Other files are opened again once they have changed.
    pub fn refresh_sources(&self, dataset: DatasetRef, depth: usize) -> Result<()> {
        for mapping in self.stored.iter().filter(|mapping| mapping.file == b".") {
            let is_series = expand(&mapping.dataset, 0)?.1;
            for block in 0..if is_series { u64::MAX } else { 1 } {
                let Some(source) = open(dataset, mapping, block, false, depth)? else { break };
                source.as_dataset()?.refresh_at(depth + 1)?;
            }
        }
        Ok(())
    }
}
