//! Everything behind the cache's lock.

mod change;
mod dependency;
mod protect;
mod scans;
mod sizing;
mod space;
mod table;
mod write;

use std::any::Any;
use std::io;
use std::sync::Arc;

use rustc_hash::FxHashSet;

pub(crate) use self::protect::Use;
use self::scans::Scans;
use self::sizing::Sizing;
use self::table::{Slot, Table};
use crate::sink::Sinks;
use crate::{Backing, Counters, Dump, Entry, EntryInfo, Event, Key, Kind, Result, Stats};

pub(crate) struct State {
    pub table: Table,
    pub sizing: Sizing,
    pub sinks: Sinks,
    /// The gauges and `kinds` are live. A snapshot works out the totals and the rest.
    pub stats: Stats,
    /// Present if the cache resists scans.
    scans: Option<Scans>,
    dirty: FxHashSet<u64>,
    backing: Arc<dyn Backing>,
    /// The buffer that entries are serialized into.
    scratch: Vec<u8>,
}

impl Stats {
    fn row_of(&mut self, kind: Kind) -> u8 {
        let known = self.kinds.iter().position(|(known, _)| known.id() == kind.id());
        // There is at most one row for each 8-bit id.
        known.unwrap_or_else(|| {
            self.kinds.push((kind, Counters::default()));
            self.kinds.len() - 1
        }) as u8
    }

    #[inline]
    fn counters(&mut self, row: u8) -> &mut Counters {
        &mut self.kinds[usize::from(row)].1
    }
}

impl State {
    pub fn new(backing: Arc<dyn Backing>) -> Self {
        Self {
            table: Table::default(),
            sizing: Sizing::new(),
            sinks: Sinks::default(),
            stats: Stats::default(),
            scans: None,
            dirty: FxHashSet::default(),
            backing,
            scratch: Vec::new(),
        }
    }

    pub fn set_resists_scans(&mut self, resists: bool) {
        self.scans = resists.then(Scans::default);
    }

    /// Makes room for an entry of `size` bytes, and returns its slot for the caller to add to the table.
    fn admit(&mut self, key: Key, value: Arc<dyn Entry>, size: usize) -> Result<Slot> {
        self.flash_for_arrival(size);
        self.make_space(size)?;
        let row = self.stats.row_of(key.kind);
        let counters = self.stats.counters(row);
        counters.max_size = counters.max_size.max(size as u64);
        self.stats.index.add(size);
        Ok(Slot {
            key,
            type_id: (&*value as &dyn Any).type_id(),
            value: Some(value),
            size,
            image: None,
            links: None,
            accesses: 0,
            last_epoch: self.sizing.epoch,
            readers: 0,
            pins: 0,
            row,
            dirty: false,
            flush_last: false,
        })
    }

    /// Takes an unprotected entry out of the cache, with its dependencies, pins and any changes.
    fn discard(&mut self, address: u64) -> Option<Slot> {
        let slot = self.table.take(address)?;
        self.drop_links(&slot);
        self.stats.index.remove(slot.size);
        if slot.dirty {
            self.dirty.remove(&address);
            self.stats.dirty.remove(slot.size);
            self.stats.counters(slot.row).clears += 1;
        }
        if slot.pins > 0 {
            self.stats.pinned.remove(slot.size);
        }
        Some(slot)
    }

    pub fn close_sinks(&mut self) -> io::Result<()> {
        self.sinks.emit(|| Event::Destroy);
        let sinks: Vec<_> = self.sinks.ids().into_iter().filter_map(|id| self.sinks.detach(id)).collect();
        sinks.into_iter().try_for_each(|mut sink| sink.flush())
    }

    pub fn bytes(&self) -> usize {
        self.stats.index.bytes
    }

    pub fn snapshot(&self) -> Stats {
        let mut stats = self.stats.clone();
        stats.kinds.sort_unstable_by_key(|(kind, _)| kind.id());
        stats.total =
            stats.kinds.iter().fold(Counters::default(), |total, (_, counters)| total.merge(counters));
        stats.capacity = self.sizing.capacity;
        stats.min_clean_size = self.sizing.min_clean;
        stats.epoch_hit_rate = self.sizing.hit_rate();
        stats
    }

    pub fn dump(&self) -> Dump {
        let describe = |slot: &Slot| EntryInfo {
            key: slot.key,
            size: slot.size,
            protected: slot.is_protected(),
            pinned: slot.pins > 0,
            dirty: slot.dirty,
            serialized: slot.image.is_some(),
            flush_last: slot.flush_last,
            children: slot.children().collect(),
        };
        let mut entries: Vec<_> = self.table.iter().map(describe).collect();
        entries.sort_unstable_by_key(|entry| entry.key.address);
        Dump { entries }
    }
}
