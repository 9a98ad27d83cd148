//! The settings of the chunk cache, the page buffer and the metadata cache.

use h5glass_cache::{Config, DecreaseMode, FlashMode, IncreaseMode, WriteStrategy};

use crate::Result;

/// How much of a dataset's chunks is kept in memory, decoded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChunkCache {
    /// A hint: the size of libhdf5's hash table.
    pub nslots: usize,
    /// The most bytes to keep.
    pub nbytes: usize,
    /// A hint from 0 to 1: how strongly to prefer evicting chunks that were wholly read or written.
    pub w0: f64,
}

impl Eq for ChunkCache {}

/// libhdf5 1.x's values, as in hdf5-metno. A new access list has 2.x's: 8,191 slots and 8 MiB.
impl Default for ChunkCache {
    fn default() -> Self {
        Self { nslots: 521, nbytes: 1 << 20, ..Self::LIBRARY_DEFAULT }
    }
}

impl ChunkCache {
    pub(crate) const LIBRARY_DEFAULT: Self = Self { nslots: 8191, nbytes: 8 << 20, w0: 0.75 };

    pub(crate) fn check(self) -> Result<()> {
        require!((0.0..=1.0).contains(&self.w0), "the chunk cache's w0 is from 0 to 1, not {}", self.w0);
        Ok(())
    }
}

/// What a file keeps of the pages that it reads, or of the small writes that it gathers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PageBufferSize {
    /// Its size in bytes. With 0, that is 32 MiB of pages of metadata, or 256 KiB of writes.
    pub buf_size: usize,
    /// The percentage kept for metadata. 100 keeps raw data out, and any other is a hint.
    pub min_meta_perc: u32,
    /// A hint: the percentage kept for raw data.
    pub min_raw_perc: u32,
}

/// Whether the metadata cache grows at the end of an epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheIncreaseMode {
    /// Never.
    Off,
    /// When it was full and the hit rate was low.
    Threshold,
}

/// Whether the metadata cache grows at once for a large entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlashIncreaseMode {
    /// Never.
    Off,
    /// By a multiple of the space that is lacking.
    AddSpace,
}

/// Whether the metadata cache shrinks at the end of an epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheDecreaseMode {
    /// Never.
    Off,
    /// By a factor, when the hit rate was high.
    Threshold,
    /// By evicting entries that have gone unused.
    AgeOut,
    /// As `AgeOut`, but only when the hit rate was high.
    AgeOutWithThreshold,
}

/// Which MPI ranks libhdf5 has write metadata.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MetadataWriteStrategy {
    /// Rank 0.
    ProcessZeroOnly,
    /// All of them.
    #[default]
    Distributed,
}

/// libhdf5's `H5AC_METADATA_WRITE_STRATEGY__*` numbers.
impl From<MetadataWriteStrategy> for i32 {
    fn from(strategy: MetadataWriteStrategy) -> Self {
        strategy as Self
    }
}

impl From<i32> for MetadataWriteStrategy {
    fn from(number: i32) -> Self {
        if number == Self::Distributed as i32 { Self::Distributed } else { Self::ProcessZeroOnly }
    }
}

/// The metadata cache's size and how it adapts, field for field as libhdf5's `H5AC_cache_config_t`.
#[derive(Clone, Debug, PartialEq)]
pub struct MetadataCacheConfig {
    /// Whether each change of size is reported on standard output.
    pub rpt_fcn_enabled: bool,
    /// Whether to log in libhdf5's trace style to `trace_file_name`.
    pub open_trace_file: bool,
    /// A hint. A trace is closed with its file.
    pub close_trace_file: bool,
    /// The path of the trace.
    pub trace_file_name: String,
    /// Whether entries are ever evicted. Without it, the three modes must be off.
    pub evictions_enabled: bool,
    /// Whether `initial_size` applies.
    pub set_initial_size: bool,
    /// The first size in bytes, from `min_size` to `max_size`.
    pub initial_size: usize,
    /// The part of the cache to keep clean or empty, from 0 to 1.
    pub min_clean_fraction: f64,
    /// The largest size in bytes, at most 128 MiB.
    pub max_size: usize,
    /// The smallest size in bytes, at least 1 KiB.
    pub min_size: usize,
    /// The number of accesses in an epoch, from 100 to 1,000,000.
    pub epoch_length: i64,
    /// Whether to grow after an epoch.
    pub incr_mode: CacheIncreaseMode,
    /// The hit rate below which it grows.
    pub lower_hr_threshold: f64,
    /// The factor by which it grows, at least 1.
    pub increment: f64,
    /// Whether `max_increment` applies.
    pub apply_max_increment: bool,
    /// The most bytes to grow by in one epoch.
    pub max_increment: usize,
    /// Whether to grow at once for a large entry.
    pub flash_incr_mode: FlashIncreaseMode,
    /// The multiple of the lacking space to add, from 0.1 to 10.
    pub flash_multiple: f64,
    /// The part of the cache that makes an entry large, from 0.1 to 1.
    pub flash_threshold: f64,
    /// Whether to shrink after an epoch.
    pub decr_mode: CacheDecreaseMode,
    /// The hit rate above which it shrinks.
    pub upper_hr_threshold: f64,
    /// The factor by which it shrinks, from 0 to 1.
    pub decrement: f64,
    /// Whether `max_decrement` applies.
    pub apply_max_decrement: bool,
    /// The most bytes to shrink by in one epoch.
    pub max_decrement: usize,
    /// After how many unused epochs an entry ages out, from 1 to 10.
    pub epochs_before_eviction: i32,
    /// Whether `empty_reserve` applies.
    pub apply_empty_reserve: bool,
    /// The part to leave empty when shrinking after an age-out.
    pub empty_reserve: f64,
    /// A hint for parallel files: the dirty bytes between libhdf5's synchronisations.
    pub dirty_bytes_threshold: usize,
    /// A hint for parallel files.
    pub metadata_write_strategy: MetadataWriteStrategy,
}

