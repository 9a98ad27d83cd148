//! The driver as the layers above see it: addresses count from the superblock, and reads see the overlay.

use std::borrow::Cow;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use h5glass_cache::{Backing, Key, Reason};
use h5glass_vfd::{
    Cause, Driver, Extent, Flavor, Label, Members, Prefetch, Process, ReadRequest, WriteRequest,
};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use smallvec::SmallVec;

use super::kind::{Content, Kind};
use super::overlay::{Fresh, Overlay};
use crate::format::trailer::Trailer;
use crate::limits::reserve;
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Uncommitted {
    pub overlay: Overlay,
    pub fresh: Fresh,
}

#[derive(Debug)]
pub(super) struct Device {
    /// The top of the file's stack of layers.
    pub driver: Arc<dyn Driver>,
    pub prefetch: Option<Arc<Prefetch>>,
    has_members: bool,
    /// About how many bytes a thread asks the driver for at once.
    pub batch_len: u64,
    /// Where the superblock is.
    pub base: u64,
    /// The end of allocation. Nothing past it may be read.
    pub end: AtomicU64,
    /// The file's length, less `base`.
    pub physical_end: AtomicU64,
    /// Whether another process is adding to the file.
    pub grows: bool,
    /// Whether another rank writes the metadata. This one then holds all its own until the commit.
    pub follows: bool,
    /// The process that opened the file, unless that is only in its memory, of which a child has a copy of its own.
    opener: Option<Process>,
    pub uncommitted: RwLock<Uncommitted>,
    /// Whether the overlay may hold raw data. While it does not, raw I/O takes no lock.
    pub holds_raw: AtomicBool,
    /// The overlay's size, where every call can look without a lock.
    pub overlay_len: AtomicUsize,
    pub poison: OnceLock<Cow<'static, Error>>,
    /// For a SWMR reader, the trailer of the redo record that the overlay holds, and where it ends.
    pub followed: Mutex<Option<(Trailer, u64)>>,
}

impl Device {
    pub fn new(driver: Arc<dyn Driver>, base: u64, len: u64, grows: bool) -> Self {
        let (len, storage) = (len.saturating_sub(base), driver.capabilities());
        let opener = (!storage.in_memory || storage.identity.is_some()).then(Process::current);
        let storage = driver.capabilities();
        Self {
            has_members: storage.members.is_some(),
            // A batch that is served in turn should stay in the processor's cache.
            batch_len: (256 << 10) * storage.concurrency.clamp(1, 128) as u64,
            driver,
            prefetch: None,
            base,
            end: len.into(),
            physical_end: len.into(),
            grows,
            follows: false,
            opener,
            uncommitted: RwLock::new(Uncommitted { overlay: Overlay::default(), fresh: Fresh::from(len) }),
            holds_raw: false.into(),
            overlay_len: 0.into(),
            poison: OnceLock::new(),
            followed: Mutex::default(),
        }
    }

