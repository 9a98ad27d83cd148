//! The version 1 B-tree, which indexes symbol nodes and chunks.

use super::Visited;
use crate::Result;
use crate::format::btree1::{Indexes, Node, NodeShape};
use crate::format::{Address, Structure};
use crate::store::{Kind, Mut, Ref, Scope};

/// Picks the child of a node that is not empty to go down to.
pub(crate) type Locate<'a> = dyn FnMut(&Node) -> Result<usize> + 'a;

/// Changes a node at level 0, given the child that was located in it.
pub(crate) type Change<'a> = dyn FnMut(&mut Node, usize) -> Result<()> + 'a;

/// The root never moves, so whatever points to the tree never changes.
#[derive(Clone, Copy)]
pub(crate) struct Tree<'a> {
    pub scope: Scope<'a>,
    pub root: Address,
    pub shape: NodeShape,
}

/// What a parent must learn of a change to its child.
struct Outcome {
    first_key: Vec<u8>,
    last_key: Vec<u8>,
    /// The key between the child and its new right sibling.
    split: Option<(Vec<u8>, Address)>,
    emptied: bool,
}

impl<'a> Tree<'a> {
    pub fn create(scope: Scope<'a>, shape: NodeShape) -> Result<Self> {
        Ok(Self { scope, shape, root: scope.create(Kind::BTree1, Node::empty(shape))? })
    }

    /// Levels must fall by one at each step, which rules out cycles.
    fn node(&self, address: Address, parent_level: Option<u8>) -> Result<Ref<Node>> {
        let node = self.scope.get::<Node>(Kind::BTree1, address, self.shape)?;
        if parent_level.is_some_and(|above| above - 1 != node.level)
            || (node.level > 0 && node.children.is_empty())
        {
            return Err(corrupt!("the B-tree node at {address} does not belong at level {}", node.level));
        }
        Ok(node)
    }

