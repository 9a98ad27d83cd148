//! The list for creating a dataset.

use std::sync::{Arc, LazyLock};

use h5glass::Datatype;
use h5glass::Extents;
use h5glass::plist::dataset_create::{
    AllocTime, ChunkOpts, ExternalFile, FillTime, FillValue, Layout, VirtualSource,
};
use h5glass::plist::{DatasetCreate, DatasetCreateBuilder};
use h5glass::values::Values;

use super::{H5P_CLS_DATASET_CREATE_ID_g, List, ObjectValues, change, read};
use crate::c::{Numbered, numbered};
use crate::ids::Lent;
use crate::prelude::*;
use crate::{h5s, h5t, h5z};

numbered!(Layout, "layout" {
    0 => Layout::Compact, 1 => Layout::Contiguous, 2 => Layout::Chunked, 3 => Layout::Virtual,
});
numbered!(Option<AllocTime>, "time of allocation" {
    0 => None, 1 => Some(AllocTime::Early), 2 => Some(AllocTime::Late), 3 => Some(AllocTime::Incr),
});
numbered!(FillTime, "time of filling" { 0 => FillTime::Alloc, 1 => FillTime::Never, 2 => FillTime::IfSet, });
numbered!(FillValue, "kind of fill value" {
    0 => FillValue::Undefined, 1 => FillValue::Default, 2 => FillValue::UserDefined,
});

/// `H5F_UNLIMITED`.
const UNLIMITED: u64 = u64::MAX;

#[derive(Clone)]
pub(crate) struct Mapping(Arc<VirtualSource>);

impl PartialEq for Mapping {
    fn eq(&self, Self(other): &Self) -> bool {
        let parts = |it: &VirtualSource| {
            (it.file.clone(), it.dataset.clone(), it.from.encode().ok(), it.to.encode().ok())
        };
        Arc::ptr_eq(&self.0, other) || parts(&self.0) == parts(other)
    }
}

static PLAIN: LazyLock<DatasetCreate> =
    LazyLock::new(|| DatasetCreate::try_new().expect("defaults are valid"));

section! {
    DatasetValues of H5P_CLS_DATASET_CREATE_ID_g => {
        layout: Layout = Layout::Contiguous,
        chunk: Vec<usize> = Vec::new(),
        chunk_options: c_uint = 0,
        allocation: Option<AllocTime> = None,
        fill_time: c_int = 2,
        /// Holds the fill value and the external files of an existing dataset, with what the engine knows of them.
        base: DatasetCreate = PLAIN.clone(),
        /// All external files: those of `base`, and then those that the program has added.
        external: Vec<ExternalFile> = Vec::new(),
        /// The type in which the program gave the fill value.
        fill_type: Option<Datatype> = None,
        mappings: Vec<Mapping> = Vec::new(),
        expects_no_attributes: bool = false,
    }
}

accessors! { DatasetValues:
    H5Pset_fill_time H5Pget_fill_time(fill_time: c_int) if (0..=2).contains(&fill_time);
    H5Pset_dset_no_attrs_hint H5Pget_dset_no_attrs_hint(expects_no_attributes: bool);
}

