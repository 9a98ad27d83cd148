//! Global heaps, which have no checksums.

use super::objects::Rescue;
use crate::format::{Address, Decoder};

impl Rescue<'_> {
    /// Ends each collection before its first object that is cut off or erased, so that reading that one fails.
    pub fn mend_global_heaps(&mut self) {
        for address in self.reader.orphans(b"GCOL") {
            self.mend_collection(address);
        }
    }

    fn mend_collection(&mut self, address: Address) -> Option<()> {
        let sizes = self.reader.sizes;
        let header_len = (8 + sizes.length()).next_multiple_of(8);
        let len_at =
            |bytes: &[u8], at: usize| Decoder::new(bytes.get(at + 8..at + header_len)?).length(sizes).ok();
        let head = self.reader.read(address, header_len as u64).filter(|head| head[4..8] == [1, 0, 0, 0])?;
        let len = len_at(&head, 0).filter(|&len| len <= self.origin.superblock.end.max(self.reader.len))?;
        let bytes = self.reader.read_at_most(address, len)?;
        let (mut at, mut suspect) = (header_len, None);
        let first_bad = loop {
            len.checked_sub((at + header_len) as u64)?;
            let Some(size) = len_at(&bytes, at) else { break at };
            match (
                bytes[at] | bytes[at + 1],
                usize::try_from(size).ok().and_then(|size| bytes[at + header_len..].get(..size)),
            ) {
                // The free space comes last, and has a length. Erasure may have begun in the object before.
                (0, _) if size == 0 => {
                    self.reader.lost::<()>(address.plus(at as u64));
                    break suspect.unwrap_or(at);
                }
                (0, _) => return None,
                (_, Some(object))
                    if !self.reader.is_erased(address.plus(at as u64), header_len as u64 + size) =>
                {
                    suspect = object.ends_with(&[0]).then_some(at);
                    at += header_len + object.len().next_multiple_of(8);
                }
                _ => break at,
            }
        };
        self.patches.put(address.0 + first_bad as u64, vec![0; header_len]);
        Some(())
    }
}
