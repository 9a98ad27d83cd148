//! `H5T`: datatypes.

use h5glass::Datatype;

use crate::prelude::*;

pub(crate) fn predefined() -> crate::ids::Predefined {
    Vec::new()
}

struct Type(Datatype);

impl Held for Type {
    fn what() -> &'static str {
        "a datatype"
    }

    fn kind(&self) -> Kind {
        Kind::DATATYPE
    }
}

pub(crate) fn get(id: Id) -> Result<Datatype> {
    Ok(ids::get::<Type>(id)?.0.clone())
}

pub(crate) fn register(datatype: Datatype) -> Id {
    ids::register(Type(datatype))
}

/// A copy of the one element of the type `id` at `element`.
///
/// # Safety
/// `element` points to one, in C's layout.
pub(crate) unsafe fn take_value(id: Id, element: *const c_void) -> Result<h5glass::values::Values> {
    let datatype = get(id)?;
    // SAFETY: as the caller promises.
    let bytes = unsafe { std::slice::from_raw_parts(element.cast::<u8>(), datatype.size()) };
    Ok(h5glass::values::Values::from_bytes(&datatype, bytes.into())?)
}

/// Stores at `element`, in C's layout, the one element that `make` gives for the type `id`.
///
/// # Safety
/// `element` has room for one.
pub(crate) unsafe fn give_value(
    id: Id,
    make: impl FnOnce(&Datatype) -> Result<h5glass::values::Values>,
    element: *mut c_void,
) -> Result<()> {
    let value = make(&get(id)?)?;
    let bytes = value.as_bytes().ok_or_else(|| failure!(Datatype, Unsupported, "the type has pointers"))?;
    // SAFETY: as the caller promises.
    unsafe { element.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    Ok(())
}

unsupported! {
    "it is not written yet":
    H5Tcreate, H5Tcopy, H5Tclose, H5Tclose_async, H5Tequal, H5Tlock, H5Tcommit2, H5Tcommit_async, H5Topen2,
    H5Topen_async, H5Tcommit_anon, H5Tget_create_plist, H5Tcommitted, H5Tencode, H5Tdecode2, H5Tflush,
    H5Trefresh, H5Tinsert, H5Tpack, H5Tenum_create, H5Tenum_insert, H5Tenum_nameof, H5Tenum_valueof,
    H5Tvlen_create, H5Tarray_create2, H5Tget_array_ndims, H5Tget_array_dims2, H5Tcomplex_create, H5Tset_tag,
    H5Tget_tag -> *mut u8, H5Tget_super, H5Tget_class, H5Tdetect_class, H5Tget_size -> usize, H5Tget_order,
    H5Tget_precision -> usize, H5Tget_offset, H5Tget_pad, H5Tget_sign, H5Tget_fields, H5Tget_ebias -> usize,
    H5Tget_norm, H5Tget_inpad, H5Tget_strpad, H5Tget_nmembers, H5Tget_member_name -> *mut u8,
    H5Tget_member_index, H5Tget_member_offset -> usize, H5Tget_member_class, H5Tget_member_type,
    H5Tget_member_value, H5Tget_cset, H5Tis_variable_str, H5Tget_native_type, H5Tset_size, H5Tset_order,
    H5Tset_precision, H5Tset_offset, H5Tset_pad, H5Tset_sign, H5Tset_fields, H5Tset_ebias, H5Tset_norm,
    H5Tset_inpad, H5Tset_cset, H5Tset_strpad, H5Tconvert, H5Treclaim, H5Tdecode1, H5Tcommit1, H5Topen1,
    H5Tarray_create1, H5Tget_array_dims1, H5Tregister, H5Tunregister, H5Tfind -> *mut u8, H5Tcompiler_conv,
}
