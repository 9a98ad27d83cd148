//! What a dataset's header says, and the chunks that its index leads to.

use std::ops::Range;

use super::btree2::Tree;
use super::header::Header;
use super::reader::Reader;
use crate::data::StoredChunk;
use crate::data::chunked::index::{ChunkIndex, words};
use crate::filter::Chain;
use crate::format::fill::{Fill, FillValue, WriteFill};
use crate::format::layout::{Chunking, IndexKind, Layout};
use crate::format::message::MessageType;
use crate::format::pipeline::{self, Stage};
use crate::format::{Dims, Sizes, Space, Type};
use crate::object::shared;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Chunk {
    /// In the grid of chunks.
    pub place: Dims,
    pub stored: StoredChunk,
}

impl Chunk {
    pub fn bytes(&self) -> Range<u64> {
        self.stored.address.0..self.stored.address.plus(self.stored.len).0
    }

    pub fn of_record(record: &[u8], index: &ChunkIndex, sizes: Sizes) -> Option<Self> {
        Some(Self {
            place: words(&record[index.elements(sizes).len..]).collect(),
            stored: index.decode(record, sizes).ok()??,
        })
    }
}

#[derive(Clone)]
pub(super) struct Dataset {
    pub space: Space,
    pub ty: Type,
    pub stages: Vec<Stage>,
    /// One element, or one zero that stands for any number.
    pub fill: Vec<u8>,
    /// Whether writers put the fill value into new space.
    pub is_prefilled: bool,
    /// An address of `NONE` where the values are lost.
    pub layout: Layout,
    pub is_external: bool,
    pub chunks: Vec<Chunk>,
    /// Whether there may be more chunks.
    pub has_gaps: bool,
    /// What is known of a version 2 B-tree that has gaps.
    pub tree: Option<Tree>,
    /// Whether a structure of the index was lost, even if no chunk is.
    pub had_gaps: bool,
    /// Whether it may have filters that are not known, so that its bytes may not be values.
    pub is_unreadable: bool,
}

impl Dataset {
    pub fn chunking(&self) -> Option<&Chunking> {
        if let Layout::Chunked(chunking) = &self.layout { Some(chunking) } else { None }
    }

    pub fn index(&self, sizes: Sizes) -> Option<ChunkIndex> {
        ChunkIndex::new(self.chunking()?.clone(), &self.space, !self.stages.is_empty(), sizes).ok()
    }

    pub fn chain(&self, reader: &Reader) -> Chain {
        Chain::new(&self.stages, reader.store.codecs())
    }

    /// The filters that a chunk went through.
    pub fn applied(&self, chunk: &Chunk) -> impl Iterator<Item = &Stage> {
        (0..32).zip(&self.stages).filter(|(bit, _)| chunk.stored.mask >> bit & 1 == 0).map(|(_, stage)| stage)
    }

    pub fn contiguous(&self) -> Option<Range<u64>> {
        let Layout::Contiguous { address, len } = self.layout else { return None };
        let needed =
            self.space.byte_len(self.ty.size).ok().filter(|&needed| len.is_none_or(|len| len >= needed))?;
        address
            .get()
            .filter(|_| !self.is_external && needed > 0)
            .map(|address| address.0..address.plus(needed).0)
    }

    pub fn stored_bytes(&self) -> Vec<Range<u64>> {
        self.chunks.iter().map(Chunk::bytes).chain(self.contiguous()).collect()
    }

    /// Whether a chunk's first element lies within `shape`.
    pub fn is_within(&self, chunk: &Chunk, shape: &[u64]) -> bool {
        let sides = self.chunking().map_or(&[][..], |chunking| &chunking.dims);
        chunk
            .place
            .iter()
            .zip(sides)
            .zip(shape)
            .all(|((at, side), end)| at.checked_mul(*side).is_some_and(|it| it < *end))
    }
}

