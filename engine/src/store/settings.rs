//! How one open file behaves. The public property lists are translated into these.

use super::space::Placement;
use crate::filter::Registry;
use crate::format::Bounds;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub bounds: Bounds,
    /// Whether the low bound rises to the superblock's release.
    pub bounds_follow_file: bool,
    pub cache: h5glass_cache::Config,
    pub cache_resists_scans: bool,
    pub placement: Placement,
    /// Whether a commit waits for the disk, and so survives a power failure too.
    pub syncs: bool,
    /// Whether a SWMR writer may be changing the file.
    pub swmr_read: bool,
    /// How often to read a structure before calling it damaged.
    pub read_attempts: u32,
    pub verify_checksums: bool,
    /// Whether to open a file whose superblock says that a writer has it.
    pub ignore_write_flag: bool,
    /// The most threads for one transfer, the caller's included. 0 is one for each core.
    pub threads: usize,
    /// Whether this open created the file, so that no other program has written to it.
    pub is_new: bool,
    pub limits: crate::Limits,
    /// Whether the file's bytes are in memory, and so count against the limit on it.
    pub in_memory: bool,
    /// Whether the driver may have bytes to lend.
    pub lends: bool,
    /// Whether requests are costly and a lock keeps other writers out, so that unfiltered elements may stay in memory.
    pub keeps_elements: bool,
    /// The most bytes of those that a contiguous dataset keeps.
    pub sieve_len: u64,
    /// The layer that hears what will be needed, if the storage is distant.
    pub prefetch: Option<std::sync::Arc<h5glass_vfd::Prefetch>>,
    pub codecs: Registry,
    pub probe: h5glass_observe::Probe,
    pub writers: crate::ranks::Writers,
    /// The file's absolute path, by which references stored in other files name it.
    pub home: Option<std::sync::Arc<[u8]>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            bounds: Bounds::default(),
            bounds_follow_file: false,
            cache: h5glass_cache::Config::default(),
            cache_resists_scans: true,
            placement: Placement::default(),
            syncs: false,
            swmr_read: false,
            read_attempts: 1,
            verify_checksums: true,
            ignore_write_flag: false,
            threads: 0,
            is_new: false,
            limits: Default::default(),
            in_memory: false,
            lends: false,
            keeps_elements: false,
            sieve_len: 0,
            prefetch: None,
            codecs: Registry::default(),
            probe: Default::default(),
            writers: Default::default(),
            home: None,
        }
    }
}
