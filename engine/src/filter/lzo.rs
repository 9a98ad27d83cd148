//! Filter 305: LZO1X, as PyTables writes it.

use super::buffer::grow;
use super::{Codec, Decoded, Encoded};
use crate::Result;

pub(super) struct Lzo;

/// Each byte of a match's length stands for at most 255.
const MAX_RATIO: usize = 256;

impl Codec for Lzo {
    fn id(&self) -> u16 {
        305
    }

    fn name(&self) -> &str {
        "lzo"
    }

    fn decode(&self, _: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        let room = grow(out, limit.min(input.len().saturating_mul(MAX_RATIO)))?;
        let len = lzo::decompress_into(input, room).map_err(|error| corrupt!("{error}"))?;
        out.truncate(len);
        Ok(Decoded::Output)
    }

    fn encode(&self, _: &[u32], _: &[u8], _: &mut Vec<u8>) -> Result<Encoded> {
        Err(unsupported!("it can be read but not written"))
    }

    fn can_encode(&self) -> bool {
        false
    }
}
