//! Sorted lists of links and attributes, kept so that a loop over positions lists an object only once.

use std::any::Any;
use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::{Arc, OnceLock, Weak};

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::Scope;
use crate::Result;
use crate::format::Address;
use crate::format::message::MessageType;

/// So many items are kept beside twice the longest list, which is then lost only after as much other work as it took.
const SPARE_ITEMS: usize = 4096;
const COUNTED_GROUPS: NonZero<usize> = NonZero::new(64).unwrap();

pub(crate) trait Named: Clone + Send + Sync + 'static {
    fn name(&self) -> &[u8];
}

/// A reader that goes through an object's items as they were, and has no list of them.
pub(crate) trait BeforeChange: Send + Sync {
    /// The owner's items are about to change. The caller holds the structure lock.
    fn before_change(&self, scope: Scope);
}

trait AnyList: Any + Send {
    fn remove(&mut self, name: &[u8]);
}

impl<T: Named> AnyList for Arc<VecDeque<T>> {
    /// Loops that delete by position take from either end.
    fn remove(&mut self, name: &[u8]) {
        let mut from_both_ends = (0..self.len().div_ceil(2)).flat_map(|at| [at, self.len() - 1 - at]);
        if let Some(at) = from_both_ends.find(|&at| self[at].name() == name) {
            Arc::make_mut(self).remove(at);
        }
    }
}

/// The lists of one object's links or attributes, each after the way that it is sorted.
#[derive(Default)]
struct Lists {
    all: Vec<([u8; 2], Box<dyn AnyList>)>,
    weight: usize,
    /// The structures that were fetched to find single items without a list.
    spent: u64,
}

struct Kept {
    by_object: LruCache<(Address, MessageType), Lists, FxBuildHasher>,
    weight: usize,
    heaviest: usize,
    /// Of the symbol tables that were counted last, which do not store their number of links.
    link_counts: LruCache<Address, u64, FxBuildHasher>,
    readers: Vec<((Address, MessageType), Weak<dyn BeforeChange>)>,
}

#[derive(Default)]
pub(super) struct Listings(OnceLock<Mutex<Kept>>);

impl Kept {
    fn forget(&mut self, key: (Address, MessageType)) {
        self.weight -= self.by_object.pop(&key).map_or(0, |lists| lists.weight);
    }

    fn add(&mut self, key: (Address, MessageType), weight: usize, change: impl FnOnce(&mut Lists)) {
        let lists = self.by_object.get_or_insert_mut(key, Lists::default);
        change(lists);
        lists.weight += weight;
        (self.weight, self.heaviest) = (self.weight + weight, lists.weight.max(self.heaviest));
        while self.weight > 2 * self.heaviest + SPARE_ITEMS
            && let Some((_, oldest)) = self.by_object.pop_lru()
        {
            self.weight -= oldest.weight;
        }
    }
}

impl Listings {
    fn kept(&self) -> &Mutex<Kept> {
        self.0.get_or_init(|| {
            let by_object = LruCache::unbounded_with_hasher(FxBuildHasher);
            let link_counts = LruCache::with_hasher(COUNTED_GROUPS, FxBuildHasher);
            Kept { by_object, weight: 0, heaviest: 0, link_counts, readers: Vec::new() }.into()
        })
    }
}

