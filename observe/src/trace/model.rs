//! The parts of a [`Trace`](super::Trace). Numbers of type `u32` index its vectors; times are seconds.

use std::collections::BTreeMap;

use h5glass_vfd::{Cause, Flavor};
use rustc_hash::FxHashMap;

use crate::schema::{ChunkUse, SELECTION_AXES, State};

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

/// One stay in a state.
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
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Call {
        read: u64,
        written: u64,
        opens_object: bool,
        role: Role,
    },
    Phase {
        state: State,
        bytes: u64,
        stored: u64,
    },
    Io(Io),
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
}

/// A read or write of the engine's, before any layer has absorbed it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Asked {
    pub lane: u32,
    pub object: u32,
    pub io: Io,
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
}

/// All opens of one path.
#[derive(Debug, Default)]
pub(crate) struct FileFacts {
    pub path: String,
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
    pub opens: u64,
    pub chunks: Option<Box<Chunks>>,
    /// The stored type and the program's.
    pub conversion: Option<Box<(String, String)>>,
    /// Why a collective transfer last fell back.
    pub fallback: Option<Box<str>>,
}

pub(crate) type Sides = [u32; SELECTION_AXES];

#[derive(Debug, Default)]
pub(crate) struct Chunks {
    pub element_bytes: u64,
    pub cache_bytes: u64,
    pub shape: Vec<u64>,
    pub chunk: Vec<u64>,
    pub filters: Vec<(u16, String)>,
    /// In order. None where the chunk cache started afresh.
    pub touches: Vec<Option<(u64, ChunkUse)>>,
    /// How many calls selected a box with these sides.
    pub selections: FxHashMap<Sides, u64>,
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
