//! The superblock, versions 0 to 3. Specification: II.A.

use super::symbol_table::{Scratch, SymbolEntry};
use super::{Address, Decoder, Encoder, Seal, Sizes, Structure};
use crate::Result;

pub(crate) const SIGNATURE: [u8; 8] = *b"\x89HDF\r\n\x1a\n";

bitflags::bitflags! {
    /// Who has the file open. Only version 3 gives these meaning.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Status: u32 {
        const WRITE = 1;
        const SWMR_WRITE = 4;
    }
}

/// Half the capacity of each kind of version 1 B-tree node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, binrw::BinRead, binrw::BinWrite)]
#[brw(magic = 0u8)]
pub(crate) struct FanOuts {
    pub chunk: u16,
    pub group: u16,
    pub symbol_leaf: u16,
}

impl Default for FanOuts {
    fn default() -> Self {
        Self { chunk: 32, group: 16, symbol_leaf: 4 }
    }
}

impl FanOuts {
    pub fn validate(self) -> Result<Self> {
        if [self.chunk, self.group, self.symbol_leaf].contains(&0) {
            return Err(corrupt!("a B-tree fan-out is 0"));
        }
        Ok(self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Superblock {
    pub version: u8,
    pub sizes: Sizes,
    pub status: Status,
    /// Versions 2 and 3 keep these in the extension.
    pub fan_outs: FanOuts,
    /// Where the writer had the superblock, which is the size of its user block.
    pub base: u64,
    pub extension: Address,
    /// The end of allocation, counted from the superblock.
    pub end: u64,
    pub driver_info: Address,
    pub root: Address,
    pub root_scratch: Scratch,
}

impl Superblock {
    fn len(version: u8, sizes: Sizes) -> usize {
        let addresses = 4 * sizes.offset();
        match version {
            0 | 1 => 24 + 4 * usize::from(version) + addresses + SymbolEntry::len(sizes),
            _ => 16 + addresses,
        }
    }

    fn version_and_sizes(image: &[u8]) -> Result<(u8, Sizes)> {
        let mut fields = Decoder::new(image);
        if fields.take(8)? != SIGNATURE {
            return Err(corrupt!("the HDF5 signature is missing"));
        }
        let version = fields.version(0..=3)?;
        fields.take(if version < 2 { 4 } else { 0 })?;
        let sizes = Sizes { offset: fields.u8()?, length: fields.u8()? };
        match [sizes.offset, sizes.length].into_iter().find(|width| ![2, 4, 8, 16, 32].contains(width)) {
            Some(width) => Err(corrupt!("offsets or lengths of {width} bytes are not allowed")),
            None => Ok((version, sizes)),
        }
    }
}

impl Structure for Superblock {
    type Args = ();
    const GUESSES_LEN: bool = true;

    fn first_len((): (), _: Sizes) -> u64 {
        100
    }

    fn full_len(first: &[u8], (): (), _: Sizes) -> Result<u64> {
        Self::version_and_sizes(first).map(|(version, sizes)| Self::len(version, sizes) as u64)
    }

    fn seal(image: &[u8], (): (), _: Sizes) -> Seal {
        if image[8] < 2 { Seal::None } else { Seal::Last }
    }

    fn decode(image: Vec<u8>, (): (), _: Sizes) -> Result<Self> {
        let (version, sizes) = Self::version_and_sizes(&image)?;
        let mut fields = Decoder::new(&image[if version < 2 { 16 } else { 11 }..]);
        let mut fan_outs = FanOuts::default();
        if version < 2 {
            (fan_outs.symbol_leaf, fan_outs.group) = (fields.u16()?, fields.u16()?);
        }
        let status = Status::from_bits_retain(fields.uint(if version < 2 { 4 } else { 1 })? as u32);
        if version == 1 {
            fan_outs.chunk = fields.u32()? as u16;
        }
        let (base, extension) = (fields.address(sizes)?.0, fields.address(sizes)?);
        let end = fields.address(sizes)?.0.checked_sub(base);
        let end = end.ok_or_else(|| corrupt!("the file ends before its base address"))?;
        let (driver_info, root, root_scratch) = if version < 2 {
            let (driver_info, entry) = (fields.address(sizes)?, SymbolEntry::decode(&mut fields, sizes)?);
            (driver_info, entry.header, entry.scratch)
        } else {
            (Address::NONE, fields.address(sizes)?, Scratch::Empty)
        };
        let fan_outs = fan_outs.validate()?;
        Ok(Self { version, sizes, status, fan_outs, base, extension, end, driver_info, root, root_scratch })
    }

    fn image_len(&self, _: Sizes) -> usize {
        Self::len(self.version, self.sizes)
    }

    fn encode(&self, _: Sizes, out: &mut Vec<u8>) -> Seal {
        let sizes = self.sizes;
        out.bytes(&SIGNATURE).u8(self.version);
        if self.version < 2 {
            out.zeros(4).u8(sizes.offset).u8(sizes.length).u8(0);
            out.u16(self.fan_outs.symbol_leaf).u16(self.fan_outs.group).u32(self.status.bits());
        } else {
            out.u8(sizes.offset).u8(sizes.length).u8(self.status.bits() as u8);
        }
        if self.version == 1 {
            out.u32(self.fan_outs.chunk.into());
        }
        out.address(Address(self.base), sizes).address(self.extension, sizes);
        out.address(Address(self.base + self.end), sizes);
        if self.version >= 2 {
            out.address(self.root, sizes);
            return Seal::Last;
        }
        out.address(self.driver_info, sizes);
        SymbolEntry { name: 0, header: self.root, scratch: self.root_scratch }.encode(sizes, out);
        Seal::None
    }
}
