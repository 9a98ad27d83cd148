//! The states and events of a trace, and the cargo of each. docs/tracing.md has the same as tables.
//!
//! Nothing here may change its meaning without a new [`VERSION`]. Readers ignore what they do not know.

use h5glass_vfd::Cause;

/// The constant that marks a CLOG2 file as ours.
pub(crate) const VERSION_NAME: &str = "h5glass_trace_version";
/// In version 1 the I/O states were the engine's requests, and nothing showed what reached the storage.
/// Before version 3 no state stood for several, and only chunked datasets had a shape and selections.
/// Before version 4 a call had notes in place of [`mark`]s, every selection two, and every request one.
pub(crate) const VERSION: i32 = 4;

/// The constants that give a trace's time 0: the high and the low half of the nanoseconds since 1970.
pub(crate) const EPOCH_NAMES: [&str; 2] = ["h5glass_epoch_high", "h5glass_epoch_low"];
/// The constant that marks a trace which ranks have merged, and to which they may add.
pub(crate) const MERGED_NAME: &str = "h5glass_merged";

/// Puts the constant `name` into `epoch`, if it is one of its halves.
pub(crate) fn take_epoch_half(epoch: &mut i64, name: &str, value: i32) {
    match EPOCH_NAMES.iter().position(|&known| known == name) {
        Some(0) => *epoch = i64::from(value) << 32,
        Some(_) => *epoch |= i64::from(value as u32),
        None => {}
    }
}

/// Stands for no object in a cargo.
pub(crate) const NO_OBJECT: u64 = u64::MAX;

/// A state with this format is an API call. The last number has its [`mark`]s.
pub(crate) const CALL_FORMAT: &str = "obj=%l file=%d read=%l written=%l t=%h";
/// The same before version 4.
#[cfg(feature = "report")]
pub(crate) const FIRST_CALL_FORMAT: &str = "obj=%l file=%d read=%l written=%l";
const PHASE_FORMAT: &str = "obj=%l file=%d bytes=%l stored=%l";
const IO_FORMAT: &str = "obj=%l file=%d at=%l n=%l fl=%h why=%h";

/// How many axes of a selection are recorded: the last ones.
pub(crate) const SELECTION_AXES: usize = 8;
/// A box with no more axes takes one note.
pub(crate) const BOX_AXES: usize = 5;

/// Causes by their number in a cargo.
pub(crate) const CAUSES: [Cause; 8] = [
    Cause::UserData,
    Cause::ReadModifyWrite,
    Cause::Fill,
    Cause::CacheMiss,
    Cause::Eviction,
    Cause::Flush,
    Cause::Redo,
    Cause::Open,
];

/// Added to the cause of an access that stands for the engine's request too, since that was just the same.
pub(crate) const AS_ASKED: u16 = 256;

/// A step of an API call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Phase {
    /// Turning a selection into chunks and runs of bytes.
    Select,
    /// Converting elements between the file's type and the program's.
    Convert,
    /// Passing a chunk through its filters, to store it.
    Encode,
    /// Undoing the filters.
    Decode,
    /// Looking chunks up in their index, or entering them.
    Index,
    /// Finding space for raw data, and filling it.
    Allocate,
    /// Making the file on disk complete.
    Commit,
    /// Reading and decoding a structure that the metadata cache lacks.
    Load,
    /// Waiting for other threads or ranks.
    Wait,
}

/// What a transfer needed of a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChunkUse {
    /// The chunk cache had it.
    Hit,
    /// All of it was read and decoded, for a read.
    Load,
    /// All of it was read and decoded, to change a part.
    Modify,
    /// Only the selected bytes moved, or the chunk was new or wholly replaced.
    Direct,
}

/// How the ranks of a parallel file read or wrote a dataset's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Transfer<'a> {
    /// Each by itself, as the program asked.
    Independent,
    /// Together.
    Collective,
    /// Each by itself, for this reason, although the program asked for a collective transfer.
    FellBack(&'a str),
}

