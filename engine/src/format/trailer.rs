//! The trailer that ends each of h5glass's own structures, which are found from their last byte.
//! `docs/crash-safety.md` gives its layout.

use super::{Decoder, Encoder, Seal, lookup3};
use crate::Result;

pub(crate) type Signature = [u8; 8];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Trailer {
    pub version: u32,
    /// Where the body starts, counted from the superblock. A copy of the structure elsewhere so counts for nothing.
    pub start: u64,
    body_checksum: u32,
}

impl Trailer {
    pub const LEN: usize = 28;

    /// `None` unless these bytes are a whole trailer with `signature`.
    pub fn decode(mut bytes: [u8; Self::LEN], signature: &Signature) -> Option<Self> {
        if !bytes.starts_with(signature) || Seal::Last.verify(&mut bytes).is_err() {
            return None;
        }
        let read = |mut fields: Decoder| -> Result<Self> {
            Ok(Self { version: fields.u32()?, start: fields.u64()?, body_checksum: fields.u32()? })
        };
        read(Decoder::new(&bytes[signature.len()..])).ok()
    }

    pub fn ends(&self, body: &[u8]) -> bool {
        lookup3(body, 0) == self.body_checksum
    }

    /// Completes `body`, which is to be written at `start`.
    pub fn append(body: &mut Vec<u8>, signature: &Signature, version: u32, start: u64) {
        let (len, checksum) = (body.len(), lookup3(body, 0));
        body.bytes(signature).u32(version).u64(start).u32(checksum).zeros(4);
        Seal::Last.apply(&mut body[len..]);
    }
}
