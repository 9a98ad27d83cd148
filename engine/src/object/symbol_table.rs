//! A group in the original format: a B-tree of symbol nodes, with the names in a local heap.

use std::cell::RefCell;
use std::cmp::Ordering;

use crate::Result;
use crate::format::btree1::{Indexes, Node, NodeShape};
use crate::format::link::{Link, Target};
use crate::format::message::MessageType;
use crate::format::symbol_table::{Scratch, SymbolEntry, SymbolNode, SymbolTable};
use crate::format::{Address, Encoder, Structure, uint};
use crate::heap::LocalHeap;
use crate::index::btree1::Tree;
use crate::index::btree2::NodeVisitor;
use crate::index::{Visited, search};
use crate::store::{Kind, Mut, Ref, Scope};

pub(super) struct Symbols<'a> {
    scope: Scope<'a>,
    tree: Tree<'a>,
    heap: RefCell<LocalHeap<'a>>,
}

fn shape(scope: Scope) -> NodeShape {
    NodeShape {
        indexes: Indexes::Names,
        key_len: scope.sizes().length(),
        capacity: 2 * usize::from(scope.fan_outs().group),
    }
}

impl<'a> Symbols<'a> {
    pub fn create(scope: Scope<'a>, name_bytes: u64) -> Result<SymbolTable> {
        let tree = Tree::create(scope, shape(scope))?.root;
        Ok(SymbolTable { tree, heap: LocalHeap::create(scope, name_bytes)?.address })
    }

    pub fn open(scope: Scope<'a>, table: SymbolTable) -> Result<Self> {
        let tree = Tree { scope, root: table.tree, shape: shape(scope) };
        Ok(Self { scope, tree, heap: LocalHeap::open(scope, table.heap)?.into() })
    }

    fn capacity(&self) -> usize {
        2 * usize::from(self.scope.fan_outs().symbol_leaf)
    }

    fn leaf(&self, address: Address) -> Result<Ref<SymbolNode>> {
        self.scope.get(Kind::SymbolNode, address, self.capacity())
    }

