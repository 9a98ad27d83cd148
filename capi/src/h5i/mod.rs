//! `H5I`: ids of any kind.

mod own_kinds;

use crate::prelude::*;

/// `H5I_BADID`.
const NO_KIND: c_int = -1;

#[api(Id, CantGet)]
fn H5Iget_type(id: Id) -> Result<c_int> {
    Ok(if ids::is_valid(id) { id.kind().0 } else { NO_KIND })
}

#[api(Id, CantGet)]
fn H5Iis_valid(id: Id) -> Result<bool> {
    Ok(ids::is_valid(id))
}

#[api(Id, CantGet)]
fn H5Iget_ref(id: Id) -> Result<c_int> {
    ids::references(id)
}

#[api(Id, CantInc)]
fn H5Iinc_ref(id: Id) -> Result<c_int> {
    ids::retain(id)
}

#[api(Id, CantDec)]
fn H5Idec_ref(id: Id) -> Result<c_int> {
    ids::release(id)
}

unsupported! { "it is for VOL connectors": H5Iregister_future }
