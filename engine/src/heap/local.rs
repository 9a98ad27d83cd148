//! The local heap: NUL-terminated strings in one segment.

use crate::Result;
use crate::format::local_heap::{END_OF_FREE_LIST, LocalHeapHeader};
use crate::format::{Address, Block, BlockShape, Decoder, Encoder, Length, Seal, Structure};
use crate::index::btree2::NodeVisitor;
use crate::store::{Kind, Ref, Scope};

/// The segment is cached in pages of this size, so that a huge group costs no more than a small one.
const PAGE_LEN: u64 = 8192;

pub(crate) struct LocalHeap<'a> {
    scope: Scope<'a>,
    pub address: Address,
    header: LocalHeapHeader,
    /// The page that was last read, and its offset.
    last_page: std::cell::RefCell<Option<(u64, Ref<Block>)>>,
}

/// A block of the free list. Its first bytes hold `next` and `len`.
#[derive(Clone, Copy)]
struct FreeBlock {
    start: u64,
    len: u64,
    next: u64,
}

impl<'a> LocalHeap<'a> {
    /// A heap with room for about `len` bytes, whose first string is the empty one.
    pub fn create(scope: Scope<'a>, len: u64) -> Result<Self> {
        let header =
            LocalHeapHeader { len: Length(0), first_free: Length(END_OF_FREE_LIST), data: Address::NONE };
        let mut heap = Self::open(scope, scope.create(Kind::LocalHeapHeader, header)?)?;
        heap.grow(len.next_multiple_of(8).max(8) + heap.min_free_len())?;
        heap.insert(b"").map(|_| heap)
    }

    pub fn open(scope: Scope<'a>, address: Address) -> Result<Self> {
        let header = **scope.get::<LocalHeapHeader>(Kind::LocalHeapHeader, address, ())?;
        Ok(Self { scope, address, header, last_page: None.into() })
    }

    /// Says that all of its strings will be read.
    pub fn announce(&self) {
        self.scope.announce(Kind::LocalHeapData.flavor(), [(self.header.data, self.header.len.0)]);
    }

    /// The address and shape of the page that starts at `start`.
    fn page(&self, start: u64) -> Result<(Address, BlockShape)> {
        let left = self.header.len.0.checked_sub(start).filter(|&left| left > 0);
        let left =
            left.ok_or_else(|| corrupt!("a string runs past the end of the local heap at {}", self.address))?;
        let shape = BlockShape { len: left.min(PAGE_LEN) as usize, signature: None, seal: Seal::None };
        Ok((self.header.data.plus(start), shape))
    }

    /// Shows `visit` the bytes from `offset` on, page by page, until it returns a value.
    fn scan<R>(&self, mut offset: u64, mut visit: impl FnMut(&[u8]) -> Option<R>) -> Result<R> {
        let mut last_page = self.last_page.borrow_mut();
        loop {
            let start = offset / PAGE_LEN * PAGE_LEN;
            let page = match last_page.take() {
                Some((known, page)) if known == start => page,
                _ => {
                    self.page(start).and_then(|(at, shape)| self.scope.get(Kind::LocalHeapData, at, shape))?
                }
            };
            let page = &last_page.insert((start, page)).1;
            if let Some(found) = visit(page.bytes.get((offset - start) as usize..).unwrap_or_default()) {
                return Ok(found);
            }
            offset = start + PAGE_LEN;
        }
    }

