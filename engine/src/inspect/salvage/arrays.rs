//! Fixed and extensible arrays of chunks. Their blocks name their header, which lets them be found without a parent.

use rustc_hash::FxHashMap;

use super::dataset::Chunk;
use super::reader::Reader;
use crate::data::chunked::index::ChunkIndex;
use crate::format::array::{ExtensibleArrayHeader, FixedArrayHeader, Growth};
use crate::format::{Address, Block, BlockShape, Seal, Space, uint};

/// No tier of an array with the usual parameters has more blocks.
const MOST_BLOCKS: u64 = 1 << 16;

/// An array that is being read.
struct Walk<'r, 'a> {
    reader: &'r mut Reader<'a>,
    index: &'r ChunkIndex,
    element_len: u64,
    /// Where a block's own fields start.
    start: u64,
    chunks: Vec<Chunk>,
    is_whole: bool,
}

/// A data block of an extensible array.
#[derive(Clone, Copy)]
struct Slot {
    /// The number of its first element, and how many it has.
    first: u64,
    count: u64,
    /// What the block itself says of its place.
    label: u64,
}

fn only(found: Vec<Address>) -> Option<Address> {
    if let [one] = found[..] { Some(one) } else { None }
}

impl<'a> Reader<'a> {
    /// The chunks of an array with pages of 2^`page_bits` elements, and whether they are all.
    pub fn fixed_array(&mut self, index: &ChunkIndex, page_bits: u8) -> (Vec<Chunk>, bool) {
        let mut walk = Walk::new(self, index);
        let is_done = walk.fixed(page_bits).is_some();
        (walk.chunks, walk.is_whole && is_done)
    }

    pub fn extensible_array(
        &mut self,
        index: &ChunkIndex,
        growth: Growth,
        space: &Space,
    ) -> (Vec<Chunk>, bool) {
        let mut walk = Walk::new(self, index);
        let is_done = walk.extensible(growth, space).is_some();
        (walk.chunks, walk.is_whole && is_done)
    }
}

impl<'r, 'a> Walk<'r, 'a> {
    fn new(reader: &'r mut Reader<'a>, index: &'r ChunkIndex) -> Self {
        let (element_len, start) =
            (index.elements(reader.sizes).len as u64, 6 + reader.sizes.offset() as u64);
        Self { reader, index, element_len, start, chunks: Vec::new(), is_whole: true }
    }

    /// A sound block, with `len` bytes before its checksum, that belongs to this array. A page has no signature.
    fn block(&mut self, address: Address, signature: Option<&'static [u8; 4]>, len: u64) -> Option<Block> {
        let shape =
            BlockShape { len: usize::try_from(len.checked_add(4)?).ok()?, signature, seal: Seal::Last };
        let (block, len) = self.reader.peek::<Block>(address, shape).or_else(|| self.reader.lost(address))?;
        let is_ours = signature.is_none()
            || block.bytes[5] == u8::from(self.index.filtered)
                && block.address(6, self.reader.sizes) == self.index.chunking.address;
        // This runs again after the scan, so the block may be claimed already.
        is_ours.then(|| self.reader.claim(address, len)).map(|_| block)
    }

    fn take(&mut self, elements: &[u8], first: u64, count: u64) {
        for (element, number) in
            elements.chunks(self.element_len as usize).zip(first..first.saturating_add(count))
        {
            let stored = self.index.decode(element, self.reader.sizes).ok().flatten();
            self.chunks.extend(stored.map(|stored| Chunk { place: self.index.chunk_of(number), stored }));
        }
    }

    /// Takes `count` elements in pages from `address` on. Without a bitmap, the pages that have a checksum were written.
    fn take_pages(
        &mut self,
        address: Address,
        (first, count): (u64, u64),
        page_bits: u8,
        bitmap: Option<&dyn Fn(usize) -> bool>,
    ) {
        let (full, stride) = (1 << page_bits, (self.element_len << page_bits) + 4);
        for page in (0..count.div_ceil(full))
            .filter(|&page| bitmap.is_none_or(|is_written| is_written(page as usize)))
        {
            let (at, count) = (address.plus(page.saturating_mul(stride)), full.min(count - page * full));
            let shape = BlockShape {
                len: (count * self.element_len) as usize + 4,
                signature: None,
                seal: Seal::Last,
            };
            let is_there = bitmap.is_some() || self.reader.peek::<Block>(at, shape).is_some();
            match is_there.then(|| self.block(at, None, count * self.element_len)).flatten() {
                Some(block) => self.take(&block.bytes, first + page * full, count),
                None => self.is_whole = false,
            }
            if at.0 >= self.reader.len {
                break;
            }
        }
    }

