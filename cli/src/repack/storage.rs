//! Chooses how the copy of a dataset is stored.

use h5glass::datatype::TypeClass;
use h5glass::filters::Filter;
use h5glass::plist::DatasetCreateBuilder;
use h5glass::plist::dataset_create::{AllocTime, Layout};
use h5glass::{Dataset, Extent, Result};

use super::filter::Choice;
use crate::describe::{SCALE_OFFSET, ZFP};
use crate::slab::{self, Slab, volume};

/// The size to aim at where chunks have to be chosen.
const CHUNK_BYTES: usize = 1 << 20;
/// An unfiltered chunk is read in parts, but a filtered one must fit in memory. One above this is made smaller.
const MAX_FILTERED_CHUNK_BYTES: usize = 32 << 20;

/// How the values get into the copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Values,
    /// They stay in the virtual sources or the external storage, which the copy names too.
    Nothing,
    /// As stored, since encoding them again is impossible or could change them.
    Chunks,
    /// As stored, since this filter is unknown.
    UnknownChunks(i32),
}

pub fn plan(
    original: &Dataset,
    choices: &[Choice],
    flattens: bool,
) -> Result<(DatasetCreateBuilder, Transfer)> {
    let (old, datatype, extents) = (original.dcpl()?, original.dtype()?, original.space()?.extents()?);
    let mut settings = DatasetCreateBuilder::from_plist(&old)?;
    settings.obj_track_times(false);
    let own = old.filters();
    let means_the_same_elsewhere = !datatype.is_variable_length() && !datatype.contains(TypeClass::Reference);
    // External elements that point into their file would point at anything in the copy.
    let can_stay = old.layout() == Layout::Virtual || !old.external().is_empty() && means_the_same_elsewhere;
    if can_stay && !flattens {
        return Ok((settings, Transfer::Nothing));
    }
    let can_copy_chunks = old.chunk().is_some() && means_the_same_elsewhere;
    let is_one_way = |filter: &Filter| !filter.encode_enabled() || [SCALE_OFFSET, ZFP].contains(&filter.id());
    let transfer = match own.iter().find(|filter| !filter.decode_enabled()) {
        Some(unknown) if can_copy_chunks && !is_readable(original)? => Transfer::UnknownChunks(unknown.id()),
        _ if can_copy_chunks && choices.is_empty() && own.iter().any(is_one_way) => Transfer::Chunks,
        _ => Transfer::Values,
    };
    if transfer != Transfer::Values {
        settings.alloc_time(Some(AllocTime::Incr));
        return Ok((settings, transfer));
    }

    let axes = extents.slice().unwrap_or_default();
    let filters_for = |chunk: &[usize]| -> Vec<Filter> {
        match choices {
            [] => own.iter().filter(|filter| filter.encode_enabled()).cloned().collect(),
            _ => choices.iter().filter_map(|choice| choice.filter_for(&datatype, chunk)).collect(),
        }
    };
    let fits_memory =
        |chunk: &Vec<usize>| volume(chunk).saturating_mul(datatype.size()) <= MAX_FILTERED_CHUNK_BYTES;
    let chunk = match old
        .chunk()
        .filter(|chunk| !own.is_empty() || filters_for(chunk).is_empty() || fits_memory(chunk))
    {
        Some(chunk) => chunk.iter().zip(axes).map(|(&side, axis)| within(side, axis)).collect(),
        None => choose_chunk(axes, datatype.size()),
    };
    let filters = filters_for(&chunk);
    let can_grow = axes.iter().any(|axis| axis.max != Some(axis.dim));
    let is_chunked =
        !axes.is_empty() && (old.chunk().is_some() || can_grow || !filters.is_empty() && extents.size() > 0);
    let keeps_storage = match old.layout() {
        Layout::Chunked => {
            is_chunked && old.chunk().as_ref() == Some(&chunk) && choices.is_empty() && filters == own
        }
        Layout::Compact | Layout::Contiguous => !is_chunked && own.is_empty() && old.external().is_empty(),
        Layout::Virtual => false,
    };
    if !keeps_storage {
        settings.clear_storage().clear_filters().alloc_time(None);
        if is_chunked {
            settings.chunk(chunk).set_filters(&filters);
        }
    }
    Ok((settings, transfer))
}

/// An optional filter that is unknown may also have been skipped for every chunk.
fn is_readable(dataset: &Dataset) -> Result<bool> {
    let (shape, chunk) = (dataset.shape(), dataset.chunk().unwrap_or_default());
    let (single, budget) = (vec![1; shape.len()], slab::budget(&dataset.dtype()?));
    let is_readable = |offset: &[u64]| {
        let first = Slab::chunk(offset, &chunk, &shape).in_units(&single, budget).next();
        first.is_none_or(|first| dataset.read_values(first.selection()).is_ok())
    };
    Ok(dataset.stored_chunks().is_ok_and(|stored| stored.iter().all(|info| is_readable(&info.offset))))
}

/// Old files have chunks larger than a fixed axis, which libhdf5 no longer makes.
fn within(side: usize, axis: &Extent) -> usize {
    axis.max.filter(|_| axis.dim > 0).map_or(side, |max| side.min(max))
}

/// Whole rows, as many as fit, so that reading in storage order stays cheap.
fn choose_chunk(axes: &[Extent], element_size: usize) -> Vec<usize> {
    let mut room = (CHUNK_BYTES / element_size).max(1);
    let mut chunk = vec![1; axes.len()];
    for (side, axis) in chunk.iter_mut().zip(axes).rev() {
        let dim = axis.dim.max(1);
        *side = dim.div_ceil(dim.div_ceil(room));
        room = (room / *side).max(1);
    }
    chunk
}
