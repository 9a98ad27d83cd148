//! Records that are changed and moved as bytes, which is several times quicker than decoding them.

use super::FIRST_USER_SOLO_EVENT;
use super::codec::{BARE, CARGO, MESSAGE, RECORD_LENS};

const RANK: usize = 12;
const TYPE: usize = 20;
const EVENT: usize = 24;

/// The bytes of one big-endian record.
pub(crate) struct Encoded<'a>(&'a mut [u8]);

fn int_at(bytes: &[u8], at: usize) -> Option<i32> {
    bytes.get(at..)?.first_chunk().copied().map(i32::from_be_bytes)
}

/// The length of the record that `bytes` start with. None at the end of a block.
pub(crate) fn record_len(bytes: &[u8]) -> Option<usize> {
    RECORD_LENS.get(int_at(bytes, TYPE)? as usize).copied().filter(|&len| len > 0 && len <= bytes.len())
}

impl<'a> Encoded<'a> {
    /// The record that `bytes` start with.
    pub fn first(bytes: &'a mut [u8]) -> Option<Self> {
        record_len(bytes).map(|len| Self(&mut bytes[..len]))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn time(&self) -> f64 {
        self.0.first_chunk().map_or(0.0, |&time| f64::from_be_bytes(time))
    }

    /// Whether something happened at its time, as against being defined.
    pub fn is_event(&self) -> bool {
        matches!(int_at(self.0, TYPE), Some(BARE | CARGO | MESSAGE))
    }

    /// The type of a bare event, or of one with cargo.
    fn event(&self) -> Option<i32> {
        int_at(self.0, EVENT).filter(|_| matches!(int_at(self.0, TYPE), Some(BARE | CARGO)))
    }

    pub fn is_solo(&self) -> bool {
        self.event().is_some_and(|event| event >= FIRST_USER_SOLO_EVENT)
    }

    /// The type of an event that starts or ends a state.
    pub fn state_event(&self) -> Option<i32> {
        self.event().filter(|&event| event < FIRST_USER_SOLO_EVENT)
    }

    pub fn set_event(&mut self, event: i32) {
        self.0[EVENT..][..4].copy_from_slice(&event.to_be_bytes());
    }

    pub fn set_rank(&mut self, rank: i32) {
        self.0[RANK..][..4].copy_from_slice(&rank.to_be_bytes());
    }
}
