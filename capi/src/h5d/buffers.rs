//! The functions that work on selected elements in memory alone.

use std::ops::Range;

use crate::c::Opaque;
use crate::error::called;
use crate::prelude::*;
use crate::{h5s, h5t};

/// `H5D_operator_t`: the element, its type, and its rank and coordinates.
type Visit = Option<unsafe extern "C" fn(*mut u8, Id, c_uint, *const u64, Opaque) -> c_int>;
/// `H5D_scatter_func_t`, which says where the next bytes are and how many.
type Supply = Option<unsafe extern "C" fn(*mut *const u8, *mut usize, Opaque) -> c_int>;
/// `H5D_gather_func_t`.
type Drain = Option<unsafe extern "C" fn(*const u8, usize, Opaque) -> c_int>;

/// About so many bytes are filled by one copy.
const FILLED_LEN: usize = 4096;

/// A caller's array.
struct Elements {
    first: *mut u8,
    size: usize,
}

impl Elements {
    fn new(buffer: Opaque, datatype: Id) -> Result<Self> {
        let size = h5t::get(datatype)?.size();
        if buffer.0.is_null() {
            Err(bad_value!("a buffer is null"))
        } else {
            Ok(Self { first: buffer.0.cast(), size })
        }
    }

    fn at(&self, offset: u64) -> *mut u8 {
        self.first.wrapping_add(offset as usize * self.size)
    }

    fn len_of(&self, run: &Range<u64>) -> usize {
        (run.end - run.start) as usize * self.size
    }
}

/// A null `value` stands for zeros.
#[api(Dataset, CantInit)]
fn H5Dfill(value: Array<u8>, value_type: Id, buffer: Opaque, datatype: Id, space: Id) -> Result<()> {
    let (elements, space) = (Elements::new(buffer, datatype)?, h5s::get(space)?);
    let runs = space.runs()?;
    let (from, to) = (h5t::get(value_type)?, h5t::get(datatype)?);
    let value = value.optional(from.size());
    let converted = || {
        let mut element = value.unwrap_or_default().to_vec();
        element.resize(from.size().max(to.size()), 0);
        let (count, no_background) = (value.is_some().into(), std::ptr::null_mut());
        h5t::H5Tconvert(value_type, datatype, count, element.as_mut_ptr(), no_background, Id::DEFAULT)
            .map(|()| element)
    };
    // SAFETY: the offset is in the caller's array, and `element` is no shorter than one of that.
    let store =
        |offset, element: &[u8]| unsafe { elements.at(offset).copy_from(element.as_ptr(), elements.size) };
    // Each element that points at memory gets a copy of its own.
    match value.filter(|_| to.definition().has_addresses()) {
        None => converted().map(|element| {
            let many = element[..elements.size]
                .repeat(FILLED_LEN.div_ceil(elements.size).min(space.selection_size()));
            let (most, mut runs) = ((many.len() / elements.size) as u64, runs);
            while let Some(run) = runs.next_up_to(most) {
                // SAFETY: the run is in the caller's array, and no longer than `many`.
                unsafe { elements.at(run.start).copy_from(many.as_ptr(), elements.len_of(&run)) };
            }
        }),
        Some(_) if from.definition() != to.definition() => {
            runs.flatten().try_for_each(|offset| converted().map(|element| store(offset, &element)))
        }
        // SAFETY: the value is one element of that type, and the offset is in the caller's array.
        Some(value) => unsafe {
            let value = h5t::take_value(datatype, value.as_ptr().cast())?;
            Ok(runs.flatten().try_for_each(|offset| value.to_untyped(elements.at(offset)))?)
        },
    }
}

#[api(Dataset, BadIter)]
fn H5Diterate(buffer: Opaque, datatype: Id, space: Id, visit: Visit, context: Opaque) -> Result<c_int> {
    let visit = visit.ok_or_else(|| bad_value!("the callback is null"))?;
    let (elements, space) = (Elements::new(buffer, datatype)?, h5s::get(space)?);
    let (shape, mut point) = (space.shape(), vec![0; space.ndim() + 1]);
    for offset in space.runs()?.flatten() {
        let mut rest = offset;
        for (at, &dim) in point.iter_mut().zip(&shape).rev() {
            (*at, rest) = (rest % dim as u64, rest / dim as u64);
        }
        // SAFETY: the program has given the function for this.
        let status =
            unsafe { visit(elements.at(offset), datatype, shape.len() as c_uint, point.as_ptr(), context) };
        if called(status)? > 0 {
            return Ok(status);
        }
    }
    Ok(0)
}

#[api(Dataset, CantCopy)]
fn H5Dscatter(supply: Supply, context: Opaque, datatype: Id, space: Id, buffer: Opaque) -> Result<()> {
    let supply = supply.ok_or_else(|| bad_value!("the callback is null"))?;
    let (elements, space) = (Elements::new(buffer, datatype)?, h5s::get(space)?);
    let (mut runs, mut wanted) = (space.runs()?, space.selection_size());
    while wanted > 0 {
        let (mut from, mut len) = (std::ptr::null(), 0);
        // SAFETY: the program has given the function for this.
        called(unsafe { supply(&mut from, &mut len, context) })?;
        if from.is_null()
            || !len.is_multiple_of(elements.size)
            || !(1..=wanted).contains(&(len / elements.size))
        {
            return Err(bad_value!("the callback's {len} bytes are not 1 to {wanted} whole elements"));
        }
        wanted -= len / elements.size;
        while let Some(run) = runs.next_up_to((len / elements.size) as u64) {
            let taken = elements.len_of(&run);
            // SAFETY: the callback has lent so many bytes, and the run is in the caller's array.
            unsafe { elements.at(run.start).copy_from(from, taken) };
            (from, len) = (from.wrapping_add(taken), len - taken);
        }
    }
    Ok(())
}

#[api(Dataset, CantCopy)]
fn H5Dgather(
    space: Id,
    source: Opaque,
    datatype: Id,
    room: usize,
    target: Opaque,
    drain: Drain,
    context: Opaque,
) -> Result<()> {
    let (from, to, space) =
        (Elements::new(source, datatype)?, Elements::new(target, datatype)?, h5s::get(space)?);
    let (mut runs, fitting) = (space.runs()?, (room / to.size) as u64);
    if fitting == 0 || (drain.is_none() && fitting < space.selection_size() as u64) {
        return Err(bad_value!("a buffer of {room} bytes is too small"));
    }
    loop {
        let mut filled = 0;
        while let Some(run) = runs.next_up_to(fitting - filled) {
            // SAFETY: the run is in the caller's array, and fits what is left of the target.
            unsafe { to.at(filled).copy_from(from.at(run.start), from.len_of(&run)) };
            filled += run.end - run.start;
        }
        let Some(drain) = drain.filter(|_| filled > 0) else { return Ok(()) };
        // SAFETY: the program has given the function for this.
        called(unsafe { drain(to.first, to.len_of(&(0..filled)), context) })?;
    }
}
