//! References: what one points at, and the forms in which files store it. Specification: VIII.B and VIII.C.

use std::sync::Arc;

use super::selection::Region;
use super::{Address, Bounds, Decoder, Encoder};
use crate::Result;

const OBJECT: u8 = 2;
const REGION: u8 = 3;
const ATTRIBUTE: u8 = 4;
const EXTERNAL_FLAG: u8 = 1;

/// A reference that is set, in whichever form it was stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reference {
    /// The target's object header.
    pub address: Address,
    pub part: Part,
    /// The name of the target's file, if that is not the file that the reference belongs to.
    pub file: Option<Vec<u8>>,
    /// The path of the file that the reference was made in or read from. Stored anywhere else, a revised
    /// reference names that file.
    pub home: Option<Arc<[u8]>>,
}

/// What of its target a reference means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Object,
    /// `rank` is the dataset's, or 0 where the stored form does not say.
    Region {
        rank: u32,
        region: Region,
    },
    Attribute(Vec<u8>),
}

/// The two bytes that start a revised reference: its kind and its flags.
pub(crate) type Head = [u8; 2];

/// Whether the rest of a revised reference is in the element itself, and not in the global heap.
pub(crate) fn is_inline([kind, flags]: Head) -> bool {
    kind == OBJECT && flags & EXTERNAL_FLAG == 0
}

/// Refuses an address that a field of `width` bytes cannot hold.
pub(crate) fn check_fits(address: Address, width: usize) -> Result<()> {
    if width < 8 && !address.is_none() && address.0 >> (8 * width) != 0 {
        return Err(invalid!("a reference to {address} does not fit this file's {width}-byte addresses"));
    }
    Ok(())
}

impl Reference {
    /// About how many bytes it takes in memory.
    pub fn memory_len(&self) -> usize {
        let part = match &self.part {
            Part::Region {
                region: Region::Points { coords: list, .. } | Region::Blocks { corners: list, .. },
                ..
            } => size_of_val(&list[..]),
            Part::Attribute(name) => name.len(),
            _ => 0,
        };
        size_of::<Self>() + self.file.as_ref().map_or(0, |name| name.len()) + part
    }

    pub fn new(address: Address, part: Part) -> Self {
        Self { address, part, file: None, home: None }
    }

    /// Reads the heap object of an old region reference, in a file whose addresses are `width` bytes.
    pub fn decode_region(object: &[u8], width: usize) -> Result<Self> {
        let mut input = Decoder::new(object);
        let address = Address::from_field(input.uint(width)?, width);
        let region = Region::decode(&mut input)?;
        Ok(Self::new(address, Part::Region { rank: region.rank().unwrap_or(0) as u32, region }))
    }

    pub fn encode_region(&self, width: usize, bounds: Bounds) -> Result<Vec<u8>> {
        let (Part::Region { region, .. }, None) = (&self.part, &self.file) else {
            return Err(invalid!("an old region reference can only point at a region in its own file"));
        };
        check_fits(self.address, width)?;
        let mut object = Vec::new();
        region.encode(bounds, object.uint(self.address.0, width))?;
        Ok(object)
    }

    /// The address that an old object reference holds.
    pub fn plain_address(&self) -> Result<Address> {
        match (&self.part, &self.file) {
            (Part::Object, None) => Ok(self.address),
            _ => Err(invalid!("an old object reference can only point at a whole object in its own file")),
        }
    }

    /// Reads a revised reference. `body` may run on past its end.
    pub fn decode_revised([kind, flags]: Head, body: &[u8]) -> Result<Self> {
        let mut input = Decoder::new(body);
        let width = usize::from(input.u8()?);
        if !(1..=32).contains(&width) {
            return Err(corrupt!("a reference has an address of {width} bytes"));
        }
        let address = Address::from_field(input.uint(width)?, width);
        let file = if flags & EXTERNAL_FLAG == 0 { None } else { Some(decode_name(&mut input)?) };
        let part = match kind {
            OBJECT => Part::Object,
            REGION => {
                let (len, rank) = (input.u32()?, input.u32()?);
                Part::Region { rank, region: Region::decode(&mut Decoder::new(input.take(len as usize)?))? }
            }
            ATTRIBUTE => Part::Attribute(decode_name(&mut input)?),
            _ => return Err(corrupt!("reference type {kind} is unknown")),
        };
        Ok(Self { address, part, file, home: None })
    }

    /// The revised form, for the file at `home` whose addresses are `width` bytes.
    pub fn encode_revised(
        &self,
        home: Option<&[u8]>,
        width: usize,
        bounds: Bounds,
    ) -> Result<(Head, Vec<u8>)> {
        let moved_from = self.home.as_deref().filter(|&ours| home.is_some_and(|theirs| ours != theirs));
        let file = self.file.as_deref().or(moved_from);
        // Another file's addresses may be wider than this one's.
        let width = if file.is_some() { 8 } else { width };
        check_fits(self.address, width)?;
        let mut body = Vec::new();
        body.u8(width as u8).uint(self.address.0, width);
        if let Some(file) = file {
            encode_name(file, &mut body)?;
        }
        let kind = match &self.part {
            Part::Object => OBJECT,
            Part::Region { rank, region } => {
                let mut selection = Vec::new();
                region.encode(bounds, &mut selection)?;
                let len =
                    u32::try_from(selection.len()).map_err(|_| over_limit!("a region is over 4 GiB"))?;
                body.u32(len).u32(*rank).bytes(&selection);
                REGION
            }
            Part::Attribute(name) => {
                encode_name(name, &mut body)?;
                ATTRIBUTE
            }
        };
        Ok(([kind, if file.is_some() { EXTERNAL_FLAG } else { 0 }], body))
    }
}

fn decode_name(input: &mut Decoder) -> Result<Vec<u8>> {
    let len = input.u16()?;
    Ok(input.take(len.into())?.to_vec())
}

fn encode_name(name: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let len = u16::try_from(name.len()).map_err(|_| invalid!("a name in a reference is over 65535 bytes"))?;
    out.u16(len).bytes(name);
    Ok(())
}
