//! The other files that were opened for writing through a file. Its `flush` and `close` answer for them.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::{Condvar, Mutex};

use super::OpenFile;
use super::search::Purpose;
use crate::{Error, Result};

/// It outlives its file only as a weak reference, and keeps no other file open.
#[derive(Default)]
pub(super) struct Ledger {
    state: Mutex<State>,
    one_has_closed: Condvar,
}

#[derive(Default)]
struct State {
    /// By the address of their own ledgers. One that cannot be upgraded is closing.
    open: BTreeMap<usize, Weak<OpenFile>>,
    /// The first failure of one that has closed. Writes are lost, so it is never forgotten.
    failure: Option<Error>,
    /// The ledgers that this file is in.
    owners: Vec<Weak<Ledger>>,
    is_closed: bool,
}

impl Ledger {
    fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn owners(&self) -> Vec<Arc<Self>> {
        self.state.lock().owners.iter().filter_map(Weak::upgrade).collect()
    }

    /// Whether a failure to close this file would reach the program through another.
    pub fn is_heard(&self) -> bool {
        self.owners().iter().any(|owner| !owner.state.lock().is_closed)
    }
}

impl OpenFile {
    /// Whether any call has changed the file since it was opened.
    pub(super) fn is_written(&self) -> bool {
        self.store.is_writable() && (self.taken_over.load(Relaxed) || self.store.was_changed())
    }

    /// Enters `other` in this file's ledger, and in those that this file is in, if it may be written.
    pub(super) fn answer_for(&self, other: &Arc<Self>, purpose: Purpose) {
        if !purpose.may_write() || !other.store.is_writable() || !other.store.writers().may_act_alone() {
            return;
        }
        for owner in
            self.ledger.owners().iter().chain([&self.ledger]).filter(|it| it.key() != other.ledger.key())
        {
            if owner.state.lock().open.insert(other.ledger.key(), Arc::downgrade(other)).is_none() {
                let owners = &mut other.ledger.state.lock().owners;
                owners.retain(|owner| owner.strong_count() > 0);
                owners.push(Arc::downgrade(owner));
            }
        }
    }

    fn as_neighbour(&self, error: Error) -> Error {
        error.within(format_args!("{}, which was written through it", self.path.display()))
    }

    /// Tells the ledgers that this file is in how closing it went. Adds the failures in its own to the result.
    pub(super) fn report_closed(&self, closed: Result<()>) -> Result<()> {
        let mut own = self.ledger.state.lock();
        own.is_closed = true;
        let (owners, failure) = (std::mem::take(&mut own.owners), own.failure.clone());
        drop(own);
        for owner in owners.iter().filter_map(Weak::upgrade) {
            let state = &mut *owner.state.lock();
            state.open.remove(&self.ledger.key());
            if let Some(error) = closed.as_ref().err().filter(|_| self.is_written()) {
                state.failure.get_or_insert_with(|| self.as_neighbour(error.clone()));
            }
            owner.one_has_closed.notify_all();
        }
        closed.and(failure.map_or(Ok(()), Err))
    }

    /// Commits the files in the ledger, and closes those that only were kept, so that other processes can open
    /// them. The caller holds no lock.
    pub(super) fn commit_neighbours(&self) -> Result<()> {
        let open: Vec<_> = self.ledger.state.lock().open.values().filter_map(Weak::upgrade).collect();
        let mut result = Ok(());
        for file in open.into_iter().filter(|file| file.is_written()) {
            // If it has closed meanwhile, the ledger says how.
            if let Some(error) = file.flush().err().filter(|_| !file.closed.load(Relaxed)) {
                result = result.and(Err(file.as_neighbour(error)));
            }
            file.stop_being_kept();
        }
        let mut state = self.ledger.state.lock();
        self.ledger
            .one_has_closed
            .wait_while(&mut state, |it| it.open.values().any(|file| file.strong_count() == 0));
        result.and(state.failure.clone().map_or(Ok(()), Err))
    }
}