impl Eq for MetadataCacheConfig {}

impl Default for MetadataCacheConfig {
    fn default() -> Self {
        // libhdf5 spells these fractions as floats, and hdf5-metno's users can see the rounding.
        let single = |fraction: f32| f64::from(fraction);
        Self {
            rpt_fcn_enabled: false,
            open_trace_file: false,
            close_trace_file: false,
            trace_file_name: String::new(),
            evictions_enabled: true,
            set_initial_size: true,
            initial_size: 2 << 20,
            min_clean_fraction: single(0.01),
            max_size: 32 << 20,
            min_size: 1 << 20,
            epoch_length: 50_000,
            incr_mode: CacheIncreaseMode::Threshold,
            lower_hr_threshold: single(0.9),
            increment: 2.0,
            apply_max_increment: true,
            max_increment: 4 << 20,
            flash_incr_mode: FlashIncreaseMode::AddSpace,
            flash_multiple: single(1.4),
            flash_threshold: 0.25,
            decr_mode: CacheDecreaseMode::AgeOutWithThreshold,
            upper_hr_threshold: single(0.999),
            decrement: single(0.9),
            apply_max_decrement: true,
            max_decrement: 1 << 20,
            epochs_before_eviction: 3,
            apply_empty_reserve: true,
            empty_reserve: single(0.1),
            dirty_bytes_threshold: 256 << 10,
            metadata_write_strategy: MetadataWriteStrategy::Distributed,
        }
    }
}

/// Whether libhdf5 stores an image of its metadata cache in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheImageConfig {
    /// Whether to store one at close.
    pub generate_image: bool,
    /// Whether it includes the state of adaptive sizing.
    pub save_resize_status: bool,
    /// After how many opens an unused entry leaves the image, or -1 for never.
    pub entry_ageout: i32,
}

impl Default for CacheImageConfig {
    fn default() -> Self {
        Self { generate_image: false, save_resize_status: false, entry_ageout: -1 }
    }
}

/// A log of the metadata cache in libhdf5's JSON style.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CacheLogOptions {
    /// Whether there is one.
    pub is_enabled: bool,
    /// Its path.
    pub location: String,
    /// Whether it runs from the open, rather than from [`File::start_mdc_logging`](crate::File::start_mdc_logging).
    pub start_on_access: bool,
}

impl MetadataCacheConfig {
    /// Whoever configures the cache gets libhdf5's rules to the letter.
    pub(crate) fn resists_scans(&self) -> bool {
        // What only reports on the cache must not change it.
        let Self { rpt_fcn_enabled, open_trace_file, close_trace_file, ref trace_file_name, .. } = *self;
        let trace_file_name = trace_file_name.clone();
        *self
            == Self { rpt_fcn_enabled, open_trace_file, close_trace_file, trace_file_name, ..Self::default() }
    }

    /// A cache of `size` bytes that never resizes itself.
    pub fn fixed(size: usize) -> Self {
        Self {
            initial_size: size,
            min_size: size,
            max_size: size,
            incr_mode: CacheIncreaseMode::Off,
            flash_incr_mode: FlashIncreaseMode::Off,
            decr_mode: CacheDecreaseMode::Off,
            ..Self::default()
        }
    }

    pub(crate) fn to_config(&self) -> Config {
        macro_rules! config {
            ($($same:ident),+; $($converted:tt)+) => { Config { $($same: self.$same,)+ $($converted)+ } };
        }
        config! {
            rpt_fcn_enabled, evictions_enabled, set_initial_size, initial_size, min_clean_fraction, max_size,
            min_size, lower_hr_threshold, increment, apply_max_increment, max_increment, flash_multiple,
            flash_threshold, upper_hr_threshold, decrement, apply_max_decrement, max_decrement,
            apply_empty_reserve, empty_reserve, dirty_bytes_threshold;
            // Zero is out of range for both, as the negative numbers are.
            epoch_length: self.epoch_length.try_into().unwrap_or(0),
            epochs_before_eviction: self.epochs_before_eviction.try_into().unwrap_or(0),
            incr_mode: match self.incr_mode {
                CacheIncreaseMode::Off => IncreaseMode::Off,
                CacheIncreaseMode::Threshold => IncreaseMode::Threshold,
            },
            flash_incr_mode: match self.flash_incr_mode {
                FlashIncreaseMode::Off => FlashMode::Off,
                FlashIncreaseMode::AddSpace => FlashMode::AddSpace,
            },
            decr_mode: match self.decr_mode {
                CacheDecreaseMode::Off => DecreaseMode::Off,
                CacheDecreaseMode::Threshold => DecreaseMode::Threshold,
                CacheDecreaseMode::AgeOut => DecreaseMode::AgeOut,
                CacheDecreaseMode::AgeOutWithThreshold => DecreaseMode::AgeOutWithThreshold,
            },
            metadata_write_strategy: match self.metadata_write_strategy {
                MetadataWriteStrategy::ProcessZeroOnly => WriteStrategy::ProcessZeroOnly,
                MetadataWriteStrategy::Distributed => WriteStrategy::Distributed,
            },
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        require!(!self.open_trace_file || !self.trace_file_name.is_empty(), "the cache trace has no name");
        Ok(self.to_config().validate()?)
    }
}
