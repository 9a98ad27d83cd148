//! Memory that elements are read into.

use crate::types::TypeDescriptor;
use crate::{Result, limits};

/// An empty vector with room for `count` elements, a number that may come from a file.
pub(super) fn with_room<T>(count: usize) -> Result<Vec<T>> {
    limits::check_memory(count as u64, size_of::<T>())?;
    let mut elements = Vec::new();
    elements
        .try_reserve_exact(count)
        .map_err(|_| over_limit!("there is no memory for {count} elements of {} bytes", size_of::<T>()))?;
    Ok(elements)
}

/// Whether every pattern of bytes is a valid value, so that a read that fails half way leaves valid ones.
pub(super) fn takes_any_bytes(descriptor: &TypeDescriptor) -> bool {
    match descriptor {
        TypeDescriptor::Integer(_) | TypeDescriptor::Unsigned(_) | TypeDescriptor::Float(_) => true,
        TypeDescriptor::FixedArray(element, _) => takes_any_bytes(element),
        TypeDescriptor::Compound(compound) => compound.fields.iter().all(|field| takes_any_bytes(&field.ty)),
        _ => false,
    }
}
