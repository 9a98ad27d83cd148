//! The superblock and its extension, and the structures that belong to the whole file.

use super::Survey;
use super::header::Messages;
use crate::format::free_space::{FreeSpaceHeader, Section, SpaceInfo};
use crate::format::message::{DriverInfo, Extent, MessageFlags, MessageType};
use crate::format::shared_table::TableLocation;
use crate::format::superblock::{FanOuts, Status, Superblock};
use crate::format::{Address, Block, BlockShape, Seal, cache_image, parse};
use crate::inspect::{Code, Kind};

/// The family driver's, and the multi and split drivers'.
const SPREADING_DRIVERS: [&[u8; 8]; 2] = [b"NCSAfami", b"NCSAmult"];

impl Survey<'_> {
    pub(super) fn peek_shared_table(&mut self) -> Option<TableLocation> {
        let extension = self.store.superblock().ok()?.extension.get()?;
        let messages = self.peeking(|survey| survey.messages(extension))?;
        parse(&messages.find(MessageType::SHARED_TABLE)?.body, (self.sizes,)).ok()
    }

    pub(super) fn file(&mut self) -> Option<()> {
        self.check_length();
        let superblock = self.load::<Superblock>(Kind::Superblock, Address(0), ())?;
        if superblock.version >= 3 && superblock.status.intersects(Status::all()) {
            let details =
                "a writer has the file, or died with it; if it died, `h5glass recover` clears its mark";
            self.note(Code::WriteFlag, Address(0), details);
        }
        if let Some(address) = superblock.driver_info.get() {
            self.driver_block(address);
        }
        if let Some(messages) = superblock.extension.get().and_then(|address| self.messages(address)) {
            self.extension(&messages);
        }
        self.space_note();
        self.is_extension_cut = self.refusals > 0;
        self.map.paths.root = Some(self.offset(superblock.root));
        self.link_to(superblock.root, false);
        let mut fetched = 0_usize;
        while let Some(address) = self.waiting.pop_front().filter(|_| self.failure.is_none()) {
            fetched = fetched.checked_sub(1).unwrap_or_else(|| self.fetch_objects(address));
            self.as_owner(address, |survey| survey.visit_object(address == superblock.root));
        }
        if self.is_checking() {
            let mut objects = Vec::from_iter(self.objects.iter().map(|(address, links)| (*address, *links)));
            objects.sort_by_key(|(address, _)| *address);
            for (address, links) in objects {
                let Some(stored) = links.stored else { continue };
                self.as_owner(address, |it| {
                    it.compare_links(stored, links.found, links.users, address, "its count of links")
                });
            }
            self.check_shared_users();
        }
        self.visit_unlinked();
        Some(())
    }

    fn check_length(&mut self) {
        let (len, end) = (Address(self.store.end()), Address(self.end));
        let (has, recorded) = (self.offset(len), self.offset(end));
        if self.store.was_recovered() {
            self.note(
                Code::UnfinishedCommit,
                end,
                "`h5glass recover` completes the commit that was interrupted",
            );
        } else if len > end {
            self.note(
                Code::TrailingBytes,
                end,
                format_args!("{} bytes follow the file's end", has - recorded),
            );
        }
        if len < end {
            self.note(Code::Truncated, len, format_args!("the file has {has} of its {recorded} bytes"));
        }
    }

    fn space_note(&mut self) -> Option<()> {
        let note = self.store.note_ending_at(self.end.min(self.store.end()));
        let note = self.expect(note, Code::BadFreeList, Address(self.end), "the space note")??;
        for range in note.vacancies.into_iter().map(|it| it.range).chain([note.range]) {
            self.claim(Kind::Free, Address(range.start), range.end - range.start);
        }
        Some(())
    }

    fn driver_block(&mut self, address: Address) -> Option<()> {
        let (kind, header_len) = (Kind::DriverInfo, DriverInfo::BLOCK_HEADER_LEN as u64);
        if self.store.check_range(address, header_len).is_err() {
            return self.claim(kind, address, header_len);
        }
        let header = DriverInfo::decode_block_header(&self.read(address, header_len)?);
        let (name, len) = self.expect(header, Code::BadStructure, address, kind)?;
        self.driver(name, address);
        self.claim(kind, address, header_len + u64::from(len))
    }

    fn driver(&mut self, name: [u8; 8], at: Address) {
        if SPREADING_DRIVERS.contains(&&name) {
            let details = "the file is one of several, and only what it holds itself is looked at";
            self.note(Code::SeveralFiles, at, details);
        }
    }

    fn extension(&mut self, messages: &Messages) {
        let sizes = self.sizes;
        let fan_outs =
            self.decoded(messages, MessageType::FAN_OUTS, |body| parse::<FanOuts>(body, ())?.validate());
        self.fan_outs = fan_outs.unwrap_or(self.fan_outs);
        if let Some(info) = self.decoded(messages, MessageType::DRIVER_INFO, DriverInfo::decode) {
            self.driver(info.name, Address(0));
        }
        let decode_extent = |body: &[u8]| parse::<Extent>(body.get(1..).unwrap_or_default(), (sizes,));
        self.decoded(messages, MessageType::CACHE_IMAGE, decode_extent).and_then(|it| self.cache_image(it));
        // These come last, since the cache image may hold their structures.
        if let Some(table) = self.decoded(messages, MessageType::SHARED_TABLE, |body| parse(body, (sizes,))) {
            self.shared_table(table);
        }
        // A writer that did not know the message has left it out of date.
        if messages
            .find(MessageType::SPACE_INFO)
            .is_some_and(|it| !it.flags.contains(MessageFlags::WAS_UNKNOWN))
            && let Some(info) =
                self.decoded(messages, MessageType::SPACE_INFO, |it| SpaceInfo::decode(it, sizes))
        {
            for manager in info.managers.into_iter().filter_map(Address::get) {
                for Section { start, len, .. } in self.free_space(manager).unwrap_or_default() {
                    self.claim(Kind::Free, Address(start), len);
                }
            }
        }
    }

    fn cache_image(&mut self, Extent { address, len }: Extent) -> Option<()> {
        let (kind, len) = (Kind::CacheImage, usize::try_from(len.0).unwrap_or(usize::MAX));
        let shape = BlockShape { len, signature: Some(b"MDCI"), seal: Seal::Last };
        let mut image = self.load::<Block>(kind, address.get()?, shape)?.bytes;
        let start = image.as_ptr().addr();
        let entries = cache_image::decode(&mut image, self.sizes);
        for (home, bytes) in self.expect(entries, Code::BadStructure, address, kind)? {
            self.expect(self.store.supersede(home, bytes), Code::OutOfBounds, address, kind)?;
            self.relocated.insert(home, address.plus((bytes.as_ptr().addr() - start) as u64));
        }
        Some(())
    }

    /// The sections of a free-space manager, of the file or of a heap.
    pub(super) fn free_space(&mut self, manager: Address) -> Option<Vec<Section>> {
        let header = self.load::<FreeSpaceHeader>(Kind::FreeSpaceHeader, manager, ())?;
        let (kind, address, len) = (Kind::FreeSpaceList, header.list, header.list_len.0);
        if header.stored_count.0 == 0 {
            self.claim(Kind::Reserved, address.get()?, header.list_space.0);
            return None;
        }
        let shape = BlockShape { len: len as usize, signature: Some(b"FSSE"), seal: Seal::Last };
        let list = self.load::<Block>(kind, address, shape)?;
        self.claim(Kind::Reserved, address.plus(len), header.list_space.0.saturating_sub(len));
        self.check_back_pointer(&list.bytes[5..], manager, kind, address);
        let sections = header.decode_list(&list.bytes, self.sizes);
        sections.map_err(|error| self.note_error(Code::BadFreeList, address, &error)).ok()
    }
}
