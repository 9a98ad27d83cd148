//! New headers and indexes for all that was found, after the end of the file.

use std::collections::HashMap;

use rustc_hash::FxHashMap;

use super::Loss;
use super::dataset::Dataset;
use super::dense::Items;
use super::objects::{Content, Group, Object, Rescue, hard_link};
use super::origin::{image_of, superblock};
use super::view::Patches;
use crate::Result;
use crate::format::btree1::{Indexes, Node, NodeShape};
use crate::format::fill::{Fill, WriteFill};
use crate::format::header::{Framing, HeaderChunk, HeaderFlags, Prefix};
use crate::format::layout::{Chunking, IndexKind, Layout};
use crate::format::link::{GroupInfo, Link, StorageInfo, Target};
use crate::format::message::{Extent, Message, MessageType};
use crate::format::message_list::MessageList;
use crate::format::superblock::{FanOuts, Superblock};
use crate::format::{Address, Bounds, Encoder, Length, Sizes, to_bytes};
use crate::object::{Table, shared};
use crate::store::Scope;

const LOST_AND_FOUND: &str = "lost+found";

struct Builder<'a> {
    scope: Scope<'a>,
    sizes: Sizes,
    patches: Patches,
    end: u64,
    /// The objects whose headers are not where they were, or that had none.
    moved: FxHashMap<Address, Address>,
}

impl Rescue<'_> {
    /// Returns the patches, each object's loss by its address in the view, and the findings.
    pub fn rebuild(mut self) -> Result<(Patches, HashMap<u64, Loss>, Vec<String>)> {
        self.link_lost_and_found();
        let (origin, sizes, mut losses) = (self.origin, self.reader.sizes, HashMap::new());
        // Nothing that is cut off may lead into the new structures.
        let recorded = Some(origin.superblock.end).filter(|&end| end < sizes.max_length().min(1 << 60) / 2);
        let end = self.reader.len.max(self.patches.end()).max(recorded.unwrap_or(0));
        let mut builder = Builder {
            scope: origin.store.global(),
            sizes,
            patches: self.patches,
            end,
            moved: FxHashMap::default(),
        };
        let stub_len = builder.stub(HeaderFlags::TRACKS_ORDER, Address(0), 0).len() as u64;
        for (&address, _) in self.objects.iter().filter(|(_, object)| object.header.room < stub_len) {
            builder.moved.insert(address, Address(builder.end));
            builder.end += stub_len;
        }
        for (address, mut object) in self.objects {
            let (address, messages) = (builder.place_of(address), builder.messages(&mut object)?);
            builder.put_header(address, object.header.flags, &messages);
            losses.extend((object.loss != Loss::default()).then_some((address.0, object.loss)));
        }
        let extension = origin.shared_table.as_ref().map_or(Address::NONE, |table| {
            let address = builder.append(vec![0; stub_len as usize]);
            builder.put_header(address, HeaderFlags::empty(), std::slice::from_ref(table));
            address
        });
        Sizes { length: sizes.offset, ..sizes }
            .check_length(origin.store.base() + builder.end, "the rescued file")?;
        let new = Superblock {
            root: builder.place_of(self.root),
            extension,
            ..superblock(origin.store.base(), sizes, builder.end)
        };
        builder.patches.put(0, image_of(&new, sizes));
        let mut findings = origin.findings();
        findings.extend(
            self.reader
                .is_exhausted()
                .then(|| "its pointers lead to the same bytes so often that not all were followed".into()),
        );
        Ok((builder.patches, losses, findings))
    }

    fn link_lost_and_found(&mut self) {
        if self.found.is_empty() {
            return;
        }
        let links = std::mem::take(&mut self.found)
            .into_iter()
            .map(|(name, address)| hard_link(name.into(), address))
            .collect();
        let address = self.invent(Object {
            content: Content::Group(Group { links, ..Group::default() }),
            ..Object::default()
        });
        let Some(Content::Group(root)) = self.objects.get_mut(&self.root).map(|root| &mut root.content)
        else {
            return;
        };
        // A file that was rescued before has one already.
        let mut name = Vec::from(LOST_AND_FOUND);
        while root.links.iter().any(|link| link.name == name) {
            name.push(b'+');
        }
        root.links.push(hard_link(name, address));
    }
}