/// The interface through which a program uses HDF5, and so the one in which it gets advice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// h5glass's own.
    #[default]
    Rust,
    /// HDF5's C API, or what is built on it and is none of the others.
    C,
    /// HDF5's Fortran API.
    Fortran,
    /// h5py.
    H5py,
    /// netCDF's C API.
    NetcdfC,
    /// netCDF's Fortran API.
    NetcdfFortran,
    /// The Python module netCDF4.
    NetcdfPython,
}

#[cfg(feature = "report")]
impl Language {
    /// By their number in a cargo, with their names.
    pub(crate) const ALL: [(Self, &str); 7] = [
        (Self::Rust, "Rust"),
        (Self::C, "C"),
        (Self::Fortran, "Fortran"),
        (Self::H5py, "h5py"),
        (Self::NetcdfC, "netCDF-C"),
        (Self::NetcdfFortran, "netCDF-Fortran"),
        (Self::NetcdfPython, "netCDF4-python"),
    ];
}

/// What a dataset's elements are, as far as that changes their cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Elements {
    /// Of a fixed size, and no plain numbers.
    #[default]
    Other,
    /// Integers or floating-point numbers.
    Numbers,
    /// Each has its contents in a heap.
    VariableLength,
}

/// What is known of a dataset when it is opened.
#[derive(Clone, Copy, Debug)]
pub struct DatasetFacts<'a> {
    /// The stored size of an element.
    pub element_bytes: u32,
    /// Their kind.
    pub elements: Elements,
    /// The level of its compressor, or 0.
    pub level: i16,
    /// Its present shape.
    pub shape: &'a [u64],
    /// Whether [`Probe::chunked`](crate::Probe::chunked) has told of it.
    pub is_chunked: bool,
}

/// How a program has spelled a selection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pattern {
    /// One box.
    #[default]
    Box,
    /// A hyperslab with gaps.
    Strided,
    /// A list of points.
    Points,
    /// A union of boxes.
    Blocks,
}

/// The part of a dataset that a call selects.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selected {
    /// How it is spelled.
    pub pattern: Pattern,
    /// The row-major offset of its first element.
    pub first: u64,
    /// How many points or runs of elements it lists, or 1 for a hyperslab.
    pub pieces: u32,
    /// How many evenly spaced series those make.
    pub series: u32,
    /// The same for the same elements.
    pub digest: u64,
    /// Bit 0 is set if the box around it starts at a multiple of its side along the last axis, bit 1 along the one before.
    pub aligned_axes: u8,
}

/// A request is aligned if it starts at a multiple of this, unless a hint gives the size of a stripe.
pub(crate) const BLOCK_BYTES: u64 = 4096;

/// What a call does among ranks.
pub(crate) mod mark {
    /// These bits are 0, or 1 more than the number of a [`Transfer`](super::Transfer).
    pub const TRANSFER: u16 = 3;
    pub const COLLECTIVE_METADATA: u16 = 4;
}

/// The flags of a total.
pub(crate) mod flag {
    pub const COLLECTIVE_METADATA: u16 = 4;
    pub const SEQUENTIAL: u16 = 8;
    pub const ALIGNED: u16 = 16;
}

/// What all who record and read agree on about a state or solo event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Definition {
    pub name: &'static str,
    pub color: &'static str,
    pub format: &'static str,
}

macro_rules! vocabulary {
    ($(#[$doc:meta])* $enum:ident { $($(#[$about:meta])* $variant:ident $name:literal $color:literal $format:expr,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum $enum {
            $($(#[$about])* $variant,)+
        }

        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$variant,)+];

            pub const fn definition(self) -> Definition {
                match self {
                    $(Self::$variant => Definition { name: $name, color: $color, format: $format },)+
                }
            }
        }
    };
}

vocabulary! {
    /// The states that are neither API calls nor the program's own, in the order of their numbers.
    State {
        Spill "CLOG_Buffer_write2disk" "maroon" "",
        Read "I/O read" "green" IO_FORMAT,
        Write "I/O write" "red" IO_FORMAT,
        Truncate "I/O truncate" "brown" IO_FORMAT,
        Sync "I/O sync" "magenta" IO_FORMAT,
        Select "select" "cyan" PHASE_FORMAT,
        Convert "convert" "yellow" PHASE_FORMAT,
        Encode "filter: encode" "orange" PHASE_FORMAT,
        Decode "filter: decode" "gold" PHASE_FORMAT,
        Index "index" "purple" PHASE_FORMAT,
        Allocate "allocate" "pink" PHASE_FORMAT,
        Commit "commit" "salmon" PHASE_FORMAT,
        Load "load metadata" "turquoise" PHASE_FORMAT,
        Wait "wait" "gray" PHASE_FORMAT,
    }
}

