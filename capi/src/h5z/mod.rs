//! `H5Z`: filters.

unsupported! {
    "it is not written yet":
    H5Zfilter_avail, H5Zget_filter_info, H5Zregister, H5Zunregister,
}