    fn modify(&self, address: Address) -> Result<Mut<'a, SymbolNode>> {
        self.scope.modify(Kind::SymbolNode, address, self.capacity())
    }

    fn delete_leaf(&self, address: Address) -> Result<()> {
        self.scope.delete(
            Kind::SymbolNode,
            address,
            SymbolNode::first_len(self.capacity(), self.scope.sizes()) as usize,
        )
    }

    fn compare(&self, name: &[u8], offset: u64) -> Result<Ordering> {
        self.heap.borrow().compare(name, offset)
    }

    /// The first child whose right key is not before `name`, or else the last.
    fn locate(&self, name: &[u8], node: &Node) -> Result<usize> {
        let (Ok(index) | Err(index)) =
            search(node.children.len() - 1, |at| self.compare(name, uint(node.key(at + 1))))?;
        Ok(index)
    }

    fn position(&self, name: &[u8], leaf: &SymbolNode) -> Result<Result<usize, usize>> {
        search(leaf.entries.len(), |index| self.compare(name, leaf.entries[index].name))
    }

    fn key_after(&self, leaf: &SymbolNode) -> Vec<u8> {
        let mut key = Vec::new();
        key.length(leaf.entries.last().map_or(0, |entry| entry.name), self.scope.sizes());
        key
    }

    fn link(&self, entry: SymbolEntry) -> Result<Link> {
        let heap = self.heap.borrow();
        let target = match entry.scratch {
            Scratch::SoftLink(offset) => Target::Soft(heap.string(offset.into())?),
            _ => Target::Hard(entry.header),
        };
        Ok(Link { name: heap.string(entry.name)?, utf8: false, order: None, target })
    }

    pub fn find(&self, name: &[u8]) -> Result<Option<Link>> {
        if name.contains(&0) {
            return Ok(None);
        }
        let Some((node, index)) = self.tree.find(&mut |node| self.locate(name, node))? else {
            return Ok(None);
        };
        let leaf = self.leaf(node.children[index])?;
        self.position(name, &leaf)?.ok().map(|index| self.link(leaf.entries[index])).transpose()
    }

    fn for_each_leaf(&self, mut visit: impl FnMut(Address, &SymbolNode) -> Result<()>) -> Result<()> {
        if self.scope.is_distant() {
            let (mut leaves, len) = (Vec::new(), SymbolNode::first_len(self.capacity(), self.scope.sizes()));
            self.tree.walk(&mut |_, node| {
                leaves.extend(node.children.iter().filter(|_| node.level == 0).map(|&leaf| (leaf, len)));
                Ok(())
            })?;
            self.scope.announce(Kind::SymbolNode.flavor(), leaves);
        }
        let mut visited = Visited::default();
        self.tree.for_each(|_, address| {
            visited.enter(address).and_then(|()| visit(address, &*self.leaf(address)?))
        })
    }

    pub fn walk(&self, visit: &mut NodeVisitor) -> Result<()> {
        let sizes = self.scope.sizes();
        let leaf_len = SymbolNode::first_len(self.capacity(), sizes) as usize;
        self.tree.walk(&mut |address, node| {
            let mut leaves = node.children.iter().filter(|_| node.level == 0);
            leaves.try_for_each(|&leaf| visit(Kind::SymbolNode, leaf, leaf_len))?;
            visit(Kind::BTree1, address, node.image_len(sizes))
        })?;
        self.heap.borrow().walk(visit)
    }

    pub fn count(&self) -> Result<u64> {
        self.scope.link_count(|| {
            let mut count = 0;
            self.for_each_leaf(|_, leaf| {
                count += leaf.entries.len() as u64;
                Ok(())
            })?;
            Ok(count)
        })
    }

    pub fn for_each(&self, visit: &mut dyn FnMut(Link) -> Result<()>) -> Result<()> {
        self.heap.borrow().announce();
        self.for_each_leaf(|_, leaf| leaf.entries.iter().try_for_each(|&entry| visit(self.link(entry)?)))
    }

    /// About how many links it has, at no cost.
    pub fn likely_count(&self) -> u64 {
        self.heap.borrow().len() / 24
    }

    /// The link that has `rank` before it, if there are so many, and how many leaves it took to find.
    pub fn nth(&self, mut rank: u64) -> Result<Option<(Link, u64)>> {
        let mut leaves = 0;
        let entry = self.tree.find_map(|address| {
            let leaf = self.leaf(address)?;
            let entry = leaf.entries.get(crate::selection::index(rank)).copied();
            (rank, leaves) = (rank.saturating_sub(leaf.entries.len() as u64), leaves + 1);
            Ok(entry)
        })?;
        entry.map(|entry| Ok((self.link(entry)?, leaves))).transpose()
    }

    /// Adds a hard or soft link whose name is not taken.
    pub fn insert(&self, link: &Link<&[u8]>) -> Result<()> {
        self.scope.forget_listings(MessageType::LINK);
        let name = self.heap.borrow_mut().insert(link.name)?;
        let entry = match &link.target {
            Target::Hard(header) => SymbolEntry { name, header: *header, scratch: Scratch::Empty },
            Target::Soft(path) => {
                let offset = self.heap.borrow_mut().insert(path)?.try_into();
                let offset = offset.map_err(|_| over_limit!("the group's names take more than 4 GiB"))?;
                SymbolEntry { name, header: Address::NONE, scratch: Scratch::SoftLink(offset) }
            }
            _ => return Err(invalid!("a symbol table holds only hard and soft links")),
        };
        let create =
            |entries| self.scope.create(Kind::SymbolNode, SymbolNode { capacity: self.capacity(), entries });
        self.tree.edit(&mut |node| self.locate(link.name, node), &mut |node, index| {
            if node.children.is_empty() {
                node.insert(0, &vec![0; node.shape.key_len], create(Vec::new())?);
            }
            // A leaf that splits is copied, so that the one write to the node switches to both halves.
            let is_full = self.leaf(node.children[index])?.entries.len() >= self.capacity();
            if is_full && self.scope.must_copy(node.children[index], 1) {
                let entries = self.leaf(node.children[index])?.entries.clone();
                self.delete_leaf(std::mem::replace(&mut node.children[index], create(entries)?))?;
            }
            let mut leaf = self.modify(node.children[index])?;
            let (Ok(at) | Err(at)) = self.position(link.name, &leaf)?;
            leaf.entries.insert(at, entry);
            self.scope.adjust_link_count(1);
            node.set_key(index + 1, &self.key_after(&leaf));
            if leaf.entries.len() > leaf.capacity {
                let upper = leaf.entries.split_off(self.capacity().div_ceil(2));
                node.insert(index + 1, &self.key_after(&leaf), create(upper)?);
            }
            Ok(())
        })
    }

    /// Removes a link that exists.
    pub fn remove(&self, name: &[u8]) -> Result<()> {
        self.scope.strike_from_listings(MessageType::LINK, name);
        let mut removed = None;
        self.tree.edit(&mut |node| self.locate(name, node), &mut |node, index| {
            let Some(&address) = node.children.get(index) else { return Ok(()) };
            let mut leaf = self.modify(address)?;
            removed = self.position(name, &leaf)?.ok().map(|at| leaf.entries.remove(at));
            if !leaf.entries.is_empty() {
                node.set_key(index + 1, &self.key_after(&leaf));
                return Ok(());
            }
            drop(leaf);
            node.remove(index);
            self.delete_leaf(address)
        })?;
        let Some(entry) = removed else { return Ok(()) };
        self.scope.adjust_link_count(-1);
        let mut heap = self.heap.borrow_mut();
        if let Scratch::SoftLink(offset) = entry.scratch {
            heap.remove(offset.into())?;
        }
        heap.remove(entry.name)
    }

    pub fn delete(self) -> Result<()> {
        self.for_each_leaf(|address, _| self.delete_leaf(address))?;
        self.tree.delete()?;
        self.heap.into_inner().delete()
    }
}
