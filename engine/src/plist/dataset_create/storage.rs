//! Where and when a dataset's elements are stored.

use crate::{Extents, Selection};

/// How a dataset's elements are laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// Inside the object header, which holds under 64 KiB.
    Compact,
    /// In one run of bytes.
    #[default]
    Contiguous,
    /// In boxes of one shape, which can be filtered and added later.
    Chunked,
    /// In other datasets.
    Virtual,
}

bitflags::bitflags! {
    /// Options of the chunked layout.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct ChunkOpts: u32 {
        /// Chunks that cross the dataset's edge skip the filters. It needs the 1.10 format.
        const DONT_FILTER_PARTIAL_CHUNKS = 2;
    }
}

/// All options, as in hdf5-metno. A new list has none.
impl Default for ChunkOpts {
    fn default() -> Self {
        Self::all()
    }
}

/// When elements get space in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllocTime {
    /// When the dataset is created or grown.
    Early,
    /// Each chunk when it is first written.
    Incr,
    /// All at the first write.
    Late,
}

/// Whether new space is given the fill value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FillTime {
    /// If a fill value was set.
    #[default]
    IfSet,
    /// Always.
    Alloc,
    /// Never.
    Never,
}

/// What kind of fill value a dataset has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FillValue {
    /// None.
    Undefined,
    /// All bytes zero.
    #[default]
    Default,
    /// One that was set.
    UserDefined,
}

/// A piece of a plain file that holds the next part of a dataset's bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExternalFile {
    /// The file's name.
    pub name: String,
    /// Where the piece starts.
    pub offset: usize,
    /// Its length. Zero means no limit, which only the last piece may have.
    pub size: usize,
}

/// An [`ExternalFile`] as a list holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ListedFile {
    pub name: Box<[u8]>,
    pub offset: usize,
    pub size: usize,
    /// Whether the name comes from the program, and not from some dataset's list.
    pub is_trusted: bool,
}

/// Which elements of a source dataset appear where in a virtual one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VirtualMapping {
    /// The source's file, or `.` for the same file.
    pub src_filename: String,
    /// The source's path in that file.
    pub src_dataset: String,
    /// The source's shape.
    pub src_extents: Extents,
    /// The elements that are taken.
    pub src_selection: Selection,
    /// The virtual dataset's shape.
    pub vds_extents: Extents,
    /// Where they appear.
    pub vds_selection: Selection,
}

impl VirtualMapping {
    /// Converts each argument to the field of its name.
    pub fn new<F, D, E1, S1, E2, S2>(
        src_filename: F,
        src_dataset: D,
        src_extents: E1,
        src_selection: S1,
        vds_extents: E2,
        vds_selection: S2,
    ) -> Self
    where
        F: AsRef<str>,
        D: AsRef<str>,
        E1: Into<Extents>,
        S1: Into<Selection>,
        E2: Into<Extents>,
        S2: Into<Selection>,
    {
        Self {
            src_filename: src_filename.as_ref().to_owned(),
            src_dataset: src_dataset.as_ref().to_owned(),
            src_extents: src_extents.into(),
            src_selection: src_selection.into(),
            vds_extents: vds_extents.into(),
            vds_selection: vds_selection.into(),
        }
    }
}
