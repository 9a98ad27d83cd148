//! How a file is opened and behaves. None of it is stored in the file.

mod caches;
mod drivers;
mod policy;
mod ranks;
mod remote;
mod setters;
mod versions;

use std::path::PathBuf;
use std::time::Duration;

pub use caches::{
    CacheDecreaseMode, CacheImageConfig, CacheIncreaseMode, CacheLogOptions, ChunkCache, FlashIncreaseMode,
    MetadataCacheConfig, MetadataWriteStrategy, PageBufferSize,
};
pub use drivers::{
    CoreDriver, DirectDriver, FamilyDriver, FileDriver, LogOptions, MultiDriver, MultiFile, MultiLayout,
    SplitDriver,
};
pub(crate) use drivers::{DriverChoice, DriverLog};
use h5glass_cache::{Sink, Style};
pub use h5glass_vfd::LogFlags;
use parking_lot::Mutex;
pub use policy::PathPolicy;
#[cfg(feature = "mpio")]
pub use ranks::MpioDriver;
pub(crate) use remote::RemoteOption;
pub use versions::{LibVerBounds, LibraryVersion};

use super::common::{Supplied, check_no_nul};
use crate::filter::{Codec, CodecSource};
use crate::{Limits, Result};

/// What closing a file's last handle does while its objects are still open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileCloseDegree {
    /// The same as `Weak`.
    #[default]
    Default,
    /// The file stays open until they are dropped.
    Weak,
    /// [`File::close`](crate::File::close) fails, and the file stays open until they are dropped.
    Semi,
    /// The file closes, and their handles stop being valid.
    Strong,
}

/// What a flush must survive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Durability {
    /// The death of the process. Writes are ordered, and nothing waits for the disk.
    #[default]
    Process,
    /// A loss of power too. Each flush waits for the disk.
    Power,
}

/// Where large allocations start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alignment {
    /// The fewest bytes that make an allocation large.
    pub threshold: u64,
    /// Their addresses are multiples of this.
    pub alignment: u64,
}

impl Default for Alignment {
    fn default() -> Self {
        Self { threshold: 1, alignment: 1 }
    }
}

property_list! {
    /// How a file is opened and behaves.
    ///
    /// ```
    /// use h5glass::file::{Durability, FileAccess};
    ///
    /// let access = FileAccess::build().libver_latest().durability(Durability::Power).threads(4).finish()?;
    /// assert_eq!(access.threads(), 4);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    FileAccess, FileAccessBuilder, class FileAccess;
    plain {
        /// What closing does while objects are open.
        fclose_degree / get_fclose_degree: FileCloseDegree = FileCloseDegree::Default,
            |fc_degree: FileCloseDegree| fc_degree;
        /// Puts allocations of at least `threshold` bytes at multiples of `alignment`.
        alignment / get_alignment: Alignment = Alignment::default(),
            |threshold: u64, alignment: u64| Alignment { threshold, alignment };
        /// The [`ChunkCache`] that each dataset gets. The default is 8 MiB.
        chunk_cache / get_chunk_cache: ChunkCache = ChunkCache::LIBRARY_DEFAULT,
            |nslots: usize, nbytes: usize, w0: f64| ChunkCache { nslots, nbytes, w0 };
        /// How many files that external links lead to stay open after their last handle has gone. The default is 0.
        elink_file_cache_size / get_elink_file_cache_size: u32 = 0, |efc_size: u32| efc_size;
        /// The size of the blocks that small metadata is cut from, or 0 for none. The default is 2,048.
        meta_block_size / get_meta_block_size: u64 = 2048, |size: u64| size;
        /// The same for small raw data.
        small_data_block_size / get_small_data_block_size: u64 = 2048, |size: u64| size;
        /// How many bytes a read-only file keeps of the pages that it has read, and a writer of the small writes that
        /// it gathers. A size also makes the pages hold raw data, unless `min_meta_perc` is 100. Other shares are hints.
        page_buffer_size / get_page_buffer_size: PageBufferSize = PageBufferSize::default(),
            |buf_size: usize, min_meta_perc: u32, min_raw_perc: u32| {
                PageBufferSize { buf_size, min_meta_perc, min_raw_perc }
            };
        /// The bytes that each contiguous dataset of a locked file may keep for small transfers.
        sieve_buf_size / get_sieve_buf_size: usize = 64 << 10, |size: usize| size;
        /// A hint. An object's metadata leaves the cache when it has gone unused.
        evict_on_close / get_evict_on_close: bool = false, |evict_on_close: bool| evict_on_close;
        /// A hint. Overwriting a revised reference always frees its heap object, and an old region reference never.
        gc_references / get_gc_references: bool = false, |gc_ref: bool| gc_ref;
        /// The metadata cache's size and how it adapts.
        mdc_config / get_mdc_config: MetadataCacheConfig = MetadataCacheConfig::default(),
            |config: &MetadataCacheConfig| config.clone();
        /// A hint. Cache images are read but never written.
        mdc_image_config / get_mdc_image_config: CacheImageConfig = CacheImageConfig::default(),
            |generate_image: bool| CacheImageConfig { generate_image, ..CacheImageConfig::default() };
        /// Logs the metadata cache in libhdf5's JSON style. See [`cache_log`](Self::cache_log) for the others.
        mdc_log_options / get_mdc_log_options: CacheLogOptions = CacheLogOptions::default(),
            |is_enabled: bool, location: &str, start_on_access: bool| {
                CacheLogOptions { is_enabled, location: location.to_owned(), start_on_access }
            };
        /// The range of formats for new structures. The default is from 1.8 to the newest.
        libver_bounds / get_libver_bounds: LibVerBounds = LibraryVersion::V18.into(),
            |low: LibraryVersion, high: LibraryVersion| LibVerBounds { low, high };
        /// Whether the file is locked against other processes. On by default; `HDF5_USE_FILE_LOCKING` overrides it.
        file_locking / get_file_locking: bool = true, |file_locking: bool| file_locking;
        /// Whether all ranks of a parallel file open objects and attributes together, so that rank 0 alone reads.
        all_coll_metadata_ops / get_all_coll_metadata_ops: bool = false, |is_collective: bool| is_collective;
        /// A hint for parallel files: whether all ranks write metadata together.
        coll_metadata_write / get_coll_metadata_write: bool = false, |is_collective: bool| is_collective;
        /// Whether the checksums of metadata are verified. Turning it off can salvage a damaged file.
        verify_checksums: bool = true, |verify: bool| verify;
        /// What a file can make one call do. The defaults lie above what real files need.
        limits: Limits = Limits::default(), |limits: Limits| limits;
        /// What a flush must survive. The default is the death of the process.
        durability: Durability = Durability::Process, |durability: Durability| durability;
        /// How many threads a large transfer may use. The default, 0, is one for each core.
        threads: usize = 0, |threads: usize| threads;
        /// How long a rank of a parallel file waits for the others before its call fails. The default is 30 minutes.
        rank_timeout: Duration = Duration::from_secs(30 * 60), |timeout: Duration| timeout;
        /// How many bytes of independent writes to filtered datasets a rank may hold in memory. The next
        /// collective call stores them, and dropping the file's last handle becomes such a call.
        /// With the default, 0, such writes are refused.
        hold_filtered_writes: usize = 0, |bytes: usize| bytes;
        /// Lets the ranks do what parallel libhdf5 forgives, where they would otherwise get an error that names it:
        /// write an attribute alone or with different values, give one collective transfer different datasets, and close
        /// the file before its objects. `docs/parallel.md` says what then happens.
        lenient_ranks: bool = false, |is_lenient: bool| is_lenient;
        /// Raises the low version bound to what the file's superblock needs, as libhdf5 1.14 does, but not past the high one.
        libver_follows_file: bool = false, |follows: bool| follows;
    }
    private {
        metadata_read_attempts: Option<u32> = None;
        driver: DriverChoice = DriverChoice::Unset;
        write_tracking: Option<usize> = None;
        log_options: LogOptions = LogOptions::default();
        path_policy: Option<PathPolicy> = None;
        trace: Option<PathBuf> = None;
    }
    appended {
        mpi_hints: (String, String);
        remote_options: RemoteOption;
        driver_logs: DriverLog;
        cache_logs: (PathBuf, Style);
        cache_sinks: Supplied<Mutex<dyn Sink>>;
        codecs: Supplied<dyn Codec>;
        codec_sources: Supplied<dyn CodecSource>;
    }
}

