//! The settings that size the cache.

use std::fmt::Debug;
use std::ops::RangeBounds;

use crate::{Error, Result};

/// Whether the cache grows at the end of an epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IncreaseMode {
    /// It does not.
    Off,
    /// When it is full and the hit rate is below the lower threshold.
    Threshold,
}

/// Whether the cache grows at once for a large entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FlashMode {
    /// It does not.
    Off,
    /// By a multiple of the space that is missing.
    AddSpace,
}

/// Whether the cache shrinks at the end of an epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecreaseMode {
    /// It does not.
    Off,
    /// By a factor, when the hit rate is above the upper threshold.
    Threshold,
    /// To fit what is left after evicting the entries that have gone unused.
    AgeOut,
    /// Like `AgeOut`, but only when the hit rate reaches the upper threshold.
    AgeOutWithThreshold,
}

/// Which MPI ranks libhdf5 would write metadata from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WriteStrategy {
    /// Rank 0.
    ProcessZeroOnly,
    /// All of them.
    Distributed,
}

/// How a cache is sized. Names, defaults and limits are those of libhdf5's `H5AC_cache_config_t`.
///
/// Sizes are in bytes. An epoch is `epoch_length` protects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Config {
    /// Print each decision on resizing to standard output.
    pub rpt_fcn_enabled: bool,
    /// If false, the cache ignores its capacity and keeps everything. All three modes must then be off.
    pub evictions_enabled: bool,
    /// Whether `initial_size` applies. If not, the capacity is only brought within the limits.
    pub set_initial_size: bool,
    /// The capacity to start from, between `min_size` and `max_size`.
    pub initial_size: usize,
    /// The share of the capacity that is kept clean or empty, from 0 to 1.
    pub min_clean_fraction: f64,
    /// The largest capacity, at most 128 MiB.
    pub max_size: usize,
    /// The smallest capacity, at least 1 KiB.
    pub min_size: usize,
    /// From 100 to 1,000,000.
    pub epoch_length: u64,
    /// Whether to grow at the end of an epoch.
    pub incr_mode: IncreaseMode,
    /// The hit rate below which to grow, from 0 to 1.
    pub lower_hr_threshold: f64,
    /// The factor to grow by, at least 1.
    pub increment: f64,
    /// Whether `max_increment` applies.
    pub apply_max_increment: bool,
    /// The most to grow by in one epoch.
    pub max_increment: usize,
    /// Whether to grow at once for a large entry.
    pub flash_incr_mode: FlashMode,
    /// The multiple of the missing space to grow by, from 0.1 to 10.
    pub flash_multiple: f64,
    /// The share of the capacity from which an entry is large, from 0.1 to 1.
    pub flash_threshold: f64,
    /// Whether to shrink at the end of an epoch.
    pub decr_mode: DecreaseMode,
    /// The hit rate above which to shrink, from 0 to 1 and above `lower_hr_threshold`.
    pub upper_hr_threshold: f64,
    /// The factor to shrink by, from 0 to 1.
    pub decrement: f64,
    /// Whether `max_decrement` applies.
    pub apply_max_decrement: bool,
    /// The most to shrink by in one epoch.
    pub max_decrement: usize,
    /// After how many epochs without use an entry ages out, from 1 to 10.
    pub epochs_before_eviction: u32,
    /// Whether `empty_reserve` applies.
    pub apply_empty_reserve: bool,
    /// The share of the capacity that ageing out leaves empty, from 0 to 1.
    pub empty_reserve: f64,
    /// A hint that shows in logs and changes nothing. From 512 bytes to 32 MiB.
    pub dirty_bytes_threshold: usize,
    /// A hint that shows in logs and changes nothing.
    pub metadata_write_strategy: WriteStrategy,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            rpt_fcn_enabled: false,
            evictions_enabled: true,
            set_initial_size: true,
            initial_size: 2 << 20,
            min_clean_fraction: 0.01,
            max_size: 32 << 20,
            min_size: 1 << 20,
            epoch_length: 50_000,
            incr_mode: IncreaseMode::Threshold,
            lower_hr_threshold: 0.9,
            increment: 2.0,
            apply_max_increment: true,
            max_increment: 4 << 20,
            flash_incr_mode: FlashMode::AddSpace,
            flash_multiple: 1.4,
            flash_threshold: 0.25,
            decr_mode: DecreaseMode::AgeOutWithThreshold,
            upper_hr_threshold: 0.999,
            decrement: 0.9,
            apply_max_decrement: true,
            max_decrement: 1 << 20,
            epochs_before_eviction: 3,
            apply_empty_reserve: true,
            empty_reserve: 0.1,
            dirty_bytes_threshold: 256 << 10,
            metadata_write_strategy: WriteStrategy::Distributed,
        }
    }
}

#[inline(always)]
fn within<T: PartialOrd + Debug>(name: &str, value: T, range: impl RangeBounds<T> + Debug) -> Result<()> {
    require(range.contains(&value), || format!("{name} is {value:?}, outside {range:?}"))
}

#[inline(always)]
fn require(condition: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Config(problem())) }
}

impl Config {
    /// A cache of `size` bytes that never resizes itself.
    pub fn fixed(size: usize) -> Self {
        Self {
            initial_size: size,
            min_size: size,
            max_size: size,
            incr_mode: IncreaseMode::Off,
            flash_incr_mode: FlashMode::Off,
            decr_mode: DecreaseMode::Off,
            ..Self::default()
        }
    }

    /// Checks every setting that the chosen modes use.
    pub fn validate(&self) -> Result<()> {
        within("max_size", self.max_size, 1024..=128 << 20)?;
        within("min_size", self.min_size, 1024..=self.max_size)?;
        if self.set_initial_size {
            within("initial_size", self.initial_size, self.min_size..=self.max_size)?;
        }
        within("min_clean_fraction", self.min_clean_fraction, 0.0..=1.0)?;
        within("epoch_length", self.epoch_length, 100..=1_000_000)?;
        within("dirty_bytes_threshold", self.dirty_bytes_threshold, 512..=32 << 20)?;

        let grows = self.incr_mode != IncreaseMode::Off;
        let flashes = self.flash_incr_mode != FlashMode::Off;
        let shrinks = self.decr_mode != DecreaseMode::Off;
        require(self.evictions_enabled || !(grows || flashes || shrinks), || {
            "evictions can be disabled only with incr_mode, flash_incr_mode and decr_mode off".into()
        })?;
        if grows {
            within("lower_hr_threshold", self.lower_hr_threshold, 0.0..=1.0)?;
            within("increment", self.increment, 1.0..f64::INFINITY)?;
        }
        if flashes {
            within("flash_multiple", self.flash_multiple, 0.1..=10.0)?;
            within("flash_threshold", self.flash_threshold, 0.1..=1.0)?;
        }
        if self.decr_mode == DecreaseMode::Threshold {
            within("decrement", self.decrement, 0.0..=1.0)?;
        } else if shrinks {
            within("epochs_before_eviction", self.epochs_before_eviction, 1..=10)?;
            if self.apply_empty_reserve {
                within("empty_reserve", self.empty_reserve, 0.0..=1.0)?;
            }
        }
        if shrinks && self.decr_mode != DecreaseMode::AgeOut {
            within("upper_hr_threshold", self.upper_hr_threshold, 0.0..=1.0)?;
            require(!grows || self.lower_hr_threshold < self.upper_hr_threshold, || {
                "lower_hr_threshold must be below upper_hr_threshold".into()
            })?;
        }
        Ok(())
    }
}
