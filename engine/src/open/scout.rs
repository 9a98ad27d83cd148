//! Going through the objects of a distant file side by side.
//!
//! A program opens the members of a group one by one, and each would cost a round trip. So when it does something
//! with one object that a listing has shown, the same is fetched for others too, and for more of them each time.
//! A program that only lists names causes no request here.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::tour::Tour;
use super::{Node, OpenFile};
use crate::Result;
use crate::data::{Access, Dataset, DatasetRef};
use crate::format::Address;
use crate::format::link::{Link, Target};
use crate::object::Sorting;
use crate::object::{Attribute, Header, ObjectKind, attribute, group};

/// How many objects are fetched together the first time, the second, and from then on.
const WIDTHS: [usize; 3] = [32, 512, 2048];
/// A larger group fills its own rounds, and is not listed on a guess.
const MOST_GUESSED_LINKS: usize = 1 << 10;
/// Bounds the memory. All is forgotten at this many objects.
const MOST_KNOWN: usize = 1 << 20;

/// What a program needs of an object.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    Header,
    Links,
    Attributes,
    /// What its attributes keep in the global heap, such as strings.
    HeapValues,
    /// The whole of its index of chunks.
    Index,
}

#[derive(Default)]
pub(super) struct Scout {
    known: FxHashSet<Address>,
    /// For each need, the objects that it has not been fetched for, and how often it has for others.
    waiting: [(BTreeSet<Address>, usize); 5],
    /// That of the program's last listing.
    sorting: Sorting,
    pub tour: Tour,
}

impl Scout {
    /// `first` and those that follow it in the file, if it is waiting.
    fn take(&mut self, need: Need, first: Address) -> Vec<Address> {
        let (waiting, turns) = &mut self.waiting[need as usize];
        if !waiting.contains(&first) {
            return Vec::new();
        }
        // An index can be large, so others are fetched only once the program has shown a habit.
        let turn = if matches!(need, Need::Index) { turns.checked_sub(1) } else { Some(*turns) };
        let width = turn.map_or(1, |turn| WIDTHS[turn.min(WIDTHS.len() - 1)]);
        let taken = Vec::from_iter(waiting.range(first..).chain(waiting.range(..first)).take(width).copied());
        taken.iter().for_each(|address| _ = waiting.remove(address));
        *turns += 1;
        taken
    }

    fn add_members(&mut self, group: Address, links: &[Link]) {
        let object = |link: &Link| if let Target::Hard(object) = link.target { Some(object) } else { None };
        let members = Vec::from_iter(links.iter().filter_map(object));
        if self.known.len() >= MOST_KNOWN {
            *self = Self::default();
        }
        let new = members.iter().filter(|&&member| self.known.insert(member));
        self.waiting[Need::Header as usize].0.extend(new);
        self.tour.set_members(group, members);
    }

    fn add(&mut self, need: Need, address: Address) {
        self.waiting[need as usize].0.insert(address);
    }
}

impl Node {
    /// The dataset, for a caller who will go through all of its chunks.
    #[inline]
    pub fn dataset_to_walk(&self) -> Result<DatasetRef<'_>> {
        let dataset = self.dataset()?;
        if self.file.store.is_distant() {
            let _hold = dataset.scope.read()?;
            self.file.fetch_alike(Need::Index, self.address)?;
        }
        Ok(dataset)
    }
}

impl OpenFile {
    /// Notes the objects that a listing has shown, in its order.
    #[inline]
    pub fn listed(&self, group: Address, sorting: Sorting, links: &[Link]) {
        if self.store.is_distant() {
            let scout = &mut *self.scout.lock();
            scout.add_members(group, links);
            scout.sorting = sorting;
        }
    }

    /// Lists a group as the program would.
    fn list_on_a_guess(&self, header: &Header) -> Result<()> {
        let (sorting, mut links) = (self.scout.lock().sorting, Vec::new());
        let listed = group::for_each(header, &mut |link| {
            links.push(link);
            if links.len() < MOST_GUESSED_LINKS { Ok(()) } else { Err(over_limit!("the group is large")) }
        });
        group::sort(header, sorting, &mut links)?;
        self.scout.lock().add_members(header.scope.owner, &links);
        listed
    }

    /// Says what is about to be read of an object. The caller holds the structure lock.
    #[inline]
    pub fn foresee(&self, need: Need, address: Address) -> Result<()> {
        if self.store.is_distant() { self.fetch_alike(need, address) } else { Ok(()) }
    }

    #[inline(never)]
    fn fetch_alike(&self, need: Need, first: Address) -> Result<()> {
        let objects = self.scout.lock().take(need, first);
        let step = |&address: &Address| {
            let header = Header::open(self.store.of(address))?;
            match need {
                Need::Header => {
                    let (kind, mut scout) = (header.kind()?, self.scout.lock());
                    scout.add(Need::Attributes, address);
                    scout.add(Need::HeapValues, address);
                    match kind {
                        ObjectKind::Group => scout.add(Need::Links, address),
                        ObjectKind::Dataset => {
                            scout.add(Need::Index, address);
                            scout.tour.datasets.insert(address);
                        }
                        ObjectKind::Datatype => {}
                    }
                    Ok(())
                }
                Need::Links => self.list_on_a_guess(&header),
                Need::Attributes => attribute::list(&header).map(drop),
                Need::HeapValues => attribute::list(&header)?.iter().try_for_each(|listed| {
                    let Attribute { ty, data, .. } = attribute::get(&header, &listed.name)?;
                    // One that has to wait must not hold up the next.
                    let _ = ty.has_addresses().then(|| self.decode(&ty, &data));
                    Ok(())
                }),
                Need::Index => Dataset::open(&header, &Access::default())?.walk_index(header.scope),
            }
        };
        self.store.rehearse(&objects, step)
    }
}
