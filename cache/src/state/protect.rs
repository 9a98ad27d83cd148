//! Taking entries into use and giving them back.

use std::any::TypeId;
use std::sync::Arc;

use super::State;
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
    /// Protects an entry if it is in the cache, and counts a miss if not.
    pub fn protect_cached(
        &mut self,
        key: &Key,
        type_id: TypeId,
        usage: Use,
    ) -> Result<Option<Arc<dyn Entry>>> {
        let value = self.protect(key, type_id, usage, true)?;
        if value.is_none() {
            let row = self.stats.row_of(key.kind);
            self.stats.counters(row).misses += 1;
            self.sinks.emit(|| Event::Miss { key: *key });
        }
        Ok(value)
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
            let slot = self.admit(*key, value, size).inspect_err(|_| self.protect_failed(key, usage))?;
            self.table.add(slot);
            self.sinks.emit(|| Event::Load { key: *key, size });
        }
        self.protect(key, type_id, usage, false)?.ok_or(Error::Absent(key.address))
    }

    #[cold]
    pub fn protect_failed(&mut self, key: &Key, usage: Use) {
        self.sinks.report(false, || Event::Protect { key: *key, flags: usage.flags(), size: 0 });
    }

    #[inline(always)]
    fn protect(
        &mut self,
        key: &Key,
        type_id: TypeId,
        usage: Use,
        is_hit: bool,
    ) -> Result<Option<Arc<dyn Entry>>> {
        let Some(slot) = self.table.touch(key.address) else { return Ok(None) };
        if slot.type_id != type_id || slot.key.kind.id() != key.kind.id() {
            let found = slot.key.kind.name();
            self.protect_failed(key, usage);
            return Err(Error::WrongKind { address: key.address, wanted: key.kind.name(), found });
        }
        let value = match usage {
            Use::Snapshot | Use::Read => slot.value.clone(),
            Use::Write => slot.value.take_if(|_| slot.readers == 0),
        };
        if value.is_none() {
            self.protect_failed(key, usage);
            return Err(Error::Protected(key.address));
        }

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

        if is_hit {
            self.sinks.emit(|| Event::Hit { key: slot.key });
        }
        self.sinks.emit(|| Event::Protect { key: slot.key, flags: usage.flags(), size: slot.size });
        if usage == Use::Snapshot {
            self.sinks.emit(|| Event::Unprotect { key: slot.key, flags: Flags::empty() });
        }
        if self.sizing.count_access(is_hit) {
            self.end_epoch();
        }
        Ok(value)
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

    pub fn unprotect_write(&mut self, address: u64, value: Arc<dyn Entry>, flags: Flags) {
        let Some(slot) = self.table.peek_mut(address) else { return };
        let (key, old_size) = (slot.key, slot.size);
        let size = if flags == Flags::DIRTIED { value.image_len() } else { old_size };
        slot.value = Some(value);
        self.stats.protected.remove(old_size);
        if flags.contains(Flags::DELETED) {
            self.stats.counters(slot.row).removals += 1;
            self.discard(address);
        } else if flags.contains(Flags::DIRTIED) {
            slot.make_dirty(&mut self.dirty, &mut self.stats);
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