impl Builder<'_> {
    fn place_of(&self, address: Address) -> Address {
        self.moved.get(&address).copied().unwrap_or(address)
    }

    fn append(&mut self, bytes: Vec<u8>) -> Address {
        let address = self.end;
        self.end += bytes.len() as u64;
        self.patches.put(address, bytes);
        Address(address)
    }

    fn chunk(&self, flags: HeaderFlags, prefix: Option<Prefix>, all: &[Message]) -> Vec<u8> {
        let framing =
            Framing { version: 2, flags: flags & (HeaderFlags::TRACKS_ORDER | HeaderFlags::INDEXES_ORDER) };
        let mut messages = MessageList::with_capacity(0);
        all.iter().for_each(|message| messages.push(message.view()));
        let capacity = messages.framed_len(framing);
        image_of(&HeaderChunk { framing, prefix, capacity, messages, stored_nulls: None }, self.sizes)
    }

    /// A header so short that it fits where the old one was, which keeps references valid. It leads to the messages.
    fn stub(&self, flags: HeaderFlags, address: Address, len: u64) -> Vec<u8> {
        let body = to_bytes(&Extent { address, len: Length(len) }, (self.sizes,));
        self.chunk(flags, Some(Prefix::default()), &[Message::new(MessageType::CONTINUATION, body)])
    }

    fn put_header(&mut self, address: Address, flags: HeaderFlags, messages: &[Message]) {
        let rest = self.chunk(flags, None, messages);
        let len = rest.len() as u64;
        let rest = self.append(rest);
        self.patches.put(address.0, self.stub(flags, rest, len));
    }

    fn messages(&mut self, object: &mut Object) -> Result<Vec<Message>> {
        let (header, sizes) = (&mut object.header, self.sizes);
        let mut messages = self.attributes(std::mem::take(&mut object.attributes), header.flags);
        match &mut object.content {
            Content::Group(Group { links, items, .. }) => {
                header.take(MessageType::GROUP_INFO);
                messages.push(Message::new(MessageType::GROUP_INFO, GroupInfo::default().encode()));
                let info = items.info.unwrap_or_default();
                let info = StorageInfo::new(info.next_order.is_some(), info.by_order.is_some());
                messages.push(Message::new(MessageType::LINK_INFO, info.encode(8, sizes)));
                let mut names = std::collections::HashSet::new();
                for link in links.iter().filter(|link| names.insert(&link.name)) {
                    let target = match link.target {
                        Target::Hard(address) => Target::Hard(self.place_of(address)),
                        ref other => other.clone(),
                    };
                    let order = info.next_order.map(|_| link.order.unwrap_or(u64::from(u32::MAX)));
                    messages.push(Message::new(
                        MessageType::LINK,
                        Link { target, order, ..link.borrowed() }.encode(sizes),
                    ));
                }
            }
            Content::Dataset(dataset) => {
                if !matches!(dataset.layout, Layout::Compact(_) | Layout::Virtual(_)) {
                    header.take(MessageType::LAYOUT);
                    header.take(MessageType::DATASPACE);
                    messages.push(Message::new(
                        MessageType::DATASPACE,
                        dataset.space.encode(sizes, Bounds::default())?,
                    ));
                    messages.push(Message::new(MessageType::LAYOUT, self.layout(dataset).encode(sizes)));
                }
                let fill = header
                    .find(MessageType::FILL)
                    .and_then(|it| Fill::decode(&shared::resolve(self.scope, it.view()).ok()?).ok());
                // What is missing has to read as the fill value, even where the writer never wanted that.
                if let Some(fill) =
                    fill.filter(|fill| fill.write == WriteFill::Never && !object.loss.missing.is_empty())
                {
                    header.take(MessageType::FILL);
                    messages.push(Message::new(
                        MessageType::FILL,
                        Fill { write: WriteFill::IfSet, ..fill }.encode(Bounds::default()),
                    ));
                }
            }
            Content::Datatype => {}
        }
        if messages.extract_if(.., |message| message.body.len() > u16::MAX.into()).count() > 0 {
            object.loss.notes.push("an attribute or a link of over 64 KiB is lost".into());
        }
        Ok([std::mem::take(&mut object.header.messages), messages].concat())
    }

    /// Dense storage that is whole stays, since it may hold attributes that are too long for a header.
    fn attributes(
        &self,
        Items { info, messages, is_indexed, .. }: Items,
        flags: HeaderFlags,
    ) -> Vec<Message> {
        let (kind, _, order_width) = Table::Attributes.info_form();
        let compact = StorageInfo::new(
            flags.contains(HeaderFlags::TRACKS_ORDER),
            flags.contains(HeaderFlags::INDEXES_ORDER),
        );
        let (info, messages) = match info.filter(|_| is_indexed) {
            Some(info) => (StorageInfo { by_order: None, ..info }, Vec::new()),
            None => (compact, messages),
        };
        std::iter::once(Message::new(kind, info.encode(order_width, self.sizes))).chain(messages).collect()
    }

    /// Chunks get a version 1 B-tree, which takes any shape. They are in order.
    fn layout(&mut self, dataset: &Dataset) -> Layout {
        let chunking = match dataset.layout {
            Layout::Chunked(ref chunking) => chunking,
            Layout::Contiguous { address, len } => {
                return Layout::Contiguous {
                    address,
                    len: len.or(dataset.space.byte_len(dataset.ty.size).ok()),
                };
            }
            ref other => return other.clone(),
        };
        let key = |place: &[u64], past: u64, (len, mask): (u64, u32)| {
            let mut key = Vec::new();
            key.u32(len as u32).u32(mask);
            place
                .iter()
                .zip(&chunking.dims)
                .for_each(|(at, side)| _ = key.u64((at + past).saturating_mul(*side)));
            key.u64(past * chunking.element_len);
            key
        };
        let last_key = dataset.chunks.last().map(|last| key(&last.place, 1, (0, 0))).unwrap_or_default();
        let entries = dataset
            .chunks
            .iter()
            .map(|it| (key(&it.place, 0, (it.stored.len, it.stored.mask)), it.stored.address));
        let shape = NodeShape {
            indexes: Indexes::Chunks,
            key_len: last_key.len(),
            capacity: 2 * usize::from(FanOuts::default().chunk),
        };
        let (mut entries, mut level) = (Vec::from_iter(entries), 0);
        while entries.len() > 1 || entries.len() == 1 && level == 0 {
            let mut parents = Vec::new();
            for (number, part) in entries.chunks(shape.capacity).enumerate() {
                let next = entries.get((number + 1) * shape.capacity).map_or(&last_key, |(key, _)| key);
                let keys = part.iter().map(|(key, _)| key).chain([next]).flatten().copied().collect();
                let node = Node {
                    level,
                    keys,
                    children: part.iter().map(|(_, child)| *child).collect(),
                    ..Node::empty(shape)
                };
                // A node takes room for all its children, but the view reads zeros where it has no patch.
                let mut image = image_of(&node, self.sizes);
                let unused = image.iter().rev().take_while(|&&byte| byte == 0).count();
                image.truncate(image.len() - unused);
                image.shrink_to_fit();
                parents.push((part[0].0.clone(), self.append(image)));
                self.end += unused as u64;
            }
            (entries, level) = (parents, level + 1);
        }
        let address = entries.first().map_or(Address::NONE, |(_, root)| *root);
        Layout::Chunked(Chunking {
            version: 3,
            raw_edges: false,
            index: IndexKind::BTree1,
            address,
            ..chunking.clone()
        })
    }
}
