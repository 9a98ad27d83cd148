//! The data layout message, versions 1 to 5. Specification: IV.A.2.i.

use super::array::Growth;
use super::dataspace::{Dims, MAX_RANK};
use super::{Address, Decoder, Encoder, HeapId, Sizes, width_of};
use crate::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Compact(Vec<u8>),
    /// Versions 1 and 2 store no length.
    Contiguous {
        address: Address,
        len: Option<u64>,
    },
    Chunked(Chunking),
    /// Where the mappings are.
    Virtual(HeapId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Chunking {
    /// 3, 4, or 5, in which indexes store a filtered chunk's size in a full length field.
    pub version: u8,
    pub dims: Dims,
    pub element_len: u64,
    /// Chunks that cross the dataset's edge skip the filters.
    pub raw_edges: bool,
    pub index: IndexKind,
    pub address: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IndexKind {
    BTree1,
    /// With the chunk's size and filter mask, if it is filtered.
    Single(Option<(u64, u32)>),
    Implicit,
    FixedArray {
        page_bits: u8,
    },
    ExtensibleArray(Growth),
    BTree2 {
        node_len: u32,
        split_percent: u8,
        merge_percent: u8,
    },
}

impl Layout {
    pub fn decode(body: &[u8], sizes: Sizes) -> Result<Self> {
        let mut fields = Decoder::new(body);
        let version = fields.version(1..=5)?;
        if version < 3 {
            return Self::decode_old(fields, sizes);
        }
        Ok(match (fields.u8()?, version) {
            (0, _) => {
                let len = fields.u16()?;
                Self::Compact(fields.take(len.into())?.to_vec())
            }
            (1, _) => Self::Contiguous { address: fields.address(sizes)?, len: Some(fields.length(sizes)?) },
            (2, 3) => {
                let (count, address) = (fields.u8()?, fields.address(sizes)?);
                Self::Chunked(Chunking { address, ..Chunking::decode_dims(&mut fields, count, 4)? })
            }
            (2, _) => Self::Chunked(Chunking::decode(fields, version, sizes)?),
            (3, 4..) => Self::Virtual(HeapId { collection: fields.address(sizes)?, index: fields.u32()? }),
            (class, _) => return Err(corrupt!("layout class {class} is unknown in version {version}")),
        })
    }

    fn decode_old(mut fields: Decoder, sizes: Sizes) -> Result<Self> {
        let (count, class, _) = (fields.u8()?, fields.u8()?, fields.take(5)?);
        let address = if class == 0 { Address::NONE } else { fields.address(sizes)? };
        match class {
            0 => {
                fields.take(4 * usize::from(count))?;
                let len = fields.u32()?;
                Ok(Self::Compact(fields.take(len as usize)?.to_vec()))
            }
            1 => Ok(Self::Contiguous { address, len: None }),
            2 => Ok(Self::Chunked(Chunking { address, ..Chunking::decode_dims(&mut fields, count, 4)? })),
            _ => Err(corrupt!("layout class {class} is unknown")),
        }
    }

    pub fn encode(&self, sizes: Sizes) -> Vec<u8> {
        let mut out = Vec::with_capacity(32);
        match self {
            Self::Compact(data) => out.u8(3).u8(0).u16(data.len() as u16).bytes(data),
            Self::Contiguous { address, len } => {
                out.u8(3).u8(1).address(*address, sizes).length(len.unwrap_or(0), sizes)
            }
            Self::Virtual(id) => out.u8(4).u8(3).address(id.collection, sizes).u32(id.index),
            Self::Chunked(chunking) => chunking.encode(sizes, &mut out),
        };
        out
    }
}

impl Chunking {
    /// The element's size is stored as one more dimension.
    fn decode_dims(fields: &mut Decoder, count: u8, width: u8) -> Result<Self> {
        if !(2..=MAX_RANK + 1).contains(&count.into()) || !(1..=8).contains(&width) {
            return Err(corrupt!("{count} chunk dimensions of {width} bytes each are impossible"));
        }
        let dims = (1..count).map(|_| fields.uint(width.into())).collect::<Result<Dims>>()?;
        let element_len = fields.uint(width.into())?;
        if dims.contains(&0) {
            return Err(corrupt!("chunks of shape {dims:?} are empty"));
        }
        Ok(Self {
            version: 3,
            dims,
            element_len,
            raw_edges: false,
            index: IndexKind::BTree1,
            address: Address::NONE,
        })
    }

    fn decode(mut fields: Decoder, version: u8, sizes: Sizes) -> Result<Self> {
        let (flags, count, width) = (fields.u8()?, fields.u8()?, fields.u8()?);
        let shape = Self::decode_dims(&mut fields, count, width)?;
        let index = match fields.u8()? {
            1 if flags & 2 != 0 => IndexKind::Single(Some((fields.length(sizes)?, fields.u32()?))),
            1 => IndexKind::Single(None),
            2 => IndexKind::Implicit,
            3 => IndexKind::FixedArray { page_bits: fields.u8()? },
            4 => IndexKind::ExtensibleArray(Growth {
                count_bits: fields.u8()?,
                inline_elements: fields.u8()?,
                min_pointers: fields.u8()?,
                min_elements: fields.u8()?,
                page_bits: fields.u8()?,
            }),
            5 => IndexKind::BTree2 {
                node_len: fields.u32()?,
                split_percent: fields.u8()?,
                merge_percent: fields.u8()?,
            },
            other => return Err(corrupt!("chunk index type {other} is unknown")),
        };
        Ok(Self { version, raw_edges: flags & 1 != 0, index, address: fields.address(sizes)?, ..shape })
    }

    fn encode<'a>(&self, sizes: Sizes, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
        let dims = || self.dims.iter().copied().chain([self.element_len]);
        let count = self.dims.len() as u8 + 1;
        out.u8(self.version).u8(2);
        if self.index == IndexKind::BTree1 {
            return dims().fold(out.u8(count).address(self.address, sizes), |out, dim| out.uint(dim, 4));
        }
        let flags =
            u8::from(self.raw_edges) | u8::from(matches!(self.index, IndexKind::Single(Some(_)))) << 1;
        let width = dims().map(width_of).max().unwrap_or(1);
        let out = dims().fold(out.u8(flags).u8(count).u8(width as u8), |out, dim| out.uint(dim, width));
        match self.index {
            IndexKind::Single(Some((len, mask))) => out.u8(1).length(len, sizes).u32(mask),
            IndexKind::Single(None) => out.u8(1),
            IndexKind::Implicit | IndexKind::BTree1 => out.u8(2),
            IndexKind::FixedArray { page_bits } => out.u8(3).u8(page_bits),
            IndexKind::ExtensibleArray(growth) => out
                .bytes(&[4, growth.count_bits, growth.inline_elements])
                .bytes(&[growth.min_pointers, growth.min_elements, growth.page_bits]),
            IndexKind::BTree2 { node_len, split_percent, merge_percent } => {
                out.u8(5).u32(node_len).u8(split_percent).u8(merge_percent)
            }
        }
        .address(self.address, sizes)
    }
}
