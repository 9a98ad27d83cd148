//! The fill value messages. Specification: IV.A.2.e and f.

use super::{Bounds, Decoder, Release};
use crate::Result;

/// When a dataset's elements get space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Allocate {
    AtCreation = 1,
    AtFirstWrite = 2,
    ByChunk = 3,
}

/// Whether new space gets the fill value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WriteFill {
    Always = 0,
    Never = 1,
    IfSet = 2,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FillValue {
    Undefined,
    Zero,
    /// One element as the file stores it.
    Set(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fill {
    pub allocate: Allocate,
    pub write: WriteFill,
    pub value: FillValue,
}

impl Fill {
    pub fn decode(body: &[u8]) -> Result<Self> {
        let mut fields = Decoder::new(body);
        let (allocate, write, defined, stored) = if fields.version(1..=3)? < 3 {
            let (allocate, write, defined) = (fields.u8()?, fields.u8()?, fields.u8()? != 0);
            (allocate, write, defined, defined)
        } else {
            let flags = fields.u8()?;
            (flags & 3, flags >> 2 & 3, flags & 0x10 == 0, flags & 0x30 == 0x20)
        };
        let allocate = match allocate {
            1 => Allocate::AtCreation,
            0 | 2 => Allocate::AtFirstWrite,
            3 => Allocate::ByChunk,
            _ => return Err(corrupt!("allocation time {allocate} is unknown")),
        };
        let write = match write {
            0 => WriteFill::Always,
            1 => WriteFill::Never,
            2 => WriteFill::IfSet,
            _ => return Err(corrupt!("fill time {write} is unknown")),
        };
        let value = match (defined, stored) {
            (_, true) => FillValue::decode_old(fields.rest())?,
            (true, _) => FillValue::Zero,
            _ => FillValue::Undefined,
        };
        Ok(Self { allocate, write, value })
    }

    pub fn encode(&self, bounds: Bounds) -> Vec<u8> {
        let (allocate, write) = (self.allocate as u8, self.write as u8);
        let (mut out, stored) = match (&self.value, bounds.low >= Release::V18) {
            (FillValue::Undefined, false) => (vec![2, allocate, write, 0], false),
            (_, false) => (vec![2, allocate, write, 1], true),
            (FillValue::Undefined, true) => (vec![3, allocate | write << 2 | 0x10], false),
            (FillValue::Zero, true) => (vec![3, allocate | write << 2], false),
            (FillValue::Set(_), true) => (vec![3, allocate | write << 2 | 0x20], true),
        };
        if stored {
            out.extend(self.value.encode_old());
        }
        out
    }
}

impl FillValue {
    /// Reads the old message, which is also the end of the new one.
    pub fn decode_old(body: &[u8]) -> Result<Self> {
        let mut fields = Decoder::new(body);
        Ok(match fields.u32()? as i32 {
            ..0 => Self::Undefined,
            0 => Self::Zero,
            len => Self::Set(fields.take(len as usize)?.to_vec()),
        })
    }

    pub fn encode_old(&self) -> Vec<u8> {
        let element = if let Self::Set(element) = self { &element[..] } else { &[] };
        [&(element.len() as u32).to_le_bytes(), element].concat()
    }
}
