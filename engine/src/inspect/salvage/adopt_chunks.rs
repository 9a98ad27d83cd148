//! Giving datasets the parts of their indexes whose parents are lost.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::btree1::Leaves;
use super::btree2::{Gap, Tree};
use super::dataset::{Chunk, Dataset};
use super::header::Header;
use super::objects::{Content, Object, Rescue};
use super::reader::Reader;
use crate::data::chunked::index::ChunkIndex;
use crate::format::Address;
use crate::format::btree2::{self, Node};
use crate::format::layout::IndexKind;

/// A tree of chunks with the usual nodes holds billions at this depth.
const MOST_DEPTH: u16 = 5;

impl Rescue<'_> {
    pub fn adopt_chunks(&mut self) {
        // The leaves of each tree without a root, by the first one's address, with the datasets that they would suit.
        let mut chains = BTreeMap::<Address, Vec<(Address, Vec<Chunk>, bool)>>::new();
        for (&address, object) in &mut self.objects {
            let Some(dataset) = object.dataset().filter(|dataset| dataset.has_gaps) else { continue };
            let Some(index) = dataset.index(self.reader.sizes) else { continue };
            match index.chunking.index {
                IndexKind::FixedArray { .. } | IndexKind::ExtensibleArray(_) => {
                    self.reader.find_chunks(dataset, &index)
                }
                IndexKind::BTree2 { .. } => _ = self.reader.adopt_nodes(dataset, &index),
                IndexKind::BTree1 if dataset.chunks.is_empty() => {
                    for (first, chunks, is_whole) in self.reader.stray_chains(dataset, &index) {
                        chains.entry(first).or_default().push((address, chunks, is_whole));
                    }
                }
                _ => {}
            }
        }
        let mut choices = BTreeMap::new();
        chains.values().flatten().for_each(|(dataset, ..)| *choices.entry(*dataset).or_insert(0) += 1);
        for (first, mut suitors) in chains {
            let types = FxHashSet::from_iter(
                suitors.iter().filter_map(|it| Some(self.objects.get_mut(&it.0)?.dataset()?.ty.clone())),
            );
            let (count, (address, chunks, is_whole)) = (suitors.len(), suitors.swap_remove(0));
            let is_certain = count == 1 && choices[&address] == 1;
            match self.objects.get_mut(&address).and_then(Object::dataset) {
                Some(dataset) if is_certain && reaches_the_end(dataset, &chunks) => {
                    (dataset.chunks, dataset.has_gaps) = (chunks, !is_whole);
                }
                _ if types.len() == 1 => {
                    let why = "its index has lost its root, and nothing proves whose it is";
                    self.set_aside(address, chunks, format!("chunks-{first}"), why);
                }
                _ => {}
            }
        }
    }

    /// Puts chunks that may or may not be those of the dataset at `address` into one like it in `/lost+found`.
    pub fn set_aside(
        &mut self,
        address: Address,
        chunks: Vec<Chunk>,
        name: String,
        why: &str,
    ) -> Option<Address> {
        let original = self.objects.get_mut(&address)?;
        original.note(format!("chunks that may be its own are in /lost+found/{name}"));
        let header = Header { room: 0, ..original.header.clone() };
        let dataset =
            Dataset { chunks, has_gaps: true, had_gaps: false, tree: None, ..original.dataset()?.clone() };
        let mut object = Object { header, content: Content::Dataset(Box::new(dataset)), ..Object::default() };
        object.note(why);
        let address = self.invent(object);
        self.found.insert(name, address);
        Some(address)
    }
}

/// Whether the chunks go as far along the first axis as the dataset does, as those of another seldom would.
fn reaches_the_end(dataset: &Dataset, chunks: &[Chunk]) -> bool {
    let side = dataset.chunking().map_or(1, |chunking| chunking.dims[0]);
    chunks.iter().any(|chunk| chunk.place[0] + 1 >= dataset.space.dims[0].div_ceil(side))
}

