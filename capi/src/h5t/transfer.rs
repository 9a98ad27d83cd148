//! The way between a program's buffer and the engine.

use h5glass::values::Values;
use h5glass::{Container, Dataspace, Datatype};

use super::get;
use crate::prelude::*;

/// Elements in a program's memory.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "h5d is about to use it")]
pub(crate) struct Elements<'a> {
    pub datatype: &'a Datatype,
    pub buffer: *mut u8,
    /// Without a selection they lie end to end.
    pub selected: Option<&'a Dataspace>,
    pub count: usize,
}

/// Fills `elements` from `source` as the transfer list `list` says. `read` has the engine fill those that it is given.
///
/// # Safety
/// The elements may be written.
#[allow(dead_code, reason = "h5d is about to use it")]
pub(crate) unsafe fn read_into(
    _source: &Container,
    elements: Elements,
    _list: Id,
    read: impl FnOnce(Elements) -> h5glass::Result<()>,
) -> Result<()> {
    Ok(read(elements)?)
}

/// Stores `elements` in `target` as the transfer list `list` says. `write` has the engine store those that it is given.
///
/// # Safety
/// The elements are valid.
#[allow(dead_code, reason = "h5d is about to use it")]
pub(crate) unsafe fn write_from(
    _target: &Container,
    elements: Elements,
    _list: Id,
    write: impl FnOnce(Elements) -> h5glass::Result<()>,
) -> Result<()> {
    Ok(write(elements)?)
}

/// A copy of the one element of the type `id` at `element`.
///
/// # Safety
/// `element` points to one, in C's layout.
pub(crate) unsafe fn take_value(id: Id, element: *const c_void) -> Result<Values> {
    // SAFETY: as the caller promises.
    Ok(unsafe { Values::from_untyped(&get(id)?, element.cast(), 1) }?)
}

/// Stores at `element`, in C's layout, the one element that `make` gives for the type `id`.
///
/// # Safety
/// `element` has room for one.
pub(crate) unsafe fn give_value(
    id: Id,
    make: impl FnOnce(&Datatype) -> Result<Values>,
    element: *mut c_void,
) -> Result<()> {
    // SAFETY: as the caller promises.
    Ok(unsafe { make(&get(id)?)?.to_untyped(element.cast()) }?)
}
