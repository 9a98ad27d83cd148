//! Writing a commit over the last one, and finishing one that a crash interrupted in the same way.

use std::ops::Range;

use h5glass_vfd::{Cause, Flavor, Label};
use smallvec::SmallVec;

use super::device::Device;
use super::mark;
use super::order::Write;
use crate::Result;
use crate::format::trailer::Trailer;

pub(super) const REDO: Label = Label::new(Flavor::Default, None, Cause::Redo);

/// The images that the superblock has in turn.
pub(super) struct Superblocks<'a> {
    /// What the file holds now, if that is known.
    pub found: Option<&'a [u8]>,
    /// With the larger end of allocation, which both commits lie within, and with the mark if there is one.
    pub during: &'a [u8],
    pub after: &'a [u8],
    pub label: Label,
}

/// Changes the superblock of a file.
struct Bracket<'a> {
    device: &'a Device,
    current: SmallVec<[u8; 128]>,
    label: Label,
}

impl Bracket<'_> {
    /// Makes the file hold `image`, with `version` in place of its own.
    fn show(&mut self, image: &[u8], version: u8) -> Result<()> {
        let mut image = SmallVec::from_slice(image);
        image[mark::AT] = version;
        if image != self.current {
            self.device.write_through(0, &image, self.label)?;
        }
        self.current = image;
        Ok(())
    }
}

impl Device {
    /// Does `writes` in order, those in `marked` under the mark. With `syncs`, all of them are.
    pub(super) fn apply(
        &self,
        superblocks: Superblocks,
        writes: &[Write],
        marked: Option<Range<usize>>,
        syncs: bool,
    ) -> Result<()> {
        let Superblocks { found, during, after, label } = superblocks;
        let mut superblock =
            Bracket { device: self, current: SmallVec::from_slice(found.unwrap_or_default()), label };
        let (plain, with_mark) = (after[mark::AT], during[mark::AT]);
        let mut rest = writes;
        if let Some(marked) = marked {
            if marked.start > 0 {
                superblock.show(during, plain)?;
                self.write_all(&writes[..marked.start])?;
            }
            superblock.show(during, with_mark)?;
            self.barrier(syncs)?;
            self.write_all(&writes[marked.clone()])?;
            rest = &writes[marked.end..];
            if rest.is_empty() {
                // The mark comes early in the superblock, so a torn write of all of it would lift the mark too soon.
                superblock.show(after, with_mark)?;
                self.barrier(syncs)?;
            }
        }
        if !rest.is_empty() {
            superblock.show(during, plain)?;
            self.write_all(rest)?;
        }
        superblock.show(after, plain)?;
        self.barrier(syncs)
    }

    pub(super) fn write_all(&self, writes: &[Write]) -> Result<()> {
        self.write_all_through(writes.iter().map(|write| (write.address, write.bytes, write.label)))
    }

    /// Makes the redo record or the space note that ends at `end` count no more.
    pub(super) fn erase_trailer(&self, end: u64) -> Result<()> {
        self.write_through(end - Trailer::LEN as u64, &[0; Trailer::LEN], REDO)
    }

    /// The trailer with `signature` that ends at `end`, if there is one. It is read past the overlay.
    pub(super) fn trailer(&self, end: u64, signature: &[u8; 8]) -> Result<Option<Trailer>> {
        let Some(at) = end.checked_sub(Trailer::LEN as u64) else { return Ok(None) };
        let mut bytes = [0; Trailer::LEN];
        self.read_stored(at, &mut bytes, REDO)?;
        Ok(Trailer::decode(bytes, signature).filter(|trailer| trailer.start <= at))
    }
}
