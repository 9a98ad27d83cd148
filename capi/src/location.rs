//! The ids that name a place in a file: files, groups, datasets, committed datatypes and attributes.

use h5glass::Location;

use crate::prelude::*;

/// The object that an id names. A file names its root group, and an attribute the object that has it.
pub(crate) fn get(id: Id) -> Result<Location> {
    Err(ids::not_a(id, "a location"))
}
