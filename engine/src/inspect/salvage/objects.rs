//! Finding the objects, and a place for each.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::Loss;
use super::dataset::Dataset;
use super::dense::Items;
use super::header::Header;
use super::origin::Origin;
use super::reader::Reader;
use super::scan::HEADER;
use super::symbols::Symbols;
use super::view::Patches;
use crate::format::link::{Link, StorageInfo, Target};
use crate::format::message::MessageType;
use crate::format::symbol_table::{Scratch, SymbolTable};
use crate::format::{Address, parse};
use crate::object::{Table, quoted};

/// No header but the root's can start this early: it follows the superblock, of 96 bytes or of 48.
const ROOT_BEFORE: [u64; 2] = [136, 87];

#[derive(Default)]
pub(super) struct Object {
    /// Less the links, the attributes, and the messages that lead to those.
    pub header: Header,
    pub attributes: Items,
    pub content: Content,
    pub loss: Loss,
}

#[derive(Default)]
#[allow(clippy::large_enum_variant, reason = "a boxed group could not be matched by its fields")]
pub(super) enum Content {
    Group(Group),
    Dataset(Box<Dataset>),
    #[default]
    Datatype,
}

#[derive(Default)]
pub(super) struct Group {
    pub links: Vec<Link>,
    /// Where the links came from, in the one format or in the other.
    pub items: Items,
    pub symbols: Option<Symbols>,
}

impl Group {
    fn targets(&self) -> impl Iterator<Item = Address> {
        self.links
            .iter()
            .filter_map(|link| if let Target::Hard(address) = link.target { Some(address) } else { None })
    }

    fn is_whole(&self) -> bool {
        !self.items.has_gaps && self.symbols.as_ref().is_none_or(|symbols| !symbols.has_gaps)
    }
}

impl Object {
    pub fn group(&self) -> Option<&Group> {
        if let Content::Group(group) = &self.content { Some(group) } else { None }
    }

    pub fn dataset(&mut self) -> Option<&mut Dataset> {
        if let Content::Dataset(dataset) = &mut self.content { Some(dataset) } else { None }
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.loss.notes.push(note.into());
    }
}

pub(super) struct Rescue<'a> {
    pub reader: Reader<'a>,
    pub origin: &'a Origin,
    /// An object that has no header in the file has an address from beyond any file.
    pub objects: BTreeMap<Address, Object>,
    pub root: Address,
    /// The objects that the root leads to without help.
    pub linked: FxHashSet<Address>,
    /// What goes into `/lost+found`, by name.
    pub found: BTreeMap<String, Address>,
    pub patches: Patches,
    tried: FxHashSet<Address>,
    invented: u64,
}

pub(super) fn hard_link(name: Vec<u8>, address: Address) -> Link {
    Link { name, utf8: false, order: None, target: Target::Hard(address) }
}

impl<'a> Rescue<'a> {
    pub fn new(reader: Reader<'a>, origin: &'a Origin) -> Self {
        let (objects, linked, found, patches, tried) = Default::default();
        Self {
            reader,
            origin,
            objects,
            root: origin.superblock.root,
            linked,
            found,
            patches,
            tried,
            invented: 0,
        }
    }

    pub fn invent(&mut self, object: Object) -> Address {
        self.invented += 1;
        let address = Address((1 << 63) + self.invented);
        self.objects.insert(address, object);
        address
    }

    /// A group without a header. It is not worth having without links.
    fn invent_group(&mut self, group: Group, at: Address) -> Option<Address> {
        (!group.links.is_empty() || group.symbols.is_some()).then_some(())?;
        let mut object = Object { content: Content::Group(group), ..Object::default() };
        object.note(format!("its header is lost; its links were found at {at}"));
        Some(self.invent(object))
    }

    /// Reads the object at `start` and all that it leads to.
    fn visit(&mut self, start: Address, scratch: Scratch) {
        let mut waiting = vec![(start, scratch)];
        while let Some((address, scratch)) = waiting.pop() {
            if !self.tried.insert(address) {
                continue;
            }
            let header = self.reader.header(address);
            let Some(object) =
                header.and_then(|it| self.object(it)).or_else(|| self.cached_group(address, scratch))
            else {
                continue;
            };
            if let Some(group) = object.group() {
                waiting.extend(group.targets().map(|target| (target, Scratch::Empty)));
                waiting.extend(group.symbols.iter().flat_map(|symbols| symbols.members.iter().copied()));
            }
            self.objects.insert(address, object);
        }
    }

