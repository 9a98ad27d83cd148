//! The list for opening a file.

use std::path::Path;
use std::sync::Arc;

use h5glass::plist::file_access::{
    ChunkCache, FileCloseDegree, FileDriver, LibraryVersion, MetadataCacheConfig,
};
use h5glass::plist::{FileAccess, FileAccessBuilder};

use super::cache::H5AC_cache_image_config_t;
use super::{DriverChoice, H5P_CLS_FILE_ACCESS_ID_g, List, read};
use crate::abi::Release;
use crate::c::{Numbered, Opaque, numbered};
use crate::h5f::{CREATE, SWMR_WRITE, WRITE};
use crate::h5fd::{Image, ImageCallbacks};
use crate::h5z;
use crate::prelude::*;

numbered!(FileCloseDegree, "degree of closing" {
    0 => FileCloseDegree::Default, 1 => FileCloseDegree::Weak, 2 => FileCloseDegree::Semi, 3 => FileCloseDegree::Strong,
});
numbered!(LibraryVersion, "version of the format" {
    0 => LibraryVersion::Earliest, 1 => LibraryVersion::V18, 2 => LibraryVersion::V110,
    3 => LibraryVersion::V112, 4 => LibraryVersion::V114, 5 => LibraryVersion::V200,
});

/// `H5F_flush_cb_t`.
pub(crate) type AfterFlush = Option<unsafe extern "C" fn(Id, Opaque) -> c_int>;

fn by_release<T>(in_1_14: T, since_2: T) -> T {
    if Release::of_caller() < Release([2, 0, 0]) { in_1_14 } else { since_2 }
}

section! {
    FileAccessValues of H5P_CLS_FILE_ACCESS_ID_g, checked by |it: &FileAccessValues| -> Result<_> { Ok(it.builder()?.finish()?) } => {
        driver: DriverChoice = DriverChoice::Default,
        image: Option<Image> = None,
        image_callbacks: Option<ImageCallbacks> = None,
        tracks_writes: bool = false,
        tracked_page: usize = 512 << 10,
        low: c_int = by_release(0, 1),
        high: c_int = by_release(4, 5),
        close_degree: c_int = 0,
        uses_locks: bool = true,
        ignores_missing_locks: bool = true,
        threshold: u64 = 1,
        alignment: u64 = 1,
        metadata_block: u64 = 2048,
        raw_block: u64 = 2048,
        chunk_cache: ChunkCache = ChunkCache { nslots: by_release(521, 8191), nbytes: by_release(1 << 20, 8 << 20), w0: 0.75 },
        metadata_cache: MetadataCacheConfig = MetadataCacheConfig::default(),
        cache_image: H5AC_cache_image_config_t = H5AC_cache_image_config_t::NONE,
        /// Whether it is on, its path, and whether it starts at once.
        cache_log: (bool, String, bool) = (false, String::new(), false),
        page_buffer: usize = 0,
        least_metadata_share: c_uint = 0,
        least_raw_share: c_uint = 0,
        linked_files: c_uint = 0,
        read_attempts: Option<c_uint> = None,
        after_flush: AfterFlush = None,
        flush_context: Opaque = Opaque::NULL,
        sieve_size: usize = 64 << 10,
        evicts_on_close: bool = false,
        collects_references: c_uint = 0,
        relaxed_checks: u64 = 0,
        family_offset: u64 = 0,
        multi_type: c_int = 0,
        /// The MPI-IO driver with the communicator that was given last, whether or not it is chosen.
        ranks: Option<FileDriver> = None,
        reads_metadata_together: bool = false,
        writes_metadata_together: bool = false,
    }
}

accessors! { FileAccessValues:
    H5Pset_libver_bounds H5Pget_libver_bounds(low: c_int, high: c_int);
    H5Pset_fclose_degree H5Pget_fclose_degree(close_degree: c_int);
    H5Pset_file_locking H5Pget_file_locking(uses_locks: bool, ignores_missing_locks: bool);
    H5Pset_alignment H5Pget_alignment(threshold: u64, alignment: u64);
    H5Pset_meta_block_size H5Pget_meta_block_size(metadata_block: u64);
    H5Pset_small_data_block_size H5Pget_small_data_block_size(raw_block: u64);
    H5Pset_page_buffer_size H5Pget_page_buffer_size(page_buffer: usize, least_metadata_share: c_uint, least_raw_share: c_uint);
    H5Pset_elink_file_cache_size H5Pget_elink_file_cache_size(linked_files: c_uint);
    H5Pset_core_write_tracking H5Pget_core_write_tracking(tracks_writes: bool, tracked_page: usize) if tracked_page > 0;
    H5Pset_object_flush_cb H5Pget_object_flush_cb(after_flush: AfterFlush, flush_context: Opaque)
        if after_flush.is_some() || flush_context.0.is_null();
    H5Pset_sieve_buf_size H5Pget_sieve_buf_size(sieve_size: usize);
    H5Pset_evict_on_close H5Pget_evict_on_close(evicts_on_close: bool);
    H5Pset_gc_references H5Pget_gc_references(collects_references: c_uint);
    H5Pset_relax_file_integrity_checks H5Pget_relax_file_integrity_checks(relaxed_checks: u64) if relaxed_checks <= 1;
    H5Pset_family_offset H5Pget_family_offset(family_offset: u64);
    H5Pset_multi_type H5Pget_multi_type(multi_type: c_int);
}

