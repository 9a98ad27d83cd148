//! The global heap: variable-length data, in collections that all objects of a file share.

use crate::format::global_heap::{Collection, MIN_COLLECTION_LEN};
use crate::format::{Address, HeapId, Structure};
use crate::store::{Kind, Mut, Ref, Scope};
use crate::{Result, limits};

/// Each new collection of one transfer is twice as long as the last, up to this.
const MAX_GROWN_LEN: usize = 64 << 10;
/// Values that come one to a call get longer collections too, which are quicker to read: a new one may have such a
/// share of those made since the last commit. One that is part full is then neither much waste nor much to commit again.
const SHARE_OF_NEW: usize = 16;
/// An object is alone in its collection unless so many like it fit, since the room for one may go unused.
const FEWEST_OBJECTS: usize = 4;

/// A cursor that stays on one collection, since neighbouring elements mostly share theirs.
///
/// Reading takes the structure lock as needed. A cursor that changes the heap lives inside one edit.
pub(crate) struct GlobalHeap<'a> {
    pub scope: Scope<'a>,
    reading: Option<(Address, Ref<Collection>)>,
    filling: Option<Filling<'a>>,
    next_len: usize,
    /// Whether an object that is deleted may have another user.
    may_be_shared: bool,
}

/// A collection that is out of its cache entry, so that each change need not ask whether that is shared.
struct Filling<'a> {
    address: Address,
    collection: Collection,
    entry: Mut<'a, Collection>,
}

impl<'a> Filling<'a> {
    fn open(scope: Scope<'a>, address: Address) -> Result<Self> {
        let mut entry = scope.modify::<Collection>(Kind::GlobalHeap, address, 0)?;
        Ok(Self { address, collection: std::mem::take(&mut *entry), entry })
    }
}

impl Drop for Filling<'_> {
    fn drop(&mut self) {
        self.collection.settle();
        std::mem::swap(&mut *self.entry, &mut self.collection);
    }
}

impl<'a> GlobalHeap<'a> {
    pub fn new(scope: Scope<'a>) -> Self {
        Self { scope, reading: None, filling: None, next_len: MIN_COLLECTION_LEN, may_be_shared: false }
    }

    /// A cursor for the elements of chunks, whose objects only a sweep may free if libhdf5 has had the file.
    pub fn of_chunks(scope: Scope<'a>) -> Self {
        let mut heap = Self::new(scope);
        heap.may_be_shared = !scope.is_new();
        heap
    }

    #[inline]
    pub fn get(&mut self, id: HeapId) -> Result<&[u8]> {
        let collection: &Collection = match (&self.filling, &mut self.reading) {
            (Some(Filling { address, collection, .. }), _) if *address == id.collection => collection,
            (_, reading) => {
                // A writer may have added the object since the collection was fetched.
                let is_stale = |(at, known): &mut (Address, Ref<Collection>)| {
                    *at != id.collection || !known.has(id.index)
                };
                let before = reading.take_if(is_stale).map(|(_, before)| before);
                match reading {
                    Some((_, collection)) => collection,
                    None => &reading.insert((id.collection, Self::fetch(self.scope, id, before)?)).1,
                }
            }
        };
        let missing = || corrupt!("the global heap at {} has no object {}", id.collection, id.index);
        collection.object(id.index).ok_or_else(missing)
    }

    /// A collection is mostly about as long as the one `before` it, and then takes one request. Distant storage has
    /// been told what to fetch.
    fn fetch(scope: Scope, id: HeapId, before: Option<Ref<Collection>>) -> Result<Ref<Collection>> {
        let len = before.filter(|_| !scope.is_distant()).map_or(0, |before| before.image_len(scope.sizes()));
        let is_worth_guessing = (MIN_COLLECTION_LEN + 1..=2 * MAX_GROWN_LEN).contains(&len)
            && limits::check_memory(len as u64, 2).is_ok();
        let likely = if is_worth_guessing { len + len / 8 } else { 0 };
        let _hold = scope.read()?;
        let collection = scope.get::<Collection>(Kind::GlobalHeap, id.collection, likely)?;
        if collection.object(id.index).is_none() && scope.is_swmr_reader() {
            scope.cache().expunge(id.collection.0)?;
            return scope.get(Kind::GlobalHeap, id.collection, likely);
        }
        Ok(collection)
    }