    fn object(&mut self, mut header: Header) -> Option<Object> {
        let has = |kind| header.find(kind).is_some();
        let content = if has(MessageType::LINK_INFO) || has(MessageType::LINK) {
            let items = self.reader.items(&mut header, Table::Links);
            Content::Group(Group { links: items.links(self.reader.sizes), items, symbols: None })
        } else if let Some(table) = header.find(MessageType::SYMBOL_TABLE) {
            Content::Group(self.reader.symbol_table(parse(&table.body, (self.reader.sizes,)).ok()?))
        } else if has(MessageType::DATASPACE) || has(MessageType::LAYOUT) {
            Content::Dataset(Box::new(self.reader.dataset(&header)?))
        } else if has(MessageType::DATATYPE) && header.is_whole {
            Content::Datatype
        } else {
            return None;
        };
        header.take(MessageType::SYMBOL_TABLE);
        let attributes = self.reader.items(&mut header, Table::Attributes);
        let mut object = Object { header, attributes, content, loss: Loss::default() };
        if !object.header.is_whole {
            let what = if object.group().is_some() { "attributes and links" } else { "attributes" };
            object.note(format!("a part of its header is lost, so {what} may be missing"));
        }
        Some(object)
    }

    /// What a link of the original format remembers of a group whose header is lost.
    fn cached_group(&mut self, address: Address, scratch: Scratch) -> Option<Object> {
        let Scratch::Group(table) = scratch else { return None };
        let group =
            Some(self.reader.symbol_table(table)).filter(|group| group.is_whole() || !group.links.is_empty());
        let header =
            Header { room: if self.reader.is_claimed(address) { 0 } else { 40 }, ..Header::default() };
        let mut object = Object { header, content: Content::Group(group?), ..Object::default() };
        object.note("its header is lost, and with it any attributes");
        Some(object)
    }

    /// How well the headers suit the assumed superblock. `marks` are where structures seem to start.
    pub fn score(&mut self, headers: impl Iterator<Item = Address>, marks: &BTreeSet<u64>) -> u64 {
        headers.for_each(|address| self.visit(address, Scratch::Empty));
        let agreeing = self.objects.values().map(|object| match &object.content {
            Content::Group(group) => group.targets().filter(|target| marks.contains(&target.0)).count(),
            Content::Dataset(dataset) => dataset.contiguous().map_or(0, |bytes| {
                let is_clear = bytes.end <= self.reader.len && marks.range(bytes.clone()).next().is_none();
                usize::from(is_clear)
                    + usize::from(bytes.end == self.reader.len || marks.contains(&bytes.end))
            }),
            Content::Datatype => 0,
        });
        let count = (agreeing.sum::<usize>() + self.objects.len()) as u64;
        if count == 0 { 0 } else { count + self.reader.accepted }
    }

    pub fn find_objects(&mut self) {
        if self.origin.is_guessed {
            self.reader.lost::<()>(Address(48));
        }
        self.visit(self.root, self.origin.superblock.root_scratch);
        let mut known = self.reader.metadata.clone();
        for bytes in self.objects.values_mut().filter_map(Object::dataset).flat_map(|it| it.stored_bytes()) {
            known.add(bytes.clone());
            self.reader.values.add(bytes);
        }
        self.reader.scan(&known.gaps(self.reader.len), usize::MAX);
        // Deleted objects too take what is theirs, before anything is adopted.
        for address in self.reader.orphans(HEADER) {
            self.visit(address, Scratch::Empty);
        }
        if self.objects.get(&self.root).is_none_or(|root| root.group().is_none()) {
            self.root = self.first_group().unwrap_or(Address::NONE);
        }
        self.invent_groups();
        self.adopt_symbol_nodes();
        self.mend_tables();
        self.adopt_chunks();
        self.place_orphans();
    }

    fn first_group(&self) -> Option<Address> {
        let (&address, object) = self.objects.first_key_value()?;
        // Some releases gave the superblock's extension, which comes first, the messages of an empty group.
        let group = object.group().filter(|group| !group.links.is_empty() || self.objects.len() == 1)?;
        let is_old = group.symbols.is_some();
        (address.0 < ROOT_BEFORE[usize::from(!is_old)]).then_some(address)
    }

