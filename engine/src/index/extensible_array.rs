//! The extensible array: a few elements in an index block, then tiers of ever larger data blocks.
//!
//! The index block points straight to the data blocks of the first tiers, and to a super block for each
//! later tier. Long data blocks are split into pages, which their super block keeps a bitmap of.

use super::btree2::NodeVisitor;
use super::{Admit, ElementVisitor, Elements, Visited};
use crate::Result;
use crate::format::array::{ExtensibleArrayHeader, Growth};
use crate::format::{Address, Block, BlockShape, Encoder, Length, Seal, Structure};
use crate::store::{Kind, Ref, Scope};

pub(crate) struct ExtensibleArray<'a> {
    scope: Scope<'a>,
    pub address: Address,
    header: ExtensibleArrayHeader,
    elements: Elements,
}

/// A run of data blocks of one size.
#[derive(Clone, Copy)]
struct Tier {
    number: usize,
    /// The index of its first element, not counting those in the index block.
    start: u64,
    blocks: usize,
    /// Elements in each block.
    block_count: usize,
    /// Pages in each block, or 0.
    pages: usize,
}

/// A block with an address.
#[derive(Clone, Copy)]
struct Placed(Kind, Address, BlockShape);

impl Placed {
    fn passes(self, admit: &mut Admit) -> bool {
        !self.1.is_none() && admit(self.0, self.1, self.2)
    }
}

fn shape(signature: Option<&'static [u8; 4]>, len: usize) -> BlockShape {
    BlockShape { len: len + 4, signature, seal: Seal::Last }
}

impl<'a> ExtensibleArray<'a> {
    pub fn create(scope: Scope<'a>, elements: Elements, growth: Growth) -> Result<Self> {
        let zero = Length(0);
        let header = ExtensibleArrayHeader {
            client: elements.filtered.into(),
            element_len: elements.len as u8,
            count_bits: growth.count_bits,
            inline_elements: growth.inline_elements,
            min_elements: growth.min_elements,
            min_pointers: growth.min_pointers,
            page_bits: growth.page_bits,
            super_blocks: zero,
            super_block_bytes: zero,
            data_blocks: zero,
            data_block_bytes: zero,
            used: zero,
            realized: zero,
            index_block: Address::NONE,
        };
        // Decoding is what checks the parameters, which may come from a damaged layout message.
        let mut image = Vec::new();
        header.write_image(scope.sizes(), &mut image);
        let header = ExtensibleArrayHeader::decode(image, (), scope.sizes())?;
        Self::open(scope, scope.create(Kind::ExtensibleHeader, header)?, elements)
    }

    pub fn open(scope: Scope<'a>, address: Address, elements: Elements) -> Result<Self> {
        let header = **scope.get::<ExtensibleArrayHeader>(Kind::ExtensibleHeader, address, ())?;
        elements.check(header.client, header.element_len)?;
        let array = Self { scope, address, header, elements };
        if array.direct_tiers().checked_sub(1).is_some_and(|last| array.tier(last).pages > 0) {
            return Err(corrupt!("the extensible array at {address} has pages but no bitmap for them"));
        }
        Ok(array)
    }

    fn tier(&self, number: usize) -> Tier {
        let min = usize::from(self.header.min_elements);
        let block_count = min << number.div_ceil(2);
        let pages = Some(block_count >> self.header.page_bits).filter(|&pages| pages > 1).unwrap_or(0);
        Tier {
            number,
            start: min as u64 * ((1 << number) - 1),
            blocks: 1 << (number / 2),
            block_count,
            pages,
        }
    }

    fn tier_count(&self) -> usize {
        usize::from(self.header.count_bits) + 1 - self.header.min_elements.ilog2() as usize
    }

    /// How many tiers have no super block.
    fn direct_tiers(&self) -> usize {
        2 * self.header.min_pointers.ilog2() as usize
    }

    fn direct_blocks_before(&self, tier: usize) -> usize {
        (0..tier).map(|number| 1 << (number / 2)).sum()
    }

