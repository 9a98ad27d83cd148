//! Choosing a file's driver.

use std::ffi::c_char;
use std::path::Path;
use std::sync::Arc;

use h5glass::plist::file_access::{
    CoreDriver, DirectDriver, FamilyDriver, FileDriver, LogFlags, MultiDriver, MultiFile, MultiLayout,
    SplitDriver,
};
use h5glass::plist::{FileAccess, FileAccessBuilder};

use super::ros3::{H5FD_ros3_fapl_t, Ros3};
use super::{FileAccessValues, H5P_CLS_FILE_ACCESS_ID_g, read, replace};
use crate::c::allocated_text;
use crate::h5fd::{self, H5FD_file_image_callbacks_t, Image, ImageCallbacks, OwnDriver};
use crate::prelude::*;

/// `H5F_ACC_CREAT`, or one of the two flags that imply it.
const CREATING: c_uint = 0x10 | 0x2 | 0x4;

/// `H5F_ACC_RDWR`.
const WRITING: c_uint = 0x1;

#[derive(Clone, PartialEq)]
pub(crate) enum DriverChoice {
    /// The one that `HDF5_DRIVER` names.
    Default,
    Named(FileDriver),
    Log(Option<String>, LogFlags),
    Ros3(Box<Ros3>),
    Own(OwnDriver),
}

impl DriverChoice {
    fn named(&self) -> Option<FileDriver> {
        match self {
            Self::Default => FileAccess::try_new().ok().map(|list| list.driver()),
            Self::Named(driver) => Some(driver.clone()),
            Self::Log(..) => Some(FileDriver::Log),
            Self::Ros3(_) | Self::Own(_) => None,
        }
    }

    /// Whether it keeps the bytes in one file on disk.
    pub fn is_one_file(&self) -> bool {
        matches!(
            self.named(),
            Some(FileDriver::Sec2 | FileDriver::Stdio | FileDriver::Log | FileDriver::Direct(_))
        )
    }

    pub fn is_parallel(&self) -> bool {
        matches!(self, Self::Named(driver) if h5fd::id_of(driver) == h5fd::H5FD_MPIO_id_g)
    }

    pub fn id(&self) -> Id {
        match self {
            Self::Own(driver) => driver.id,
            Self::Ros3(_) => h5fd::H5FD_ROS3_id_g,
            _ => self.named().map_or(Id::INVALID, |driver| h5fd::id_of(&driver)),
        }
    }
}

impl FileAccessValues {
    pub(super) fn choose_driver(
        &self,
        builder: &mut FileAccessBuilder,
        list: Id,
        path: &Path,
        flags: c_uint,
    ) -> Result<()> {
        let image = self.image.as_ref().filter(|_| flags & CREATING == 0);
        match (&self.driver, &self.image_callbacks, image) {
            (DriverChoice::Named(FileDriver::Core(core)), Some(callbacks), _)
                if !core.filebacked && (image.is_some() || flags & CREATING != 0) =>
            {
                builder.custom_driver(Arc::new(callbacks.open(image, core.increment)?))
            }
            (DriverChoice::Named(FileDriver::Core(core)), _, Some(image))
                if !core.filebacked || flags & WRITING == 0 =>
            {
                builder.core_image(image.bytes())
            }
            (_, _, Some(_)) => {
                return Err(bad_value!("a file image needs the core driver, and no backing store to write"));
            }
            (DriverChoice::Default, ..) => builder,
            (DriverChoice::Named(driver), ..) => builder.driver(driver),
            (DriverChoice::Log(file, what), ..) => builder.log_options(file.as_deref(), *what, 0),
            (DriverChoice::Ros3(ros3), ..) => return ros3.apply(builder, path),
            (DriverChoice::Own(driver), ..) => {
                builder.custom_driver(Arc::new(driver.open(path, flags, list)?))
            }
        };
        Ok(())
    }
}

pub(super) fn choose(list: Id, driver: DriverChoice) -> Result<()> {
    replace(list, |values: &mut FileAccessValues| {
        if let DriverChoice::Named(named) = &driver {
            FileAccess::build().driver(named).finish()?;
        }
        values.driver = driver;
        Ok(())
    })
}

