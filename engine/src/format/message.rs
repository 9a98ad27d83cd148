//! A header message before decoding, and the messages too small for a file of their own. Specification: IV.A.2.

use std::ops::Deref;

use binrw::{BinRead, BinWrite};

use super::{Address, Decoder, Encoder, Length, Sizes};
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MessageType(pub u16);

impl MessageType {
    pub const NULL: Self = Self(0);
    pub const DATASPACE: Self = Self(1);
    pub const LINK_INFO: Self = Self(2);
    pub const DATATYPE: Self = Self(3);
    pub const OLD_FILL: Self = Self(4);
    pub const FILL: Self = Self(5);
    pub const LINK: Self = Self(6);
    pub const EXTERNAL_FILES: Self = Self(7);
    pub const LAYOUT: Self = Self(8);
    pub const GROUP_INFO: Self = Self(10);
    pub const PIPELINE: Self = Self(11);
    pub const ATTRIBUTE: Self = Self(12);
    pub const COMMENT: Self = Self(13);
    pub const OLD_MODIFIED: Self = Self(14);
    pub const SHARED_TABLE: Self = Self(15);
    pub const CONTINUATION: Self = Self(16);
    pub const SYMBOL_TABLE: Self = Self(17);
    pub const MODIFIED: Self = Self(18);
    pub const FAN_OUTS: Self = Self(19);
    pub const DRIVER_INFO: Self = Self(20);
    pub const ATTRIBUTE_INFO: Self = Self(21);
    pub const LINK_COUNT: Self = Self(22);
    pub const SPACE_INFO: Self = Self(23);
    pub const CACHE_IMAGE: Self = Self(24);

    /// Type 9 is the "bogus" message, with which libhdf5 tests its handling of unknown ones.
    #[inline]
    pub fn is_known(self) -> bool {
        self.0 <= Self::CACHE_IMAGE.0 && self.0 != 9
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct MessageFlags: u8 {
        const CONSTANT = 0x01;
        /// The body is a [`Shared`] that leads to the message.
        const SHARED = 0x02;
        const NEVER_SHARE = 0x04;
        const NEEDED_TO_WRITE = 0x08;
        const MARK_IF_UNKNOWN = 0x10;
        const WAS_UNKNOWN = 0x20;
        /// The message is here, and the shared message index counts it.
        const SHAREABLE = 0x40;
        const NEEDED_TO_READ = 0x80;
    }
}

/// Bytes that are mostly so few that they need no allocation.
pub(crate) type Body = smallvec::SmallVec<[u8; 88]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Message<Bytes = Vec<u8>> {
    pub kind: MessageType,
    pub flags: MessageFlags,
    /// An attribute's creation order, where the header tracks it.
    pub order: u16,
    pub body: Bytes,
}

pub(crate) type MessageRef<'a> = Message<&'a [u8]>;

impl<Bytes: Deref<Target = [u8]>> Message<Bytes> {
    #[inline]
    pub fn new(kind: MessageType, body: Bytes) -> Self {
        Self { kind, flags: MessageFlags::empty(), order: 0, body }
    }

    pub fn constant(kind: MessageType, body: Bytes) -> Self {
        Self { flags: MessageFlags::CONSTANT, ..Self::new(kind, body) }
    }

    pub fn is_shared(&self) -> bool {
        self.flags.contains(MessageFlags::SHARED)
    }

    /// The same message with other bytes.
    #[inline]
    pub fn with_body<Other>(&self, body: Other) -> Message<Other> {
        Message { kind: self.kind, flags: self.flags, order: self.order, body }
    }

    #[inline]
    pub fn view(&self) -> MessageRef<'_> {
        self.with_body(&self.body)
    }
}

impl MessageRef<'_> {
    pub fn to_owned(self) -> Message {
        self.with_body(self.body.to_vec())
    }
}

/// Where a shared message really is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shared {
    /// In the header of a committed object.
    Committed(Address),
    /// In the heap of a shared message index.
    Heap([u8; 8]),
}

impl Shared {
    pub fn decode(body: &[u8], sizes: Sizes) -> Result<Self> {
        let mut fields = Decoder::new(body);
        match (fields.version(1..=3)?, fields.u8()?) {
            (2 | 3, 1) => return Ok(Self::Heap(fields.u64()?.to_le_bytes())),
            (1, _) => _ = fields.take(6 + sizes.length())?,
            _ => {}
        }
        fields.address(sizes).map(Self::Committed)
    }

    pub fn encode(self, sizes: Sizes) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Committed(address) => out.u8(2).u8(2).address(address, sizes),
            Self::Heap(id) => out.u8(3).u8(1).bytes(&id),
        };
        out
    }
}

/// An address and a length: the continuation message, and the cache image message after its version.
#[derive(Clone, Copy, Debug, BinRead, BinWrite)]
#[brw(import(sizes: Sizes))]
pub(crate) struct Extent {
    #[brw(args(sizes))]
    pub address: Address,
    #[brw(args(sizes))]
    pub len: Length,
}

/// The link count message of a version 2 header.
#[derive(Clone, Copy, Debug, BinRead, BinWrite)]
#[brw(magic = 0u8)]
pub(crate) struct LinkCount(pub u32);

/// The modification time message, in Unix seconds.
#[derive(Clone, Copy, Debug, BinRead, BinWrite)]
#[brw(magic = 1u8)]
pub(crate) struct Modified(#[brw(pad_before = 3)] pub u32);

impl Modified {
    /// Reads the message's first form, the digits `YYYYMMDDhhmmss` in UTC.
    pub fn decode_old(body: &[u8]) -> Option<Self> {
        let field = |at: usize, len: usize| str::from_utf8(body.get(at..at + len)?).ok()?.parse::<i64>().ok();
        // Years that start in March end with the leap day.
        let months = field(0, 4)? * 12 + field(4, 2)? - 3;
        let (year, month) = (months / 12, months % 12);
        let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + field(6, 2)?;
        let seconds = ((days - 719_469) * 24 + field(8, 2)?) * 3600 + field(10, 2)? * 60 + field(12, 2)?;
        seconds.try_into().ok().map(Self)
    }
}

/// The driver info message, and the driver information block of superblocks 0 and 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DriverInfo {
    pub name: [u8; 8],
    pub settings: Vec<u8>,
}

impl DriverInfo {
    pub const BLOCK_HEADER_LEN: usize = 16;

    pub fn decode(body: &[u8]) -> Result<Self> {
        let mut fields = Decoder::new(body);
        fields.version(0..=0)?;
        let (name, len) = (fields.u64()?.to_le_bytes(), fields.u16()?);
        Ok(Self { name, settings: fields.take(len.into())?.to_vec() })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = vec![0];
        out.bytes(&self.name).u16(self.settings.len() as u16).bytes(&self.settings);
        out
    }

    /// The name and the settings' length.
    pub fn decode_block_header(header: &[u8]) -> Result<([u8; 8], u32)> {
        let mut fields = Decoder::new(header);
        fields.version(0..=0)?;
        fields.take(3)?;
        let len = fields.u32()?;
        Ok((fields.u64()?.to_le_bytes(), len))
    }

    pub fn encode_block(&self) -> Vec<u8> {
        let mut out = vec![0; 4];
        out.u32(self.settings.len() as u32).bytes(&self.name).bytes(&self.settings);
        out
    }
}
