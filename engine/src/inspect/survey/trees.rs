//! Both B-trees.

use h5glass_vfd::Flavor;

use super::Survey;
use crate::format::btree1::{self, Indexes, NodeShape};
use crate::format::btree2::{self, Pointer, RecordType};
use crate::format::{Address, Structure};
use crate::inspect::{Code, Kind};

/// Sees the address of a node, a key, and at level 0 the item to the key's right.
type KeyVisitor<'v, S> = dyn FnMut(&mut S, Address, &[u8], Option<Address>) + 'v;

/// Sees the address of a node, and a record in it.
pub(super) type RecordVisitor<'v, S> = dyn FnMut(&mut S, Address, &[u8]) + 'v;

/// For each level, the last node that was met and its right sibling. `None` after a damaged node.
type Frontier = Vec<Option<(Address, Address)>>;

impl Survey<'_> {
    /// Visits every key of a version 1 tree in order.
    pub(super) fn btree1(&mut self, root: Address, shape: NodeShape, visit: &mut KeyVisitor<Self>) {
        let mut frontier = Frontier::new();
        self.btree1_node(root, shape, None, &mut frontier, visit);
        for (node, right) in frontier.into_iter().flatten() {
            self.check_sibling(node, "right", right, Address::NONE);
        }
    }

    fn check_sibling(&mut self, node: Address, side: &str, named: Address, real: Address) {
        if named != real {
            let show = |address: Address| address.get().map_or("none".into(), |it| it.to_string());
            let details = format_args!("its {side} sibling is {}, not {}", show(real), show(named));
            self.note(Code::WrongPointer, node, details);
        }
    }

    fn btree1_node(
        &mut self,
        address: Address,
        shape: NodeShape,
        level: Option<u8>,
        frontier: &mut Frontier,
        visit: &mut KeyVisitor<Self>,
    ) -> Option<()> {
        let kind = if shape.indexes == Indexes::Names { Kind::BTree1Group } else { Kind::BTree1Chunks };
        let node = self.load::<btree1::Node>(kind, address, shape)?;
        if level.is_some_and(|level| level != node.level) || (node.level > 0 && node.children.is_empty()) {
            let details = format_args!("the {kind} does not belong at level {}", node.level);
            return self.give_up(Code::BadStructure, address, details);
        }
        let level = usize::from(node.level);
        frontier.resize(frontier.len().max(level + 1), Some((Address::NONE, Address::NONE)));
        if let Some((left, its_right)) = frontier[level].replace((address, node.right)) {
            self.check_sibling(address, "left", node.left, left);
            if !left.is_none() {
                self.check_sibling(left, "right", its_right, address);
            }
        }
        let below = node.children.iter().filter(|_| level > 0 || shape.indexes == Indexes::Names);
        self.scope().announce(Flavor::BTree, below.map(|&child| (child, node.image_len(self.sizes) as u64)));
        for (index, &child) in node.children.iter().enumerate() {
            visit(self, address, node.key(index), (level == 0).then_some(child));
            if level > 0 && self.btree1_node(child, shape, Some(node.level - 1), frontier, visit).is_none() {
                frontier[..level].fill(None);
            }
        }
        if !node.children.is_empty() {
            visit(self, address, node.last_key(), None);
        }
        Some(())
    }

    /// Visits the records of a version 2 tree in order. Returns their number if all could be read.
    pub(super) fn btree2(
        &mut self,
        address: Address,
        (record_type, record_len): (RecordType, usize),
        visit: &mut RecordVisitor<Self>,
    ) -> Option<u64> {
        let header = self.load::<btree2::Header>(Kind::BTree2Header, address, ())?;
        if (header.record_type, usize::from(header.record_len)) != (record_type, record_len) {
            let details = format_args!("the B-tree does not have {record_len}-byte {record_type:?} records");
            return self.give_up(Code::BadStructure, address, details);
        }
        let root = Pointer { address: header.root, count: header.root_count.into(), total: header.total.0 };
        if root.address.is_none() && root.total == 0 {
            return Some(0);
        }
        self.btree2_node(&header, address, root, header.depth, visit)
    }

    fn btree2_node(
        &mut self,
        header: &btree2::Header,
        parent: Address,
        Pointer { address, count, total }: Pointer,
        depth: u16,
        visit: &mut RecordVisitor<Self>,
    ) -> Option<u64> {
        let kind = if depth == 0 { Kind::BTree2Leaf } else { Kind::BTree2Internal };
        let node = self.load::<btree2::Node>(kind, address, (header.level(depth, self.sizes), count))?;
        self.scope()
            .announce(Flavor::BTree, node.children.iter().map(|it| (it.address, header.node_len.into())));
        let mut found = Some(count as u64);
        for index in 0..=count {
            if let Some(&child) = node.children.get(index) {
                let below = self.btree2_node(header, address, child, depth - 1, visit);
                found = found.zip(below).map(|(found, below)| found + below);
            }
            if index < count {
                visit(self, address, node.record(index));
            }
        }
        if let Some(found) = found.filter(|&found| found != total) {
            let details = format_args!(
                "it counts {total} records from the node at {address} down, and there are {found}"
            );
            self.note(Code::WrongCount, parent, details);
        }
        found
    }
}
