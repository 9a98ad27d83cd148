//! The six chunk indexes behind one interface. A chunk is named by its place in the grid of chunks.

mod bulk;

use std::cmp::Ordering;

use h5glass_vfd::Flavor;

use super::super::plan::for_each_in;
use crate::Result;
use crate::format::btree1::{Indexes, Node, NodeShape};
use crate::format::btree2::RecordType;
use crate::format::dataspace::product;
use crate::format::layout::{Chunking, IndexKind};
use crate::format::{Address, Decoder, Dims, Encoder, Sizes, Space, uint};
use crate::index::btree2::{NodeVisitor, Sizing};
use crate::index::{Elements, ExtensibleArray, FixedArray, btree1, btree2, search};
use crate::store::{Kind, Scope};

/// Where a chunk is, and which filters it skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StoredChunk {
    pub address: Address,
    pub len: u64,
    pub mask: u32,
}

pub(crate) type ChunkVisitor<'a> = dyn FnMut(&[u64], StoredChunk) -> Result<()> + 'a;

const ABSENT: StoredChunk = StoredChunk { address: Address::NONE, len: 0, mask: 0 };

pub(crate) struct ChunkIndex {
    pub chunking: Chunking,
    /// The bytes of one chunk before filters.
    pub chunk_len: u64,
    pub filtered: bool,
    /// The arrays number chunks row by row in the grid of the *maximum* shape, with an unlimited
    /// dimension moved to the front. These are that grid's dimensions and their extents, in order.
    numbering: Vec<(usize, u64)>,
}

impl ChunkIndex {
    pub fn new(mut chunking: Chunking, space: &Space, filtered: bool, sizes: Sizes) -> Result<Self> {
        let chunk_len = product(&chunking.dims).and_then(|count| count.checked_mul(chunking.element_len));
        let chunk_len = chunk_len
            .filter(|&len| len <= isize::MAX as u64)
            .ok_or_else(|| corrupt!("its chunks are impossibly large"))?;
        let mut numbering = Vec::new();
        if !matches!(chunking.index, IndexKind::BTree1 | IndexKind::BTree2 { .. }) {
            numbering.extend(
                space.max.iter().zip(&chunking.dims).map(|(max, dim)| max.div_ceil(*dim)).enumerate(),
            );
        }
        if let IndexKind::ExtensibleArray(_) = chunking.index {
            let unlimited = space.max.iter().position(|&max| max >= sizes.max_length());
            numbering[..=unlimited.ok_or_else(|| corrupt!("its index needs an unlimited dimension"))?]
                .rotate_right(1);
        }
        let suits = match chunking.index {
            IndexKind::Single(stored) => {
                stored.is_some() == filtered && numbering.iter().all(|&(_, count)| count <= 1)
            }
            IndexKind::Implicit => !filtered,
            _ => true,
        };
        if !suits {
            return Err(corrupt!("its chunk index does not suit its shape and filters"));
        }
        // When libhdf5 empties such a dataset it frees the chunk, but leaves its address in the header.
        if let (IndexKind::Single(stored), 0) = (chunking.index, space.count()) {
            (chunking.index, chunking.address) = (IndexKind::Single(stored.map(|_| (0, 0))), Address::NONE);
        }
        Ok(Self { chunking, chunk_len, filtered, numbering })
    }

    /// How many chunks the maximum shape has.
    pub fn capacity(&self) -> Result<u64> {
        product(&self.numbering.iter().map(|it| it.1).collect::<Dims>())
            .ok_or_else(|| corrupt!("it has too many chunks for its index"))
    }

    fn number(&self, chunk: &[u64]) -> Result<u64> {
        let add =
            |number: u64, &(axis, count): &(usize, u64)| number.checked_mul(count)?.checked_add(chunk[axis]);
        self.numbering
            .iter()
            .try_fold(0, add)
            .ok_or_else(|| over_limit!("the dataset has too many chunks for its index"))
    }

    pub fn chunk_of(&self, mut number: u64) -> Dims {
        let mut chunk = Dims::from_elem(0, self.numbering.len());
        for &(axis, count) in self.numbering[1..].iter().rev() {
            (chunk[axis], number) = (number % count.max(1), number / count.max(1));
        }
        chunk[self.numbering[0].0] = number;
        chunk
    }

    /// The width of a filtered chunk's size, with one byte to spare for chunks that grew.
    fn len_width(&self, sizes: Sizes) -> usize {
        match self.chunking.index {
            IndexKind::BTree1 => 4,
            IndexKind::Single(_) => sizes.length(),
            _ if self.chunking.version >= 5 => sizes.length(),
            _ => (self.chunk_len.max(1).ilog2() as usize / 8 + 2).min(8),
        }
    }

