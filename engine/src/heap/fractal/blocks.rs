//! The doubling table: the indirect blocks that lead from a heap offset to a direct block.

use std::ops::Range;

use super::{FractalHeap, HeapBlock, adjust};
use crate::Result;
use crate::format::{Address, Block, BlockShape, Decoder, Encoder, Length, Seal};
use crate::index::Visited;
use crate::index::btree2::NodeVisitor;
use crate::store::{Kind, Mut, Ref};

/// A direct block, or the place for one if it has no address.
#[derive(Clone, Copy, Debug)]
pub(super) struct DirectBlock {
    pub offset: u64,
    pub len: u64,
    pub address: Address,
    /// Differs from `len` in a filtered heap.
    pub stored_len: u64,
    pub mask: u32,
}

impl DirectBlock {
    pub fn span(&self) -> Range<u64> {
        self.offset..self.offset + self.len
    }
}

#[derive(Clone, Copy)]
struct IndirectBlock {
    offset: u64,
    rows: usize,
    address: Address,
}

/// What an entry of an indirect block leads to.
enum Child {
    Direct(DirectBlock),
    Indirect(IndirectBlock),
}

impl<'a> FractalHeap<'a> {
    fn width(&self) -> usize {
        self.header.width.into()
    }

    /// The signature, version, heap address and offset that start every block.
    pub(super) fn prefix_len(&self) -> usize {
        5 + self.scope.sizes().offset() + self.header.offset_width()
    }

    pub(crate) fn prefix_fields(&self, offset: u64) -> Vec<u8> {
        let mut fields = Vec::new();
        fields.address(self.address, self.scope.sizes()).uint(offset, self.header.offset_width());
        fields
    }

    fn entry_start(&self, entry: usize) -> usize {
        let sizes = self.scope.sizes();
        let filter_fields = if self.chain.is_some() { sizes.length() + 4 } else { 0 };
        self.prefix_len()
            + entry * sizes.offset()
            + entry.min(self.header.direct_rows() * self.width()) * filter_fields
    }

    fn shape(&self, rows: usize) -> BlockShape {
        BlockShape {
            len: self.entry_start(rows * self.width()) + 4,
            signature: Some(b"FHIB"),
            seal: Seal::Last,
        }
    }

    fn fetch(&self, block: IndirectBlock) -> Result<Ref<Block>> {
        self.scope.get(Kind::FractalHeapIndirect, block.address, self.shape(block.rows))
    }

