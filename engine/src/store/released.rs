//! Heap objects that wait for a sweep, since another chunk may point at them too.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::format::HeapId;

/// Fewer bytes than this wait until the file is closed.
const WORTH_A_SWEEP: u64 = 256 << 10;

#[derive(Default)]
pub(crate) struct Released {
    list: Mutex<List>,
    is_due: AtomicBool,
}

#[derive(Default)]
struct List {
    objects: Vec<HeapId>,
    bytes: u64,
    /// The bytes that the last sweep has left for the next to wait for.
    awaited: u64,
}

impl Released {
    pub fn add(&self, object: HeapId, len: u64) {
        let list = &mut *self.list.lock();
        list.objects.push(object);
        list.bytes += len;
        self.is_due.store(list.bytes >= WORTH_A_SWEEP.max(list.awaited), Relaxed);
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.is_due.load(Relaxed)
    }

    /// The objects, and their bytes.
    pub fn take(&self) -> (Vec<HeapId>, u64) {
        self.is_due.store(false, Relaxed);
        let List { objects, bytes, .. } = std::mem::take(&mut *self.list.lock());
        (objects, bytes)
    }

    /// Gives back what was taken. A sweep is due again when it has doubled.
    pub fn postpone(&self, objects: Vec<HeapId>, bytes: u64) {
        *self.list.lock() = List { objects, bytes, awaited: 2 * bytes };
    }

    /// Lets the next sweep wait for so many bytes.
    pub fn wait_for(&self, bytes: u64) {
        self.list.lock().awaited = bytes;
    }
}
