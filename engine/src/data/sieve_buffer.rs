//! A stretch of a contiguous dataset in memory, so that small transfers which keep close together need no request each.
//!
//! It covers what libhdf5's would: from a transfer that missed onwards. It is filled no earlier than that one, so a reader
//! beside a writer that takes no lock is served no older bytes.

use std::mem::MaybeUninit;
use std::ops::Range;

use h5glass_vfd::Cause;
use parking_lot::MutexGuard;

use super::sieve::{InFile, Stored};
use crate::store::Overwrite;
use crate::{Result, limits};

/// So many small requests take about as long as filling the buffer does.
const PATIENCE: u64 = 6;
/// The same for writes, which cost more, and for a reader that skips none of its bytes.
const SHORT_PATIENCE: u64 = 3;

/// All its ranges are of the dataset's bytes.
#[derive(Default)]
pub(super) struct SieveBuffer {
    dataset_len: u64,
    capacity: u64,
    covered: Range<u64>,
    /// None, or all that it covers.
    bytes: Vec<u8>,
    /// What the file does not have yet.
    dirty: Option<Range<u64>>,
    /// How many requests it has spared here, or would have, had it been filled at once.
    spared: u64,
    last: Range<u64>,
}

/// Addresses change only together with what they point to.
fn may_keep(file: &InFile) -> bool {
    file.overwrite == Overwrite::InPlace || !file.scope.is_writable()
}

impl SieveBuffer {
    pub fn new(dataset_len: u64, capacity: u64) -> Self {
        Self { dataset_len, capacity, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The `wanted` bytes, if it has them or they are now worth fetching with their neighbours. The file would take so many
    /// `requests` for them.
    #[inline]
    pub fn lend(&mut self, wanted: &Range<u64>, requests: u64, file: &InFile) -> Result<Option<&[u8]>> {
        // Who reads one place over and over may be waiting for another process to change it.
        let last = std::mem::replace(&mut self.last, wanted.clone());
        let is_watching = last == *wanted && !file.scope.is_writable();
        if self.dirty.is_none() && (is_watching || !self.covers(wanted)) {
            let enough = if last.end == wanted.start { SHORT_PATIENCE } else { PATIENCE };
            self.move_to(wanted, requests, enough, file)?;
        } else {
            self.count(requests, file)?;
        }
        Ok(self.places_of(wanted).map(|places| &self.bytes[places]))
    }

    /// The same for bytes that the caller changes. After `None` it is empty, and the caller writes to the file.
    #[inline]
    pub fn lend_mut(
        &mut self,
        wanted: &Range<u64>,
        requests: u64,
        file: &InFile,
    ) -> Result<Option<&mut [u8]>> {
        // Writes that follow one another are joined further down, with no read.
        let follows = std::mem::replace(&mut self.last, wanted.clone()).end == wanted.start;
        if !self.covers(wanted) {
            // An eviction would be left to another core, but this one has just read those pages.
            self.write_back(file, Cause::UserData).map_err(|error| file.scope.poison(error))?;
            self.move_to(wanted, requests, SHORT_PATIENCE, file)?;
        } else if requests > 1 || !follows {
            self.count(requests, file)?;
        }
        let Some(places) = self.places_of(wanted) else { return Ok(None) };
        let old = self.dirty.as_ref().unwrap_or(wanted);
        self.dirty = Some(old.start.min(wanted.start)..old.end.max(wanted.end));
        Ok(Some(&mut self.bytes[places]))
    }

    #[inline]
    fn covers(&self, range: &Range<u64>) -> bool {
        self.covered.start <= range.start && range.end <= self.covered.end
    }

    #[inline]
    fn places_of(&self, range: &Range<u64>) -> Option<Range<usize>> {
        let place = |at: u64| (at - self.covered.start) as usize;
        (self.covers(range) && !self.bytes.is_empty()).then(|| place(range.start)..place(range.end))
    }

    /// Where it has just spared `enough` requests, it is likely to pay for the bytes that come next.
    #[inline]
    fn move_to(&mut self, wanted: &Range<u64>, requests: u64, enough: u64, file: &InFile) -> Result<()> {
        let goes_on = self.spared >= enough
            && may_keep(file)
            && wanted.end > self.covered.end
            && wanted.start < self.covered.end.saturating_add(self.capacity);
        self.covered = wanted.start..self.dataset_len.min(wanted.start.saturating_add(self.capacity));
        self.spared = requests - 1;
        self.bytes.clear();
        if goes_on && self.covers(wanted) { self.fill(file) } else { Ok(()) }
    }

    #[inline]
    fn count(&mut self, requests: u64, file: &InFile) -> Result<()> {
        self.spared = self.spared.saturating_add(requests);
        if self.bytes.is_empty() && self.spared >= PATIENCE && may_keep(file) {
            self.fill(file)
        } else {
            Ok(())
        }
    }

    fn fill(&mut self, file: &InFile) -> Result<()> {
        let Range { start, end } = self.covered;
        file.read_onto(start, end - start, &mut self.bytes, Cause::UserData)
    }

    /// Gives the file what it lacks. Those writes were reported as done, so a failure must poison it.
    #[inline]
    pub fn write_back(&mut self, file: &InFile, cause: Cause) -> Result<()> {
        self.dirty.take().map_or(Ok(()), |dirty| file.write(dirty.start, self.held(&dirty), cause))
    }

    fn held(&self, dirty: &Range<u64>) -> &[u8] {
        &self.bytes[self.places_of(dirty).expect("a dirty buffer does not move")]
    }

    /// Lets `read` see `file` as it will be once the buffer is written back. A clean one is unlocked meanwhile.
    #[inline]
    pub fn reading<R>(buffer: MutexGuard<Self>, file: &InFile, read: impl FnOnce(&dyn Stored) -> R) -> R {
        if let Some(dirty) = &buffer.dirty {
            return read(&Patched { file, start: dirty.start, newer: buffer.held(dirty) });
        }
        drop(buffer);
        read(file)
    }
}

/// The file, with some bytes that it does not have yet.
struct Patched<'a> {
    file: &'a dyn Stored,
    start: u64,
    newer: &'a [u8],
}

impl Stored for Patched<'_> {
    fn read(&self, at: u64, buffer: &mut [MaybeUninit<u8>], cause: Cause) -> Result<()> {
        self.file.read(at, buffer, cause)?;
        let skipped = |len: usize, by: u64| by.min(len as u64) as usize;
        let (to, from) = (
            skipped(buffer.len(), self.start.saturating_sub(at)),
            skipped(self.newer.len(), at.saturating_sub(self.start)),
        );
        let len = (buffer.len() - to).min(self.newer.len() - from);
        buffer[to..][..len].write_copy_of_slice(&self.newer[from..][..len]);
        Ok(())
    }

    fn read_onto(&self, at: u64, len: u64, out: &mut Vec<u8>, cause: Cause) -> Result<()> {
        let len = limits::reserve(out, len)?;
        self.read(at, &mut out.spare_capacity_mut()[..len], cause)?;
        // SAFETY: `read` has initialised so many spare bytes.
        unsafe { out.set_len(out.len() + len) };
        Ok(())
    }

    fn write(&self, _: u64, _: &[u8], _: Cause) -> Result<()> {
        unreachable!("a write empties the buffer first")
    }
}
