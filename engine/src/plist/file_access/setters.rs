//! The access list's setters that do more than store one value.

use std::path::Path;
use std::sync::Arc;

use h5glass_cache::{Sink, Style};
use h5glass_vfd::{Driver, LogStyle};
use parking_lot::Mutex;

use super::{
    CoreDriver, DirectDriver, DriverChoice, DriverLog, FamilyDriver, FileAccessBuilder, FileDriver,
    LibraryVersion, LogFlags, LogOptions, MultiDriver, MultiFile, MultiLayout, PathPolicy, SplitDriver,
};
use crate::filters::{Codec, CodecSource};
use crate::plist::common::Supplied;

macro_rules! low_bounds {
    ($($name:ident $version:ident,)+) => {$(
        #[doc = concat!("Formats from [`LibraryVersion::", stringify!($version), "`] to the newest.")]
        pub fn $name(&mut self) -> &mut Self {
            self.libver_bounds(LibraryVersion::$version, LibraryVersion::latest())
        }
    )+};
}

/// Version bounds.
impl FileAccessBuilder {
    low_bounds! {
        libver_earliest Earliest,
        libver_v18 V18,
        libver_v110 V110,
        libver_v112 V112,
        libver_v114 V114,
        libver_v200 V200,
        libver_latest V200,
    }
}

/// Drivers. The last one chosen counts; without any, `HDF5_DRIVER` chooses, or else it is `sec2`.
impl FileAccessBuilder {
    /// Any driver that hdf5-metno names.
    pub fn driver(&mut self, file_driver: &FileDriver) -> &mut Self {
        self.driver = Some(DriverChoice::Named(file_driver.clone()));
        self
    }

    /// A driver of your own, already open. The name given to `open` or `create` then only labels the file.
    pub fn custom_driver(&mut self, driver: Arc<dyn Driver>) -> &mut Self {
        self.driver = Some(DriverChoice::Custom(Supplied(driver)));
        self
    }

    /// A file in memory that starts as these bytes. Each open gets its own copy.
    pub fn core_image(&mut self, bytes: impl Into<Arc<[u8]>>) -> &mut Self {
        self.driver = Some(DriverChoice::Image(Supplied(bytes.into())));
        self
    }

    /// Reads the file through a memory map, which makes scattered reads much faster. It is only for
    /// [`OpenMode::Read`](crate::OpenMode::Read), and counts as [`FileDriver::Sec2`].
    ///
    /// # Safety
    ///
    /// No process may change a file while it is open with this list. If one truncates it, a read kills this
    /// process with `SIGBUS`. The file's lock keeps out h5glass and libhdf5, but not a program such as `cp`.
    pub unsafe fn mmap(&mut self) -> &mut Self {
        self.driver = Some(DriverChoice::Mapped);
        self
    }

    /// [`FileDriver::Sec2`].
    pub fn sec2(&mut self) -> &mut Self {
        self.driver(&FileDriver::Sec2)
    }

    /// [`FileDriver::Stdio`].
    pub fn stdio(&mut self) -> &mut Self {
        self.driver(&FileDriver::Stdio)
    }

    /// [`FileDriver::Log`], writing each read and write to standard error.
    pub fn log(&mut self) -> &mut Self {
        self.log_options(None, LogFlags::LOC_IO, 0)
    }

    /// [`FileDriver::Log`], writing to `logfile` or standard error. `buf_size` is a hint: files of any size
    /// can be tracked.
    pub fn log_options(&mut self, logfile: Option<&str>, flags: LogFlags, buf_size: usize) -> &mut Self {
        let _ = buf_size;
        self.log_options = Some(LogOptions { logfile: logfile.map(str::to_owned), flags });
        self.driver(&FileDriver::Log)
    }

    /// [`FileDriver::Core`], never saved.
    pub fn core(&mut self) -> &mut Self {
        self.core_filebacked(false)
    }

    /// [`FileDriver::Core`], saved if `filebacked`.
    pub fn core_filebacked(&mut self, filebacked: bool) -> &mut Self {
        self.core_options(CoreDriver::default().increment, filebacked)
    }

    /// [`FileDriver::Core`]: see [`CoreDriver`].
    pub fn core_options(&mut self, increment: usize, filebacked: bool) -> &mut Self {
        self.driver(&FileDriver::Core(CoreDriver { increment, filebacked, write_tracking: 0 }))
    }

    /// Sets [`CoreDriver::write_tracking`].
    pub fn write_tracking(&mut self, page_size: usize) -> &mut Self {
        self.write_tracking = Some(Some(page_size));
        self
    }

