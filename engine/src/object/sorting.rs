//! The orders of links and attributes, and coming to one of many by its position.

use super::Header;
use super::table::Table;
use crate::Result;
use crate::format::message::MessageRef;

/// The order of a listing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sorting {
    pub by_creation: bool,
    pub is_native: bool,
    pub is_reversed: bool,
}

/// Fewer items are listed even for one of them.
const FEW_ITEMS: u64 = 128;
/// About how many structures it takes to come to an item by its position.
pub(super) const FETCHES_PER_POSITION: u64 = 8;
/// After so many fetches for single items, or one for every fourth item, a listing serves better.
const MOST_FETCHES: u64 = 2048;

/// Whether `count` items are too many to be listed after `spent` fetches for single ones.
pub(super) fn is_long(count: u64, spent: u64) -> bool {
    count >= FEW_ITEMS && spent < MOST_FETCHES.min(count / 4)
}

impl Sorting {
    /// What `read` makes of the outline at `position`, and the fetches that it took, if the table has it, is indexed in
    /// this order, and [`is_long`].
    pub(super) fn one_of<R>(
        self,
        table: Table,
        header: &Header,
        position: u64,
        spent: u64,
        read: impl FnOnce(MessageRef, u64) -> Result<R>,
    ) -> Result<Option<(R, u64)>> {
        let dense = table.dense(header)?.filter(|_| self.by_creation || self.is_native);
        let Some(mut dense) = dense.filter(|dense| position < dense.count() && is_long(dense.count(), spent))
        else {
            return Ok(None);
        };
        let rank = if self.is_reversed { dense.count() - 1 - position } else { position };
        let found = dense.nth(self.by_creation, rank)?;
        found.map(|it| Ok((read(it.message.view(), it.unread)?, FETCHES_PER_POSITION))).transpose()
    }
}
