//! `H5R`: references.

unsupported! {
    "it is not written yet":
    H5Rcreate_object, H5Rcreate_region, H5Rcreate_attr, H5Rdestroy, H5Rget_type, H5Requal, H5Rcopy,
    H5Ropen_object, H5Ropen_object_async, H5Ropen_region, H5Ropen_region_async, H5Ropen_attr,
    H5Ropen_attr_async, H5Rget_obj_type3, H5Rget_file_name, H5Rget_obj_name, H5Rget_attr_name, H5Rget_obj_type1,
    H5Rdereference1, H5Rcreate, H5Rget_obj_type2, H5Rdereference2, H5Rget_region, H5Rget_name,
}
