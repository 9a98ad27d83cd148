//! Groups in the original format.

use rustc_hash::{FxHashMap, FxHashSet};

use super::objects::{Content, Group, Rescue, hard_link};
use super::reader::Reader;
use crate::format::btree1::{Indexes, Node, NodeShape};
use crate::format::link::{Link, Target};
use crate::format::local_heap::LocalHeapHeader;
use crate::format::superblock::FanOuts;
use crate::format::symbol_table::{Scratch, SymbolEntry, SymbolNode, SymbolTable};
use crate::format::{Address, Structure, uint};

#[derive(Default)]
pub(super) struct Symbols {
    /// The address and the bytes of the names.
    heap: Option<(Address, Vec<u8>)>,
    /// The offsets of the names that have their entries.
    named: FxHashSet<u64>,
    /// The objects of all entries, with a name or not.
    pub members: Vec<(Address, Scratch)>,
    pub has_gaps: bool,
    /// Whether a node of the tree is lost, so that symbol nodes may have lost their parent.
    lacks_parent: bool,
}

impl Symbols {
    fn text(&self, offset: u64) -> Option<&[u8]> {
        let rest = self.heap.as_ref()?.1.get(usize::try_from(offset).ok()?..)?;
        Some(&rest[..rest.iter().position(|&byte| byte == 0)?]).filter(|text| !text.is_empty())
    }

    /// Whether the entries' offsets are those of whole names, in order, that no other entry has.
    fn suits(&self, entries: &[SymbolEntry]) -> bool {
        let starts_name = |at: u64| {
            at.is_multiple_of(8) && at > 0 && self.heap.as_ref().is_some_and(|it| it.1[at as usize - 1] == 0)
        };
        let name = |entry: &SymbolEntry| {
            self.text(entry.name).filter(|_| starts_name(entry.name) && !self.named.contains(&entry.name))
        };
        let names = entries.iter().map(name).collect::<Option<Vec<_>>>();
        names.is_some_and(|names| !names.is_empty() && names.is_sorted_by(|a, b| a < b))
    }
}

impl Reader<'_> {
    pub fn symbol_table(&mut self, SymbolTable { tree, heap }: SymbolTable) -> Group {
        let (mut symbols, mut links) = (Symbols::default(), Vec::new());
        let header = self.load::<LocalHeapHeader>(heap, ());
        symbols.heap = header.and_then(|it| Some((it.data, self.read_at_most(it.data, it.len.0)?)));
        let mut waiting = vec![(tree, None)];
        while let Some((address, level)) = waiting.pop() {
            let node = self.peek_node(address, Indexes::Names, self.sizes.length());
            let node = node
                .filter(|(node, len)| level.is_none_or(|it| it == node.level) && self.claim(address, *len));
            let Some((Node { level, children, .. }, _)) = node.or_else(|| self.lost(address)) else {
                (symbols.has_gaps, symbols.lacks_parent) = (true, true);
                continue;
            };
            for child in children {
                if level > 0 {
                    waiting.push((child, Some(level - 1)));
                } else if self.take_symbol_node(child, &mut symbols, &mut links).is_none() {
                    symbols.has_gaps = true;
                    // An address that is erased is as good as a lost node.
                    symbols.lacks_parent |= child.0 == 0;
                }
            }
        }
        if !symbols.lacks_parent {
            (symbols.heap, symbols.named) = Default::default();
        }
        Group { links, symbols: Some(symbols), ..Group::default() }
    }

    fn peek_symbol_node(&mut self, address: Address) -> Option<(SymbolNode, u64)> {
        let count = uint(&self.read(address, 8)?[6..]);
        self.peek_padded::<SymbolNode>(address, count as usize)
    }

    fn take_symbol_node(
        &mut self,
        address: Address,
        symbols: &mut Symbols,
        links: &mut Vec<Link>,
    ) -> Option<()> {
        let (node, len) = self.peek_symbol_node(address).or_else(|| self.lost(address))?;
        self.claim(address, len).then_some(())?;
        for (index, entry) in node.entries.into_iter().enumerate() {
            let at = address.plus((8 + index * SymbolEntry::len(self.sizes)) as u64);
            let is_cut_off = at.plus(SymbolEntry::len(self.sizes) as u64).0 > self.len;
            if entry.name == 0
                || is_cut_off
                || self.is_erased(at, (self.sizes.length() + self.sizes.offset()) as u64)
            {
                return self.lost(at);
            }
            let target = match entry.scratch {
                Scratch::SoftLink(offset) => self.text(symbols, offset.into()).map(Target::Soft),
                scratch => {
                    symbols.members.push((entry.header, scratch));
                    Some(Target::Hard(entry.header))
                }
            };
            match self.text(symbols, entry.name).zip(target).filter(|_| symbols.named.insert(entry.name)) {
                Some((name, target)) => links.push(Link { target, ..hard_link(name, entry.header) }),
                None => symbols.has_gaps = true,
            }
        }
        Some(())
    }

    fn text(&mut self, symbols: &Symbols, offset: u64) -> Option<Vec<u8>> {
        let at = symbols.heap.as_ref()?.0.plus(offset);
        let text = symbols.text(offset).or_else(|| self.lost(at))?;
        (!self.is_erased(at, text.len() as u64 + 1)).then(|| text.to_vec())
    }

    /// Where the tree of a heap's group is, if both were made in one go with the usual size of nodes.
    pub fn tree_before(&self, heap: Address) -> Address {
        let capacity = 2 * usize::from(FanOuts::default().group);
        let shape = NodeShape { indexes: Indexes::Names, key_len: self.sizes.length(), capacity };
        heap.0.checked_sub(Node::first_len(shape, self.sizes)).map_or(Address::NONE, Address)
    }
}