impl Reader<'_> {
    /// The rows of leaves without a root that could be a dataset's: the first one's address, the chunks, and whether
    /// the row has both its ends.
    fn stray_chains(&mut self, dataset: &Dataset, index: &ChunkIndex) -> Vec<(Address, Vec<Chunk>, bool)> {
        let mut leaves = Vec::new();
        for address in self.orphans(b"TREE") {
            let Some((node, _, true)) = self.peek_chunk_node(address, index) else { continue };
            match (node.level, node.left.is_none() && node.right.is_none()) {
                // A tree that has its root is that of a deleted dataset.
                (_, true) => _ = self.leaves(address, index),
                (0, false) => leaves.push((address, node)),
                _ => {}
            }
        }
        let (mut seen, mut chains, chain) = (FxHashSet::default(), Vec::new(), dataset.chain(self));
        for (address, node) in leaves {
            if self.is_claimed(address) || !seen.insert(address) {
                continue;
            }
            let mut row = Leaves { nodes: [(address, node)].into(), lacks_nodes: true, ..Leaves::default() };
            self.add_siblings(&mut row, index, &mut |reader, address, _| {
                !reader.is_claimed(address) && seen.insert(address)
            });
            let chunks = row.chunks(index);
            let is_possible = |chunk: &Chunk| {
                dataset.is_within(chunk, &dataset.space.max) && !self.values.meets(&chunk.bytes())
            };
            let is_possible = chunks.iter().all(is_possible);
            let mut sample = chunks.iter().step_by(chunks.len() / 4 + 1);
            let decodes = |chunk: &Chunk| {
                let bytes = self.read(chunk.stored.address, chunk.stored.len);
                bytes.is_some_and(|bytes| {
                    chain.decode(bytes, chunk.stored.mask, index.chunk_len as usize).is_ok()
                })
            };
            // A leaf whose siblings do not name it was freed.
            if row.nodes.len() > 1 && is_possible && (!index.filtered || sample.any(decodes)) {
                chains.push((address, chunks, row.is_whole()));
            }
        }
        chains
    }

    fn adopt_nodes(&mut self, dataset: &mut Dataset, index: &ChunkIndex) -> Option<()> {
        let (tree, sizes) = (dataset.tree.take()?, self.sizes);
        let chunks_of = |records: &[Vec<u8>]| {
            Vec::from_iter(records.iter().filter_map(|it| Chunk::of_record(it, index, sizes)))
        };
        let Some(header) = tree.header else {
            (dataset.chunks, dataset.has_gaps) =
                (chunks_of(&self.headless_tree(dataset, index)?.records), false);
            return Some(());
        };
        for gap in tree.gaps.iter().filter(|gap| gap.depth > 0) {
            let bounds = [gap.position.wrapping_sub(1), gap.position]
                .map(|at| Chunk::of_record(tree.records.get(at)?, index, sizes));
            let children = self.children_of(gap, &header, bounds, (dataset, index)).unwrap_or_default();
            dataset.chunks.extend(children.iter().flat_map(|child| chunks_of(&child.records)));
        }
        Some(())
    }

    /// The places of a node's first and last record, if all of them could be the dataset's.
    fn span(&self, node: &Node, (dataset, index): (&Dataset, &ChunkIndex)) -> Option<(Chunk, Chunk)> {
        let chunks = (0..node.count()).map(|at| Chunk::of_record(node.record(at), index, self.sizes));
        let chunks = chunks.collect::<Option<Vec<_>>>()?;
        let is_possible = chunks.iter().all(|chunk| dataset.is_within(chunk, &dataset.space.max));
        chunks.first().cloned().zip(chunks.last().cloned()).filter(|_| is_possible)
    }

    /// The children of a lost node. Its parent has counted their records, and outdated copies would overlap them.
    fn children_of(
        &mut self,
        gap: &Gap,
        header: &btree2::Header,
        [after, before]: [Option<Chunk>; 2],
        of: (&Dataset, &ChunkIndex),
    ) -> Option<Vec<Tree>> {
        let strays = self.stray_nodes(header, gap.depth - 1);
        let mut nodes = Vec::from_iter(
            strays.iter().filter_map(|(pointer, node)| Some((self.span(node, of)?, *pointer))),
        );
        nodes.retain(|((first, last), _)| {
            after.as_ref().is_none_or(|it| it.place < first.place)
                && before.as_ref().is_none_or(|it| last.place < it.place)
        });
        nodes.sort_by(|a, b| a.0.0.place.cmp(&b.0.0.place));
        // Between two children stood a record of the lost node.
        let total = nodes
            .iter()
            .fold(0, |total: u64, (_, pointer)| total.saturating_add(pointer.total).saturating_add(1));
        let is_proven =
            total.checked_sub(1) == Some(gap.total) && nodes.is_sorted_by(|a, b| a.0.1.place < b.0.0.place);
        is_proven.then(|| {
            nodes.into_iter().map(|(_, pointer)| self.subtree(header, pointer, gap.depth - 1)).collect()
        })
    }

    /// The tree whose header is lost, if it takes in every node that could be its own.
    fn headless_tree(&mut self, dataset: &Dataset, index: &ChunkIndex) -> Option<Tree> {
        let IndexKind::BTree2 { node_len, split_percent, merge_percent } = index.chunking.index else {
            return None;
        };
        // Otherwise the root may be gone too, and what is left be an outdated copy.
        (self.erased_len(index.chunking.address) < node_len.into()).then_some(())?;
        let (record_type, record_len) = index.record_form(self.sizes);
        let (record_len, depth, root, root_count, total) =
            (record_len as u16, 0, Address::NONE, 0, Default::default());
        let header = btree2::Header {
            record_type,
            node_len,
            record_len,
            depth,
            split_percent,
            merge_percent,
            root,
            root_count,
            total,
        };
        let mut nodes = Vec::new();
        for depth in 0..=MOST_DEPTH {
            let strays = self.stray_nodes(&header, depth);
            nodes.extend(
                strays
                    .iter()
                    .filter(|(_, node)| self.span(node, (dataset, index)).is_some())
                    .map(|it| (it.0, depth)),
            );
        }
        let &(top, depth) = nodes.last()?;
        let tree = self.subtree(&header, top, depth);
        (tree.is_whole() && nodes.iter().all(|(pointer, _)| self.is_claimed(pointer.address))).then_some(tree)
    }
}
