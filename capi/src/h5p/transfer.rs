//! The list for one read or write.

use super::{change, read};
use crate::c::Opaque;
use crate::h5d::Transform;
use crate::prelude::*;

/// `H5T_conv_except_func_t`: the kind of exception, both types and both values.
pub(crate) type OnException =
    Option<unsafe extern "C" fn(c_int, Id, Id, *mut c_void, *mut c_void, Opaque) -> c_int>;
pub(crate) type Allocate = Option<unsafe extern "C" fn(usize, Opaque) -> *mut c_void>;
pub(crate) type Free = Option<unsafe extern "C" fn(*mut c_void, Opaque)>;

section! {
    /// The first seven change what a transfer does. The others are hints.
    Transfer of H5P_CLS_DATASET_XFER_ID_g => {
        allocate: Allocate = None,
        allocate_context: Opaque = Opaque::NULL,
        free: Free = None,
        free_context: Opaque = Opaque::NULL,
        on_exception: OnException = None,
        exception_context: Opaque = Opaque::NULL,
        transform: Option<Transform> = None,
        left: f64 = 0.1,
        middle: f64 = 0.5,
        right: f64 = 0.9,
        buffers: (usize, Opaque, Opaque) = (1 << 20, Opaque::NULL, Opaque::NULL),
        preserves: bool = false,
        verifies: c_int = 1,
        vector_size: usize = 1024,
        selection_io: c_int = 0,
        may_modify_source: bool = false,
    }
}

accessors! { Transfer:
    H5Pset_vlen_mem_manager H5Pget_vlen_mem_manager(allocate: Allocate, allocate_context: Opaque, free: Free, free_context: Opaque);
    H5Pset_type_conv_cb H5Pget_type_conv_cb(on_exception: OnException, exception_context: Opaque);
    H5Pset_btree_ratios H5Pget_btree_ratios(left: f64, middle: f64, right: f64)
        if [left, middle, right].iter().all(|ratio| (0.0..=1.0).contains(ratio));
    H5Pset_hyper_vector_size H5Pget_hyper_vector_size(vector_size: usize) if vector_size > 0;
    H5Pset_selection_io H5Pget_selection_io(selection_io: c_int) if (0..=2).contains(&selection_io);
    H5Pset_modify_write_buf H5Pget_modify_write_buf(may_modify_source: bool);
}

fn set(list: Id, assign: impl FnOnce(&mut Transfer)) -> Result<()> {
    change(list, |values| {
        assign(values);
        Ok(())
    })
}

#[api(PropertyList, CantSet)]
fn H5Pset_buffer(list: Id, size: usize, conversion: Opaque, background: Opaque) -> Result<()> {
    if size == 0 {
        Err(bad_value!("the buffer is empty"))
    } else {
        set(list, |it| it.buffers = (size, conversion, background))
    }
}

#[api(PropertyList, CantGet)]
fn H5Pget_buffer(list: Id, conversion: Out<Opaque>, background: Out<Opaque>) -> Result<usize> {
    let buffers = read::<Transfer>(list)?.buffers;
    conversion.set(buffers.1);
    background.set(buffers.2);
    Ok(buffers.0)
}

#[api(PropertyList, CantSet)]
fn H5Pset_preserve(list: Id, preserves: bool) -> Result<()> {
    set(list, |values| values.preserves = preserves)
}

#[api(PropertyList, CantGet)]
fn H5Pget_preserve(list: Id) -> Result<bool> {
    Ok(read::<Transfer>(list)?.preserves)
}

/// A hint: checksums are always verified.
#[api(PropertyList, CantSet)]
fn H5Pset_edc_check(list: Id, verifies: c_int) -> Result<()> {
    if (0..=1).contains(&verifies) {
        set(list, |it| it.verifies = verifies)
    } else {
        Err(bad_value!("{verifies} is neither on nor off"))
    }
}

#[api(PropertyList, CantGet)]
fn H5Pget_edc_check(list: Id) -> Result<c_int> {
    Ok(read::<Transfer>(list)?.verifies)
}

/// `H5D_SEL_IO_DEFAULT_OFF`: drivers get batches of ranges, never selections.
#[api(PropertyList, CantGet)]
fn H5Pget_no_selection_io_cause(list: Id, cause: Out<u32>) -> Result<()> {
    read::<Transfer>(list).map(|_| cause.set(0x200))
}

/// `H5D_VECTOR_IO`.
#[api(PropertyList, CantGet)]
fn H5Pget_actual_selection_io_mode(list: Id, mode: Out<u32>) -> Result<()> {
    read::<Transfer>(list).map(|_| mode.set(2))
}

#[api(PropertyList, CantSet)]
fn H5Pset_data_transform(list: Id, expression: Text) -> Result<()> {
    let transform = Transform::parse(expression.utf8("expression")?)?;
    set(list, |values| values.transform = Some(transform))
}

#[api(PropertyList, CantGet)]
fn H5Pget_data_transform(list: Id, expression: TextOut, room: usize) -> Result<isize> {
    let values = read::<Transfer>(list)?;
    let transform = values.transform.as_ref().ok_or_else(|| bad_value!("the list has no transform"))?;
    Ok(expression.set_text(room, transform.text.as_bytes()))
}

unsupported! { "a chunk that a filter fails on is always an error": H5Pset_filter_callback }
unsupported! { "pass a dataspace instead": H5Pset_dataset_io_hyperslab_selection }
