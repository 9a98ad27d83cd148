//! `H5VL`: VOL connectors, of which there is only the native one.

use crate::h5o::H5O_token_t;
use crate::h5p::{self, FileAccessValues};
use crate::location;
use crate::prelude::*;

struct Connector;

impl Held for Connector {
    fn what() -> &'static str {
        "a VOL connector"
    }

    fn kind(&self) -> Kind {
        Kind::CONNECTOR
    }
}

predefined! {
    pub(crate) fn predefined, Kind::CONNECTOR;
    H5VL_NATIVE_g = Connector,
}

#[unsafe(no_mangle)]
static H5VL_PASSTHRU_g: Id = Id::INVALID;

/// The `H5VL_CAP_FLAG_` bits: those that libhdf5's native connector has.
const ABILITIES: u64 = 0x1f_ffff_9ffc;

fn native_if(is_native: bool) -> Result<Id> {
    is_native
        .then_some(H5VL_NATIVE_g)
        .ok_or_else(|| failure!(VirtualObjectLayer, NotFound, "there is only the native connector"))
}

fn check(connector: Id) -> Result<()> {
    ids::get::<Connector>(connector).map(drop)
}

#[api(VirtualObjectLayer, CantGet)]
fn H5VLis_connector_registered_by_name(name: Text) -> Result<bool> {
    Ok(name.bytes("name")? == b"native")
}

#[api(VirtualObjectLayer, CantGet)]
fn H5VLis_connector_registered_by_value(value: c_int) -> Result<bool> {
    Ok(value == 0)
}

#[api(VirtualObjectLayer, CantGet)]
fn H5VLget_connector_id_by_name(name: Text) -> Result<Id> {
    native_if(H5VLis_connector_registered_by_name(name)?)
}

#[api(VirtualObjectLayer, CantGet)]
fn H5VLget_connector_id_by_value(value: c_int) -> Result<Id> {
    native_if(value == 0)
}

#[api(VirtualObjectLayer, CantRegister)]
fn H5VLregister_connector_by_name(name: Text, _list: Id) -> Result<Id> {
    H5VLget_connector_id_by_name(name)
}

#[api(VirtualObjectLayer, CantRegister)]
fn H5VLregister_connector_by_value(value: c_int, _list: Id) -> Result<Id> {
    native_if(value == 0)
}

/// How 1.14's headers name the connector.
#[api(VirtualObjectLayer, CantRegister, keeps_errors)]
fn H5VL_native_register() -> Result<Id> {
    Ok(H5VL_NATIVE_g)
}

#[api(VirtualObjectLayer, CantGet)]
fn H5VLget_connector_id(object: Id) -> Result<Id> {
    location::handle(object).map(|_| H5VL_NATIVE_g)
}

#[api(VirtualObjectLayer, CantGet)]
fn H5VLget_connector_name(object: Id, name: TextOut, room: usize) -> Result<isize> {
    location::handle(object).map(|_| name.set_text(room, b"native"))
}

#[api(VirtualObjectLayer, CantGet)]
fn H5VLobject_is_native(object: Id, is_native: Out<bool>) -> Result<()> {
    location::handle(object).and_then(|_| is_native.give(true))
}

#[api(VirtualObjectLayer, CantDec)]
fn H5VLclose(connector: Id) -> Result<()> {
    check(connector)
}

#[api(VirtualObjectLayer, CantDec)]
fn H5VLunregister_connector(connector: Id) -> Result<()> {
    check(connector).and(Err(bad_value!("the native connector cannot be unregistered")))
}

#[api(VirtualObjectLayer, CantCompare)]
fn H5VLcmp_connector_cls(order: Out<c_int>, first: Id, second: Id) -> Result<()> {
    check(first).and(check(second)).and(order.give(0))
}

/// The native connector takes no settings.
#[api(VirtualObjectLayer, CantDecode)]
fn H5VLconnector_str_to_info(_text: Text, connector: Id, settings: Out<*mut c_void>) -> Result<()> {
    check(connector).and(settings.give(std::ptr::null_mut()))
}

#[api(VirtualObjectLayer, CantRelease)]
fn H5VLfree_connector_info(connector: Id, _settings: *mut c_void) -> Result<()> {
    check(connector)
}

/// `H5VL_OPT_QUERY_SUPPORTED`: the optional operations are the functions of the native API.
#[api(VirtualObjectLayer, CantGet)]
fn H5VLquery_optional(object: Id, _subclass: c_int, _operation: c_int, flags: Out<u64>) -> Result<()> {
    location::handle(object).and_then(|_| flags.give(1))
}

#[api(VirtualObjectLayer, CantSerialize)]
fn H5VLnative_addr_to_token(place: Id, address: u64, token: Out<H5O_token_t>) -> Result<()> {
    location::handle(place).and_then(|_| token.give(H5O_token_t::of(address)))
}

#[api(VirtualObjectLayer, CantUnserialize)]
fn H5VLnative_token_to_addr(place: Id, token: H5O_token_t, address: Out<u64>) -> Result<()> {
    location::handle(place).and_then(|_| address.give(token.address()))
}

#[api(PropertyList, CantSet)]
fn H5Pset_vol(list: Id, connector: Id, _settings: *const c_void) -> Result<()> {
    h5p::read::<FileAccessValues>(list).and_then(|_| check(connector))
}

#[api(PropertyList, CantGet)]
fn H5Pget_vol_id(list: Id, connector: Out<Id>) -> Result<()> {
    h5p::read::<FileAccessValues>(list).map(|_| connector.set(H5VL_NATIVE_g))
}

#[api(PropertyList, CantGet)]
fn H5Pget_vol_info(list: Id, settings: Out<*mut c_void>) -> Result<()> {
    h5p::read::<FileAccessValues>(list).map(|_| settings.set(std::ptr::null_mut()))
}

#[api(PropertyList, CantGet)]
fn H5Pget_vol_cap_flags(list: Id, flags: Out<u64>) -> Result<()> {
    h5p::read::<FileAccessValues>(list).map(|_| flags.set(ABILITIES))
}

unsupported! {
    "it is for VOL connectors":
    H5VLregister_connector, H5VLobject -> *mut u8, H5VLget_file_type, H5VLregister_opt_operation,
    H5VLfind_opt_operation, H5VLunregister_opt_operation, H5VLattr_optional_op, H5VLdataset_optional_op,
    H5VLdatatype_optional_op, H5VLfile_optional_op, H5VLgroup_optional_op, H5VLlink_optional_op,
    H5VLobject_optional_op, H5VLrequest_optional_op, H5VLwrap_register, H5VLretrieve_lib_state,
    H5VLopen_lib_context, H5VLrestore_lib_state, H5VLclose_lib_context, H5VLfree_lib_state,
    H5VLget_object -> *mut u8, H5VLget_wrap_ctx, H5VLwrap_object -> *mut u8, H5VLunwrap_object -> *mut u8,
    H5VLfree_wrap_ctx, H5VLinitialize, H5VLterminate, H5VLget_cap_flags, H5VLget_value, H5VLcopy_connector_info,
    H5VLcmp_connector_info, H5VLconnector_info_to_str, H5VLattr_create -> *mut u8, H5VLattr_open -> *mut u8,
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
    H5VLtoken_from_str, H5VLoptional, H5VL_pass_through_register, H5VLstart_lib_state, H5VLfinish_lib_state,
    H5VLpeek_connector_id_by_name, H5VLpeek_connector_id_by_value,
}
