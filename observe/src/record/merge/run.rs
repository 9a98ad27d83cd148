//! Records that are in order already, and are moved as one piece of bytes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::clog2::encoded::{Encoded, HEAD_LEN, record_len};

/// A record starts with its time.
const TIME_LEN: usize = size_of::<u64>();

/// Orders all records. Those of one time keep the order of their source: header, old trace, then rank by rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    /// In nanoseconds since 1970.
    pub time: u64,
    /// The record's [`Origin`], plus its place there.
    pub order: u64,
}

impl Key {
    pub const LAST: Self = Self { time: u64::MAX, order: u64::MAX };

    pub fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.time) << 64 | u128::from(self.order)).to_le_bytes()
    }

    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        let both = u128::from_le_bytes(bytes);
        Self { time: (both >> 64) as u64, order: both as u64 }
    }
}

/// Where a run comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Header,
    Old { block: u64 },
    New { rank: usize, block: u64 },
}

/// What is left of the records of one block. Each has its key's time in place of its own.
pub(super) struct Run {
    bytes: Vec<u8>,
    /// Where each record starts, and where the last ends.
    bounds: Vec<u32>,
    left: Range<usize>,
    order: u64,
}

#[inline]
fn time_of(record: &[u8]) -> u64 {
    record.first_chunk().map_or(u64::MAX, |&time| u64::from_le_bytes(time))
}

impl Run {
    /// The records at the start of `bytes` to which `time` gives a time. It may change them.
    pub fn new(
        mut bytes: Vec<u8>,
        origin: Origin,
        mut time: impl FnMut(&mut Encoded) -> Option<i64>,
    ) -> Self {
        let (mut bounds, mut read, mut kept) = (Vec::with_capacity(bytes.len() / HEAD_LEN + 1), 0, 0);
        while let Some((mut record, len)) = Encoded::first(&mut bytes[read..]) {
            if let Some(time) = time(&mut record) {
                record.set_time(time.to_le_bytes());
                if kept < read {
                    bytes.copy_within(read..read + len, kept);
                }
                bounds.push(kept as u32);
                kept += len;
            }
            read += len;
        }
        let left = 0..bounds.len();
        bounds.push(kept as u32);
        let order = match origin {
            Origin::Header => 0,
            Origin::Old { block } => 1 << 62 | block << 16,
            Origin::New { rank, block } => 1 << 63 | (rank as u64) << 40 | block << 16,
        };
        Self { bytes, bounds, left, order }
    }

    pub fn len(&self) -> usize {
        self.left.len()
    }

    fn key_at(&self, start: u32) -> Key {
        Key { time: time_of(&self.bytes[start as usize..]), order: self.order + u64::from(start) }
    }

    /// Of one of the records that are left.
    pub fn key(&self, number: usize) -> Key {
        self.key_at(self.bounds[self.left.start + number])
    }

    pub fn count_before(&self, end: Key) -> usize {
        self.bounds[self.left.clone()].partition_point(|&start| self.key_at(start) < end)
    }

    /// Takes the records before `end`.
    pub fn take_before(&mut self, end: Key) -> Piece<'_> {
        let start = self.bounds[self.left.start];
        self.left.start += self.count_before(end);
        let bytes = &self.bytes[start as usize..self.bounds[self.left.start] as usize];
        Piece { order: self.order + u64::from(start), bytes }
    }
}

/// Records of one run.
pub(super) struct Piece<'a> {
    order: u64,
    pub bytes: &'a [u8],
}

impl<'a> Piece<'a> {
    /// What it takes in a message, beside its records.
    pub const OVERHEAD: usize = 12;

    pub fn append_to(&self, message: &mut Vec<u8>) {
        message.extend(self.order.to_le_bytes());
        message.extend((self.bytes.len() as u32).to_le_bytes());
        message.extend_from_slice(self.bytes);
    }

    pub fn all_in(mut message: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let (&order, rest) = message.split_first_chunk()?;
            let (&len, rest) = rest.split_first_chunk()?;
            let bytes;
            (bytes, message) = rest.split_at_checked(u32::from_le_bytes(len) as usize)?;
            Some(Self { order: u64::from_le_bytes(order), bytes })
        })
    }

    #[inline]
    fn key(&self) -> Key {
        Key { time: time_of(self.bytes), order: self.order }
    }
}

/// Gives `put` the time and the rest of each record, in the order of their keys.
#[inline]
pub(super) fn merge(pieces: Vec<Piece<'_>>, mut put: impl FnMut(u64, &[u8])) {
    let mut heads = BinaryHeap::from_iter(pieces.into_iter().map(|it| Reverse((it.key(), it.bytes))));
    while let Some(Reverse((mut key, mut bytes))) = heads.pop() {
        // Few sources have records at any one time, so the two that come next stay out of the heap.
        let Reverse((mut other_key, mut other)) = heads.pop().unwrap_or(Reverse((Key::LAST, &[])));
        let third = heads.peek().map_or(Key::LAST, |head| head.0.0);
        while key <= third
            && let Some(len) = record_len(bytes)
        {
            put(key.time, &bytes[TIME_LEN..len]);
            bytes = &bytes[len..];
            key = Key { time: time_of(bytes), order: key.order + len as u64 };
            if other_key < key {
                (key, bytes, other_key, other) = (other_key, other, key, bytes);
            }
        }
        let rest = [(key, bytes), (other_key, other)].into_iter();
        heads.extend(rest.filter(|(_, bytes)| record_len(bytes).is_some()).map(Reverse));
    }
}
