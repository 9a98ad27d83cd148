//! `H5VL`: VOL connectors, of which there is only the native one.

pub(crate) fn predefined() -> crate::ids::Predefined {
    Vec::new()
}

unsupported! {
    "it is not written yet":
    H5Pset_vol, H5Pget_vol_id, H5Pget_vol_info, H5Pget_vol_cap_flags,
    H5VLregister_connector_by_name, H5VLregister_connector_by_value, H5VLis_connector_registered_by_name,
    H5VLis_connector_registered_by_value, H5VLget_connector_id, H5VLget_connector_id_by_name,
    H5VLget_connector_id_by_value, H5VLget_connector_name, H5VLclose, H5VLunregister_connector,
    H5VLquery_optional, H5VLobject_is_native, H5VLregister_connector, H5VLobject -> *mut u8, H5VLget_file_type,
    H5VLregister_opt_operation, H5VLfind_opt_operation, H5VLunregister_opt_operation, H5VLattr_optional_op,
    H5VLdataset_optional_op, H5VLdatatype_optional_op, H5VLfile_optional_op, H5VLgroup_optional_op,
    H5VLlink_optional_op, H5VLobject_optional_op, H5VLrequest_optional_op, H5VLcmp_connector_cls,
    H5VLwrap_register, H5VLretrieve_lib_state, H5VLopen_lib_context, H5VLrestore_lib_state,
    H5VLclose_lib_context, H5VLfree_lib_state, H5VLget_object -> *mut u8, H5VLget_wrap_ctx,
    H5VLwrap_object -> *mut u8, H5VLunwrap_object -> *mut u8, H5VLfree_wrap_ctx, H5VLinitialize, H5VLterminate,
    H5VLget_cap_flags, H5VLget_value, H5VLcopy_connector_info, H5VLcmp_connector_info, H5VLfree_connector_info,
    H5VLconnector_info_to_str, H5VLconnector_str_to_info, H5VLattr_create -> *mut u8, H5VLattr_open -> *mut u8,
    H5VLattr_read, H5VLattr_write, H5VLattr_get, H5VLattr_specific, H5VLattr_optional, H5VLattr_close,
    H5VLdataset_create -> *mut u8, H5VLdataset_open -> *mut u8, H5VLdataset_read, H5VLdataset_write,
    H5VLdataset_get, H5VLdataset_specific, H5VLdataset_optional, H5VLdataset_close,
    H5VLdatatype_commit -> *mut u8, H5VLdatatype_open -> *mut u8, H5VLdatatype_get, H5VLdatatype_specific,
    H5VLdatatype_optional, H5VLdatatype_close, H5VLfile_create -> *mut u8, H5VLfile_open -> *mut u8,
    H5VLfile_get, H5VLfile_specific, H5VLfile_optional, H5VLfile_close, H5VLgroup_create -> *mut u8,
    H5VLgroup_open -> *mut u8, H5VLgroup_get, H5VLgroup_specific, H5VLgroup_optional, H5VLgroup_close,
    H5VLlink_create, H5VLlink_copy, H5VLlink_move, H5VLlink_get, H5VLlink_specific, H5VLlink_optional,
    H5VLobject_open -> *mut u8, H5VLobject_copy, H5VLobject_get, H5VLobject_specific, H5VLobject_optional,
    H5VLintrospect_get_conn_cls, H5VLintrospect_get_cap_flags, H5VLintrospect_opt_query, H5VLrequest_wait,
    H5VLrequest_notify, H5VLrequest_cancel, H5VLrequest_specific, H5VLrequest_optional, H5VLrequest_free,
    H5VLblob_put, H5VLblob_get, H5VLblob_specific, H5VLblob_optional, H5VLtoken_cmp, H5VLtoken_to_str,
    H5VLtoken_from_str, H5VLoptional, H5VLnative_addr_to_token, H5VLnative_token_to_addr,
}
