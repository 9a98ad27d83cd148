//! Evicting entries.

use rustc_hash::FxHashSet;

use super::State;
use crate::{Error, Event, Key, Reason, Result};

impl State {
    /// Evicts until `incoming` more bytes fit, and writes until enough of the cache is clean.
    #[inline]
    pub(super) fn make_space(&mut self, incoming: usize) -> Result<()> {
        let capacity = self.sizing.capacity;
        let held = self.stats.index.bytes.saturating_add(incoming);
        self.sizing.is_full |= held >= capacity;
        let is_fine = held <= capacity && self.stats.dirty.bytes <= capacity - self.sizing.min_clean;
        if is_fine || !self.sizing.config.evictions_enabled {
            return Ok(());
        }
        self.stats.make_space_calls += 1;
        while self.stats.index.bytes.saturating_add(incoming) > capacity {
            let Some(address) = self.oldest_evictable() else { break };
            self.evict_entry(address)?;
        }
        if self.stats.dirty.bytes > capacity - self.sizing.min_clean {
            self.clean_oldest()?;
        }
        Ok(())
    }

    pub(super) fn oldest_evictable(&mut self) -> Option<u64> {
        loop {
            let slot = self.table.oldest()?;
            self.stats.entries_scanned += 1;
            if !slot.must_stay() {
                return Some(slot.key.address);
            }
            self.stats.entries_skipped += 1;
            self.table.park(slot.key.address);
        }
    }

    /// Evicts an entry that does not have to stay, and so has no children to write first.
    pub(super) fn evict_entry(&mut self, address: u64) -> Result<()> {
        self.write(address, Reason::Eviction)?;
        if let Some(slot) = self.discard(address) {
            self.stats.counters(slot.row).evictions += 1;
            self.scans.iter_mut().for_each(|scans| scans.evicted(address));
            self.sinks.emit(|| Event::EvictEntry { key: slot.key, size: slot.size });
        }
        Ok(())
    }

    /// Cleans twice the minimum, so that the search for dirty entries is not repeated at every arrival.
    fn clean_oldest(&mut self) -> Result<()> {
        let allowed = self.sizing.capacity.saturating_sub(2 * self.sizing.min_clean);
        let mut remaining = self.stats.dirty.bytes;
        let mut chosen = Vec::new();
        for slot in self.table.iter().filter(|slot| slot.dirty && slot.value.is_some()) {
            chosen.push(slot.key.address);
            remaining -= slot.size;
            if remaining <= allowed {
                break;
            }
        }
        let mut visited = FxHashSet::default();
        for address in chosen {
            match self.write_after_children(address, Reason::Eviction, &mut visited) {
                Err(Error::Protected(_)) => visited.clear(),
                result => result?,
            }
        }
        Ok(())
    }

    pub fn evict_where(&mut self, is_chosen: impl Fn(&Key) -> bool) -> Result<()> {
        let mut pending: Vec<_> =
            self.table.iter().filter(|slot| is_chosen(&slot.key)).map(|slot| slot.key.address).collect();
        pending.sort_unstable_by(|a, b| b.cmp(a));
        while let Some(address) = pending.pop() {
            if let Some(slot) =
                self.table.peek(address).filter(|slot| is_chosen(&slot.key) && !slot.must_stay())
            {
                // Its parents may be free to go once it has.
                pending.extend(slot.parents());
                self.evict_entry(address)?;
            }
        }
        Ok(())
    }
}