    fn modify(&self, address: Address) -> Result<Mut<'a, Node>> {
        self.scope.modify(Kind::BTree1, address, self.shape)
    }

    fn delete_node(&self, address: Address) -> Result<()> {
        self.scope.delete(Kind::BTree1, address, Node::first_len(self.shape, self.scope.sizes()) as usize)
    }

    /// The node at level 0 that `locate` leads to, and the child in it. `None` if that node is empty.
    pub fn find(&self, locate: &mut Locate) -> Result<Option<(Ref<Node>, usize)>> {
        let mut node = self.node(self.root, None)?;
        while !node.children.is_empty() {
            let index = locate(&node)?;
            if node.level == 0 {
                return Ok(Some((node, index)));
            }
            node = self.node(node.children[index], Some(node.level))?;
        }
        Ok(None)
    }

    /// Visits the items in order until `visit` returns something.
    pub fn find_map<R>(&self, mut visit: impl FnMut(Address) -> Result<Option<R>>) -> Result<Option<R>> {
        let (mut path, mut visited) = (vec![(self.node(self.root, None)?, 0..)], Visited::default());
        while let Some((node, indices)) = path.last_mut() {
            let Some(&child) = indices.next().and_then(|index| node.children.get(index)) else {
                path.pop();
                continue;
            };
            visited.enter(child)?;
            if let level @ 1.. = node.level {
                path.push((self.node(child, Some(level))?, 0..));
            } else if let Some(found) = visit(child)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Visits each node after its children, and so those at level 0 in key order.
    pub fn walk(&self, visit: &mut dyn FnMut(Address, &Node) -> Result<()>) -> Result<()> {
        self.walk_from(self.root, None, &mut Visited::default(), visit)
    }

    fn walk_from(
        &self,
        address: Address,
        parent_level: Option<u8>,
        visited: &mut Visited,
        visit: &mut dyn FnMut(Address, &Node) -> Result<()>,
    ) -> Result<()> {
        visited.enter(address)?;
        let node = self.node(address, parent_level)?;
        let (children, len) =
            (node.children.iter().filter(|_| node.level > 0), node.image_len(self.scope.sizes()));
        self.scope.announce(Kind::BTree1.flavor(), children.clone().map(|&child| (child, len as u64)));
        for &child in children {
            self.walk_from(child, Some(node.level), visited, visit)?;
        }
        visit(address, &node)
    }

    /// Visits the key to the left of each item, and the item, in order.
    pub fn for_each(&self, mut visit: impl FnMut(&[u8], Address) -> Result<()>) -> Result<()> {
        self.walk(&mut |_, node| {
            let mut items = node.children.iter().enumerate().filter(|_| node.level == 0);
            items.try_for_each(|(index, &item)| visit(node.key(index), item))
        })
    }

    /// Frees the nodes, but not the items.
    pub fn delete(&self) -> Result<()> {
        self.walk(&mut |address, _| self.delete_node(address))
    }

    /// Lets `change` add, alter or remove one child at level 0, and mends the tree around it.
    pub fn edit(&self, locate: &mut Locate, change: &mut Change) -> Result<()> {
        self.edit_below(self.root, None, locate, change)?;
        loop {
            let root = self.node(self.root, None)?;
            let (1.., &[only]) = (root.level, &root.children[..]) else { return Ok(()) };
            let child = Node::clone(&*self.node(only, Some(root.level))?);
            *self.modify(self.root)? = child;
            self.delete_node(only)?;
        }
    }

    /// Returns `None` if the parent need not change.
    fn edit_below(
        &self,
        address: Address,
        parent_level: Option<u8>,
        locate: &mut Locate,
        change: &mut Change,
    ) -> Result<Option<Outcome>> {
        let before = self.node(address, parent_level)?;
        let index = if before.children.is_empty() { 0 } else { locate(&before)? };
        let (level, child) = (before.level, before.children.get(index).copied());
        let (first_key, last_key) = (before.key(0).to_vec(), before.last_key().to_vec());
        let (count, last_child) = (before.children.len(), before.children.last().copied());
        drop(before);

        let below = match child {
            Some(child) if level > 0 => match self.edit_below(child, Some(level), locate, change)? {
                None => return Ok(None),
                outcome => outcome,
            },
            _ => None,
        };
        let mut node = self.modify(address)?;
        match below {
            Some(outcome) => outcome.apply(&mut node, index),
            None => change(&mut node, index)?,
        }

        // A node of names is short enough to be written at once. In others, only an entry at the end can be written
        // before the count that covers it.
        let has_only_gained = node.children.len() > count
            && (self.shape.indexes == Indexes::Names || node.children[..count].last().copied() == last_child);
        if node.children.len() != count && !has_only_gained || node.children.len() > self.shape.capacity {
            self.scope.tie(self.root);
        }

        // Siblings share the key between them.
        let (first_moved, last_moved) = (node.key(0) != first_key, node.last_key() != last_key);
        if let Some(left) = node.left.get().filter(|_| first_moved) {
            let mut left = self.modify(left)?;
            let last = left.children.len();
            left.set_key(last, node.key(0));
        }
        if let Some(right) = node.right.get().filter(|_| last_moved) {
            self.modify(right)?.set_key(0, node.last_key());
        }
        let (emptied, overfull) = (node.children.is_empty(), node.children.len() > self.shape.capacity);
        if !(first_moved || last_moved || emptied || overfull) {
            return Ok(None);
        }
        let (first_key, last_key) = (node.key(0).to_vec(), node.last_key().to_vec());
        let split = if overfull { self.split(address, &mut node, index)? } else { None };
        if emptied {
            self.unlink(address, node)?;
        }
        Ok(Some(Outcome { first_key, last_key, split, emptied }))
    }

    fn split(&self, address: Address, node: &mut Node, changed: usize) -> Result<Option<(Vec<u8>, Address)>> {
        let count = node.children.len();
        // A tree that grows at one end leaves its nodes nearly full.
        let mut upper = node.split_off(if node.right.is_none() && changed + 2 >= count {
            count - count.div_ceil(10)
        } else if node.left.is_none() && changed == 0 {
            count.div_ceil(10)
        } else {
            count / 2
        });
        let middle = upper.key(0).to_vec();
        let allocate =
            || self.scope.allocate(node.image_len(self.scope.sizes()) as u64, Kind::BTree1.flavor());
        let lower_address = if address == self.root { allocate()? } else { address };
        let upper_address = allocate()?;
        (upper.left, node.right) = (lower_address, upper_address);
        if let Some(right) = upper.right.get() {
            self.modify(right)?.left = upper_address;
        }
        if address == self.root {
            let level =
                node.level.checked_add(1).ok_or_else(|| corrupt!("the B-tree at {address} is too deep"))?;
            let mut root = Node { level, keys: upper.last_key().to_vec(), ..Node::empty(self.shape) };
            root.insert(0, &middle, upper_address);
            root.insert(0, node.key(0), lower_address);
            self.scope.put(Kind::BTree1, lower_address, std::mem::replace(node, root))?;
        }
        self.scope.put(Kind::BTree1, upper_address, upper)?;
        Ok(Some((middle, upper_address)))
    }

    fn unlink(&self, address: Address, mut node: Mut<Node>) -> Result<()> {
        if address == self.root {
            *node = Node::empty(self.shape);
            return Ok(());
        }
        let (left, right) = (node.left, node.right);
        drop(node);
        if !left.is_none() {
            self.modify(left)?.right = right;
        }
        if !right.is_none() {
            self.modify(right)?.left = left;
        }
        self.delete_node(address)
    }
}

impl Outcome {
    fn apply(self, parent: &mut Node, index: usize) {
        if self.emptied {
            return parent.remove(index);
        }
        parent.set_key(index, &self.first_key);
        parent.set_key(index + 1, &self.last_key);
        if let Some((middle, sibling)) = self.split {
            parent.insert(index + 1, &middle, sibling);
        }
    }
}
