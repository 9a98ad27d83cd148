//! The hard links that were last followed or made. Paths share their first names, and one call on a link tends to follow
//! another, while each search of a large group goes through a tree and a heap.

use std::hash::BuildHasher;

use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use super::Scope;
use crate::format::Address;

/// A link has one of these that it can be in.
const PLACES: usize = 32;
/// What is kept counts against no cache.
const LONGEST_NAME: usize = 256;

#[derive(Clone, Default)]
struct Place {
    /// The group and where its link leads.
    ends: Option<(Address, Address)>,
    name: Vec<u8>,
}

/// It has no places until there is a link.
#[derive(Default)]
pub(super) struct KnownLinks(Mutex<Vec<Place>>);

/// The owner is the group, and the caller holds the structure lock.
impl Scope<'_> {
    fn place_of_link(self, name: &[u8]) -> usize {
        FxBuildHasher.hash_one((self.owner, name)) as usize % PLACES
    }

    pub fn known_link(self, name: &[u8]) -> Option<Address> {
        let places = self.known_links.0.lock();
        let place = places.get(self.place_of_link(name))?;
        place.ends.filter(|&(group, _)| group == self.owner && place.name == name).map(|(_, target)| target)
    }

    pub fn note_link(self, name: &[u8], target: Address) {
        if name.len() <= LONGEST_NAME {
            let mut places = self.known_links.0.lock();
            places.resize(PLACES, Place::default());
            let place = &mut places[self.place_of_link(name)];
            place.ends = Some((self.owner, target));
            name.clone_into(&mut place.name);
        }
    }

    pub fn forget_link(self, name: &[u8]) {
        if let Some(place) = self.known_links.0.lock().get_mut(self.place_of_link(name)) {
            place.ends = None;
        }
    }

    pub fn forget_links(self) {
        for place in self.known_links.0.lock().iter_mut() {
            place.ends.take_if(|(group, _)| *group == self.owner);
        }
    }
}
