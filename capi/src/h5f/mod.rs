//! `H5F`: files.

unsupported! {
    "it is not written yet":
    H5Iget_file_id, H5Iget_name, H5Fis_accessible, H5Fcreate, H5Fcreate_async, H5Fopen, H5Fopen_async,
    H5Freopen, H5Freopen_async, H5Fflush, H5Fflush_async, H5Fclose, H5Fclose_async, H5Fdelete,
    H5Fget_create_plist, H5Fget_access_plist, H5Fget_intent, H5Fget_fileno, H5Fget_obj_count, H5Fget_obj_ids,
    H5Fget_vfd_handle, H5Fmount, H5Funmount, H5Fget_freespace, H5Fget_filesize, H5Fget_eoa,
    H5Fincrement_filesize, H5Fget_file_image, H5Fget_mdc_config, H5Fset_mdc_config, H5Fget_mdc_hit_rate,
    H5Fget_mdc_size, H5Freset_mdc_hit_rate_stats, H5Fget_name, H5Fget_info2, H5Fget_metadata_read_retry_info,
    H5Fstart_swmr_write, H5Fget_free_sections, H5Fclear_elink_file_cache, H5Fset_libver_bounds,
    H5Fstart_mdc_logging, H5Fstop_mdc_logging, H5Fget_mdc_logging_status, H5Freset_page_buffering_stats,
    H5Fget_page_buffering_stats, H5Fget_mdc_image_info, H5Fget_dset_no_attrs_hint, H5Fset_dset_no_attrs_hint,
    H5Fformat_convert, H5Fget_info1, H5Fset_latest_format, H5Fis_hdf5,
}
