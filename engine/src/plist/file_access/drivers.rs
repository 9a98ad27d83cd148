//! The drivers that hdf5-metno names, and their settings.

use std::path::PathBuf;

use h5glass_vfd::{Driver, LogFlags, LogStyle};

use crate::Result;
use crate::plist::common::{Supplied, check_no_nul};

/// Where a file's bytes are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileDriver {
    /// One ordinary file.
    Sec2,
    /// The same as `Sec2`: the engine does its own buffering.
    Stdio,
    /// One ordinary file, with each access logged.
    Log,
    /// Memory.
    Core(CoreDriver),
    /// A numbered series of files of one size.
    Family(FamilyDriver),
    /// A file for each kind of structure.
    Multi(MultiDriver),
    /// One file for metadata and one for raw data.
    Split(SplitDriver),
    /// One file, accessed past the operating system's cache.
    Direct(DirectDriver),
    /// One file that the ranks of an MPI communicator share.
    #[cfg(feature = "mpio")]
    Mpio(super::MpioDriver),
}

/// A named driver, or one of the kinds that `FileDriver` has no variant for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum DriverChoice {
    Unset,
    Named(FileDriver),
    Image(Supplied<[u8]>),
    Custom(Supplied<dyn Driver>),
    Mapped,
    Ranks(Supplied<dyn h5glass_vfd::Comm>),
    /// Why a setter, which cannot fail, had no driver to set.
    #[cfg_attr(not(feature = "mpio"), expect(dead_code))]
    Unusable(String),
}

/// A log layer. Without a path it goes to standard error.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DriverLog {
    pub path: Option<PathBuf>,
    pub flags: LogFlags,
    pub style: LogStyle,
    /// Set once a rank has opened a parallel file with it, and so for the files which that names.
    pub rank: Option<u32>,
}

/// The settings of a file in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CoreDriver {
    /// The fewest bytes by which memory grows.
    pub increment: usize,
    /// Whether a flush or close saves the bytes under the file's name.
    pub filebacked: bool,
    /// A flush saves only the pages that changed, and this is their size. 0 stands for 64 KiB.
    pub write_tracking: usize,
}

impl Default for CoreDriver {
    fn default() -> Self {
        Self { increment: 1 << 20, filebacked: false, write_tracking: 0 }
    }
}

/// The settings of a family. The file's name has a `printf` field for the number, as in `run-%05d.h5`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FamilyDriver {
    /// The size of each member. Zero takes it from an existing family.
    pub member_size: usize,
}

/// The settings of the direct driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DirectDriver {
    /// The alignment of buffers in memory.
    pub alignment: usize,
    /// The alignment of addresses and lengths in the file.
    pub block_size: usize,
    /// The most bytes to copy through an aligned buffer at once: a multiple of `block_size`.
    pub cbuf_size: usize,
}

impl Default for DirectDriver {
    fn default() -> Self {
        Self { alignment: 4096, block_size: 4096, cbuf_size: 16 << 20 }
    }
}

/// What the log driver was asked to write, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LogOptions {
    pub(crate) logfile: Option<String>,
    pub(crate) flags: LogFlags,
}

/// One file of a multi-file set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MultiFile {
    /// Its name, in which `%s` is the name given to `open` or `create`.
    pub name: String,
    /// The HDF5 address of its first byte.
    pub addr: u64,
}

impl MultiFile {
    /// A file called `name` that holds the addresses from `addr`.
    pub fn new(name: &str, addr: u64) -> Self {
        Self { name: name.to_owned(), addr }
    }
}

/// Which of [`MultiDriver::files`] holds each kind of structure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MultiLayout {
    /// The superblock.
    pub mem_super: u8,
    /// B-trees.
    pub mem_btree: u8,
    /// Raw data.
    pub mem_draw: u8,
    /// A hint: as in libhdf5, global heaps go with the raw data.
    pub mem_gheap: u8,
    /// Local heaps.
    pub mem_lheap: u8,
    /// Object headers.
    pub mem_object: u8,
}