    fn inline_start(&self) -> usize {
        6 + self.scope.sizes().offset()
    }

    /// Where the content of a super or data block starts.
    fn content_start(&self) -> usize {
        self.inline_start() + usize::from(self.header.count_bits).div_ceil(8)
    }

    /// The offset of the index block's pointer number `slot`.
    fn index_slot(&self, slot: usize) -> usize {
        self.inline_start()
            + usize::from(self.header.inline_elements) * self.elements.len
            + slot * self.scope.sizes().offset()
    }

    fn super_slot_number(&self, tier: usize) -> usize {
        2 * (usize::from(self.header.min_pointers) - 1) + tier - self.direct_tiers()
    }

    /// The offset of the pointer to a data block, in the index block or the tier's super block.
    fn data_slot(&self, tier: Tier, block: usize) -> usize {
        if tier.number < self.direct_tiers() {
            return self.index_slot(self.direct_blocks_before(tier.number) + block);
        }
        self.content_start() + tier.blocks * tier.pages.div_ceil(8) + block * self.scope.sizes().offset()
    }

    fn index_block(&self) -> Placed {
        let len = self.index_slot(self.super_slot_number(self.tier_count()));
        Placed(Kind::ExtensibleIndex, self.header.index_block, shape(Some(b"EAIB"), len))
    }

    fn super_block(&self, tier: Tier, address: Address) -> Placed {
        Placed(Kind::ExtensibleSuper, address, shape(Some(b"EASB"), self.data_slot(tier, tier.blocks)))
    }

    fn data_block(&self, tier: Tier, address: Address) -> Placed {
        let elements = if tier.pages == 0 { tier.block_count * self.elements.len } else { 0 };
        Placed(Kind::ExtensibleData, address, shape(Some(b"EADB"), self.content_start() + elements))
    }

    /// A data block and all its pages are one allocation.
    fn data_allocation_len(&self, tier: Tier) -> usize {
        self.content_start() + 4 + tier.block_count * self.elements.len + 4 * tier.pages
    }

    fn page(&self, block: Address, page: usize) -> Placed {
        let shape = shape(None, self.elements.len << self.header.page_bits);
        Placed(Kind::ExtensiblePage, block.plus((self.content_start() + 4 + page * shape.len) as u64), shape)
    }

    fn fetch(&self, Placed(kind, address, shape): Placed) -> Result<Option<Ref<Block>>> {
        address.get().map(|address| self.scope.get(kind, address, shape)).transpose()
    }

    fn change(&self, Placed(kind, address, shape): Placed, change: impl FnOnce(&mut Block)) -> Result<()> {
        self.scope.modify(kind, address, shape).map(|mut block| change(&mut block))
    }

    /// The tier of an element outside the index block, its data block there, and its place in that.
    fn locate(&self, index: u64) -> Option<(Tier, usize, usize)> {
        let index = index.checked_sub(self.header.inline_elements.into())?;
        let tier = self.tier((index / u64::from(self.header.min_elements) + 1).ilog2() as usize);
        let (within, count) = (index - tier.start, tier.block_count as u64);
        Some((tier, (within / count) as usize, (within % count) as usize))
    }

    /// The block that points to the data blocks of `tier`.
    fn parent(&self, index_block: &Ref<Block>, tier: Tier) -> Placed {
        if tier.number < self.direct_tiers() {
            return self.index_block();
        }
        let slot = self.index_slot(self.super_slot_number(tier.number));
        self.super_block(tier, index_block.address(slot, self.scope.sizes()))
    }

    /// The block that holds an element, and its offset there, if it has space.
    fn find(&self, index: u64) -> Result<Option<(Placed, usize)>> {
        let Some(index_block) = self.fetch(self.index_block())? else { return Ok(None) };
        let Some((tier, block, element)) = self.locate(index) else {
            return Ok(Some((self.index_block(), self.inline_start() + index as usize * self.elements.len)));
        };
        let Some(parent) = self.fetch(self.parent(&index_block, tier))? else { return Ok(None) };
        let Some(data) = parent.address(self.data_slot(tier, block), self.scope.sizes()).get() else {
            return Ok(None);
        };
        if tier.pages == 0 {
            return Ok(Some((
                self.data_block(tier, data),
                self.content_start() + element * self.elements.len,
            )));
        }
        let (page, element) = (element >> self.header.page_bits, element % (1 << self.header.page_bits));
        let written = parent.bit(self.content_start(), block * tier.pages + page);
        Ok(written.then(|| (self.page(data, page), element * self.elements.len)))
    }

