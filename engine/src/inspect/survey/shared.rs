//! Shared messages: their indexes, their users, and the way from a user to the message.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Survey;
use super::fractal::Heap;
use super::header::{Messages, name_of};
use crate::format::attribute::Part;
use crate::format::btree2::RecordType;
use crate::format::message::{Message, MessageType, Shared};
use crate::format::shared_table::{SharedIndex, SharedList, SharedRecord, SharedTable, TableLocation};
use crate::format::{Address, Type, lookup3, parse};
use crate::heap::HeapShape;
use crate::inspect::{Code, Kind};

/// How many bytes of messages are remembered.
const MEMORY: usize = 4 << 20;

/// Decoding a byte of a datatype counts as reading this many.
const TYPE_COST: u64 = 16;

#[derive(Default)]
pub(super) struct SharedMessages<'a> {
    indexes: Vec<Index<'a>>,
    bodies: FxHashMap<(u16, Shared), Option<Rc<[u8]>>>,
    types: FxHashMap<Shared, Rc<Type>>,
    remembered: usize,
}

struct Index<'a> {
    header: SharedIndex,
    heap: Option<Heap<'a>>,
    /// Whether all records could be read.
    is_whole: bool,
    users: FxHashMap<[u8; 8], Users>,
    /// The hashes of messages that a first user still has in its own header.
    kept: FxHashSet<u32>,
}

#[derive(Default)]
struct Users {
    found: u64,
    /// The count and hash in a record, and where that is.
    stored: Option<(u32, u32, Address)>,
}

impl<'a> Survey<'a> {
    pub(super) fn shared_table(&mut self, TableLocation { address, count }: TableLocation) -> Option<()> {
        for header in self.load::<SharedTable>(Kind::SharedTable, address, count)?.0 {
            let index = self.shared_index(header, address);
            self.shared.indexes.push(index);
        }
        Some(())
    }

