//! Operations on one entry.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::State;
use super::table::Slot;
use crate::{Entry, Error, Event, Flags, Key, Result, Stats};

impl Slot {
    #[inline]
    pub(super) fn make_dirty(&mut self, dirty: &mut FxHashSet<u64>, stats: &mut Stats) {
        self.image = None;
        if !self.dirty {
            self.dirty = true;
            dirty.insert(self.key.address);
            stats.dirty.add(self.size);
        }
    }

    pub(super) fn make_clean(&mut self, dirty: &mut FxHashSet<u64>, stats: &mut Stats) {
        self.image = None;
        if self.dirty {
            self.dirty = false;
            dirty.remove(&self.key.address);
            stats.dirty.remove(self.size);
        }
    }

    fn check_unprotected(&self) -> Result<()> {
        if self.is_protected() { Err(Error::Protected(self.key.address)) } else { Ok(()) }
    }
}

impl State {
    pub fn insert(&mut self, key: Key, value: Arc<dyn Entry>, flags: Flags) -> Result<()> {
        let size = value.image_len();
        let result = self.add_new(key, value, flags, size);
        self.sinks.report(result.is_ok(), || Event::Insert { key, flags, size });
        result
    }

    fn add_new(&mut self, key: Key, value: Arc<dyn Entry>, flags: Flags, size: usize) -> Result<()> {
        if !(Flags::PIN | Flags::FLUSH_LAST | Flags::FLUSH_COLLECTIVELY).contains(flags) {
            return Err(Error::Flags(flags.bits()));
        }
        if self.table.peek(key.address).is_some() {
            return Err(Error::Occupied(key.address));
        }
        let mut slot = self.admit(key, value, size)?;
        slot.flush_last = flags.contains(Flags::FLUSH_LAST);
        slot.make_dirty(&mut self.dirty, &mut self.stats);
        self.stats.counters(slot.row).insertions += 1;
        if flags.contains(Flags::PIN) {
            slot.pins = 1;
            self.stats.pinned.add(size);
            self.stats.counters(slot.row).pinned_insertions += 1;
        }
        self.table.add(slot);
        Ok(())
    }

    pub fn pin(&mut self, address: u64) -> Result<()> {
        let slot = self.table.require(address)?;
        if slot.pins == 0 {
            self.stats.pinned.add(slot.size);
        }
        slot.pins += 1;
        let counters = self.stats.counters(slot.row);
        counters.pins += 1;
        counters.dirty_pins += u64::from(slot.dirty);
        Ok(())
    }

    pub fn unpin(&mut self, address: u64) -> Result<()> {
        let slot = self.table.require(address)?;
        slot.pins = slot.pins.checked_sub(1).ok_or(Error::NotPinned(address))?;
        if slot.pins == 0 {
            self.stats.pinned.remove(slot.size);
        }
        self.stats.counters(slot.row).unpins += 1;
        self.table.release(address, self.sizing.epoch);
        Ok(())
    }

    pub fn mark_dirty(&mut self, address: u64) -> Result<()> {
        self.table.require(address)?.make_dirty(&mut self.dirty, &mut self.stats);
        Ok(())
    }

    pub fn mark_clean(&mut self, address: u64) -> Result<()> {
        let slot = self.table.require(address)?;
        self.stats.counters(slot.row).clears += u64::from(slot.dirty);
        slot.make_clean(&mut self.dirty, &mut self.stats);
        Ok(())
    }

    pub fn measure(&mut self, address: u64) -> Result<()> {
        let size = self.table.require(address).and_then(|slot| {
            let size = slot.value.as_ref().ok_or(Error::Protected(address))?.image_len();
            slot.make_dirty(&mut self.dirty, &mut self.stats);
            Ok(size)
        });
        let size =
            size.inspect_err(|_| self.sinks.report(false, || Event::Resize { address, new_size: 0 }))?;
        self.set_size(address, size);
        self.make_space(0)
    }

    /// Changes the size of an entry that is dirty.
    pub(super) fn set_size(&mut self, address: u64, new_size: usize) {
        let Some(old_size) = self.table.peek(address).map(|slot| slot.size) else { return };
        self.flash_for_growth(new_size.saturating_sub(old_size));
        let Some(slot) = self.table.peek_mut(address) else { return };
        slot.size = new_size;
        self.stats.index.resize(old_size, new_size);
        self.stats.dirty.resize(old_size, new_size);
        if slot.pins > 0 {
            self.stats.pinned.resize(old_size, new_size);
        }
        if slot.is_protected() {
            self.stats.protected.resize(old_size, new_size);
        }
        let counters = self.stats.counters(slot.row);
        counters.size_increases += u64::from(new_size > old_size);
        counters.size_decreases += u64::from(new_size < old_size);
        counters.max_size = counters.max_size.max(new_size as u64);
        self.sinks.emit(|| Event::Resize { address, new_size });
    }

    pub fn move_entry(&mut self, from: Key, to: u64) -> Result<()> {
        let Key { address, kind, .. } = from;
        if self.table.peek(to).is_some() {
            return Err(Error::Occupied(to));
        }
        let slot = self.table.require(address)?;
        if slot.key.kind.id() != kind.id() {
            return Err(Error::WrongKind { address, wanted: kind.name(), found: slot.key.kind.name() });
        }
        slot.check_unprotected()?;
        let mut slot = self.table.take(address).ok_or(Error::Absent(address))?;
        slot.make_clean(&mut self.dirty, &mut self.stats);
        self.redirect_links(&slot, to);
        slot.key.address = to;
        slot.last_epoch = self.sizing.epoch;
        slot.make_dirty(&mut self.dirty, &mut self.stats);
        self.stats.counters(slot.row).moves += 1;
        self.table.add(slot);
        Ok(())
    }

    pub fn expunge(&mut self, address: u64) -> Result<bool> {
        let Some(slot) = self.table.peek(address) else { return Ok(false) };
        let (key, result) = (slot.key, slot.check_unprotected());
        if result.is_ok() {
            self.stats.counters(slot.row).removals += 1;
            self.discard(address);
        }
        self.sinks.report(result.is_ok(), || Event::Expunge { key });
        result.map(|()| true)
    }

    pub fn remove(&mut self, address: u64) -> Result<()> {
        let slot = self.table.require(address)?;
        slot.check_unprotected()?;
        if slot.dirty {
            return Err(Error::Dirty(address));
        }
        self.stats.counters(slot.row).removals += 1;
        self.discard(address);
        Ok(())
    }
}
