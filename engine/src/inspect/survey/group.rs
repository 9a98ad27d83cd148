//! Groups, and local heaps.

use super::Survey;
use super::dense::Item;
use super::fractal::Spans;
use super::header::Messages;
use super::order::Ascending;
use crate::format::btree1::{Indexes, NodeShape};
use crate::format::link::{GroupInfo, Link, Target};
use crate::format::local_heap::LocalHeapHeader;
use crate::format::message::{Message, MessageType};
use crate::format::symbol_table::{Scratch, SymbolNode, SymbolTable};
use crate::format::{Address, parse, pipeline, uint};
use crate::heap::LocalHeap;
use crate::inspect::{Code, Kind};
use crate::object::{Table, quoted};

/// A local heap whose strings are being read.
pub(super) struct Names<'a> {
    heap: LocalHeap<'a>,
    len: u64,
    pub spans: Spans,
}

impl<'a> Survey<'a> {
    pub(super) fn group(&mut self, messages: &Messages) {
        let sizes = self.sizes;
        if messages.has(MessageType::LINK_INFO) {
            self.decoded(messages, MessageType::GROUP_INFO, GroupInfo::decode);
            self.decoded(messages, MessageType::PIPELINE, pipeline::decode);
            self.table(messages, Table::Links, Self::link);
        } else if let Some(table) =
            self.decoded(messages, MessageType::SYMBOL_TABLE, |it| parse(it, (sizes,)))
        {
            self.symbol_table(table);
        }
    }

    fn link(&mut self, message: &Message, at: Address) -> Option<Item> {
        if message.is_shared() {
            self.note(Code::BadMessage, at, "a link cannot be a shared message");
        }
        let Link { name, order, target, .. } =
            self.expect(Link::decode(&message.body, self.sizes), Code::BadMessage, at, "link")?;
        self.check_name(&name, at);
        if let Target::Hard(address) = target {
            self.hard_link(address, &name, at);
        }
        Some(Item { name, order })
    }

    fn check_name(&mut self, name: &[u8], at: Address) {
        if name.is_empty() || name.iter().any(|byte| b"/\0".contains(byte)) {
            self.note(Code::BadMessage, at, format_args!("no path can name the link {}", quoted(name)));
        }
    }

    fn hard_link(&mut self, address: Address, name: &[u8], at: Address) {
        if address.0 >= self.store.end() {
            let details = format_args!("the link {} leads past the end of the file", quoted(name));
            self.give_up::<()>(Code::OutOfBounds, at, details);
            return;
        }
        self.map.paths.add(self.offset(address), self.offset(self.owner), name);
        self.link_to(address, false);
    }

    pub(super) fn local_heap(&mut self, address: Address) -> Option<Names<'a>> {
        let kind = Kind::LocalHeapHeader;
        let LocalHeapHeader { len, data, .. } = self.load(kind, address, ())?;
        if len.0 > 0 {
            self.claim_to_read(Kind::LocalHeapData, data, len.0)?;
        }
        let heap = self.expect(LocalHeap::open(self.scope(), address), Code::BadStructure, address, kind)?;
        let mut spans = Spans::default();
        match self.is_checking().then(|| heap.free_ranges()) {
            Some(Ok(free)) => free.into_iter().for_each(|range| spans.add(range, true)),
            Some(Err(error)) => self.note_error(Code::BadStructure, address, &error),
            None => {}
        }
        Some(Names { heap, len: len.0, spans })
    }

    /// The string at `offset`, which the structure at `at` names.
    fn string(&mut self, names: &Names, offset: u64, at: Address) -> Option<Vec<u8>> {
        // The length is not known until it has been read.
        let most = names.len.saturating_sub(offset).min(self.limits.memory);
        self.spend(most, at)?;
        let text = self.expect(names.heap.string(offset), Code::BadHeapObject, at, "a name")?;
        self.work += most.saturating_sub(text.len() as u64);
        Some(text)
    }

    /// Like `string`, for the one structure that the string belongs to.
    pub(super) fn own_string(&mut self, names: &mut Names, offset: u64, at: Address) -> Option<Vec<u8>> {
        let text = self.string(names, offset, at)?;
        if self.is_checking() {
            names.spans.add(offset..offset + text.len() as u64 + 1, false);
        }
        Some(text)
    }

    fn symbol_table(&mut self, SymbolTable { tree, heap }: SymbolTable) {
        let (mut names, mut order) = (self.local_heap(heap), Ascending::new(true));
        let capacity = 2 * usize::from(self.fan_outs.group);
        let shape = NodeShape { indexes: Indexes::Names, key_len: self.sizes.length(), capacity };
        self.btree1(tree, shape, &mut |survey, node, key, leaf| {
            if let Some(names) = names.as_ref().filter(|_| survey.is_checking())
                && let Some(key) = survey.string(names, uint(key), node)
                && !order.key(key)
            {
                survey.note(Code::KeyOrder, node, "a key sorts before a name on its left");
            }
            if let Some(leaf) = leaf {
                survey.symbol_node(leaf, names.as_mut(), &mut order);
            }
        });
        if let Some(names) = names {
            self.check_spans(names.spans, heap);
        }
    }

    fn symbol_node(
        &mut self,
        at: Address,
        mut names: Option<&mut Names>,
        order: &mut Ascending<Vec<u8>>,
    ) -> Option<()> {
        let node =
            self.load::<SymbolNode>(Kind::SymbolNode, at, 2 * usize::from(self.fan_outs.symbol_leaf))?;
        for entry in node.entries {
            let name = names.as_mut().and_then(|names| self.own_string(names, entry.name, at));
            match (entry.scratch, &mut names) {
                (Scratch::SoftLink(target), Some(names)) => _ = self.own_string(names, target.into(), at),
                (Scratch::SoftLink(_), None) => {}
                // An object whose name is lost is still worth mapping.
                _ => self.hard_link(entry.header, name.as_deref().unwrap_or(b"?"), at),
            }
            let Some(name) = name.filter(|_| self.is_checking()) else { continue };
            self.check_name(&name, at);
            if order.last() == Some(&name) {
                self.note_duplicate(&name, at);
            } else if !order.item(name.clone()) {
                self.note(Code::KeyOrder, at, format_args!("the name {} is out of order", quoted(&name)));
            }
        }
        Some(())
    }
}
