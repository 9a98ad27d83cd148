//! What rank 0 has read for a call that all ranks make.
//!
//! The ranks' caches differ, so they cannot share miss by miss. Rank 0 goes through the whole call first, and the others
//! then take from its reads what they need.

use std::collections::BTreeMap;

use super::words;

/// Stored bytes, by their address.
#[derive(Debug, Default)]
pub(super) struct Heard(BTreeMap<u64, Vec<u8>>);

impl Heard {
    pub fn add(&mut self, at: u64, bytes: Vec<u8>) {
        let known = self.0.entry(at).or_default();
        if known.len() < bytes.len() {
            *known = bytes;
        }
    }

    pub fn get(&self, at: u64, len: u64) -> Option<&[u8]> {
        self.0.get(&at)?.get(..usize::try_from(len).ok()?)
    }

    pub fn encode(self) -> Vec<u8> {
        let mut out = Vec::new();
        words::put_field(&mut out, &words::encode(self.0.keys().copied()));
        self.0.values().for_each(|bytes| words::put_field(&mut out, bytes));
        out
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let mut fields = words::fields(bytes);
        let addresses = words::decode(fields.next().unwrap_or_default());
        Self(addresses.zip(fields.map(Vec::from)).collect())
    }
}