impl Reader<'_> {
    /// `None` if it lacks what it takes to make sense of the values.
    pub fn dataset(&mut self, header: &Header) -> Option<Dataset> {
        let (scope, sizes) = (self.store.global(), self.sizes);
        let body = |kind| header.find(kind).map(|message| shared::resolve(scope, message.view()).ok());
        let ty = Type::decode(&body(MessageType::DATATYPE)??, sizes).ok().filter(|ty| ty.size > 0)?;
        let space = Space::decode(&body(MessageType::DATASPACE)??, sizes).ok()?;
        let layout = Layout::decode(&body(MessageType::LAYOUT)??, sizes).ok()?;
        // What is missing is told by the numbers of chunks, or else of elements.
        let sides = if let Layout::Chunked(chunking) = &layout { &chunking.dims[..] } else { &[] };
        let cells =
            |(axis, dim): (usize, &u64)| dim.div_ceil(sides.get(axis).map_or(1, |side| *side.max(&1)));
        crate::format::dataspace::product(&Vec::from_iter(space.dims.iter().enumerate().map(cells)))?;
        let stages =
            body(MessageType::PIPELINE).map_or(Some(Vec::new()), |body| pipeline::decode(&body?).ok())?;
        let (value, write) = match (body(MessageType::FILL), body(MessageType::OLD_FILL)) {
            (Some(body), _) => Fill::decode(&body?).map(|fill| (fill.value, fill.write)).ok()?,
            (None, Some(body)) => (FillValue::decode_old(&body?).ok()?, WriteFill::IfSet),
            (None, None) => (FillValue::Zero, WriteFill::IfSet),
        };
        let is_prefilled =
            write == WriteFill::Always || write == WriteFill::IfSet && matches!(value, FillValue::Set(_));
        let fill = match value {
            FillValue::Set(element) if element.len() == ty.size => element,
            _ => vec![0],
        };
        let is_external = header.find(MessageType::EXTERNAL_FILES).is_some();
        let is_unreadable =
            header.lacks_early_message && stages.is_empty() && matches!(layout, Layout::Chunked(_));
        let (chunks, has_gaps, had_gaps, tree) = Default::default();
        let mut dataset = Dataset {
            space,
            ty,
            stages,
            fill,
            is_prefilled,
            layout,
            is_external,
            chunks,
            has_gaps,
            tree,
            had_gaps,
            is_unreadable,
        };
        if let Some(chunking) = dataset.chunking() {
            (chunking.dims.len() == dataset.space.dims.len()
                && chunking.element_len == dataset.ty.size as u64)
                .then_some(())?;
            let index = dataset.index(sizes)?;
            self.find_chunks(&mut dataset, &index);
        }
        Some(dataset)
    }

    pub fn find_chunks(&mut self, dataset: &mut Dataset, index: &ChunkIndex) {
        let (Chunking { address, index: kind, .. }, sizes) = (&index.chunking, self.sizes);
        let (chunks, is_whole) = match *kind {
            _ if address.is_none() => (Vec::new(), true),
            IndexKind::Single(filtered) => {
                let (len, mask) = filtered.unwrap_or((index.chunk_len, 0));
                let place = Dims::from_elem(0, dataset.space.dims.len());
                (vec![Chunk { place, stored: StoredChunk { address: *address, len, mask } }], true)
            }
            IndexKind::Implicit => {
                let (count, len) = (index.capacity().unwrap_or(0), index.chunk_len);
                let present = self.len.saturating_sub(address.0).div_ceil(len).min(count);
                let stored = |number| StoredChunk { address: address.plus(number * len), len, mask: 0 };
                let all = (0..present)
                    .map(|number| Chunk { place: index.chunk_of(number), stored: stored(number) });
                (
                    all.filter(|chunk| dataset.is_within(chunk, &dataset.space.dims)).collect(),
                    present == count,
                )
            }
            IndexKind::BTree1 => {
                let leaves = self.leaves(*address, index);
                dataset.had_gaps = leaves.lacks_nodes;
                (leaves.chunks(index), leaves.is_whole())
            }
            IndexKind::BTree2 { .. } => {
                let tree = self.btree2(*address, index.record_form(sizes));
                let chunks =
                    tree.records.iter().filter_map(|record| Chunk::of_record(record, index, sizes)).collect();
                dataset.tree = Some(tree).filter(|tree| !tree.is_whole());
                (chunks, dataset.tree.is_none())
            }
            IndexKind::FixedArray { page_bits } => self.fixed_array(index, page_bits),
            IndexKind::ExtensibleArray(growth) => self.extensible_array(index, growth, &dataset.space),
        };
        (dataset.chunks, dataset.has_gaps) = (chunks, !is_whole);
        dataset.had_gaps |= !is_whole;
    }
}
