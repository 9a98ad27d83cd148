//! Reading structures that may be anything, and keeping account of the bytes that they take.

use std::ops::Range;

use super::scan::Marks;
use crate::format::{Address, Sizes, Structure};
use crate::inspect::taken::Taken;
use crate::store::Store;

/// Storage loses whole sectors.
const SECTOR: u64 = 512;
/// So many like bytes beside an erased structure are no longer taken for the high bytes of small numbers.
const TELLING_LEN: u64 = 32;
/// How often the file may be read in all. Only pointers that a hostile file repeats use this up.
const MOST_PASSES: u64 = 64;

pub(super) struct Reader<'a> {
    pub store: &'a Store,
    pub sizes: Sizes,
    /// How many bytes there are from the superblock on.
    pub len: u64,
    /// The bytes of the structures that have been accepted.
    pub metadata: Taken,
    /// The bytes of the values that the root leads to, once that is known.
    pub values: Taken,
    /// What the scan has found, once it has run.
    pub marks: Option<Marks>,
    /// How many structures have been accepted.
    pub accepted: u64,
    /// Runs of one byte where a structure should be.
    erased: Taken,
    spent: u64,
    progress: &'a mut dyn FnMut(u64, u64),
}

impl<'a> Reader<'a> {
    pub fn new(store: &'a Store, progress: &'a mut dyn FnMut(u64, u64)) -> Self {
        let (metadata, values, erased, marks) = Default::default();
        let (sizes, len) = (store.sizes(), store.end());
        Self { store, sizes, len, metadata, values, marks, accepted: 0, erased, spent: 0, progress }
    }

    pub fn has_found_erased_bytes(&self) -> bool {
        self.erased.meets(&(0..self.len))
    }

    /// Keeps only what is known of erased bytes.
    pub fn start_again(self) -> Self {
        Self { erased: self.erased, ..Self::new(self.store, self.progress) }
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent / MOST_PASSES > self.len + (16 << 20)
    }

    /// `None` if any of the bytes is past the end, or on a part of the storage that fails.
    pub fn read(&mut self, address: Address, len: u64) -> Option<Vec<u8>> {
        address.0.checked_add(len).filter(|&end| end <= self.len && !self.is_exhausted())?;
        self.spent += len.max(64);
        (self.progress)(self.spent.min(self.len), self.len);
        self.store.read_uncached(address, len).ok()
    }

    pub fn read_at_most(&mut self, address: Address, len: u64) -> Option<Vec<u8>> {
        self.read(address, len.min(self.len.checked_sub(address.0)?))
    }

    /// The bytes of a structure whose checksum, if it has one, is right.
    pub fn image<T: Structure>(&mut self, address: Address, args: T::Args) -> Option<Vec<u8>> {
        let first_len = T::first_len(args, self.sizes);
        let mut image = if T::GUESSES_LEN {
            self.read_at_most(address, first_len)
        } else {
            self.read(address, first_len)
        }?;
        match T::full_len(&image, args, self.sizes).ok()? {
            len if len > image.len() as u64 => image = self.read(address, len)?,
            len => image.truncate(len as usize),
        }
        T::seal(&image, args, self.sizes).verify(&mut image).ok().map(|()| image)
    }

    /// A sound structure and its length.
    pub fn peek<T: Structure>(&mut self, address: Address, args: T::Args) -> Option<(T, u64)> {
        let image = self.image::<T>(address, args)?;
        let len = image.len() as u64;
        Some((T::decode(image, args, self.sizes).ok()?, len))
    }

    /// Like `peek`, for a structure without a checksum. Where the file ends inside it, the rest is zeros.
    pub fn peek_padded<T: Structure>(&mut self, address: Address, args: T::Args) -> Option<(T, u64)> {
        let len = T::first_len(args, self.sizes);
        let mut image = self.read_at_most(address, len)?;
        self.spent += len - image.len() as u64;
        image.resize(len as usize, 0);
        Some((T::decode(image, args, self.sizes).ok()?, len))
    }

    /// A sound structure that a pointer leads to, and that shares no byte with any other.
    pub fn load<T: Structure>(&mut self, address: Address, args: T::Args) -> Option<T> {
        let Some((structure, len)) = self.peek::<T>(address, args) else { return self.lost(address) };
        self.claim(address, len).then_some(structure)
    }

    pub fn is_claimed(&self, address: Address) -> bool {
        self.metadata.meets(&(address.0..address.plus(1).0))
    }

    /// False if something else has any of the bytes. That also ends a cycle.
    pub fn claim(&mut self, address: Address, len: u64) -> bool {
        let range = address.0..address.plus(len).0;
        let is_free = !self.metadata.meets(&range) && !self.values.meets(&range);
        if is_free {
            self.metadata.add(range);
            self.accepted += 1;
        }
        is_free
    }

    /// Notes that there should be a structure at `address`. What erased it may have taken its neighbours too.
    pub fn lost<T>(&mut self, address: Address) -> Option<T> {
        for at in [address.0, address.0.saturating_add(1).checked_next_multiple_of(SECTOR)?] {
            if self.erased.meets(&(at..at + 1)) {
                break;
            }
            let first = self.read(Address(at), 8)?;
            if first.iter().all(|&byte| byte == first[0]) {
                let run = self.end_of_run(at, first[0], false)..self.end_of_run(at, first[0], true);
                self.erased.add(run);
                break;
            }
        }
        None
    }

    fn end_of_run(&mut self, mut at: u64, byte: u8, is_forwards: bool) -> u64 {
        loop {
            let len = (if is_forwards { self.len - at } else { at }).min(8 * SECTOR);
            let bytes = self.read(Address(if is_forwards { at } else { at - len }), len).unwrap_or_default();
            let is_alike = |other: &&u8| **other == byte;
            let count = match is_forwards {
                true => bytes.iter().take_while(is_alike).count() as u64,
                false => bytes.iter().rev().take_while(is_alike).count() as u64,
            };
            at = if is_forwards { at + count } else { at - count };
            if count < 8 * SECTOR {
                return at;
            }
        }
    }

    /// The parts of `range` that were erased along with a structure, from the last to the first.
    pub fn erased_parts(&self, range: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        self.erased.meeting(range).filter_map(|run| {
            let part = run.start.max(range.start)..run.end.min(range.end);
            let sectors = run.start.next_multiple_of(SECTOR)..run.end / SECTOR * SECTOR;
            let is_in_sectors = sectors.start.max(part.start) < sectors.end.min(part.end);
            (is_in_sectors || part.end - part.start >= TELLING_LEN).then_some(part)
        })
    }

    pub fn is_erased(&self, address: Address, len: u64) -> bool {
        self.erased_parts(&(address.0..address.plus(len).0)).next().is_some()
    }

    /// The length of the run of like bytes in which a lost structure lies.
    pub fn erased_len(&self, address: Address) -> u64 {
        self.erased.meeting(&(address.0..address.plus(1).0)).map(|run| run.end - run.start).sum()
    }

    /// Where the scan has found a signature that no accepted structure covers.
    pub fn orphans(&self, signature: &[u8; 4]) -> Vec<Address> {
        let found = self.marks.iter().flat_map(|marks| marks.of(signature));
        found.copied().filter(|&address| !self.is_claimed(address)).collect()
    }

    /// The blocks with a signature that name `header` as theirs.
    pub fn orphans_of(&self, header: Address, signature: &[u8; 4]) -> Vec<Address> {
        let found = self.marks.iter().flat_map(|marks| marks.belonging_to(header, signature));
        found.copied().filter(|&address| !self.is_claimed(address)).collect()
    }
}
