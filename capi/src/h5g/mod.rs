//! `H5G`: groups.

unsupported! {
    "it is not written yet":
    H5Gcreate2, H5Gcreate_async, H5Gcreate_anon, H5Gopen2, H5Gopen_async, H5Gget_create_plist, H5Gget_info,
    H5Gget_info_async, H5Gget_info_by_name, H5Gget_info_by_name_async, H5Gget_info_by_idx,
    H5Gget_info_by_idx_async, H5Gflush, H5Grefresh, H5Gclose, H5Gclose_async, H5Gcreate1, H5Gopen1, H5Glink,
    H5Glink2, H5Gmove, H5Gmove2, H5Gunlink, H5Gget_linkval, H5Gset_comment, H5Gget_comment, H5Giterate,
    H5Gget_num_objs, H5Gget_objinfo, H5Gget_objname_by_idx, H5Gget_objtype_by_idx,
}
