//! The global heap collections that have room for more objects.

use parking_lot::Mutex;

use crate::format::Address;

/// How many to remember.
const MOST: usize = 64;

/// Each with its room, the latest last.
#[derive(Default)]
pub(crate) struct RoomyCollections(Mutex<Vec<(Address, usize)>>);

impl RoomyCollections {
    /// Takes out the latest that has room for `len` bytes.
    pub fn take(&self, len: usize) -> Option<Address> {
        let mut all = self.0.lock();
        all.iter().rposition(|&(_, room)| room >= len).map(|index| all.remove(index).0)
    }

    /// Adds one, unless it is known. If there are too many then, the fullest is forgotten.
    pub fn add(&self, address: Address, room: usize) {
        let mut all = self.0.lock();
        if room > 0 && all.iter().all(|&(known, _)| known != address) {
            all.push((address, room));
        }
        if all.len() > MOST
            && let Some(fullest) = (0..all.len()).min_by_key(|&index| all[index].1)
        {
            all.remove(fullest);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub fn remove(&self, address: Address) {
        self.0.lock().retain(|&(known, _)| known != address);
    }
}
