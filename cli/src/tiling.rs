//! Moves through two arrays of one shape so that each chunk of either is decoded about once.

use std::collections::BTreeSet;
use std::path::Path;

use h5glass::datatype::TypeClass;
use h5glass::plist::DatasetCreateBuilder;
use h5glass::plist::dataset_create::Layout;
use h5glass::{Dataset, File, Result};
use tempfile::TempPath;

use crate::slab::{self, Slab, Span, volume};

/// How many budgets a piece may take if that saves a pass through a [`Stage`].
const ROOM: usize = 8;

/// The boxes that hold stored values, unless that is all of the dataset.
pub fn stored_parts(dataset: &Dataset) -> Result<Option<Vec<Slab>>> {
    let (shape, settings) = (dataset.shape(), dataset.dcpl()?);
    let is_here = settings.layout() == Layout::Contiguous && settings.external().is_empty();
    if dataset.space()?.is_null() || is_here && dataset.storage_size() == 0 {
        return Ok(Some(Vec::new()));
    }
    let Some(chunk) = settings.chunk() else { return Ok(None) };
    let stored = dataset.stored_chunks()?;
    let parts = Vec::from_iter(stored.iter().map(|info| Slab::chunk(&info.offset, &chunk, &shape)));
    Ok((total(&parts) < volume(&shape)).then_some(parts))
}

pub fn total(parts: &[Slab]) -> usize {
    parts.iter().fold(0, |total, part| total.saturating_add(part.len()))
}

/// The box that is best read or written whole. Only an unfiltered chunk can be used in parts at no extra cost.
pub fn unit_of(dataset: &Dataset, budget: usize) -> Vec<usize> {
    let shape = dataset.shape();
    match dataset.chunk().filter(|chunk| volume(chunk) <= budget || is_filtered(dataset)) {
        Some(chunk) => chunk.iter().zip(&shape).map(|(&side, &dim)| side.min(dim).max(1)).collect(),
        None => vec![1; shape.len()],
    }
}

pub fn is_filtered(dataset: &Dataset) -> bool {
    !dataset.filters().is_empty()
}

/// A box of whole chunks of `second` that cuts few of `first`. `None` if that needs a [`Stage`] for `first`.
pub fn common_unit(first: &Dataset, second: &Dataset, budget: usize) -> Option<Vec<usize>> {
    let (ours, theirs) = (unit_of(first, budget), unit_of(second, budget));
    let cover =
        |((&our, &their), dim): ((&usize, &usize), usize)| our.next_multiple_of(their).min(dim.max(1));
    let both = Vec::from_iter(ours.iter().zip(&theirs).zip(first.shape()).map(cover));
    match (is_filtered(first), is_filtered(second)) {
        _ if volume(&both) <= (ROOM * budget).max(volume(&ours).max(volume(&theirs)).saturating_mul(2)) => {
            Some(both)
        }
        (false, _) => Some(theirs),
        (true, false) => Some(ours),
        (true, true) => (!Stage::can_hold(first)).then_some(theirs),
    }
}

/// The boxes of the grid of `unit` that meet `parts`, in order.
pub fn touched(shape: &[usize], unit: &[usize], parts: &[Slab]) -> Vec<Slab> {
    let mut origins = BTreeSet::new();
    for part in parts.iter().filter(|part| part.len() > 0) {
        let cells = part.0.iter().zip(unit).map(|(span, &side)| Span {
            start: span.start / side * side,
            step: side,
            count: (span.start + span.count - 1) / side - span.start / side + 1,
        });
        let cells = Slab(cells.collect());
        origins.extend((0..cells.len()).map(|index| cells.coordinates(index)));
    }
    let tile =
        |origin: Vec<usize>| Slab::chunk(&Vec::from_iter(origin.iter().map(|&at| at as u64)), unit, shape);
    origins.into_iter().map(tile).collect()
}

/// Pieces of whole `unit`s that cover `parts`, or else the whole shape, and how many elements they have.
pub fn pieces(
    shape: &[usize],
    unit: &[usize],
    parts: Option<&[Slab]>,
    budget: usize,
) -> (Box<dyn Iterator<Item = Slab>>, usize) {
    let boxes = match parts {
        None => vec![Slab::whole(shape)],
        // A grid of single elements would be as large as the data.
        Some(parts) if volume(unit) == 1 => parts.to_vec(),
        Some(parts) => touched(shape, unit, parts),
    };
    let (count, unit) = (total(&boxes), unit.to_vec());
    (Box::new(boxes.into_iter().flat_map(move |part| part.in_units(&unit, budget))), count)
}

/// An unfiltered dataset in a temporary file, which is cheap both to write in one order and to read in another.
pub struct Stage {
    pub dataset: Dataset,
    _file: TempPath,
}

impl Stage {
    /// References mean nothing in another file.
    pub fn can_hold(original: &Dataset) -> bool {
        original.dtype().is_ok_and(|datatype| !datatype.contains(TypeClass::Reference))
    }

    /// An empty one for `shape` of the elements of `original`, to be written and read in these two `units`.
    pub fn new(original: &Dataset, shape: &[usize], units: [&[usize]; 2], folder: &Path) -> Result<Self> {
        let datatype = original.dtype()?.transient();
        let [written, read] = units.map(|unit| Slab::whole(shape).piece_shape(unit, slab::budget(&datatype)));
        let chunk = Vec::from_iter(written.into_iter().zip(read).map(|(written, read)| written.min(read)));
        let settings =
            DatasetCreateBuilder::from_plist(&original.dcpl()?)?.clear_storage().chunk(chunk).finish()?;
        let path = tempfile::Builder::new().prefix(".h5glass-").tempfile_in(folder)?.into_temp_path();
        let file = File::with_options().with_fapl(|list| list.sec2()).create(&path)?;
        // Where an open file can lose its name, not even a kill leaves it behind.
        let _ = std::fs::remove_file(&path);
        Ok(Self { dataset: file.create_dataset_exact(&datatype, shape, &settings)?, _file: path })
    }
}

#[test]
fn parts_are_covered_by_whole_units_once() {
    let parts = [[0, 0], [3, 3], [9, 6]].map(|origin| Slab::chunk(&origin, &[3, 3], &[10, 8]));
    let tiles = touched(&[10, 8], &[4, 8], &parts);
    assert_eq!(tiles, [[0, 0], [4, 0], [8, 0]].map(|origin| Slab::chunk(&origin, &[4, 8], &[10, 8])));
    assert_eq!(total(&tiles), 80);
}