fn choose_named(list: Id, driver: FileDriver) -> Result<()> {
    choose(list, DriverChoice::Named(driver))
}

/// The settings of the list's driver, if `pick` finds it to be the one that is `wanted`.
fn settings<T>(list: Id, wanted: &str, pick: impl FnOnce(FileDriver) -> Option<T>) -> Result<T> {
    let found = read::<FileAccessValues>(list)?.driver.named().and_then(pick);
    found.ok_or_else(|| failure!(PropertyList, BadValue, "the list's driver is not {wanted}").alone())
}

/// Members are always plain files.
fn check_member(list: Id) -> Result<()> {
    match read::<FileAccessValues>(list)?.driver {
        DriverChoice::Default | DriverChoice::Named(FileDriver::Sec2 | FileDriver::Stdio) => Ok(()),
        _ => Err(failure!(Args, Unsupported, "the members of a set of files take no driver of their own")),
    }
}

#[api(PropertyList, CantSet)]
fn H5Pset_driver(list: Id, driver: Id, settings: *const c_void) -> Result<()> {
    match h5fd::built_in(driver)? {
        Some(_) if driver == h5fd::H5FD_ROS3_id_g => {
            // SAFETY: the caller passes what the driver expects.
            choose(list, Ros3::choice(unsafe { settings.cast::<H5FD_ros3_fapl_t>().as_ref() })?)
        }
        Some(named) if settings.is_null() => choose_named(list, named),
        Some(_) => Err(bad_value!("a built-in driver takes its settings from its own H5Pset_fapl_ function")),
        // SAFETY: the caller passes what its driver expects.
        None => choose(list, DriverChoice::Own(unsafe { OwnDriver::new(driver, settings) }?)),
    }
}

fn choose_found(list: Id, driver: Result<Id>, configuration: Text) -> Result<()> {
    if configuration.optional().is_some_and(|text| !text.is_empty()) {
        return Err(failure!(Args, Unsupported, "no driver takes its settings as text"));
    }
    H5Pset_driver(list, driver?, std::ptr::null())
}

#[api(PropertyList, CantSet)]
fn H5Pset_driver_by_name(list: Id, name: Text, configuration: Text) -> Result<()> {
    let name = name.name("driver's name")?;
    choose_found(list, h5fd::find(|known, _| known == name), configuration)
}

#[api(PropertyList, CantSet)]
fn H5Pset_driver_by_value(list: Id, value: c_int, configuration: Text) -> Result<()> {
    choose_found(list, h5fd::find(|_, known| known == value), configuration)
}

#[api(PropertyList, CantGet)]
fn H5Pget_driver_config_str(list: Id, text: TextOut, room: usize) -> Result<isize> {
    read::<FileAccessValues>(list).map(|_| text.set_text(room, b""))
}

#[api(PropertyList, CantGet)]
fn H5Pget_driver(list: Id) -> Result<Id> {
    Ok(read::<FileAccessValues>(list)?.driver.id())
}

#[api(PropertyList, CantGet)]
fn H5Pget_driver_info(list: Id) -> Result<*mut c_void> {
    match &read::<FileAccessValues>(list)?.driver {
        DriverChoice::Own(driver) => Ok(driver.settings()),
        _ => Ok(std::ptr::null_mut()),
    }
}

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_sec2(list: Id) -> Result<()> {
    choose_named(list, FileDriver::Sec2)
}

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_stdio(list: Id) -> Result<()> {
    choose_named(list, FileDriver::Stdio)
}

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_log(list: Id, path: Text, flags: u64, _buffer_size: usize) -> Result<()> {
    let path = path.optional().map(|_| path.utf8("log's path").map(str::to_owned)).transpose()?;
    choose(list, DriverChoice::Log(path, LogFlags::from_bits_truncate(flags)))
}

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_core(list: Id, increment: usize, filebacked: bool) -> Result<()> {
    choose_named(list, FileDriver::Core(CoreDriver { increment, filebacked, write_tracking: 0 }))
}