/// The list for a new dataset, once the program's own filters have completed their parameters for it.
pub(crate) fn dataset_create(id: Id, datatype: Id, extents: &Extents) -> Result<DatasetCreate> {
    let (values, mut object) = (read::<DatasetValues>(id)?, read::<ObjectValues>(id)?);
    if values.layout == Layout::Chunked && h5z::any_needs_the_program(&object.filters)? {
        let copy = Lent(super::H5Pcopy(id)?);
        h5z::complete(&object.filters, copy.0, datatype, &values.chunk)?;
        object = read(copy.0)?;
    }
    let mut builder = DatasetCreateBuilder::from_plist(&values.base)?;
    builder
        .layout(values.layout)
        .alloc_time(values.allocation)
        .fill_time(Numbered::from_c(values.fill_time)?)
        .obj_track_times(object.tracks_times)
        .attr_creation_order(Numbered::from_c(object.attribute_order)?)
        .attr_phase_change(object.most_compact, object.fewest_dense);
    if values.layout == Layout::Chunked {
        builder.chunk(&values.chunk).chunk_opts(ChunkOpts::from_bits_retain(values.chunk_options));
    }
    if let Some(fill) = fill_converted_by_program(&values, datatype)? {
        builder.fill_values(&fill);
    }
    for ExternalFile { name, offset, size } in &values.external[values.base.external().len()..] {
        builder.external(name, *offset, *size);
    }
    // Programs use one list for all their datasets, and what has no axes cannot be filtered.
    let applied = object.filters.iter().filter(|filter| extents.is_simple() || !filter.is_optional);
    applied.for_each(|filter| _ = builder.raw_filter(filter.clone()));
    values.mappings.iter().for_each(|Mapping(source)| _ = builder.virtual_source(source));
    Ok(builder.finish()?)
}

/// The fill value in the dataset's type, if only a registered function converts it, as h5py's does an integer to an enum.
fn fill_converted_by_program(values: &DatasetValues, datatype: Id) -> Result<Option<Values>> {
    let Some(given) = &values.fill_type else { return Ok(None) };
    let stored = h5t::get(datatype)?;
    let fill = values.base.fill_values(given)?.filter(|_| given.conv_path(&stored).is_none());
    let Some(bytes) = fill.as_ref().and_then(Values::as_bytes) else { return Ok(None) };
    let (mut element, given) = (bytes.to_vec(), Lent(h5t::register(given.clone())));
    element.resize(bytes.len().max(stored.size()), 0);
    let mut background = vec![0; element.len()];
    h5t::H5Tconvert(given.0, datatype, 1, element.as_mut_ptr(), background.as_mut_ptr(), Id::DEFAULT)?;
    // SAFETY: the buffer now has one element of the type.
    unsafe { h5t::take_value(datatype, element.as_ptr().cast()) }.map(Some)
}

pub(crate) fn of_dataset_create(list: &DatasetCreate) -> Result<Id> {
    let values = DatasetValues {
        layout: list.layout(),
        chunk: list.chunk().unwrap_or_default(),
        chunk_options: list.chunk_opts().map_or(0, |options| options.bits()),
        allocation: Some(list.alloc_time()).filter(|&time| time != usual_allocation(list.layout())),
        fill_time: list.fill_time().to_c(),
        base: DatasetCreateBuilder::from_plist(list)?
            .clear_layout()
            .fill_time(PLAIN.fill_time())
            .obj_track_times(PLAIN.obj_track_times())
            .finish()?,
        external: list.external(),
        mappings: list.virtual_sources().into_iter().map(|source| Mapping(source.into())).collect(),
        ..Default::default()
    };
    let object = ObjectValues::new(
        list.obj_track_times(),
        list.attr_creation_order(),
        list.attr_phase_change(),
        list.raw_filters(),
    );
    Ok(ids::register(List::of(H5P_CLS_DATASET_CREATE_ID_g)?.with(values).with(object)))
}

fn usual_allocation(layout: Layout) -> AllocTime {
    match layout {
        Layout::Compact => AllocTime::Early,
        Layout::Contiguous => AllocTime::Late,
        Layout::Chunked | Layout::Virtual => AllocTime::Incr,
    }
}

impl DatasetValues {
    fn set_layout(&mut self, layout: Layout) {
        (self.layout, self.chunk, self.chunk_options, self.mappings) = (layout, Vec::new(), 0, Vec::new());
    }

    fn require(&self, layout: Layout) -> Result<&Self> {
        if self.layout == layout {
            Ok(self)
        } else {
            Err(bad_value!("the layout is {:?}, not {layout:?}", self.layout))
        }
    }
}

#[api(PropertyList, CantInit)]
fn H5Pset_layout(list: Id, layout: c_int) -> Result<()> {
    change(list, |values: &mut DatasetValues| Layout::from_c(layout).map(|layout| values.set_layout(layout)))
}

