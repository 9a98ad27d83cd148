//! A listing of a cache's entries.

use std::fmt;

use crate::Key;

/// The state of one entry.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryInfo {
    /// Its address, kind and tag.
    pub key: Key,
    /// Its size in bytes.
    pub size: usize,
    /// Whether a guard holds it.
    pub protected: bool,
    /// Whether it has a pin.
    pub pinned: bool,
    /// Whether it has unwritten changes.
    pub dirty: bool,
    /// Whether its image is prepared.
    pub serialized: bool,
    /// Whether a flush writes it after the others.
    pub flush_last: bool,
    /// The addresses of the entries that are written before it, rising.
    pub children: Vec<u64>,
}

/// The contents of a cache. It displays as a table like that of libhdf5's `H5C_dump_cache`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dump {
    /// The entries, by rising address.
    pub entries: Vec<EntryInfo>,
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entry |{:^20}|{:^20}|{:^7}|{:^6}|{:^37}|", "Address", "Tag", "Size", "Ring", "Type")?;
        writeln!(f, " Prot/Pin/Dirty\n{}", "-".repeat(112))?;
        for (row, entry) in self.entries.iter().enumerate() {
            let Key { address, kind, tag } = entry.key;
            write!(f, "{row:5}   0x{address:16x} ")?;
            match tag {
                Some(tag) => write!(f, "  0x{tag:16x} ")?,
                None => write!(f, "    {:>16} ", "N/A")?,
            }
            // libhdf5's first and last rings are the two stages of our flush.
            let ring = if entry.flush_last { 5 } else { 1 };
            write!(f, "  {:5}     {ring}    {:2} {:<32} ", entry.size, kind.id(), kind.name())?;
            let [protected, pinned, dirty] = [entry.protected, entry.pinned, entry.dirty].map(u8::from);
            writeln!(f, " {protected} {pinned} {dirty}")?;
        }
        Ok(())
    }
}
