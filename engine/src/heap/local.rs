//! The local heap: NUL-terminated strings in one segment.

use std::cell::RefCell;
use std::cmp::Ordering;

use crate::Result;
use crate::format::local_heap::{END_OF_FREE_LIST, LocalHeapHeader};
use crate::format::{Address, Block, BlockShape, Decoder, Encoder, Length, Seal, Structure};
use crate::index::btree2::NodeVisitor;
use crate::store::{Gap, Gaps, Kind, Ref, Scope};

/// The segment is cached in pages of this size, so that a huge group costs no more than a small one.
const PAGE_LEN: u64 = 8192;
const KEPT_PAGES: usize = 8;

/// A segment that shrinks moves, perhaps to the end of the file, where it keeps what was just freed from being cut off.
const WORTH_A_MOVE: u64 = 1024;

/// With its offset.
type Page = (u64, Ref<Block>);

pub(crate) struct LocalHeap<'a> {
    scope: Scope<'a>,
    pub address: Address,
    header: LocalHeapHeader,
    /// Those that were read, since a search comes back to them.
    pages: RefCell<[Option<Page>; KEPT_PAGES]>,
}

impl<'a> LocalHeap<'a> {
    /// A heap with room for about `len` bytes, whose first string is the empty one.
    pub fn create(scope: Scope<'a>, len: u64) -> Result<Self> {
        let header =
            LocalHeapHeader { len: Length(0), first_free: Length(END_OF_FREE_LIST), data: Address::NONE };
        let mut heap = Self::open(scope, scope.create(Kind::LocalHeapHeader, header)?)?;
        heap.grow(&mut Gaps::default(), len.next_multiple_of(8).max(8) + heap.min_free_len())?;
        heap.insert(b"").map(|_| heap)
    }

    pub fn open(scope: Scope<'a>, address: Address) -> Result<Self> {
        let header = **scope.get::<LocalHeapHeader>(Kind::LocalHeapHeader, address, ())?;
        Ok(Self { scope, address, header, pages: RefCell::default() })
    }

    /// The bytes of its segment.
    pub fn len(&self) -> u64 {
        self.header.len.0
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
        let mut pages = self.pages.borrow_mut();
        loop {
            let start = offset / PAGE_LEN * PAGE_LEN;
            let (_, page) = match &mut pages[(offset / PAGE_LEN) as usize % KEPT_PAGES] {
                Some(kept) if kept.0 == start => kept,
                other => {
                    let (address, shape) = self.page(start)?;
                    other.insert((start, self.scope.get(Kind::LocalHeapData, address, shape)?))
                }
            };
            if let Some(found) = visit(page.bytes.get((offset - start) as usize..).unwrap_or_default()) {
                return Ok(found);
            }
            offset = start + PAGE_LEN;
        }
    }

