//! Damage that a reader does not notice at once: aimed at a file's structures, with the checksums repaired.

mod field;
mod retarget;
mod splice;
mod target;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Range;

use h5glass::Result;
use h5glass::inspect::{self, Kind, Map};

use crate::checksums::{self, Repairable};
use crate::random::Random;

/// How often to try again when a change leaves the file as it was.
const ATTEMPTS: usize = 16;

/// What a [`Change`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// Gives a field another value: a near one, an extreme one, or that of another field.
    Field,
    /// Makes an address lead elsewhere: to a like structure, to its own, or to the end of the file.
    Retarget,
    /// Overwrites a structure, a message or some records with others.
    Splice,
}

/// One change that [`mutate`] made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// What was done.
    pub operation: Operation,
    /// To what.
    pub kind: Kind,
    /// The bytes that were written, not counting checksums.
    pub range: Range<usize>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let done = match self.operation {
            Operation::Field => "changed a field",
            Operation::Retarget => "retargeted an address",
            Operation::Splice => "spliced other bytes",
        };
        write!(f, "{done} at {:#x}..{:#x} in the {}", self.range.start, self.range.end, self.kind)
    }
}

/// Makes one to four changes to the structures of a file, repairs its checksums, and says what it did.
///
/// The result depends on the bytes and the seed alone. It has the same length, and differs from the input.
/// `file` may be damaged already. Fails, and leaves it alone, if it has no HDF5 signature.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("new.h5");
/// # h5glass::File::create(&path)?.close()?;
/// let original = std::fs::read(&path)?;
/// for seed in 0..100 {
///     let mut mutant = original.clone();
///     let changes = h5glass_fuzz::mutate(&mut mutant, seed)?;
///     assert_ne!(mutant, original, "{}", changes[0]);
/// }
/// # Ok::<(), h5glass::Error>(())
/// ```
pub fn mutate(file: &mut [u8], seed: u64) -> Result<Vec<Change>> {
    let (map, original) = (inspect::map_bytes(file)?, file.to_vec());
    let mut mutator = Mutator { file, map: &map, random: Random::new(seed) };
    for _ in 0..ATTEMPTS {
        let count = mutator.random.pick(&[1, 1, 1, 1, 1, 2, 2, 4]);
        let changes = Vec::from_iter((0..count).filter_map(|_| mutator.change()));
        if !changes.is_empty() && mutator.repair(&changes).is_ok() && *mutator.file != *original {
            return Ok(changes);
        }
        mutator.file.copy_from_slice(&original);
    }
    // The file is little more than a signature.
    let at = (map.base() as usize + 8).min(file.len() - 1);
    file[at] ^= 1;
    Ok(vec![Change { operation: Operation::Field, kind: Kind::Superblock, range: at..at + 1 }])
}

/// A file, and its map from before any change.
struct Mutator<'a> {
    file: &'a mut [u8],
    map: &'a Map,
    random: Random,
}

impl Mutator<'_> {
    fn change(&mut self) -> Option<Change> {
        let target = self.target()?;
        let (operation, range) = match self.random.below(10) {
            0..2 => (Operation::Retarget, self.retarget(&target)),
            2 => (Operation::Splice, self.splice(&target)),
            _ => (Operation::Field, None),
        };
        // Not every structure has an address, or anything to be spliced with.
        let (operation, range) = match range {
            Some(range) => (operation, range),
            None => (Operation::Field, self.change_field(&target)?),
        };
        Some(Change { operation, kind: target.kind, range })
    }

    fn repair(&mut self, changes: &[Change]) -> Result<()> {
        let (_, after) = checksums::fix(self.file)?;
        // What we can no longer make sense of, another reader still might. It is sealed as it was before.
        for checksum in self.map.checksums() {
            let span = checksum.span();
            let is_changed = changes
                .iter()
                .any(|it| (it.range.start as u64) < span.end && span.start < it.range.end as u64);
            if is_changed && after.checksums().all(|it| it.span().start != span.start) {
                self.file.repair(checksum)?;
            }
        }
        Ok(())
    }

    /// The little-endian value of a field of at most 8 bytes.
    fn get(&self, field: Range<usize>) -> u64 {
        self.file[field].iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    /// Stores the low bytes of `value`.
    fn set(&mut self, field: Range<usize>, value: u64) -> Range<usize> {
        self.file[field.clone()].copy_from_slice(&value.to_le_bytes()[..field.len()]);
        field
    }
}
