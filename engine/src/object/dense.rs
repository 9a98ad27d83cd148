//! Dense storage of links or attributes: their messages in a fractal heap, found through B-trees.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::table::Table;
use crate::format::attribute::AttributeMessage;
use crate::format::btree2::RecordType;
use crate::format::link::{Link, StorageInfo};
use crate::format::message::{Body, Message, MessageFlags, MessageRef, Shared};
use crate::format::{Address, Decoder, Encoder, lookup3};
use crate::heap::{FractalHeap, HeapShape};
use crate::index::btree2::{Sizing, Tree};
use crate::store::Scope;
use crate::{IndexUsage, Result};

/// So much of a long attribute is read in the hope that it has the name, the type and the shape.
const OUTLINE_LEN: u64 = 4096;

/// What the two trees know of an item. Not every kind of record has every field.
#[derive(Clone, Copy, Default)]
pub(crate) struct Record {
    pub id: [u8; 8],
    pub flags: MessageFlags,
    pub order: u64,
    pub hash: u32,
}

/// One of the four kinds of record.
#[derive(Clone, Copy)]
pub(crate) struct Form(pub RecordType);

impl Form {
    pub fn len(self) -> usize {
        match self.0 {
            RecordType::LinkByName => 11,
            RecordType::LinkByOrder => 15,
            RecordType::AttributeByName => 17,
            _ => 13,
        }
    }

    fn encode(self, Record { id, flags, order, hash }: Record) -> Vec<u8> {
        let mut out = Vec::with_capacity(24);
        match self.0 {
            RecordType::LinkByName => out.u32(hash).bytes(&id[..7]),
            RecordType::LinkByOrder => out.u64(order).bytes(&id[..7]),
            RecordType::AttributeByName => out.bytes(&id).u8(flags.bits()).u32(order as u32).u32(hash),
            _ => out.bytes(&id).u8(flags.bits()).u32(order as u32),
        };
        out
    }

    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Result<Record> {
        let (mut fields, mut record) = (Decoder::new(bytes), Record::default());
        match self.0 {
            RecordType::LinkByName => record.hash = fields.u32()?,
            RecordType::LinkByOrder => record.order = fields.u64()?,
            _ => {
                record.id = fields.u64()?.to_le_bytes();
                (record.flags, record.order) =
                    (MessageFlags::from_bits_retain(fields.u8()?), fields.u32()?.into());
                record.hash = fields.u32().unwrap_or(0);
                return Ok(record);
            }
        }
        record.id[..7].copy_from_slice(fields.take(7)?);
        Ok(record)
    }
}

/// A message that may lack the end of an attribute's elements.
pub(super) struct Outline {
    pub message: Message<Body>,
    /// How many bytes it lacks.
    pub unread: u64,
}

/// The heap, and the way from a record to its message.
struct Items<'a> {
    scope: Scope<'a>,
    table: Table,
    heap: FractalHeap<'a>,
    /// The last message whose name was the one sought.
    matched: Option<Outline>,
}

impl Items<'_> {
    fn message(&mut self, record: Record) -> Result<Message<Body>> {
        let body = match record.flags.contains(MessageFlags::SHARED) {
            true => Shared::Heap(record.id).encode(self.scope.sizes()).into(),
            false => match self.heap.read(&record.id[..self.heap.id_len()])? {
                Cow::Borrowed(body) => Body::from_slice(body),
                Cow::Owned(body) => Body::from_vec(body),
            },
        };
        Ok(self.with_body(record, body))
    }

    #[inline]
    fn with_body(&self, record: Record, body: Body) -> Message<Body> {
        Message { kind: self.table.item_type(), flags: record.flags, order: record.order as u16, body }
    }

    #[inline]
    fn outline(&mut self, record: Record) -> Result<Outline> {
        if self.table == Table::Attributes
            && !record.flags.contains(MessageFlags::SHARED)
            && let Some((start, unread)) =
                self.heap.read_start(&record.id[..self.heap.id_len()], OUTLINE_LEN)?
            && AttributeMessage::decode(&start).is_ok()
        {
            return Ok(Outline { message: self.with_body(record, Body::from_vec(start)), unread });
        }
        self.message(record).map(|message| Outline { message, unread: 0 })
    }

    /// The message of the record that a search has just found.
    fn found(&mut self, record: Record) -> Result<Message<Body>> {
        match self.matched.take() {
            Some(Outline { message, unread: 0 }) => Ok(message),
            _ => self.message(record),
        }
    }

    /// Records sort by the name's hash, then by the name.
    #[inline(always)]
    fn compare(&mut self, hash: u32, name: &[u8], record: &[u8]) -> Result<Ordering> {
        let stored = if self.table == Table::Links { record.first_chunk() } else { record.last_chunk() };
        match stored.map(|stored| hash.cmp(&u32::from_le_bytes(*stored))) {
            Some(unequal @ (Ordering::Less | Ordering::Greater)) => Ok(unequal),
            _ => self.compare_names(name, record),
        }
    }

    #[inline(never)]
    fn compare_names(&mut self, name: &[u8], record: &[u8]) -> Result<Ordering> {
        let outline = self.outline(self.table.name_form().decode(record)?)?;
        let order = self.table.with_name(self.scope, outline.message.view(), |other| name.cmp(other))?;
        if order.is_eq() {
            self.matched = Some(outline);
        }
        Ok(order)
    }
}