#[api(PropertyList, CantGet)]
fn H5Pget_fapl_core(list: Id, increment: Out<usize>, is_backed: Out<bool>) -> Result<()> {
    let core =
        settings(list, "core", |driver| if let FileDriver::Core(core) = driver { Some(core) } else { None })?;
    increment.set(core.increment);
    is_backed.set(core.filebacked);
    Ok(())
}

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_direct(list: Id, alignment: usize, block_size: usize, cbuf_size: usize) -> Result<()> {
    let (usual, or) = (DirectDriver::default(), |given, usual| if given == 0 { usual } else { given });
    let (alignment, block_size) = (or(alignment, usual.alignment), or(block_size, usual.block_size));
    choose_named(
        list,
        FileDriver::Direct(DirectDriver { alignment, block_size, cbuf_size: or(cbuf_size, usual.cbuf_size) }),
    )
}

#[api(PropertyList, CantGet)]
fn H5Pget_fapl_direct(
    list: Id,
    alignment: Out<usize>,
    block_size: Out<usize>,
    buffer_size: Out<usize>,
) -> Result<()> {
    let direct =
        settings(list, "direct", |driver| if let FileDriver::Direct(it) = driver { Some(it) } else { None })?;
    alignment.set(direct.alignment);
    block_size.set(direct.block_size);
    buffer_size.set(direct.cbuf_size);
    Ok(())
}

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_family(list: Id, member_size: usize, member: Id) -> Result<()> {
    check_member(member).and_then(|()| choose_named(list, FileDriver::Family(FamilyDriver { member_size })))
}

fn plain_member() -> Result<Id> {
    super::List::of(H5P_CLS_FILE_ACCESS_ID_g).map(ids::register)
}

#[api(PropertyList, CantGet)]
fn H5Pget_fapl_family(list: Id, member_size: Out<usize>, member: Out<Id>) -> Result<()> {
    member_size.set(settings(list, "family", |driver| {
        if let FileDriver::Family(it) = driver { Some(it.member_size) } else { None }
    })?);
    if member.is_wanted() { member.give(plain_member()?) } else { Ok(()) }
}

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_split(list: Id, meta_extension: Text, meta: Id, raw_extension: Text, raw: Id) -> Result<()> {
    check_member(meta).and(check_member(raw))?;
    let (usual, or) = (SplitDriver::default(), |given: Text, usual| {
        given.optional().map_or(Ok(usual), |_| given.utf8("extension").map(String::from))
    });
    let (meta_ext, raw_ext) = (or(meta_extension, usual.meta_ext)?, or(raw_extension, usual.raw_ext)?);
    choose_named(list, FileDriver::Split(SplitDriver { meta_ext, raw_ext }))
}

/// `H5FD_MEM_NTYPES`. The first is `H5FD_MEM_DEFAULT`, which in a map means "its own file".
const FLAVORS: usize = 7;

#[api(PropertyList, CantSet)]
fn H5Pset_fapl_multi(
    list: Id,
    map: Array<c_uint>,
    members: Array<Id>,
    names: Array<Text>,
    starts: Array<u64>,
    relax: bool,
) -> Result<()> {
    let (mut homes, mut files, usual) = (Vec::new(), Vec::new(), MultiDriver::default().files);
    let mut layout = [0; FLAVORS - 1];
    for (flavor, place) in (1..).zip(&mut layout) {
        let home =
            map.optional(FLAVORS).map(|map| map[flavor] as usize).filter(|&home| home != 0).unwrap_or(flavor);
        let mut file =
            usual.get(home - 1).cloned().ok_or_else(|| bad_range!("{home} is no type of memory"))?;
        if !homes.contains(&home) {
            members.optional(FLAVORS).map_or(Ok(()), |members| check_member(members[home]))?;
            if let Some(names) = names.optional(FLAVORS) {
                file.name = names[home].utf8("member's name")?.into();
            }
            file.addr = starts.optional(FLAVORS).map_or(file.addr, |starts| starts[home]);
            homes.push(home);
            files.push(file);
        }
        *place = homes.iter().position(|&known| known == home).unwrap_or_default() as u8;
    }
    let [mem_super, mem_btree, mem_draw, mem_gheap, mem_lheap, mem_object] = layout;
    let layout = MultiLayout { mem_super, mem_btree, mem_draw, mem_gheap, mem_lheap, mem_object };
    choose_named(list, FileDriver::Multi(MultiDriver { files, layout, relax }))
}

