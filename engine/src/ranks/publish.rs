//! MPI's rule for storage that is not coherent: the writer syncs, the ranks meet, and the reader syncs.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use h5glass_vfd::{Coherence, Driver, Layer, ReadRequest, WriteRequest};

use crate::{Error, Result};

/// Syncs before a step if this rank has written, and after one when it next needs the storage.
#[derive(Debug)]
pub(super) struct Publishing {
    below: Arc<dyn Driver>,
    /// Whether each step needs this, and not only those of a `flush`.
    is_always_needed: bool,
    has_written: AtomicBool,
    is_stale: AtomicBool,
    failure: OnceLock<Error>,
}

impl Publishing {
    /// `None` for storage that needs none.
    pub fn over(below: &Arc<dyn Driver>) -> Option<Self> {
        let coherence = below.capabilities().coherence;
        (coherence != Coherence::Promised).then(|| Self {
            below: below.clone(),
            is_always_needed: coherence != Coherence::Usual,
            has_written: false.into(),
            is_stale: false.into(),
            failure: OnceLock::new(),
        })
    }

    /// Once a sync has failed, writes may be lost, and so does every later step.
    pub fn before_step(&self, is_flushing: bool) -> Result<()> {
        if (self.is_always_needed || is_flushing)
            && self.has_written.load(Relaxed)
            && let Err(error) = Layer::sync(self)
        {
            self.failure.get_or_init(|| Error::from(error).within("writing to the file"));
        }
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    pub fn after_step(&self, is_flushing: bool) {
        self.is_stale.fetch_or(self.is_always_needed || is_flushing, Relaxed);
    }

    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    fn freshened(&self) -> io::Result<&dyn Driver> {
        if self.is_stale.load(Relaxed) {
            Layer::sync(self)?;
        }
        Ok(&*self.below)
    }

    fn change(&self, change: impl FnOnce(&dyn Driver) -> io::Result<()>) -> io::Result<()> {
        let changed = change(self.freshened()?);
        self.has_written.store(true, Relaxed);
        changed
    }
}

impl Layer for Publishing {
    fn below(&self) -> &dyn Driver {
        &*self.below
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        self.freshened()?.read_batch(batch)
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        self.change(|below| below.write_batch(batch))
    }

    fn len(&self) -> io::Result<u64> {
        self.freshened()?.len()
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.change(|below| below.set_len(len))
    }

    fn sync(&self) -> io::Result<()> {
        let had_written = self.has_written.swap(false, Relaxed);
        let synced = self.below.sync();
        match &synced {
            Ok(()) => self.is_stale.store(false, Relaxed),
            Err(error) if had_written => {
                let copy = io::Error::new(error.kind(), error.to_string());
                self.failure.get_or_init(|| Error::from(copy).within("writing to the file"));
            }
            Err(_) => {}
        }
        synced
    }

    /// Closing publishes too.
    fn close(&self) -> io::Result<()> {
        self.has_written.store(false, Relaxed);
        self.below.close()
    }
}
