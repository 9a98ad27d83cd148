//! The version 2 B-tree, which indexes links, attributes, huge heap objects, shared messages and chunks.

use std::cmp::Ordering;

use super::{Visited, search};
use crate::Result;
use crate::format::btree2::{Header, Level, Node, Pointer, RecordType};
use crate::format::{Address, Length, Structure};
use crate::store::{Kind, Mut, Ref, Scope};

/// Says how what is sought compares with a record.
pub(crate) trait Compare: FnMut(&[u8]) -> Result<Ordering> {}

impl<F: FnMut(&[u8]) -> Result<Ordering>> Compare for F {}

/// Where what is sought is among the `count` records of a node, or else where it would be.
#[inline]
fn locate(node: &Node, count: usize, compare: &mut impl Compare) -> Result<Result<usize, usize>> {
    search(count, |index| compare(node.record(index)))
}

/// The size of a tree's nodes, and how full they may and must be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizing {
    pub node_len: u32,
    pub split_percent: u8,
    pub merge_percent: u8,
}

impl Sizing {
    /// What libhdf5 uses for all but chunks.
    pub const SMALL: Self = Self { node_len: 512, split_percent: 100, merge_percent: 40 };
}

pub(crate) struct Tree<'a> {
    scope: Scope<'a>,
    pub address: Address,
    header: Header,
}

fn kind(depth: u16) -> Kind {
    if depth == 0 { Kind::BTree2Leaf } else { Kind::BTree2Internal }
}

impl<'a> Tree<'a> {
    pub fn create(
        scope: Scope<'a>,
        record_type: RecordType,
        record_len: usize,
        sizing: Sizing,
    ) -> Result<Self> {
        let Sizing { node_len, split_percent, merge_percent } = sizing;
        let header = Header {
            record_type,
            node_len,
            record_len: record_len as u16,
            depth: 0,
            split_percent,
            merge_percent,
            root: Address::NONE,
            root_count: 0,
            total: Length(0),
        };
        Ok(Self { scope, header, address: scope.create(Kind::BTree2Header, header)? })
    }

    /// Every record that this tree hands out has `record_len` bytes.
    pub fn open(
        scope: Scope<'a>,
        address: Address,
        record_type: RecordType,
        record_len: usize,
    ) -> Result<Self> {
        let header = **scope.get::<Header>(Kind::BTree2Header, address, ())?;
        if (header.record_type, usize::from(header.record_len)) != (record_type, record_len) {
            return Err(corrupt!(
                "the B-tree at {address} has {}-byte {:?} records, not {record_len}-byte {record_type:?} ones",
                header.record_len,
                header.record_type
            ));
        }
        Ok(Self { scope, address, header })
    }

    pub fn count(&self) -> u64 {
        self.header.total.0
    }

    fn root(&self) -> Option<Pointer> {
        let Header { root, root_count, total, .. } = self.header;
        root.get().map(|address| Pointer { address, count: root_count.into(), total: total.0 })
    }

    fn set_root(&mut self, root: Pointer, depth: u16) -> Result<()> {
        let (root_count, total) = (root.count as u16, Length(root.total));
        self.header = Header { root: root.address, root_count, total, depth, ..self.header };
        *self.scope.modify(Kind::BTree2Header, self.address, ())? = self.header;
        Ok(())
    }

    fn level(&self, depth: u16) -> Level {
        self.header.level(depth, self.scope.sizes())
    }

    /// The fewest and most records that a node other than the root may have.
    fn limits(&self, depth: u16) -> (usize, usize) {
        self.limits_at(&self.level(depth))
    }

    #[inline]
    fn limits_at(&self, level: &Level) -> (usize, usize) {
        let share = |percent: u8| level.capacity * usize::from(percent.min(100)) / 100;
        let most = share(self.header.split_percent);
        (share(self.header.merge_percent).min(most / 2).max(1), most)
    }

    fn node(&self, pointer: Pointer, depth: u16) -> Result<Ref<Node>> {
        self.scope.get(kind(depth), pointer.address, (self.level(depth), pointer.count))
    }

