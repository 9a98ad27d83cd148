//! Free space that outlives a close, in libhdf5's free-space managers.

use h5glass_vfd::Flavor;

use super::space::{Allocator, Usage};
use super::{FreeList, Kind, Store};
use crate::Result;
use crate::format::free_space::{Client, FreeSpaceHeader, Section, SpaceInfo};
use crate::format::{Address, Block, BlockShape, Length, Seal, Structure};

/// Slots of [`SpaceInfo::managers`].
const METADATA: usize = 0;
const RAW: usize = 2;
const GLOBAL_HEAP: usize = 3;
const LARGE: usize = 6;

/// Each of the managers' six structures may start a page, and so add a section.
const MOST_NEW_SECTIONS: usize = 6;

fn list_shape(header: &FreeSpaceHeader) -> BlockShape {
    BlockShape { len: header.list_len.0 as usize, signature: Some(b"FSSE"), seal: Seal::Last }
}

/// The free lists, each with its slot and section class.
fn lists(allocator: &Allocator) -> Vec<(usize, u8, &FreeList)> {
    let [metadata, raw] = &allocator.in_pages;
    match allocator.page_len() {
        Some(_) => vec![(METADATA, 1, metadata), (RAW, 1, raw), (LARGE, 2, &allocator.free)],
        None => vec![(METADATA, 0, &allocator.free)],
    }
}

impl Store {
    /// A stored manager's header and sections.
    pub fn stored_sections(&self, manager: Address) -> Result<(FreeSpaceHeader, Vec<Section>)> {
        let header = **self.global().get::<FreeSpaceHeader>(Kind::FreeSpaceHeader, manager, ())?;
        if header.stored_count.0 == 0 {
            return Ok((header, Vec::new()));
        }
        let list = self.global().get::<Block>(Kind::FreeSpaceList, header.list, list_shape(&header))?;
        Ok((header, header.decode_list(&list.bytes, self.sizes)?))
    }

    /// Takes over the stored managers' sections, and frees the managers. Returns the message to store.
    pub fn adopt_managers(&self) -> Result<SpaceInfo> {
        let (scope, managers, mut listed) = (self.global(), self.space_info().managers, Vec::new());
        for (slot, manager) in managers.into_iter().enumerate().filter(|(_, manager)| !manager.is_none()) {
            let (header, sections) = self.stored_sections(manager)?;
            sections.iter().try_for_each(|it| self.check_range(Address(it.start), it.len))?;
            listed.push((slot, sections));
            // The file must stop listing this space as free no later than anything refers to it.
            scope.tie(manager);
            scope.delete(Kind::FreeSpaceHeader, manager, header.image_len(self.sizes))?;
            if let Some(list) = header.list.get() {
                scope.delete(Kind::FreeSpaceList, list, header.list_space.0 as usize)?;
            }
        }
        for (slot, sections) in listed {
            let usage = if matches!(slot % LARGE, RAW | GLOBAL_HEAP) { Usage::Raw } else { Usage::Metadata };
            let mut allocator = self.allocator.lock();
            for Section { start, len, .. } in sections {
                let mut range = start..start + len;
                // The rest of a large structure's last page stays with it.
                if let Some(page) = allocator.page_len().filter(|_| slot >= LARGE) {
                    range = range.start.next_multiple_of(page)..range.end / page * page;
                }
                // The last commit has nothing there, so it can be written at once.
                allocator.release(range, usage)?;
            }
            self.publish_end(allocator.end, Flavor::Default);
        }
        let info = &mut self.allocator.lock().info;
        (info.managers, info.settled_end) = ([Address::NONE; 12], Address::NONE);
        Ok(*info)
    }

    /// Stores the free lists right after a commit. Returns the message to store, which must take the old one's place.
    pub fn store_managers(&self) -> Result<SpaceInfo> {
        let (scope, mut info) = (self.global(), self.space_info());
        let counts =
            Vec::from_iter(lists(&self.allocator.lock()).iter().map(|(slot, _, list)| (*slot, list.count())));
        let is_needed = |&(slot, count): &(usize, usize)| {
            count > 0 || (slot == METADATA && counts.iter().any(|(_, count)| *count > 0))
        };
        // The managers' own space changes the lists, so all of it is taken first.
        let mut headers = [None; 12];
        for (slot, count) in counts.iter().copied().filter(is_needed) {
            let mut header =
                FreeSpaceHeader::new(Client::File, 63, self.sizes.max_length().min(i64::MAX as u64));
            header.set_totals(count + MOST_NEW_SECTIONS, 0);
            let len = header.list_len_with(count + MOST_NEW_SECTIONS, self.sizes);
            // A list that grew a little would not fit where an earlier one was, and start a page at each close.
            let page = self.allocator.lock().page_len();
            header.list_space = Length(page.map_or(len, |page| len.next_power_of_two().min(page).max(len)));
            info.managers[slot] = self.allocate_alone(header.image_len(self.sizes) as u64)?;
            header.list = self.allocate_alone(header.list_space.0)?;
            headers[slot] = Some(header);
        }
        let lists = Vec::from_iter(
            lists(&self.allocator.lock()).into_iter().map(|(slot, class, list)| (slot, class, list.clone())),
        );
        for (slot, class, list) in lists {
            let Some(mut header) = headers[slot] else { continue };
            header.set_totals(list.count(), list.bytes());
            let sections = list.ranges().map(|it| Section { start: it.start, len: it.end - it.start, class });
            let mut image = Vec::new();
            header.encode_list(info.managers[slot], &Vec::from_iter(sections), self.sizes, &mut image);
            // It is padded, since libhdf5 fails to flush if it then takes space from a list with room to spare.
            header.list_len = header.list_space;
            scope.put(Kind::FreeSpaceList, header.list, Block::new(list_shape(&header), &image[5..]))?;
            scope.put(Kind::FreeSpaceHeader, info.managers[slot], header)?;
        }
        info.settled_end = Address(self.end());
        Ok(info)
    }

    /// Allocates metadata without starting a block, whose rest would be lost.
    fn allocate_alone(&self, len: u64) -> Result<Address> {
        let mut allocator = self.allocator.lock();
        self.check_growth(&allocator, len)?;
        let start = allocator.allocate_alone(len)?;
        self.publish_end(allocator.end, Flavor::OHdr);
        self.device.uncommitted.write().fresh.add(start..start + len);
        Ok(Address(start))
    }
}