/// `items` is the type of the messages that are listed: links or attributes.
impl Scope<'_> {
    /// The owner's list with this `sorting`, which `make` makes unless it is known. The caller holds the structure lock.
    pub fn listing<T: Named>(
        self,
        items: MessageType,
        sorting: [u8; 2],
        make: impl FnOnce() -> Result<Vec<T>>,
    ) -> Result<Arc<VecDeque<T>>> {
        let kept = self.listings.kept();
        let find = |lists: &Lists| {
            let mut alike = lists.all.iter().filter(|(known, _)| *known == sorting);
            alike.find_map(|(_, list)| (&**list as &dyn Any).downcast_ref().cloned())
        };
        if let Some(known) = kept.lock().by_object.get(&(self.owner, items)).and_then(find) {
            return Ok(known);
        }
        let list = Arc::new(VecDeque::from(make()?));
        kept.lock().add((self.owner, items), list.len() + 1, |lists| {
            lists.all.push((sorting, Box::new(list.clone())))
        });
        Ok(list)
    }

    /// What has been spent on finding single items of the owner since one was added. `None` if it has this list.
    pub fn spent_on_positions(self, items: MessageType, sorting: [u8; 2]) -> Option<u64> {
        match self.listings.kept().lock().by_object.peek(&(self.owner, items)) {
            Some(lists) => lists.all.iter().all(|(known, _)| *known != sorting).then_some(lists.spent),
            None => Some(0),
        }
    }

    pub fn spend_on_position(self, items: MessageType, fetches: u64) {
        let kept = &mut *self.listings.kept().lock();
        kept.add((self.owner, items), 1, |lists| lists.spent += fetches);
    }

    /// Has `reader` told of the next change to the owner's items, if it still exists by then.
    pub fn tell_before_change(self, items: MessageType, reader: Weak<dyn BeforeChange>) {
        let readers = &mut self.listings.kept().lock().readers;
        readers.retain(|(_, reader)| reader.strong_count() > 0);
        readers.push(((self.owner, items), reader));
    }

    /// Runs `note` and then tells the readers of the owner's items.
    fn expect_change(self, kept: &Mutex<Kept>, items: MessageType, note: impl FnOnce(&mut Kept)) {
        let readers = {
            let kept = &mut *kept.lock();
            note(kept);
            Vec::from_iter(kept.readers.extract_if(.., |(key, _)| *key == (self.owner, items)))
        };
        readers
            .iter()
            .filter_map(|(_, reader)| reader.upgrade())
            .for_each(|reader| reader.before_change(self));
    }

    /// Notes that the owner is about to lose an item, and that the others keep their order.
    pub fn strike_from_listings(self, items: MessageType, name: &[u8]) {
        let Some(kept) = self.listings.0.get() else { return };
        self.expect_change(kept, items, |kept| {
            let lists = kept.by_object.peek_mut(&(self.owner, items));
            lists.into_iter().flat_map(|lists| &mut lists.all).for_each(|(_, list)| list.remove(name));
        });
    }

    /// Notes that the owner's items are about to change in any other way.
    #[inline]
    pub fn forget_listings(self, items: MessageType) {
        if let Some(kept) = self.listings.0.get() {
            self.expect_change(kept, items, |kept| kept.forget((self.owner, items)));
        }
    }

    /// How many links the owner's symbol table has, which `count` finds out unless it is known.
    pub fn link_count(self, count: impl FnOnce() -> Result<u64>) -> Result<u64> {
        let kept = self.listings.kept();
        let known = kept.lock().link_counts.get(&self.owner).copied();
        known.map_or_else(|| count().inspect(|&count| _ = kept.lock().link_counts.put(self.owner, count)), Ok)
    }

    /// Notes that the owner's symbol table has gained or lost a link.
    pub fn adjust_link_count(self, change: i64) {
        if let Some(kept) = self.listings.0.get()
            && let Some(count) = kept.lock().link_counts.peek_mut(&self.owner)
        {
            *count = count.saturating_add_signed(change);
        }
    }

    /// Notes that the owner is gone, or must be read again.
    pub fn forget_all_listings(self) {
        let Some(mut kept) = self.listings.0.get().map(Mutex::lock) else { return };
        kept.link_counts.pop(&self.owner);
        kept.readers.retain(|((owner, _), _)| *owner != self.owner);
        [MessageType::LINK, MessageType::ATTRIBUTE]
            .into_iter()
            .for_each(|items| kept.forget((self.owner, items)));
    }
}
