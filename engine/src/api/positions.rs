//! Links by their position, without listing a large group for the sake of a few.

use std::collections::VecDeque;
use std::sync::Arc;

use super::links::{listing, trace_name};
use crate::format::message::MessageType;
use crate::object::{Header, group};
use crate::{Group, IndexType, IterationCursor, IterationOrder, Link, Result};

/// The links of a group in order, as they were when [`Group::link_reader`] was called.
#[derive(Debug)]
pub struct LinkReader {
    group: Group,
    cursor: IterationCursor,
    found: Found,
}

#[derive(Debug)]
enum Found {
    /// The link at a position.
    One(u64, Link),
    All(Arc<VecDeque<Link>>),
}

impl Group {
    /// The link at `position`, if there are so many. A loop over all positions takes about as long as one listing.
    pub fn link_at(
        &self,
        index_type: IndexType,
        iteration_order: IterationOrder,
        position: u64,
    ) -> Result<Option<Link>> {
        Ok(match self.find_at(IterationCursor::start(index_type, iteration_order).skip(position))? {
            Found::One(_, link) => Some(link),
            Found::All(links) => links.get(crate::selection::index(position)).cloned(),
        })
    }

    /// The links from `cursor` on. In a file that is open for reading, a loop that stops early need not list a large group.
    ///
    /// ```
    /// use h5glass::{IndexType, IterationCursor, IterationOrder};
    ///
    /// # let file = h5glass::File::in_memory()?;
    /// file.create_group("only")?;
    /// let mut links = file.link_reader(IterationCursor::start(IndexType::Name, IterationOrder::Native))?;
    /// assert_eq!(links.next_link()?.unwrap().name, b"only");
    /// assert!(links.next_link()?.is_none());
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn link_reader(&self, cursor: IterationCursor) -> Result<LinkReader> {
        let store = &self.site().file().store;
        let found = match store.is_writable() || store.is_swmr_reader() {
            true => Found::All(self.link_list(cursor.index_type(), cursor.iteration_order())?),
            false => self.find_at(cursor)?,
        };
        Ok(LinkReader { group: self.clone(), cursor, found })
    }

    fn find_at(&self, cursor: IterationCursor) -> Result<Found> {
        let (index_type, order, position) =
            (cursor.index_type(), cursor.iteration_order(), cursor.position());
        let find = |header: &Header| {
            let scope = header.scope;
            // Distant storage fetches a listing in a few rounds, and one link in as many.
            let spent = scope.spent_on_positions(MessageType::LINK, [index_type as u8, order as u8]);
            if let Some(spent) = spent.filter(|_| !scope.is_distant())
                && let Some((link, fetches)) =
                    group::Sorting::of(index_type, order).link_at(header, position, spent)?
            {
                scope.spend_on_position(MessageType::LINK, fetches);
                trace_name(header, &link);
                return Ok(Found::One(position, link.into()));
            }
            listing(self.site().file(), header, index_type, order).map(Found::All)
        };
        self.call("links", || self.node().with_header(find))
    }
}

impl LinkReader {
    /// The link at the cursor, which then moves on. `None` past the last.
    pub fn next_link(&mut self) -> Result<Option<&Link>> {
        let position = self.cursor.position();
        if matches!(self.found, Found::One(at, _) if at != position) {
            self.found = self.group.find_at(self.cursor)?;
        }
        self.cursor = self.cursor.skip(1);
        Ok(match &self.found {
            Found::One(_, link) => Some(link),
            Found::All(links) => links.get(crate::selection::index(position)),
        })
    }
}