    fn modify(&self, block: IndirectBlock) -> Result<Mut<'a, Block>> {
        self.scope.modify(Kind::FractalHeapIndirect, block.address, self.shape(block.rows))
    }

    fn root(&self) -> Child {
        let (header, address) = (&self.header, self.header.root);
        if header.root_rows > 0 {
            return Child::Indirect(IndirectBlock { offset: 0, rows: header.root_rows.into(), address });
        }
        let len = header.first_block_len.0;
        let (stored_len, mask) =
            header.filtered.as_ref().map_or((len, 0), |it| (it.root_len.0, it.root_mask));
        Child::Direct(DirectBlock { offset: 0, len, address, stored_len, mask })
    }

    fn entry_of(&self, parent: IndirectBlock, offset: u64) -> usize {
        let row = self.header.row_of(offset - parent.offset);
        row * self.width()
            + ((offset - parent.offset - self.header.rows_len(row)) / self.header.block_len(row)) as usize
    }

    /// Without `bytes`, says what the entry would hold.
    fn child(&self, parent: IndirectBlock, bytes: Option<&Block>, entry: usize) -> Result<Child> {
        let (row, sizes) = (entry / self.width(), self.scope.sizes());
        let len = self.header.block_len(row);
        let offset = parent.offset + self.header.rows_len(row) + (entry % self.width()) as u64 * len;
        let mut fields = bytes.map(|block| Decoder::new(&block.bytes[self.entry_start(entry)..]));
        let address = fields.as_mut().map_or(Ok(Address::NONE), |fields| fields.address(sizes))?;
        if row >= self.header.direct_rows() {
            return Ok(Child::Indirect(IndirectBlock { offset, rows: self.header.row_of(len), address }));
        }
        let (stored_len, mask) = match fields.filter(|_| self.chain.is_some()) {
            Some(mut fields) => (fields.length(sizes)?, fields.u32()?),
            None => (len, 0),
        };
        Ok(Child::Direct(DirectBlock { offset, len, address, stored_len, mask }))
    }

    /// The direct block that spans `offset`, whether or not it exists.
    pub(super) fn place_of(&self, offset: u64) -> Result<DirectBlock> {
        let rows = self.header.max_root_rows();
        if offset >= self.header.rows_len(rows) {
            return Err(over_limit!(
                "offset {offset} is past the end of the fractal heap at {}",
                self.address
            ));
        }
        let mut child = match self.root() {
            Child::Direct(root) if offset < root.len => Child::Direct(root),
            Child::Indirect(root) if offset < self.header.rows_len(root.rows) => Child::Indirect(root),
            _ => Child::Indirect(IndirectBlock { offset: 0, rows, address: Address::NONE }),
        };
        loop {
            match child {
                Child::Direct(block) => return Ok(block),
                Child::Indirect(parent) => {
                    let bytes = parent.address.get().map(|_| self.fetch(parent)).transpose()?;
                    child =
                        self.child(parent, bytes.as_deref().map(|it| &**it), self.entry_of(parent, offset))?;
                }
            }
        }
    }

    /// Records where a direct block is, or that it is gone. Indirect blocks come and go as needed.
    pub(super) fn set_block(&mut self, block: DirectBlock) -> Result<()> {
        if self.header.root_rows == 0 && block.offset == 0 {
            self.header.root = block.address;
            if let Some(filtered) = &mut self.header.filtered {
                (filtered.root_len, filtered.root_mask) = (Length(block.stored_len), block.mask);
            }
            return self.set_span(if block.address.is_none() { 0 } else { block.len });
        }
        let root = self.root_reaching(block.offset)?;
        if self.set_below(root, block)?.is_none() {
            (self.header.root, self.header.root_rows) = (Address::NONE, 0);
            return self.set_span(0);
        }
        Ok(())
    }

    /// libhdf5 counts blocks that do not exist yet as free space.
    fn set_span(&mut self, span: u64) -> Result<()> {
        let old = std::mem::replace(&mut self.header.span.0, span);
        let change = self.capacity(span) as i64 - self.capacity(old.min(1 << 62)) as i64;
        adjust(&mut self.header.free_bytes, change);
        self.scope.sizes().check_length(span, "a heap")
    }

    /// The bytes for objects in a block, direct or not, that spans `span`.
    fn capacity(&self, span: u64) -> u64 {
        let header = &self.header;
        let direct = |len: u64| len.saturating_sub(self.direct_overhead() as u64);
        if span < header.rows_len(1) {
            return direct(span);
        }
        let mut rows: Vec<u64> = Vec::new();
        for row in 0..header.row_of(span) {
            let len = header.block_len(row);
            let each = if row < header.direct_rows() {
                direct(len)
            } else {
                rows[..header.row_of(len)].iter().sum()
            };
            rows.push(each * self.width() as u64);
        }
        rows.iter().sum()
    }

    /// An indirect block that holds `entries`, and nothing in its other entries.
    fn new_indirect(&self, offset: u64, rows: usize, entries: &[u8]) -> Result<IndirectBlock> {
        let mut block = Block::try_new(self.shape(rows), &self.prefix_fields(offset))?;
        for entry in 0..rows * self.width() {
            block.put_address(self.entry_start(entry), Address::NONE, self.scope.sizes());
        }
        block.put(self.prefix_len(), entries);
        Ok(IndirectBlock { offset, rows, address: self.scope.create(Kind::FractalHeapIndirect, block)? })
    }

    fn entry_bytes(&self, block: DirectBlock) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.address(block.address, self.scope.sizes());
        if self.chain.is_some() {
            let stored_len = if block.address.is_none() { 0 } else { block.stored_len };
            bytes.length(stored_len, self.scope.sizes()).u32(block.mask);
        }
        bytes
    }

    /// The root as an indirect block, replaced by a longer one if it ends before `offset`.
    fn root_reaching(&mut self, offset: u64) -> Result<IndirectBlock> {
        let needed = self.header.row_of(offset) + 1;
        let entries = match self.root() {
            Child::Indirect(root) if root.rows >= needed => return Ok(root),
            Child::Indirect(root) => {
                let old = self.fetch(root)?;
                self.scope.delete(Kind::FractalHeapIndirect, root.address, old.bytes.len())?;
                old.bytes[self.prefix_len()..old.bytes.len() - 4].to_vec()
            }
            Child::Direct(root) => self.entry_bytes(root),
        };
        let limit = self.header.max_root_rows();
        let fits = |rows: &usize| self.header.rows_len(*rows) <= self.scope.sizes().max_length();
        let rows = Some(needed.next_power_of_two().min(limit)).filter(fits).unwrap_or(needed);
        let root = self.new_indirect(0, rows, &entries)?;
        (self.header.root, self.header.root_rows) = (root.address, rows as u16);
        if let Some(filtered) = &mut self.header.filtered {
            (filtered.root_len, filtered.root_mask) = (Length(0), 0);
        }
        self.set_span(self.header.rows_len(rows)).map(|()| root)
    }

    /// Returns the address that `parent` has afterwards.
    fn set_below(&self, mut parent: IndirectBlock, block: DirectBlock) -> Result<Address> {
        let sizes = self.scope.sizes();
        if parent.address.is_none() {
            parent = self.new_indirect(parent.offset, parent.rows, &[])?;
        }
        let (entry, mut bytes) = (self.entry_of(parent, block.offset), self.modify(parent)?);
        match self.child(parent, Some(&bytes), entry)? {
            Child::Direct(_) => bytes.put(self.entry_start(entry), &self.entry_bytes(block)),
            Child::Indirect(child) => {
                bytes.put_address(self.entry_start(entry), self.set_below(child, block)?, sizes)
            }
        }
        if (0..parent.rows * self.width())
            .any(|entry| !bytes.address(self.entry_start(entry), sizes).is_none())
        {
            return Ok(parent.address);
        }
        drop(bytes);
        self.scope.delete(Kind::FractalHeapIndirect, parent.address, self.shape(parent.rows).len)?;
        Ok(Address::NONE)
    }

    /// Visits the direct blocks in order, and every block after its children.
    pub(super) fn walk_blocks(
        &self,
        direct: &mut dyn FnMut(DirectBlock) -> Result<()>,
        leave: &mut NodeVisitor,
    ) -> Result<()> {
        self.walk_child(self.root(), &mut Visited::default(), direct, leave)
    }

    /// Shows `admit` every block before its children, which are left out if it returns false. It must
    /// not admit an address twice.
    pub fn walk_admitted(&self, admit: &mut dyn FnMut(HeapBlock) -> bool) -> Result<()> {
        self.admit_child(self.root(), admit)
    }

    fn admit_child(&self, child: Child, admit: &mut dyn FnMut(HeapBlock) -> bool) -> Result<()> {
        match child {
            Child::Direct(block) if !block.address.is_none() => _ = admit(self.describe(block)),
            Child::Indirect(parent @ IndirectBlock { offset, rows, address }) if !address.is_none() => {
                let shape = self.shape(rows);
                if admit(HeapBlock { address, is_direct: false, shape, offset }) {
                    let bytes = self.fetch(parent)?;
                    for entry in 0..rows * self.width() {
                        self.admit_child(self.child(parent, Some(&bytes), entry)?, admit)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn walk_child(
        &self,
        child: Child,
        visited: &mut Visited,
        direct: &mut dyn FnMut(DirectBlock) -> Result<()>,
        leave: &mut NodeVisitor,
    ) -> Result<()> {
        match child {
            Child::Direct(block) if !block.address.is_none() => {
                direct(block)?;
                leave(Kind::FractalHeapDirect, block.address, block.stored_len as usize)
            }
            Child::Indirect(parent) if !parent.address.is_none() => {
                visited.enter(parent.address)?;
                let bytes = self.fetch(parent)?;
                for entry in 0..parent.rows * self.width() {
                    self.walk_child(self.child(parent, Some(&bytes), entry)?, visited, direct, leave)?;
                }
                leave(Kind::FractalHeapIndirect, parent.address, bytes.bytes.len())
            }
            _ => Ok(()),
        }
    }
}
