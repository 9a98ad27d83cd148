//! The shared message table, its indexes' records, and the message that points to it.
//! Specification: III.I and IV.A.2.p.

use binrw::{BinRead, BinWrite};

use super::message::MessageType;
use super::{Address, Decoder, Encoder, Seal, Sizes, Structure, emit, parse};
use crate::Result;

/// The shared message table message.
#[derive(Clone, Copy, Debug, BinRead, BinWrite)]
#[brw(magic = 0u8, import(sizes: Sizes))]
pub(crate) struct TableLocation {
    #[brw(args(sizes))]
    pub address: Address,
    #[br(assert((1..=8).contains(&count), "{count} shared message indexes are not allowed"))]
    pub count: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BinRead, BinWrite)]
#[brw(magic = 0u8, import(sizes: Sizes))]
pub(crate) struct SharedIndex {
    /// 0 for a list, 1 for a B-tree.
    pub form: u8,
    /// Bit `n` stands for message type `n`.
    pub types: u16,
    pub min_message_len: u32,
    pub max_list: u16,
    pub min_tree: u16,
    pub count: u16,
    #[brw(args(sizes))]
    pub records: Address,
    #[brw(args(sizes))]
    pub heap: Address,
}

impl SharedIndex {
    pub fn holds(&self, kind: MessageType) -> bool {
        let kind = if kind == MessageType::OLD_FILL { MessageType::FILL } else { kind };
        kind.0 < 16 && self.types >> kind.0 & 1 != 0
    }

    pub fn is_tree(&self) -> bool {
        self.form == 1
    }

    fn len(sizes: Sizes) -> usize {
        14 + 2 * sizes.offset()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct SharedTable(pub Vec<SharedIndex>);

impl Structure for SharedTable {
    type Args = u8;

    fn first_len(count: u8, sizes: Sizes) -> u64 {
        (8 + usize::from(count) * SharedIndex::len(sizes)) as u64
    }

    fn decode(image: Vec<u8>, count: u8, sizes: Sizes) -> Result<Self> {
        let mut fields = Decoder::new(&image);
        fields.signature(b"SMTB")?;
        (0..count)
            .map(|_| parse(fields.take(SharedIndex::len(sizes))?, (sizes,)))
            .collect::<Result<_>>()
            .map(Self)
    }

    fn image_len(&self, sizes: Sizes) -> usize {
        Self::first_len(self.0.len() as u8, sizes) as usize
    }

    fn encode(&self, sizes: Sizes, out: &mut Vec<u8>) -> Seal {
        emit(&self.0, (sizes,), out.bytes(b"SMTB"));
        Seal::Last
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BinRead, BinWrite)]
#[brw(import(sizes: Sizes))]
pub(crate) enum SharedRecord {
    #[brw(magic = 0u8)]
    InHeap { hash: u32, users: u32, id: [u8; 8] },
    /// A message with one user, in whose header it stays.
    #[brw(magic = 1u8)]
    InHeader {
        hash: u32,
        #[brw(pad_before = 1)]
        kind: u8,
        position: u16,
        #[brw(args(sizes))]
        header: Address,
    },
}

impl SharedRecord {
    pub fn len(sizes: Sizes) -> usize {
        5 + (4 + sizes.offset()).max(12)
    }

    pub fn hash(&self) -> u32 {
        let (Self::InHeap { hash, .. } | Self::InHeader { hash, .. }) = *self;
        hash
    }

    pub fn encode(&self, sizes: Sizes) -> Vec<u8> {
        let mut out = super::to_bytes(self, (sizes,));
        out.resize(Self::len(sizes), 0);
        out
    }
}

/// An index in list form.
#[derive(Clone, Debug)]
pub(crate) struct SharedList {
    pub capacity: u16,
    pub records: Vec<SharedRecord>,
}

impl SharedList {
    fn seal_after(count: usize, sizes: Sizes) -> Seal {
        Seal::After(4 + count * SharedRecord::len(sizes))
    }
}

impl Structure for SharedList {
    type Args = SharedIndex;

    fn first_len(index: SharedIndex, sizes: Sizes) -> u64 {
        (8 + usize::from(index.max_list) * SharedRecord::len(sizes)) as u64
    }

    fn seal(_: &[u8], index: SharedIndex, sizes: Sizes) -> Seal {
        Self::seal_after(index.count.into(), sizes)
    }

    fn decode(image: Vec<u8>, index: SharedIndex, sizes: Sizes) -> Result<Self> {
        let mut fields = Decoder::new(&image);
        fields.signature(b"SMLI")?;
        let records = (0..index.count).map(|_| parse(fields.take(SharedRecord::len(sizes))?, (sizes,)));
        Ok(Self { capacity: index.max_list, records: records.collect::<Result<_>>()? })
    }

    fn image_len(&self, sizes: Sizes) -> usize {
        8 + usize::from(self.capacity) * SharedRecord::len(sizes)
    }

    fn encode(&self, sizes: Sizes, out: &mut Vec<u8>) -> Seal {
        out.bytes(b"SMLI").extend(self.records.iter().flat_map(|record| record.encode(sizes)));
        Self::seal_after(self.records.len(), sizes)
    }
}