    pub fn get<R>(&self, index: u64, read: impl FnOnce(&[u8]) -> Result<R>) -> Result<Option<R>> {
        if index >= self.header.used.0.min(1 << self.header.count_bits) {
            return Ok(None);
        }
        let Some((placed, at)) = self.find(index)? else { return Ok(None) };
        self.fetch(placed)?.map(|block| read(&block.bytes[at..at + self.elements.len])).transpose()
    }

    pub fn set(&mut self, index: u64, element: &[u8]) -> Result<()> {
        if index >> self.header.count_bits > 0 {
            return Err(over_limit!("the chunk index holds at most 2^{} chunks", self.header.count_bits));
        }
        let (placed, at) = loop {
            match self.find(index)? {
                Some(found) => break found,
                None => self.add_block_towards(index)?,
            }
        };
        self.change(placed, |block| block.put(at, element))?;
        self.header.used.0 = self.header.used.0.max(index + 1);
        *self.scope.modify(Kind::ExtensibleHeader, self.address, ())? = self.header;
        Ok(())
    }

    /// Creates the first block that is missing on the way to an element.
    fn add_block_towards(&mut self, index: u64) -> Result<()> {
        let (scope, sizes, elements) = (self.scope, self.scope.sizes(), self.elements);
        let mut fields = elements.prefix(self.address, sizes);
        let (Some(index_block), Some((tier, block, element))) =
            (self.fetch(self.index_block())?, self.locate(index))
        else {
            let (Placed(kind, _, shape), inline) = (self.index_block(), self.header.inline_elements);
            let block = elements.block(
                shape,
                fields,
                inline.into(),
                self.super_slot_number(self.tier_count()),
                sizes,
            );
            self.header.index_block = scope.create(kind, block?)?;
            grow(&mut self.header.realized, inline.into());
            return Ok(());
        };
        let offset_width = self.content_start() - self.inline_start();
        let parent = self.parent(&index_block, tier);
        drop(index_block);
        let slot = self.data_slot(tier, block);
        match self.fetch(parent)?.map(|parent| parent.address(slot, sizes).get()) {
            None => {
                let Placed(kind, _, shape) = parent;
                fields.uint(tier.start, offset_width).zeros(tier.blocks * tier.pages.div_ceil(8));
                let address = scope.create(kind, elements.block(shape, fields, 0, tier.blocks, sizes)?)?;
                grow(&mut self.header.super_blocks, 1);
                grow(&mut self.header.super_block_bytes, shape.len);
                let slot = self.index_slot(self.super_slot_number(tier.number));
                self.change(self.index_block(), |block| block.put_address(slot, address, sizes))
            }
            Some(None) => {
                let len = self.data_allocation_len(tier);
                let address = scope.allocate(len as u64, Kind::ExtensibleData.flavor())?;
                let Placed(kind, _, shape) = self.data_block(tier, address);
                // For the first tiers libhdf5 counts the blocks of earlier tiers too.
                let earlier = if tier.number < self.direct_tiers() {
                    self.direct_blocks_before(tier.number)
                } else {
                    0
                };
                fields.uint(tier.start + (earlier + block) as u64 * tier.block_count as u64, offset_width);
                let count = if tier.pages == 0 { tier.block_count } else { 0 };
                scope.put(kind, address, elements.block(shape, fields, count, 0, sizes)?)?;
                grow(&mut self.header.data_blocks, 1);
                grow(&mut self.header.data_block_bytes, len);
                grow(&mut self.header.realized, tier.block_count);
                self.change(parent, |block| block.put_address(slot, address, sizes))
            }
            Some(Some(data)) => {
                let page = element >> self.header.page_bits;
                let Placed(kind, address, shape) = self.page(data, page);
                scope.put(
                    kind,
                    address,
                    elements.block(shape, Vec::new(), 1 << self.header.page_bits, 0, sizes)?,
                )?;
                self.change(parent, |parent| parent.set_bit(self.content_start(), block * tier.pages + page))
            }
        }
    }

