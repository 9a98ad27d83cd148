//! Reading a file whose structures are not trusted even about its length.

use std::sync::atomic::Ordering::Relaxed;

use h5glass_vfd::{Cause, Flavor, Label};

use super::Store;
use crate::Result;
use crate::format::Address;

impl Store {
    /// Makes exactly the bytes that exist readable, whatever the superblock says.
    pub fn end_at_physical_end(&self) {
        self.device.end.store(self.device.physical_end.load(Relaxed), Relaxed);
    }

    /// Reads past the cache, but through the overlay.
    pub fn read_uncached(&self, address: Address, len: u64) -> Result<Vec<u8>> {
        let (mut bytes, label) = (Vec::new(), Label::new(Flavor::Default, None, Cause::UserData));
        self.device.read_onto(address.0, len, &mut bytes, label).map(|()| bytes)
    }
}
