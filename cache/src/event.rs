//! Everything that a cache reports.

use std::time::Duration;

use crate::{Config, Flags, Key, Reason};

/// An event as one sink receives it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Record<'a> {
    /// How many records this sink has received since it was attached.
    pub sequence: u64,
    /// The monotonic time since the cache's first sink was attached.
    pub elapsed: Duration,
    /// What happened, or was attempted.
    pub event: &'a Event,
    /// False if the operation failed, in which case it changed nothing itself.
    pub succeeded: bool,
}

/// One operation of a cache. It is reported when it ends, so the operations that it caused come first.
///
/// The variants up to `Remove` are the 22 messages of libhdf5's cache logs. Sizes are in bytes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Event {
    /// The first event that a sink receives.
    LoggingStart,
    /// The last event that a sink receives.
    LoggingStop,
    /// The cache was created.
    Create,
    /// The cache was dropped, with whatever it still held.
    Destroy,
    /// The whole cache was emptied, as far as pins allow.
    Evict,
    /// All dirty entries were written.
    Flush,
    /// The cache was configured.
    SetConfig(Box<Config>),
    /// A new entry arrived, dirty.
    Insert { key: Key, flags: Flags, size: usize },
    /// An entry was taken into use. The size is 0 on failure.
    Protect { key: Key, flags: Flags, size: usize },
    /// A use ended.
    Unprotect { key: Key, flags: Flags },
    /// An entry was marked dirty.
    Dirty { address: u64 },
    /// An entry was marked clean, without being written.
    Clean { address: u64 },
    /// An entry's prepared image was discarded.
    Unserialized { address: u64 },
    /// An entry's image was prepared.
    Serialized { address: u64 },
    /// An entry gained a pin.
    Pin { address: u64 },
    /// An entry lost a pin.
    Unpin { address: u64 },
    /// An entry changed its size, and is dirty.
    Resize { address: u64, new_size: usize },
    /// An entry changed its address, and is dirty. Its dependencies went with it.
    Move { from: Key, to: u64 },
    /// From now on `child` is written before `parent`.
    CreateFlushDependency { parent: u64, child: u64 },
    /// That order no longer holds.
    DestroyFlushDependency { parent: u64, child: u64 },
    /// An entry was dropped, dirty or not.
    Expunge { key: Key },
    /// A clean entry was dropped.
    Remove { address: u64 },
    /// A protect found its entry in the cache.
    Hit { key: Key },
    /// A protect did not.
    Miss { key: Key },
    /// An entry arrived from the file, clean.
    Load { key: Key, size: usize },
    /// An image of `size` bytes was written, and its entry is clean.
    WriteBack { key: Key, size: usize, reason: Reason },
    /// A clean entry was dropped to make room, or for its age.
    EvictEntry { key: Key, size: usize },
    /// The cache considered its capacity, at the end of an epoch or for a large entry.
    Adapt { decision: Adaptation, hit_rate: f64, old_capacity: usize, new_capacity: usize },
}

/// A decision on the cache's capacity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Adaptation {
    /// Nothing called for a change.
    NoChange,
    /// The hit rate was low, and the cache grew.
    Increase,
    /// A large entry made the cache grow.
    FlashIncrease,
    /// The hit rate was high or entries aged out, and the cache shrank.
    Decrease,
    /// The hit rate was low, but the cache is at its largest.
    AtMaxSize,
    /// The cache would shrink, but is at its smallest.
    AtMinSize,
    /// The hit rate was low, but the cache has not filled.
    NotFull,
}

impl Event {
    /// The event's name in the JSON and strict logs.
    pub fn action(&self) -> &'static str {
        match self {
            Self::LoggingStart => "logging start",
            Self::LoggingStop => "logging stop",
            Self::Create => "create",
            Self::Destroy => "destroy",
            Self::Evict => "evict",
            Self::Flush => "flush",
            Self::SetConfig(_) => "set_config",
            Self::Insert { .. } => "insert",
            Self::Protect { .. } => "protect",
            Self::Unprotect { .. } => "unprotect",
            Self::Dirty { .. } => "dirty",
            Self::Clean { .. } => "clean",
            Self::Unserialized { .. } => "unserialized",
            Self::Serialized { .. } => "serialized",
            Self::Pin { .. } => "pin",
            Self::Unpin { .. } => "unpin",
            Self::Resize { .. } => "resize",
            Self::Move { .. } => "move",
            Self::CreateFlushDependency { .. } => "create_fd",
            Self::DestroyFlushDependency { .. } => "destroy_fd",
            Self::Expunge { .. } => "expunge",
            Self::Remove { .. } => "remove",
            Self::Hit { .. } => "hit",
            Self::Miss { .. } => "miss",
            Self::Load { .. } => "load",
            Self::WriteBack { .. } => "write_back",
            Self::EvictEntry { .. } => "evict_entry",
            Self::Adapt { .. } => "adapt",
        }
    }
}
