//! The commit: from the overlay to the file by way of a redo record. See `docs/crash-safety.md`.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use h5glass_vfd::{Cause, Flavor, Label};

use super::Store;
use super::apply::{REDO, Superblocks};
use super::device::{Device, Uncommitted};
use super::kind::Content;
use super::mark::Mark;
use super::order::{self, Change, Sequence};
use super::overlay::{Fresh, Held};
use crate::Result;
use crate::format::redo::Record;
use crate::format::superblock::{Status, Superblock};
use crate::format::{Address, Structure};

/// An overlay larger than this is committed at the end of the current call.
const MAX_OVERLAY_LEN: usize = 32 << 20;
/// So are more rewritten chunks and heap objects than this, or an update of all would double the file.
const MAX_REPLACED_LEN: u64 = 32 << 20;

/// More appended elements than this go ahead of the record, which would double the cost of writing them.
const MAX_RECORDED_APPENDS: usize = 64 << 10;

const SUPERBLOCK: Label = Label::new(Flavor::Super, None, Cause::Flush);

impl Device {
    /// Makes all writes so far precede all later ones.
    pub(super) fn barrier(&self, syncs: bool) -> Result<()> {
        if syncs { self.guarded(|| self.driver.sync()) } else { Ok(()) }
    }

    pub(super) fn set_physical_end(&self, end: u64) -> Result<()> {
        self.physical_end.store(end, Relaxed);
        self.guarded(|| self.driver.set_len(self.base + end))
    }

    pub(super) fn reach(&self, end: u64) -> Result<()> {
        if self.physical_end.load(Relaxed) < end { self.set_physical_end(end) } else { Ok(()) }
    }
}

impl Store {
    /// Whether much memory, or much space of what was rewritten, waits for a commit.
    #[inline]
    pub fn is_commit_due(&self) -> bool {
        self.device.overlay_len.load(Relaxed) > MAX_OVERLAY_LEN
            || self.pending.replaced_len() > MAX_REPLACED_LEN
    }

    /// Whether any structure has changed since the file was opened.
    pub fn was_changed(&self) -> bool {
        self.changes.load(Relaxed) > 0
    }

    /// Whether any structure has changed since the last commit.
    pub fn has_changes(&self) -> bool {
        self.changes.load(Relaxed) != self.committed_changes.load(Relaxed)
    }

    /// Makes the file's present state the one that a crash leaves. The caller has [drained](Self::drain) it.
    pub fn commit(&self) -> Result<()> {
        let _phase = self.global().phase(h5glass_observe::Phase::Commit);
        self.trace_cache();
        self.edit(|| {
            if self.has_changes() || self.device.holds_raw.load(Relaxed) {
                self.note_change();
                self.commit_changes()?;
                self.committed_changes.store(self.changes.load(Relaxed), Relaxed);
            } else {
                self.device.barrier(self.settings.syncs)?;
            }
            self.device.flush()
        })
    }

    /// Frees what waited for this commit, and returns the end of allocation. A commit must follow.
    pub fn settle_space(&self) -> Result<u64> {
        let mut allocator = self.allocator.lock();
        self.pending.note_vacant(allocator.free.longest());
        allocator.settle()?;
        self.publish_end(allocator.end, Flavor::Default);
        Ok(allocator.end)
    }

    /// Completes the overlay, the new superblock included.
    pub(super) fn flush_cache(&self) -> Result<()> {
        let end = self.settle_space()?;
        let status = if self.is_swmr_writer() { Status::all() } else { Status::empty() };
        let superblock =
            Superblock { end, status, base: self.base(), ..Superblock::clone(&*self.superblock()?) };
        *self.modify_superblock()? = superblock;
        Ok(self.cache.flush()?)
    }

