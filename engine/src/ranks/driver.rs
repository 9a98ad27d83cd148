//! The layer by which rank 0 does the I/O that all ranks would otherwise repeat.

use std::io;
use std::mem::MaybeUninit;
use std::sync::Arc;

use h5glass_vfd::{Cause, Driver, Flavor, Label, WriteRequest};

use super::{Peers, Role};

#[derive(Debug)]
pub(crate) struct Replicated {
    pub inner: Arc<dyn Driver>,
    pub peers: Arc<Peers>,
}

impl Replicated {
    /// Whether every rank is making this very read. Once the file is open, their caches miss at different times.
    fn is_read_by_all(&self, label: Label) -> bool {
        match self.peers.role() {
            Some(Role::Opening) => true,
            Some(Role::Alike) => label.cause != Cause::CacheMiss,
            Some(Role::Own) | None => false,
        }
    }

    fn changes_file(&self) -> bool {
        self.peers.leads() || matches!(self.peers.role(), Some(Role::Own) | None)
    }

    fn read_for_all(&self, at: u64, len: usize, label: Label) -> io::Result<Vec<u8>> {
        let bytes = self.peers.share_of_leader(|| {
            let mut bytes = crate::limits::zeros(len as u64)?;
            self.inner.read_at(at, &mut bytes, label)?;
            Ok(bytes)
        })?;
        if bytes.len() == len { Ok(bytes) } else { Err(super::failure::diverged().into()) }
    }
}

impl Driver for Replicated {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        match self.is_read_by_all(label) {
            true => self.read_for_all(at, buf.len(), label).map(|bytes| buf.copy_from_slice(&bytes)),
            false => self.inner.read_at(at, buf, label),
        }
    }

    fn read_uninit<'a>(
        &self,
        at: u64,
        buf: &'a mut [MaybeUninit<u8>],
        label: Label,
    ) -> io::Result<&'a mut [u8]> {
        match self.is_read_by_all(label) {
            true => self.read_for_all(at, buf.len(), label).map(|bytes| buf.write_copy_of_slice(&bytes)),
            false => self.inner.read_uninit(at, buf, label),
        }
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        if self.changes_file() { self.inner.write_at(at, buf, label) } else { Ok(()) }
    }

    fn write_batch(&self, requests: &[WriteRequest<'_>]) -> io::Result<()> {
        if self.changes_file() { self.inner.write_batch(requests) } else { Ok(()) }
    }

    fn len(&self) -> io::Result<u64> {
        if self.peers.role() != Some(Role::Opening) {
            return self.inner.len();
        }
        let bytes = self.peers.share_of_leader(|| Ok(self.inner.len()?.to_le_bytes().into()))?;
        Ok(u64::from_le_bytes(bytes.try_into().map_err(|_| super::failure::diverged())?))
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        if self.peers.leads() { self.inner.set_len(len) } else { Ok(()) }
    }

    fn flush(&self) -> io::Result<()> {
        self.inner.flush()
    }

    fn sync(&self) -> io::Result<()> {
        self.inner.sync()
    }

    fn close(&self) -> io::Result<()> {
        self.inner.close()
    }

    fn allocated(&self, at: u64, len: u64, flavor: Flavor) {
        self.inner.allocated(at, len, flavor);
    }

    fn freed(&self, at: u64, len: u64, flavor: Flavor) {
        self.inner.freed(at, len, flavor);
    }

    fn reused(&self, at: u64, len: u64, flavor: Flavor) {
        self.inner.reused(at, len, flavor);
    }
}