    /// Visits the elements that have space, and each structure after its elements. Pages lie inside
    /// the length given for their block, and are given a length of 0.
    pub fn walk(&self, visit: &mut ElementVisitor, leave: &mut NodeVisitor) -> Result<()> {
        self.walk_admitted(&mut |_, _, _| true, visit, leave)
    }

    /// The bytes of all its parts, as the header counts them.
    pub fn stored_len(&self) -> u64 {
        let Placed(_, address, shape) = self.index_block();
        let own = self.header.image_len(self.scope.sizes()) + address.get().map_or(0, |_| shape.len);
        (own as u64)
            .saturating_add(self.header.super_block_bytes.0)
            .saturating_add(self.header.data_block_bytes.0)
    }

    /// Like `walk`, without the blocks that `admit` refuses.
    pub fn walk_admitted(
        &self,
        admit: &mut Admit,
        visit: &mut ElementVisitor,
        leave: &mut NodeVisitor,
    ) -> Result<()> {
        if self.index_block().passes(admit)
            && let Some(index_block) = self.fetch(self.index_block())?
        {
            let (inline, mut visited) = (self.header.inline_elements, Visited::default());
            self.elements.visit(&index_block, self.inline_start(), inline.into(), 0, visit)?;
            for tier in (0..self.tier_count()).map(|number| self.tier(number)) {
                let placed @ Placed(kind, address, shape) = self.parent(&index_block, tier);
                if kind == Kind::ExtensibleSuper && !placed.passes(admit) {
                    continue;
                }
                let Some(parent) = self.fetch(placed)? else { continue };
                for block in 0..tier.blocks {
                    let data = parent.address(self.data_slot(tier, block), self.scope.sizes());
                    if self.data_block(tier, data).passes(admit) {
                        visited.enter(data)?;
                        self.walk_data(&parent, (tier, block), data, admit, visit, leave)?;
                    }
                }
                if kind == Kind::ExtensibleSuper {
                    leave(kind, address, shape.len)?;
                }
            }
            leave(Kind::ExtensibleIndex, self.header.index_block, index_block.bytes.len())?;
        }
        leave(Kind::ExtensibleHeader, self.address, self.header.image_len(self.scope.sizes()))
    }

    fn walk_data(
        &self,
        parent: &Block,
        (tier, block): (Tier, usize),
        address: Address,
        admit: &mut Admit,
        visit: &mut ElementVisitor,
        leave: &mut NodeVisitor,
    ) -> Result<()> {
        let first =
            u64::from(self.header.inline_elements) + tier.start + block as u64 * tier.block_count as u64;
        if tier.pages == 0
            && let Some(data) = self.fetch(self.data_block(tier, address))?
        {
            self.elements.visit(&data, self.content_start(), tier.block_count, first, visit)?;
        }
        for number in
            (0..tier.pages).filter(|page| parent.bit(self.content_start(), block * tier.pages + page))
        {
            let (Placed(kind, address, shape), bits) = (self.page(address, number), self.header.page_bits);
            if !admit(kind, address, shape) {
                continue;
            }
            let page = self.scope.get::<Block>(kind, address, shape)?;
            self.elements.visit(&page, 0, 1 << bits, first + ((number as u64) << bits), visit)?;
            leave(kind, address, 0)?;
        }
        leave(Kind::ExtensibleData, address, self.data_allocation_len(tier))
    }
}

/// The header's statistics are not to be trusted, so they wrap.
fn grow(statistic: &mut Length, by: usize) {
    statistic.0 = statistic.0.wrapping_add(by as u64);
}