impl Settings {
    fn check(&mut self) -> Result<()> {
        if let DriverChoice::Named(driver) = &mut self.driver {
            driver.check()?;
            if let (FileDriver::Core(core), Some(page_size)) = (driver, self.write_tracking) {
                core.write_tracking = page_size;
            }
        }
        if let DriverChoice::Unusable(why) = &self.driver {
            return Err(invalid!("{why}"));
        }
        require!(!self.rank_timeout.is_zero(), "the ranks must be given some time to arrive");
        let LibVerBounds { low, high } = self.libver_bounds;
        require!(low <= high && !high.is_earliest(), "no format lies from {low:?} to {high:?}");
        require!(self.alignment.alignment > 0, "the alignment must be at least 1");
        require!(self.metadata_read_attempts != Some(0), "metadata must be read at least once");
        let PageBufferSize { min_meta_perc, min_raw_perc, .. } = self.page_buffer_size;
        require!(min_meta_perc.saturating_add(min_raw_perc) <= 100, "the page buffer's shares exceed 100%");
        check_no_nul(&self.mdc_log_options.location, "the cache log")?;
        self.limits.check()?;
        self.chunk_cache.check()?;
        self.mdc_config.check()
    }
}

impl FileAccess {
    /// The driver. A user's own counts as [`FileDriver::Sec2`], and bytes in memory as [`FileDriver::Core`].
    pub fn driver(&self) -> FileDriver {
        self.get_driver().unwrap_or(FileDriver::Sec2)
    }

    #[doc(hidden)]
    pub fn get_driver(&self) -> Result<FileDriver> {
        match &self.settings().driver {
            DriverChoice::Unset => FileDriver::from_environment(),
            DriverChoice::Named(driver) => Ok(driver.clone()),
            DriverChoice::Mapped => Ok(FileDriver::Sec2),
            DriverChoice::Image(_) => Ok(FileDriver::Core(CoreDriver::default())),
            DriverChoice::Custom(_) | DriverChoice::Ranks(_) | DriverChoice::Unusable(_) => {
                Err(rejected!("no FileDriver stands for a user's own driver or communicator"))
            }
        }
    }

    /// The low version bound.
    pub fn libver(&self) -> LibraryVersion {
        self.libver_bounds().low
    }

    /// See [`FileAccessBuilder::metadata_read_attempts`].
    pub fn metadata_read_attempts(&self) -> u32 {
        self.settings().metadata_read_attempts.unwrap_or(1)
    }

    fallible_getters! { get_metadata_read_attempts = metadata_read_attempts -> u32; }
}
