//! The layer by which rank 0 does the I/O that all ranks would otherwise repeat.

use std::io;
use std::sync::Arc;

use h5glass_vfd::{Cause, Driver, Extent, Layer, ReadRequest, Request, WriteRequest};

use super::heard::Heard;
use super::{Peers, Role};

#[derive(Debug)]
pub(super) struct Replicated {
    pub below: Arc<dyn Driver>,
    pub peers: Arc<Peers>,
}

impl Replicated {
    /// Whether every rank is making this very read. Once the file is open, their caches miss at different times.
    fn is_read_by_all(&self, request: &ReadRequest<'_>) -> bool {
        match self.peers.role() {
            Some(Role::Opening) => true,
            Some(Role::Alike) => request.extent().label.cause != Cause::CacheMiss,
            Some(Role::Own) | None => false,
        }
    }

    fn read_for_all(&self, request: &ReadRequest<'_>) -> io::Result<()> {
        let Extent { at, len, label } = request.extent();
        let bytes = self.peers.share_of_leader(|| {
            let mut bytes = crate::limits::zeros(len)?;
            self.below.read_at(at, &mut bytes, label)?;
            Ok(bytes)
        })?;
        if bytes.len() as u64 != len {
            return Err(super::failure::diverged().into());
        }
        request.put(&bytes);
        Ok(())
    }

    /// Rank 0 notes what it reads. Another rank reads only what rank 0 had in its cache and it has not.
    fn read_once(&self, request: &ReadRequest<'_>, heard: &mut Heard) -> io::Result<()> {
        let Extent { at, len, label } = request.extent();
        if let Some(bytes) = heard.get(at, len) {
            request.put(bytes);
            return Ok(());
        }
        let mut bytes = crate::limits::zeros(len)?;
        self.below.read_at(at, &mut bytes, label)?;
        request.put(&bytes);
        heard.add(at, bytes);
        Ok(())
    }
}

impl Layer for Replicated {
    fn below(&self) -> &dyn Driver {
        &*self.below
    }

    /// The requests of one batch have one cause.
    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        if self.peers.role().is_some()
            && let Some(heard) = &mut *self.peers.heard.lock()
        {
            return batch.iter().try_for_each(|request| self.read_once(request, heard));
        }
        match batch.first().is_some_and(|first| self.is_read_by_all(first)) {
            true => batch.iter().try_for_each(|request| self.read_for_all(request)),
            false => self.below.read_batch(batch),
        }
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        let changes_file = self.peers.leads() || matches!(self.peers.role(), Some(Role::Own) | None);
        if changes_file { self.below.write_batch(batch) } else { Ok(()) }
    }

    fn len(&self) -> io::Result<u64> {
        if self.peers.role() != Some(Role::Opening) {
            return self.below.len();
        }
        let bytes = self.peers.share_of_leader(|| Ok(self.below.len()?.to_le_bytes().into()))?;
        Ok(u64::from_le_bytes(bytes.try_into().map_err(|_| super::failure::diverged())?))
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        if self.peers.leads() { self.below.set_len(len) } else { Ok(()) }
    }
}
