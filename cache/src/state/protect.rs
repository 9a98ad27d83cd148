//! Taking entries into use and giving them back.

use std::any::TypeId;
use std::sync::Arc;

use super::State;
use super::table::Slot;
use crate::sink::Sinks;
use crate::{Entry, Error, Event, Flags, Key, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    /// A protect for reading that ends at once.
    Snapshot,
    Read,
    Write,
}

impl Use {
    fn flags(self) -> Flags {
        if self == Self::Write { Flags::empty() } else { Flags::READ_ONLY }
    }
}

impl State {
    /// Protects an entry. `None` if it is absent or cannot be had, which the next method tells apart.
    #[inline(always)]
    pub fn protect(
        &mut self,
        (address, kind): (u64, u8),
        type_id: TypeId,
        usage: Use,
        is_hit: bool,
    ) -> Option<Arc<dyn Entry>> {
        let slot = self.table.touch(address).filter(|slot| slot.holds(kind, type_id))?;
        let value = match usage {
            Use::Snapshot | Use::Read => slot.value.clone(),
            Use::Write => slot.value.take_if(|_| slot.readers == 0),
        }?;

        if usage != Use::Snapshot && slot.readers == 0 {
            self.stats.protected.add(slot.size);
        }
        let counters = self.stats.counters(slot.row);
        if usage == Use::Write {
            counters.write_protects += 1;
        } else {
            counters.read_protects += 1;
            counters.max_readers = counters.max_readers.max(u64::from(slot.readers) + 1);
        }
        slot.readers += u32::from(usage == Use::Read);
        slot.last_epoch = self.sizing.epoch;
        slot.accesses += 1;
        counters.max_accesses = counters.max_accesses.max(slot.accesses);
        counters.hits += u64::from(is_hit);

        if self.sinks.are_listening() {
            report_protect(&mut self.sinks, slot.key, slot.size, usage, is_hit);
        }
        if self.sizing.count_access(is_hit) {
            self.end_epoch();
        }
        Some(value)
    }

    pub fn protect_write(&mut self, entry: (u64, u8), type_id: &TypeId) -> Option<Arc<dyn Entry>> {
        self.protect(entry, *type_id, Use::Write, true)
    }

    /// Protects an entry if it is in the cache, and counts a miss if not.
    pub fn protect_or_miss(
        &mut self,
        key: &Key,
        type_id: TypeId,
        usage: Use,
    ) -> Result<Option<Arc<dyn Entry>>> {
        if self.table.peek(key.address).is_some() {
            return self.protect_present(key, type_id, usage, true).map(Some);
        }
        let row = self.stats.row_of(key.kind);
        self.stats.counters(row).misses += 1;
        self.sinks.emit(|| Event::Miss { key: *key });
        Ok(None)
    }

    /// Finishes a protect that missed. If the entry has arrived meanwhile, that one counts.
    pub fn protect_loaded(
        &mut self,
        key: &Key,
        value: Arc<dyn Entry>,
        type_id: TypeId,
        usage: Use,
    ) -> Result<Arc<dyn Entry>> {
        if self.table.peek(key.address).is_none() {
            let size = value.image_len();
            let is_wanted = self.scans.as_mut().is_none_or(|scans| scans.loaded(key.address, size));
            if !is_wanted && usage == Use::Snapshot && self.stats.index.bytes + size > self.sizing.capacity {
                self.pass_by(key, size);
                return Ok(value);
            }
            let slot = self.admit(*key, value, size).inspect_err(|_| self.protect_failed(key, usage))?;
            self.table.add(slot);
            self.sinks.emit(|| Event::Load { key: *key, size });
        }
        self.protect_present(key, type_id, usage, false)
    }

    /// Counts an entry as loaded, read and evicted, without ever holding it.
    fn pass_by(&mut self, key: &Key, size: usize) {
        self.scans.iter_mut().for_each(|scans| scans.evicted(key.address));
        let row = self.stats.row_of(key.kind);
        let counters = self.stats.counters(row);
        counters.read_protects += 1;
        counters.evictions += 1;
        if self.sinks.are_listening() {
            self.sinks.emit(|| Event::Load { key: *key, size });
            report_protect(&mut self.sinks, *key, size, Use::Snapshot, false);
            self.sinks.emit(|| Event::EvictEntry { key: *key, size });
        }
        self.sizing.is_full = true;
        if self.sizing.count_access(false) {
            self.end_epoch();
        }
    }

    fn protect_present(
        &mut self,
        key: &Key,
        type_id: TypeId,
        usage: Use,
        is_hit: bool,
    ) -> Result<Arc<dyn Entry>> {
        self.protect((key.address, key.kind.id()), type_id, usage, is_hit)
            .ok_or_else(|| self.refusal(key, type_id, usage))
    }

    #[cold]
    fn refusal(&mut self, key: &Key, type_id: TypeId, usage: Use) -> Error {
        self.protect_failed(key, usage);
        let (address, wanted) = (key.address, key.kind);
        match self.table.peek(address) {
            Some(slot) if slot.holds(wanted.id(), type_id) => Error::Protected(address),
            Some(slot) => Error::WrongKind { address, wanted: wanted.name(), found: slot.key.kind.name() },
            None => Error::Absent(address),
        }
    }

    #[cold]
    pub fn protect_failed(&mut self, key: &Key, usage: Use) {
        self.sinks.report(false, || Event::Protect { key: *key, flags: usage.flags(), size: 0 });
    }

    pub fn unprotect_read(&mut self, address: u64) {
        let Some(slot) = self.table.peek_mut(address) else { return };
        slot.readers -= 1;
        if slot.readers == 0 {
            self.stats.protected.remove(slot.size);
        }
        self.sinks.emit(|| Event::Unprotect { key: slot.key, flags: Flags::empty() });
        self.table.release(address, self.sizing.epoch);
    }

    /// `size` is that of `value`, if that was changed.
    pub fn unprotect_write(
        &mut self,
        address: u64,
        value: Arc<dyn Entry>,
        flags: Flags,
        size: Option<usize>,
    ) {
        let Some(slot) = self.table.peek_mut(address) else { return };
        slot.value = Some(value);
        self.stats.protected.remove(slot.size);
        if flags == Flags::DIRTIED {
            slot.make_dirty(&mut self.dirty, &mut self.stats);
        }
        let size = size.unwrap_or(slot.size);
        if size != slot.size || flags.contains(Flags::DELETED) || self.sinks.are_listening() {
            return self.finish_unprotect(address, flags, size);
        }
        self.table.release(address, self.sizing.epoch);
    }

    fn finish_unprotect(&mut self, address: u64, flags: Flags, size: usize) {
        let Some(&Slot { key, row, size: old_size, .. }) = self.table.peek(address) else { return };
        if flags.contains(Flags::DELETED) {
            self.stats.counters(row).removals += 1;
            self.discard(address);
        }
        if size != old_size {
            self.set_size(address, size);
        }
        self.sinks.emit(|| Event::Unprotect { key, flags });
        self.table.release(address, self.sizing.epoch);
        if size > old_size && !std::thread::panicking() {
            // An entry that fails to be written stays dirty, so the next flush reports it.
            let _ = self.make_space(0);
        }
    }
}

#[cold]
fn report_protect(sinks: &mut Sinks, key: Key, size: usize, usage: Use, is_hit: bool) {
    if is_hit {
        sinks.emit(|| Event::Hit { key });
    }
    sinks.emit(|| Event::Protect { key, flags: usage.flags(), size });
    if usage == Use::Snapshot {
        sinks.emit(|| Event::Unprotect { key, flags: Flags::empty() });
    }
}
