//! Version 1 B-trees of chunks. They have no checksums, but their keys must make sense.

use std::collections::BTreeMap;

use super::dataset::Chunk;
use super::reader::Reader;
use crate::data::chunked::index::{ChunkIndex, words};
use crate::format::btree1::{Indexes, Node, NodeShape};
use crate::format::{Address, Dims, uint};

/// Nodes at level 0, by their addresses.
#[derive(Default)]
pub(super) struct Leaves {
    pub nodes: BTreeMap<Address, Node>,
    /// Whether any node was not where a pointer says.
    pub lacks_nodes: bool,
    pub lacks_entries: bool,
}

fn coordinates(key: &[u8]) -> Dims {
    words(&key[8..]).collect()
}

impl Leaves {
    /// Whether the leaves say that there are no others.
    pub fn is_whole(&self) -> bool {
        let is_known = |sibling: Address| sibling.is_none() || self.nodes.contains_key(&sibling);
        let is_closed = || {
            !self.nodes.is_empty() && self.nodes.values().all(|it| is_known(it.left) && is_known(it.right))
        };
        !self.lacks_entries
            && (!self.lacks_nodes || is_closed() && self.nodes.values().any(|it| !it.left.is_none()))
    }

    pub fn chunks(&self, index: &ChunkIndex) -> Vec<Chunk> {
        let entries = self
            .nodes
            .values()
            .flat_map(|node| node.children.iter().enumerate().map(|(at, &child)| (node.key(at), child)));
        let chunk = |(key, address): (&[u8], Address)| Chunk {
            place: words(&key[8..]).zip(&index.chunking.dims).map(|(at, side)| at / side).collect(),
            stored: index.keyed(key, address),
        };
        entries.map(chunk).collect()
    }
}

impl Reader<'_> {
    /// A node and the length of what it uses, which needs no fan-outs from the superblock.
    pub fn peek_node(&mut self, address: Address, indexes: Indexes, key_len: usize) -> Option<(Node, u64)> {
        let head =
            self.read(address, 8).filter(|head| head.starts_with(b"TREE") && head[4] == indexes as u8)?;
        self.peek_padded::<Node>(address, NodeShape { indexes, key_len, capacity: uint(&head[6..]) as usize })
    }

    /// A node of a dataset's tree, up to its first entry that makes no sense, and whether that is all of it.
    pub fn peek_chunk_node(&mut self, address: Address, index: &ChunkIndex) -> Option<(Node, u64, bool)> {
        let (dims, width) = (&index.chunking.dims, self.sizes.offset());
        let (mut node, len) = self.peek_node(address, Indexes::Chunks, 16 + 8 * dims.len())?;
        let entry_len = node.shape.key_len + width;
        let start_of = |at: usize| address.plus((8 + 2 * width + at * entry_len) as u64);
        let is_sound = |at: usize| {
            let (key, size) = (coordinates(node.key(at)), uint(&node.key(at)[..4]));
            let has_size = node.level > 0 || if index.filtered { size > 0 } else { size == index.chunk_len };
            // The key after an address vouches for it, and the one after the last may be anything but zeros.
            let next = coordinates(node.key(at + 1));
            let is_followed =
                if at + 1 < node.children.len() { key < next } else { next.iter().any(|&it| it > 0) };
            has_size
                && is_followed
                && node.children[at].0 > 0
                && key.iter().zip(dims).all(|(at, side)| at % side == 0)
        };
        let count = (0..node.children.len())
            .take_while(|&at| is_sound(at) && !self.is_erased(start_of(at), entry_len as u64))
            .count();
        let is_whole = count == node.children.len();
        if !is_whole {
            (count > 0).then_some(())?;
            self.lost::<()>(start_of(count + 1));
            node.children.truncate(count);
        }
        Some((node, len, is_whole))
    }

    /// The leaves below `root`, and those beside them.
    pub fn leaves(&mut self, root: Address, index: &ChunkIndex) -> Leaves {
        let (mut leaves, rank) = (Leaves::default(), index.chunking.dims.len());
        let mut waiting = vec![(root, None::<(u8, Dims, Option<Dims>)>)];
        while let Some((address, expected)) = waiting.pop() {
            // Where a parent is newer than the file's other bytes, a node of a deleted tree may lie in its child's place.
            let belongs = |node: &Node| match (&expected, &coordinates(node.key(0))[..rank]) {
                (None, _) => node.left.is_none() && node.right.is_none(),
                (Some((level, from, to)), first) => {
                    node.level == *level
                        && from[..rank] <= *first
                        && to.as_ref().is_none_or(|to| *first < to[..rank])
                }
            };
            let node = self
                .peek_chunk_node(address, index)
                .filter(|(node, len, _)| belongs(node) && self.claim(address, *len));
            match node.or_else(|| self.lost(address)) {
                None => leaves.lacks_nodes = true,
                Some((node, _, is_whole)) if node.level == 0 => {
                    leaves.lacks_entries |= !is_whole;
                    leaves.nodes.insert(address, node);
                }
                Some((node, _, is_whole)) => {
                    leaves.lacks_nodes |= !is_whole;
                    let next =
                        |at: usize| (at + 1 < node.children.len()).then(|| coordinates(node.key(at + 1)));
                    let children = node.children.iter().enumerate();
                    waiting.extend(children.map(|(at, &child)| {
                        (child, Some((node.level - 1, coordinates(node.key(at)), next(at))))
                    }));
                }
            }
        }
        self.add_siblings(&mut leaves, index, &mut |reader, address, len| reader.claim(address, len));
        leaves
    }

    /// Adds the leaves that `admits` and that name a known one as their sibling, as it does them. A freed leaf still
    /// names its siblings, but they no longer name it.
    pub fn add_siblings(
        &mut self,
        leaves: &mut Leaves,
        index: &ChunkIndex,
        admits: &mut dyn FnMut(&mut Self, Address, u64) -> bool,
    ) {
        let mut waiting = Vec::from_iter(leaves.nodes.keys().copied());
        while let Some(address) = waiting.pop() {
            let known = &leaves.nodes[&address];
            let first = coordinates(known.key(0));
            for (sibling, is_left) in [(known.left, true), (known.right, false)] {
                if !leaves.nodes.contains_key(&sibling)
                    && let Some((node, len, is_whole)) = self.peek_chunk_node(sibling, index)
                    && node.level == 0
                    && address == if is_left { node.right } else { node.left }
                    && is_left == (coordinates(node.key(0)) < first)
                    && admits(self, sibling, len)
                {
                    leaves.lacks_nodes = true;
                    leaves.lacks_entries |= !is_whole;
                    leaves.nodes.insert(sibling, node);
                    waiting.push(sibling);
                }
            }
        }
    }
}