impl MultiLayout {
    pub(crate) fn from_array(files: [u8; 6]) -> Self {
        let [mem_super, mem_btree, mem_draw, mem_gheap, mem_lheap, mem_object] = files;
        Self { mem_super, mem_btree, mem_draw, mem_gheap, mem_lheap, mem_object }
    }

    pub(crate) fn to_array(&self) -> [u8; 6] {
        [self.mem_super, self.mem_btree, self.mem_draw, self.mem_gheap, self.mem_lheap, self.mem_object]
    }
}

impl Default for MultiLayout {
    fn default() -> Self {
        Self::from_array([0, 1, 2, 3, 4, 5])
    }
}

/// The settings of a multi-file set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MultiDriver {
    /// One to six files, each of which `layout` must use.
    pub files: Vec<MultiFile>,
    /// What goes where.
    pub layout: MultiLayout,
    /// Whether the set may be opened for reading with files missing.
    pub relax: bool,
}

impl Default for MultiDriver {
    fn default() -> Self {
        let file = |(letter, number): (char, u64)| MultiFile {
            name: format!("%s-{letter}.h5"),
            addr: u64::MAX / 6 * number,
        };
        Self {
            files: "sbrglo".chars().zip(0..).map(file).collect(),
            layout: MultiLayout::default(),
            relax: false,
        }
    }
}

/// The settings of a split file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SplitDriver {
    /// What follows the given name for the metadata's file, or a pattern with `%s` for that name.
    pub meta_ext: String,
    /// The same for the raw data's file.
    pub raw_ext: String,
}

impl Default for SplitDriver {
    fn default() -> Self {
        Self { meta_ext: ".meta".to_owned(), raw_ext: ".raw".to_owned() }
    }
}

impl SplitDriver {
    /// A split file is a multi-file set of two.
    /// The same set of files as the multi driver describes it.
    pub fn to_multi(&self) -> MultiDriver {
        let file = |ext: &str, addr| MultiFile {
            name: if ext.contains("%s") { ext.to_owned() } else { format!("%s{ext}") },
            addr,
        };
        MultiDriver {
            files: vec![file(&self.meta_ext, 0), file(&self.raw_ext, u64::MAX / 2)],
            layout: MultiLayout::from_array([0, 0, 1, 1, 0, 0]),
            relax: true,
        }
    }
}

impl MultiDriver {
    fn check(&self) -> Result<()> {
        let (layout, count) = (self.layout.to_array().map(usize::from), self.files.len());
        if layout.iter().any(|&file| file >= count) || (0..count).any(|file| !layout.contains(&file)) {
            return Err(rejected!("the layout {layout:?} must use each of the {count} files, and no other"));
        }
        self.files.iter().try_for_each(|file| check_no_nul(&file.name, "the file name"))
    }
}

impl FileDriver {
    /// The driver that `HDF5_DRIVER` names, with the settings that libhdf5 gives it.
    pub(crate) fn from_environment() -> Result<Self> {
        let Some(name) = std::env::var_os("HDF5_DRIVER") else { return Ok(Self::Sec2) };
        let saved = CoreDriver { filebacked: true, ..CoreDriver::default() };
        Ok(match name.to_str().unwrap_or("?") {
            "" | "sec2" | "nomatch" => Self::Sec2,
            "stdio" => Self::Stdio,
            "log" => Self::Log,
            "core" => Self::Core(saved),
            "core_paged" => Self::Core(CoreDriver { write_tracking: 4096, ..saved }),
            "family" => Self::Family(FamilyDriver { member_size: 100 << 20 }),
            "multi" => Self::Multi(MultiDriver { relax: true, ..MultiDriver::default() }),
            "split" => Self::Split(SplitDriver::default()),
            "direct" => Self::Direct(DirectDriver::default()),
            _ => return Err(unsupported!("HDF5_DRIVER is {name:?}, which is not a driver of h5glass")),
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Multi(multi) => multi.check(),
            Self::Split(split) => split.to_multi().check(),
            Self::Direct(DirectDriver { block_size, cbuf_size, .. })
                if cbuf_size % block_size.max(&1) != 0 =>
            {
                Err(invalid!(
                    "the buffer of {cbuf_size} bytes is not a multiple of the block size {block_size}"
                ))
            }
            _ => Ok(()),
        }
    }
}
