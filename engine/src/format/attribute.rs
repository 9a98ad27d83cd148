//! The attribute message, versions 1 to 3. Specification: IV.A.2.m.

use super::{Bounds, Decoder, Release};
use crate::{Result, limits};

/// A datatype or dataspace inside an attribute message.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part<'a> {
    /// Whether `body` only says where the message is.
    pub shared: bool,
    pub body: &'a [u8],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct AttributeMessage<'a> {
    pub name: &'a [u8],
    pub utf8: bool,
    pub datatype: Part<'a>,
    pub dataspace: Part<'a>,
    /// The rest of the message: the elements, and perhaps padding.
    pub data: &'a [u8],
}

impl<'a> AttributeMessage<'a> {
    /// The name in a message, without decoding the rest.
    #[inline]
    pub fn name_in(body: &[u8]) -> Result<&[u8]> {
        let mut fields = Decoder::new(body);
        let (version, _, len) = (fields.version(1..=3)?, fields.u8()?, fields.u16()?);
        fields.take(if version == 3 { 5 } else { 4 })?;
        Decoder::new(fields.take(len.into())?).c_string()
    }

    /// A quick test, which is true of messages that have a sound name other than `name`.
    #[inline]
    pub fn cannot_be_named(body: &[u8], name: &[u8]) -> bool {
        let [version @ 1..=3, _, low, high, ref rest @ ..] = *body else { return false };
        let start = if version == 3 { 5 } else { 4 };
        match rest.get(start..start + usize::from(u16::from_le_bytes([low, high]))) {
            // Names of a series differ at their ends.
            Some(field @ [_, .., 0]) => {
                field.get(name.len()) != Some(&0) || name.iter().zip(field).rev().any(|(a, b)| a != b)
            }
            _ => false,
        }
    }

    pub fn has_shared_parts(body: &[u8]) -> bool {
        matches!(body, [2 | 3, flags, ..] if flags & 3 != 0)
    }

    #[inline]
    pub fn decode(body: &'a [u8]) -> Result<Self> {
        let mut fields = Decoder::new(body);
        let (version, flags) = (fields.version(1..=3)?, fields.u8()?);
        let flags = if version == 1 { 0 } else { flags };
        let lens = [fields.u16()?, fields.u16()?, fields.u16()?].map(usize::from);
        let utf8 = version == 3 && fields.u8()? == 1;
        let mut take = |len: usize| {
            fields.take(if version == 1 { len.next_multiple_of(8) } else { len }).map(|padded| &padded[..len])
        };
        let name = Decoder::new(take(lens[0])?).c_string()?;
        let datatype = Part { shared: flags & 1 != 0, body: take(lens[1])? };
        let dataspace = Part { shared: flags & 2 != 0, body: take(lens[2])? };
        Ok(Self { name, utf8, datatype, dataspace, data: fields.rest() })
    }

    /// The message, with `data` padded with zeros to `data_len` bytes.
    pub fn encode(&self, bounds: Bounds, data_len: u64) -> Result<Vec<u8>> {
        let flags = u8::from(self.datatype.shared) | u8::from(self.dataspace.shared) << 1;
        let version = if self.utf8 || bounds.low >= Release::V18 { 3 } else { 1 + flags.min(1) };
        let lens = [self.name.len() + 1, self.datatype.body.len(), self.dataspace.body.len()];
        if lens.iter().any(|&len| len > u16::MAX.into()) {
            return Err(invalid!("an attribute's name and datatype cannot exceed 65,534 bytes"));
        }
        let padded = lens.map(|len| if version == 1 { len.next_multiple_of(8) } else { len });
        let mut at = if version == 3 { 9 } else { 8 };
        let mut out = limits::zeros((at + padded.iter().sum::<usize>()) as u64 + data_len)?;
        out[..2].copy_from_slice(&[version, flags]);
        out[2..8].copy_from_slice(lens.map(|len| (len as u16).to_le_bytes()).as_flattened());
        out[8] = self.utf8.into();
        for (part, len) in [self.name, self.datatype.body, self.dataspace.body].into_iter().zip(padded) {
            out[at..at + part.len()].copy_from_slice(part);
            at += len;
        }
        out[at..at + self.data.len()].copy_from_slice(self.data);
        Ok(out)
    }
}
