//! Chunks, and their indexes.

use std::cell::RefCell;

use super::order::Ascending;
use super::{READ_COST, Survey, code_for};
use crate::data::chunked::index::{ChunkIndex, words};
use crate::data::{StoredChunk, for_each_in};
use crate::filter::{Chain, recycle};
use crate::format::array::{ExtensibleArrayHeader, FixedArrayHeader};
use crate::format::btree1::NodeShape;
use crate::format::layout::{Chunking, IndexKind};
use crate::format::pipeline::Stage;
use crate::format::{Address, Block, BlockShape, Dims, Space, Type};
use crate::index::{ExtensibleArray, FixedArray};
use crate::inspect::checksum::FLETCHER32;
use crate::inspect::{Checksum, Code, Kind};
use crate::store;

/// What decoding a dataset's chunks takes.
struct Chunks<'c> {
    index: &'c ChunkIndex,
    space: &'c Space,
    /// The type, if its elements hold pointers.
    pointing: Option<&'c Type>,
    stages: &'c [Stage],
    chain: Chain,
    /// Why chunks were not decoded, if that has been reported.
    excuse: Option<Code>,
}

impl Chunks<'_> {
    /// How many of a chunk's elements along each axis lie inside the dataset.
    fn inside(&self, chunk: &[u64]) -> Dims {
        let axes = chunk.iter().zip(&self.index.chunking.dims).zip(&self.space.dims);
        axes.map(|((at, len), dim)| dim.saturating_sub(at.saturating_mul(*len)).min(*len)).collect()
    }
}

