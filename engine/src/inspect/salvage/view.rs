//! A file's bytes with others laid over them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::{fmt, io};

use h5glass_vfd::{Capabilities, Driver, Label};

use crate::format::Address;
use crate::store::Store;

/// Disjoint ranges by their starts, each with its end and the bytes that fill it over and over.
#[derive(Default)]
pub(super) struct Patches(BTreeMap<u64, (u64, Vec<u8>)>);

impl Patches {
    pub fn put(&mut self, at: u64, bytes: Vec<u8>) {
        self.repeat(at..at + bytes.len() as u64, bytes);
    }

    pub fn repeat(&mut self, range: Range<u64>, bytes: Vec<u8>) {
        if !range.is_empty() && !bytes.is_empty() {
            self.0.insert(range.start, (range.end, bytes));
        }
    }

    pub fn end(&self) -> u64 {
        self.0.values().map(|(end, _)| *end).max().unwrap_or(0)
    }

    /// The patches' addresses count from `base`.
    pub fn over_driver(self, driver: Arc<dyn Driver>, base: u64, len: u64) -> View {
        let below = Box::new(move |at, buffer: &mut [u8], label| driver.read_at(at, buffer, label));
        View { below, base, len: len.max(base + self.end()), patches: self }
    }

    /// The store also shows what a redo record or a cache image holds.
    pub fn over_store(self, store: Box<Store>) -> View {
        let (base, end) = (store.base(), store.end());
        let below = Box::new(move |at: u64, buffer: &mut [u8], label| {
            let (before, rest) =
                buffer.split_at_mut(base.saturating_sub(at).min(buffer.len() as u64) as usize);
            store.driver().read_at(at, before, label)?;
            let start = at.saturating_sub(base).min(end);
            let (present, absent) = rest.split_at_mut((end - start).min(rest.len() as u64) as usize);
            absent.fill(0);
            let bytes =
                store.read_uncached(Address(start), present.len() as u64).map_err(io::Error::other)?;
            present.copy_from_slice(&bytes);
            Ok(())
        });
        View { below, base, len: base + end.max(self.end()), patches: self }
    }
}

type Read = dyn Fn(u64, &mut [u8], Label) -> io::Result<()> + Send + Sync;

pub(super) struct View {
    below: Box<Read>,
    base: u64,
    len: u64,
    patches: Patches,
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View").field("len", &self.len).finish_non_exhaustive()
    }
}

impl Driver for View {
    fn read_at(&self, at: u64, buffer: &mut [u8], label: Label) -> io::Result<()> {
        (self.below)(at, buffer, label)?;
        let (first, last) =
            (at.saturating_sub(self.base), (at + buffer.len() as u64).saturating_sub(self.base));
        for (&start, (end, bytes)) in
            self.patches.0.range(..last).rev().take_while(|(_, (end, _))| *end > first)
        {
            let (from, to) = (start.max(first), last.min(*end));
            let pattern = bytes.iter().cycle().skip(((from - start) % bytes.len() as u64) as usize);
            let part = &mut buffer[(self.base + from - at) as usize..][..(to - from) as usize];
            part.iter_mut().zip(pattern).for_each(|(byte, new)| *byte = *new);
        }
        Ok(())
    }

    fn write_at(&self, _: u64, _: &[u8], _: Label) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn len(&self) -> io::Result<u64> {
        Ok(self.len)
    }

    fn set_len(&self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    /// Reading ahead could run into a bad sector that nothing needs.
    fn capabilities(&self) -> Capabilities<'_> {
        let mut capabilities = Capabilities::default();
        capabilities.request_cost = 0;
        capabilities
    }
}
