//! A heap's free-space manager: the free ranges inside its direct blocks.
//!
//! libhdf5 also lists blocks that were skipped or freed. Those sections are dropped at the first edit,
//! since the doubling table shows the same.

use super::FractalHeap;
use crate::Result;
use crate::format::free_space::{Client, FreeSpaceHeader, Section};
use crate::format::{Address, Length, Seal, Sizes, Structure};
use crate::index::btree2::NodeVisitor;
use crate::store::{FreeList, Kind};

/// The section list, in a form that is quick to search.
#[derive(Clone)]
struct Sections {
    manager: Address,
    header: FreeSpaceHeader,
    free: FreeList,
}

impl Structure for Sections {
    type Args = (Address, FreeSpaceHeader);

    fn first_len((_, header): Self::Args, _: Sizes) -> u64 {
        header.list_len.0
    }

    fn decode(image: Vec<u8>, (manager, header): Self::Args, sizes: Sizes) -> Result<Self> {
        let mut free = FreeList::default();
        for section in header.decode_list(&image, sizes)?.into_iter().filter(|section| section.class == 0) {
            free.insert(section.start..section.start.saturating_add(section.len))?;
        }
        Ok(Self { manager, header, free })
    }

    fn image_len(&self, _: Sizes) -> usize {
        self.header.list_len.0 as usize
    }

    fn encode(&self, sizes: Sizes, out: &mut Vec<u8>) -> Seal {
        let sections = self.free.ranges().map(|range| Section {
            start: range.start,
            len: range.end - range.start,
            class: 0,
        });
        self.header.encode_list(self.manager, &sections.collect::<Vec<_>>(), sizes, out);
        Seal::Last
    }
}

/// libhdf5 fails if its first change to a list fills just the room that this had to spare, and that change adds less
/// than this: one section, and a byte to the count of each length if it is the 256th or the 65,536th. Without any room, an
/// unlink could not be stored on a full disk.
fn least_slack(free: &FreeList) -> u64 {
    32 + free.count_lengths() as u64
}

impl FractalHeap<'_> {
    /// Lets `change` work on the free ranges, and stores the result.
    pub(super) fn with_sections<R>(&mut self, change: impl FnOnce(&mut FreeList) -> Result<R>) -> Result<R> {
        let (scope, kind) = (self.scope, Kind::FreeSpaceList);
        if self.header.free_space.is_none() {
            let header = FreeSpaceHeader::new(
                Client::FractalHeap,
                self.header.offset_bits,
                self.header.max_direct_len.0,
            );
            self.header.free_space = scope.create(Kind::FreeSpaceHeader, header)?;
        }
        let manager = self.header.free_space;
        let mut header = scope.modify::<FreeSpaceHeader>(Kind::FreeSpaceHeader, manager, ())?;
        let stored = header.list.get().filter(|_| header.stored_count.0 > 0);
        let mut stored =
            stored.map(|list| scope.modify::<Sections>(kind, list, (manager, *header))).transpose()?;
        let mut free = stored.as_mut().map(|stored| std::mem::take(&mut stored.free)).unwrap_or_default();
        let result = change(&mut free)?;
        header.set_totals(free.count(), free.bytes());
        let needed =
            if free.count() > 0 { header.list_len_with(free.count_lengths(), scope.sizes()) } else { 0 };
        header.list_len = Length(needed);
        let slack = least_slack(&free);
        if let Some(mut stored) = stored
            && free.count() > 0
            && (needed + slack..=4 * needed + slack).contains(&header.list_space.0)
            && !scope.must_copy(header.list, header.list_space.0)
        {
            (stored.header, stored.free) = (*header, free);
            return Ok(result);
        }
        if let Some(list) = std::mem::take(&mut header.list).get() {
            scope.delete(kind, list, header.list_space.0 as usize)?;
        }
        header.list_space = Length(needed + needed / 2 + slack);
        if free.count() > 0 {
            header.list = scope.allocate(header.list_space.0, kind.flavor())?;
            scope.put(kind, header.list, Sections { manager, header: *header, free })?;
            return Ok(result);
        }
        let len = header.image_len(scope.sizes());
        drop(header);
        self.header.free_space = Address::NONE;
        scope.delete(Kind::FreeSpaceHeader, manager, len).map(|()| result)
    }

    pub(super) fn walk_sections(&self, visit: &mut NodeVisitor) -> Result<()> {
        let Some(manager) = self.header.free_space.get() else { return Ok(()) };
        let header = **self.scope.get::<FreeSpaceHeader>(Kind::FreeSpaceHeader, manager, ())?;
        if let Some(list) = header.list.get() {
            visit(Kind::FreeSpaceList, list, header.list_space.0 as usize)?;
        }
        visit(Kind::FreeSpaceHeader, manager, header.image_len(self.scope.sizes()))
    }
}
