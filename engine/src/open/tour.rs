//! Fetching the elements of distant datasets before a program comes to them.
//!
//! A program that reads a whole file takes the datasets as the listings show them, depth first, which is seldom the
//! order of their bytes. Once it has read two in a row, those that follow travel while it works.

use std::collections::VecDeque;

use h5glass_vfd::Extent;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Need, OpenFile};
use crate::Result;
use crate::data::{Access, Dataset};
use crate::format::Address;
use crate::limits::Meter;
use crate::object::Header;

/// A dataset counts as at least so many bytes, which bounds how many are ahead.
const LEAST_LEN: u64 = 16 << 10;
/// Fewer bytes are not worth a round.
const LEAST_AHEAD: u64 = 512 << 10;
/// A byte that was fetched in vain costs the trust that so many right ones have earned.
const PENALTY: i64 = 4;
/// No dataset is looked for behind more groups than this. Links may form a cycle.
const MOST_STEPS: usize = 64;

#[derive(Default)]
pub(super) struct Tour {
    /// Those of each listed group, in the order of the listing.
    members: FxHashMap<Address, Vec<Address>>,
    /// The group in which an object was first seen, and its number there.
    places: FxHashMap<Address, (Address, usize)>,
    pub datasets: FxHashSet<Address>,
    last_read: Option<Address>,
    /// The datasets that have been asked for, with their lengths.
    ahead: VecDeque<(Address, u64)>,
    ahead_len: u64,
    /// The bytes that the program has read in a row.
    streak: u64,
    trust: i64,
}

impl Tour {
    pub fn set_members(&mut self, group: Address, mut members: Vec<Address>) {
        let (mut seen, places) = (FxHashSet::default(), &mut self.places);
        members.retain(|&it| seen.insert(it) && places.get(&it).is_none_or(|place| place.0 == group));
        places.extend(members.iter().enumerate().map(|(number, &member)| (member, (group, number))));
        self.members.insert(group, members);
    }

    fn after(&self, object: Address) -> Option<Address> {
        let member = |group, number| self.members.get(&group)?.get(number).copied();
        let place = |object| self.places.get(&object).copied();
        let upwards = std::iter::successors(place(object), |&(group, _)| place(group)).take(MOST_STEPS);
        member(object, 0).or_else(|| { upwards }.find_map(|(group, number)| member(group, number + 1)))
    }

    fn dataset_after(&self, object: Address) -> Option<Address> {
        let onwards = std::iter::successors(self.after(object), |&object| self.after(object));
        onwards.take(MOST_STEPS).find(|object| self.datasets.contains(object))
    }

    /// Notes a read, and returns the dataset after which more should be fetched, and how many bytes.
    fn advance(&mut self, dataset: Address, len: u64, most: u64) -> Option<(Address, u64)> {
        let was_foreseen =
            self.ahead.pop_front_if(|next| next.0 == dataset).inspect(|it| self.ahead_len -= it.1);
        let last = self.last_read.replace(dataset);
        self.trust = self.trust.saturating_add_unsigned(len).min(PENALTY * most as i64);
        if was_foreseen.is_none() && last.and_then(|last| self.dataset_after(last)) != Some(dataset) {
            self.trust = self.trust.saturating_sub(PENALTY * self.ahead_len as i64);
            (self.ahead, self.ahead_len, self.streak) = (VecDeque::new(), 0, len);
            return None;
        }
        self.streak = self.streak.saturating_add(len);
        let allowed =
            if self.trust > 0 { self.streak.min(self.trust as u64).max(LEAST_AHEAD).min(most) } else { 0 };
        let from = self.ahead.back().map_or(dataset, |last| last.0);
        (self.ahead_len <= allowed / 2).then(|| (from, allowed - self.ahead_len))
    }
}

impl OpenFile {
    /// Hears that all of a dataset has been read. What goes wrong with a guess is left for the real read to find.
    pub(super) fn fetch_what_follows(&self, dataset: Address) {
        let scope = self.store.of(dataset);
        let is_new = |tour: &Tour| tour.places.contains_key(&dataset) && tour.last_read != Some(dataset);
        if !is_new(&self.scout.lock().tour) {
            return;
        }
        let mut extents = Vec::new();
        let mut look_ahead = || -> Result<()> {
            let _hold = scope.read()?;
            let len = self.add_elements(dataset, scope.batch_len(), &mut Vec::new())?;
            let Some((mut at, mut room)) = self.scout.lock().tour.advance(dataset, len, scope.batch_len())
            else {
                return Ok(());
            };
            // A dataset is cut short only if it is the first.
            while room > 0
                && let Some(next) = self.find_dataset_after(at)?
            {
                self.foresee(Need::Index, next)?;
                let (before, len) = (extents.len(), self.add_elements(next, room, &mut extents)?);
                if len >= room && before > 0 {
                    extents.truncate(before);
                    break;
                }
                let tour = &mut self.scout.lock().tour;
                tour.ahead.push_back((next, len));
                (at, room, tour.ahead_len) = (next, room.saturating_sub(len), tour.ahead_len + len);
            }
            Ok(())
        };
        let _ = Meter::current().help(|| _ = look_ahead());
        scope.fetch_ahead(extents);
    }

    fn find_dataset_after(&self, mut object: Address) -> Result<Option<Address>> {
        for _ in 0..MOST_STEPS {
            let Some(next) = self.scout.lock().tour.after(object) else { break };
            self.foresee(Need::Header, next)?;
            if self.scout.lock().tour.datasets.contains(&next) {
                return Ok(Some(next));
            }
            self.foresee(Need::Links, next)?;
            object = next;
        }
        Ok(None)
    }

    /// Adds where the first `most` stored bytes of a dataset are, and returns what they count as.
    fn add_elements(&self, dataset: Address, most: u64, extents: &mut Vec<Extent>) -> Result<u64> {
        let header = Header::open(self.store.of(dataset))?;
        let own = Dataset::open(&header, &Access::default())?.stored_extents(header.scope, most)?;
        extents.extend(&own);
        Ok(own.iter().map(|extent| extent.len).sum::<u64>().max(LEAST_LEN))
    }
}
