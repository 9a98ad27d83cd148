//! `H5A`: attributes.

unsupported! {
    "it is not written yet":
    H5Aclose, H5Aclose_async, H5Acreate2, H5Acreate_async, H5Acreate_by_name, H5Acreate_by_name_async,
    H5Adelete, H5Adelete_by_idx, H5Adelete_by_name, H5Aexists, H5Aexists_async, H5Aexists_by_name,
    H5Aexists_by_name_async, H5Aget_create_plist, H5Aget_info, H5Aget_info_by_idx, H5Aget_info_by_name,
    H5Aget_name, H5Aget_name_by_idx, H5Aget_space, H5Aget_storage_size -> u64, H5Aget_type, H5Aiterate2,
    H5Aiterate_by_name, H5Aopen, H5Aopen_async, H5Aopen_by_idx, H5Aopen_by_idx_async, H5Aopen_by_name,
    H5Aopen_by_name_async, H5Aread, H5Aread_async, H5Arename, H5Arename_async, H5Arename_by_name_async,
    H5Awrite, H5Awrite_async, H5Arename_by_name, H5Acreate1, H5Aget_num_attrs, H5Aiterate1, H5Aopen_idx,
    H5Aopen_name,
}