pub(super) struct Dense<'a> {
    items: Items<'a>,
    by_name: Tree<'a>,
    by_order: Option<Address>,
}

impl Table {
    pub fn heap_shape(self) -> HeapShape {
        if self == Self::Links { HeapShape::LINKS } else { HeapShape::MESSAGES }
    }

    pub fn name_form(self) -> Form {
        Form(if self == Self::Links { RecordType::LinkByName } else { RecordType::AttributeByName })
    }

    pub fn order_form(self) -> Form {
        Form(if self == Self::Links { RecordType::LinkByOrder } else { RecordType::AttributeByOrder })
    }
}

impl<'a> Dense<'a> {
    /// Creates empty storage, and notes its addresses in `info`.
    pub fn create(
        scope: Scope<'a>,
        table: Table,
        info: &mut StorageInfo,
        pipeline: Option<Vec<u8>>,
    ) -> Result<Self> {
        let tree =
            |form: Form| Tree::create(scope, form.0, form.len(), Sizing::SMALL).map(|tree| tree.address);
        info.heap = FractalHeap::create(scope, table.heap_shape(), pipeline)?.address;
        info.by_name = tree(table.name_form())?;
        info.by_order = info.by_order.map(|_| tree(table.order_form())).transpose()?;
        Self::open(scope, table, info)
    }

    #[inline]
    pub fn open(scope: Scope<'a>, table: Table, info: &StorageInfo) -> Result<Self> {
        let (heap, form) = (FractalHeap::open(scope, info.heap)?, table.name_form());
        if heap.id_len() > table.heap_shape().id_len {
            return Err(corrupt!("the IDs of the fractal heap at {} do not fit its index", info.heap));
        }
        let by_name = Tree::open(scope, info.by_name, form.0, form.len())?;
        Ok(Self {
            items: Items { scope, table, heap, matched: None },
            by_name,
            by_order: info.by_order.and_then(Address::get),
        })
    }

