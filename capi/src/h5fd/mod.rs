//! `H5FD`: file drivers, the library's and a program's own.

mod image;
mod own;

use h5glass::plist::file_access::{CoreDriver, DirectDriver, FamilyDriver, FileDriver, MultiDriver};

pub(crate) use self::image::{H5FD_file_image_callbacks_t, Image, ImageCallbacks};
use self::own::H5FD_class_t;
pub(crate) use self::own::OwnDriver;
use crate::prelude::*;

/// One of libhdf5's drivers: its name, its number, and ours with its usual settings if we have it.
struct BuiltIn(&'static str, c_int, Option<FileDriver>);

impl Held for BuiltIn {
    fn what() -> &'static str {
        "a driver"
    }

    fn kind(&self) -> Kind {
        Kind::DRIVER
    }
}

predefined! {
    pub(crate) fn predefined, Kind::DRIVER;
    H5FD_SEC2_id_g = BuiltIn("sec2", 0, Some(FileDriver::Sec2)),
    H5FD_CORE_id_g = BuiltIn("core", 1, Some(FileDriver::Core(CoreDriver { filebacked: true, ..Default::default() }))),
    H5FD_LOG_id_g = BuiltIn("log", 2, Some(FileDriver::Log)),
    H5FD_FAMILY_id_g = BuiltIn("family", 3, Some(FileDriver::Family(FamilyDriver { member_size: 100 << 20 }))),
    H5FD_MULTI_id_g = BuiltIn("multi", 4, Some(FileDriver::Multi(MultiDriver::default()))),
    H5FD_STDIO_id_g = BuiltIn("stdio", 5, Some(FileDriver::Stdio)),
    H5FD_SPLITTER_id_g = BuiltIn("splitter", 6, None),
    H5FD_MPIO_id_g = BuiltIn("mpio", 7, None),
    H5FD_DIRECT_id_g = BuiltIn("direct", 8, Some(FileDriver::Direct(DirectDriver::default()))),
    H5FD_ROS3_id_g = BuiltIn("ros3", 11, Some(FileDriver::Sec2)),
    H5FD_ONION_id_g = BuiltIn("onion", 14, None),
}

pub(crate) fn id_of(driver: &FileDriver) -> Id {
    match driver {
        FileDriver::Core(_) => H5FD_CORE_id_g,
        FileDriver::Log => H5FD_LOG_id_g,
        FileDriver::Family(_) => H5FD_FAMILY_id_g,
        FileDriver::Multi(_) | FileDriver::Split(_) => H5FD_MULTI_id_g,
        FileDriver::Stdio => H5FD_STDIO_id_g,
        FileDriver::Direct(_) => H5FD_DIRECT_id_g,
        #[cfg(feature = "mpio")]
        FileDriver::Mpio(_) => H5FD_MPIO_id_g,
        _ => H5FD_SEC2_id_g,
    }
}

/// `None` for a program's own driver.
pub(crate) fn built_in(id: Id) -> Result<Option<FileDriver>> {
    match ids::find::<BuiltIn>(id).as_deref() {
        Some(_) if id == H5FD_MPIO_id_g => Err(bad_value!("only H5Pset_fapl_mpio chooses the MPI-IO driver")),
        Some(BuiltIn(name, _, None)) => {
            Err(failure!(VirtualFileLayer, Unsupported, "h5glass has no {name} driver"))
        }
        found => Ok(found.and_then(|found| found.2.clone())),
    }
}

/// The driver whose name and number `match`.
pub(crate) fn find(matches: impl Fn(&[u8], c_int) -> bool) -> Result<Id> {
    let is_wanted = |&id: &Id| {
        ids::find::<BuiltIn>(id).is_some_and(|it| it.2.is_some() && matches(it.0.as_bytes(), it.1))
            || ids::find::<own::Registered>(id).is_some_and(|it| matches(it.name.to_bytes(), it.class.value))
    };
    ids::all(Kind::DRIVER)
        .into_iter()
        .find(is_wanted)
        .ok_or_else(|| failure!(VirtualFileLayer, NotFound, "there is no such driver"))
}

#[api(VirtualFileLayer, CantRegister)]
fn H5FDregister(class: Option<&H5FD_class_t>) -> Result<Id> {
    own::Registered::new(class.ok_or_else(|| bad_value!("the class is null"))?).map(ids::register)
}