impl Rescue<'_> {
    /// Gives a symbol node without a parent to the one group whose unused names it has the offsets of.
    pub fn adopt_symbol_nodes(&mut self) {
        let all = self
            .objects
            .iter()
            .filter_map(|(&address, object)| Some((address, object.group()?.symbols.as_ref()?)));
        let (parents, linked): (Vec<_>, FxHashSet<_>) = (
            all.clone().filter(|(_, symbols)| symbols.lacks_parent).collect(),
            all.filter(|(address, _)| address.0 >> 63 == 0)
                .flat_map(|(_, it)| it.members.iter().map(|it| it.0))
                .collect(),
        );
        let (mut candidates, mut names, mut targets) =
            (Vec::new(), FxHashMap::default(), FxHashMap::default());
        for address in if parents.is_empty() { Vec::new() } else { self.reader.orphans(b"SNOD") } {
            let Some((SymbolNode { entries, .. }, _)) = self.reader.peek_symbol_node(address) else {
                continue;
            };
            let suited =
                Vec::from_iter(parents.iter().filter(|(_, symbols)| symbols.suits(&entries)).map(|it| it.0));
            for entry in &entries {
                suited.iter().for_each(|&group| *names.entry((group, entry.name)).or_insert(0) += 1);
                *targets.entry(entry.header).or_insert(0) += 1;
            }
            candidates
                .extend(Some((address, entries)).zip(suited.first().copied().filter(|_| suited.len() == 1)));
        }
        for ((address, entries), parent) in candidates {
            // A node that was freed may name an address that another object has by now.
            let is_disputed = |entry: &SymbolEntry| {
                let has_one_link =
                    self.objects.get(&entry.header).is_some_and(|it| !it.header.has_many_links);
                names[&(parent, entry.name)] > 1
                    || has_one_link && (targets[&entry.header] > 1 || linked.contains(&entry.header))
            };
            if !entries.iter().any(is_disputed)
                && let Some(Content::Group(Group { links, symbols: Some(symbols), .. })) =
                    self.objects.get_mut(&parent).map(|object| &mut object.content)
            {
                self.reader.take_symbol_node(address, symbols, links);
            }
        }
    }
}
