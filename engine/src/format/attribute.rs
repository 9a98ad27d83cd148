//! The attribute message, versions 1 to 3.

use super::{Bounds, Decoder, Encoder, Release};
use crate::Result;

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

    pub fn encode(&self, bounds: Bounds) -> Result<Vec<u8>> {
        let flags = u8::from(self.datatype.shared) | u8::from(self.dataspace.shared) << 1;
        let version = if self.utf8 || bounds.low >= Release::V18 { 3 } else { 1 + flags.min(1) };
        let parts = [(self.name, 1), (self.datatype.body, 0), (self.dataspace.body, 0)];
        let mut out =
            Vec::with_capacity(self.data.len() + parts.iter().map(|part| part.0.len() + 12).sum::<usize>());
        out.u8(version).u8(flags);
        for (part, nul) in parts {
            let len = u16::try_from(part.len() + nul);
            out.u16(
                len.map_err(|_| invalid!("an attribute's name and datatype cannot exceed 65,534 bytes"))?,
            );
        }
        out.extend((version == 3).then_some(u8::from(self.utf8)));
        for (part, nul) in parts {
            let len = (part.len() + nul).next_multiple_of(if version == 1 { 8 } else { 1 });
            out.bytes(part).zeros(len - part.len());
        }
        out.bytes(self.data);
        Ok(out)
    }
}
