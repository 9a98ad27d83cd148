//! The structures that the last commit wrote. A program that flushes often changes the same ones each time, and a
//! commit must compare them with what the file holds.

use parking_lot::Mutex;

use super::order::Change;

/// A larger commit hardly notices its reads.
const MOST_STRUCTURES: usize = 64;
const MOST_BYTES: usize = 256 << 10;

/// By address. Until the next commit nothing else writes there, since the last one refers to them.
#[derive(Default)]
pub(super) struct LastWritten(Mutex<Vec<(u64, Vec<u8>)>>);

impl LastWritten {
    pub fn take(&self, address: u64, len: usize) -> Option<Vec<u8>> {
        let mut images = self.0.lock();
        let at = images.iter().position(|(at, image)| *at == address && image.len() == len)?;
        Some(images.swap_remove(at).1)
    }

    pub fn replace(&self, changes: impl Iterator<Item = Change>) {
        let (mut images, mut len) = (self.0.lock(), 0);
        let structures = changes.filter(|change| change.old.is_some()).take(MOST_STRUCTURES);
        let fitting = structures.take_while(|change| {
            len += change.new.len();
            len <= MOST_BYTES
        });
        images.clear();
        images.extend(fitting.map(|change| (change.address, change.new)));
    }
}
