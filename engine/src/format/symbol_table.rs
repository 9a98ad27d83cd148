//! The symbol table message, nodes and entries of groups in the original format.
//! Specification: IV.A.2.r, III.B and III.C.

use binrw::{BinRead, BinWrite};

use super::{Address, Decoder, Encoder, Seal, Sizes, Structure};
use crate::Result;

/// The symbol table message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BinRead, BinWrite)]
#[brw(import(sizes: Sizes))]
pub(crate) struct SymbolTable {
    #[brw(args(sizes))]
    pub tree: Address,
    #[brw(args(sizes))]
    pub heap: Address,
}

/// What an entry says besides its name and object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scratch {
    Empty,
    /// A copy of the group's message, which may be stale.
    Group(SymbolTable),
    /// The heap offset of a soft link's target.
    SoftLink(u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SymbolEntry {
    /// The heap offset of the name.
    pub name: u64,
    pub header: Address,
    pub scratch: Scratch,
}

impl SymbolEntry {
    pub fn len(sizes: Sizes) -> usize {
        sizes.length() + sizes.offset() + 24
    }

    pub fn decode(fields: &mut Decoder, sizes: Sizes) -> Result<Self> {
        let (name, header, kind) = (fields.length(sizes)?, fields.address(sizes)?, fields.u64()? as u32);
        let mut pad = Decoder::new(fields.take(16)?);
        let scratch = match kind {
            1 if sizes.offset <= 8 => {
                Scratch::Group(SymbolTable { tree: pad.address(sizes)?, heap: pad.address(sizes)? })
            }
            0 | 1 => Scratch::Empty,
            2 => Scratch::SoftLink(pad.u32()?),
            _ => return Err(corrupt!("a symbol table entry has the unknown cache type {kind}")),
        };
        Ok(Self { name, header, scratch })
    }

    pub fn encode(&self, sizes: Sizes, out: &mut Vec<u8>) {
        let end = out.len() + Self::len(sizes);
        out.length(self.name, sizes).address(self.header, sizes);
        match self.scratch {
            Scratch::Group(table) if sizes.offset <= 8 => {
                out.u64(1).address(table.tree, sizes).address(table.heap, sizes)
            }
            Scratch::SoftLink(target) => out.u64(2).u32(target),
            _ => out,
        }
        .resize(end, 0);
    }
}

/// A leaf of a group's B-tree: entries in name order.
#[derive(Clone, Debug)]
pub(crate) struct SymbolNode {
    pub capacity: usize,
    pub entries: Vec<SymbolEntry>,
}

impl Structure for SymbolNode {
    type Args = usize;

    fn first_len(capacity: usize, sizes: Sizes) -> u64 {
        (8 + capacity * SymbolEntry::len(sizes)) as u64
    }

    fn seal(_: &[u8], _: usize, _: Sizes) -> Seal {
        Seal::None
    }

    fn decode(image: Vec<u8>, capacity: usize, sizes: Sizes) -> Result<Self> {
        let mut fields = Decoder::new(&image);
        fields.signature(b"SNOD")?;
        fields.version(1..=1)?;
        fields.u8()?;
        let entries = (0..fields.u16()?).map(|_| SymbolEntry::decode(&mut fields, sizes));
        Ok(Self { capacity, entries: entries.collect::<Result<_>>()? })
    }

    fn image_len(&self, sizes: Sizes) -> usize {
        Self::first_len(self.capacity, sizes) as usize
    }

    fn encode(&self, sizes: Sizes, out: &mut Vec<u8>) -> Seal {
        out.bytes(b"SNOD\x01\0").u16(self.entries.len() as u16);
        self.entries.iter().for_each(|entry| entry.encode(sizes, out));
        Seal::None
    }
}
