//! `H5D`: datasets.

mod buffers;
mod chunks;
mod transfer;
mod transform;

use std::sync::Arc;

use h5glass::{Dataset, Group};

pub(crate) use self::transform::Transform;
use crate::guard::FileAddress;
use crate::h5p::{self, DatasetAccessValues};
use crate::location::Opening;
use crate::location::{self, OpenDataset};
use crate::prelude::*;
use crate::{h5s, h5t};

/// `H5D_space_status_t`.
const NOT_ALLOCATED: c_int = 0;
const PARTLY_ALLOCATED: c_int = 1;
const ALLOCATED: c_int = 2;

pub(crate) fn get(id: Id) -> Result<Dataset> {
    ids::peek(id, |open: &OpenDataset| Ok(open.dataset.clone()))
}

fn access_values(list: Id) -> Result<Option<Arc<DatasetAccessValues>>> {
    (list != Id::DEFAULT).then(|| h5p::read(list)).transpose()
}

/// `link` is the name and the list for it.
fn create(
    parent: &Group,
    link: Option<(&[u8], Id)>,
    [datatype, space, creation, access]: [Id; 4],
) -> Result<Id> {
    let (stored, extents, given) = (h5t::get(datatype)?, h5s::extents(space)?, access_values(access)?);
    let (name, link) = link.unzip();
    let link = link.map(h5p::link_create).transpose()?;
    let (creation, access) =
        (h5p::dataset_create(creation, datatype, &extents)?, h5p::dataset_access(access)?);
    let dataset =
        parent.create_dataset_with(name.zip(link.as_ref()), &stored, &extents, &creation, access)?;
    Ok(location::register_dataset(dataset, given))
}

#[api(Dataset, CantCreate)]
fn H5Dcreate2(
    place: Id,
    name: Text,
    datatype: Id,
    space: Id,
    link: Id,
    creation: Id,
    access: Id,
) -> Result<Id> {
    let (parent, name) = location::parent(place, name.name("name")?, access)?;
    create(&parent, Some((name, link)), [datatype, space, creation, access])
}

#[api(Dataset, CantCreate)]
fn H5Dcreate_async(
    _: Text,
    _: Text,
    _: c_uint,
    place: Id,
    name: Text,
    datatype: Id,
    space: Id,
    link: Id,
    creation: Id,
    access: Id,
    set: Id,
) -> Result<Id> {
    crate::h5es::at_once(set, || H5Dcreate2(place, name, datatype, space, link, creation, access))
}

#[api(Dataset, CantCreate)]
fn H5Dcreate1(place: Id, name: Text, datatype: Id, space: Id, creation: Id) -> Result<Id> {
    H5Dcreate2(place, name, datatype, space, Id::DEFAULT, creation, Id::DEFAULT)
}

#[api(Dataset, CantCreate)]
fn H5Dcreate_anon(place: Id, datatype: Id, space: Id, creation: Id, access: Id) -> Result<Id> {
    create(&location::get(place)?.file()?.as_group()?, None, [datatype, space, creation, access])
}

#[api(Dataset, CantOpenObj)]
pub(crate) fn H5Dopen2(place: Id, name: Text, access: Id) -> Result<Id> {
    let name = name.name("name")?;
    let dataset = match h5p::dataset_access(access)? {
        None => location::open(place, name, access)?.as_dataset()?,
        Some(list) => {
            let (parent, name) = location::parent(place, name, access)?;
            parent.dataset_by_bytes(name, Some(&list))?
        }
    };
    Ok(location::register_dataset(dataset, access_values(access)?))
}

#[api(Dataset, CantOpenObj)]
fn H5Dopen_async(_: Text, _: Text, _: c_uint, place: Id, name: Text, access: Id, set: Id) -> Result<Id> {
    crate::h5es::at_once(set, || H5Dopen2(place, name, access))
}

