//! What can be asked about an open file, and its metadata cache.

use std::ffi::c_ulong;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::Relaxed;

use h5glass::plist::file_access::FileDriver;

use super::get;
use crate::error::Failure;
use crate::h5o::H5_ih_info_t;
use crate::h5p::{DriverChoice, H5AC_cache_config_t};
use crate::location::{self, OpenFile};
use crate::prelude::*;

#[api(File, CantGet)]
fn H5Fget_name(object: Id, name: TextOut, room: usize) -> Result<isize> {
    Ok(name.set_text(room, location::handle(object)?.file_path().as_os_str().as_bytes()))
}

#[api(File, CantGet)]
fn H5Fget_fileno(file: Id, number: Out<c_ulong>) -> Result<()> {
    get(file).map(|open| number.set(open.file.file_number()))
}

#[api(File, CantGet)]
fn H5Fget_filesize(file: Id, size: Out<u64>) -> Result<()> {
    size.give(get(file)?.file.size())
}

#[api(File, CantGet)]
fn H5Fget_eoa(file: Id, end: Out<u64>) -> Result<()> {
    get(file).map(|open| end.set(open.file.allocated_size()))
}

#[api(File, CantGet)]
fn H5Fget_freespace(file: Id) -> Result<i64> {
    Ok(get(file)?.file.free_space() as i64)
}

#[repr(C)]
struct H5F_sect_info_t {
    addr: u64,
    size: u64,
}

/// Any structure may take any free range, so each is of every type.
#[api(File, CantGet)]
fn H5Fget_free_sections(
    file: Id,
    _type: c_int,
    room: usize,
    sections: ArrayOut<H5F_sect_info_t>,
) -> Result<isize> {
    let found = get(file)?.file.free_sections()?;
    sections.set(room, found.iter().map(|it| H5F_sect_info_t { addr: it.addr, size: it.size }));
    Ok(found.len() as isize)
}

#[api(File, CantGet)]
fn H5Fget_file_image(file: Id, image: *mut u8, room: usize) -> Result<isize> {
    let buffer = match image.is_null() {
        true => &mut [],
        // SAFETY: the caller has room for so many bytes.
        false => unsafe { std::slice::from_raw_parts_mut(image.cast(), room.min(isize::MAX as usize)) },
    };
    match get(file)?.file.copy_image(buffer)? {
        len if len > room && !image.is_null() => {
            Err(bad_value!("the image has {len} bytes, and the buffer {room}"))
        }
        len => Ok(len as isize),
    }
}

/// The `core` driver's bytes are a copy.
#[api(File, CantGet)]
fn H5Fget_vfd_handle(file: Id, _access: Id, handle: Out<*const c_int>) -> Result<()> {
    let OpenFile { file, opening } = &*get(file)?;
    if matches!(opening.access.driver, DriverChoice::Named(FileDriver::Core(_))) {
        let (mut bytes, mut image) = (file.to_bytes()?, opening.image.lock());
        *image = (bytes.as_mut_ptr().expose_provenance(), bytes);
        return handle.give((&raw const image.0).cast());
    }
    let own = file.system_file().ok_or_else(|| failure!(File, Unsupported, "this driver has no handle"))?;
    handle.give(opening.descriptor.get_or_init(|| [own.as_raw_fd(), 0]).as_ptr())
}

#[derive(Default)]
#[repr(C)]
struct Versioned<T> {
    version: c_uint,
    first: u64,
    second: T,
}

#[repr(C)]
struct H5F_info2_t {
    super_: Versioned<u64>,
    free: Versioned<u64>,
    sohm: Versioned<H5_ih_info_t>,
}

#[repr(C)]
struct H5F_info1_t {
    super_ext_size: u64,
    sohm: [u64; 3],
}

/// The sizes of the managers of free space and of the indexes of shared messages are given as 0.
#[api(File, CantGet)]
fn H5Fget_info2(object: Id, info: Out<H5F_info2_t>) -> Result<()> {
    let file = location::handle(object)?.file()?;
    let (version, first, second) = file.superblock()?;
    let free = Versioned { second: file.free_space(), ..Default::default() };
    info.give(H5F_info2_t {
        super_: Versioned { version: version.into(), first, second },
        free,
        sohm: Default::default(),
    })
}

#[api(File, CantGet)]
fn H5Fget_info1(object: Id, info: Out<H5F_info1_t>) -> Result<()> {
    info.give(H5F_info1_t { super_ext_size: location::handle(object)?.file()?.superblock()?.2, sohm: [0; 3] })
}

