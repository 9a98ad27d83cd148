//! `H5O`: objects.

unsupported! {
    "it is not written yet":
    H5Oopen, H5Oopen_async, H5Oopen_by_token, H5Oopen_by_idx, H5Oopen_by_idx_async, H5Oexists_by_name,
    H5Oget_info3, H5Oget_info_by_name3, H5Oget_info_by_name_async, H5Oget_info_by_idx3, H5Oget_native_info,
    H5Oget_native_info_by_name, H5Oget_native_info_by_idx, H5Olink, H5Oincr_refcount, H5Odecr_refcount, H5Ocopy,
    H5Ocopy_async, H5Oset_comment, H5Oset_comment_by_name, H5Oget_comment, H5Oget_comment_by_name, H5Ovisit3,
    H5Ovisit_by_name3, H5Oclose, H5Oclose_async, H5Oflush, H5Oflush_async, H5Orefresh, H5Orefresh_async,
    H5Odisable_mdc_flushes, H5Oenable_mdc_flushes, H5Oare_mdc_flushes_disabled, H5Otoken_cmp, H5Otoken_to_str,
    H5Otoken_from_str, H5Oopen_by_addr, H5Oget_info1, H5Oget_info_by_name1, H5Oget_info_by_idx1, H5Oget_info2,
    H5Oget_info_by_name2, H5Oget_info_by_idx2, H5Ovisit1, H5Ovisit_by_name1, H5Ovisit2, H5Ovisit_by_name2,
}
