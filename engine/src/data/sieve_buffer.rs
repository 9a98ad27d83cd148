//! A stretch of a contiguous dataset in memory, so that small transfers which keep close together need no request each.
//!
//! Only a file that this process has locked for writing has it. In any other, it could go out of date.

use std::mem::MaybeUninit;
use std::ops::Range;

use h5glass_vfd::Cause;
use parking_lot::MutexGuard;

use super::sieve::{InFile, MAX_GAP, Stored};
use crate::Result;

/// So many transfers must each be near the one before, until the buffer is filled.
const PATIENCE: u32 = 2;
/// The first filling. Each further one in a streak is twice as long, so that about half of what is read is used.
const FIRST_LEN: u64 = 8 << 10;

/// All its ranges are of the dataset's bytes.
#[derive(Default)]
pub(super) struct SieveBuffer {
    start: u64,
    bytes: Vec<u8>,
    /// What the file does not have yet.
    dirty: Option<Range<u64>>,
    /// What was last read or written past the buffer, or into it.
    last: Range<u64>,
    streak: u32,
}

/// What decides how much the buffer takes.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub capacity: u64,
    pub dataset_len: u64,
}

impl SieveBuffer {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub fn get(&self, range: &Range<u64>) -> Option<&[u8]> {
        self.bytes.get(self.places_of(range)?)
    }

    /// The bytes count as changed from now on.
    #[inline]
    pub fn get_mut(&mut self, range: &Range<u64>) -> Option<&mut [u8]> {
        let places = self.places_of(range)?;
        let (bytes, old) = (self.bytes.get_mut(places)?, self.dirty.as_ref().unwrap_or(range));
        self.dirty = Some(old.start.min(range.start)..old.end.max(range.end));
        Some(bytes)
    }

    #[inline]
    fn places_of(&self, range: &Range<u64>) -> Option<Range<usize>> {
        let start = usize::try_from(range.start.checked_sub(self.start)?).ok()?;
        Some(start..start.checked_add((range.end - range.start) as usize)?)
    }

    /// Notes a transfer that the buffer cannot serve, and moves it there if that is likely to pay. It stays while it is
    /// dirty, since a reader may not write.
    pub fn follow(&mut self, wanted: &Range<u64>, bounds: Bounds, file: &InFile) -> Result<()> {
        // Copying a longer one twice costs more than its own request.
        if wanted.end - wanted.start > bounds.capacity / 8 {
            return Ok(());
        }
        let (last, has_room_for_all) = (&self.last, bounds.dataset_len <= bounds.capacity);
        let gap = wanted.start.saturating_sub(last.end).max(last.start.saturating_sub(wanted.end));
        let is_near = !last.is_empty() && (gap <= MAX_GAP || has_room_for_all);
        let goes_back = wanted.start < last.start;
        (self.streak, self.last) = (if is_near { self.streak.saturating_add(1) } else { 0 }, wanted.clone());
        let Some(earlier) = self.streak.checked_sub(PATIENCE).filter(|_| self.dirty.is_none()) else {
            return Ok(());
        };

        let len = FIRST_LEN.max(2 * (wanted.end - wanted.start)).saturating_mul(1 << earlier.min(32));
        let len = len.min(bounds.capacity);
        self.last = match (has_room_for_all, goes_back) {
            (true, _) => 0..bounds.dataset_len,
            (_, true) => wanted.end.saturating_sub(len)..wanted.end,
            (_, false) => wanted.start..bounds.dataset_len.min(wanted.start + len),
        };
        self.start = self.last.start;
        self.bytes.clear();
        file.read_onto(self.start, self.last.end - self.start, &mut self.bytes, Cause::UserData)
    }

    /// Gives the file what it lacks. Those writes were reported as done, so a failure must poison it.
    pub fn write_back(&mut self, file: &InFile, cause: Cause) -> Result<()> {
        let Some(dirty) = self.dirty.take() else { return Ok(()) };
        let bytes = self.get(&dirty).expect("a dirty buffer does not move");
        file.write(dirty.start, bytes, cause)
    }

    /// Makes way for a write that goes straight to the file.
    #[inline]
    pub fn give_up(&mut self, file: &InFile) -> Result<()> {
        if !self.bytes.is_empty() {
            self.write_back(file, Cause::Eviction).map_err(|error| file.scope.poison(error))?;
            self.bytes.clear();
            self.streak = 0;
        }
        Ok(())
    }

    /// Lets `read` see `file` as it will be once the buffer is written back. A clean one is unlocked meanwhile.
    #[inline]
    pub fn reading<R>(buffer: MutexGuard<Self>, file: &InFile, read: impl FnOnce(&dyn Stored) -> R) -> R {
        if buffer.dirty.is_some() {
            return read(&Patched { file, buffer: &buffer });
        }
        drop(buffer);
        read(file)
    }

    /// Gives `bytes`, which the file has at `at`, the changes that it lacks.
    fn patch(&self, at: u64, bytes: &mut [MaybeUninit<u8>]) {
        let shared =
            self.dirty.as_ref().map(|dirty| dirty.start.max(at)..dirty.end.min(at + bytes.len() as u64));
        if let Some(shared) = shared.filter(|shared| !shared.is_empty()) {
            let newer = self.get(&shared).expect("a dirty buffer does not move");
            bytes[(shared.start - at) as usize..][..newer.len()].write_copy_of_slice(newer);
        }
    }
}

struct Patched<'a, 'b> {
    file: &'a InFile<'b>,
    buffer: &'a SieveBuffer,
}

impl Stored for Patched<'_, '_> {
    fn read(&self, at: u64, buffer: &mut [MaybeUninit<u8>], cause: Cause) -> Result<()> {
        self.file.read(at, buffer, cause).map(|()| self.buffer.patch(at, buffer))
    }

    fn read_onto(&self, at: u64, len: u64, out: &mut Vec<u8>, cause: Cause) -> Result<()> {
        let len = crate::limits::reserve(out, len)?;
        self.read(at, &mut out.spare_capacity_mut()[..len], cause)?;
        // SAFETY: `read` has initialised so many spare bytes.
        unsafe { out.set_len(out.len() + len) };
        Ok(())
    }

    fn write(&self, _: u64, _: &[u8], _: Cause) -> Result<()> {
        unreachable!("a write empties the buffer first")
    }
}
