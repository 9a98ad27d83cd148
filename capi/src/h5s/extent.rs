//! The shape of a dataspace.

use h5glass::{Dataspace, Extent, Extents, Selected};

use super::{State, of_shape, register, register_state, unmoved, with};
use crate::prelude::*;

/// `H5S_class_t`.
const SCALAR: c_int = 0;
const SIMPLE: c_int = 1;
const NULL: c_int = 2;

const MAX_RANK: c_int = 32;
const UNLIMITED: u64 = u64::MAX;

/// Sizes as the engine takes them.
pub(crate) fn sizes(numbers: &[u64]) -> Vec<usize> {
    numbers.iter().map(|&number| usize::try_from(number).unwrap_or(usize::MAX)).collect()
}

fn simple(rank: c_int, dims: Array<u64>, limits: Array<u64>) -> Result<Dataspace> {
    if !(0..=MAX_RANK).contains(&rank) {
        return Err(bad_value!("the rank {rank} is not between 0 and {MAX_RANK}"));
    }
    let dims = dims.get(rank as usize, "list of dimensions")?;
    let axis = |(&dim, &limit): (&u64, &u64)| match (dim, limit) {
        (UNLIMITED, _) => Err(bad_value!("only a maximum size can be unlimited")),
        _ if limit < dim => Err(bad_value!("the maximum size {limit} is smaller than the size {dim}")),
        _ => Ok(Extent::new(dim as usize, (limit != UNLIMITED).then_some(limit as usize))),
    };
    let axes = dims.iter().zip(limits.optional(dims.len()).unwrap_or(dims)).map(axis);
    Ok(Dataspace::try_new(axes.collect::<Result<Vec<_>>>()?)?)
}

/// Changes the shape, and keeps the selection if it has that rank.
fn reshape(id: Id, shape: &Dataspace) -> Result<()> {
    with(id, |state| {
        let old = state.settle()?;
        let shape = Dataspace::try_new(shape.extents()?)?;
        let keeps = old.ndim() == shape.ndim() || old.selected() == Selected::Nothing;
        *state = State::new(if keeps { shape.select_like(old)? } else { shape });
        Ok(())
    })
}

#[api(Dataspace, CantCreate)]
fn H5Screate(class: c_int) -> Result<Id> {
    let extents = match class {
        SCALAR => Extents::Scalar,
        SIMPLE | NULL => Extents::Null,
        _ => return Err(bad_value!("{class} is no class of dataspace")),
    };
    Ok(register_state(State { lacks_shape: class == SIMPLE, ..State::new(Dataspace::try_new(extents)?) }))
}

#[api(Dataspace, CantCreate)]
fn H5Screate_simple(rank: c_int, dims: Array<u64>, limits: Array<u64>) -> Result<Id> {
    simple(rank, dims, limits).map(register)
}

#[api(Dataspace, CantInit)]
fn H5Sset_extent_simple(id: Id, rank: c_int, dims: Array<u64>, limits: Array<u64>) -> Result<()> {
    reshape(id, &simple(rank, dims, limits)?)
}

#[api(Dataspace, CantDelete)]
fn H5Sset_extent_none(id: Id) -> Result<()> {
    reshape(id, &Dataspace::try_new(Extents::Null)?)
}

#[api(Dataspace, CantCopy)]
fn H5Sextent_copy(target: Id, source: Id) -> Result<()> {
    reshape(target, &unmoved(source)?)
}

#[api(Dataspace, CantCompare)]
fn H5Sextent_equal(first: Id, second: Id) -> Result<bool> {
    Ok(of_shape(first, Dataspace::extents)?? == of_shape(second, Dataspace::extents)??)
}

#[api(Dataspace, CantGet)]
fn H5Sget_simple_extent_type(id: Id) -> Result<c_int> {
    with(id, |State { dataspace, lacks_shape, .. }| {
        Ok(match dataspace {
            _ if *lacks_shape || dataspace.is_simple() => SIMPLE,
            _ if dataspace.is_scalar() => SCALAR,
            _ => NULL,
        })
    })
}

#[api(Dataspace, CantGet)]
fn H5Sis_simple(id: Id) -> Result<bool> {
    Ok(H5Sget_simple_extent_type(id)? != NULL)
}

#[api(Dataspace, CantGet)]
fn H5Sget_simple_extent_ndims(id: Id) -> Result<c_int> {
    Ok(of_shape(id, Dataspace::ndim)? as c_int)
}

#[api(Dataspace, CantGet)]
fn H5Sget_simple_extent_npoints(id: Id) -> Result<i64> {
    Ok(of_shape(id, Dataspace::size)? as i64)
}

#[api(Dataspace, CantGet)]
fn H5Sget_simple_extent_dims(id: Id, dims: ArrayOut<u64>, limits: ArrayOut<u64>) -> Result<c_int> {
    let extents = of_shape(id, Dataspace::extents)??;
    dims.set(extents.ndim(), extents.iter().map(|axis| axis.dim as u64));
    limits.set(extents.ndim(), extents.iter().map(|axis| axis.max.map_or(UNLIMITED, |max| max as u64)));
    Ok(extents.ndim() as c_int)
}
