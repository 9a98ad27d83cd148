//! The settings of a file's caches.

use h5glass::plist::file_access::{
    CacheDecreaseMode, CacheIncreaseMode, ChunkCache, FlashIncreaseMode, MetadataCacheConfig,
};

use super::{FileAccessValues, read, replace};
use crate::c::{Numbered, numbered};
use crate::prelude::*;

numbered!(CacheIncreaseMode, "way to grow" { 0 => CacheIncreaseMode::Off, 1 => CacheIncreaseMode::Threshold, });
numbered!(FlashIncreaseMode, "way to grow at once" { 0 => FlashIncreaseMode::Off, 1 => FlashIncreaseMode::AddSpace, });
numbered!(CacheDecreaseMode, "way to shrink" {
    0 => CacheDecreaseMode::Off, 1 => CacheDecreaseMode::Threshold,
    2 => CacheDecreaseMode::AgeOut, 3 => CacheDecreaseMode::AgeOutWithThreshold,
});

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct H5AC_cache_config_t {
    version: c_int,
    rpt_fcn_enabled: bool,
    open_trace_file: bool,
    close_trace_file: bool,
    trace_file_name: [u8; 1025],
    evictions_enabled: bool,
    set_initial_size: bool,
    initial_size: usize,
    min_clean_fraction: f64,
    max_size: usize,
    min_size: usize,
    epoch_length: i64,
    incr_mode: c_int,
    lower_hr_threshold: f64,
    increment: f64,
    apply_max_increment: bool,
    max_increment: usize,
    flash_incr_mode: c_int,
    flash_multiple: f64,
    flash_threshold: f64,
    decr_mode: c_int,
    upper_hr_threshold: f64,
    decrement: f64,
    apply_max_decrement: bool,
    max_decrement: usize,
    epochs_before_eviction: c_int,
    apply_empty_reserve: bool,
    empty_reserve: f64,
    dirty_bytes_threshold: usize,
    metadata_write_strategy: c_int,
}

/// Builds `$to` from the fields that it has in common with `$from`, and the others as given.
macro_rules! with_common_fields {
    ($from:expr => $to:ident { $($others:tt)* }) => {
        with_common_fields!(@ $from, $to, [
            rpt_fcn_enabled open_trace_file close_trace_file evictions_enabled set_initial_size initial_size
            min_clean_fraction max_size min_size epoch_length lower_hr_threshold increment apply_max_increment
            max_increment flash_multiple flash_threshold upper_hr_threshold decrement apply_max_decrement
            max_decrement epochs_before_eviction apply_empty_reserve empty_reserve dirty_bytes_threshold
        ] $($others)*)
    };
    (@ $from:expr, $to:ident, [$($field:ident)+] $($others:tt)*) => { $to { $($field: $from.$field,)+ $($others)* } };
}

fn check_version(version: c_int) -> Result<()> {
    if version == 1 { Ok(()) } else { Err(bad_value!("the struct's version is {version}, not 1")) }
}

impl H5AC_cache_config_t {
    pub fn to_config(given: Option<&Self>) -> Result<MetadataCacheConfig> {
        let given = given.ok_or_else(|| bad_value!("the configuration is null"))?;
        check_version(given.version)?;
        let name = given.trace_file_name.split(|&byte| byte == 0).next().filter(|_| given.open_trace_file);
        Ok(with_common_fields!(given => MetadataCacheConfig {
            trace_file_name: String::from_utf8_lossy(name.unwrap_or_default()).into(),
            incr_mode: Numbered::from_c(given.incr_mode)?,
            flash_incr_mode: Numbered::from_c(given.flash_incr_mode)?,
            decr_mode: Numbered::from_c(given.decr_mode)?,
            metadata_write_strategy: given.metadata_write_strategy.into(),
        }))
    }

    /// The caller has set the version of the struct at `place`, and perhaps nothing else.
    pub fn give(place: Out<Self>, config: &MetadataCacheConfig) -> Result<()> {
        check_version(place.version()?)?;
        let name = config.trace_file_name.as_bytes();
        place.give(with_common_fields!(config => Self {
            version: 1,
            trace_file_name: std::array::from_fn(|at| name.get(at).filter(|_| at < 1024).copied().unwrap_or(0)),
            incr_mode: config.incr_mode.to_c(),
            flash_incr_mode: config.flash_incr_mode.to_c(),
            decr_mode: config.decr_mode.to_c(),
            metadata_write_strategy: config.metadata_write_strategy.into(),
        }))
    }
}

#[api(PropertyList, CantSet)]
fn H5Pset_mdc_config(list: Id, config: Option<&H5AC_cache_config_t>) -> Result<()> {
    replace(list, |values: &mut FileAccessValues| {
        H5AC_cache_config_t::to_config(config).map(|it| values.metadata_cache = it)
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_mdc_config(list: Id, config: Out<H5AC_cache_config_t>) -> Result<()> {
    H5AC_cache_config_t::give(config, &read::<FileAccessValues>(list)?.metadata_cache)
}

#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub(crate) struct H5AC_cache_image_config_t {
    version: c_int,
    generate_image: bool,
    save_resize_status: bool,
    entry_ageout: c_int,
}

impl H5AC_cache_image_config_t {
    pub const NONE: Self =
        Self { version: 1, generate_image: false, save_resize_status: false, entry_ageout: -1 };
}

#[api(PropertyList, CantSet)]
fn H5Pset_mdc_image_config(list: Id, config: Option<&H5AC_cache_image_config_t>) -> Result<()> {
    let config = *config.ok_or_else(|| bad_value!("the configuration is null"))?;
    replace(list, |values: &mut FileAccessValues| {
        check_version(config.version).map(|()| values.cache_image = config)
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_mdc_image_config(list: Id, config: Out<H5AC_cache_image_config_t>) -> Result<()> {
    check_version(config.version()?).and(config.give(read::<FileAccessValues>(list)?.cache_image))
}

#[api(PropertyList, CantSet)]
fn H5Pset_cache(list: Id, _unused: c_int, nslots: usize, nbytes: usize, w0: f64) -> Result<()> {
    replace(list, |values: &mut FileAccessValues| {
        values.chunk_cache = ChunkCache { nslots, nbytes, w0 };
        Ok(())
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_cache(
    list: Id,
    unused: Out<c_int>,
    slots: Out<usize>,
    bytes: Out<usize>,
    weight: Out<f64>,
) -> Result<()> {
    let cache = read::<FileAccessValues>(list)?.chunk_cache;
    unused.set(0);
    slots.set(cache.nslots);
    bytes.set(cache.nbytes);
    weight.set(cache.w0);
    Ok(())
}

#[api(PropertyList, CantSet)]
fn H5Pset_mdc_log_options(list: Id, is_enabled: bool, path: Text, starts_at_once: bool) -> Result<()> {
    replace(list, |values: &mut FileAccessValues| {
        path.utf8("log's path").map(|path| values.cache_log = (is_enabled, path.into(), starts_at_once))
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_mdc_log_options(
    list: Id,
    is_enabled: Out<bool>,
    path: TextOut,
    room: Option<&mut usize>,
    starts_at_once: Out<bool>,
) -> Result<()> {
    let log = &read::<FileAccessValues>(list)?.cache_log;
    if let Some(room) = room {
        *room = path.set_text(*room, log.1.as_bytes()) as usize + usize::from(!log.1.is_empty());
    }
    is_enabled.set(log.0);
    starts_at_once.set(log.2);
    Ok(())
}
