//! The filters of a creation list.

use h5glass::filters::RawFilter;

use super::dataset_create::DatasetValues;
use super::{ObjectValues, change, read};
use crate::h5z;
use crate::prelude::*;

/// `H5Z_FLAG_OPTIONAL`.
const OPTIONAL: c_uint = 1;
const MOST_FILTERS: usize = 32;

fn raw_filter(id: c_int, flags: c_uint, params: &[c_uint]) -> Result<RawFilter> {
    let id = u16::try_from(id).map_err(|_| bad_value!("{id} is not the number of a filter"))?;
    if flags > 0xff {
        return Err(bad_value!("the flags {flags:#x} are unknown"));
    }
    Ok(RawFilter { id, is_optional: flags & OPTIONAL != 0, name: Vec::new(), params: params.into() })
}

fn append(list: Id, id: c_int, flags: c_uint, params: &[c_uint]) -> Result<()> {
    let filter = raw_filter(id, flags, params)?;
    change(list, |values: &mut ObjectValues| {
        if values.filters.len() == MOST_FILTERS {
            return Err(failure!(Pipeline, CantInit, "the list has {MOST_FILTERS} filters already"));
        }
        values.filters.push(filter);
        Ok(())
    })
}

fn append_to_dataset(list: Id, id: c_int, params: &[c_uint]) -> Result<()> {
    read::<DatasetValues>(list).and_then(|_| append(list, id, OPTIONAL, params))
}

#[api(PropertyList, CantSet)]
fn H5Pset_filter(list: Id, id: c_int, flags: c_uint, count: usize, params: Array<c_uint>) -> Result<()> {
    append(list, id, flags, params.get(count, "array of parameters")?)
}

#[api(Pipeline, CantInit)]
fn H5Pset_deflate(list: Id, level: c_uint) -> Result<()> {
    if level > 9 {
        Err(bad_value!("{level} is not a level from 0 to 9"))
    } else {
        append(list, 1, OPTIONAL, &[level])
    }
}

#[api(Pipeline, CantInit)]
fn H5Pset_shuffle(list: Id) -> Result<()> {
    append_to_dataset(list, 2, &[])
}

#[api(Pipeline, CantInit)]
fn H5Pset_fletcher32(list: Id) -> Result<()> {
    append(list, 3, 0, &[])
}

#[api(Pipeline, CantInit)]
fn H5Pset_szip(list: Id, options: c_uint, pixels: c_uint) -> Result<()> {
    const ALWAYS: c_uint = 1 | 128;
    const NEVER: c_uint = 2 | 8 | 16;
    if pixels % 2 == 1 || pixels > 32 {
        return Err(bad_value!("a block has an even number of pixels up to 32, not {pixels}"));
    }
    append_to_dataset(list, 4, &[options & !NEVER | ALWAYS, pixels])
}

#[api(Pipeline, CantInit)]
fn H5Pset_nbit(list: Id) -> Result<()> {
    append_to_dataset(list, 5, &[])
}

#[api(Pipeline, CantInit)]
fn H5Pset_scaleoffset(list: Id, mode: c_int, factor: c_int) -> Result<()> {
    if !(0..=2).contains(&mode) || factor < 0 {
        return Err(bad_value!("there is no scaling {mode} with the factor {factor}"));
    }
    append_to_dataset(list, 6, &[mode as c_uint, factor as c_uint])
}

fn position(filters: &[RawFilter], id: c_int) -> Result<usize> {
    let found = filters.iter().position(|filter| c_int::from(filter.id) == id);
    found.ok_or_else(|| failure!(Pipeline, NotFound, "the list has no filter {id}"))
}

#[api(PropertyList, CantInit)]
fn H5Pmodify_filter(list: Id, id: c_int, flags: c_uint, count: usize, params: Array<c_uint>) -> Result<()> {
    let RawFilter { is_optional, params, .. } =
        raw_filter(id, flags, params.get(count, "array of parameters")?)?;
    change(list, |ObjectValues { filters, .. }| {
        let at = position(filters, id)?;
        (filters[at].is_optional, filters[at].params) = (is_optional, params);
        Ok(())
    })
}

#[api(PropertyList, CantDelete)]
fn H5Premove_filter(list: Id, id: c_int) -> Result<()> {
    const ALL: c_int = 0;
    change(list, |ObjectValues { filters, .. }| {
        if id == ALL || filters.is_empty() {
            filters.clear();
            return Ok(());
        }
        position(filters, id).map(|at| _ = filters.remove(at))
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_nfilters(list: Id) -> Result<c_int> {
    Ok(read::<ObjectValues>(list)?.filters.len() as c_int)
}

#[api(PropertyList, CantGet)]
fn H5Pall_filters_avail(list: Id) -> Result<bool> {
    Ok(read::<ObjectValues>(list)?.filters.iter().all(|filter| h5z::describe(filter.id).is_some()))
}

#[api(PropertyList, CantGet)]
fn H5Pget_filter2(
    list: Id,
    index: c_uint,
    flags: Out<c_uint>,
    count: Option<&mut usize>,
    params: ArrayOut<c_uint>,
    name_room: usize,
    name: TextOut,
    abilities: Out<c_uint>,
) -> Result<c_int> {
    let values = read::<ObjectValues>(list)?;
    let filter =
        values.filters.get(index as usize).ok_or_else(|| bad_value!("the list has no filter at {index}"))?;
    if let Some(count) = count {
        if *count > 0 && !params.is_wanted() {
            return Err(bad_value!("the array for the parameters is null"));
        }
        params.set(std::mem::replace(count, filter.params.len()), filter.params.iter().copied());
    }
    let known = h5z::describe(filter.id);
    let known_name = known.as_ref().map_or(&[][..], |known| &known.name);
    name.set_text(name_room, if filter.name.is_empty() { known_name } else { &filter.name });
    flags.set(filter.is_optional.into());
    abilities.set(known.map_or(0, |known| known.abilities));
    Ok(filter.id.into())
}

#[api(PropertyList, CantGet)]
fn H5Pget_filter1(
    list: Id,
    index: c_uint,
    flags: Out<c_uint>,
    count: Option<&mut usize>,
    params: ArrayOut<c_uint>,
    name_room: usize,
    name: TextOut,
) -> Result<c_int> {
    H5Pget_filter2(list, index, flags, count, params, name_room, name, Out::NULL)
}

#[api(PropertyList, CantGet)]
fn H5Pget_filter_by_id2(
    list: Id,
    id: c_int,
    flags: Out<c_uint>,
    count: Option<&mut usize>,
    params: ArrayOut<c_uint>,
    name_room: usize,
    name: TextOut,
    abilities: Out<c_uint>,
) -> Result<()> {
    let index = position(&read::<ObjectValues>(list)?.filters, id)? as c_uint;
    H5Pget_filter2(list, index, flags, count, params, name_room, name, abilities).map(drop)
}

#[api(PropertyList, CantGet)]
fn H5Pget_filter_by_id1(
    list: Id,
    id: c_int,
    flags: Out<c_uint>,
    count: Option<&mut usize>,
    params: ArrayOut<c_uint>,
    name_room: usize,
    name: TextOut,
) -> Result<()> {
    H5Pget_filter_by_id2(list, id, flags, count, params, name_room, name, Out::NULL)
}