    /// Fails if a chunk of `len` bytes cannot be entered at `chunk`.
    pub fn check_fits(&self, chunk: &[u64], len: u64, sizes: Sizes) -> Result<()> {
        if self.filtered && len.checked_shr(8 * self.len_width(sizes) as u32).is_some_and(|high| high > 0) {
            return Err(over_limit!("a filtered chunk of {len} bytes is too long for the dataset's index"));
        }
        match self.chunking.index {
            IndexKind::ExtensibleArray(growth)
                if self.number(chunk)?.checked_shr(growth.count_bits.into()).unwrap_or(0) > 0 =>
            {
                Err(over_limit!("the dataset's index holds at most 2^{} chunks", growth.count_bits))
            }
            _ => Ok(()),
        }
    }

    pub fn elements(&self, sizes: Sizes) -> Elements {
        Elements {
            filtered: self.filtered,
            len: sizes.offset() + if self.filtered { self.len_width(sizes) + 4 } else { 0 },
        }
    }

    pub fn decode(&self, element: &[u8], sizes: Sizes) -> Result<Option<StoredChunk>> {
        let mut fields = Decoder::new(element);
        let Some(address) = fields.address(sizes)?.get() else { return Ok(None) };
        let (len, mask) = if self.filtered {
            (fields.uint(self.len_width(sizes))?, fields.u32()?)
        } else {
            (self.chunk_len, 0)
        };
        Ok(Some(StoredChunk { address, len, mask }))
    }

    fn encode(&self, stored: StoredChunk, sizes: Sizes) -> Vec<u8> {
        let mut element = Vec::with_capacity(64);
        element.address(stored.address, sizes);
        if self.filtered {
            element.uint(stored.len, self.len_width(sizes)).u32(stored.mask);
        }
        element
    }

