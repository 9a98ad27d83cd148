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

fn list_shape(header: &FreeSpaceHeader) -> BlockShape {
    BlockShape { len: header.list_len.0 as usize, signature: Some(b"FSSE"), seal: Seal::Last }
}

/// The free lists, each with its slot and section class.
fn lists(allocator: &Allocator) -> Vec<(usize, u8, FreeList)> {
    let [metadata, raw] = allocator.in_pages.clone();
    let mut lists = match allocator.page_len() {
        Some(_) => vec![(METADATA, 1, metadata), (RAW, 1, raw), (LARGE, 2, allocator.free.clone())],
        None => vec![(METADATA, 0, allocator.free.clone())],
    };
    lists.retain(|(_, _, list)| list.count() > 0);
    lists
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
        let (scope, managers) = (self.global(), self.space_info().managers);
        for (slot, manager) in managers.into_iter().enumerate().filter(|(_, manager)| !manager.is_none()) {
            let (header, sections) = self.stored_sections(manager)?;
            scope.delete(Kind::FreeSpaceHeader, manager, header.image_len(self.sizes))?;
            if let Some(list) = header.list.get() {
                scope.delete(Kind::FreeSpaceList, list, header.list_space.0 as usize)?;
            }
            let usage = if matches!(slot % LARGE, RAW | GLOBAL_HEAP) { Usage::Raw } else { Usage::Metadata };
            let mut allocator = self.allocator.lock();
            for Section { start, len, .. } in sections {
                let mut range = self.device.bounded(start, len)?;
                // The rest of a large structure's last page stays with it.
                if let Some(page) = allocator.page_len().filter(|_| slot >= LARGE) {
                    range = range.start.next_multiple_of(page)..range.end / page * page;
                }
                allocator.release_later(range, usage);
            }
        }
        let info = &mut self.allocator.lock().info;
        (info.managers, info.settled_end) = ([Address::NONE; 12], Address::NONE);
        Ok(*info)
    }

    /// Stores the free lists right after a commit, in new space so that they stay as they are. Returns
    /// the message to store, which must take the old one's place.
    pub fn store_managers(&self) -> Result<SpaceInfo> {
        let (scope, mut info) = (self.global(), self.space_info());
        let (lists, page) = {
            let allocator = self.allocator.lock();
            (lists(&allocator), allocator.page_len().unwrap_or(1))
        };
        let extend = |len: u64| {
            let mut allocator = self.allocator.lock();
            self.check_growth(&allocator, len)?;
            let start = allocator.extend(len.next_multiple_of(page), page)?;
            self.publish_end(allocator.end, Flavor::OHdr);
            Ok::<_, crate::Error>(Address(start))
        };
        for (slot, class, list) in lists {
            let mut header =
                FreeSpaceHeader::new(Client::File, 63, self.sizes.max_length().min(i64::MAX as u64));
            header.set_totals(list.count(), list.bytes());
            let section = |range: std::ops::Range<u64>| Section {
                start: range.start,
                len: range.end - range.start,
                class,
            };
            let address = extend(header.image_len(self.sizes) as u64)?;
            let mut image = Vec::new();
            header.encode_list(
                address,
                &list.ranges().map(section).collect::<Vec<_>>(),
                self.sizes,
                &mut image,
            );
            header.list_len = Length(image.len() as u64 + 4);
            (header.list_space, header.list) = (header.list_len, extend(header.list_len.0)?);
            scope.put(Kind::FreeSpaceList, header.list, Block::new(list_shape(&header), &image[5..]))?;
            scope.put(Kind::FreeSpaceHeader, address, header)?;
            info.managers[slot] = address;
        }
        info.settled_end = Address(self.end());
        Ok(info)
    }
}
