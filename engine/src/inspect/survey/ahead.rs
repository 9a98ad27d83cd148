//! Fetching the structures of many objects together, in a survey of distant storage.

use super::Survey;
use crate::data::{Access, Dataset};
use crate::format::Address;
use crate::object::{Header, ObjectKind, attribute, group};

/// So many objects are fetched together.
const WIDTH: usize = 128;

impl Survey<'_> {
    /// Fetches what will be read of `first` and the objects that wait behind it. Returns how many of those it has done.
    pub(super) fn fetch_objects(&mut self, first: Address) -> usize {
        if !self.store.is_distant() {
            return usize::MAX;
        }
        let objects = Vec::from_iter([first].into_iter().chain(self.waiting.iter().copied()).take(WIDTH));
        let step = |&address: &Address| {
            let header = Header::open(self.store.of(address))?;
            let attributes = attribute::list(&header).map(drop);
            match header.kind()? {
                ObjectKind::Group => group::for_each(&header, &mut |_| Ok(())),
                ObjectKind::Dataset => Dataset::open(&header, &Access::default())?.walk_index(header.scope),
                ObjectKind::Datatype => attributes,
            }
        };
        self.failure = self.limits.enforce(|| self.store.rehearse(&objects, step)).err();
        objects.len() - 1
    }
}
