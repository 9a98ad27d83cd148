//! Choosing a chunk shape, with the results that hdf5-metno's users rely on.

use crate::{Extent, Extents, Ix, Result};

/// The size to aim for when chunks are needed and none were asked for.
const DEFAULT_KB: usize = 64 << 10;

/// A wish for a dataset's chunks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Chunk {
    /// This shape.
    Exact(Vec<Ix>),
    /// About this many KiB, filling the last axes first.
    MinKB(usize),
    /// No chunks.
    #[default]
    None,
}

/// The shape that `wish` comes to for a dataset, or the one that it needs if there is no wish.
pub(super) fn choose(
    wish: Option<&Chunk>,
    extents: &Extents,
    element_size: usize,
    filtered: bool,
) -> Result<Option<Vec<Ix>>> {
    let Some(axes) = extents.slice() else { return Ok(None) };
    let (unlimited, empty) = (axes.iter().any(Extent::is_unlimited), extents.size() == 0);
    let of_kb = |kb: usize| fill_last_axes(axes, (kb / element_size).saturating_mul(1024));
    let shape = match wish {
        Some(Chunk::Exact(shape)) => shape.clone(),
        Some(&Chunk::MinKB(kb)) => of_kb(kb),
        Some(Chunk::None) if unlimited || filtered => {
            return Err(rejected!("a dataset with an unlimited axis or with filters needs chunks"));
        }
        None if unlimited || (filtered && !empty) => of_kb(DEFAULT_KB),
        None if empty => vec![1; axes.len()],
        Some(Chunk::None) | None => return Ok(None),
    };
    if shape.len() != axes.len() {
        return Err(rejected!("Expected chunk ndim {}, got {}", axes.len(), shape.len()));
    }
    if shape.contains(&0) {
        return Err(rejected!("chunks of shape {shape:?} are empty"));
    }
    if !empty && axes.iter().zip(&shape).any(|(axis, &side)| axis.max.is_some_and(|max| side > max)) {
        return Err(rejected!("chunks of shape {shape:?} exceed the dataset's shape {extents}"));
    }
    Ok(Some(shape))
}

/// A chunk of about `elements`. It takes the whole of an axis sooner than more than half of it.
fn fill_last_axes(axes: &[Extent], elements: usize) -> Vec<Ix> {
    let mut shape = vec![1; axes.len()];
    let mut volume = 1usize;
    for (side, axis) in shape.iter_mut().zip(axes).rev() {
        let lacking = (elements / volume).max(1);
        *side = match axis.max {
            Some(max) if volume < elements && lacking > max.div_ceil(2) => max.max(1),
            _ => lacking,
        };
        volume = volume.saturating_mul(*side);
    }
    shape
}
