//! Opening the driver that an access list describes.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use h5glass_vfd::{
    Access, Core, CoreOptions, Direct, DirectOptions, Driver, Family, Log, LogOptions, LogStyle, Mapped,
    Multi, MultiOptions, ReadAhead, Sec2,
};

use super::session::Request;
use crate::plist::file_access::{DriverChoice, DriverLog, FileDriver, MultiDriver, Settings};
use crate::{OpenMode, Result};

/// The driver that the list or the environment names, or else the default.
pub(super) fn named(list: &Settings) -> Result<FileDriver> {
    match &list.driver {
        DriverChoice::Unset => FileDriver::from_environment(),
        DriverChoice::Named(driver) => Ok(driver.clone()),
        _ => Ok(FileDriver::Sec2),
    }
}

/// The chosen driver beneath a layer for each log.
pub(super) fn open(request: &Request, named: &FileDriver) -> Result<Arc<dyn Driver>> {
    let (path, access, list) = (request.path, request.rights(), &request.access);
    // A SWMR reader must see the file change, and a log is there to show the system calls.
    let reads_ahead = request.mode == OpenMode::Read
        && matches!(named, FileDriver::Sec2 | FileDriver::Stdio)
        && list.driver_logs.is_empty();
    let open_bottom = || match &list.driver {
        DriverChoice::Image(bytes) => check_unnamed(Arc::new(Core::from_bytes(bytes.0.to_vec())), access),
        DriverChoice::Custom(driver) => check_unnamed(Arc::clone(&driver.0), access),
        // SAFETY: the caller of `mmap` has made the same promise.
        DriverChoice::Mapped => Ok(Arc::new(unsafe { Mapped::open(path) }?) as _),
        _ if reads_ahead => Ok(Arc::new(ReadAhead::open(path)?) as _),
        choice => open_named(path, access, named, *choice == DriverChoice::Unset),
    };
    let own_log = (*named == FileDriver::Log).then(|| DriverLog {
        path: list.log_options.logfile.as_ref().map(Into::into),
        flags: list.log_options.flags,
        style: LogStyle::Compatible,
    });
    with_logs(path, own_log.iter().chain(&list.driver_logs), None, open_bottom)
}

/// The logs of a `rank` have its number after their name.
pub(super) fn with_logs<'a>(
    path: &Path,
    logs: impl IntoIterator<Item = &'a DriverLog>,
    rank: Option<usize>,
    open_bottom: impl FnOnce() -> io::Result<Arc<dyn Driver>>,
) -> Result<Arc<dyn Driver>> {
    let mut logs = logs.into_iter();
    let Some(lowest) = logs.next() else { return Ok(open_bottom()?) };
    let mut driver: Arc<dyn Driver> =
        Arc::new(Log::open(open_bottom, options(lowest, path, rank), output(lowest, rank)?)?);
    for log in logs {
        driver = Arc::new(Log::new(driver, options(log, path, rank), output(log, rank)?));
    }
    Ok(driver)
}

/// Whether requests cost no system call. A file without a path is taken to be in memory.
pub(super) fn is_memory(request: &Request, named: &FileDriver) -> bool {
    match &request.access.driver {
        DriverChoice::Unset | DriverChoice::Named(_) => matches!(named, FileDriver::Core(_)),
        DriverChoice::Image(_) => true,
        DriverChoice::Custom(_) => request.path.as_os_str().is_empty(),
        DriverChoice::Mapped | DriverChoice::Ranks(_) | DriverChoice::Unusable(_) => false,
    }
}

fn options(log: &DriverLog, file: &Path, rank: Option<usize>) -> LogOptions {
    let mut options = LogOptions::from(log.flags);
    (options.style, options.file_name) = (log.style, Some(file.display().to_string()));
    options.rank = rank.map(|rank| rank as u32);
    options
}

fn output(log: &DriverLog, rank: Option<usize>) -> Result<Box<dyn Write + Send>> {
    let Some(path) = &log.path else { return Ok(Box::new(io::stderr())) };
    let path = &rank.map_or_else(|| path.clone(), |rank| path.with_added_extension(rank.to_string()));
    // Without the I/O kind, which would make a missing folder look like a missing HDF5 file.
    let failed = |error| failure!(VirtualFileLayer, Logging, "creating the log {}: {error}", path.display());
    Ok(Box::new(std::fs::File::create(path).map_err(failed)?))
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
