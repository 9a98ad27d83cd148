//! The redo record, h5glass's own structure. `docs/crash-safety.md` gives its layout.

use super::trailer::{Signature, Trailer};
use super::{Decoder, Encoder};
use crate::Result;

pub(crate) const SIGNATURE: Signature = *b"\x89H5GREDO";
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

/// `None` if the record was never written whole, in which case none of it was applied.
pub(crate) fn decode(body: &[u8], trailer: Trailer) -> Result<Option<Vec<Patch>>> {
    if trailer.version != VERSION {
        return Err(unsupported!("it is of version {}, from a newer h5glass", trailer.version));
    }
    if !trailer.ends(body) {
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

/// A record that is being made.
#[derive(Debug)]
pub(crate) struct Record(Vec<u8>);

impl Default for Record {
    /// With room for that of a usual append.
    fn default() -> Self {
        Self(Vec::with_capacity(1000))
    }
}

impl Record {
    /// Adds a [`Patch`].
    pub fn add(&mut self, address: u64, images: &[&[u8]]) {
        let capacity = self.0.capacity();
        self.0.reserve(17 + images.len() * images[0].len() + Trailer::LEN);
        if self.0.capacity() > capacity {
            h5glass_vfd::huge_pages::prefer(self.0.as_mut_ptr(), self.0.capacity());
        }
        self.0.u64(address).u64(images[0].len() as u64).u8(images.len() as u8);
        images.iter().for_each(|image| self.0.extend_from_slice(image));
    }

    pub fn len(&self) -> u64 {
        (self.0.len() + Trailer::LEN) as u64
    }

    /// Lends its bytes as they are to be written at `start`.
    pub fn placed_at<R>(&mut self, start: u64, write: impl FnOnce(&[u8]) -> R) -> R {
        let body_len = self.0.len();
        Trailer::append(&mut self.0, &SIGNATURE, VERSION, start);
        let written = write(&self.0);
        self.0.truncate(body_len);
        written
    }
}