    #[inline]
    pub fn add(&mut self, bytes: &[u8]) -> Result<HeapId> {
        loop {
            if let Some(Filling { address, collection, .. }) = &mut self.filling
                && collection.room().is_some_and(|room| room >= bytes.len())
            {
                return Ok(HeapId { collection: *address, index: collection.insert(bytes) });
            }
            self.find_room(bytes.len())?;
        }
    }

    fn find_room(&mut self, len: usize) -> Result<()> {
        let (scope, sizes) = (self.scope, self.scope.sizes());
        self.let_go();
        self.reading = None;
        let address = match scope.roomy_collections().take(len) {
            Some(address) => address,
            None => {
                let len = self.len_of_new_collection(len);
                sizes.check_length(len as u64, "a variable-length value")?;
                self.next_len = (2 * self.next_len).min(MAX_GROWN_LEN);
                scope.note_new_heap(len);
                scope.create(Kind::GlobalHeap, Collection::new(len, sizes))?
            }
        };
        self.filling = Some(Filling::open(scope, address)?);
        Ok(())
    }

    /// For a first object of `len` bytes.
    fn len_of_new_collection(&self, len: usize) -> usize {
        let (scope, sizes) = (self.scope, self.scope.sizes());
        let preferred = if sizes.max_length() > MAX_GROWN_LEN as u64 {
            self.next_len.max(scope.new_heap_len() / SHARE_OF_NEW / 8 * 8).min(MAX_GROWN_LEN)
        } else {
            MIN_COLLECTION_LEN
        };
        let alone = Collection::len_filled_by(len, 0, sizes);
        if alone >= MIN_COLLECTION_LEN.max(preferred / FEWEST_OBJECTS) {
            return alone;
        }
        // Room that is left over already shows that no short objects come to use it.
        let would_waste = len > preferred / 64 && !scope.roomy_collections().is_empty();
        // In data that is sorted by length, the next are a little longer.
        if would_waste { Collection::len_filled_by(len + len / 64, preferred, sizes) } else { preferred }
    }

    /// Removes an object if it is there, and its collection if that is then empty.
    pub fn delete(&mut self, id: HeapId) -> Result<()> {
        if self.may_be_shared {
            // The ranks of a parallel file never sweep. An object that is missing needs no freeing.
            if self.scope.writers().may_act_alone()
                && let Ok(len) = self.get(id).map(<[u8]>::len)
            {
                self.scope.released().add(id, len as u64 + 16);
                self.offer_room();
            }
            return Ok(());
        }
        self.scope.tie(id.collection);
        if self.filling.as_ref().is_none_or(|filling| filling.address != id.collection) {
            self.let_go();
            self.reading = None;
            self.scope.roomy_collections().remove(id.collection);
            self.filling = Some(Filling::open(self.scope, id.collection)?);
        }
        let emptied = self.filling.take_if(|Filling { collection, .. }| {
            collection.remove(id.index);
            collection.is_empty()
        });
        match emptied.map(|filling| filling.collection.image_len(self.scope.sizes())) {
            Some(len) => {
                self.scope.note_freed_heap(id.collection, len);
                self.scope.delete(Kind::GlobalHeap, id.collection, len)
            }
            None => Ok(()),
        }
    }

    /// Lets what replaces an object go beside it, in room that an earlier writer's sweep has made.
    fn offer_room(&self) {
        let is_filling = |address| self.filling.as_ref().is_some_and(|filling| filling.address == address);
        if let Some((address, collection)) =
            self.reading.as_ref().filter(|(address, _)| !is_filling(*address))
        {
            self.remember(*address, collection.room());
        }
    }

    fn let_go(&mut self) {
        if let Some((address, room)) = self.filling.take().map(|it| (it.address, it.collection.room())) {
            self.remember(address, room);
        }
    }

    fn remember(&self, address: Address, room: Option<usize>) {
        self.scope.roomy_collections().add(address, room.unwrap_or(0));
    }
}

impl Drop for GlobalHeap<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.filling.is_some() {
            self.let_go();
        }
    }
}
