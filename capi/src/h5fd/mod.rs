//! `H5FD`: file drivers.

pub(crate) fn predefined() -> crate::ids::Predefined {
    Vec::new()
}

unsupported! {
    "it is not written yet":
    H5FDdriver_query, H5FDregister, H5FDis_driver_registered_by_name, H5FDis_driver_registered_by_value,
    H5FDunregister, H5FDopen -> *mut u8, H5FDclose, H5FDcmp, H5FDquery, H5FDalloc, H5FDfree, H5FDget_eoa,
    H5FDset_eoa, H5FDget_eof, H5FDget_vfd_handle, H5FDread, H5FDwrite, H5FDread_vector, H5FDwrite_vector,
    H5FDread_selection, H5FDwrite_selection, H5FDread_vector_from_selection, H5FDwrite_vector_from_selection,
    H5FDread_from_selection, H5FDwrite_from_selection, H5FDflush, H5FDtruncate, H5FDlock, H5FDunlock,
    H5FDdelete, H5FDctl, H5FDonion_get_revision_count,
}
