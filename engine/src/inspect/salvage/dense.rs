//! Links and attributes in the newer format, whether they are messages in the header or dense.

use std::collections::BTreeMap;

use super::header::Header;
use super::reader::Reader;
use crate::format::attribute::{AttributeMessage, Part};
use crate::format::fractal_heap::FractalHeapHeader;
use crate::format::link::{Link, StorageInfo, Target};
use crate::format::message::{Message, MessageFlags, MessageRef, MessageType, Shared};
use crate::format::{Address, Block, BlockShape, Decoder, Seal, Sizes, Space, Type, lookup3, uint};
use crate::heap::FractalHeap;
use crate::object::{Form, Record, Table, shared};

#[derive(Default)]
pub(super) struct Items {
    pub info: Option<StorageInfo>,
    pub messages: Vec<Message>,
    pub has_gaps: bool,
    /// Whether the messages are all that dense storage holds, and its index by name leads to them.
    pub is_indexed: bool,
    /// The records of the index by name whose messages could not be read.
    pub unread: Vec<Record>,
    pub has_all_records: bool,
}

impl Items {
    pub fn links(&self, sizes: Sizes) -> Vec<Link> {
        self.messages.iter().filter_map(|message| Link::decode(&message.body, sizes).ok()).collect()
    }
}

/// The bytes of a heap offset, in the heaps of links and of attributes that libhdf5 makes.
fn usual_offset_width(table: Table) -> usize {
    table.heap_shape().id_len - 3
}

impl<'a> Reader<'a> {
    /// Takes the links or the attributes out of a header.
    pub fn items(&mut self, header: &mut Header, table: Table) -> Items {
        let (kind, _, order_width) = table.info_form();
        let info = header
            .take(kind)
            .first()
            .and_then(|it| StorageInfo::decode(&it.body, order_width, self.sizes).ok());
        let mut items = Items { info, messages: header.take(table.item_type()), ..Items::default() };
        let Some(info) = info.filter(StorageInfo::is_dense) else { return items };
        let mut heap = self.load::<FractalHeapHeader>(info.heap, ()).and_then(|_| self.heap(info.heap));
        let (records, is_whole) = self.records(info.by_name, table.name_form());
        items.messages.clear();
        for record in records {
            match self.item(heap.as_mut(), record, table) {
                Some(message) => items.messages.push(message),
                None => items.unread.push(record),
            }
        }
        items.is_indexed = is_whole && items.unread.is_empty();
        Items { has_gaps: !items.is_indexed, has_all_records: is_whole, ..items }
    }

