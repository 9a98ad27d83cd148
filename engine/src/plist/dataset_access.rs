//! How an open dataset behaves.

use super::common::check_no_nul;
pub use super::file_access::ChunkCache;
use crate::Result;

/// Where a virtual dataset ends when its unlimited sources have different lengths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VirtualView {
    /// Before the first element that has no source yet.
    FirstMissing,
    /// After the last element that has a source.
    #[default]
    LastAvailable,
}

property_list! {
    /// How an open dataset behaves. None of it is stored in the file.
    DatasetAccess, DatasetAccessBuilder, class DatasetAccess;
    plain {
        /// The directory in which relative names of external storage are looked up. A leading
        /// `${ORIGIN}` is the HDF5 file's directory. `HDF5_EXTFILE_PREFIX` overrides it.
        efile_prefix / get_efile_prefix: String = String::new(), |prefix: &str| prefix.to_owned();
        /// The same for the source files of a virtual dataset, with `HDF5_VDS_PREFIX`.
        virtual_prefix: String = String::new(), |prefix: &str| prefix.to_owned();
        /// Where an unlimited virtual dataset ends.
        virtual_view / get_virtual_view: VirtualView = VirtualView::default(), |view: VirtualView| view;
        /// How many numbered sources (`%b`) may be missing in a row before the search stops. The default is 0.
        virtual_printf_gap / get_virtual_printf_gap: usize = 0, |gap_size: usize| gap_size;
        /// Whether all ranks of a parallel file open the dataset together, so that rank 0 alone reads.
        all_coll_metadata_ops / get_all_coll_metadata_ops: bool = false, |is_collective: bool| is_collective;
    }
    private {
        chunk_cache: Option<ChunkCache> = None;
    }
}

impl Settings {
    fn check(&mut self) -> Result<()> {
        check_no_nul(&self.efile_prefix, "the prefix")?;
        check_no_nul(&self.virtual_prefix, "the prefix")?;
        // libhdf5 lets a dataset ask for the file's value with all ones, or with a weight of -1.
        self.chunk_cache.filter(|cache| cache.w0 != -1.0).map_or(Ok(()), ChunkCache::check)
    }
}

impl DatasetAccess {
    /// See [`DatasetAccessBuilder::chunk_cache`].
    pub fn chunk_cache(&self) -> ChunkCache {
        self.settings().chunk_cache.unwrap_or(ChunkCache::LIBRARY_DEFAULT)
    }

    fallible_getters! { get_chunk_cache = chunk_cache -> ChunkCache; }
}

impl DatasetAccessBuilder {
    /// Gives this dataset a [`ChunkCache`] other than the file's.
    pub fn chunk_cache(&mut self, nslots: usize, nbytes: usize, w0: f64) -> &mut Self {
        self.chunk_cache = Some(Some(ChunkCache { nslots, nbytes, w0 }));
        self
    }
}
