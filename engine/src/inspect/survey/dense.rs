//! Links and attributes, whether they are messages in the header or dense.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Survey;
use super::header::Messages;
use super::order::Ascending;
use crate::format::link::StorageInfo;
use crate::format::message::{Message, MessageFlags, Shared};
use crate::format::{Address, lookup3};
use crate::inspect::Code;
use crate::object::{Record, Table, quoted};

/// What the indexes sort a link or attribute by.
pub(super) struct Item {
    pub name: Vec<u8>,
    pub order: Option<u64>,
}

/// Sees a message, and the address of that or of the node that lists it.
type ItemVisitor<S> = fn(&mut S, &Message, Address) -> Option<Item>;

impl Survey<'_> {
    pub(super) fn table(&mut self, messages: &Messages, table: Table, visit: ItemVisitor<Self>) {
        let ((kind, _, order_width), sizes) = (table.info_form(), self.sizes);
        match self.decoded(messages, kind, |body| StorageInfo::decode(body, order_width, sizes)) {
            Some(info) if info.is_dense() => _ = self.dense(table, info, visit),
            _ => {
                let mut names = FxHashSet::default();
                for (at, message) in messages.of(table.item_type()) {
                    if let Some(Item { name, .. }) = visit(self, message, *at)
                        && self.is_checking()
                        && let Some(name) = names.replace(name)
                    {
                        self.note_duplicate(&name, *at);
                    }
                }
            }
        }
    }

    pub(super) fn note_duplicate(&mut self, name: &[u8], at: Address) {
        self.note(Code::DuplicateName, at, format_args!("the name {} is there twice", quoted(name)));
    }

    /// The records of an index, each with its node, and whether those are all.
    fn records(&mut self, tree: Address, form: crate::object::Form) -> (Vec<(Address, Record)>, bool) {
        let mut records = Vec::new();
        let count = self.btree2(tree, (form.0, form.len()), &mut |_, node, record| {
            records.extend(form.decode(record).map(|record| (node, record)));
        });
        (records, count.is_some())
    }

    fn dense(&mut self, table: Table, info: StorageInfo, visit: ItemVisitor<Self>) -> Option<()> {
        let heap = self.fractal_heap(info.heap, table.heap_shape().id_len);
        let (by_name, is_whole) = self.records(info.by_name, table.name_form());
        let by_order =
            info.by_order.and_then(Address::get).map(|it| (it, self.records(it, table.order_form())));
        let mut heap = heap?;

        // The heap's order reads each of its blocks once.
        let mut places = Vec::from_iter(0..by_name.len());
        places.sort_by_cached_key(|&index| heap.inner.position(&by_name[index].1.id));
        let (mut rivals, mut orders) = (FxHashMap::default(), FxHashMap::default());
        for index in places {
            let (node, record @ Record { id, flags, order, hash }) = by_name[index];
            orders.insert(identity(record), None);
            let body = if flags.contains(MessageFlags::SHARED) {
                Some(Shared::Heap(id).encode(self.sizes))
            } else {
                heap.list(&id);
                self.heap_object(&mut heap, &id, node)
            };
            let message =
                body.map(|body| Message { kind: table.item_type(), flags, order: order as u16, body });
            let Some(item) = message.and_then(|message| visit(self, &message, node)) else { continue };
            if !self.is_checking() {
                continue;
            }
            orders.insert(identity(record), item.order);
            if lookup3(&item.name, 0) != hash {
                self.note(
                    Code::WrongHash,
                    node,
                    format_args!("{} is listed under another hash", quoted(&item.name)),
                );
            } else if [index.wrapping_sub(1), index + 1]
                .iter()
                .any(|&it| by_name.get(it).is_some_and(|it| it.1.hash == hash))
            {
                rivals.insert(index, item.name);
            }
        }
        if !self.is_checking() {
            return Some(());
        }
        for (index, pair) in by_name.windows(2).enumerate() {
            let ((_, first), (node, second)) = (pair[0], pair[1]);
            let names =
                rivals.get(&index).zip(rivals.get(&(index + 1))).filter(|_| first.hash == second.hash);
            match names {
                Some((name, other)) if name == other => self.note_duplicate(name, node),
                _ if first.hash > second.hash || names.is_some_and(|(name, other)| name > other) => {
                    self.note(Code::KeyOrder, node, "the index by name is out of order");
                }
                _ => {}
            }
        }
        if !is_whole {
            return None;
        }
        self.check_heap(&mut heap);
        let (tree, (records, is_whole)) = by_order?;
        if is_whole && records.len() != by_name.len() {
            let (ordered, named) = (records.len(), by_name.len());
            self.note(
                Code::WrongCount,
                tree,
                format_args!("the index by creation order lists {ordered} of {named} items"),
            );
        }
        let mut ascending = Ascending::new(false);
        for (node, record) in records {
            if !ascending.item(record.order) {
                self.note(Code::KeyOrder, node, "the index by creation order is out of order");
            }
            if orders.get(&identity(record)).is_none_or(|order| order.is_some_and(|it| it != record.order)) {
                let details =
                    format_args!("the index by name has no item of creation order {}", record.order);
                self.note(Code::WrongCount, node, details);
            }
        }
        Some(())
    }
}

/// An ID, and which heap it is of.
fn identity(record: Record) -> ([u8; 8], bool) {
    (record.id, record.flags.contains(MessageFlags::SHARED))
}
