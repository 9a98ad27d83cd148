//! The header and nodes of a version 2 B-tree. Specification: III.A.2.

use binrw::{BinRead, BinWrite};

use super::structure::fixed_structure;
use super::{Address, Decoder, Encoder, Length, Seal, Sizes, Structure, width_of};
use crate::Result;

/// Signature, version, record type and checksum.
const NODE_OVERHEAD: usize = 10;

/// What a tree's records describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BinRead, BinWrite)]
#[brw(repr = u8)]
pub(crate) enum RecordType {
    HugeById = 1,
    FilteredHugeById,
    HugeByAddress,
    FilteredHugeByAddress,
    LinkByName,
    LinkByOrder,
    SharedMessage,
    AttributeByName,
    AttributeByOrder,
    Chunk,
    FilteredChunk,
}

#[derive(Clone, Copy, Debug, BinRead, BinWrite)]
#[brw(magic = b"BTHD\0", import(sizes: Sizes))]
pub(crate) struct Header {
    pub record_type: RecordType,
    pub node_len: u32,
    #[br(assert(record_len > 0, "records have no size"))]
    pub record_len: u16,
    #[br(assert(depth < 64, "a depth of {depth} is impossible"))]
    pub depth: u16,
    pub split_percent: u8,
    pub merge_percent: u8,
    #[brw(args(sizes))]
    pub root: Address,
    pub root_count: u16,
    #[brw(args(sizes))]
    pub total: Length,
}

fixed_structure!(Header, Last, bytes: 22, addresses: 1, lengths: 1);

/// The layout of the nodes at one depth. Leaves are at depth 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Level {
    pub record_type: RecordType,
    pub node_len: usize,
    pub record_len: usize,
    pub depth: u16,
    pub capacity: usize,
    count_width: usize,
    total_width: usize,
}

impl Header {
    /// Each level's field widths follow from the most records that the level below can hold.
    #[inline]
    pub fn level(&self, depth: u16, sizes: Sizes) -> Level {
        let (node_len, record_len) = (self.node_len as usize, usize::from(self.record_len));
        let room = node_len.saturating_sub(NODE_OVERHEAD);
        let mut capacity = room / record_len;
        let count_width = width_of(capacity as u64);
        let (mut most_below, mut total_width) = (capacity as u64, 0);
        for level in 1..=depth {
            total_width = if level > 1 { width_of(most_below) } else { 0 };
            let pointer = sizes.offset() + count_width + total_width;
            capacity = room.saturating_sub(pointer) / (record_len + pointer);
            most_below = most_below.saturating_mul(capacity as u64 + 1).saturating_add(capacity as u64);
        }
        Level {
            record_type: self.record_type,
            node_len,
            record_len,
            depth,
            capacity,
            count_width,
            total_width,
        }
    }
}

/// A node as its parent describes it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointer {
    pub address: Address,
    /// Records in the node itself.
    pub count: usize,
    /// Records in the node and all below it.
    pub total: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub level: Level,
    /// The records, end to end.
    pub records: Vec<u8>,
    /// Empty in a leaf.
    pub children: Vec<Pointer>,
}

impl Level {
    fn signature(self) -> &'static [u8; 4] {
        if self.depth == 0 { b"BTLF" } else { b"BTIN" }
    }

    fn seal(self, count: usize, sizes: Sizes) -> Seal {
        let pointer = if self.depth == 0 { 0 } else { sizes.offset() + self.count_width + self.total_width };
        Seal::After(6 + count * self.record_len + (count + 1) * pointer)
    }
}

impl Node {
    #[inline]
    pub fn count(&self) -> usize {
        self.records.len() / self.level.record_len
    }

    #[inline]
    pub fn record(&self, index: usize) -> &[u8] {
        &self.records[index * self.level.record_len..][..self.level.record_len]
    }

    /// Replaces the records in `range` by `records`, and returns the old ones.
    pub fn splice(&mut self, range: std::ops::Range<usize>, records: &[u8]) -> Vec<u8> {
        let len = self.level.record_len;
        self.records.splice(range.start * len..range.end * len, records.iter().copied()).collect()
    }

    pub fn insert(&mut self, index: usize, record: &[u8]) {
        let (start, end) = (index * self.level.record_len, self.records.len());
        self.records.extend_from_slice(record);
        self.records.copy_within(start..end, start + record.len());
        self.records[start..start + record.len()].copy_from_slice(record);
    }

    /// Takes in the node that follows it, and the record between them.
    pub fn append(&mut self, separator: &[u8], next: Self) {
        self.records.extend(separator.iter().chain(&next.records));
        self.children.extend(next.children);
    }

    /// Keeps the records before `middle`, and returns that one and the rest.
    pub fn split_at(&mut self, middle: usize) -> (Vec<u8>, Self) {
        let records = self.records.split_off((middle + 1) * self.level.record_len);
        let children = self.children.split_off((middle + 1).min(self.children.len()));
        (self.splice(middle..middle + 1, &[]), Self { level: self.level, records, children })
    }

    pub fn pointer(&self, address: Address) -> Pointer {
        let count = self.count();
        let total = self.children.iter().fold(count as u64, |sum, child| sum.saturating_add(child.total));
        Pointer { address, count, total }
    }
}

impl Structure for Node {
    type Args = (Level, usize);

    fn first_len((level, _): Self::Args, _: Sizes) -> u64 {
        level.node_len as u64
    }

    fn seal(_: &[u8], (level, count): Self::Args, sizes: Sizes) -> Seal {
        level.seal(count.min(level.capacity), sizes)
    }

    fn decode(image: Vec<u8>, (level, count): Self::Args, sizes: Sizes) -> Result<Self> {
        let mut fields = Decoder::new(&image);
        fields.signature(level.signature())?;
        fields.version(0..=0)?;
        if fields.u8()? != level.record_type as u8 {
            return Err(corrupt!("the node belongs to another type of tree"));
        }
        if count > level.capacity {
            return Err(corrupt!("{count} records are more than the {} that fit", level.capacity));
        }
        let records = fields.take(count * level.record_len)?.to_vec();
        let mut children = Vec::new();
        for _ in 0..if level.depth == 0 { 0 } else { count + 1 } {
            let (address, count) = (fields.address(sizes)?, fields.uint(level.count_width)?);
            let total = if level.depth > 1 { fields.uint(level.total_width)? } else { count };
            children.push(Pointer { address, count: count as usize, total });
        }
        Ok(Self { level, records, children })
    }

    #[inline]
    fn fits(&self, (level, count): Self::Args) -> bool {
        self.level == level && Some(self.records.len()) == count.checked_mul(level.record_len)
    }

    fn image_len(&self, _: Sizes) -> usize {
        self.level.node_len
    }

    fn encode(&self, sizes: Sizes, out: &mut Vec<u8>) -> Seal {
        let level = self.level;
        out.bytes(level.signature()).u8(0).u8(level.record_type as u8).bytes(&self.records);
        for child in &self.children {
            out.address(child.address, sizes).uint(child.count as u64, level.count_width);
            out.uint(child.total, level.total_width);
        }
        level.seal(self.count(), sizes)
    }
}
