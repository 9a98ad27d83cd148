//! Asking about a dataspace's selection.

use h5glass::{Dataspace, Pattern, Selected};

use super::{get, unmoved};
use crate::prelude::*;

fn points(dataspace: &Dataspace) -> Result<&[u64]> {
    match dataspace.selected() {
        Selected::Points(coordinates) => Ok(coordinates),
        _ => Err(bad_type!("the selection is not one of points")),
    }
}

/// `None` if the hyperslabs are irregular.
fn pattern(dataspace: &Dataspace) -> Result<Option<&[Pattern]>> {
    match dataspace.selected() {
        Selected::Regular(axes) => Ok(Some(axes)),
        Selected::Irregular => Ok(None),
        _ => Err(bad_type!("the selection is not one of hyperslabs")),
    }
}

fn block_count(dataspace: &Dataspace) -> Result<u64> {
    pattern(dataspace)?;
    dataspace
        .block_count()
        .ok_or_else(|| failure!(Args, Unsupported, "the selection's blocks have no end").alone())
}

/// `H5S_sel_type`.
#[api(Dataspace, CantGet)]
fn H5Sget_select_type(id: Id) -> Result<c_int> {
    Ok(match unmoved(id)?.selected() {
        Selected::Nothing => 0,
        Selected::Points(_) => 1,
        Selected::Regular(_) | Selected::Irregular => 2,
        Selected::Everything => 3,
    })
}

#[api(Dataspace, CantCount)]
fn H5Sget_select_npoints(id: Id) -> Result<i64> {
    let dataspace = unmoved(id)?;
    Ok(match (dataspace.selected(), dataspace.selection_size()) {
        // `H5S_UNLIMITED`.
        (Selected::Regular(_), 0) => -1,
        (_, count) => count as i64,
    })
}

#[api(Dataspace, CantCompare)]
fn H5Sselect_valid(id: Id) -> Result<bool> {
    unmoved(id).map(|_| get(id).is_ok_and(|moved| moved.is_valid()))
}

#[api(Dataspace, CantGet)]
fn H5Sget_select_bounds(id: Id, first: ArrayOut<u64>, last: ArrayOut<u64>) -> Result<()> {
    if !first.is_wanted() || !last.is_wanted() {
        return Err(bad_value!("the pointer for a corner is null"));
    }
    let dataspace = get(id)?;
    match (dataspace.selection_bounds(), dataspace.selected()) {
        (Some(bounds), _) => {
            first.set(dataspace.ndim(), bounds.first);
            last.set(dataspace.ndim(), bounds.last);
        }
        (None, Selected::Everything) => {
            first.set(dataspace.ndim(), std::iter::repeat(0));
            last.set(dataspace.ndim(), dataspace.shape().into_iter().map(|dim| (dim as u64).wrapping_sub(1)));
        }
        (None, _) => return Err(failure!(Dataspace, BadValue, "an empty selection has no bounds")),
    }
    Ok(())
}

#[api(Dataspace, CantCount)]
fn H5Sget_select_elem_npoints(id: Id) -> Result<i64> {
    let dataspace = unmoved(id)?;
    points(&dataspace).map(|_| dataspace.selection_size() as i64)
}

#[api(Dataspace, CantGet)]
fn H5Sget_select_elem_pointlist(id: Id, first: usize, count: usize, buffer: ArrayOut<u64>) -> Result<()> {
    let dataspace = unmoved(id)?;
    let points = points(&dataspace)?.chunks_exact(dataspace.ndim()).skip(first).take(count);
    buffer.give(points.flatten().copied())
}

#[api(Dataspace, CantCount)]
fn H5Sget_select_hyper_nblocks(id: Id) -> Result<i64> {
    block_count(&unmoved(id)?).map(|count| count as i64)
}

#[api(Dataspace, CantGet)]
fn H5Sget_select_hyper_blocklist(id: Id, first: u64, count: u64, buffer: ArrayOut<u64>) -> Result<()> {
    let dataspace = unmoved(id)?;
    block_count(&dataspace)?;
    if !buffer.is_wanted() {
        return Err(bad_value!("the buffer is null"));
    }
    let mut rest = buffer;
    dataspace.for_each_block(first..first.saturating_add(count), |first, last| {
        rest.append(first);
        rest.append(last);
    });
    Ok(())
}

#[api(Dataspace, CantGet)]
fn H5Sis_regular_hyperslab(id: Id) -> Result<bool> {
    Ok(pattern(&unmoved(id)?)?.is_some())
}

#[api(Dataspace, CantGet)]
fn H5Sget_regular_hyperslab(
    id: Id,
    start: ArrayOut<u64>,
    stride: ArrayOut<u64>,
    count: ArrayOut<u64>,
    block: ArrayOut<u64>,
) -> Result<()> {
    let dataspace = unmoved(id)?;
    let axes = pattern(&dataspace)?.ok_or_else(|| bad_value!("the hyperslabs are not regular"))?;
    start.set(axes.len(), axes.iter().map(|axis| axis.start));
    stride.set(axes.len(), axes.iter().map(|axis| axis.stride));
    count.set(axes.len(), axes.iter().map(|axis| axis.count));
    block.set(axes.len(), axes.iter().map(|axis| axis.block));
    Ok(())
}

#[api(Dataspace, CantCompare)]
fn H5Sselect_shape_same(first: Id, second: Id) -> Result<bool> {
    Ok(unmoved(first)?.has_shape_of(&unmoved(second)?)?)
}

#[api(Dataspace, CantCompare)]
fn H5Sselect_intersect_block(id: Id, first: Array<u64>, last: Array<u64>) -> Result<bool> {
    let dataspace = unmoved(id)?;
    let (first, last) =
        (first.get(dataspace.ndim(), "first corner")?, last.get(dataspace.ndim(), "last corner")?);
    if first.iter().zip(last).any(|(first, last)| first > last) {
        return Err(bad_range!("the block from {first:?} to {last:?} ends before it starts"));
    }
    Ok(dataspace.intersects(first, last))
}

impl<T> ArrayOut<'_, T> {
    /// Stores all of `values`, which are as many as the caller asked for, or fewer.
    fn give(&self, values: impl Iterator<Item = T>) -> Result<()> {
        self.is_wanted().then(|| self.set(usize::MAX, values)).ok_or_else(|| bad_value!("the buffer is null"))
    }
}
