//! A stretch of a contiguous dataset in memory, so that small transfers which keep close together need no request each.
//!
//! Only a file that this process has locked for writing uses it. In any other, it could go out of date.

use std::mem::MaybeUninit;
use std::ops::Range;

use h5glass_vfd::Cause;
use parking_lot::MutexGuard;

use super::sieve::{InFile, MAX_GAP, Stored};
use crate::store::Overwrite;
use crate::{Result, limits};

/// So many transfers must each be near the one before, until the buffer is filled.
const PATIENCE: u32 = 2;
/// The first filling. Each further one in a streak is twice as long, so that about half of what is read is used.
const FIRST_LEN: u64 = 8 << 10;

/// All its ranges are of the dataset's bytes.
#[derive(Default)]
pub(super) struct SieveBuffer {
    dataset_len: u64,
    capacity: u64,
    start: u64,
    bytes: Vec<u8>,
    /// What the file does not have yet.
    dirty: Option<Range<u64>>,
    /// What the last transfer that missed has had, or has brought into the buffer.
    last: Range<u64>,
    streak: u32,
}

impl SieveBuffer {
    pub fn new(dataset_len: u64, capacity: u64) -> Self {
        Self { dataset_len, capacity, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The `wanted` bytes, if it has them or they are worth fetching with their neighbours.
    #[inline]
    pub fn lend(&mut self, wanted: &Range<u64>, file: &InFile) -> Result<Option<&[u8]>> {
        if self.places_of(wanted).is_none() {
            self.follow(wanted, file)?;
        }
        Ok(self.places_of(wanted).map(|places| &self.bytes[places]))
    }

    /// The same for bytes that the caller changes. After `None` it is empty, and the caller writes to the file.
    #[inline]
    pub fn lend_mut(&mut self, wanted: &Range<u64>, file: &InFile) -> Result<Option<&mut [u8]>> {
        if self.places_of(wanted).is_none() {
            self.write_back(file, Cause::Eviction).map_err(|error| file.scope.poison(error))?;
            self.bytes.clear();
            // Writes that follow one another are joined further down, with no read.
            if wanted.start == self.last.end {
                self.last = wanted.clone();
            } else {
                self.follow(wanted, file)?;
            }
        }
        let Some(places) = self.places_of(wanted) else { return Ok(None) };
        let old = self.dirty.as_ref().unwrap_or(wanted);
        self.dirty = Some(old.start.min(wanted.start)..old.end.max(wanted.end));
        Ok(Some(&mut self.bytes[places]))
    }

    #[inline]
    fn places_of(&self, range: &Range<u64>) -> Option<Range<usize>> {
        let start = range.start.checked_sub(self.start)?;
        (range.end - self.start <= self.bytes.len() as u64)
            .then(|| start as usize..(range.end - self.start) as usize)
    }

    /// Notes a transfer that has missed, and moves the buffer there if that is likely to pay. It stays while it is
    /// dirty, since a reader may not write.
    fn follow(&mut self, wanted: &Range<u64>, file: &InFile) -> Result<()> {
        let (last, wanted_len) =
            (std::mem::replace(&mut self.last, wanted.clone()), wanted.end - wanted.start);
        let gap = wanted.start.saturating_sub(last.end).max(last.start.saturating_sub(wanted.end));
        let has_room_for_all = self.dataset_len <= self.capacity;
        // Addresses change only together with what they point to.
        let goes_on = file.overwrite == Overwrite::InPlace
            && !last.is_empty()
            && (has_room_for_all || gap <= MAX_GAP && wanted_len <= self.capacity / 4);
        self.streak = if goes_on { self.streak.saturating_add(1) } else { 0 };
        let Some(earlier) = self.streak.checked_sub(PATIENCE).filter(|_| self.dirty.is_none()) else {
            return Ok(());
        };

        let len = FIRST_LEN.max(2 * wanted_len).saturating_mul(1 << earlier.min(32)).min(self.capacity);
        self.last = match (has_room_for_all, wanted.start < last.start && wanted.end < last.end) {
            (true, _) => 0..self.dataset_len,
            (_, true) => wanted.end.saturating_sub(len)..wanted.end,
            (_, false) => wanted.start..self.dataset_len.min(wanted.start + len),
        };
        self.start = self.last.start;
        self.bytes.clear();
        file.read_onto(self.start, self.last.end - self.start, &mut self.bytes, Cause::UserData)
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
