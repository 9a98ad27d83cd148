//! The redo record, h5glass's own structure. `docs/crash-safety.md` gives its layout.

use super::{Decoder, Encoder, Seal, lookup3};
use crate::Result;

const MAGIC: [u8; 8] = *b"\x89H5GREDO";
const VERSION: u32 = 1;

/// A range of the file, and the images that it holds one after another during a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Patch {
    /// Counted from the superblock.
    pub address: u64,
    /// Of equal length. The last is the committed one; a lone image says nothing of what was there.
    pub images: Vec<Vec<u8>>,
}

impl Patch {
    pub fn committed(&self) -> &[u8] {
        self.images.last().map_or(&[], Vec::as_slice)
    }

    /// Whether a commit that stopped at any byte could have left `found` here.
    pub fn explains(&self, found: &[u8]) -> bool {
        self.images.len() == 1
            || found.iter().enumerate().all(|(at, byte)| self.images.iter().any(|image| image[at] == *byte))
    }
}

/// The last bytes of a file that holds a record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trailer {
    /// Where the record starts, counted from the superblock.
    pub start: u64,
    body_checksum: u32,
}

impl Trailer {
    pub const LEN: usize = 28;

    /// `None` if these bytes are not a whole trailer.
    pub fn decode(mut bytes: [u8; Self::LEN]) -> Result<Option<Self>> {
        if !bytes.starts_with(&MAGIC) || Seal::Last.verify(&mut bytes).is_err() {
            return Ok(None);
        }
        let mut fields = Decoder::new(&bytes[MAGIC.len()..]);
        match fields.u32()? {
            VERSION => Ok(Some(Self { start: fields.u64()?, body_checksum: fields.u32()? })),
            version => {
                Err(unsupported!("the file holds a redo record of version {version}, from a newer h5glass"))
            }
        }
    }

    /// `None` if the record was never written whole, in which case none of it was applied.
    pub fn decode_body(self, body: &[u8]) -> Result<Option<Vec<Patch>>> {
        if lookup3(body, 0) != self.body_checksum {
            return Ok(None);
        }
        let (mut fields, mut patches) = (Decoder::new(body), Vec::new());
        while !fields.rest().is_empty() {
            let (address, len, count) = (fields.u64()?, fields.u64()?, fields.u8()?);
            if !(1..=3).contains(&count) || address.checked_add(len).is_none() {
                return Err(corrupt!("a patch of {len} bytes at {address:#x} is impossible"));
            }
            let images = (0..count).map(|_| fields.take(len as usize).map(<[u8]>::to_vec));
            patches.push(Patch { address, images: images.collect::<Result<_>>()? });
        }
        Ok(Some(patches))
    }
}

/// Encodes a record. `place` is told its length, and says where it will start.
pub(crate) fn encode<'a>(
    patches: impl Iterator<Item = &'a Patch>,
    place: impl FnOnce(u64) -> u64,
) -> (u64, Vec<u8>) {
    let mut out = Vec::new();
    for patch in patches {
        out.u64(patch.address).u64(patch.committed().len() as u64).u8(patch.images.len() as u8);
        patch.images.iter().for_each(|image| out.extend_from_slice(image));
    }
    let (body_len, body_checksum) = (out.len(), lookup3(&out, 0));
    let start = place((body_len + Trailer::LEN) as u64);
    out.bytes(&MAGIC).u32(VERSION).u64(start).u32(body_checksum).zeros(4);
    Seal::Last.apply(&mut out[body_len..]);
    (start, out)
}
