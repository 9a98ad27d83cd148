//! Copies of writes that have yet to reach the storage.

use std::io;
use std::ops::Range;

use crate::{Driver, Extent, Label, WriteRequest};

#[derive(Debug, Default)]
pub(super) struct Batch {
    writes: Vec<Write>,
    bytes: Vec<u8>,
    /// For each `GROUP` writes in turn, a range that holds them.
    bounds: Vec<Range<u64>>,
}

/// Neighbours in time are mostly neighbours in the file, so a read passes over this many at once.
const GROUP: usize = 32;

#[derive(Debug)]
struct Write {
    at: Range<u64>,
    /// Where its bytes start among all.
    offset: usize,
    label: Label,
}

impl Batch {
    pub fn count(&self) -> usize {
        self.writes.len()
    }

    pub fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    pub fn labels(&self) -> impl Iterator<Item = Label> {
        self.writes.iter().map(|write| write.label)
    }

    pub fn add(&mut self, request: &WriteRequest<'_>) -> io::Result<()> {
        let at = request.at
            ..request.at.checked_add(request.buf.len() as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        match self.bounds.get_mut(self.writes.len() / GROUP) {
            Some(bounds) => *bounds = bounds.start.min(at.start)..bounds.end.max(at.end),
            None => self.bounds.push(at.clone()),
        }
        self.writes.push(Write { at, offset: self.bytes.len(), label: request.label });
        self.bytes.extend_from_slice(request.buf);
        Ok(())
    }

    pub fn clear(&mut self) {
        self.writes.clear();
        self.bytes.clear();
        self.bounds.clear();
    }

    pub fn meets(&self, extent: Extent) -> bool {
        let overlaps = |range: &Range<u64>| range.start < extent.end() && extent.at < range.end;
        let mut groups = self.bounds.iter().zip(self.writes.chunks(GROUP));
        groups.any(|(bounds, writes)| overlaps(bounds) && writes.iter().any(|write| overlaps(&write.at)))
    }

    fn requests(&self) -> impl Iterator<Item = WriteRequest<'_>> {
        self.writes.iter().map(|Write { at, offset, label }| {
            WriteRequest::unhurried(at.start, &self.bytes[*offset..][..(at.end - at.start) as usize], *label)
        })
    }

    /// By address, unless some overlap.
    pub fn write_to(&self, driver: &dyn Driver) -> io::Result<()> {
        let mut requests = Vec::from_iter(self.requests());
        requests.sort_by_key(|request| request.at);
        if requests.windows(2).any(|pair| pair[0].at + pair[0].buf.len() as u64 > pair[1].at) {
            requests = self.requests().collect();
        }
        if requests.is_empty() { Ok(()) } else { driver.write_batch(&requests) }
    }

    /// Makes `bytes`, which were read from `at`, what they would be after these writes.
    pub fn apply_to(&self, at: u64, bytes: &mut [u8]) {
        for write in self.requests() {
            let [into, from] = [write.at.saturating_sub(at), at.saturating_sub(write.at)]
                .map(|skipped| usize::try_from(skipped).unwrap_or(usize::MAX));
            if let Some((old, new)) = bytes.get_mut(into..).zip(write.buf.get(from..)) {
                old.iter_mut().zip(new).for_each(|(old, new)| *old = *new);
            }
        }
    }
}
