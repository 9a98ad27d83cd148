//! The commit: from the overlay to the file by way of a redo record. See `docs/crash-safety.md`.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use h5glass_vfd::{Cause, Flavor, Label};

use super::Store;
use super::device::Device;
use super::overlay::{Fresh, Held};
use crate::Result;
use crate::format::Structure;
use crate::format::redo::{self, Patch, Trailer};
use crate::format::superblock::{Status, Superblock};

/// An overlay larger than this is committed at the end of the current call.
const MAX_OVERLAY_LEN: usize = 32 << 20;

/// A commit leaves up to this much past the end of allocation, since truncating would double its time.
const MAX_SLACK: u64 = 256 << 10;

/// Changes this far apart in one structure become separate patches.
const PATCH_GAP: usize = 512;

pub(super) fn redo_label() -> Label {
    Label::new(Flavor::Default, None, Cause::Redo)
}

/// The ranges in which two images differ.
fn differences(old: &[u8], new: &[u8]) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for (block, (old, new)) in
        old.chunks(32).zip(new.chunks(32)).enumerate().filter(|(_, (old, new))| old != new)
    {
        let differs = |at: &usize| old[*at] != new[*at];
        let (first, last) = ((0..old.len()).find(differs), (0..old.len()).rfind(differs));
        let changed = block * 32 + first.unwrap_or(0)..block * 32 + last.unwrap_or(0) + 1;
        match ranges.last_mut() {
            Some(previous) if changed.start - previous.end < PATCH_GAP => previous.end = changed.end,
            _ => ranges.push(changed),
        }
    }
    ranges
}

impl Device {
    /// Writes patches in order. One with three images, the superblock's, brackets all the others.
    pub(super) fn apply(&self, patches: &[(Patch, Label)], syncs: bool) -> Result<()> {
        let opening = patches.iter().filter_map(|(patch, label)| match &patch.images[..] {
            [before, during, _] if during != before => Some((patch.address, &during[..], *label)),
            _ => None,
        });
        let others = patches
            .iter()
            .filter(|(patch, _)| !matches!(&patch.images[..], [_, during, after] if during == after));
        self.write_all_through(
            opening.chain(others.map(|(patch, label)| (patch.address, patch.committed(), *label))),
        )?;
        self.barrier(syncs)?;
        let trailer = self.physical_end.load(Relaxed) - Trailer::LEN as u64;
        self.write_through(trailer, &[0; Trailer::LEN], redo_label())
    }

    /// Makes all writes so far precede all later ones.
    pub(super) fn barrier(&self, syncs: bool) -> Result<()> {
        if syncs { self.guarded(|| self.driver.sync()) } else { Ok(()) }
    }

    fn set_physical_end(&self, end: u64) -> Result<()> {
        self.physical_end.store(end, Relaxed);
        self.guarded(|| self.driver.set_len(self.base + end))
    }
}

impl Store {
    pub fn overlay_is_large(&self) -> bool {
        self.device.overlay_len.load(Relaxed) > MAX_OVERLAY_LEN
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
                match self.peers() {
                    Some(peers) => self.commit_as_rank(peers)?,
                    None => self.flush_cache().and_then(|()| self.apply_overlay())?,
                }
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
        let high_end = end.max(uncommitted.fresh.from);
        let mut held: Vec<_> = uncommitted.overlay.take().into_iter().collect();
        held.sort_by_key(|(_, held)| held.height);
        let patches = self.patches(held, Superblock { end: high_end, ..superblock })?;
        if patches.is_empty() {
            if device.physical_end.load(Relaxed) < end {
                device.set_physical_end(end)?;
            }
            device.barrier(syncs)?;
        } else {
            let place = |len| high_end.max(device.physical_end.load(Relaxed).saturating_sub(len));
            let (start, record) = redo::encode(patches.iter().map(|(patch, _)| patch), place);
            if syncs && device.physical_end.load(Relaxed) < end {
                device.set_physical_end(end)?;
            }
            device.barrier(syncs)?;
            device.write_through(start, &record, redo_label())?;
            device.barrier(syncs)?;
            device.apply(&patches, syncs)?;
        }
        if device.physical_end.load(Relaxed) > end + MAX_SLACK {
            device.set_physical_end(end)?;
            device.barrier(syncs)?;
        }
        uncommitted.fresh = Fresh::from(end);
        device.holds_raw.store(false, Relaxed);
        device.overlay_len.store(0, Relaxed);
        Ok(())
    }

    /// Compares the overlay with the file. `meanwhile` is the superblock for the time of the commit.
    fn patches(&self, held: Vec<(u64, Held)>, mut meanwhile: Superblock) -> Result<Vec<(Patch, Label)>> {
        let mut patches = Vec::with_capacity(held.len());
        for (address, Held { bytes, label, .. }) in held {
            if label.flavor == Flavor::Draw {
                patches.push((Patch { address, images: vec![bytes] }, label));
                continue;
            }
            let mut old = vec![0; bytes.len()];
            let reading = Label::new(label.flavor, label.object, Cause::Redo);
            self.device.driver.read_at(self.base() + address, &mut old, reading)?;
            if address != 0 {
                patches.extend(differences(&old, &bytes).into_iter().map(|range| {
                    let images = vec![old[range.clone()].to_vec(), bytes[range.clone()].to_vec()];
                    (Patch { address: address + range.start as u64, images }, label)
                }));
            } else if old != bytes || !patches.is_empty() {
                meanwhile.status.set(Status::WRITE, meanwhile.version >= 3);
                let mut during = Vec::new();
                meanwhile.write_image(self.sizes, &mut during);
                patches.push((Patch { address, images: vec![old, during, bytes] }, label));
            }
        }
        Ok(patches)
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
        device.poison.get_or_init(|| invalid!("it is closed"));
        let (logs, driver) = (self.cache.close_sinks(), device.driver.close());
        result.and(driver.and(logs).map_err(Into::into))
    }
}