    pub(super) fn apply_overlay(&self) -> Result<()> {
        let (device, syncs, end) = (&*self.device, self.settings.syncs, self.end());
        let superblock = Superblock::clone(&*self.superblock()?);
        // Held to the end, so that readers of raw data see the overlay until the file has its bytes.
        let mut uncommitted = device.uncommitted.write();
        let mut changes = self.changes_in(&mut uncommitted)?;
        // A new file has no commit to protect, and its superblock is written already.
        let last = changes.pop_if(|change| change.address == 0);
        match last.as_ref().and_then(|change| change.old.as_ref()) {
            Some(found) => self.overwrite(&changes, found, superblock, uncommitted.fresh.from)?,
            None => device.reach(end).and_then(|()| device.barrier(syncs))?,
        }
        // Without a lock, `recover` or `h5clear` may change the superblock.
        let is_locked = self.settings.keeps_elements && !self.is_swmr_writer();
        self.last_written.replace(last.into_iter().chain(changes).take_while(|_| is_locked));
        if self.slack.cuts(end..device.physical_end.load(Relaxed)) {
            device.set_physical_end(end)?;
            device.barrier(syncs)?;
        }
        self.start_next_commit(&mut uncommitted);
        Ok(())
    }

    pub(super) fn start_next_commit(&self, uncommitted: &mut Uncommitted) {
        *uncommitted = Uncommitted { overlay: Default::default(), fresh: Fresh::from(self.end()) };
        self.device.holds_raw.store(false, Relaxed);
        self.device.overlay_len.store(0, Relaxed);
        self.pending.clear();
    }

    /// Empties the overlay, and compares it with the file. The superblock comes last, changed or not.
    fn changes_in(&self, uncommitted: &mut Uncommitted) -> Result<Vec<Change>> {
        let held = uncommitted.overlay.take();
        let appends = held.values().filter(|held| held.content == Content::Appended);
        // After a shrink, what is appended may lie where the last commit has elements.
        let appends_go_ahead = appends.map(|held| held.bytes.len()).sum::<usize>() > MAX_RECORDED_APPENDS
            && !self.pending.is_tied();
        let (mut changes, mut superblock) = (Vec::with_capacity(held.len()), None);
        for (address, Held { bytes, label, content }) in held {
            if content == Content::Appended && appends_go_ahead {
                self.device.write_through(address, &bytes, label)?;
                continue;
            }
            let is_structure = label.flavor != Flavor::Draw;
            let old = is_structure.then(|| self.stored_image(address, bytes.len(), label)).transpose()?;
            let change = Change { address, old, new: bytes, label, content };
            if address == 0 {
                superblock = Some(change);
            } else if change.old.as_ref() != Some(&change.new) {
                changes.push(change);
            }
        }
        order::sort(&mut changes, |header| self.pending.committed_shape(Address(header)).is_some());
        changes.extend(superblock);
        Ok(changes)
    }

    fn stored_image(&self, address: u64, len: usize, label: Label) -> Result<Vec<u8>> {
        if let Some(image) = self.last_written.take(address, len) {
            return Ok(image);
        }
        let (mut image, label) = (vec![0; len], Label::new(label.flavor, label.object, Cause::Redo));
        self.device.read_stored(address, &mut image, label).map(|()| image)
    }