#[api(Dataset, CantOpenObj)]
fn H5Dopen1(place: Id, name: Text) -> Result<Id> {
    H5Dopen2(place, name, Id::DEFAULT)
}

#[api(Dataset, CantDec, asynchronous)]
fn H5Dclose(id: Id) -> Result<()> {
    ids::close_plain::<OpenDataset>(id, Kind::DATASET)
}

#[api(Dataset, CantGet, asynchronous)]
fn H5Dget_space(id: Id) -> Result<Id> {
    let dataset = get(id)?;
    let count_before = dataset.is_virtual().then(|| dataset.element_count()).transpose()?;
    let space = dataset.space()?;
    // As in libhdf5, a writable file keeps the shape for later programs that read everything without asking.
    if count_before.is_some_and(|count| count != space.size())
        && !dataset.file()?.is_read_only()
        && Opening::of(&dataset).is_some_and(|opening| !opening.access.driver.is_parallel())
    {
        dataset.resize(space.shape())?;
    }
    Ok(h5s::register(space))
}

#[api(Dataset, CantGet)]
fn H5Dget_type(id: Id) -> Result<Id> {
    Ok(h5t::register(get(id)?.dtype()?))
}

#[api(Dataset, CantGet)]
fn H5Dget_create_plist(id: Id) -> Result<Id> {
    h5p::of_dataset_create(&get(id)?.create_plist()?)
}

#[api(Dataset, CantGet)]
fn H5Dget_access_plist(id: Id) -> Result<Id> {
    let open = ids::get::<OpenDataset>(id)?;
    h5p::of_dataset_access(&open.dataset.access_plist()?, open.access.as_deref(), open.dataset.folder())
}

#[api(Dataset, CantGet)]
fn H5Dget_storage_size(id: Id) -> Result<u64> {
    Ok(get(id)?.storage_size())
}

#[api(Dataset, CantGet)]
fn H5Dget_offset(id: Id) -> Result<FileAddress> {
    Ok(FileAddress(get(id)?.offset()))
}

#[api(Dataset, CantGet)]
fn H5Dget_space_status(id: Id, status: Out<c_int>) -> Result<()> {
    let dataset = get(id)?;
    let Some(chunk) = dataset.chunk() else {
        let has_none =
            dataset.layout() == h5glass::dataset::Layout::Contiguous && dataset.storage_size() == 0;
        return status.give(if has_none { NOT_ALLOCATED } else { ALLOCATED });
    };
    let all = dataset
        .shape()
        .iter()
        .zip(chunk)
        .map(|(dim, side)| dim.div_ceil(side))
        .fold(1, usize::saturating_mul);
    status.give(match dataset.stored_chunk_count()? {
        0 => NOT_ALLOCATED,
        stored if stored < all => PARTLY_ALLOCATED,
        _ => ALLOCATED,
    })
}

#[api(Dataset, CantSet, asynchronous)]
fn H5Dset_extent(id: Id, dims: Array<u64>) -> Result<()> {
    let dataset = get(id)?;
    Ok(dataset.resize(h5s::sizes(dims.get(dataset.ndim(), "list of sizes")?))?)
}

/// Never shrinks an axis.
#[api(Dataset, CantSet)]
fn H5Dextend(id: Id, dims: Array<u64>) -> Result<()> {
    let dataset = get(id)?;
    let wanted = h5s::sizes(dims.get(dataset.ndim(), "list of sizes")?);
    Ok(dataset
        .resize(Vec::from_iter(dataset.shape().into_iter().zip(wanted).map(|(old, new)| old.max(new))))?)
}

#[api(Dataset, CantFlush)]
fn H5Dflush(id: Id) -> Result<()> {
    get(id).and_then(|_| location::flush(id))
}

#[api(Dataset, CantLoad)]
fn H5Drefresh(id: Id) -> Result<()> {
    Ok(get(id)?.refresh()?)
}

unsupported! { "`h5glass repack` does this": H5Dformat_convert }
