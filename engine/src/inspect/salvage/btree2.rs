//! Version 2 B-trees.

use super::reader::Reader;
use crate::format::btree2::{Header, Node, Pointer, RecordType};
use crate::format::{Address, Structure};

#[derive(Clone, Default)]
pub(super) struct Tree {
    pub header: Option<Header>,
    /// In order.
    pub records: Vec<Vec<u8>>,
    pub gaps: Vec<Gap>,
}

/// A lost node.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    pub depth: u16,
    /// How many records it and its descendants had.
    pub total: u64,
    /// How many of the tree's records come before those.
    pub position: usize,
}

impl Tree {
    pub fn is_whole(&self) -> bool {
        self.header.is_some() && self.gaps.is_empty()
    }
}

impl Reader<'_> {
    pub fn btree2(&mut self, address: Address, form: (RecordType, usize)) -> Tree {
        let header =
            self.load::<Header>(address, ()).filter(|it| (it.record_type, it.record_len.into()) == form);
        match header {
            Some(header) if !header.root.is_none() => {
                let root =
                    Pointer { address: header.root, count: header.root_count.into(), total: header.total.0 };
                self.subtree(&header, root, header.depth)
            }
            header => Tree { header, ..Tree::default() },
        }
    }

    pub fn subtree(&mut self, header: &Header, top: Pointer, depth: u16) -> Tree {
        let mut tree = Tree { header: Some(*header), ..Tree::default() };
        self.add_node(header, top, depth, &mut tree);
        tree
    }

    fn add_node(
        &mut self,
        header: &Header,
        Pointer { address, count, total }: Pointer,
        depth: u16,
        tree: &mut Tree,
    ) {
        let Some(node) = self.load::<Node>(address, (header.level(depth, self.sizes), count)) else {
            return tree.gaps.push(Gap { depth, total, position: tree.records.len() });
        };
        for index in 0..=count {
            if let Some(&child) = node.children.get(index) {
                self.add_node(header, child, depth - 1, tree);
            }
            tree.records.extend((index < count).then(|| node.record(index).to_vec()));
        }
    }

    /// The nodes at `depth` of trees like that of `header` which have no parent. Only a node's checksum says how many
    /// records it has.
    pub fn stray_nodes(&mut self, header: &Header, depth: u16) -> Vec<(Pointer, Node)> {
        let (level, sizes) = (header.level(depth, self.sizes), self.sizes);
        let orphans = self.orphans(if depth == 0 { b"BTLF" } else { b"BTIN" });
        let read = |address| {
            let mut image = self
                .read(address, header.node_len.into())
                .filter(|it| it.get(5) == Some(&(header.record_type as u8)))?;
            let seal = |count| Node::seal(&[], (level, count), sizes);
            let count = (1..=level.capacity).rev().find(|&count| seal(count).verify(&mut image).is_ok())?;
            let (node, _) = self.peek::<Node>(address, (level, count))?;
            Some((node.pointer(address), node))
        };
        orphans.into_iter().filter_map(read).collect()
    }
}
