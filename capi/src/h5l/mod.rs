//! `H5L`: links.

unsupported! {
    "it is not written yet":
    H5Lmove, H5Lcopy, H5Lcreate_hard, H5Lcreate_hard_async, H5Lcreate_soft, H5Lcreate_soft_async, H5Ldelete,
    H5Ldelete_async, H5Ldelete_by_idx, H5Ldelete_by_idx_async, H5Lget_val, H5Lget_val_by_idx, H5Lexists,
    H5Lexists_async, H5Lget_info2, H5Lget_info_by_idx2, H5Lget_name_by_idx, H5Literate2, H5Literate_async,
    H5Literate_by_name2, H5Lvisit2, H5Lvisit_by_name2, H5Lcreate_ud, H5Lis_registered, H5Lunpack_elink_val,
    H5Lcreate_external, H5Lget_info1, H5Lget_info_by_idx1, H5Literate1, H5Literate_by_name1, H5Lvisit1,
    H5Lvisit_by_name1, H5Lregister, H5Lunregister,
}