#[api(PropertyList, CantGet)]
fn H5Pget_fapl_multi(
    list: Id,
    map: ArrayOut<c_uint>,
    members: ArrayOut<Id>,
    names: ArrayOut<*mut c_char>,
    starts: ArrayOut<u64>,
    relax: Out<bool>,
) -> Result<()> {
    let multi = settings(list, "multi", |driver| match driver {
        FileDriver::Multi(multi) => Some(multi),
        FileDriver::Split(split) => Some(split.to_multi()),
        _ => None,
    })?;
    let MultiLayout { mem_super, mem_btree, mem_draw, mem_gheap, mem_lheap, mem_object } = multi.layout;
    let layout = [mem_super, mem_super, mem_btree, mem_draw, mem_gheap, mem_lheap, mem_object];
    // A file is listed under the first flavor that it holds.
    let homes = layout.map(|file| (1..FLAVORS).find(|&flavor| layout[flavor] == file).unwrap_or_default());
    let own =
        |flavor: usize| multi.files.get(usize::from(layout[flavor])).filter(|_| homes[flavor] == flavor);
    let name = |file: &MultiFile| allocated_text(file.name.as_bytes()).ok();
    map.set(FLAVORS, homes.map(|home| home as c_uint));
    members.set(
        FLAVORS,
        (0..).map(|flavor| own(flavor).and_then(|_| plain_member().ok()).unwrap_or(Id::INVALID)),
    );
    // libhdf5's Fortran library takes each to be a string.
    let files = layout.map(|file| multi.files.get(usize::from(file)));
    names.set(FLAVORS, files.into_iter().map(|file| file.and_then(name).unwrap_or_default()));
    starts.set(FLAVORS, (0..).map(|flavor| own(flavor).map_or(u64::MAX, |file| file.addr)));
    relax.set(multi.relax);
    Ok(())
}

#[api(PropertyList, CantSet)]
fn H5Pset_file_image(list: Id, bytes: Array<u8>, len: usize) -> Result<()> {
    if bytes.optional(len).is_some() != (len > 0) {
        return Err(bad_value!("an image has both a pointer and a length, or neither"));
    }
    replace(list, |values: &mut FileAccessValues| {
        values.image =
            bytes.optional(len).map(|bytes| Image::new(bytes, values.image_callbacks.clone())).transpose()?;
        Ok(())
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_file_image(list: Id, bytes: Out<*mut c_void>, len: Out<usize>) -> Result<()> {
    let image = read::<FileAccessValues>(list)?.image.clone();
    len.set(image.as_ref().map_or(0, |image| image.bytes().len()));
    if bytes.is_wanted() {
        bytes.give(image.map_or(Ok(std::ptr::null_mut()), |it| it.copy_for_program())?)
    } else {
        Ok(())
    }
}

#[api(PropertyList, CantSet)]
fn H5Pset_file_image_callbacks(list: Id, callbacks: Option<&H5FD_file_image_callbacks_t>) -> Result<()> {
    replace(list, |values: &mut FileAccessValues| {
        if values.image.is_some() {
            return Err(failure!(PropertyList, SetDisallowed, "the callbacks must be set before the image"));
        }
        values.image_callbacks =
            Some(ImageCallbacks::new(callbacks.ok_or_else(|| bad_value!("the callbacks are null"))?)?);
        Ok(())
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_file_image_callbacks(list: Id, callbacks: Out<H5FD_file_image_callbacks_t>) -> Result<()> {
    let own = read::<FileAccessValues>(list)?.image_callbacks.clone();
    callbacks.give(own.map_or(Ok(H5FD_file_image_callbacks_t::NONE), |own| own.copy_for_program())?)
}

unsupported! {
    "there is no such driver":
    H5Pset_fapl_onion, H5Pget_fapl_onion, H5Pset_fapl_splitter, H5Pget_fapl_splitter,
}
