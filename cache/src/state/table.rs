//! The entries, by address and by recency.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::sync::Arc;

use lru_slab::LruSlab;
use rustc_hash::FxHashMap;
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

#[derive(Default)]
pub(crate) struct Table {
    recent: LruSlab<Slot>,
    /// Where each address is in `recent`.
    places: FxHashMap<u64, u32>,
    /// The last of those that was looked up. Most uses of an entry follow another, and so need no hashing.
    last: Option<(u64, u32)>,
    /// Entries that had to stay when their turn came. Setting them aside keeps eviction from passing over
    /// them again and again.
    parked: FxHashMap<u64, Slot>,
}

impl Table {
    /// No entry has its address.
    #[inline]
    pub fn add(&mut self, slot: Slot) {
        let (address, place) = (slot.key.address, self.recent.insert(slot));
        self.places.insert(address, place);
        self.last = Some((address, place));
    }

    #[inline]
    pub fn take(&mut self, address: u64) -> Option<Slot> {
        self.last.take_if(|last| last.0 == address);
        match self.places.remove(&address) {
            Some(place) => Some(self.recent.remove(place)),
            None => self.parked.remove(&address),
        }
    }

    #[inline(always)]
    fn place_of(&mut self, address: u64) -> Option<u32> {
        if self.last.is_none_or(|last| last.0 != address) {
            self.last = Some((address, *self.places.get(&address)?));
        }
        self.last.map(|(_, place)| place)
    }

    /// Finds an entry and makes it the most recent.
    #[inline(always)]
    pub fn touch(&mut self, address: u64) -> Option<&mut Slot> {
        match self.place_of(address) {
            Some(place) => Some(self.recent.get_mut(place)),
            None => self.parked.get_mut(&address),
        }
    }

    #[inline]
    pub fn peek(&self, address: u64) -> Option<&Slot> {
        self.places.get(&address).map(|&place| self.recent.peek(place)).or_else(|| self.parked.get(&address))
    }

    #[inline]
    pub fn peek_mut(&mut self, address: u64) -> Option<&mut Slot> {
        match self.place_of(address) {
            Some(place) => Some(self.recent.peek_mut(place)),
            None => self.parked.get_mut(&address),
        }
    }

    #[inline]
    pub fn require(&mut self, address: u64) -> Result<&mut Slot> {
        self.peek_mut(address).ok_or(Error::Absent(address))
    }

    pub fn oldest(&self) -> Option<&Slot> {
        self.recent.lru().map(|place| self.recent.peek(place))
    }

    pub fn park(&mut self, address: u64) {
        let slot = self.take(address);
        self.parked.extend(slot.map(|slot| (address, slot)));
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
