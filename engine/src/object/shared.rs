//! Shared messages: those of committed datatypes, and those that a file stores once in a heap.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::Header;
use crate::Result;
use crate::format::btree2::RecordType;
use crate::format::message::{Message, MessageFlags, MessageRef, MessageType, Shared};
use crate::format::shared_table::{SharedIndex, SharedList, SharedRecord, SharedTable};
use crate::format::{Address, Structure, lookup3, parse};
use crate::heap::{FractalHeap, HeapShape};
use crate::index::btree2::{Sizing, Tree};
use crate::store::{Kind, Scope};

/// The file's shared message indexes.
pub(crate) fn indexes(scope: Scope) -> Result<Vec<SharedIndex>> {
    let Some(table) = scope.shared_table() else { return Ok(Vec::new()) };
    Ok(scope.global().get::<SharedTable>(Kind::SharedTable, table.address, table.count)?.0.clone())
}

/// A shared attribute has no room for its creation order, so every header of such a file tracks it.
#[inline]
pub(super) fn shares_attributes(scope: Scope) -> Result<bool> {
    Ok(scope.shared_table().is_some()
        && indexes(scope)?.iter().any(|index| index.holds(MessageType::ATTRIBUTE)))
}

/// A message's real body.
#[inline]
pub(crate) fn resolve<'m>(scope: Scope, message: MessageRef<'m>) -> Result<Cow<'m, [u8]>> {
    if !message.is_shared() {
        return Ok(Cow::Borrowed(message.body));
    }
    fetch(scope, message.kind, Shared::decode(message.body, scope.sizes())?).map(Cow::Owned)
}

pub(super) fn fetch(scope: Scope, kind: MessageType, mut place: Shared) -> Result<Vec<u8>> {
    if let Shared::Committed(address) = place {
        let header = Header::open(scope.of(address))?;
        let (_, message) =
            header.find(kind).ok_or_else(|| corrupt!("the object at {address} lacks a shared message"))?;
        if !message.is_shared() {
            return Ok(message.body.to_vec());
        }
        place = Shared::decode(message.body, scope.sizes())?;
    }
    let Shared::Heap(id) = place else { return Err(corrupt!("a committed message points to another")) };
    let index = Index::of(scope, kind)?.ok_or_else(|| corrupt!("no index holds a shared message's type"))?;
    index.heap()?.read(&id).map(Cow::into_owned)
}

/// The committed object that a message comes from, if it does.
pub(crate) fn committed(scope: Scope, message: MessageRef) -> Result<Option<Address>> {
    match message.is_shared().then(|| Shared::decode(message.body, scope.sizes())).transpose()? {
        Some(Shared::Committed(address)) => Ok(Some(address)),
        _ => Ok(None),
    }
}

/// Moves a message to the file's heap of shared ones, if the file wants it there.
pub(crate) fn share(scope: Scope, message: Message) -> Result<Message> {
    if scope.shared_table().is_none() {
        return Ok(message);
    }
    let index = Index::of(scope, message.kind)?.filter(|_| !message.is_shared());
    let Some(mut index) = index.filter(|index| message.body.len() >= index.header.min_message_len as usize)
    else {
        return Ok(message);
    };
    let old = index.find(message.kind, &message.body)?;
    if old.is_none() && index.header.count == u16::MAX {
        return Ok(message);
    }
    let (users, id) = match old {
        Some(SharedRecord::InHeap { users, id, .. }) => (users.saturating_add(1), id),
        _ => (1 + u32::from(old.is_some()), index.insert_object(&message.body)?),
    };
    let hash = hash(message.kind, &message.body);
    index.change(&message.body, old, Some(SharedRecord::InHeap { hash, users, id }))?;
    Ok(Message {
        flags: message.flags | MessageFlags::SHARED,
        body: Shared::Heap(id).encode(scope.sizes()),
        ..message
    })
}

