//! Going through the objects of a distant file side by side.
//!
//! A program opens the members of a group one by one, and each would cost a round trip. So when it does something
//! with one object that a listing has shown, the same is fetched for others too, and for more of them each time.
//! A program that only lists names causes no request here.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::OpenFile;
use crate::Result;
use crate::format::Address;
use crate::format::link::Target;
use crate::object::{Header, ObjectKind, attribute, group};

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
}

#[derive(Default)]
pub(super) struct Scout {
    known: FxHashSet<Address>,
    /// For each need, the objects that it has not been fetched for, and how often it has for others.
    waiting: [(BTreeSet<Address>, usize); 3],
}

impl Scout {
    /// `first` and those that follow it in the file, if it is waiting.
    fn take(&mut self, need: Need, first: Address) -> Vec<Address> {
        let (waiting, turns) = &mut self.waiting[need as usize];
        if !waiting.contains(&first) {
            return Vec::new();
        }
        let width = WIDTHS[(*turns).min(WIDTHS.len() - 1)];
        let taken = Vec::from_iter(waiting.range(first..).chain(waiting.range(..first)).take(width).copied());
        taken.iter().for_each(|address| _ = waiting.remove(address));
        *turns += 1;
        taken
    }

    fn add(&mut self, need: Need, address: Address) {
        self.waiting[need as usize].0.insert(address);
    }
}

impl OpenFile {
    /// Notes an object that a listing has shown.
    #[inline]
    pub fn listed(&self, address: Address) {
        if self.store.is_distant() {
            let scout = &mut *self.scout.lock();
            if scout.known.len() == MOST_KNOWN {
                *scout = Scout::default();
            }
            if scout.known.insert(address) {
                scout.add(Need::Header, address);
            }
        }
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
            let (header, mut links) = (Header::open(self.store.of(address))?, 0);
            match need {
                Need::Header => {
                    let (kind, mut scout) = (header.kind()?, self.scout.lock());
                    scout.add(Need::Attributes, address);
                    if kind == ObjectKind::Group {
                        scout.add(Need::Links, address);
                    }
                    Ok(())
                }
                Need::Links => group::for_each(&header, &mut |link| {
                    if let Target::Hard(member) = link.target {
                        self.listed(member);
                    }
                    links += 1;
                    if links < MOST_GUESSED_LINKS { Ok(()) } else { Err(over_limit!("the group is large")) }
                }),
                Need::Attributes => attribute::list(&header).map(drop),
            }
        };
        self.store.rehearse(&objects, step)
    }
}