#[api(VirtualFileLayer, CantDec)]
fn H5FDunregister(driver: Id) -> Result<()> {
    if driver.kind() == Kind::DRIVER {
        ids::release(driver).map(drop)
    } else {
        Err(ids::not_a(driver, "a driver"))
    }
}

#[api(VirtualFileLayer, CantGet)]
fn H5FDis_driver_registered_by_name(name: Text) -> Result<bool> {
    name.name("driver's name").map(|name| find(|known, _| known == name).is_ok())
}

#[api(VirtualFileLayer, CantGet)]
fn H5FDis_driver_registered_by_value(value: c_int) -> Result<bool> {
    Ok(find(|_, known| known == value).is_ok())
}

#[api(VirtualFileLayer, BadValue)]
fn H5FDdriver_query(driver: Id, features: Out<std::ffi::c_ulong>) -> Result<()> {
    const GATHERS: std::ffi::c_ulong = 0x1f;
    const TAKES_IMAGES: std::ffi::c_ulong = 0xc00;
    const HAS_DESCRIPTOR_AND_SWMR: std::ffi::c_ulong = 0x80 | 0x1000;
    const MAKES_PLAIN_FILES: std::ffi::c_ulong = 0x8000;
    const OF_MPI: std::ffi::c_ulong = 0x1 | 0x10 | 0x100;
    if driver == H5FD_MPIO_id_g {
        return features.give(OF_MPI | MAKES_PLAIN_FILES);
    }
    features.give(match built_in(driver)? {
        Some(_) if driver == H5FD_ROS3_id_g => GATHERS,
        Some(FileDriver::Sec2 | FileDriver::Log) => GATHERS | HAS_DESCRIPTOR_AND_SWMR | MAKES_PLAIN_FILES,
        Some(FileDriver::Stdio | FileDriver::Direct(_)) => GATHERS | MAKES_PLAIN_FILES,
        Some(FileDriver::Core(_)) => GATHERS | TAKES_IMAGES,
        Some(_) => GATHERS,
        None => ids::get::<own::Registered>(driver)?.features()?,
    })
}

/// The functions by which 1.14's headers name the drivers.
macro_rules! initializers {
    ($($name:ident $id:ident,)+) => {$(
        #[api(VirtualFileLayer, CantInit, keeps_errors)]
        fn $name() -> Result<Id> {
            Ok($id)
        }
    )+};
}

initializers! {
    H5FD_sec2_init H5FD_SEC2_id_g,
    H5FD_core_init H5FD_CORE_id_g,
    H5FD_log_init H5FD_LOG_id_g,
    H5FD_family_init H5FD_FAMILY_id_g,
    H5FD_multi_init H5FD_MULTI_id_g,
    H5FD_stdio_init H5FD_STDIO_id_g,
    H5FD_splitter_init H5FD_SPLITTER_id_g,
    H5FD_mpio_init H5FD_MPIO_id_g,
    H5FD_direct_init H5FD_DIRECT_id_g,
    H5FD_ros3_init H5FD_ROS3_id_g,
    H5FD_onion_init H5FD_ONION_id_g,
}

#[api(VirtualFileLayer, CantInit, keeps_errors)]
fn H5FDperform_init(initialize: Option<unsafe extern "C" fn() -> Id>) -> Result<Id> {
    // SAFETY: the program has passed the function for this.
    Ok(unsafe { initialize.ok_or_else(|| bad_value!("the function is null"))?() })
}

unsupported! {
    "drivers are used only through files":
    H5FDopen -> *mut u8, H5FDclose, H5FDcmp, H5FDquery, H5FDalloc, H5FDfree, H5FDget_eoa, H5FDset_eoa,
    H5FDget_eof, H5FDget_vfd_handle, H5FDread, H5FDwrite, H5FDread_vector, H5FDwrite_vector, H5FDread_selection,
    H5FDwrite_selection, H5FDread_vector_from_selection, H5FDwrite_vector_from_selection,
    H5FDread_from_selection, H5FDwrite_from_selection, H5FDflush, H5FDtruncate, H5FDlock, H5FDunlock,
    H5FDdelete, H5FDctl, H5FDonion_get_revision_count,
}