    /// Replaces the last commit, whose superblock is `found` and which ends at `old_end`.
    fn overwrite(
        &self,
        changes: &[Change],
        found: &[u8],
        superblock: Superblock,
        old_end: u64,
    ) -> Result<()> {
        let (device, syncs, end) = (&*self.device, self.settings.syncs, superblock.end);
        let image = |end, status| {
            let mut image = Vec::new();
            Superblock { end, status, ..superblock.clone() }.write_image(self.sizes, &mut image);
            image
        };
        let after = image(end, superblock.status);
        if changes.is_empty() && found == after {
            return device.reach(end).and_then(|()| device.barrier(syncs));
        }
        // A disk that loses power keeps no order, and no page whole.
        let page = device.driver.capabilities().atomic_page.filter(|_| !syncs);
        let page_of = |at: u64| page.map(|page| (self.base() + at) / page);
        let is_whole = |range: Range<u64>| page_of(range.start) == page_of(range.end - 1);
        let mut sequence = Sequence::of(changes, self.pending.is_tied(), is_whole);
        if page.is_none() || found != image(old_end, superblock.status) {
            sequence.mark_all();
        }
        // A SWMR writer's flag keeps all out but its readers, which the order is enough for.
        let has_readers = self.is_swmr_writer() || super::recovery::shows_swmr_writer(found);
        let high_end = end.max(old_end);
        let mut during = image(high_end, if has_readers { Status::all() } else { superblock.status });
        let mut record_end = None;
        if sequence.is_atomic || syncs {
            device.reach(end)?;
        }
        if !sequence.is_atomic {
            let record_with = |during: &[u8]| record_of(changes, &[found, during, &after]);
            let marked = if has_readers { during.clone() } else { Mark::RecordAtEnd.on(&during) };
            let mut record = record_with(&marked);
            let start = high_end.max(device.physical_end.load(Relaxed).saturating_sub(record.len()));
            device.barrier(syncs)?;
            (record_end, during) =
                match record.placed_at(start, |bytes| device.write_if_room(start, bytes, REDO))? {
                    Ok(()) => (Some(start + record.len()), marked),
                    Err(no_room) if has_readers => return Err(no_room),
                    Err(no_room) => {
                        let marked = Mark::RecordInside.on(&during);
                        sequence.mark_all();
                        (Some(self.record_inside(record_with(&marked), no_room)?), marked)
                    }
                };
            device.barrier(syncs)?;
        }
        let superblocks =
            Superblocks { found: Some(found), during: &during, after: &after, label: SUPERBLOCK };
        let marked = if has_readers { Some(0..sequence.writes.len()) } else { sequence.marked };
        device.apply(superblocks, &sequence.writes, marked, syncs)?;
        record_end.map_or(Ok(()), |end| device.erase_trailer(end))
    }

    /// Writes a record for which the file cannot grow into space that it has, and returns where it ends.
    fn record_inside(&self, mut record: Record, no_room: crate::Error) -> Result<u64> {
        let (device, len) = (&*self.device, record.len());
        let (start, deleted) = self.pending.spare_space(len).ok_or(no_room)?;
        device.reach(self.end())?;
        // The last commit still leads to these datasets. After a crash they must fail to open, not show the record.
        deleted.into_iter().try_for_each(|header| device.write_through(header.0, &[0], REDO))?;
        device.barrier(self.settings.syncs)?;
        record.placed_at(start, |bytes| device.write_through(start, bytes, REDO)).map(|()| start + len)
    }

    /// Marks the file as having a SWMR writer, or no longer, from the next commit on.
    pub fn set_swmr_writer(&self, writing: bool) {
        self.swmr_write.store(writing, Relaxed);
        self.note_change();
    }

    /// Cuts off what lies past the last commit, if this store wrote any, and closes the driver and logs.
    pub fn shut(&self) -> Result<()> {
        let _hold = self.structure.exclusive();
        let device = &self.device;
        let mut result = Ok(());
        if self.writable && (self.was_changed() || self.recovered) && device.poison.get().is_none() {
            if device.physical_end.load(Relaxed) != self.end() {
                result = device.set_physical_end(self.end());
            }
            result = result.and_then(|()| device.barrier(self.settings.syncs));
        }
        // Making the error anew would take a thirtieth of a small file's open and close.
        static CLOSED: std::sync::LazyLock<crate::Error> =
            std::sync::LazyLock::new(|| invalid!("it is closed"));
        device.poison.get_or_init(|| std::borrow::Cow::Borrowed(&CLOSED));
        let (logs, driver) = (self.cache.close_sinks(), device.driver.close());
        result.and(driver.and(logs).map_err(Into::into))
    }
}

fn record_of(changes: &[Change], superblocks: &[&[u8]; 3]) -> Record {
    let mut record = Record::default();
    for change in changes {
        for range in change.differences() {
            let (address, new) = (change.address + range.start as u64, &change.new[range.clone()]);
            match &change.old {
                Some(old) => record.add(address, &[&old[range], new]),
                None => record.add(address, &[new]),
            }
        }
    }
    record.add(0, superblocks);
    record
}