    /// [`FileDriver::Family`], with the member size of the existing family.
    pub fn family(&mut self) -> &mut Self {
        self.family_options(0)
    }

    /// [`FileDriver::Family`]: see [`FamilyDriver`].
    pub fn family_options(&mut self, member_size: usize) -> &mut Self {
        self.driver(&FileDriver::Family(FamilyDriver { member_size }))
    }

    /// [`FileDriver::Multi`], with six files whose names end in `-s.h5`, `-b.h5` and so on.
    pub fn multi(&mut self) -> &mut Self {
        self.driver(&FileDriver::Multi(MultiDriver::default()))
    }

    /// [`FileDriver::Multi`]: see [`MultiDriver`].
    pub fn multi_options(&mut self, files: &[MultiFile], layout: &MultiLayout, relax: bool) -> &mut Self {
        self.driver(&FileDriver::Multi(MultiDriver { files: files.into(), layout: layout.clone(), relax }))
    }

    /// [`FileDriver::Split`], with names that end in `.meta` and `.raw`.
    pub fn split(&mut self) -> &mut Self {
        self.driver(&FileDriver::Split(SplitDriver::default()))
    }

    /// [`FileDriver::Split`]: see [`SplitDriver`].
    pub fn split_options(&mut self, meta_ext: &str, raw_ext: &str) -> &mut Self {
        let (meta_ext, raw_ext) = (meta_ext.to_owned(), raw_ext.to_owned());
        self.driver(&FileDriver::Split(SplitDriver { meta_ext, raw_ext }))
    }

    /// [`FileDriver::Direct`], for blocks of 4 KiB.
    pub fn direct(&mut self) -> &mut Self {
        self.driver(&FileDriver::Direct(DirectDriver::default()))
    }

    /// [`FileDriver::Direct`]: see [`DirectDriver`].
    pub fn direct_options(&mut self, alignment: usize, block_size: usize, cbuf_size: usize) -> &mut Self {
        self.driver(&FileDriver::Direct(DirectDriver { alignment, block_size, cbuf_size }))
    }
}

/// Logs. Each call adds one, and all start at the open.
impl FileAccessBuilder {
    /// Logs the accesses to whichever driver is chosen, and to the files that this one names.
    pub fn driver_log(&mut self, path: impl AsRef<Path>, flags: LogFlags, style: LogStyle) -> &mut Self {
        // A neighbour may be opened after the program has changed its directory.
        let path = std::path::absolute(&path).unwrap_or_else(|_| path.as_ref().to_owned());
        self.driver_logs.push(DriverLog { path: Some(path), flags, style, rank: None });
        self
    }

    /// Records each call, phase and I/O in `dir/trace.clog2`, for `h5glass report`. Files with the same
    /// folder share one trace. The last call counts; without any, `H5GLASS_TRACE` may name the folder.
    pub fn trace(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.trace = Some(Some(dir.as_ref().to_owned()));
        self
    }

    /// Logs the metadata cache's operations.
    pub fn cache_log(&mut self, path: impl AsRef<Path>, style: Style) -> &mut Self {
        self.cache_logs.push((path.as_ref().to_owned(), style));
        self
    }

    /// Hands the metadata cache's events to `sink`, which must not use the file.
    pub fn cache_sink(&mut self, sink: impl Sink + 'static) -> &mut Self {
        self.cache_sinks.push(Supplied(Arc::new(Mutex::new(sink))));
        self
    }
}

impl FileAccessBuilder {
    /// How often a SWMR reader reads a structure whose checksum is wrong before it gives up. The default is 100.
    pub fn metadata_read_attempts(&mut self, attempts: u32) -> &mut Self {
        self.metadata_read_attempts = Some(Some(attempts));
        self
    }

    /// Which other files this one may name. Without it, `H5GLASS_PATH_POLICY` may say.
    pub fn path_policy(&mut self, policy: PathPolicy) -> &mut Self {
        self.path_policy = Some(Some(policy));
        self
    }

    /// Adds a filter of your own. It takes the place of a built-in one with the same number.
    pub fn codec(&mut self, codec: Arc<dyn Codec>) -> &mut Self {
        self.codecs.push(Supplied(codec));
        self
    }

    /// Adds a place to look for filters that are missing.
    pub fn codec_source(&mut self, source: Arc<dyn CodecSource>) -> &mut Self {
        self.codec_sources.push(Supplied(source));
        self
    }
}