    pub fn string(&self, offset: u64) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        self.scan(offset, |bytes| {
            let end = bytes.iter().position(|&byte| byte == 0);
            text.extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]);
            end
        })?;
        Ok(text)
    }

    fn write(&self, mut offset: u64, mut bytes: &[u8]) -> Result<()> {
        self.last_page.take();
        if offset.saturating_add(bytes.len() as u64) > self.header.len.0 {
            return Err(corrupt!("a block runs past the end of the local heap at {}", self.address));
        }
        while !bytes.is_empty() {
            let ((address, shape), at) =
                (self.page(offset / PAGE_LEN * PAGE_LEN)?, (offset % PAGE_LEN) as usize);
            let (here, rest) = bytes.split_at(bytes.len().min(shape.len - at));
            self.scope.modify::<Block>(Kind::LocalHeapData, address, shape)?.put(at, here);
            (offset, bytes) = (offset + here.len() as u64, rest);
        }
        Ok(())
    }

    /// Its length bounds the free list and the copying, so it must be true.
    fn check_segment(&self) -> Result<()> {
        match self.header.len.0 {
            0 => Ok(()),
            len => {
                self.scope.check_range(self.header.data, len).map_err(|error| error.within("a local heap"))
            }
        }
    }

    fn min_free_len(&self) -> u64 {
        (2 * self.scope.sizes().length() as u64).next_multiple_of(8)
    }

    fn free_blocks(&self) -> impl Iterator<Item = Result<FreeBlock>> {
        let (mut start, mut total) = (self.header.first_free.0, 0u64);
        std::iter::from_fn(move || {
            let block = (start != END_OF_FREE_LIST).then(|| self.free_block(start, &mut total))?;
            start = block.as_ref().map_or(END_OF_FREE_LIST, |block| block.next);
            Some(block)
        })
    }

    pub fn free_ranges(&self) -> Result<Vec<std::ops::Range<u64>>> {
        self.free_blocks().map(|block| block.map(|it| it.start..it.start + it.len)).collect()
    }

    /// A `total` beyond the heap's length means that the list has a cycle.
    fn free_block(&self, start: u64, total: &mut u64) -> Result<FreeBlock> {
        self.check_segment()?;
        let (sizes, mut bytes) = (self.scope.sizes(), Vec::new());
        self.scan(start, |page| {
            bytes.extend(page.iter().take(2 * sizes.length()));
            (bytes.len() >= 2 * sizes.length()).then_some(())
        })?;
        let mut fields = Decoder::new(&bytes);
        let block = FreeBlock { start, next: fields.length(sizes)?, len: fields.length(sizes)? };
        *total = total.saturating_add(block.len);
        if block.len == 0 || *total > self.header.len.0 || block.len > self.header.len.0 - start {
            return Err(corrupt!("the free list of the local heap at {} is impossible", self.address));
        }
        Ok(block)
    }

    fn write_free_block(&self, block: FreeBlock) -> Result<()> {
        self.write(
            block.start,
            Vec::new().length(block.next, self.scope.sizes()).length(block.len, self.scope.sizes()),
        )
    }

    /// Makes `next` follow `previous`, or head the list.
    fn relink(&mut self, previous: Option<FreeBlock>, next: u64) -> Result<()> {
        if let Some(previous) = previous {
            return self.write_free_block(FreeBlock { next, ..previous });
        }
        self.header.first_free = Length(next);
        *self.scope.modify(Kind::LocalHeapHeader, self.address, ())? = self.header;
        Ok(())
    }

    /// Removes the first free block that `wanted` accepts from the list.
    fn take_free_block(&mut self, wanted: impl Fn(FreeBlock) -> bool) -> Result<Option<FreeBlock>> {
        let (mut previous, mut found) = (None, None);
        for block in self.free_blocks() {
            let block = block?;
            if wanted(block) {
                found = Some(block);
                break;
            }
            previous = Some(block);
        }
        found.map(|block| self.relink(previous, block.next).map(|()| block)).transpose()
    }

    /// A block too short for the list's fields is lost.
    fn push_free_block(&mut self, start: u64, len: u64) -> Result<()> {
        if len < self.min_free_len() {
            return Ok(());
        }
        self.write_free_block(FreeBlock { start, len, next: self.header.first_free.0 })?;
        self.relink(None, start)
    }

    pub fn insert(&mut self, text: &[u8]) -> Result<u64> {
        let (len, min_free) = ((text.len() as u64 + 1).next_multiple_of(8), self.min_free_len());
        let block = loop {
            match self.take_free_block(|block| block.len == len || block.len >= len + min_free)? {
                Some(block) => break block,
                None => self.grow(self.header.len.0.max(len + min_free))?,
            }
        };
        self.push_free_block(block.start + len, block.len - len)?;
        self.write(block.start, text.to_vec().zeros(len as usize - text.len())).map(|()| block.start)
    }

    pub fn remove(&mut self, offset: u64) -> Result<()> {
        let len = (self.string(offset)?.len() as u64 + 1).next_multiple_of(8);
        let (start, len) = self.merge_with_free(offset, len)?;
        // Leaving as much room as is in use keeps the next insert from growing it again.
        let kept = 2 * start.next_multiple_of(8) + self.min_free_len();
        if start + len == self.header.len.0 && kept <= self.header.len.0 / 2 {
            self.move_segment(kept)?;
            return self.push_free_block(start, kept - start);
        }
        self.push_free_block(start, len)
    }

    /// Takes the free neighbours of a range off the list, and returns the range that they make with it.
    fn merge_with_free(&mut self, mut start: u64, mut len: u64) -> Result<(u64, u64)> {
        while let Some(block) =
            self.take_free_block(|it| it.start + it.len == start || it.start == start + len)?
        {
            (start, len) = (start.min(block.start), len + block.len);
        }
        Ok((start, len))
    }

    fn grow(&mut self, more: u64) -> Result<()> {
        let old_len = self.header.len.0;
        self.move_segment(old_len.saturating_add(more))?;
        let (start, len) = self.merge_with_free(old_len, more)?;
        self.push_free_block(start, len)
    }

    /// Moves the segment to a space of `len` bytes. The caller stores the header, with the free list.
    fn move_segment(&mut self, len: u64) -> Result<()> {
        let (scope, kind, old) = (self.scope, Kind::LocalHeapData, Self::open(self.scope, self.address)?);
        self.check_segment()?;
        scope.sizes().check_length(len, "a group's names")?;
        self.last_page.take();
        (self.header.len, self.header.data) = (Length(len), scope.allocate(len, kind.flavor())?);
        for start in (0..len).step_by(PAGE_LEN as usize) {
            let (address, shape) = self.page(start)?;
            let copy = |bytes: &[u8]| Some(Block::new(shape, bytes));
            let page = if start < old.header.len.0 { old.scan(start, copy)? } else { Block::new(shape, &[]) };
            scope.put(kind, address, page)?;
        }
        old.walk_segment(&mut |kind, address, len| scope.delete(kind, address, len))
    }

    fn walk_segment(&self, visit: &mut NodeVisitor) -> Result<()> {
        let LocalHeapHeader { len: Length(len), data, .. } = self.header;
        if len == 0 {
            return Ok(());
        }
        self.scope.check_range(data, len)?;
        for start in (PAGE_LEN..len).step_by(PAGE_LEN as usize) {
            visit(Kind::LocalHeapData, data.plus(start), 0)?;
        }
        visit(Kind::LocalHeapData, data, len as usize)
    }

    /// Visits the heap's structures. Later pages lie inside the length given for the first, and are
    /// given a length of 0.
    pub fn walk(&self, visit: &mut NodeVisitor) -> Result<()> {
        self.walk_segment(visit)?;
        visit(Kind::LocalHeapHeader, self.address, self.header.image_len(self.scope.sizes()))
    }

    pub fn delete(self) -> Result<()> {
        self.walk(&mut |kind, address, len| self.scope.delete(kind, address, len))
    }
}