/// Notes that the header of `scope` no longer has `message`, and adds committed objects that lose a
/// user to `unused`. Returns the real body if this was its last copy.
pub(crate) fn release<'m>(
    scope: Scope,
    message: MessageRef<'m>,
    unused: &mut Vec<Address>,
) -> Result<Option<Cow<'m, [u8]>>> {
    if let Some(address) = committed(scope, message)? {
        unused.push(address);
        return Ok(None);
    }
    let body = resolve(scope, message)?;
    let counted = message.flags.intersects(MessageFlags::SHARED | MessageFlags::SHAREABLE);
    let Some(mut index) = Index::of(scope, message.kind)?.filter(|_| counted) else { return Ok(Some(body)) };
    // A version 1 header pads a message, and the index knows it without.
    for len in (body.len().saturating_sub(7)..=body.len()).rev() {
        match index.find_for(scope.owner, message, &body[..len])? {
            Some(old @ SharedRecord::InHeap { hash, users: users @ 2.., id }) => {
                let fewer = SharedRecord::InHeap { hash, users: users - 1, id };
                return index.change(&body[..len], Some(old), Some(fewer)).map(|()| None);
            }
            Some(old) => return index.change(&body[..len], Some(old), None).map(|()| Some(body)),
            None => {}
        }
    }
    Ok(None)
}

fn hash(kind: MessageType, body: &[u8]) -> u32 {
    lookup3(body, kind.0.into())
}

struct Index<'a> {
    scope: Scope<'a>,
    number: usize,
    header: SharedIndex,
}

impl<'a> Index<'a> {
    fn of(scope: Scope<'a>, kind: MessageType) -> Result<Option<Self>> {
        let found = indexes(scope)?.into_iter().enumerate().find(|(_, index)| index.holds(kind));
        Ok(found.map(|(number, header)| Self { scope: scope.store.global(), number, header }))
    }

