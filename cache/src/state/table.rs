//! The entries, by address and by recency.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::sync::Arc;

use lru::LruCache;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::{Entry, Error, Key, Result};

/// An entry's flush dependencies, by address.
#[derive(Default)]
pub(crate) struct Links {
    pub parents: SmallVec<[u64; 2]>,
    pub children: BTreeSet<u64>,
}

/// An entry and what the cache knows about it.
pub(crate) struct Slot {
    pub key: Key,
    /// `None` while a write guard has it.
    pub value: Option<Arc<dyn Entry>>,
    pub type_id: TypeId,
    pub size: usize,
    pub image: Option<Box<[u8]>>,
    pub links: Option<Box<Links>>,
    pub accesses: u64,
    pub last_epoch: u64,
    pub readers: u32,
    pub pins: u32,
    /// Which of the statistics' kinds it counts towards.
    pub row: u8,
    pub dirty: bool,
    pub flush_last: bool,
}

impl Slot {
    #[inline]
    pub fn holds(&self, kind: u8, type_id: TypeId) -> bool {
        self.type_id == type_id && self.key.kind.id() == kind
    }

    pub fn is_protected(&self) -> bool {
        self.readers > 0 || self.value.is_none()
    }

    pub fn children(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.links.iter().flat_map(|links| links.children.iter().copied())
    }

    pub fn parents(&self) -> impl Iterator<Item = u64> {
        self.links.iter().flat_map(|links| links.parents.iter().copied())
    }

    pub fn must_stay(&self) -> bool {
        self.is_protected() || self.pins > 0 || self.children().next().is_some()
    }
}

pub(crate) struct Table {
    recent: LruCache<u64, Slot, FxBuildHasher>,
    /// Entries that had to stay when their turn came. Setting them aside keeps eviction from passing over
    /// them again and again.
    parked: FxHashMap<u64, Slot>,
}

impl Table {
    pub fn new() -> Self {
        Self { recent: LruCache::unbounded_with_hasher(FxBuildHasher), parked: FxHashMap::default() }
    }

    pub fn add(&mut self, slot: Slot) {
        self.recent.put(slot.key.address, slot);
    }

    pub fn take(&mut self, address: u64) -> Option<Slot> {
        self.recent.pop(&address).or_else(|| self.parked.remove(&address))
    }

    /// Finds an entry and makes it the most recent.
    #[inline(always)]
    pub fn touch(&mut self, address: u64) -> Option<&mut Slot> {
        if self.is_newest(address) {
            return self.newest();
        }
        self.recent.get_mut(&address).or_else(|| self.parked.get_mut(&address))
    }

    /// Most uses of an entry follow another, and so need no hashing.
    #[inline]
    fn is_newest(&self, address: u64) -> bool {
        self.recent.peek_mru().is_some_and(|(&newest, _)| newest == address)
    }

    #[inline]
    fn newest(&mut self) -> Option<&mut Slot> {
        self.recent.iter_mut().next().map(|(_, slot)| slot)
    }

    pub fn peek(&self, address: u64) -> Option<&Slot> {
        self.recent.peek(&address).or_else(|| self.parked.get(&address))
    }

    #[inline]
    pub fn peek_mut(&mut self, address: u64) -> Option<&mut Slot> {
        if self.is_newest(address) {
            return self.newest();
        }
        self.recent.peek_mut(&address).or_else(|| self.parked.get_mut(&address))
    }

    pub fn require(&mut self, address: u64) -> Result<&mut Slot> {
        self.peek_mut(address).ok_or(Error::Absent(address))
    }

    pub fn oldest(&self) -> Option<&Slot> {
        self.recent.peek_lru().map(|(_, slot)| slot)
    }

    pub fn park_oldest(&mut self) {
        self.parked.extend(self.recent.pop_lru());
    }

    /// To be called whenever one of the reasons for an entry to stay has gone.
    #[inline]
    pub fn release(&mut self, address: u64, epoch: u64) {
        if !self.parked.is_empty() {
            self.unpark(address, epoch);
        }
    }

    #[inline(never)]
    fn unpark(&mut self, address: u64, epoch: u64) {
        if self.parked.get(&address).is_some_and(|slot| !slot.must_stay())
            && let Some(slot) = self.parked.remove(&address)
        {
            self.add(Slot { last_epoch: epoch, ..slot });
        }
    }

    /// From the least to the most recent, and then those that are set aside.
    pub fn iter(&self) -> impl Iterator<Item = &Slot> {
        self.recent.iter().rev().map(|(_, slot)| slot).chain(self.parked.values())
    }
}
