//! Chooses how the copy of a dataset is stored.

use h5glass::filters::{Filter, ScaleOffset};
use h5glass::plist::DatasetCreateBuilder;
use h5glass::plist::dataset_create::{AllocTime, Layout};
use h5glass::{Dataset, Extent, Result};

use super::rules::Wish;
use crate::describe::{self, SCALE_OFFSET, ZFP};
use crate::report;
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
    /// As stored, since their settings do not change.
    Chunks,
    /// As stored, since this filter is unknown.
    UnknownChunks(i32),
}

/// Whether the values are in other files, and a copy may name those. External elements that point into their file
/// would point at anything in the copy.
pub fn can_stay_outside(dataset: &Dataset) -> Result<bool> {
    let settings = dataset.dcpl()?;
    Ok(settings.layout() == Layout::Virtual
        || !settings.external().is_empty() && !dataset.dtype()?.definition().has_addresses())
}

/// Whether values that have been through a filter come through it unchanged in chunks of any shape.
fn can_be_repeated(filter: &Filter) -> bool {
    filter.encode_enabled()
        && (![SCALE_OFFSET, ZFP].contains(&filter.id())
            || *filter == Filter::ScaleOffset(ScaleOffset::Integer(0)))
}

pub fn plan(
    path: &str,
    original: &Dataset,
    wish: Wish,
    flattens: bool,
) -> Result<(DatasetCreateBuilder, Transfer)> {
    let (old, datatype, extents) = (original.dcpl()?, original.dtype()?, original.space()?.extents()?);
    let mut settings = DatasetCreateBuilder::from_plist(&old)?;
    settings.obj_track_times(false);
    if !flattens && can_stay_outside(original)? {
        return Ok((settings, Transfer::Nothing));
    }
    let (own, axes) = (old.filters(), extents.slice().unwrap_or_default());
    let filters_for = |chunk: &[usize]| -> Vec<Filter> {
        match wish.filters {
            [] => own.iter().filter(|filter| can_be_repeated(filter)).cloned().collect(),
            choices => choices.iter().filter_map(|choice| choice.filter_for(&datatype, chunk)).collect(),
        }
    };
    let fits_memory =
        |chunk: &Vec<usize>| volume(chunk).saturating_mul(datatype.size()) <= MAX_FILTERED_CHUNK_BYTES;
    let kept =
        old.chunk().filter(|chunk| !own.is_empty() || filters_for(chunk).is_empty() || fits_memory(chunk));
    let chunk = match wish.chunk.or(kept.as_deref()) {
        Some(chunk) => chunk.iter().zip(axes).map(|(&side, axis)| within(side, axis)).collect(),
        None => choose_chunk(axes, datatype.size()),
    };
    let (filters, keeps_chunk) = (filters_for(&chunk), old.chunk().as_ref() == Some(&chunk));

    let is_one_way = !own.iter().all(can_be_repeated);
    let is_unchanged =
        (keeps_chunk || is_one_way && wish.chunk.is_none()) && (wish.filters.is_empty() || filters == own);
    let transfer = match own.iter().find(|filter| !filter.decode_enabled()) {
        // Stored elements that point into their file would point at anything in the copy.
        _ if own.is_empty() || old.chunk().is_none() || datatype.definition().has_addresses() => {
            Transfer::Values
        }
        Some(unknown) if !is_readable(original)? => Transfer::UnknownChunks(unknown.id()),
        _ if is_unchanged => Transfer::Chunks,
        _ => Transfer::Values,
    };
    if transfer != Transfer::Values {
        if is_one_way {
            settings.alloc_time(Some(AllocTime::Incr));
        }
        return Ok((settings, transfer));
    }

    let can_grow = axes.iter().any(|axis| axis.max != Some(axis.dim));
    let is_wanted = (wish.chunk.is_some() || !filters.is_empty()) && extents.size() > 0;
    let is_chunked = !axes.is_empty() && (old.chunk().is_some() || can_grow || is_wanted);
    let keeps_storage = match old.layout() {
        Layout::Chunked => is_chunked && keeps_chunk && filters == own,
        Layout::Compact | Layout::Contiguous => !is_chunked && own.is_empty() && old.external().is_empty(),
        Layout::Virtual => false,
    };
    if keeps_storage {
        return Ok((settings, transfer));
    }
    settings.clear_storage().alloc_time(None);
    if is_chunked && wish.filters.is_empty() {
        settings.chunk(&chunk);
        // As stored, so that the engine fits their parameters to the new chunks.
        for (filter, stored) in own.iter().zip(old.raw_filters()) {
            let obstacle = match *filter {
                Filter::SZip(_, block) if volume(&chunk) < block.into() => "needs larger chunks",
                _ if !can_be_repeated(filter) => "is read-only or may be lossy",
                _ => {
                    settings.raw_filter(stored);
                    continue;
                }
            };
            let name = describe::filter(filter);
            report::warn(&format!("{path} loses {name}, which {obstacle}; --filter gives it others"));
        }
    } else if is_chunked {
        settings.chunk(chunk).set_filters(&filters);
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
