//! How much room to leave in a new object header. Programs make objects in series, and fill each alike.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::format::Address;

/// The most room to leave after two headers that needed about the same, and after two that differed.
const MOST_ROOM: (usize, usize) = (16 << 10, 256);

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
        let [last, before] = self.added.each_ref().map(|added| added.load(Relaxed));
        let least = last.min(before);
        least.min(if last.abs_diff(before) <= least / 16 { MOST_ROOM.0 } else { MOST_ROOM.1 })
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
