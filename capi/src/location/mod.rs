//! The ids that name a place in a file: files, groups, datasets, committed datatypes and attributes.

mod opening;
mod path;

use std::sync::Arc;

use h5glass::{Dataset, Group, IdType, Location, LocationType};

pub(crate) use self::opening::{OpenFile, Opening, file_id_of};
pub(crate) use self::path::{info, open, parent};
use crate::h5p::DatasetAccessValues;
use crate::h5t;
use crate::prelude::*;

pub(crate) struct OpenGroup {
    pub group: Group,
    _opening: Option<Arc<Opening>>,
}

impl Held for OpenGroup {
    fn what() -> &'static str {
        "a group"
    }

    fn kind(&self) -> Kind {
        Kind::GROUP
    }

    fn location(&self) -> Option<Location> {
        Some(Location::clone(&self.group))
    }
}

pub(crate) struct OpenDataset {
    pub dataset: Dataset,
    /// The access list that it was opened with, unless that was `H5P_DEFAULT`.
    pub access: Option<Arc<DatasetAccessValues>>,
    _opening: Option<Arc<Opening>>,
}

impl Held for OpenDataset {
    fn what() -> &'static str {
        "a dataset"
    }

    fn kind(&self) -> Kind {
        Kind::DATASET
    }

    fn location(&self) -> Option<Location> {
        Some(Location::clone(&self.dataset))
    }
}

/// The handle of an id. An attribute's stands for the attribute; its [`owner`](Location::owner) is the object.
pub(crate) fn handle(id: Id) -> Result<Location> {
    ids::find_any(id).and_then(|held| held.location()).ok_or_else(|| ids::not_a(id, "a location"))
}

/// The object that an id names. A file names its root group, and an attribute the object that has it.
pub(crate) fn get(id: Id) -> Result<Location> {
    handle(id).and_then(|found| if id.kind() == Kind::ATTRIBUTE { Ok(found.owner()?) } else { Ok(found) })
}

pub(crate) fn register_dataset(dataset: Dataset, access: Option<Arc<DatasetAccessValues>>) -> Id {
    ids::register(OpenDataset { _opening: Opening::of(&dataset), dataset, access })
}

/// Gives an object an id of its own kind.
pub(crate) fn register(object: Location) -> Result<Id> {
    Ok(match object.loc_type()? {
        LocationType::Group => {
            let group =
                if object.id_type() == IdType::H5I_FILE { object.owner()? } else { object }.as_group()?;
            ids::register(OpenGroup { _opening: Opening::of(&group), group })
        }
        LocationType::Dataset => register_dataset(object.as_dataset()?, None),
        _ => h5t::register(object.as_datatype()?),
    })
}

/// Commits the file of the object `id`, and then calls the callback that its access list has for this.
pub(crate) fn flush(id: Id) -> Result<()> {
    let object = handle(id)?;
    object.file()?.flush()?;
    let Some(opening) = Opening::of(&object) else { return Ok(()) };
    let (callback, context) = (opening.access.after_flush, opening.access.flush_context);
    // SAFETY: the program has set the function for this.
    callback.map_or(Ok(0), |callback| crate::error::called(unsafe { callback(id, context) })).map(drop)
}