    fn order_tree(&self) -> Result<Option<Tree<'a>>> {
        let form = self.items.table.order_form();
        self.by_order.map(|address| Tree::open(self.items.scope, address, form.0, form.len())).transpose()
    }

    fn order_of(&self, message: MessageRef) -> Result<u64> {
        match self.items.table {
            Table::Links => Ok(Link::view(message.body, self.items.scope.sizes())?.order.unwrap_or(0)),
            Table::Attributes => Ok(message.order.into()),
        }
    }

    pub fn count(&self) -> u64 {
        self.by_name.count()
    }

    /// Whether an item is surely longer than `len`.
    pub fn has_item_over(&self, len: usize) -> bool {
        self.items.heap.mean_huge_len() > len as u64
    }

    pub fn record_of(&mut self, name: &[u8]) -> Result<Option<Record>> {
        let (form, hash) = (self.items.table.name_form(), lookup3(name, 0));
        self.by_name.find(&mut |record| self.items.compare(hash, name, record), |record| form.decode(record))
    }

    #[inline]
    pub fn find(&mut self, name: &[u8]) -> Result<Option<Message<Body>>> {
        self.record_of(name)?.map(|record| self.items.found(record)).transpose()
    }

    pub fn find_outline(&mut self, name: &[u8]) -> Result<Option<Outline>> {
        Ok(self.record_of(name)?.and_then(|_| self.items.matched.take()))
    }

    /// In the heap's order, which reads each of its blocks once.
    fn records(&mut self) -> Result<Vec<Record>> {
        let (form, mut records) = (self.items.table.name_form(), Vec::new());
        self.by_name.for_each(|record| form.decode(record).map(|record| records.push(record)))?;
        records.sort_by_cached_key(|record| self.items.heap.position(&record.id));
        let scope = self.items.scope;
        scope.rehearse(&records, |&record| self.items.message(record).map(drop))?;
        Ok(records)
    }

    pub fn for_each(&mut self, visit: &mut dyn FnMut(MessageRef) -> Result<()>) -> Result<()> {
        self.records()?.into_iter().try_for_each(|record| visit(self.items.message(record)?.view()))
    }

    /// The item that has `rank` before it in the index of names or of creation, if there is such an index and item.
    pub fn nth(&mut self, by_creation: bool, rank: u64) -> Result<Option<Outline>> {
        let table = self.items.table;
        let record = match by_creation {
            false => self.by_name.nth(rank, |record| table.name_form().decode(record))?,
            true => self
                .order_tree()?
                .map_or(Ok(None), |tree| tree.nth(rank, |record| table.order_form().decode(record)))?,
        };
        record.map(|record| self.items.outline(record)).transpose()
    }

    pub fn for_each_outline(&mut self, visit: &mut dyn FnMut(MessageRef, u64) -> Result<()>) -> Result<()> {
        self.records()?.into_iter().try_for_each(|record| {
            self.items.outline(record).and_then(|it| visit(it.message.view(), it.unread))
        })
    }

    pub fn insert(&mut self, name: &[u8], message: MessageRef) -> Result<()> {
        let (table, sizes, hash) = (self.items.table, self.items.scope.sizes(), lookup3(name, 0));
        let mut record = Record { id: [0; 8], flags: message.flags, order: 0, hash };
        if table == Table::Attributes || self.by_order.is_some() {
            record.order = self.order_of(message)?;
        }
        match message.is_shared().then(|| Shared::decode(message.body, sizes)).transpose()? {
            Some(Shared::Heap(id)) => record.id = id,
            Some(Shared::Committed(_)) => {
                return Err(corrupt!("an attribute claims to be a committed object"));
            }
            None => {
                self.items.heap.insert(message.body).map(|id| record.id[..id.len()].copy_from_slice(&id))?
            }
        }
        let form = table.name_form();
        self.by_name.put(&mut |other| self.items.compare(hash, name, other), &form.encode(record))?;
        if let Some(mut tree) = self.order_tree()? {
            let form = table.order_form();
            tree.put(&mut |other| Ok(record.order.cmp(&form.decode(other)?.order)), &form.encode(record))?;
        }
        Ok(())
    }

    /// Lets `change` alter the bytes of an item that is not shared. Returns whether it is there and `change` has agreed.
    pub fn rewrite(&mut self, name: &[u8], change: impl FnOnce(&mut [u8]) -> Result<bool>) -> Result<bool> {
        let Some(record) = self.record_of(name)? else { return Ok(false) };
        let mut message = self.items.found(record)?;
        if message.is_shared() || !change(&mut message.body)? {
            return Ok(false);
        }
        if !self.items.heap.overwrite(&record.id[..self.items.heap.id_len()], &message.body)? {
            self.remove(name)?;
            self.insert(name, message.view())?;
        }
        Ok(true)
    }

    pub fn remove(&mut self, name: &[u8]) -> Result<Option<Message>> {
        let (table, hash) = (self.items.table, lookup3(name, 0));
        let form = table.name_form();
        let removed = self.by_name.remove(&mut |other| self.items.compare(hash, name, other))?;
        let Some(record) = removed.map(|record| form.decode(&record)).transpose()? else { return Ok(None) };
        let message = self.items.found(record)?;
        if let Some(mut tree) = self.order_tree()? {
            let order = self.order_of(message.view())?;
            tree.remove(&mut |other| Ok(order.cmp(&table.order_form().decode(other)?.order)))?;
        }
        if !message.is_shared() {
            self.items.heap.remove(&record.id[..self.items.heap.id_len()])?;
        }
        let Message { kind, flags, order, body } = message;
        Ok(Some(Message { kind, flags, order, body: body.into_vec() }))
    }

    pub fn usage(&self) -> Result<IndexUsage> {
        let index =
            self.order_tree()?.iter().chain([&self.by_name]).map(Tree::stored_len).sum::<Result<_>>()?;
        let mut usage = IndexUsage { index, heap: 0 };
        self.items.heap.walk(&mut |kind, _, len| usage.count(kind, len)).map(|()| usage)
    }

    pub fn delete(self) -> Result<()> {
        self.order_tree()?.into_iter().chain([self.by_name]).try_for_each(|tree| tree.delete(|_| Ok(())))?;
        self.items.heap.delete()
    }
}