    pub fn string(&self, offset: u64) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        self.scan(offset, |bytes| {
            let end = memchr::memchr(0, bytes);
            text.extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]);
            end
        })?;
        Ok(text)
    }

    /// How `text`, which has no NUL, sorts against the string at `offset`.
    pub fn compare(&self, mut text: &[u8], offset: u64) -> Result<Ordering> {
        self.scan(offset, |bytes| {
            // A string that ends sooner has its NUL there, which is less than any byte of the text.
            let (here, rest) = text.split_at(text.len().min(bytes.len()));
            text = rest;
            match here.cmp(&bytes[..here.len()]) {
                Ordering::Equal => bytes.get(here.len()).map(|next| 0.cmp(next)),
                unequal => Some(unequal),
            }
        })
    }

    fn write(&self, mut offset: u64, mut bytes: &[u8]) -> Result<()> {
        if offset.saturating_add(bytes.len() as u64) > self.header.len.0 {
            return Err(corrupt!("a block runs past the end of the local heap at {}", self.address));
        }
        while !bytes.is_empty() {
            let ((address, shape), at) =
                (self.page(offset / PAGE_LEN * PAGE_LEN)?, (offset % PAGE_LEN) as usize);
            let (here, rest) = bytes.split_at(bytes.len().min(shape.len - at));
            self.pages.borrow_mut()[(offset / PAGE_LEN) as usize % KEPT_PAGES] = None;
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

    fn free_blocks(&self) -> impl Iterator<Item = Result<Gap>> {
        let (mut start, mut previous, mut total) = (self.header.first_free.0, None, 0u64);
        std::iter::from_fn(move || {
            let gap = (start != END_OF_FREE_LIST).then(|| self.free_block(start, previous, &mut total))?;
            (previous, start) = (Some(start), gap.as_ref().map_or(END_OF_FREE_LIST, |gap| gap.next));
            Some(gap)
        })
    }

    pub fn free_ranges(&self) -> Result<Vec<std::ops::Range<u64>>> {
        self.free_blocks().map(|block| block.map(|it| it.start..it.start + it.len)).collect()
    }

    /// A `total` beyond the heap's length means that the list has a cycle.
    fn free_block(&self, start: u64, previous: Option<u64>, total: &mut u64) -> Result<Gap> {
        self.check_segment()?;
        let (sizes, mut bytes) = (self.scope.sizes(), Vec::new());
        self.scan(start, |page| {
            bytes.extend(page.iter().take(2 * sizes.length()));
            (bytes.len() >= 2 * sizes.length()).then_some(())
        })?;
        let mut fields = Decoder::new(&bytes);
        let gap = Gap { start, previous, next: fields.length(sizes)?, len: fields.length(sizes)? };
        *total = total.saturating_add(gap.len);
        if gap.len == 0 || *total > self.header.len.0 || gap.len > self.header.len.0 - start {
            return Err(corrupt!("the free list of the local heap at {} is impossible", self.address));
        }
        Ok(gap)
    }

    fn with_gaps<R>(&mut self, edit: impl FnOnce(&mut Self, &mut Gaps) -> Result<R>) -> Result<R> {
        let known = self.scope.known_gaps().take(self.address);
        let (is_known, mut gaps) = (known.is_some(), known.unwrap_or_default());
        if !is_known {
            self.free_blocks().try_for_each(|gap| gap.map(|gap| gaps.insert(gap)))?;
        }
        edit(self, &mut gaps).inspect(|_| self.scope.known_gaps().keep(self.address, gaps))
    }

    /// A free block starts with the offset of the next, and its own length.
    fn write_gap(&self, gaps: &mut Gaps, gap: Gap) -> Result<()> {
        gaps.insert(gap);
        let sizes = self.scope.sizes();
        self.write(gap.start, Vec::with_capacity(32).length(gap.next, sizes).length(gap.len, sizes))
    }

    /// Makes `next` follow `previous`, or head the list.
    fn relink(&mut self, gaps: &mut Gaps, previous: Option<u64>, next: u64) -> Result<()> {
        if let Some(gap) = gaps.starting_at(next) {
            gaps.insert(Gap { previous, ..gap });
        }
        if let Some(previous) = previous.and_then(|start| gaps.starting_at(start)) {
            return self.write_gap(gaps, Gap { next, ..previous });
        }
        self.header.first_free = Length(next);
        *self.scope.modify(Kind::LocalHeapHeader, self.address, ())? = self.header;
        Ok(())
    }

    fn take_gap(&mut self, gaps: &mut Gaps, gap: Gap) -> Result<()> {
        gaps.remove(gap.start);
        self.relink(gaps, gap.previous, gap.next)
    }

    /// A block too short for the list's fields is lost.
    fn push_gap(&mut self, gaps: &mut Gaps, start: u64, len: u64) -> Result<()> {
        if len < self.min_free_len() {
            return Ok(());
        }
        let next = self.header.first_free.0;
        gaps.insert(Gap { start, len, previous: None, next });
        self.relink(gaps, Some(start), next)?;
        self.relink(gaps, None, start)
    }

    pub fn insert(&mut self, text: &[u8]) -> Result<u64> {
        let len = (text.len() as u64 + 1).next_multiple_of(8);
        let start = self.with_gaps(|heap, gaps| heap.allocate(gaps, len))?;
        self.write(start, text.to_vec().zeros(len as usize - text.len())).map(|()| start)
    }

    fn allocate(&mut self, gaps: &mut Gaps, len: u64) -> Result<u64> {
        let (scope, divisible) = (self.scope, len + self.min_free_len());
        let (exact, longer) =
            (gaps.shortest_from(len).filter(|gap| gap.len == len), gaps.shortest_from(divisible));
        match (exact, longer) {
            // Cutting from a block's end leaves the list as it is, so the commit can write the name on its own.
            (_, Some(gap)) if gap.len.is_multiple_of(8) && scope.must_copy(self.header.data, 1) => {
                self.write_gap(gaps, Gap { len: gap.len - len, ..gap }).map(|()| gap.start + gap.len - len)
            }
            (Some(gap), _) => {
                scope.tie(self.header.data);
                self.take_gap(gaps, gap).map(|()| gap.start)
            }
            (_, Some(gap)) => {
                let rest = Gap { start: gap.start + len, len: gap.len - len, ..gap };
                scope.tie(self.header.data);
                gaps.remove(gap.start);
                gaps.insert(rest);
                self.relink(gaps, Some(rest.start), rest.next)?;
                self.relink(gaps, rest.previous, rest.start).map(|()| gap.start)
            }
            (None, None) => {
                self.grow(gaps, self.header.len.0.max(divisible)).and_then(|()| self.allocate(gaps, len))
            }
        }
    }

    pub fn remove(&mut self, offset: u64) -> Result<()> {
        let len = (self.string(offset)?.len() as u64 + 1).next_multiple_of(8);
        self.with_gaps(|heap, gaps| {
            let (start, len) = heap.merge_with_free(gaps, offset, len)?;
            // Leaving as much room as is in use keeps the next insert from growing it again.
            let kept = 2 * start.next_multiple_of(8) + heap.min_free_len();
            if start + len == heap.header.len.0
                && kept + WORTH_A_MOVE <= heap.header.len.0
                && kept <= heap.header.len.0 / 2
            {
                heap.move_segment(kept)?;
                return heap.push_gap(gaps, start, kept - start);
            }
            heap.push_gap(gaps, start, len)
        })
    }

    /// Takes the free neighbours of a range off the list, and returns the range that they make with it.
    fn merge_with_free(&mut self, gaps: &mut Gaps, mut start: u64, mut len: u64) -> Result<(u64, u64)> {
        while let Some(gap) = gaps.ending_at(start).or_else(|| gaps.starting_at(start + len)) {
            self.take_gap(gaps, gap)?;
            (start, len) = (start.min(gap.start), len + gap.len);
        }
        Ok((start, len))
    }

    fn grow(&mut self, gaps: &mut Gaps, more: u64) -> Result<()> {
        let old_len = self.header.len.0;
        self.move_segment(old_len.saturating_add(more))?;
        let (start, len) = self.merge_with_free(gaps, old_len, more)?;
        self.push_gap(gaps, start, len)
    }

    /// Moves the segment to a space of `len` bytes. The caller stores the header, with the free list.
    fn move_segment(&mut self, len: u64) -> Result<()> {
        let (scope, kind, old) = (self.scope, Kind::LocalHeapData, Self::open(self.scope, self.address)?);
        self.check_segment()?;
        scope.sizes().check_length(len, "a group's names")?;
        self.pages.take();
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
        self.scope.known_gaps().take(self.address);
        self.walk(&mut |kind, address, len| self.scope.delete(kind, address, len))
    }
}