    fn fixed(&mut self, page_bits: u8) -> Option<()> {
        let (address, count) =
            (self.index.chunking.address, self.index.capacity().ok().filter(|_| page_bits < 32)?);
        let block = match self.reader.peek::<FixedArrayHeader>(address, ()) {
            Some((header, len))
                if (header.count.0, u64::from(header.element_len)) == (count, self.element_len) =>
            {
                self.reader.claim(address, len);
                let Some(block) = header.block.get() else { return Some(()) };
                block
            }
            Some(_) => return None,
            None => self.reader.lost(address).or_else(|| only(self.reader.orphans_of(address, b"FADB")))?,
        };
        let (pages, start) = (count.div_ceil(1 << page_bits), self.start);
        if pages <= 1 {
            let block = self.block(block, Some(b"FADB"), start + count * self.element_len)?;
            self.take(&block.bytes[start as usize..], 0, count);
            return Some(());
        }
        let len = start + pages.div_ceil(8);
        let bitmap =
            self.block(block, Some(b"FADB"), len).map(|block| move |page| block.bit(start as usize, page));
        // The first reading only learns that the array needs mending.
        (bitmap.is_some() || self.reader.marks.is_some()).then_some(())?;
        self.take_pages(block.plus(len + 4), (0, count), page_bits, bitmap.as_ref().map(|it| it as _));
        Some(())
    }

    fn extensible(&mut self, growth: Growth, space: &Space) -> Option<()> {
        let (address, sizes) = (self.index.chunking.address, self.reader.sizes);
        let Growth { count_bits, inline_elements, min_pointers, min_elements, page_bits } = growth;
        let (least_bits, direct_tiers) = (min_elements.checked_ilog2()?, 2 * min_pointers.checked_ilog2()?);
        let tiers = (u32::from(count_bits) + 1)
            .checked_sub(least_bits)
            .filter(|&it| it >= direct_tiers && count_bits < 63 && page_bits < 32)?;
        let header =
            self.reader.peek::<ExtensibleArrayHeader>(address, ()).or_else(|| self.reader.lost(address));
        let header = header.map(|(header, len)| (self.reader.claim(address, len), header).1);
        let top = match header {
            Some(header) if u64::from(header.element_len) != self.element_len => return None,
            Some(header) if header.index_block.is_none() => return Some(()),
            Some(header) => Some(header.index_block),
            None => only(self.reader.orphans_of(address, b"EAIB")),
        };
        let (width, inline, start) = (sizes.offset() as u64, u64::from(inline_elements), self.start);
        let (pointers, direct_blocks) =
            (start + inline * self.element_len, 2 * (u64::from(min_pointers) - 1));
        let top = top.and_then(|top| {
            self.block(
                top,
                Some(b"EAIB"),
                pointers + (direct_blocks + u64::from(tiers - direct_tiers)) * width,
            )
        });
        match &top {
            Some(top) => self.take(&top.bytes[start as usize..], 0, inline),
            None => self.is_whole = false,
        }

        let label_field = start as usize..start as usize + usize::from(count_bits).div_ceil(8);
        let reach = header.map_or_else(|| self.reach(space), |header| header.used.0);
        let (mut unplaced, mut earlier, mut placed) = (Vec::new(), 0, 0);
        for tier in 0..tiers {
            let (blocks, count) = (1_u64 << (tier / 2), u64::from(min_elements) << tier.div_ceil(2));
            let (offset, pages) = (
                u64::from(min_elements) * ((1 << tier) - 1),
                Some(count >> page_bits).filter(|&it| it > 1).unwrap_or(0),
            );
            // In the tiers that have no super block, libhdf5 counts the blocks of earlier tiers too.
            let skipped = if tier < direct_tiers { earlier } else { 0 };
            let slot = |block| Slot {
                first: inline + offset + block * count,
                count,
                label: offset + (skipped + block) * count,
            };
            let (parent, at) = if tier < direct_tiers {
                earlier += blocks;
                (top.clone(), pointers + skipped * width)
            } else {
                let named = top.as_ref().map(|top| {
                    top.address(
                        (pointers + (direct_blocks + u64::from(tier - direct_tiers)) * width) as usize,
                        sizes,
                    )
                });
                if named.map_or(slot(0).first >= reach, Address::is_none) {
                    continue;
                }
                let found = named.or_else(|| only(self.labelled(b"EASB", &label_field).remove(&offset)?));
                let at = label_field.end as u64 + blocks * pages.div_ceil(8);
                (found.and_then(|found| self.block(found, Some(b"EASB"), at + blocks * width)), at)
            };
            let Some(parent) = parent else {
                unplaced.extend((0..blocks.min(MOST_BLOCKS)).map(slot).take_while(|slot| slot.first < reach));
                self.is_whole &= header.is_some() && blocks <= MOST_BLOCKS;
                continue;
            };
            for block in 0..blocks {
                if let Some(data) = parent.address((at + block * width) as usize, sizes).get() {
                    let is_written = |page| parent.bit(label_field.end, (block * pages) as usize + page);
                    self.data_block(
                        data,
                        slot(block),
                        (label_field.end as u64, page_bits),
                        (tier >= direct_tiers).then_some(&is_written),
                    );
                    placed += 1;
                }
            }
        }
        let most = header.map_or(u64::MAX, |header| header.data_blocks.0.saturating_sub(placed));
        self.adopt(&unplaced, most, &label_field, page_bits);
        Some(())
    }

