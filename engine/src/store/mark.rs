//! The mark that keeps libhdf5 out of a file while a commit has it half changed.
//!
//! It is in the superblock's version, because every release of libhdf5 checks that on every driver. The write flag
//! of version 3 is ignored by drivers without locks, and `h5clear` would remove it.

/// Where the version is in a superblock.
pub(super) const AT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    /// The redo record ends the file.
    RecordAtEnd = 0x80,
    /// The file could not grow, so the record is in space that nothing uses.
    RecordInside = 0xc0,
}

impl Mark {
    pub fn of(version: u8) -> Option<Self> {
        [Self::RecordAtEnd, Self::RecordInside].into_iter().find(|&mark| version & !3 == mark as u8)
    }

    pub fn on(self, superblock: &[u8]) -> Vec<u8> {
        let mut marked = superblock.to_vec();
        marked[AT] |= self as u8;
        marked
    }
}