    pub fn btree1<'a>(&self, scope: Scope<'a>) -> btree1::Tree<'a> {
        let (key_len, capacity) =
            (16 + 8 * self.chunking.dims.len(), 2 * usize::from(scope.fan_outs().chunk));
        btree1::Tree {
            scope,
            root: self.chunking.address,
            shape: NodeShape { indexes: Indexes::Chunks, key_len, capacity },
        }
    }

    /// Keys hold element coordinates, and one more for the byte within an element.
    fn key_coords(&self, chunk: &[u64], past: u64) -> Dims {
        let mut coords = Dims::new();
        chunk
            .iter()
            .zip(&self.chunking.dims)
            .for_each(|(at, dim)| coords.push((at + past).saturating_mul(*dim)));
        coords.push(past * self.chunking.element_len);
        coords
    }

    fn key(coords: &[u64], stored: StoredChunk) -> Vec<u8> {
        let mut key = Vec::with_capacity(8 + 8 * coords.len());
        key.u32(stored.len as u32).u32(stored.mask).extend(coords.iter().flat_map(|at| at.to_le_bytes()));
        key
    }

    pub fn keyed(&self, key: &[u8], address: Address) -> StoredChunk {
        let (len, mask) =
            if self.filtered { (uint(&key[..4]), uint(&key[4..8]) as u32) } else { (self.chunk_len, 0) };
        StoredChunk { address, len, mask }
    }

    /// The child that a search has located, if it is the chunk at `coords`.
    fn found_in(&self, leaf: &Node, index: usize, coords: &[u64]) -> Option<StoredChunk> {
        let is_it = compare(&coords[..coords.len() - 1], &leaf.key(index)[8..]).is_eq();
        is_it.then(|| self.keyed(leaf.key(index), leaf.children[index]))
    }

    pub fn record_form(&self, sizes: Sizes) -> (RecordType, usize) {
        let record_type = if self.filtered { RecordType::FilteredChunk } else { RecordType::Chunk };
        (record_type, self.elements(sizes).len + 8 * self.chunking.dims.len())
    }

    fn btree2<'a>(&self, scope: Scope<'a>) -> Result<btree2::Tree<'a>> {
        let (record_type, len) = self.record_form(scope.sizes());
        btree2::Tree::open(scope, self.chunking.address, record_type, len)
    }

    pub fn get(&self, scope: Scope, chunk: &[u64]) -> Result<Option<StoredChunk>> {
        let Some(address) = self.chunking.address.get() else { return Ok(None) };
        let (elements, decode) =
            (self.elements(scope.sizes()), |element: &[u8]| self.decode(element, scope.sizes()));
        let found = match self.chunking.index {
            IndexKind::Single(stored) => {
                let (len, mask) = stored.unwrap_or((self.chunk_len, 0));
                return Ok(Some(StoredChunk { address, len, mask }));
            }
            IndexKind::Implicit => {
                let address = address.plus(self.number(chunk)?.saturating_mul(self.chunk_len));
                return Ok(Some(StoredChunk { address, len: self.chunk_len, mask: 0 }));
            }
            IndexKind::BTree1 => {
                let coords = self.key_coords(chunk, 0);
                let found = self.btree1(scope).find(&mut |node| locate(&coords, node))?;
                return Ok(found.and_then(|(leaf, index)| self.found_in(&leaf, index, &coords)));
            }
            IndexKind::FixedArray { .. } => {
                FixedArray::open(scope, address, elements)?.get(self.number(chunk)?, decode)
            }
            IndexKind::ExtensibleArray(_) => {
                ExtensibleArray::open(scope, address, elements)?.get(self.number(chunk)?, decode)
            }
            IndexKind::BTree2 { .. } => {
                self.btree2(scope)?.find(&mut |record| Ok(compare(chunk, &record[elements.len..])), decode)
            }
        };
        Ok(found?.flatten())
    }

    /// Creates the index if it has no address yet. An implicit one takes the space of all chunks.
    pub fn create(&mut self, scope: Scope) -> Result<()> {
        let (elements, (record_type, record_len)) =
            (self.elements(scope.sizes()), self.record_form(scope.sizes()));
        self.chunking.address = match self.chunking.index {
            _ if !self.chunking.address.is_none() => return Ok(()),
            IndexKind::Single(_) => return Ok(()),
            IndexKind::Implicit => {
                scope.allocate(self.capacity()?.saturating_mul(self.chunk_len), Flavor::Draw)?
            }
            IndexKind::BTree1 => btree1::Tree::create(scope, self.btree1(scope).shape)?.root,
            IndexKind::FixedArray { page_bits } => {
                FixedArray::create(scope, elements, self.capacity()?, page_bits)?.address
            }
            IndexKind::ExtensibleArray(growth) => ExtensibleArray::create(scope, elements, growth)?.address,
            IndexKind::BTree2 { node_len, split_percent, merge_percent } => {
                btree2::Tree::create(
                    scope,
                    record_type,
                    record_len,
                    Sizing { node_len, split_percent, merge_percent },
                )?
                .address
            }
        };
        Ok(())
    }

    /// Enters a chunk, or with `None` removes it. The caller stores `chunking` if that changes.
    pub fn set(&mut self, scope: Scope, chunk: &[u64], stored: Option<StoredChunk>) -> Result<()> {
        self.create(scope)?;
        let (address, elements) = (self.chunking.address, self.elements(scope.sizes()));
        let entry = stored.unwrap_or(ABSENT);
        let element = || self.encode(entry, scope.sizes());
        match self.chunking.index {
            IndexKind::Single(filtered) => {
                self.chunking.index = IndexKind::Single(filtered.map(|_| (entry.len, entry.mask)));
                self.chunking.address = entry.address;
                Ok(())
            }
            IndexKind::Implicit => Ok(()),
            IndexKind::BTree1 => self.set_in_btree1(scope, chunk, stored),
            IndexKind::FixedArray { .. } => {
                FixedArray::open(scope, address, elements)?.set(self.number(chunk)?, &element())
            }
            IndexKind::ExtensibleArray(_) => {
                ExtensibleArray::open(scope, address, elements)?.set(self.number(chunk)?, &element())
            }
            IndexKind::BTree2 { .. } => {
                let (mut tree, mut record) = (self.btree2(scope)?, element());
                record.extend(chunk.iter().flat_map(|at| at.to_le_bytes()));
                let compare = &mut |record: &[u8]| Ok(compare(chunk, &record[elements.len..]));
                if stored.is_some() { tree.put(compare, &record) } else { tree.remove(compare) }.map(drop)
            }
        }
    }

    fn set_in_btree1(&self, scope: Scope, chunk: &[u64], stored: Option<StoredChunk>) -> Result<()> {
        let coords = self.key_coords(chunk, 0);
        self.btree1(scope).edit(&mut |node| locate(&coords, node), &mut |leaf, index| {
            self.set_in_leaf(leaf, index, (chunk, &coords), stored);
            Ok(())
        })
    }

    /// `index` is the child that a search has located.
    fn set_in_leaf(
        &self,
        node: &mut Node,
        index: usize,
        (chunk, coords): (&[u64], &[u64]),
        stored: Option<StoredChunk>,
    ) {
        let was_empty = node.children.is_empty();
        let order =
            if was_empty { Ordering::Less } else { compare(&coords[..chunk.len()], &node.key(index)[8..]) };
        match (stored, order) {
            (None, Ordering::Equal) => node.remove(index),
            (None, _) => {}
            (Some(stored), Ordering::Equal) => {
                node.set_key(index, &Self::key(coords, stored));
                node.children[index] = stored.address;
            }
            (Some(stored), _) => {
                node.insert(index + usize::from(order.is_gt()), &Self::key(coords, stored), stored.address);
                if was_empty || compare(coords, &node.last_key()[8..]).is_ge() {
                    node.set_key(node.children.len(), &Self::key(&self.key_coords(chunk, 1), ABSENT));
                }
            }
        }
    }

    /// The bytes that the index itself takes. Only a version 1 B-tree must be read whole for that.
    pub fn stored_len(&self, scope: Scope) -> Result<u64> {
        let Some(address) = self.chunking.address.get() else { return Ok(0) };
        let elements = self.elements(scope.sizes());
        match self.chunking.index {
            IndexKind::Single(_) | IndexKind::Implicit => Ok(0),
            IndexKind::FixedArray { .. } => Ok(FixedArray::open(scope, address, elements)?.stored_len()),
            IndexKind::ExtensibleArray(_) => {
                Ok(ExtensibleArray::open(scope, address, elements)?.stored_len())
            }
            IndexKind::BTree2 { .. } => self.btree2(scope)?.stored_len(),
            IndexKind::BTree1 => {
                let mut len = 0;
                self.btree1(scope).walk(&mut |_, node| {
                    len += crate::format::Structure::image_len(node, scope.sizes()) as u64;
                    Ok(())
                })?;
                Ok(len)
            }
        }
    }

    /// Visits the chunks in the index's order, and its own structures after them.
    pub fn walk(&self, scope: Scope, visit: &mut ChunkVisitor, leave: &mut NodeVisitor) -> Result<()> {
        let Some(address) = self.chunking.address.get() else { return Ok(()) };
        let (elements, sizes) = (self.elements(scope.sizes()), scope.sizes());
        let mut numbered = |number, element: &[u8]| {
            self.decode(element, sizes)?.map_or(Ok(()), |it| visit(&self.chunk_of(number), it))
        };
        match self.chunking.index {
            IndexKind::FixedArray { .. } => {
                FixedArray::open(scope, address, elements)?.walk(&mut numbered, leave)
            }
            IndexKind::ExtensibleArray(_) => {
                ExtensibleArray::open(scope, address, elements)?.walk(&mut numbered, leave)
            }
            IndexKind::Single(_) | IndexKind::Implicit => {
                scope.check_range(
                    address,
                    if self.filtered { 0 } else { self.capacity()?.saturating_mul(self.chunk_len) },
                )?;
                let grid: Vec<_> = self.numbering.iter().map(|&(_, count)| 0..count).collect();
                for_each_in(&grid, &mut |chunk| {
                    self.get(scope, chunk)?.map_or(Ok(()), |stored| visit(chunk, stored))
                })
            }
            IndexKind::BTree1 => self.btree1(scope).walk(&mut |address, node| {
                for (index, &child) in node.children.iter().enumerate().filter(|_| node.level == 0) {
                    let coords = words(&node.key(index)[8..]).zip(&self.chunking.dims);
                    visit(
                        &coords.map(|(at, dim)| at / dim).collect::<Dims>(),
                        self.keyed(node.key(index), child),
                    )?;
                }
                leave(Kind::BTree1, address, crate::format::Structure::image_len(node, sizes))
            }),
            IndexKind::BTree2 { .. } => {
                let mut record = |record: &[u8]| {
                    self.decode(record, sizes)?
                        .map_or(Ok(()), |it| visit(&words(&record[elements.len..]).collect::<Dims>(), it))
                };
                self.btree2(scope)?.walk_all(&mut record, leave)
            }
        }
    }
}

pub(crate) fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word))
}

/// Compares coordinates with as many stored ones.
#[inline]
fn compare(coords: &[u64], stored: &[u8]) -> Ordering {
    let mut orders = coords.iter().zip(words(stored)).map(|(own, stored)| own.cmp(&stored));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// The last child whose key is not after `coords`, or else the first.
fn locate(coords: &[u64], node: &Node) -> Result<usize> {
    let found = search(node.children.len(), |index| Ok(compare(coords, &node.key(index)[8..])))?;
    Ok(found.unwrap_or_else(|after| after.saturating_sub(1)))
}
