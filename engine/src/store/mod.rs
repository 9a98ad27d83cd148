//! One open file: its driver, its cache, its space allocator, and the overlay that a commit applies.
//!
//! Locks are taken in this order: the gate, a dataset's lock, the structure lock, and then the
//! short-lived ones of the allocator, the cache and the overlay.

mod ahead;
mod apply;
mod clock;
mod commit;
mod device;
mod facts;
mod free_list;
mod gaps;
mod kind;
mod known_links;
mod last_written;
mod listings;
mod lock;
mod mark;
mod note;
mod open;
mod order;
mod overlay;
mod pending;
mod persist;
mod ranks;
mod recovery;
mod released;
mod roomy;
mod salvage;
mod scope;
mod series;
mod settings;
mod slack;
mod space;
mod unflushed;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use h5glass_cache::Cache;
use h5glass_vfd::{Cause, Driver, Flavor, Label, Members, Notice};
use parking_lot::Mutex;

pub(crate) use self::clock::seconds_since_1970;
use self::device::Device;
pub(crate) use self::free_list::FreeList;
pub(crate) use self::gaps::{Gap, Gaps};
pub(crate) use self::kind::Kind;
pub(crate) use self::listings::{BeforeChange, Named};
use self::lock::{Gate, GateHold, Hold, NestingLock};
pub(crate) use self::open::find_superblock;
pub(crate) use self::scope::{Mut, Overwrite, Ref, Scope};
pub(crate) use self::settings::Settings;
use self::space::Allocator;
pub(crate) use self::space::Placement;
use crate::format::shared_table::TableLocation;
use crate::format::superblock::{FanOuts, Superblock};
use crate::format::{Address, Bounds, Sizes};
use crate::{Result, limits};

pub(crate) struct Store {
    device: Arc<Device>,
    cache: Cache,
    allocator: Mutex<Allocator>,
    settings: Settings,
    sizes: Sizes,
    fan_outs: FanOuts,
    shared_table: Option<TableLocation>,
    writable: bool,
    /// Whether this open created the file.
    is_new: bool,
    /// Whether opening found a redo record.
    recovered: bool,
    roomy_collections: roomy::RoomyCollections,
    known_gaps: gaps::KnownGaps,
    known_links: known_links::KnownLinks,
    listings: listings::Listings,
    released: released::Released,
    /// Of groups, and of datasets.
    series: [series::Series; 2],
    swmr_write: AtomicBool,
    gate: Gate,
    /// Shared to read structures, and exclusive to change them.
    structure: NestingLock,
    /// Counts changes to structures and to the allocation.
    changes: AtomicU64,
    committed_changes: AtomicU64,
    pending: pending::Pending,
    last_written: last_written::LastWritten,
    slack: slack::Slack,
    unflushed: unflushed::Unflushed,
}

/// Poisons the file if it is dropped, which only a panic does.
struct PoisonOnPanic<'a>(&'a Device);

impl Drop for PoisonOnPanic<'_> {
    fn drop(&mut self) {
        self.0.poisoned_by(failure!(File, WriteError, "a thread panicked while it changed the file"));
    }
}