impl FileAccessValues {
    /// All but the driver.
    fn builder(&self) -> Result<FileAccessBuilder> {
        let (mut builder, ChunkCache { nslots, nbytes, w0 }) = (FileAccess::build(), self.chunk_cache);
        builder
            .libver_bounds(Numbered::from_c(self.low)?, Numbered::from_c(self.high)?)
            .lenient_ranks(true)
            .file_locking(self.uses_locks)
            .alignment(self.threshold, self.alignment)
            .meta_block_size(self.metadata_block)
            .small_data_block_size(self.raw_block)
            .sieve_buf_size(self.sieve_size)
            .chunk_cache(nslots, nbytes, w0)
            .mdc_config(&self.metadata_cache)
            .mdc_log_options(self.cache_log.0, &self.cache_log.1, self.cache_log.2)
            .page_buffer_size(self.page_buffer, self.least_metadata_share, self.least_raw_share)
            .elink_file_cache_size(self.linked_files);
        // Ids are closed by their degree, and the engine's handles with them.
        FileCloseDegree::from_c(self.close_degree)?;
        self.read_attempts.inspect(|&attempts| _ = builder.metadata_read_attempts(attempts));
        if self.tracks_writes {
            builder.write_tracking(self.tracked_page);
        }
        Ok(builder)
    }
}

/// The list for opening `path` with the `H5F_ACC_` flags. A program's own driver has then opened it.
pub(crate) fn file_access(id: Id, path: &Path, flags: c_uint) -> Result<FileAccess> {
    let values = read::<FileAccessValues>(id)?;
    let mut builder = values.builder()?;
    builder.libver_follows_file(low_bound_follows_file(flags));
    if flags & (CREATE | SWMR_WRITE) == CREATE | SWMR_WRITE {
        let low = LibraryVersion::from_c(values.low)?.max(LibraryVersion::V110);
        builder.libver_bounds(low, Numbered::from_c(values.high)?);
    }
    values.choose_driver(&mut builder, id, path, flags)?;
    Ok(builder.codec_source(h5z::source()).finish()?)
}

/// Whether a file that is opened with the `H5F_ACC_` flags keeps to the formats that its superblock implies.
pub(crate) fn low_bound_follows_file(flags: c_uint) -> bool {
    flags & SWMR_WRITE != 0 || (flags & (WRITE | CREATE) == WRITE && by_release(true, false))
}

/// The values that an open file keeps, for `H5Fget_access_plist`. As in libhdf5, an image is not among them.
pub(crate) fn kept_for_file(id: Id) -> Result<FileAccessValues> {
    let mut values =
        FileAccessValues { image: None, image_callbacks: None, ..Arc::unwrap_or_clone(read(id)?) };
    if values.driver.is_parallel() && values.close_degree == FileCloseDegree::Default.to_c() {
        values.close_degree = FileCloseDegree::Semi.to_c();
    }
    Ok(values)
}

impl FileAccessValues {
    pub fn register(self) -> Result<Id> {
        Ok(ids::register(List::of(H5P_CLS_FILE_ACCESS_ID_g)?.with(self)))
    }
}

#[api(PropertyList, CantSet)]
fn H5Pset_metadata_read_attempts(list: Id, attempts: c_uint) -> Result<()> {
    super::replace(list, |values: &mut FileAccessValues| {
        values.read_attempts = Some(attempts);
        Ok(())
    })
}

#[api(PropertyList, CantGet)]
fn H5Pget_metadata_read_attempts(list: Id, attempts: Out<c_uint>) -> Result<()> {
    read::<FileAccessValues>(list).map(|values| attempts.set(values.read_attempts.unwrap_or(1)))
}

/// The versions of the format that a list allows.
pub(crate) fn format_versions(id: Id) -> Result<h5glass::file::LibVerBounds> {
    let values = super::read::<FileAccessValues>(id)?;
    Ok(h5glass::file::LibVerBounds::new(Numbered::from_c(values.low)?, Numbered::from_c(values.high)?))
}
