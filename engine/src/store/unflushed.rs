//! Which open datasets hold changes that the store lacks, so that a flush need not ask each of thousands.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::{Scope, Store};
use crate::format::Address;

pub(super) type Unflushed = Mutex<BTreeSet<Address>>;

impl Scope<'_> {
    pub fn note_unflushed(self) {
        self.unflushed.lock().insert(self.owner);
    }

    pub fn note_flushed(self) {
        self.unflushed.lock().remove(&self.owner);
    }
}

impl Store {
    /// In order, so that the same calls always write the same file.
    pub fn unflushed_datasets(&self) -> Vec<Address> {
        self.unflushed.lock().iter().copied().collect()
    }
}