impl Store {
    pub fn of(&self, owner: Address) -> Scope<'_> {
        Scope { store: self, owner }
    }

    /// The scope of structures that belong to no object.
    pub fn global(&self) -> Scope<'_> {
        self.of(Address::NONE)
    }

    pub fn driver(&self) -> &Arc<dyn Driver> {
        &self.device.driver
    }

    /// There if the driver spreads the file over several.
    pub fn members(&self) -> Option<&dyn Members> {
        self.device.members()
    }

    #[inline]
    pub fn probe(&self) -> &h5glass_observe::Probe {
        &self.settings.probe
    }

    /// Tells the trace how the metadata cache has done so far.
    pub fn trace_cache(&self) {
        if self.probe().recorder().is_some() {
            let stats = self.cache.stats();
            self.probe().cache_counted(stats.total.hits, stats.total.misses, stats.capacity as u64);
        }
    }

    /// The size of the user block.
    pub fn base(&self) -> u64 {
        self.device.base
    }

    /// The end of allocation.
    pub fn end(&self) -> u64 {
        self.device.end.load(Relaxed)
    }

    pub fn bounds(&self) -> Bounds {
        self.settings.bounds
    }

    pub fn is_swmr_writer(&self) -> bool {
        self.swmr_write.load(Relaxed)
    }

    pub fn superblock(&self) -> Result<Ref<Superblock>> {
        self.global().get(Kind::Superblock, Address(0), ())
    }

    pub fn modify_superblock(&self) -> Result<Mut<'_, Superblock>> {
        self.global().modify(Kind::Superblock, Address(0), ())
    }

    /// Fails if the file is poisoned or closed.
    #[inline]
    pub fn check_usable(&self) -> Result<()> {
        self.device.check_poison()
    }

    /// Makes every later call fail, so that nothing more is committed.
    pub fn poison(&self, cause: crate::Error) -> crate::Error {
        self.device.poisoned_by(cause)
    }

    /// Whether this thread holds the structure lock, which other threads would then wait for.
    pub fn is_locked_here(&self) -> bool {
        self.structure.is_held_here()
    }

    /// Keeps the file's structure from changing.
    #[inline]
    pub fn read(&self) -> Result<Hold<'_>> {
        let hold = self.structure.shared();
        self.check_usable().map(|()| hold)
    }

    /// Changes the file's structure. If `change` fails after it has changed anything, the structure may
    /// be inconsistent, and the file is poisoned.
    #[inline]
    pub fn edit<R>(&self, change: impl FnOnce() -> Result<R>) -> Result<R> {
        let _hold =
            self.structure.exclusive().ok_or_else(|| invalid!("the file cannot change during a read"))?;
        self.check_writable()?;
        self.writers().check_may_edit()?;
        let before = self.changes.load(Relaxed);
        let result = self.poisoning_on_panic(change);
        result.map_err(|error| if self.changes.load(Relaxed) == before { error } else { self.poison(error) })
    }

    #[inline]
    pub fn poisoning_on_panic<R>(&self, change: impl FnOnce() -> R) -> R {
        let guard = PoisonOnPanic(&self.device);
        let result = change();
        std::mem::forget(guard);
        result
    }

    #[inline]
    pub fn check_writable(&self) -> Result<()> {
        if !self.writable {
            return Err(failure!(File, WriteError, "the file is open read-only (no write intent on file)")
                .of_kind(crate::ErrorKind::ReadOnly));
        }
        if self.is_inherited() {
            let error =
                failure!(File, WriteError, "this process was forked from the one that writes the file");
            return Err(error.of_kind(crate::ErrorKind::ReadOnly));
        }
        self.check_usable()
    }

    /// Whether this is a forked child's copy, which can only be read.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.device.is_inherited()
    }

    /// Overwrites the start of the user block. A failure poisons the file.
    pub fn write_user_block(&self, bytes: &[u8]) -> Result<()> {
        let label = Label::new(Flavor::Default, None, Cause::UserData);
        self.device.guarded(|| self.device.driver.write_at(0, bytes, label))
    }

    /// Keeps commits out until the call that is changing the file has ended.
    #[inline]
    pub fn enter(&self) -> Result<GateHold<'_>> {
        let hold = self.gate.shared();
        self.check_writable().map(|()| hold)
    }

    /// Waits for the calls that are changing the file, and keeps new ones out.
    pub fn drain(&self) -> Result<GateHold<'_>> {
        self.gate.exclusive().ok_or_else(|| invalid!("the file cannot be flushed from within a change to it"))
    }

    /// The same, unless this thread is inside a call to another file and would have to wait.
    pub fn drain_if_safe(&self) -> Option<GateHold<'_>> {
        self.gate.exclusive_if_safe()
    }

    /// A number that is the same for as long as all structures are. The caller holds the structure lock.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.changes.load(Relaxed)
    }

    #[inline]
    fn note_change(&self) {
        // Only the holder of the structure lock counts, so this need not be one atomic step.
        self.changes.store(self.changes.load(Relaxed) + 1, Relaxed);
    }

    pub fn allocate(&self, len: u64, flavor: Flavor) -> Result<Address> {
        if let Some(members) = self.members()
            && let Some(start) = members.allocate_aside(len, flavor)?
        {
            let start = start - self.base();
            self.note_change();
            self.device.uncommitted.write().fresh.add(start..start + len);
            return Ok(Address(start));
        }
        let mut allocator = self.allocator.lock();
        self.check_growth(&allocator, len)?;
        let (start, alone) =
            allocator.allocate(len, flavor.into(), self.device.physical_end.load(Relaxed))?;
        self.note_allocated(start, len, flavor, (allocator.end, alone));
        Ok(Address(start))
    }

    /// Lets a structure that the last commit lacks grow by `more` bytes, if it was the last to be allocated.
    pub fn grow_in_place(&self, address: Address, len: u64, more: u64, flavor: Flavor) -> Result<bool> {
        let (start, is_fresh) = (address.plus(len).0, self.is_fresh(address, len));
        let mut allocator = self.allocator.lock();
        self.check_growth(&allocator, more)?;
        let has_grown = is_fresh && allocator.allocate_at(start, more);
        if has_grown {
            self.note_allocated(start, more, flavor, (allocator.end, false));
        }
        Ok(has_grown)
    }

    /// `alone` says whether the end of allocation has moved to `end` for these bytes alone.
    #[inline]
    fn note_allocated(&self, start: u64, len: u64, flavor: Flavor, (end, alone): (u64, bool)) {
        if start + len <= self.end() {
            self.device.driver.notice(Notice::Reused { at: self.base() + start, len, flavor });
        }
        self.note_change();
        self.publish_end(end, if alone { flavor } else { Flavor::Default });
        if start < self.device.uncommitted.read().fresh.from {
            self.device.uncommitted.write().fresh.add(start..start + len);
        }
    }

    /// Frees a filtered chunk, and finds space for its new `len` bytes. One that grows at the end of the file leaves a gap
    /// behind its old bytes, so that it fits there again at the next commit, and the file holds two copies but never three.
    pub fn move_chunk(&self, address: Address, old_len: u64, len: u64) -> Result<Address> {
        if !self.is_fresh(address, old_len) && !self.is_swmr_writer() {
            self.pending.replaced_chunks_len.fetch_add(old_len, Relaxed);
        }
        self.free(address, old_len, Flavor::Draw)?;
        let wanted = if address.plus(old_len).0 == self.end() && len > old_len {
            len / 16 + 2 * (len - old_len)
        } else {
            0
        };
        let gap = self.allocator.lock().hold_back(wanted.min(len / 4));
        let moved = self.allocate(len, Flavor::Draw);
        if !gap.is_empty() {
            let mut allocator = self.allocator.lock();
            allocator.release(gap, Flavor::Draw.into())?;
            self.publish_end(allocator.end, Flavor::Draw);
        }
        moved
    }

    /// A file in memory is one buffer, which must have room for all that `len` more bytes may take.
    #[inline]
    fn check_growth(&self, allocator: &Allocator, len: u64) -> Result<()> {
        if self.settings.in_memory {
            limits::check_memory(allocator.furthest_end_after(len), 1)
        } else {
            Ok(())
        }
    }

    pub fn free(&self, address: Address, len: u64, flavor: Flavor) -> Result<()> {
        let range = self.device.bounded(address.0, len)?;
        self.note_change();
        // Another rank may be the next to write there.
        if self.writers().share_elements() {
            self.device.flush()?;
        }
        let mut uncommitted = self.device.uncommitted.write();
        uncommitted.overlay.discard(range.clone());
        let fresh = uncommitted.fresh.contains(&range);
        drop(uncommitted);
        if range.is_empty() || self.device.end_aside(range.start).is_some() {
            return Ok(());
        }
        let mut allocator = self.allocator.lock();
        if fresh {
            allocator.release(range, flavor.into())?;
            self.publish_end(allocator.end, flavor);
        } else if !self.is_swmr_writer() {
            // A SWMR reader may still be on its way to anything that was ever committed.
            allocator.release_later(range, flavor);
        }
        Ok(())
    }

    /// Whether the space was allocated since the last commit.
    pub fn is_fresh(&self, address: Address, len: u64) -> bool {
        self.device.is_fresh(&self.device.uncommitted.read(), &(address.0..address.plus(len).0))
    }

    /// Fails unless all of the range is inside the file.
    pub fn check_range(&self, address: Address, len: u64) -> Result<()> {
        self.device.bounded(address.0, len).map(drop)
    }

    fn publish_end(&self, end: u64, flavor: Flavor) {
        let (device, old) = (&self.device, self.end());
        device.end.store(end, Relaxed);
        if end > old {
            device.driver.notice(Notice::Allocated { at: device.base + old, len: end - old, flavor });
        } else if end < old {
            device.driver.notice(Notice::Freed { at: device.base + end, len: old - end, flavor });
        }
    }

    /// Counts all that the file holds past the end of allocation as allocated.
    pub fn allocate_to_physical_end(&self) -> Result<()> {
        let mut allocator = self.allocator.lock();
        self.check_growth(&allocator, 0)?;
        let page = allocator.page_len().unwrap_or(1);
        allocator.end = allocator.end.max(self.device.physical_end.load(Relaxed).next_multiple_of(page));
        self.note_change();
        self.publish_end(allocator.end, Flavor::Default);
        self.device.uncommitted.write().fresh.from = allocator.end;
        Ok(())
    }

    /// Fills `out` with the first of the allocated bytes.
    pub fn read_start(&self, out: &mut [std::mem::MaybeUninit<u8>]) -> Result<()> {
        self.device.read(0, out, Label::new(Flavor::Default, None, Cause::UserData))
    }

    /// Appends all allocated bytes to `out`.
    pub fn read_all_onto(&self, out: &mut Vec<u8>) -> Result<()> {
        self.device.read_onto(0, self.end(), out, Label::new(Flavor::Default, None, Cause::UserData))
    }

    /// Whether `address` is in space that was freed and not yet reused.
    pub fn is_free(&self, address: Address) -> bool {
        self.writable && self.allocator.lock().is_free(address.0)
    }

    pub fn free_bytes(&self) -> u64 {
        self.allocator.lock().free_bytes()
    }

    pub fn free_sections(&self) -> Vec<Range<u64>> {
        self.allocator.lock().sections()
    }
}