    fn shared_index(&mut self, header: SharedIndex, table: Address) -> Index<'a> {
        let (sizes, errors, mut records) = (self.sizes, self.errors, Vec::new());
        let mut heap = header.heap.get().and_then(|heap| self.fractal_heap(heap, HeapShape::MESSAGES.id_len));
        match header.records.get() {
            Some(tree) if header.is_tree() => {
                let mut last_hash = 0;
                self.btree2(
                    tree,
                    (RecordType::SharedMessage, SharedRecord::len(sizes)),
                    &mut |survey, node, it| {
                        let record = survey.expect(
                            parse::<SharedRecord>(it, (sizes,)),
                            Code::BadStructure,
                            node,
                            "a record",
                        );
                        let Some(record) = record else { return };
                        if record.hash() < std::mem::replace(&mut last_hash, record.hash()) {
                            survey.note(Code::KeyOrder, node, "the shared messages are out of order");
                        }
                        records.push((node, record));
                    },
                );
            }
            Some(address) => {
                let list = self.load::<SharedList>(Kind::SharedList, address, header);
                records
                    .extend(list.into_iter().flat_map(|list| list.records).map(|record| (address, record)));
            }
            None => {}
        }
        let (is_whole, mut users) = (self.errors == errors, FxHashMap::default());
        if is_whole && records.len() != usize::from(header.count) {
            let details = format_args!("an index counts {} of its {} messages", header.count, records.len());
            self.note(Code::WrongCount, table, details);
        }
        for (at, record) in records {
            let SharedRecord::InHeap { hash, users: stored, id } = record else { continue };
            users.insert(id, Users { found: 0, stored: Some((stored, hash, at)) });
            let Some(heap) = heap.as_mut().filter(|_| self.is_checking()) else { continue };
            heap.list(&id);
            // The hash starts from the message's type, which the record does not give.
            let mut kinds = (0..16).filter(|&kind| header.holds(MessageType(kind)));
            if let Some(body) = self.heap_object(heap, &id, at)
                && !kinds.any(|kind| lookup3(&body, kind.into()) == hash)
            {
                self.note(Code::WrongHash, at, "a shared message is listed under another hash");
            }
        }
        if let Some(heap) = heap.as_mut().filter(|_| is_whole && self.is_checking()) {
            self.check_heap(heap);
        }
        Index { header, heap, is_whole, users, kept: FxHashSet::default() }
    }

    fn index_of(&mut self, kind: MessageType) -> Option<&mut Index<'a>> {
        self.shared.indexes.iter_mut().find(|index| index.header.holds(kind))
    }

    /// Counts a user of the message that `pointer` leads to, and says whether it is the first.
    pub(super) fn count_user(&mut self, kind: MessageType, pointer: &[u8]) -> bool {
        match Shared::decode(pointer, self.sizes) {
            Ok(Shared::Committed(address)) => self.link_to(address, true),
            Ok(Shared::Heap(id)) => {
                let Some(index) = self.index_of(kind) else { return true };
                let users = index.users.entry(id).or_default();
                users.found += 1;
                return users.found == 1;
            }
            Err(_) => {}
        }
        true
    }

    /// Notes a message that an index may count although it is in a header.
    pub(super) fn count_keeper(&mut self, Message { kind, body, .. }: &Message) {
        // A version 1 header pads a message, and the index knows it without.
        let lens = body.len().saturating_sub(7)..=body.len();
        if let Some(index) = self.index_of(*kind) {
            index.kept.extend(lens.map(|len| lookup3(&body[..len], kind.0.into())));
        }
    }

    pub(super) fn check_shared_users(&mut self) {
        let indexes = std::mem::take(&mut self.shared.indexes);
        for index in indexes.iter().filter(|index| index.is_whole) {
            let mut users = Vec::from_iter(&index.users);
            users.sort_by_key(|(id, _)| *id);
            for (_, &Users { found, stored }) in users {
                let (stored, hash, at) = stored.unwrap_or((0, 0, index.header.records));
                let keeper = u64::from(index.kept.contains(&hash) && found < stored.into());
                self.compare_links(stored, found + keeper, 0, at, "a shared message's count of users");
            }
        }
        self.shared.indexes = indexes;
    }

    /// The message that `pointer`, at `at`, leads to.
    pub(super) fn shared_body(&mut self, kind: MessageType, pointer: &[u8], at: Address) -> Option<Rc<[u8]>> {
        let place = self.expect(Shared::decode(pointer, self.sizes), Code::BadMessage, at, name_of(kind))?;
        if !self.shared.bodies.contains_key(&(kind.0, place)) {
            let body = self.fetch_shared(kind, place, at);
            self.shared.remembered += body.as_ref().map_or(0, Vec::len);
            if self.shared.remembered > MEMORY {
                self.shared = SharedMessages {
                    indexes: std::mem::take(&mut self.shared.indexes),
                    ..Default::default()
                };
            }
            self.shared.bodies.insert((kind.0, place), body.map(Rc::from));
        }
        let body = self.shared.bodies[&(kind.0, place)].clone()?;
        self.spend(body.len() as u64, at).map(|()| body)
    }

    fn fetch_shared(&mut self, kind: MessageType, mut place: Shared, at: Address) -> Option<Vec<u8>> {
        let name = name_of(kind);
        if let Shared::Committed(address) = place {
            let refusals = self.refusals;
            let messages = self.peeking(|survey| survey.messages(address));
            if self.refusals > refusals {
                return None;
            }
            let Some(message) = messages.as_ref().and_then(|messages| messages.find(kind)) else {
                return self.give_up(
                    Code::BadMessage,
                    at,
                    format_args!("no {name} can be read at {address}"),
                );
            };
            if !message.is_shared() {
                return Some(message.body.to_vec());
            }
            place = self.expect(Shared::decode(&message.body, self.sizes), Code::BadMessage, at, name)?;
        }
        let (Shared::Heap(id), Some(mut heap)) = (
            place,
            self.index_of(kind).filter(|_| matches!(place, Shared::Heap(_))).and_then(|it| it.heap.take()),
        ) else {
            let code = if self.is_extension_cut { Code::OverLimit } else { Code::BadMessage };
            return self.give_up(code, at, format_args!("no heap holds the shared {name}"));
        };
        let body = self.heap_object(&mut heap, &id, at);
        self.index_of(kind)?.heap = Some(heap);
        body
    }

    pub(super) fn datatype_in(&mut self, messages: &Messages) -> Option<Rc<Type>> {
        let (at, message) = messages.of(MessageType::DATATYPE).next()?;
        self.datatype(Part { shared: message.is_shared(), body: &message.body }, *at)
    }

    pub(super) fn datatype(&mut self, part: Part, at: Address) -> Option<Rc<Type>> {
        if !part.shared {
            return self
                .expect(Type::decode(part.body, self.sizes), Code::BadMessage, at, "datatype")
                .map(Rc::new);
        }
        let body = self.shared_body(MessageType::DATATYPE, part.body, at)?;
        let place = Shared::decode(part.body, self.sizes).ok()?;
        if let Some(ty) = self.shared.types.get(&place) {
            return Some(ty.clone());
        }
        self.spend(TYPE_COST * body.len() as u64, at)?;
        let ty = self.datatype(Part { shared: false, body: &body }, at)?;
        self.shared.types.insert(place, ty.clone());
        Some(ty)
    }
}