vocabulary! {
    /// The solo events, in the order of their numbers.
    Note {
        /// A leading part of the text of the thread's next note.
        Text "text" "white" "%s",
        Thread "thread" "white" "name=%s",
        /// `file` numbers the opens on one rank.
        File "file" "white" "file=%d path=%s",
        /// Requests to this open cost no system call.
        InMemory "in memory" "white" "file=%d",
        Object "object" "white" "obj=%l file=%d path=%s",
        /// Names an object that the program may go on to open by its address.
        Link "link" "white" "obj=%l file=%d group=%l name=%s",
        /// The address is free for another object.
        Deleted "deleted" "white" "obj=%l file=%d",
        /// A dataset starts with an empty chunk cache.
        Chunked "chunked dataset" "white" "obj=%l file=%d element=%l cache=%l",
        Axis "axis" "white" "obj=%l file=%d axis=%h dim=%l chunk=%l",
        Filter "filter" "white" "obj=%l file=%d id=%d name=%s",
        Conversion "conversion" "white" "obj=%l file=%d types=%s",
        /// The sides of the box around what the current call selects.
        Selection "selection" "white" "%d %d %d %d %d %d %d %d",
        Chunk "chunk" "white" "obj=%l file=%d chunk=%l use=%h",
        /// Totals since the file was opened.
        Cache "metadata cache" "white" "file=%d hits=%l misses=%l size=%l",
        /// So many ranks have opened the file together.
        Parallel "parallel file" "white" "file=%d ranks=%d",
        Striped "striped" "white" "file=%d bytes=%l",
        /// [`mark::COLLECTIVE_METADATA`], for a call whose end is not in the trace.
        Collective "collective metadata" "white" "file=%d",
        /// Why a collective transfer fell back.
        Transfer "transfer" "white" "obj=%l file=%d how=%h why=%s",
        Shared "shared chunks" "white" "obj=%l file=%d chunks=%l",
        /// The engine asks for bytes, which read-ahead may have already.
        AskedRead "asked read" "white" IO_FORMAT,
        /// The engine hands bytes down, which may be gathered with others.
        AskedWrite "asked write" "white" IO_FORMAT,
        Command "command" "white" "%s",
        Host "host" "white" "%s",
        /// Of the files that the rank opens from now on.
        Language "language" "white" "number=%h",
        /// The path without links, and on a second line the type of its file system.
        Place "place" "white" "file=%d place=%s",
        Hint "hint" "white" "file=%d hint=%s",
        /// `r` is the length of a row, if it has two axes and no chunks.
        Dataset "dataset" "white" "obj=%l f=%d el=%d is=%h l=%h n=%l r=%d",
        /// More about the selection.
        Part "part" "white" "at=%l n=%d series=%d id=%l is=%h al=%h",
        /// The current call or function returns an error.
        Failed "failed" "white" "routine=%h why=%s",
        /// The process went on after this. The states that end next were still open, and so many files.
        Unfinished "unfinished" "white" "files=%d",
        /// So many of the bytes that the current call reads are in members that the program does not take.
        LeftOut "left out" "white" "obj=%l file=%d bytes=%l",
        /// The thread's next event stands for so many.
        Total "total" "white" "n=%l b=%l own=%e all=%e busy=%e fl=%h",
        /// `Selection` and `Part` in one.
        Box "box" "white" "at=%l al=%h sides=%d %d %d %d %d",
    }
}

impl From<Phase> for State {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Select => Self::Select,
            Phase::Convert => Self::Convert,
            Phase::Encode => Self::Encode,
            Phase::Decode => Self::Decode,
            Phase::Index => Self::Index,
            Phase::Allocate => Self::Allocate,
            Phase::Commit => Self::Commit,
            Phase::Load => Self::Load,
            Phase::Wait => Self::Wait,
        }
    }
}