    /// How many elements the dataset's shape has numbers for.
    fn reach(&self, space: &Space) -> u64 {
        let ends = space
            .dims
            .iter()
            .zip(&space.max)
            .map(|(&dim, &max)| if max >= self.reader.sizes.max_length() { dim } else { max });
        ends.zip(&self.index.chunking.dims)
            .fold(1, |count, (end, &side)| end.div_ceil(side).saturating_mul(count))
    }

    /// This array's blocks without a parent, by what they say of their places.
    fn labelled(
        &mut self,
        signature: &[u8; 4],
        field: &std::ops::Range<usize>,
    ) -> FxHashMap<u64, Vec<Address>> {
        let mut found = FxHashMap::<_, Vec<_>>::default();
        for address in self.reader.orphans_of(self.index.chunking.address, signature) {
            if let Some(head) = self.reader.read(address, field.end as u64) {
                found.entry(uint(&head[field.clone()])).or_default().push(address);
            }
        }
        found
    }

    /// Fills the slots whose parent is lost. An earlier array may have had the same header's address, so a label must
    /// have one slot and one block, and there may be no more blocks than the header counts.
    fn adopt(&mut self, slots: &[Slot], most: u64, field: &std::ops::Range<usize>, page_bits: u8) {
        let mut found = if slots.is_empty() { FxHashMap::default() } else { self.labelled(b"EADB", field) };
        let mut wanted = FxHashMap::default();
        slots.iter().for_each(|slot| *wanted.entry(slot.label).or_insert(0) += 1);
        let adopted = slots
            .iter()
            .filter(|slot| wanted[&slot.label] == 1)
            .filter_map(|slot| Some((*slot, only(found.remove(&slot.label)?)?)));
        let adopted = Vec::from_iter(adopted);
        self.is_whole &= slots.is_empty() || adopted.len() as u64 == most;
        if adopted.len() as u64 <= most {
            adopted.into_iter().for_each(|(slot, address)| {
                self.data_block(address, slot, (field.end as u64, page_bits), None)
            });
        }
    }

    fn data_block(
        &mut self,
        address: Address,
        slot: Slot,
        (start, page_bits): (u64, u8),
        bitmap: Option<&dyn Fn(usize) -> bool>,
    ) {
        if slot.count >> page_bits > 1 {
            self.block(address, Some(b"EADB"), start);
            return self.take_pages(address.plus(start + 4), (slot.first, slot.count), page_bits, bitmap);
        }
        match self.block(address, Some(b"EADB"), start + slot.count * self.element_len) {
            Some(block) => self.take(&block.bytes[start as usize..], slot.first, slot.count),
            None => self.is_whole = false,
        }
    }
}