    /// Makes groups of the heaps and the continuations that no header leads to.
    fn invent_groups(&mut self) {
        let sizes = self.reader.sizes;
        for heap in self.reader.orphans(b"HEAP") {
            let group = self.reader.symbol_table(SymbolTable { tree: self.reader.tree_before(heap), heap });
            let address = self.invent_group(group, heap);
            // There is no room for a second group in the first KiB.
            if self.root.is_none() && heap.0 < 1024 {
                self.root = address.unwrap_or(Address::NONE);
            }
        }
        for heap in self.reader.orphans(b"FRHP") {
            let mut items =
                Items { info: Some(StorageInfo { heap, ..StorageInfo::default() }), ..Items::default() };
            self.reader.mend(&mut items, Table::Links);
            self.invent_group(Group { links: items.links(sizes), ..Group::default() }, heap);
        }
        for address in self.reader.orphans(b"OCHK") {
            let mut header = Header {
                messages: self.reader.stray_messages(address).unwrap_or_default(),
                ..Header::default()
            };
            let items = Items { messages: header.take(MessageType::LINK), ..Items::default() };
            self.invent_group(Group { links: items.links(sizes), ..Group::default() }, address);
        }
    }

    fn mend_tables(&mut self) {
        for object in self.objects.values_mut() {
            if object.attributes.has_gaps {
                self.reader.mend(&mut object.attributes, Table::Attributes);
                let note = if object.attributes.has_gaps {
                    "attributes are lost"
                } else {
                    "its index of attributes is rebuilt"
                };
                object.note(note);
            }
            let Content::Group(group) = &mut object.content else { continue };
            let was_whole = group.is_whole();
            if group.items.has_gaps {
                self.reader.mend(&mut group.items, Table::Links);
                group.links = group.items.links(self.reader.sizes);
            }
            match (was_whole, group.is_whole()) {
                (false, true) => object.note("its index of links is rebuilt"),
                (_, false) => object.note("links may be lost"),
                _ => {}
            }
        }
    }

    /// Adds what `start` leads to to `reached`.
    fn reach(&self, start: Address, reached: &mut FxHashSet<Address>) {
        let mut waiting = vec![start];
        while let Some(address) = waiting.pop() {
            if let Some(object) = self.objects.get(&address).filter(|_| reached.insert(address)) {
                waiting.extend(object.group().into_iter().flat_map(Group::targets));
            }
        }
    }

    fn drop_dangling_links(&mut self) {
        let known = FxHashSet::from_iter(self.objects.keys().copied());
        for Object { content, loss, .. } in self.objects.values_mut() {
            let Content::Group(Group { links, items, .. }) = content else { continue };
            let dangles =
                |link: &mut Link| matches!(link.target, Target::Hard(target) if !known.contains(&target));
            for link in links.extract_if(.., dangles) {
                loss.notes.push(format!("its member {} is lost", quoted(&link.name)));
                items.has_gaps = true;
            }
        }
    }

    /// Gives a place to the objects that have no path. If no link can be missing, those were deleted.
    fn place_orphans(&mut self) {
        self.drop_dangling_links();
        let root = self.root;
        // Only what was invented may go: a link to any other would lead to its damaged header.
        self.objects.retain(|&address, it| {
            address.0 >> 63 == 0 || address == root || it.group().is_none_or(|it| !it.links.is_empty())
        });
        if !self.objects.contains_key(&root) {
            self.root =
                self.invent(Object { content: Content::Group(Group::default()), ..Object::default() });
            self.objects.entry(self.root).or_default().note("the root group is lost");
        }
        let mut reached = FxHashSet::default();
        self.reach(self.root, &mut reached);
        self.linked = reached.clone();
        reached.extend(self.found.values());
        let lacks_links =
            |it: &Object| it.group().is_some_and(|group| !group.is_whole() || !it.header.is_whole);
        if self.origin.is_unfinished() || reached.iter().any(|address| lacks_links(&self.objects[address])) {
            let members = FxHashSet::from_iter(
                self.objects.values().filter_map(Object::group).flat_map(Group::targets),
            );
            // What is left after those that no group holds lies on a cycle.
            let (tops, others): (Vec<_>, Vec<_>) =
                self.objects.keys().copied().partition(|it| !members.contains(it));
            for address in tops.into_iter().chain(others) {
                if !reached.contains(&address) {
                    self.reach(address, &mut reached);
                    self.add_to_found(address);
                }
            }
        }
        self.objects.retain(|address, _| reached.contains(address));
    }

    fn add_to_found(&mut self, address: Address) {
        let object = self.objects.entry(address).or_default();
        object.note("no path leads to it; it may also be what is left of a deleted object");
        let kind = match object.content {
            Content::Group(_) => "group",
            Content::Dataset(_) => "dataset",
            Content::Datatype => "datatype",
        };
        let name = if address.0 >> 63 == 1 {
            format!("{kind}-{}", address.0 as u32)
        } else {
            format!("{kind}-{address}")
        };
        self.found.insert(name, address);
    }
}