#[api(PropertyList, CantGet)]
fn H5Pget_layout(list: Id) -> Result<c_int> {
    Ok(read::<DatasetValues>(list)?.layout.to_c())
}

#[api(PropertyList, CantSet)]
fn H5Pset_chunk(list: Id, rank: c_int, dims: Array<usize>) -> Result<()> {
    if !(1..=32).contains(&rank) {
        return Err(bad_range!("a chunk has 1 to 32 dimensions, not {rank}"));
    }
    let dims = dims.get(rank as usize, "chunk's shape")?;
    let count = dims.iter().try_fold(1usize, |count, &dim| count.checked_mul(dim));
    if count.is_none_or(|count| count == 0 || count > isize::MAX as usize) {
        return Err(bad_range!("chunks of shape {dims:?} are empty or impossibly large"));
    }
    change(list, |values: &mut DatasetValues| {
        values.set_layout(Layout::Chunked);
        values.chunk = dims.into();
        Ok(())
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_chunk(list: Id, room: c_int, dims: ArrayOut<usize>) -> Result<c_int> {
    let values = read::<DatasetValues>(list)?;
    dims.set(room.max(0) as usize, values.require(Layout::Chunked)?.chunk.iter().copied());
    Ok(values.chunk.len() as c_int)
}

#[api(PropertyList, CantSet)]
fn H5Pset_chunk_opts(list: Id, options: c_uint) -> Result<()> {
    ChunkOpts::from_bits(options).ok_or_else(|| bad_range!("the options {options:#x} are unknown"))?;
    change(list, |values: &mut DatasetValues| {
        values.require(Layout::Chunked).map(drop).map(|()| values.chunk_options = options)
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_chunk_opts(list: Id, options: Out<c_uint>) -> Result<()> {
    read::<DatasetValues>(list)?.require(Layout::Chunked).map(|values| options.set(values.chunk_options))
}

#[api(PropertyList, CantSet)]
fn H5Pset_alloc_time(list: Id, time: c_int) -> Result<()> {
    change(list, |values: &mut DatasetValues| Numbered::from_c(time).map(|time| values.allocation = time))
}

#[api(PropertyList, CantGet)]
fn H5Pget_alloc_time(list: Id, time: Out<c_int>) -> Result<()> {
    read::<DatasetValues>(list).map(|it| time.set(it.allocation.or(Some(usual_allocation(it.layout))).to_c()))
}

fn change_base(list: Id, builder: &DatasetCreateBuilder) -> Result<()> {
    change(list, |values: &mut DatasetValues| Ok(builder.apply(&mut values.base)?))
}

#[api(PropertyList, CantSet)]
fn H5Pset_fill_value(list: Id, datatype: Id, value: *const c_void) -> Result<()> {
    // SAFETY: the caller passes one element of the type.
    let fill = (!value.is_null()).then(|| unsafe { h5t::take_value(datatype, value) }).transpose()?;
    match &fill {
        Some(fill) => change_base(list, DatasetCreate::build().fill_values(fill))?,
        None => change_base(list, DatasetCreate::build().undefined_fill_value())?,
    }
    change(list, |values: &mut DatasetValues| {
        values.fill_type = fill.map(|fill| fill.datatype().transient());
        Ok(())
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_fill_value(list: Id, datatype: Id, value: *mut c_void) -> Result<()> {
    let base = read::<DatasetValues>(list)?.base.clone();
    if value.is_null() {
        return Err(bad_value!("the pointer for the value is null"));
    }
    let convert = |datatype: &Datatype| {
        base.fill_values(datatype)?
            .ok_or_else(|| failure!(PropertyList, BadValue, "the fill value is undefined"))
    };
    // SAFETY: the caller has room for one element of the type.
    unsafe { h5t::give_value(datatype, convert, value) }
}

#[api(PropertyList, CantGet)]
fn H5Pfill_value_defined(list: Id, kind: Out<c_int>) -> Result<()> {
    kind.give(read::<DatasetValues>(list)?.base.fill_value_defined().to_c())
}

#[api(PropertyList, CantSet)]
fn H5Pset_external(list: Id, name: Text, offset: i64, size: u64) -> Result<()> {
    let offset = usize::try_from(offset).map_err(|_| bad_value!("the offset {offset} is negative"))?;
    if size == 0 {
        return Err(bad_value!("an external file holds at least one byte"));
    }
    let size = if size == UNLIMITED { 0 } else { size as usize };
    let name = name.utf8("file name")?.to_owned();
    change(list, |values: &mut DatasetValues| match values.external.last() {
        _ if name.is_empty() => Err(bad_value!("an external file needs a name")),
        Some(ExternalFile { size: 0, .. }) => {
            Err(bad_value!("no external file can follow one that is unlimited"))
        }
        _ => {
            values.external.push(ExternalFile { name, offset, size });
            Ok(())
        }
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_external_count(list: Id) -> Result<c_int> {
    Ok(read::<DatasetValues>(list)?.external.len() as c_int)
}

#[api(PropertyList, CantGet)]
fn H5Pget_external(
    list: Id,
    index: c_uint,
    room: usize,
    name: TextOut,
    offset: Out<i64>,
    size: Out<u64>,
) -> Result<()> {
    let values = read::<DatasetValues>(list)?;
    let file = values
        .external
        .get(index as usize)
        .ok_or_else(|| bad_range!("the list has no external file at {index}"))?;
    // As with `strncpy`, a name that fills the room has no NUL.
    name.set(room, file.name.bytes().chain([0]));
    offset.set(file.offset as i64);
    size.set(if file.size == 0 { UNLIMITED } else { file.size as u64 });
    Ok(())
}

#[api(PropertyList, CantSet)]
fn H5Pset_virtual(list: Id, to: Id, file: Text, dataset: Text, from: Id) -> Result<()> {
    let (file, dataset) = (file.bytes("source's file name")?.into(), dataset.bytes("source's name")?.into());
    let source = VirtualSource { file, dataset, from: h5s::get(from)?, to: h5s::get(to)? };
    // An unlimited selection counts as 0, and is checked when the dataset is created.
    let (taken, placed) = (source.from.selection_size(), source.to.selection_size());
    if taken != placed && placed > 0 {
        return Err(bad_value!("the selections have different numbers of elements: {taken} and {placed}"));
    }
    DatasetCreate::build().virtual_source(&source).finish()?;
    change(list, |values: &mut DatasetValues| {
        if values.layout != Layout::Virtual {
            values.set_layout(Layout::Virtual);
        }
        values.mappings.push(Mapping(source.into()));
        Ok(())
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_virtual_count(list: Id, count: Out<usize>) -> Result<()> {
    read::<DatasetValues>(list)?.require(Layout::Virtual).map(|values| count.set(values.mappings.len()))
}

fn mapping(list: Id, index: usize) -> Result<Arc<VirtualSource>> {
    let found = read::<DatasetValues>(list)?.require(Layout::Virtual)?.mappings.get(index).cloned();
    found.map(|Mapping(source)| source).ok_or_else(|| bad_range!("the list has no mapping at {index}"))
}

#[api(PropertyList, CantGet)]
fn H5Pget_virtual_filename(list: Id, index: usize, name: TextOut, room: usize) -> Result<isize> {
    Ok(name.set_text(room, &mapping(list, index)?.file))
}

#[api(PropertyList, CantGet)]
fn H5Pget_virtual_dsetname(list: Id, index: usize, name: TextOut, room: usize) -> Result<isize> {
    Ok(name.set_text(room, &mapping(list, index)?.dataset))
}

#[api(PropertyList, CantGet)]
fn H5Pget_virtual_srcspace(list: Id, index: usize) -> Result<Id> {
    Ok(h5s::register(mapping(list, index)?.from.clone()))
}

#[api(PropertyList, CantGet)]
fn H5Pget_virtual_vspace(list: Id, index: usize) -> Result<Id> {
    Ok(h5s::register(mapping(list, index)?.to.clone()))
}
