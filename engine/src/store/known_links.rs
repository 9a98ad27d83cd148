//! The hard links that were last followed, made or listed. Paths share their first names, one call on a link tends to follow
//! another, and who lists a group mostly opens its members in turn. Each search of a large group goes through a tree and a heap.

use std::hash::BuildHasher;

use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::Scope;
use crate::format::Address;

/// A link has one of these that it can be in.
const PLACES: usize = 32;
/// What is kept counts against no cache.
const LONGEST_NAME: usize = 256;
const LONGEST_QUEUE: usize = 4 << 20;
/// One for each level of a walk.
const MOST_QUEUES: usize = 4;
/// A program may pass over so many links in a row, and still be found to go through its list.
const MOST_SKIPPED: usize = 8;

#[derive(Clone, Default)]
struct Place {
    /// The group and where its link leads.
    ends: Option<(Address, Address)>,
    name: Vec<u8>,
}

/// The links of a group, in the order in which the program was given them.
struct Queue {
    group: Address,
    /// For each: the length of its name in one byte, the name, and its target in eight.
    links: Vec<u8>,
    /// Where the one starts that was last followed.
    reached: usize,
}

impl Queue {
    fn follow(&mut self, name: &[u8]) -> Option<Address> {
        let mut rest = &self.links[self.reached..];
        for _ in 0..MOST_SKIPPED + 2 {
            let (&len, after) = rest.split_first()?;
            let (listed, after) = after.split_at(len.into());
            let (&target, after) = after.split_first_chunk()?;
            if listed == name {
                self.reached = self.links.len() - rest.len();
                return Some(Address(u64::from_ne_bytes(target)));
            }
            rest = after;
        }
        None
    }
}

#[derive(Default)]
struct Known {
    /// There are none until there is a link.
    places: Vec<Place>,
    /// The last was used last.
    queues: Vec<Queue>,
}

#[derive(Default)]
pub(super) struct KnownLinks(Mutex<Known>);

/// The owner is the group, and the caller holds the structure lock.
impl Scope<'_> {
    fn place_of_link(self, name: &[u8]) -> usize {
        FxBuildHasher.hash_one((self.owner, name)) as usize % PLACES
    }

    pub fn known_link(self, name: &[u8]) -> Option<Address> {
        let Known { places, queues } = &mut *self.known_links.0.lock();
        if let Some(at) = queues.iter().position(|queue| queue.group == self.owner)
            && let Some(target) = queues[at].follow(name)
        {
            queues[at..].rotate_left(1);
            return Some(target);
        }
        let place = places.get(self.place_of_link(name))?;
        place.ends.filter(|&(group, _)| group == self.owner && place.name == name).map(|(_, target)| target)
    }

    pub fn note_link(self, name: &[u8], target: Address) {
        if name.len() <= LONGEST_NAME {
            let places = &mut self.known_links.0.lock().places;
            places.resize(PLACES, Place::default());
            let place = &mut places[self.place_of_link(name)];
            place.ends = Some((self.owner, target));
            name.clone_into(&mut place.name);
        }
    }

    pub fn note_listed_links<'n>(self, listed: impl Iterator<Item = (&'n [u8], Address)>) {
        let mut links = Vec::new();
        for (name, target) in listed {
            let Ok(len) = u8::try_from(name.len()) else { continue };
            if links.len() + 1 + name.len() + 8 > LONGEST_QUEUE {
                break;
            }
            links.push(len);
            links.extend_from_slice(name);
            links.extend_from_slice(&target.0.to_ne_bytes());
        }
        let queues = &mut self.known_links.0.lock().queues;
        queues.retain(|queue| queue.group != self.owner);
        if queues.len() == MOST_QUEUES {
            queues.remove(0);
        }
        queues.push(Queue { group: self.owner, links, reached: 0 });
    }

    pub fn forget_link(self, name: &[u8]) {
        let Known { places, queues } = &mut *self.known_links.0.lock();
        queues.retain(|queue| queue.group != self.owner);
        if let Some(place) = places.get_mut(self.place_of_link(name)) {
            place.ends = None;
        }
    }

    pub fn forget_links(self) {
        let Known { places, queues } = &mut *self.known_links.0.lock();
        queues.retain(|queue| queue.group != self.owner);
        for place in places {
            place.ends.take_if(|(group, _)| *group == self.owner);
        }
    }
}
