//! What the cache holds, and where it writes it.

use std::any::Any;
use std::io;

/// A class of entries. Logs show its id; statistics and dumps show its name too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    id: u8,
    name: &'static str,
}

impl Kind {
    /// Makes a kind. The cache tells kinds apart by `id` alone.
    pub const fn new(id: u8, name: &'static str) -> Self {
        Self { id, name }
    }

    /// The number in logs.
    pub const fn id(self) -> u8 {
        self.id
    }

    /// The name for people.
    pub const fn name(self) -> &'static str {
        self.name
    }
}

/// A decoded structure that can be written back. Its methods run under the cache's lock.
pub trait Entry: Any + Send + Sync {
    /// The bytes that it counts against the cache's capacity: its size in the file.
    fn image_len(&self) -> usize;

    /// Appends the bytes to write at its address.
    fn serialize(&self, image: &mut Vec<u8>) -> io::Result<()>;
}

/// Where an entry lives, what it is and whom it belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Key {
    /// Its address in the file, which alone identifies it.
    pub address: u64,
    /// Its class.
    pub kind: Kind,
    /// The address of its owner's header. An entry keeps the tag that it arrived with.
    pub tag: Option<u64>,
}

impl Key {
    /// Makes a key.
    pub const fn new(address: u64, kind: Kind, tag: Option<u64>) -> Self {
        Self { address, kind, tag }
    }
}

/// Why an entry leaves the cache or is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// The cache needs room, or is being emptied.
    Eviction,
    /// The cache is being flushed.
    Flush,
}

/// The storage behind a cache.
pub trait Backing: Send + Sync {
    /// Stores an entry's bytes. This runs under the cache's lock, so it must not use the cache.
    fn write_back(&self, key: Key, image: &[u8], reason: Reason) -> io::Result<()>;
}

bitflags::bitflags! {
    /// The flags of insert, protect and unprotect, with the values of libhdf5 2.x.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        /// Unprotect: the entry is dropped unwritten.
        const DELETED = 0x1;
        /// Unprotect: the entry was changed.
        const DIRTIED = 0x2;
        /// Insert: the entry is pinned.
        const PIN = 0x4;
        /// Protect: others may read the entry at the same time.
        const READ_ONLY = 0x80;
        /// Insert: a flush writes the entry after all those without this flag that do not depend on it.
        const FLUSH_LAST = 0x400;
        /// Insert: a mark for logs, which changes nothing.
        const FLUSH_COLLECTIVELY = 0x800;
    }
}
