//! Objects that only references lead to.
//!
//! Some writers keep most of their objects that way. But a reference may also lead to what is left of a
//! deleted object, so nothing that is found here is an error, and nothing displaces what links lead to.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::{READ_COST, Survey};
use crate::format::Address;
use crate::format::message::MessageType;
use crate::inspect::Code;
use crate::inspect::taken::Taken;

#[derive(Default)]
pub(super) struct Unlinked {
    /// Whether one of them is being visited.
    pub is_current: bool,
    seen: FxHashSet<Address>,
    /// Each with the object that first referred to it, and the place of that reference.
    waiting: VecDeque<(Address, Address, Address)>,
}

impl Survey<'_> {
    /// Notes a reference, at `at`, to the object at `address`.
    pub(super) fn refer_to(&mut self, address: Address, at: Address) {
        if address.0 >= self.store.end() {
            self.note_dangling(address, at);
        } else if !self.objects.contains_key(&address) && self.unlinked.seen.insert(address) {
            self.unlinked.waiting.push_back((address, self.owner, at));
        }
    }

    fn note_dangling(&mut self, address: Address, at: Address) {
        self.note(
            Code::DanglingReference,
            at,
            format_args!("a reference leads to {address}, where no object is"),
        );
    }

    /// Runs once all links have been followed.
    pub(super) fn visit_unlinked(&mut self) {
        let (objects, is_complete) = (&self.objects, self.map.is_complete);
        self.unlinked.waiting.retain(|(address, ..)| !objects.contains_key(address));
        if self.unlinked.waiting.is_empty() {
            return;
        }
        let mut taken = Taken::default();
        self.map.regions.iter().for_each(|region| taken.add(region.range()));
        while let Some((address, referrer, at)) = self.unlinked.waiting.pop_front() {
            let refusals = self.refusals;
            self.unlinked.is_current = true;
            let found = self.spend(READ_COST, at).map(|()| self.unlinked_object(address, &mut taken));
            self.unlinked.is_current = false;
            match found {
                Some(None) if self.refusals == refusals => {
                    self.as_owner(referrer, |survey| survey.note_dangling(address, at))
                }
                Some(_) => {}
                None => return,
            }
        }
        self.map.is_complete = is_complete && self.report.is_complete();
    }

    fn unlinked_object(&mut self, address: Address, taken: &mut Taken) -> Option<()> {
        let start = self.offset(address);
        if taken.meets(&(start..start + 1)) {
            return None;
        }
        let messages = self.peeking(|survey| survey.messages(address))?;
        [MessageType::DATATYPE, MessageType::LINK_INFO, MessageType::SYMBOL_TABLE]
            .into_iter()
            .find(|&kind| messages.has(kind))?;
        let map = &self.map;
        let (regions, messages, checksums) =
            (map.regions.len(), map.messages.len(), map.inner_checksums.len());
        self.as_owner(address, |survey| survey.visit_object(false));
        let is_alone = self.map.regions[regions..].iter().all(|region| {
            let is_new = !taken.meets(&region.range);
            taken.add(region.range());
            is_new
        });
        if !is_alone {
            self.map.regions.truncate(regions);
            self.map.messages.truncate(messages);
            self.map.inner_checksums.truncate(checksums);
        }
        is_alone.then_some(())
    }
}
