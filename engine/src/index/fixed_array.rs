//! The fixed array: one block of elements, split into pages if it is long.

use super::btree2::NodeVisitor;
use super::{Admit, ElementVisitor, Elements};
use crate::Result;
use crate::format::array::FixedArrayHeader;
use crate::format::{Address, Block, BlockShape, Length, Seal, Structure};
use crate::store::{Kind, Ref, Scope};

pub(crate) struct FixedArray<'a> {
    scope: Scope<'a>,
    pub address: Address,
    header: FixedArrayHeader,
    elements: Elements,
}

impl<'a> FixedArray<'a> {
    pub fn create(scope: Scope<'a>, elements: Elements, count: u64, page_bits: u8) -> Result<Self> {
        if page_bits >= 32 || count > Self::MAX_COUNT {
            return Err(corrupt!("a fixed array cannot have {count} elements in pages of 2^{page_bits}"));
        }
        let (client, element_len) = (elements.filtered.into(), elements.len as u8);
        let header =
            FixedArrayHeader { client, element_len, page_bits, count: Length(count), block: Address::NONE };
        Self::open(scope, scope.create(Kind::FixedHeader, header)?, elements)
    }

    pub fn open(scope: Scope<'a>, address: Address, elements: Elements) -> Result<Self> {
        let header = **scope.get::<FixedArrayHeader>(Kind::FixedHeader, address, ())?;
        elements.check(header.client, header.element_len)?;
        if header.count.0 > Self::MAX_COUNT {
            return Err(corrupt!("a fixed array cannot have {} elements", header.count.0));
        }
        Ok(Self { scope, address, header, elements })
    }

    /// Keeps the arithmetic on lengths from overflowing.
    pub const MAX_COUNT: u64 = (usize::MAX >> 9) as u64;

    fn page_count(&self) -> usize {
        let pages = self.header.count.0.div_ceil(1 << self.header.page_bits) as usize;
        if pages > 1 { pages } else { 0 }
    }

    /// Where the block's elements or page bitmap start.
    fn content(&self) -> usize {
        6 + self.scope.sizes().offset()
    }

    fn block_shape(&self) -> BlockShape {
        let content = match self.page_count() {
            0 => self.header.count.0 as usize * self.elements.len,
            pages => pages.div_ceil(8),
        };
        BlockShape { len: self.content() + content + 4, signature: Some(b"FADB"), seal: Seal::Last }
    }

    /// The block and all its pages are one allocation.
    fn allocation_len(&self) -> usize {
        match self.page_count() {
            0 => self.block_shape().len,
            pages => self.block_shape().len + self.header.count.0 as usize * self.elements.len + 4 * pages,
        }
    }

    /// A page's address, shape and number of elements.
    fn page(&self, page: usize) -> (Address, BlockShape, usize) {
        let full = 1usize << self.header.page_bits;
        let count = full.min(self.header.count.0 as usize - page * full);
        let offset = self.block_shape().len + page * (full * self.elements.len + 4);
        let shape = BlockShape { len: count * self.elements.len + 4, signature: None, seal: Seal::Last };
        (self.header.block.plus(offset as u64), shape, count)
    }

    fn block(&self) -> Result<Option<Ref<Block>>> {
        self.header.block.get().map(|at| self.scope.get(Kind::FixedData, at, self.block_shape())).transpose()
    }

    /// The page of an element, and its offset there.
    fn locate(&self, index: u64) -> Result<(usize, usize)> {
        if index >= self.header.count.0 {
            return Err(corrupt!("the fixed array at {} has no element {index}", self.address));
        }
        let (index, bits) = (index as usize, self.header.page_bits);
        Ok((index >> bits, index % (1 << bits) * self.elements.len))
    }

    pub fn get<R>(&self, index: u64, read: impl FnOnce(&[u8]) -> Result<R>) -> Result<Option<R>> {
        let (page, at) = self.locate(index)?;
        let (block, at) = match self.block()? {
            Some(block) if self.page_count() == 0 => (block, self.content() + at),
            Some(block) if block.bit(self.content(), page) => {
                let (address, shape, _) = self.page(page);
                (self.scope.get(Kind::FixedPage, address, shape)?, at)
            }
            _ => return Ok(None),
        };
        read(&block.bytes[at..at + self.elements.len]).map(Some)
    }

    pub fn set(&mut self, index: u64, element: &[u8]) -> Result<()> {
        let (scope, sizes, shape) = (self.scope, self.scope.sizes(), self.block_shape());
        let ((page, at), paged) = (self.locate(index)?, self.page_count() > 0);
        if self.header.block.is_none() {
            self.header.block = scope.allocate(self.allocation_len() as u64, Kind::FixedData.flavor())?;
            let count = if paged { 0 } else { self.header.count.0 as usize };
            let block =
                self.elements.block(shape, self.elements.prefix(self.address, sizes), count, 0, sizes)?;
            scope.put(Kind::FixedData, self.header.block, block)?;
            *scope.modify(Kind::FixedHeader, self.address, ())? = self.header;
        }
        let modify_block = || scope.modify::<Block>(Kind::FixedData, self.header.block, shape);
        if !paged {
            return modify_block().map(|mut block| block.put(self.content() + at, element));
        }
        let (address, shape, count) = self.page(page);
        if !self.block()?.is_some_and(|block| block.bit(self.content(), page)) {
            modify_block()?.set_bit(self.content(), page);
            scope.put(Kind::FixedPage, address, self.elements.block(shape, Vec::new(), count, 0, sizes)?)?;
        }
        scope.modify::<Block>(Kind::FixedPage, address, shape).map(|mut page| page.put(at, element))
    }

    /// Visits the elements that have space, and each structure after its elements. Pages lie inside
    /// the length given for their block, and are given a length of 0.
    pub fn walk(&self, visit: &mut ElementVisitor, leave: &mut NodeVisitor) -> Result<()> {
        self.walk_admitted(&mut |_, _, _| true, visit, leave)
    }

    /// The bytes of the header, the block and its pages.
    pub fn stored_len(&self) -> u64 {
        let block_len = self.header.block.get().map_or(0, |_| self.allocation_len());
        (self.header.image_len(self.scope.sizes()) + block_len) as u64
    }

    /// Like `walk`, without the blocks that `admit` refuses.
    pub fn walk_admitted(
        &self,
        admit: &mut Admit,
        visit: &mut ElementVisitor,
        leave: &mut NodeVisitor,
    ) -> Result<()> {
        if !self.header.block.is_none()
            && admit(Kind::FixedData, self.header.block, self.block_shape())
            && let Some(block) = self.block()?
        {
            if self.page_count() == 0 {
                self.elements.visit(&block, self.content(), self.header.count.0 as usize, 0, visit)?;
            }
            for index in (0..self.page_count()).filter(|&page| block.bit(self.content(), page)) {
                let (address, shape, count) = self.page(index);
                if !admit(Kind::FixedPage, address, shape) {
                    continue;
                }
                let page = self.scope.get::<Block>(Kind::FixedPage, address, shape)?;
                self.elements.visit(&page, 0, count, (index as u64) << self.header.page_bits, visit)?;
                leave(Kind::FixedPage, address, 0)?;
            }
            leave(Kind::FixedData, self.header.block, self.allocation_len())?;
        }
        leave(Kind::FixedHeader, self.address, self.header.image_len(self.scope.sizes()))
    }
}