    /// Whether this is a forked child's copy, which must leave the storage and its lock to the parent.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.opener.is_some_and(|opener| !opener.is_current())
    }

    /// The range of `len` bytes at `start`, if all of it is allocated.
    #[inline]
    pub fn bounded(&self, start: u64, len: u64) -> Result<Range<u64>> {
        match start.checked_add(len) {
            Some(end) if end <= self.end.load(Relaxed) => Ok(start..end),
            _ => self.past_the_end(start, len),
        }
    }

    #[cold]
    fn past_the_end(&self, start: u64, len: u64) -> Result<Range<u64>> {
        let end = self.end_near(start)?;
        match start.checked_add(len) {
            Some(last) if last <= end => Ok(start..last),
            _ if start == u64::MAX => Err(corrupt!("its address is undefined")),
            _ => Err(corrupt!("{len} bytes at {start:#x} run past the end of the file at {end:#x}")),
        }
    }

    /// The end of allocation in the file that holds `address`.
    pub fn end_near(&self, address: u64) -> Result<u64> {
        if let Some(end) = self.end_aside(address) {
            return Ok(end);
        }
        if self.grows {
            self.follow_growth()?;
        }
        Ok(self.end.load(Relaxed))
    }

    /// Counts all that another process has added to the file as allocated.
    pub fn follow_growth(&self) -> Result<()> {
        self.end.fetch_max(self.driver.len()?.saturating_sub(self.base), Relaxed);
        Ok(())
    }

    /// There if the driver spreads the file over several.
    #[inline]
    pub fn members(&self) -> Option<&dyn Members> {
        self.has_members.then(|| self.driver.capabilities().members)?
    }

    /// If `address` is in a side file of the driver, the end of that.
    pub fn end_aside(&self, address: u64) -> Option<u64> {
        let members = self.members().filter(|_| address >= self.end.load(Relaxed))?;
        members.end_aside(self.base.saturating_add(address)).map(|end| end.saturating_sub(self.base))
    }

    /// Whether the last commit refers to none of `range`.
    pub fn is_fresh(&self, uncommitted: &Uncommitted, range: &Range<u64>) -> bool {
        match self.end_aside(range.start) {
            Some(_) => uncommitted.fresh.was_added(range),
            None => uncommitted.fresh.contains(range),
        }
    }

    /// Returns the overlay if it may concern the read. That is held across the read, or a commit could move bytes
    /// from it to the file behind it.
    #[inline]
    fn overlay_for(&self, label: Label) -> Option<RwLockReadGuard<'_, Uncommitted>> {
        (label.flavor != Flavor::Draw || self.holds_raw.load(Relaxed)).then(|| self.uncommitted.read())
    }

    #[inline]
    fn request<'a>(
        &self,
        start: u64,
        buffer: &'a mut [MaybeUninit<u8>],
        label: Label,
    ) -> Result<ReadRequest<'a>> {
        self.bounded(start, buffer.len() as u64)?;
        Ok(ReadRequest::uninit(self.base + start, buffer, io_label(label)))
    }

    /// Fills each buffer from its address, in one batch.
    pub fn read_batch(&self, parts: &mut [(u64, &mut [MaybeUninit<u8>])], label: Label) -> Result<()> {
        let (uncommitted, mut batch) =
            (self.overlay_for(label), SmallVec::<[_; 4]>::with_capacity(parts.len()));
        for (start, buffer) in parts.iter_mut() {
            batch.push(self.request(*start, buffer, label)?);
        }
        self.driver.fill(&batch)?;
        drop(batch);
        let Some(uncommitted) = uncommitted else { return Ok(()) };
        for (start, buffer) in parts {
            // SAFETY: `fill` has initialised them all.
            uncommitted.overlay.patch(*start, unsafe { buffer.assume_init_mut() });
        }
        Ok(())
    }

    /// Fills `buffer`.
    pub fn read(&self, start: u64, buffer: &mut [MaybeUninit<u8>], label: Label) -> Result<()> {
        let uncommitted = self.overlay_for(label);
        self.driver.fill(&[self.request(start, buffer, label)?])?;
        if let Some(uncommitted) = uncommitted {
            // SAFETY: `fill` has initialised it.
            uncommitted.overlay.patch(start, unsafe { buffer.assume_init_mut() });
        }
        Ok(())
    }

    /// Appends `len` bytes to `out`.
    pub fn read_onto(&self, start: u64, len: u64, out: &mut Vec<u8>, label: Label) -> Result<()> {
        self.bounded(start, len)?;
        if let Some(prefetch) = &self.prefetch {
            super::ahead::stall_if_rehearsing(
                prefetch,
                Extent { at: self.base + start, len, label: io_label(label) },
            )?;
        }
        let len = reserve(out, len)?;
        self.read(start, &mut out.spare_capacity_mut()[..len], label)?;
        // SAFETY: `read` has initialised the first `len` spare bytes.
        unsafe { out.set_len(out.len() + len) };
        Ok(())
    }

    /// Writes now: after all earlier writes, and before all later ones. A failure poisons the file.
    pub fn write_through(&self, start: u64, bytes: &[u8], label: Label) -> Result<()> {
        self.write_all_through([(start, bytes, label)])
    }

    /// The same for several writes in turn, which reach the driver as one batch.
    pub fn write_all_through<'a>(
        &self,
        writes: impl IntoIterator<Item = (u64, &'a [u8], Label)>,
    ) -> Result<()> {
        let request =
            |(start, bytes, label)| WriteRequest::new(self.written_at(start, bytes), bytes, io_label(label));
        let batch = SmallVec::<[_; 8]>::from_iter(writes.into_iter().map(request));
        self.guarded(|| self.driver.write_batch(&batch))
    }

    /// Like `write_through`, for bytes that nothing refers to. If the storage is full, it gives up what it has added
    /// to the file, and returns that error inside `Ok`, unpoisoned.
    pub fn write_if_room(&self, start: u64, bytes: &[u8], label: Label) -> Result<Result<()>> {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        self.check_poison()?;
        match self.driver.write_batch(&[WriteRequest::new(self.base + start, bytes, label)]) {
            Err(error) if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) => {
                self.set_physical_end(self.physical_end.load(Relaxed))?;
                Ok(Err(Error::from(error).within("writing to the file")))
            }
            written => self.guarded(|| written).map(|()| _ = self.written_at(start, bytes)).map(Ok),
        }
    }

    /// Reads what the storage holds, whatever the overlay does and the end of allocation is.
    pub fn read_stored(&self, start: u64, bytes: &mut [u8], label: Label) -> Result<()> {
        Ok(self.driver.read_at(self.base + start, bytes, label)?)
    }

    /// Notes that the file is about to reach over `bytes`, and returns the driver's address for them.
    fn written_at(&self, start: u64, bytes: &[u8]) -> u64 {
        if self.end_aside(start).is_none() {
            self.physical_end.fetch_max(start + bytes.len() as u64, Relaxed);
        }
        self.base + start
    }

    /// Writes before the next commit does, and before any other access to the range.
    fn write_soon(&self, start: u64, bytes: &[u8], label: Label) -> Result<()> {
        let request = WriteRequest::unhurried(self.written_at(start, bytes), bytes, io_label(label));
        self.guarded(|| self.driver.write_batch(&[request]))
    }

    /// Makes all writes so far reach the storage.
    pub fn flush(&self) -> Result<()> {
        self.guarded(|| self.driver.flush())
    }

    /// Runs an operation that changes the file, unless it is poisoned, and poisons it on failure.
    pub fn guarded(&self, operation: impl FnOnce() -> io::Result<()>) -> Result<()> {
        self.check_poison()?;
        operation().map_err(|error| self.poisoned_by(Error::from(error).within("writing to the file")))
    }

    /// Writes now if the last commit does not refer to the range, and otherwise at the next commit.
    pub fn write_or_hold(&self, start: u64, bytes: &[u8], label: Label, content: Content) -> Result<()> {
        let range = self.bounded(start, bytes.len() as u64)?;
        let uncommitted = self.uncommitted.read();
        let at_once = self.is_fresh(&uncommitted, &range)
            && !uncommitted.overlay.meets(range)
            && (!self.follows || label.flavor == Flavor::Draw)
            && !self.is_inherited();
        drop(uncommitted);
        if at_once {
            return self.write_soon(start, bytes, label);
        }
        let mut uncommitted = self.uncommitted.write();
        self.holds_raw.fetch_or(label.flavor == Flavor::Draw, Relaxed);
        uncommitted.overlay.write(start, bytes, label, content);
        self.overlay_len.store(uncommitted.overlay.len(), Relaxed);
        Ok(())
    }

    /// Overwrites raw data now, unless the overlay holds some of the range.
    pub fn write_in_place(&self, start: u64, bytes: &[u8], label: Label) -> Result<()> {
        let range = self.bounded(start, bytes.len() as u64)?;
        if self.holds_raw.load(Relaxed) && self.uncommitted.read().overlay.meets(range) {
            return self.write_or_hold(start, bytes, label, Content::Elements);
        }
        self.write_soon(start, bytes, label)
    }

    #[inline]
    pub fn check_poison(&self) -> Result<()> {
        match self.poison.get() {
            Some(cause) => {
                Err(Error::clone(cause).within("the file stays as last committed and cannot be used"))
            }
            None => Ok(()),
        }
    }

    pub fn poisoned_by(&self, error: Error) -> Error {
        self.poison.get_or_init(|| Cow::Owned(error.clone()));
        error
    }
}

/// libhdf5 shows global heap I/O as raw data.
fn io_label(mut label: Label) -> Label {
    if label.flavor == Flavor::GHeap {
        label.flavor = Flavor::Draw;
    }
    label
}

impl Backing for Device {
    fn write_back(&self, key: Key, image: &[u8], reason: Reason) -> io::Result<()> {
        let kind = Kind::of_cache(key.kind);
        let cause = if reason == Reason::Eviction { Cause::Eviction } else { Cause::Flush };
        Ok(self.write_or_hold(
            key.address,
            image,
            Label::new(kind.flavor(), key.tag, cause),
            Content::Structure(kind),
        )?)
    }
}
