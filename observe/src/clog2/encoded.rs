//! Events that are made, changed and moved as bytes, which is several times quicker than going through [`Record`](super::Record).

use super::codec::{BARE, CARGO, MESSAGE, RECORD_LENS};
use super::{Cargo, FIRST_USER_SOLO_EVENT};

/// No record is shorter, except those that end a block.
pub(crate) const HEAD_LEN: usize = 32;
const RANK: usize = 12;
const THREAD: usize = 16;
const TYPE: usize = 20;
const EVENT: usize = 24;

/// The start of one big-endian record.
pub(crate) struct Encoded<'a>(&'a mut [u8; HEAD_LEN]);

#[inline(always)]
fn int_at(head: &[u8; HEAD_LEN], at: usize) -> i32 {
    i32::from_be_bytes(head.as_chunks().0[at / 4])
}

/// The length of the record that `bytes` start with. None at the end of a block.
#[inline(always)]
pub(crate) fn record_len(bytes: &[u8]) -> Option<usize> {
    let len = *RECORD_LENS.get(int_at(bytes.first_chunk()?, TYPE) as usize)?;
    (HEAD_LEN..=bytes.len()).contains(&len).then_some(len)
}

/// Appends an event of a thread of the world's first rank.
#[inline(always)]
pub(super) fn put_event(out: &mut Vec<u8>, time: f64, thread: i32, event: i32, cargo: Option<&Cargo>) {
    let mut head = [0; HEAD_LEN];
    let mut record = Encoded(&mut head);
    record.set_time(time.to_be_bytes());
    record.set(THREAD, thread);
    record.set(TYPE, if cargo.is_some() { CARGO } else { BARE });
    record.set_event(event);
    match cargo {
        Some(cargo) => out.extend_from_slice([head, cargo.0].as_flattened()),
        None => out.extend_from_slice(&head),
    }
}

impl<'a> Encoded<'a> {
    /// The record that `bytes` start with, and its length.
    #[inline(always)]
    pub fn first(bytes: &'a mut [u8]) -> Option<(Self, usize)> {
        let len = record_len(bytes)?;
        Some((Self(bytes.first_chunk_mut()?), len))
    }

    #[inline]
    pub fn time(&self) -> f64 {
        f64::from_be_bytes(self.0.as_chunks().0[0])
    }

    /// Whether something happened at its time, as against being defined.
    #[inline]
    pub fn is_event(&self) -> bool {
        matches!(int_at(self.0, TYPE), BARE | CARGO | MESSAGE)
    }

    /// The type of a bare event, or of one with cargo.
    #[inline]
    fn event(&self) -> Option<i32> {
        matches!(int_at(self.0, TYPE), BARE | CARGO).then(|| int_at(self.0, EVENT))
    }

    #[inline]
    pub fn is_solo(&self) -> bool {
        self.event().is_some_and(|event| event >= FIRST_USER_SOLO_EVENT)
    }

    /// The type of an event that starts or ends a state.
    #[inline]
    pub fn state_event(&self) -> Option<i32> {
        self.event().filter(|&event| event < FIRST_USER_SOLO_EVENT)
    }

    #[inline]
    pub fn set_time(&mut self, time: [u8; 8]) {
        self.0.as_chunks_mut().0[0] = time;
    }

    #[inline]
    pub fn set_event(&mut self, event: i32) {
        self.set(EVENT, event);
    }

    #[inline]
    pub fn set_rank(&mut self, rank: i32) {
        self.set(RANK, rank);
    }

    #[inline(always)]
    fn set(&mut self, at: usize, value: i32) {
        self.0.as_chunks_mut().0[at / 4] = value.to_be_bytes();
    }
}