    fn heap(&self, address: Address) -> Option<FractalHeap<'a>> {
        FractalHeap::open(self.store.global(), address).ok()
    }

    fn records(&mut self, tree: Address, form: Form) -> (Vec<Record>, bool) {
        let tree = self.btree2(tree, (form.0, form.len()));
        (tree.records.iter().filter_map(|record| form.decode(record).ok()).collect(), tree.is_whole())
    }

    fn item(&self, heap: Option<&mut FractalHeap>, record: Record, table: Table) -> Option<Message> {
        let body = match heap {
            _ if record.flags.contains(MessageFlags::SHARED) => Shared::Heap(record.id).encode(self.sizes),
            Some(heap) => heap.read(record.id.get(..heap.id_len())?).ok()?.into_owned(),
            None => return None,
        };
        Some(Message { kind: table.item_type(), flags: record.flags, order: record.order as u16, body })
    }

    /// Reads what the heap or the index by name has lost the way to.
    pub fn mend(&mut self, items: &mut Items, table: Table) {
        let Some(info) = items.info else { return };
        let (mut heap, scope) = (self.heap(info.heap), self.store.global());
        let name_of = |message: &Message| table.with_name(scope, message.view(), <[u8]>::to_vec).ok();
        let blocks = self.stray_blocks(info.heap, table);
        let mut unread = std::mem::take(&mut items.unread);
        unread.retain(|record| {
            let (offset, len) = record.id[1..].split_at(usual_offset_width(table));
            let (offset, len) = (uint(offset), uint(&len[..2]) as usize);
            let found = blocks.range(..=offset).next_back().filter(|_| record.id[0] == 0).and_then(
                |(start, block)| {
                    let body = block.as_ref()?.get((offset - start) as usize..)?.get(..len)?.to_vec();
                    Some(Message { order: record.order as u16, ..Message::new(table.item_type(), body) })
                },
            );
            let found =
                found.filter(|message| name_of(message).is_some_and(|name| lookup3(&name, 0) == record.hash));
            found.map(|message| items.messages.push(message)).is_none()
        });
        items.has_gaps = !unread.is_empty() || !items.has_all_records;
        if items.has_all_records {
            return;
        }
        let by_order =
            info.by_order.and_then(Address::get).map(|tree| self.records(tree, table.order_form()));
        let (records, mut is_whole) = by_order.unwrap_or_default();
        let count = records.len();
        let mut more =
            Vec::from_iter(records.into_iter().filter_map(|record| self.item(heap.as_mut(), record, table)));
        is_whole &= more.len() == count;
        if let Some(heap) = heap.filter(|_| !is_whole) {
            more.extend(self.heap_items(&heap, table).unwrap_or_default());
        }
        // What an index says comes last, and so wins.
        let named = more
            .into_iter()
            .rev()
            .chain(std::mem::take(&mut items.messages))
            .filter_map(|it| Some((name_of(&it)?, it)));
        items.messages = BTreeMap::from_iter(named).into_values().collect();
        let counted = self.heap(info.heap).map(|heap| {
            let header = heap.header();
            [header.managed_count, header.huge_count, header.tiny_count]
                .iter()
                .fold(0, |sum, it| it.0.saturating_add(sum))
        });
        items.has_gaps = !is_whole && counted != Some(items.messages.len() as u64);
    }

    /// The direct blocks that name a heap, by their offsets in it. `None` where two have one offset.
    fn stray_blocks(&mut self, heap: Address, table: Table) -> BTreeMap<u64, Option<Vec<u8>>> {
        let offset_field = 5 + self.sizes.offset()..5 + self.sizes.offset() + usual_offset_width(table);
        let mut blocks = BTreeMap::new();
        for address in self.orphans_of(heap, b"FHDB") {
            let shape = |bits: u32| BlockShape {
                len: 1 << bits,
                signature: Some(b"FHDB"),
                seal: Seal::Within(offset_field.end),
            };
            if let Some((Block { bytes, .. }, _)) =
                (9..=16).find_map(|bits| self.peek::<Block>(address, shape(bits)))
            {
                let offset = uint(&bytes[offset_field.clone()]);
                blocks.entry(offset).and_modify(|rival| *rival = None).or_insert(Some(bytes));
            }
        }
        blocks
    }

    /// The messages in a heap's blocks, one after another. Deleted ones stay there, so it needs the list of free space.
    fn heap_items(&mut self, heap: &FractalHeap, table: Table) -> Option<Vec<Message>> {
        let (header, mut blocks, mut messages) = (heap.header(), Vec::new(), Vec::new());
        let sections = header.free_space.get().map(|manager| self.store.stored_sections(manager));
        let sections =
            sections.transpose().ok().map(|stored| stored.map(|(_, sections)| sections).unwrap_or_default());
        let free = BTreeMap::from_iter(
            sections.iter().flatten().filter(|it| it.class == 0).map(|it| (it.start, it.len)),
        );
        let walked = heap.walk_admitted(&mut |block| {
            let sound =
                self.peek::<Block>(block.address, block.shape).filter(|_| block.shape.signature.is_some());
            sound.map(|(it, _)| blocks.extend(block.is_direct.then_some((block.offset, it.bytes)))).is_some()
        });
        for (offset, bytes) in blocks {
            let mut at =
                5 + self.sizes.offset() + header.offset_width() + if header.flags & 2 != 0 { 4 } else { 0 };
            while let Some(rest) = bytes.get(at..) {
                if let Some(&len @ 1..) = free.get(&(offset + at as u64)) {
                    at = at.saturating_add(len as usize);
                    continue;
                }
                let Some(body) = self.len_of_item(rest, table).and_then(|len| rest.get(..len)) else { break };
                messages.push(Message::new(table.item_type(), body.to_vec()));
                at += body.len();
            }
        }
        let (found, counted) = (messages.len() as u64, header.managed_count.0);
        (walked.is_ok() && found == counted || sections.is_some() && found < counted).then_some(messages)
    }

    fn len_of_item(&self, bytes: &[u8], table: Table) -> Option<usize> {
        let offset_of = |part: &[u8]| part.as_ptr().addr() - bytes.as_ptr().addr();
        if table == Table::Links {
            let Link { name, target, .. } = Link::view(bytes, self.sizes).ok()?;
            let end = offset_of(name) + name.len();
            return Some(match target {
                Target::Hard(_) => end + self.sizes.offset(),
                _ => end + 2 + usize::from(Decoder::new(&bytes[end..]).u16().ok()?),
            });
        }
        let attribute = AttributeMessage::decode(bytes).ok()?;
        let resolve = |kind, Part { shared, body }| {
            let flags = if shared { MessageFlags::SHARED } else { MessageFlags::empty() };
            shared::resolve(self.store.global(), MessageRef { flags, ..MessageRef::new(kind, body) }).ok()
        };
        let ty = Type::decode(&resolve(MessageType::DATATYPE, attribute.datatype)?, self.sizes).ok()?;
        let space = Space::decode(&resolve(MessageType::DATASPACE, attribute.dataspace)?, self.sizes).ok()?;
        offset_of(attribute.data).checked_add(space.byte_len(ty.size).ok()? as usize)
    }
}