    /// A committed node is copied first, since a SWMR reader, or libhdf5 after a crash, may have its parent's old counts.
    fn modify(&self, pointer: &mut Pointer, depth: u16) -> Result<Mut<'a, Node>> {
        let level = self.level(depth);
        if self.limits_at(&level).1 < 2 {
            return Err(corrupt!("the nodes of the B-tree at {} are too small to edit", self.address));
        }
        if self.scope.must_copy(pointer.address, self.header.node_len.into()) {
            let copy = self.take(*pointer, depth)?;
            *pointer = self.place(copy)?;
        }
        self.scope.modify(kind(depth), pointer.address, (level, pointer.count))
    }

    /// Changes a node, and brings the pointer to it up to date.
    fn edit<R>(&self, pointer: &mut Pointer, depth: u16, change: impl FnOnce(&mut Node) -> R) -> Result<R> {
        let mut node = self.modify(pointer, depth)?;
        let result = change(&mut node);
        *pointer = node.pointer(pointer.address);
        Ok(result)
    }

    fn place(&self, node: Node) -> Result<Pointer> {
        if node.count() > node.level.capacity {
            return Err(corrupt!("the nodes of the B-tree at {} are too small to edit", self.address));
        }
        let pointer = node.pointer(Address::NONE);
        Ok(Pointer { address: self.scope.create(kind(node.level.depth), node)?, ..pointer })
    }

    /// Removes a node from the file, and returns it.
    fn take(&self, pointer: Pointer, depth: u16) -> Result<Node> {
        let node = Node::clone(&*self.node(pointer, depth)?);
        self.scope.delete(kind(depth), pointer.address, node.level.node_len).map(|()| node)
    }

    pub fn find<R>(
        &self,
        compare: &mut impl Compare,
        read: impl FnOnce(&[u8]) -> Result<R>,
    ) -> Result<Option<R>> {
        let (mut next, mut depth) = (self.root(), self.header.depth);
        while let Some(pointer) = next {
            let node = self.node(pointer, depth)?;
            match locate(&node, pointer.count, compare)? {
                Ok(index) => return read(node.record(index)).map(Some),
                Err(index) => (next, depth) = (node.children.get(index).copied(), depth.saturating_sub(1)),
            }
        }
        Ok(None)
    }

    /// Lends the record that has `rank` before it, if there are so many.
    pub fn nth<R>(&self, mut rank: u64, read: impl FnOnce(&[u8]) -> Result<R>) -> Result<Option<R>> {
        let Some(mut pointer) = self.root().filter(|root| rank < root.total) else { return Ok(None) };
        'down: for depth in (0..=self.header.depth).rev() {
            let node = self.node(pointer, depth)?;
            for index in 0..=node.count() {
                match node.children.get(index) {
                    Some(child) if rank < child.total => {
                        pointer = *child;
                        continue 'down;
                    }
                    child => rank -= child.map_or(0, |child| child.total),
                }
                if rank == 0 && index < node.count() {
                    return read(node.record(index)).map(Some);
                }
                rank = rank.saturating_sub(1);
            }
            break;
        }
        Err(corrupt!("the B-tree at {} has fewer records than it counts", self.address))
    }

    /// Visits the records in order.
    pub fn for_each(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.walk(&mut visit, &mut |_, _, _| Ok(()))
    }

    /// Visits the records in order, and each node's kind, address and length after its records.
    fn walk(&self, record: &mut RecordVisitor, node: &mut NodeVisitor) -> Result<()> {
        let Some(root) = self.root() else { return Ok(()) };
        self.walk_from(root, self.header.depth, &mut Visited::default(), record, node)
    }

    /// Like `walk`, and visits the header last.
    pub fn walk_all(&self, record: &mut RecordVisitor, node: &mut NodeVisitor) -> Result<()> {
        self.walk(record, node)?;
        node(Kind::BTree2Header, self.address, self.header.image_len(self.scope.sizes()))
    }

    /// The bytes of the header and the nodes. It reads no leaf.
    pub fn stored_len(&self) -> Result<u64> {
        let (mut level, mut visited) = (Vec::from_iter(self.root()), Visited::default());
        let mut count = level.len() as u64;
        for depth in (1..=self.header.depth).rev() {
            let node_len = self.header.node_len.into();
            self.scope.announce(kind(depth).flavor(), level.iter().map(|node| (node.address, node_len)));
            for pointer in std::mem::take(&mut level) {
                visited.enter(pointer.address)?;
                level.extend_from_slice(&self.node(pointer, depth)?.children);
            }
            count += level.len() as u64;
        }
        Ok(self.header.image_len(self.scope.sizes()) as u64 + count * u64::from(self.header.node_len))
    }

    fn walk_from(
        &self,
        pointer: Pointer,
        depth: u16,
        visited: &mut Visited,
        record: &mut RecordVisitor,
        leave: &mut NodeVisitor,
    ) -> Result<()> {
        visited.enter(pointer.address)?;
        let node = self.node(pointer, depth)?;
        let children = node.children.iter().map(|child| (child.address, self.header.node_len.into()));
        self.scope.announce(kind(depth).flavor(), children);
        for index in 0..=node.count() {
            if let Some(&child) = node.children.get(index) {
                self.walk_from(child, depth - 1, visited, record, leave)?;
            }
            if index < node.count() {
                record(node.record(index))?;
            }
        }
        leave(kind(depth), pointer.address, node.level.node_len)
    }

    /// Frees the tree, showing each record to `visit` first.
    pub fn delete(self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.walk_all(&mut visit, &mut |kind, address, len| self.scope.delete(kind, address, len))
    }

    /// Adds `record`, or replaces and returns the one that compares equal.
    pub fn put(&mut self, compare: &mut impl Compare, record: &[u8]) -> Result<Option<Vec<u8>>> {
        let empty = |depth| Node { level: self.level(depth), records: Vec::new(), children: Vec::new() };
        let mut root = self.root().map_or_else(|| self.place(empty(0)), Ok)?;
        let (mut depth, mut replaced) = (self.header.depth, None);
        if let Some((records, upper)) = self.put_below(&mut root, depth, compare, record, &mut replaced)? {
            depth += 1;
            root = self.place(Node { records, children: vec![root, self.place(upper)?], ..empty(depth) })?;
        }
        self.set_root(root, depth).map(|()| replaced)
    }

    /// If the node splits, returns the middle record and the upper half.
    fn put_below(
        &self,
        pointer: &mut Pointer,
        depth: u16,
        compare: &mut impl Compare,
        record: &[u8],
        replaced: &mut Option<Vec<u8>>,
    ) -> Result<Option<(Vec<u8>, Node)>> {
        let node = &mut *self.modify(pointer, depth)?;
        match locate(node, pointer.count, compare)? {
            Ok(index) => *replaced = Some(node.splice(index..index + 1, record)),
            Err(index) if depth == 0 => node.insert(index, record),
            Err(index) => {
                let split =
                    self.put_below(&mut node.children[index], depth - 1, compare, record, replaced)?;
                split.map_or(Ok(()), |split| self.adopt(node, index, split))?;
            }
        }
        let (fewest, most) = self.limits_at(&node.level);
        // Two lower halves fit in one node, with the record between them.
        let split = (node.count() > most).then(|| node.split_at(((most - 1) / 2).max(fewest)));
        *pointer = node.pointer(pointer.address);
        Ok(split)
    }

    /// Adds what has split off child `index`. The lower half joins the child before it if it fits, since records that
    /// come in order would leave every node half empty.
    fn adopt(&self, parent: &mut Node, index: usize, (middle, upper): (Vec<u8>, Node)) -> Result<()> {
        let depth = upper.level.depth;
        if let [.., before, lower] = &mut parent.children[..=index]
            && before.count + lower.count < self.limits(depth).1
        {
            let lower = self.edit(lower, depth, |node| std::mem::replace(node, upper))?;
            let separator = parent.splice(index - 1..index, &middle);
            return self.edit(&mut parent.children[index - 1], depth, |node| node.append(&separator, lower));
        }
        parent.insert(index, &middle);
        self.place(upper).map(|upper| parent.children.insert(index + 1, upper))
    }

    /// Removes and returns the record that compares equal.
    pub fn remove(&mut self, compare: &mut impl Compare) -> Result<Option<Vec<u8>>> {
        let (Some(mut root), mut depth) = (self.root(), self.header.depth) else { return Ok(None) };
        self.scope.tie(self.address);
        let removed = self.remove_below(&mut root, depth, Some(compare))?;
        if root.count == 0 {
            let only_child = self.take(root, depth)?.children.first().copied();
            root = only_child.unwrap_or(Pointer { address: Address::NONE, count: 0, total: 0 });
            depth = depth.saturating_sub(1);
        }
        self.set_root(root, depth).map(|()| removed)
    }

    /// Without `compare`, removes the last record.
    fn remove_below(
        &self,
        pointer: &mut Pointer,
        depth: u16,
        mut compare: Option<&mut dyn Compare>,
    ) -> Result<Option<Vec<u8>>> {
        let mut node = self.modify(pointer, depth)?;
        let place = match &mut compare {
            Some(compare) => locate(&node, pointer.count, compare)?,
            None if depth == 0 => node.count().checked_sub(1).ok_or(0),
            None => Err(node.count()),
        };
        let removed = match place {
            Ok(index) if depth == 0 => Some(node.splice(index..index + 1, &[])),
            Err(_) if depth == 0 => None,
            Ok(index) => {
                let before = self.remove_below(&mut node.children[index], depth - 1, None)?;
                let before = before.ok_or_else(|| corrupt!("a B-tree leaf is empty"))?;
                Some(node.splice(index..index + 1, &before))
            }
            Err(index) => self.remove_below(&mut node.children[index], depth - 1, compare)?,
        };
        let (Ok(index) | Err(index)) = place;
        if depth > 0 && node.count() > 0 && node.children[index].count < self.limits(depth - 1).0 {
            self.rebalance(&mut node, index.saturating_sub(1), depth - 1)?;
        }
        *pointer = node.pointer(pointer.address);
        Ok(removed)
    }

    /// Merges the children on either side of record `index`, and halves the result if it is too full.
    fn rebalance(&self, parent: &mut Node, index: usize, depth: u16) -> Result<()> {
        let upper = self.take(parent.children.remove(index + 1), depth)?;
        let separator = parent.splice(index..index + 1, &[]);
        let split = self.edit(&mut parent.children[index], depth, |merged| {
            merged.append(&separator, upper);
            (merged.count() > self.limits(depth).1).then(|| merged.split_at(merged.count() / 2))
        })?;
        if let Some((middle, upper)) = split {
            parent.insert(index, &middle);
            parent.children.insert(index + 1, self.place(upper)?);
        }
        Ok(())
    }
}

pub(crate) type RecordVisitor<'a> = dyn FnMut(&[u8]) -> Result<()> + 'a;
pub(crate) type NodeVisitor<'a> = dyn FnMut(Kind, Address, usize) -> Result<()> + 'a;