#[api(File, CantGet)]
fn H5Fget_mdc_config(file: Id, config: Out<H5AC_cache_config_t>) -> Result<()> {
    H5AC_cache_config_t::give(config, &get(file)?.opening.metadata_cache.lock())
}

#[api(File, CantSet)]
fn H5Fset_mdc_config(file: Id, config: Option<&H5AC_cache_config_t>) -> Result<()> {
    let (open, config) = (get(file)?, H5AC_cache_config_t::to_config(config)?);
    open.file.set_mdc_config(&config)?;
    *open.opening.metadata_cache.lock() = config;
    Ok(())
}

/// The hits and misses of the file's cache so far.
fn cache_counts(open: &OpenFile) -> [u64; 2] {
    let total = open.file.cache_stats().total;
    [total.hits, total.misses]
}

#[api(File, CantGet)]
fn H5Fget_mdc_hit_rate(file: Id, rate: Out<f64>) -> Result<()> {
    let open = get(file)?;
    let (now, then) = (cache_counts(&open), *open.opening.cache_counts.lock());
    let [hits, misses] = [0, 1].map(|at| now[at].saturating_sub(then[at]) as f64);
    rate.give(hits / (hits + misses).max(1.0))
}

#[api(File, CantSet)]
fn H5Freset_mdc_hit_rate_stats(file: Id) -> Result<()> {
    get(file).map(|open| *open.opening.cache_counts.lock() = cache_counts(&open))
}

#[api(File, CantGet)]
fn H5Fget_mdc_size(
    file: Id,
    most: Out<usize>,
    least_clean: Out<usize>,
    size: Out<usize>,
    entries: Out<c_int>,
) -> Result<()> {
    let stats = get(file)?.file.cache_stats();
    most.set(stats.capacity);
    least_clean.set(stats.min_clean_size);
    size.set(stats.index.bytes);
    entries.set(stats.index.entries as c_int);
    Ok(())
}

#[api(File, Logging)]
fn H5Fstart_mdc_logging(file: Id) -> Result<()> {
    let open = get(file)?;
    Ok(open.file.start_mdc_logging().map(|()| open.opening.is_logging.store(true, Relaxed))?)
}

#[api(File, Logging)]
fn H5Fstop_mdc_logging(file: Id) -> Result<()> {
    let open = get(file)?;
    Ok(open.file.stop_mdc_logging().map(|()| open.opening.is_logging.store(false, Relaxed))?)
}

#[api(File, Logging)]
fn H5Fget_mdc_logging_status(file: Id, is_enabled: Out<bool>, is_logging: Out<bool>) -> Result<()> {
    let opening = &get(file)?.opening;
    is_enabled.give(opening.access.cache_log.0).and(is_logging.give(opening.is_logging.load(Relaxed)))
}

#[api(File, CantGet)]
fn H5Fget_dset_no_attrs_hint(file: Id, hint: Out<bool>) -> Result<()> {
    hint.give(get(file)?.opening.expects_no_attributes.load(Relaxed))
}

#[api(File, CantSet)]
fn H5Fset_dset_no_attrs_hint(file: Id, hint: bool) -> Result<()> {
    get(file).map(|open| open.opening.expects_no_attributes.store(hint, Relaxed))
}

fn no_page_buffer() -> Failure {
    failure!(File, BadValue, "only a local file that was opened with a page buffer counts its pages")
}

#[api(File, CantGet)]
fn H5Fget_page_buffering_stats(
    file: Id,
    accesses: Out<[c_uint; 2]>,
    hits: Out<[c_uint; 2]>,
    misses: Out<[c_uint; 2]>,
    evictions: Out<[c_uint; 2]>,
    bypasses: Out<[c_uint; 2]>,
) -> Result<()> {
    let stats = get(file)?.file.page_buffer_stats().ok_or_else(no_page_buffer)?;
    let both = [0, 1].map(|at| stats.hits[at] + stats.misses[at]);
    let counts = [both, stats.hits, stats.misses, stats.evictions, stats.bypasses];
    let mut outs = [accesses, hits, misses, evictions, bypasses].into_iter().zip(counts);
    outs.try_for_each(|(out, counts)| out.give(counts.map(|count| count.try_into().unwrap_or(c_uint::MAX))))
}

#[api(File, CantSet)]
fn H5Freset_page_buffering_stats(file: Id) -> Result<()> {
    get(file)?.file.take_page_buffer_stats().map(drop).ok_or_else(no_page_buffer)
}

unsupported! { "this is not counted; a trace shows the reads": H5Fget_metadata_read_retry_info }
unsupported! { "`h5glass map` shows the image": H5Fget_mdc_image_info }
