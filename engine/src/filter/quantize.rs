//! Filters 32022 and 32023, which round floats as they are written and leave nothing to undo.

use super::{Codec, Decoded, Encoded};
use crate::Result;

pub(super) struct Quantize {
    id: u16,
    name: &'static str,
}

pub(super) const BIT_GROOM: Quantize = Quantize { id: 32022, name: "BitGroom" };
pub(super) const GRANULAR_BIT_ROUND: Quantize = Quantize { id: 32023, name: "Granular BitRound" };

impl Codec for Quantize {
    fn id(&self) -> u16 {
        self.id
    }

    fn name(&self) -> &str {
        self.name
    }

    fn decode(&self, _: &[u32], input: &[u8], _: usize, _: &mut Vec<u8>) -> Result<Decoded> {
        Ok(Decoded::Input(input.len()))
    }

    fn encode(&self, _: &[u32], _: &[u8], _: &mut Vec<u8>) -> Result<Encoded> {
        Err(unsupported!("it can be read but not written"))
    }

    fn can_encode(&self) -> bool {
        false
    }

    fn max_encoded_len(&self, _: &[u32], len: usize) -> usize {
        len
    }
}