impl Survey<'_> {
    pub(super) fn has_filter(&self, stage: &Stage) -> bool {
        self.store.codecs().is_available(stage.id)
    }

    pub(super) fn chunked(
        &mut self,
        chunking: Chunking,
        space: &Space,
        ty: Option<&Type>,
        stages: &[Stage],
    ) -> Option<()> {
        let (address, sizes) = (chunking.address.get()?, self.sizes);
        let suits = chunking.dims.len() == space.dims.len() && chunking.element_len > 0;
        // The attempt to open the dataset has reported why.
        let Some(Ok(index)) = suits.then(|| ChunkIndex::new(chunking, space, !stages.is_empty(), sizes))
        else {
            self.map.is_complete = false;
            return None;
        };
        let pointing = ty.filter(|ty| ty.size as u64 == index.chunking.element_len);
        let chain = Chain::new(stages, self.store.codecs());
        let chunks = &mut Chunks { index: &index, space, pointing, stages, chain, excuse: None };
        match index.chunking.index {
            IndexKind::Single(_) if index.chunking.address.is_none() => {
                self.note(
                    Code::StrayChunk,
                    address,
                    format_args!("an empty dataset still points at its only chunk"),
                );
                None
            }
            IndexKind::Single(filtered) => {
                let (len, mask) = filtered.unwrap_or((index.chunk_len, 0));
                self.chunk(chunks, &vec![0; space.dims.len()], StoredChunk { address, len, mask })
            }
            IndexKind::Implicit => self.implicit(chunks),
            IndexKind::BTree1 => self.chunk_btree1(chunks),
            IndexKind::BTree2 { .. } => self.chunk_btree2(chunks),
            IndexKind::FixedArray { .. } | IndexKind::ExtensibleArray(_) => self.array(chunks),
        }
    }

    fn implicit(&mut self, chunks: &mut Chunks) -> Option<()> {
        let (index, scope) = (chunks.index, self.scope());
        let count = self.expect(index.capacity(), Code::BadObject, self.owner, "the dataset")?;
        self.claim(Kind::ImplicitChunks, index.chunking.address, count.saturating_mul(index.chunk_len))?;
        chunks.pointing?;
        let mut visit = |chunk: &[u64], stored| {
            self.contents(chunks, chunk, stored);
            if chunks.excuse.is_some() { Err(over_limit!("no work is left")) } else { Ok(()) }
        };
        index.walk(scope, &mut visit, &mut |_, _, _| Ok(())).ok()
    }

    fn chunk_btree1(&mut self, chunks: &mut Chunks) -> Option<()> {
        let (index, mut order) = (chunks.index, Ascending::new(false));
        let shape =
            NodeShape { capacity: 2 * usize::from(self.fan_outs.chunk), ..index.btree1(self.scope()).shape };
        self.btree1(index.chunking.address, shape, &mut |survey, node, key, item| {
            let (coords, dims) = (words(&key[8..]).collect::<Dims>(), &index.chunking.dims);
            if !(order.key(coords.clone()) & item.is_none_or(|_| order.item(coords.clone()))) {
                survey.note(Code::KeyOrder, node, format_args!("the key {coords:?} is out of order"));
            }
            let Some(address) = item else { return };
            if coords.iter().zip(dims).any(|(at, dim)| at % dim != 0) {
                survey.note(Code::BadStructure, node, format_args!("no chunk starts at the key {coords:?}"));
            }
            let chunk: Dims = coords.iter().zip(dims).map(|(at, dim)| at / dim).collect();
            survey.chunk(chunks, &chunk, index.keyed(key, address));
        });
        Some(())
    }

    fn chunk_btree2(&mut self, chunks: &mut Chunks) -> Option<()> {
        let (index, sizes, mut order) = (chunks.index, self.sizes, Ascending::new(false));
        let visit = &mut |survey: &mut Self, node, record: &[u8]| {
            let chunk: Dims = words(&record[index.elements(sizes).len..]).collect();
            if !order.item(chunk.clone()) {
                survey.note(
                    Code::KeyOrder,
                    node,
                    format_args!("the record of chunk {chunk:?} is out of order"),
                );
            }
            if let Ok(Some(stored)) = index.decode(record, sizes) {
                survey.chunk(chunks, &chunk, stored);
            }
        };
        self.btree2(index.chunking.address, index.record_form(sizes), visit).map(drop)
    }

    fn array(&mut self, chunks: &mut Chunks) -> Option<()> {
        let (index, sizes, scope) = (chunks.index, self.sizes, self.scope());
        let (address, elements) = (index.chunking.address, index.elements(sizes));
        let is_fixed = matches!(index.chunking.index, IndexKind::FixedArray { .. });
        let count = match is_fixed {
            true => self.load::<FixedArrayHeader>(Kind::FixedHeader, address, ())?.count.0,
            false => self.load::<ExtensibleArrayHeader>(Kind::ExtensibleHeader, address, ())?.used.0,
        };
        if let Some(capacity) = index.capacity().ok().filter(|&capacity| is_fixed && count < capacity) {
            self.note(
                Code::WrongCount,
                address,
                format_args!("the array has {count} places for {capacity} chunks"),
            );
        }
        // The survey, and how far the current data block has been claimed.
        let shared = RefCell::new((&mut *self, Address::NONE));
        let admit = &mut |kind, at, shape: BlockShape| {
            let (survey, reached) = &mut *shared.borrow_mut();
            let kind = Kind::of_array_block(kind);
            if shape.signature.is_none() {
                survey.reserve_up_to(*reached, at);
            }
            *reached = at.plus(shape.len as u64);
            let Some(block) = survey.load::<Block>(kind, at, shape) else { return false };
            if shape.signature.is_some() {
                survey.check_back_pointer(&block.bytes[6..], address, kind, at);
            }
            true
        };
        let visit = &mut |number, element: &[u8]| {
            if let Some(stored) = index.decode(element, sizes)? {
                let survey = &mut shared.borrow_mut().0;
                if number >= count {
                    survey.note(
                        Code::WrongCount,
                        address,
                        format_args!("the array counts {count} elements, and has set number {number}"),
                    );
                }
                survey.chunk(chunks, &index.chunk_of(number), stored);
            }
            Ok(())
        };
        let leave = &mut |kind, at: Address, len: usize| {
            if let store::Kind::FixedData | store::Kind::ExtensibleData = kind {
                let (survey, reached) = &mut *shared.borrow_mut();
                survey.reserve_up_to(*reached, at.plus(len as u64));
            }
            Ok(())
        };
        let walked = match is_fixed {
            true => FixedArray::open(scope, address, elements)
                .and_then(|it| it.walk_admitted(admit, visit, leave)),
            false => ExtensibleArray::open(scope, address, elements)
                .and_then(|it| it.walk_admitted(admit, visit, leave)),
        };
        self.expect(walked, Code::BadStructure, address, "the chunk index")
    }

    /// Claims the pages of an array that were never written.
    fn reserve_up_to(&mut self, start: Address, end: Address) {
        if start < end {
            self.claim(Kind::Reserved, start, end.0 - start.0);
        }
    }

    fn chunk(&mut self, chunks: &mut Chunks, chunk: &[u64], stored: StoredChunk) -> Option<()> {
        self.claim(Kind::Chunk, stored.address, stored.len)?;
        let inside = chunks.inside(chunk);
        if inside.contains(&0) {
            self.note(
                Code::StrayChunk,
                stored.address,
                format_args!("chunk {chunk:?} lies outside the dataset"),
            );
            return None;
        }
        let is_raw = chunks.index.chunking.raw_edges && inside != chunks.index.chunking.dims;
        let stored = StoredChunk { mask: if is_raw { u32::MAX } else { stored.mask }, ..stored };
        if applied(chunks.stages, stored.mask).last().is_some_and(|stage| stage.id == FLETCHER32)
            && let Some(region) = self.region_at(Kind::Chunk, stored.address)
        {
            region.checksum = Checksum::of_chunk(region.range()).map(Box::new);
        }
        self.contents(chunks, chunk, stored)
    }

    /// Decodes a chunk if there is anything to learn from that.
    fn contents(&mut self, chunks: &mut Chunks, chunk: &[u64], stored: StoredChunk) -> Option<()> {
        let StoredChunk { address, len, mask } = stored;
        let (decoded_len, pointing) = (chunks.index.chunk_len, chunks.pointing);
        if pointing.is_none() && !(self.is_checking() && chunks.index.filtered)
            || chunks.excuse == Some(Code::OverLimit)
        {
            return None;
        }
        if let Some(stage) = applied(chunks.stages, mask).find(|stage| !self.has_filter(stage)) {
            self.map.is_complete &= pointing.is_none();
            if chunks.excuse.replace(Code::UnknownFilter).is_none() {
                self.note(Code::UnknownFilter, address, format_args!("filter {} is not available", stage.id));
            }
            return None;
        }
        if self.spend(len.max(decoded_len).max(READ_COST), address).is_none() {
            chunks.excuse = Some(Code::OverLimit);
            return None;
        }
        let decoded = match chunks.chain.decode(self.read(address, len)?, mask, decoded_len as usize) {
            Ok(decoded) => decoded,
            Err(error) => {
                self.map.is_complete &= pointing.is_none();
                self.note(
                    code_for(&error, Code::BadChunk),
                    address,
                    format_args!("chunk {chunk:?}: {error}"),
                );
                return None;
            }
        };
        if let Some(ty) = pointing {
            self.elements_inside(ty, &decoded, &chunks.index.chunking.dims, &chunks.inside(chunk), address);
        }
        recycle(decoded);
        Some(())
    }

    /// Follows the elements of a chunk that lie inside the dataset. The others may be anything.
    fn elements_inside(&mut self, ty: &Type, chunk: &[u8], shape: &[u64], inside: &[u64], at: Address) {
        let Some((&row_len, outer)) = inside.split_last().filter(|_| inside != shape) else {
            return self.elements(ty, chunk, at, Code::BadHeapObject);
        };
        let rows = Vec::from_iter(outer.iter().map(|&len| 0..len));
        _ = for_each_in(&rows, &mut |row| {
            let first = row.iter().zip(&shape[1..]).fold(0, |first, (at, next_len)| (first + at) * next_len);
            self.elements(
                ty,
                &chunk[first as usize * ty.size..][..row_len as usize * ty.size],
                at,
                Code::BadHeapObject,
            );
            Ok(())
        });
    }
}

/// The filters that a chunk went through.
fn applied(stages: &[Stage], mask: u32) -> impl Iterator<Item = &Stage> {
    (0..32).zip(stages).filter(move |(bit, _)| mask >> bit & 1 == 0).map(|(_, stage)| stage)
}
