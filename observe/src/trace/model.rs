//! The parts of a [`Trace`](super::Trace). Numbers of type `u32` index its vectors; times are seconds.

use std::collections::BTreeMap;

use h5glass_vfd::{Cause, Flavor};

use crate::schema::{ChunkUse, Elements, Language, SELECTION_AXES, Selected, State};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Source {
    H5glass,
    #[default]
    Mpe,
    DriverLog,
    /// Requests are one made-up second apart, and take no time.
    UntimedDriverLog,
    CacheLog,
}

#[derive(Debug)]
pub(crate) struct Lane {
    pub rank: i32,
    pub thread: i32,
    pub name: String,
}

impl Lane {
    pub fn title(&self) -> String {
        let name = if self.name.is_empty() { String::new() } else { format!(" ({})", self.name) };
        format!("thread {}{name}", self.thread)
    }
}

/// One stay in a state, or with counters alone the sum of `count`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub start: f64,
    pub end: f64,
    /// Without the spans inside it.
    pub own: f64,
    /// The library's work in it and in the spans inside it.
    pub busy: f64,
    pub lane: u32,
    pub depth: u32,
    pub name: u32,
    pub object: Option<u32>,
    pub kind: Kind,
    pub count: u64,
    /// Whether it was still going on when the trace was last written.
    pub is_unfinished: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Call {
        read: u64,
        written: u64,
        role: Role,
    },
    Phase {
        state: State,
        bytes: u64,
        stored: u64,
    },
    Io(Io),
    /// A function of the C library. Any calls inside it are the engine's part.
    Function,
    Spill,
    /// A state of the program's own.
    Program,
}

/// What a call is among the ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    /// It concerns no other rank, as far as the trace says.
    #[default]
    Local,
    /// A collective change of structure.
    Metadata,
    Independent,
    Collective,
    FellBack,
}

impl Kind {
    /// Whether the span's own time is work that the library did.
    pub fn is_work(&self) -> bool {
        !matches!(self, Self::Spill | Self::Program | Self::Phase { state: State::Wait, .. })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Io {
    pub state: State,
    pub address: u64,
    pub len: u64,
    pub flavor: Flavor,
    pub cause: Option<Cause>,
    /// Tells the opens of a file apart.
    pub open: u32,
    /// Whether it starts where the last one in its direction ended,
    pub is_sequential: bool,
    /// and on the boundary of a stripe or block.
    pub is_aligned: bool,
}

/// A read or write of the engine's, before any layer has absorbed it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Asked {
    pub lane: u32,
    pub object: u32,
    pub io: Io,
    pub count: u64,
}

/// A call that returned an error.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub time: f64,
    pub seconds: f64,
    pub lane: u32,
    pub name: u32,
    pub object: Option<u32>,
    pub is_routine: bool,
    pub why: String,
}

/// A solo event of the program's own.
#[derive(Debug)]
pub(crate) struct Mark {
    pub time: f64,
    pub lane: u32,
    pub name: u32,
}

/// A send with its receive, each as a time and a lane.
#[derive(Debug)]
pub(crate) struct Message {
    pub sent: (f64, u32),
    pub received: (f64, u32),
    pub bytes: u64,
    pub count: u64,
}

/// All opens of one file.
#[derive(Debug, Default)]
pub(crate) struct FileFacts {
    /// The first by which it was opened.
    pub path: String,
    pub language: Language,
    pub file_system: String,
    pub hints: Vec<String>,
    /// The most that one rank made.
    pub opens: u64,
    /// How many ranks opened it,
    pub ranks: u64,
    /// and the most that did so together. It is 0 unless the file is parallel.
    pub team: u64,
    /// The bytes of a stripe, or 0.
    pub stripe: u64,
    /// Whether every open kept it in memory.
    pub in_memory: bool,
    pub cache_hits: u64,
    pub cache_misses: u64,
    pub cache_capacity: u64,
}

/// An object in all opens of its file.
#[derive(Debug, Default)]
pub(crate) struct Object {
    pub file: u32,
    /// Empty for the structures of the file itself.
    pub path: String,
    pub dataset: Option<Box<Dataset>>,
    /// The stored type and the program's.
    pub conversion: Option<Box<(String, String)>>,
    /// Of the elements that were read, the bytes in members that the program did not take.
    pub left_out_bytes: u64,
    /// Why a collective transfer last fell back.
    pub fallback: Option<Box<str>>,
}

pub(crate) type Sides = [u32; SELECTION_AXES];

/// A call that moved elements, or `count` like it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub rank: i32,
    pub is_write: bool,
    pub count: u64,
    pub bytes: u64,
    /// Of the box around the selection. None for the whole dataset.
    pub sides: Option<Sides>,
    pub part: Option<Selected>,
}

#[derive(Debug, Default)]
pub(crate) struct Dataset {
    /// In version 1, only chunked datasets are described, and selections only by their sides.
    pub is_described: bool,
    pub element_bytes: u64,
    pub elements: Elements,
    pub level: i16,
    pub cache_bytes: u64,
    pub shape: Vec<u64>,
    /// Empty unless it is chunked.
    pub chunk: Vec<u64>,
    pub filters: Vec<(u16, String)>,
    /// In order. None where the chunk cache started afresh. With counters alone there are only `uses`.
    pub touches: Vec<Option<(u64, ChunkUse)>>,
    /// By [`ChunkUse`].
    pub uses: [u64; 4],
    pub accesses: Vec<Access>,
    /// How many chunks each rank stored that others wrote to as well.
    pub shared: BTreeMap<i32, u64>,
}

/// One line of a metadata cache log.
#[derive(Debug)]
pub(crate) struct CacheLine {
    pub action: &'static str,
    pub address: Option<u64>,
    pub structure: Option<&'static str>,
    pub size: Option<u64>,
}
