//! Flush dependencies: a graph without cycles in which children are written before their parents.

use rustc_hash::FxHashSet;

use super::State;
use super::table::{Links, Slot};
use crate::{Error, Event, Result};

impl State {
    fn links(&mut self, address: u64) -> Option<&mut Links> {
        Some(self.table.peek_mut(address)?.links.get_or_insert_default())
    }

    pub fn link(&mut self, parent: u64, child: u64) -> Result<()> {
        let refuse = |problem| Err(Error::Dependency { parent, child, problem });
        self.table.require(parent)?;
        if self.table.require(child)?.parents().any(|known| known == parent) {
            return refuse("exists already");
        }
        if self.is_at_or_above(child, parent) {
            return refuse("would close a cycle");
        }
        self.table.require(parent)?.links.get_or_insert_default().children.insert(child);
        self.table.require(child)?.links.get_or_insert_default().parents.push(parent);
        Ok(())
    }

    /// Searches upward, since entries have few parents and may have many children.
    fn is_at_or_above(&self, sought: u64, start: u64) -> bool {
        let mut pending = vec![start];
        let mut seen = FxHashSet::default();
        while let Some(address) = pending.pop() {
            if address == sought {
                return true;
            }
            let parents = self.table.peek(address).into_iter().flat_map(Slot::parents);
            pending.extend(parents.filter(|&parent| seen.insert(parent)));
        }
        false
    }

    pub fn unlink(&mut self, parent: u64, child: u64) -> Result<()> {
        if !self.table.require(child)?.parents().any(|known| known == parent) {
            return Err(Error::Dependency { parent, child, problem: "does not exist" });
        }
        self.cut(parent, child);
        Ok(())
    }

    /// Removes a dependency from whichever of its ends are in the table.
    fn cut(&mut self, parent: u64, child: u64) {
        if let Some(links) = self.links(child) {
            links.parents.retain(|known| *known != parent);
        }
        if let Some(links) = self.links(parent) {
            links.children.remove(&child);
        }
        self.table.release(parent, self.sizing.epoch);
    }

    /// Ends the dependencies of an entry that has left the table.
    pub(super) fn drop_links(&mut self, slot: &Slot) {
        let address = slot.key.address;
        let upward = slot.parents().map(|parent| (parent, address));
        for (parent, child) in upward.chain(slot.children().map(|child| (address, child))) {
            self.cut(parent, child);
            self.sinks.emit(|| Event::DestroyFlushDependency { parent, child });
        }
    }

    /// Tells the parents and children of an entry its new address.
    pub(super) fn redirect_links(&mut self, slot: &Slot, to: u64) {
        let from = slot.key.address;
        for parent in slot.parents() {
            if let Some(links) = self.links(parent) {
                links.children.remove(&from);
                links.children.insert(to);
            }
        }
        for child in slot.children() {
            if let Some(links) = self.links(child) {
                links.parents.retain(|known| *known != from);
                links.parents.push(to);
            }
        }
    }
}