    fn heap(&self) -> Result<FractalHeap<'a>> {
        FractalHeap::open(self.scope, self.header.heap)
    }

    fn tree(&self) -> Result<Tree<'a>> {
        Tree::open(
            self.scope,
            self.header.records,
            RecordType::SharedMessage,
            SharedRecord::len(self.scope.sizes()),
        )
    }

    fn decode(&self, record: &[u8]) -> Result<SharedRecord> {
        parse(record, (self.scope.sizes(),))
    }

    fn insert_object(&mut self, body: &[u8]) -> Result<[u8; 8]> {
        if self.header.heap.is_none() {
            self.header.heap = FractalHeap::create(self.scope, HeapShape::MESSAGES, None)?.address;
        }
        self.heap()?
            .insert(body)?
            .try_into()
            .map_err(|_| corrupt!("the shared message heap's IDs are not of 8 bytes"))
    }

    fn body_of(&self, record: SharedRecord) -> Result<Vec<u8>> {
        match record {
            SharedRecord::InHeap { id, .. } => self.heap()?.read(&id).map(Cow::into_owned),
            SharedRecord::InHeader { kind, header, position, .. } => {
                let (header, kind) = (Header::open(self.scope.store.of(header))?, MessageType(kind.into()));
                let message = header.all(kind).nth(position.into()).or_else(|| header.find(kind));
                Ok(message.map(|(_, message)| message.body.to_vec()).unwrap_or_default())
            }
        }
    }

    /// Records sort by hash, then by their message's length, then by its bytes.
    fn compare(&self, hash: u32, body: &[u8], record: SharedRecord) -> Result<Ordering> {
        match hash.cmp(&record.hash()) {
            Ordering::Equal => {
                self.body_of(record).map(|other| (body.len(), body).cmp(&(other.len(), &other)))
            }
            unequal => Ok(unequal),
        }
    }

    fn find(&self, kind: MessageType, body: &[u8]) -> Result<Option<SharedRecord>> {
        let hash = hash(kind, body);
        self.search(&mut |record| self.compare(hash, body, record))
    }

    /// Like `find`, and knows a record that points to a message that `owner` may already have lost.
    fn find_for(&self, owner: Address, message: MessageRef, body: &[u8]) -> Result<Option<SharedRecord>> {
        let hash = hash(message.kind, body);
        self.search(&mut |record| match record {
            SharedRecord::InHeader { header, .. } if header == owner && record.hash() == hash => {
                Ok(Ordering::Equal)
            }
            _ => self.compare(hash, body, record),
        })
    }

    fn search(
        &self,
        compare: &mut dyn FnMut(SharedRecord) -> Result<Ordering>,
    ) -> Result<Option<SharedRecord>> {
        if self.header.is_tree() && !self.header.records.is_none() {
            return self
                .tree()?
                .find(&mut |record| compare(self.decode(record)?), |record| self.decode(record));
        }
        for record in self.records()? {
            if compare(record)?.is_eq() {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    fn records(&self) -> Result<Vec<SharedRecord>> {
        let mut records = Vec::new();
        match self.header.records.get() {
            Some(_) if self.header.is_tree() => {
                self.tree()?.for_each(|record| self.decode(record).map(|record| records.push(record)))?;
            }
            Some(list) => records
                .clone_from(&self.scope.get::<SharedList>(Kind::SharedList, list, self.header)?.records),
            None => {}
        }
        Ok(records)
    }

    /// Replaces the record `old` of the message `body` by `new`. Either may be absent.
    fn change(&mut self, body: &[u8], old: Option<SharedRecord>, new: Option<SharedRecord>) -> Result<()> {
        let (scope, header) = (self.scope, self.header);
        let count = (header.count + u16::from(old.is_none())).saturating_sub(new.is_none().into());
        if header.is_tree() && !header.records.is_none() && count >= header.min_tree.max(1) {
            let hash = old.or(new).map_or(0, |record| record.hash());
            let compare = &mut |record: &[u8]| match self.decode(record)? {
                record if Some(record) == old => Ok(Ordering::Equal),
                record => self.compare(hash, body, record),
            };
            match new {
                Some(new) => self.tree()?.put(compare, &new.encode(scope.sizes()))?,
                None => self.tree()?.remove(compare)?,
            };
        } else {
            let records = self.records()?.into_iter().filter(|&record| Some(record) != old).chain(new);
            self.rebuild(records.collect())?;
        }
        self.header.count = count;
        match (old, new) {
            _ if count == 0 && !header.heap.is_none() => {
                self.heap()?.delete()?;
                self.header.heap = Address::NONE;
            }
            (Some(SharedRecord::InHeap { id, .. }), None) => self.heap()?.remove(&id)?,
            _ => {}
        }
        if let Some(table) = scope.shared_table() {
            scope.modify::<SharedTable>(Kind::SharedTable, table.address, table.count)?.0[self.number] =
                self.header;
        }
        Ok(())
    }

    /// Stores all records anew, in the form that suits their number.
    fn rebuild(&mut self, records: Vec<SharedRecord>) -> Result<()> {
        let (scope, sizes, capacity) = (self.scope, self.scope.sizes(), self.header.max_list);
        match self.header.records.get() {
            Some(_) if self.header.is_tree() => self.tree()?.delete(|_| Ok(()))?,
            Some(list) => {
                scope.delete(Kind::SharedList, list, SharedList::first_len(self.header, sizes) as usize)?
            }
            None => {}
        }
        self.header.form = u8::from(records.len() > capacity.into() || capacity == 0);
        // libhdf5 takes an index with records to have a heap.
        if self.header.heap.is_none() && !records.is_empty() {
            self.header.heap = FractalHeap::create(scope, HeapShape::MESSAGES, None)?.address;
        }
        self.header.records = if records.is_empty() {
            Address::NONE
        } else if self.header.is_tree() {
            let mut tree =
                Tree::create(scope, RecordType::SharedMessage, SharedRecord::len(sizes), Sizing::SMALL)?;
            for record in records {
                let body = self.body_of(record)?;
                tree.put(
                    &mut |other| self.compare(record.hash(), &body, self.decode(other)?),
                    &record.encode(sizes),
                )?;
            }
            tree.address
        } else {
            scope.create(Kind::SharedList, SharedList { capacity, records })?
        };
        Ok(())
    }
}
