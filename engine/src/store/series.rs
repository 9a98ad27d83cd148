//! How much room to leave in a new object header. Programs make objects in series, and fill each alike.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::format::Address;

/// A wrong guess wastes at most this many bytes.
const MOST_ROOM: usize = 1024;

/// The latest groups, or the latest datasets. Only the holder of the structure lock uses it.
#[derive(Debug, Default)]
pub(crate) struct Series {
    newest: AtomicU64,
    /// The bytes of messages that were added to the newest, and to the one before.
    added: [AtomicUsize; 2],
}

impl Series {
    /// What both of the last two have needed.
    pub fn expected_room(&self) -> usize {
        self.added[0].load(Relaxed).min(self.added[1].load(Relaxed)).min(MOST_ROOM)
    }

    pub fn created(&self, header: Address) {
        self.newest.store(header.0, Relaxed);
        self.added[1].store(self.added[0].load(Relaxed), Relaxed);
        self.added[0].store(0, Relaxed);
    }

    #[inline]
    pub fn grew(&self, header: Address, len: usize) {
        if header.0 == self.newest.load(Relaxed) {
            self.added[0].store(self.added[0].load(Relaxed).saturating_add(len), Relaxed);
        }
    }
}
