//! The metadata cache image: structures that libhdf5 saved in one block in place of their own addresses.
//! The specification has no section on it.

use super::{Address, Decoder, Seal, Sizes};
use crate::Result;

/// The address and bytes of each structure in the image.
pub(crate) fn decode(image: &mut [u8], sizes: Sizes) -> Result<Vec<(Address, &[u8])>> {
    Seal::Last.verify(image)?;
    let mut fields = Decoder::new(image);
    fields.signature(b"MDCI")?;
    fields.version(0..=0)?;
    fields.take(1 + sizes.length())?;
    let mut entries = Vec::new();
    for _ in 0..fields.u32()? {
        // The rest says how libhdf5's cache held the entry, which does not matter here.
        fields.take(8)?;
        let (parents, _) = (usize::from(fields.u16()?), fields.u32()?);
        let (address, len) = (fields.address(sizes)?, fields.length(sizes)?);
        fields.take(parents * sizes.offset())?;
        entries.push((address, fields.take(usize::try_from(len).unwrap_or(usize::MAX))?));
    }
    Ok(entries)
}
