//! Opening the driver that an access list describes.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use h5glass_vfd::{
    Access, Core, CoreOptions, Direct, DirectOptions, Driver, Family, Mapped, Multi, MultiOptions, Sec2,
};

use super::stack::Opened;
use super::{Request, logs, open_url};
use crate::plist::file_access::{DriverChoice, FileDriver, MultiDriver, Settings};
use crate::{OpenMode, Result};

/// Opens the driver that the list or the environment names, or else the default.
pub(super) fn open(request: &mut Request) -> Result<Opened> {
    let (path, access, list) = (request.path, request.rights(), &mut request.access);
    let unnamed =
        if list.driver == DriverChoice::Unset { FileDriver::from_environment()? } else { FileDriver::Sec2 };
    if unnamed == FileDriver::Log {
        list.driver = DriverChoice::Named(FileDriver::Log);
    }
    if let Some(url) = &request.policy.url {
        return timed(list, || Ok(open_url(url, &list.remote_options)?));
    }
    timed(list, || match &list.driver {
        DriverChoice::Image(bytes) => check_unnamed(Arc::new(Core::from_bytes(bytes.0.to_vec())), access),
        DriverChoice::Custom(driver) => check_unnamed(Arc::clone(&driver.0), access),
        // SAFETY: the caller of `mmap` has made the same promise.
        DriverChoice::Mapped => Ok(Arc::new(unsafe { Mapped::open(path) }?)),
        DriverChoice::Named(named) => open_named(path, access, named, false),
        _ => open_named(path, access, &unnamed, true),
    })
}

pub(super) fn check_takes_url(request: &Request) -> Result<()> {
    use FileDriver::{Log, Sec2, Stdio};
    match (request.mode, &request.access.driver) {
        (OpenMode::Read, DriverChoice::Unset | DriverChoice::Named(Sec2 | Stdio | Log)) => Ok(()),
        (OpenMode::Read, _) => {
            Err(unsupported!("the chosen driver is for local files, and cannot open a URL"))
        }
        (OpenMode::ReadSWMR, _) => {
            Err(unsupported!("a remote object cannot be read while it changes, so not for SWMR"))
        }
        _ => Err(unsupported!("a file at a URL can only be read")),
    }
}

pub(super) fn timed(list: &Settings, open: impl FnOnce() -> io::Result<Arc<dyn Driver>>) -> Result<Opened> {
    let start = logs::driver_logs(list).next().map(|_| Instant::now());
    Ok(Opened { driver: open()?, took: start.map(|start| start.elapsed()) })
}

/// Storage that has no name exists if it is not empty.
fn check_unnamed(driver: Arc<dyn Driver>, access: Access) -> io::Result<Arc<dyn Driver>> {
    match (access, driver.len()?) {
        (Access::CreateNew, 1..) => Err(io::ErrorKind::AlreadyExists.into()),
        _ => Ok(driver),
    }
}

fn open_named(
    path: &Path,
    access: Access,
    driver: &FileDriver,
    from_environment: bool,
) -> io::Result<Arc<dyn Driver>> {
    let multi = |MultiDriver { files, layout, relax }: MultiDriver| {
        let files = files.into_iter().map(|file| (file.name, file.addr)).collect();
        Multi::open(path, access, &MultiOptions::new(files, layout.to_array(), relax))
    };
    Ok(match driver {
        FileDriver::Sec2 | FileDriver::Stdio | FileDriver::Log => Arc::new(Sec2::open(path, access)?),
        FileDriver::Core(core) => {
            let mut options = CoreOptions::default();
            (options.increment, options.backing_store) = (core.increment, core.filebacked);
            options.write_tracking = core.write_tracking;
            Arc::new(Core::open(path, access, options)?)
        }
        FileDriver::Family(family) => {
            let name = path.to_str().ok_or_else(|| io::Error::other("the name of a family must be UTF-8"))?;
            let pattern =
                if from_environment && !name.contains('%') { numbered(name) } else { name.to_owned() };
            Arc::new(Family::open(&pattern, access, family.member_size as u64)?)
        }
        #[cfg(feature = "mpio")]
        FileDriver::Mpio(_) => {
            return Err(io::Error::other("the MPI-IO driver opens a file only on all ranks"));
        }
        FileDriver::Multi(set) => Arc::new(multi(set.clone())?),
        FileDriver::Split(split) => Arc::new(multi(split.to_multi())?),
        FileDriver::Direct(direct) => {
            // As in libhdf5, a zero means the default.
            let mut options = DirectOptions::default();
            let fields = [&mut options.alignment, &mut options.block_size, &mut options.buffer_size];
            for (field, given) in
                fields.into_iter().zip([direct.alignment, direct.block_size, direct.cbuf_size])
            {
                *field = if given == 0 { *field } else { given };
            }
            Arc::new(Direct::open(path, access, options)?)
        }
    })
}

/// A program that `HDF5_DRIVER` turns to families gives plain names. The number goes before the extension.
fn numbered(name: &str) -> String {
    let extension_len = Path::new(name).extension().map_or(0, |extension| extension.len() + 1);
    let (stem, extension) = name.split_at_checked(name.len() - extension_len).unwrap_or((name, ""));
    format!("{stem}-%06d{extension}")
}
