//! Whole blocks, and what follows the last one.

use super::codec::{END_BLOCK, END_LOG, END_TIME, Encoder, HEADER_LEN};
use super::{Communicator, Record};

pub(super) fn end_block(out: &mut Vec<u8>, time: f64) {
    Encoder(out).bytes(&time.to_be_bytes()).ints([0, 0, 0, END_BLOCK]);
}

pub(super) fn end_log(out: &mut Vec<u8>) {
    Encoder(out).bytes(&END_TIME.to_be_bytes()).ints([0, 0, 0, END_LOG]);
}

pub(crate) fn encode_table(table: &[Communicator]) -> Vec<u8> {
    let mut bytes = Vec::new();
    Encoder(&mut bytes).ints([table.len() as i32]);
    for entry in table {
        Encoder(&mut bytes).bytes(&entry.id).ints([entry.index, entry.kind]);
    }
    bytes
}

/// The records that follow each other from the start of `bytes`.
pub(crate) fn records(mut bytes: &[u8]) -> impl Iterator<Item = Record> {
    std::iter::from_fn(move || Record::decode(bytes).inspect(|record| bytes = &bytes[record.encoded_len()..]))
}

/// Blocks that can go anywhere in a file, so that several writers can each fill their own.
pub(crate) struct Blocks {
    block_size: usize,
    block_end: usize,
    bytes: Vec<u8>,
    /// That of the last record.
    time: f64,
}

impl Blocks {
    /// With room for records of about `len` bytes in all.
    pub fn new(block_size: usize, len: usize) -> Self {
        Self { block_size, block_end: block_size, bytes: Vec::with_capacity(len + block_size), time: 0.0 }
    }

    /// Adds a record, of which `rest` is all but the time.
    #[inline(always)]
    pub fn push(&mut self, time: f64, rest: &[u8]) {
        if self.bytes.len() + size_of::<f64>() + rest.len() + HEADER_LEN > self.block_end {
            self.close(false);
        }
        self.time = time;
        // Copies of a known length need no call.
        let mut out = Encoder(&mut self.bytes);
        match rest.len() {
            24 => out.bytes(&time.to_be_bytes()).bytes(&rest[..24]),
            56 => out.bytes(&time.to_be_bytes()).bytes(&rest[..56]),
            _ => out.bytes(&time.to_be_bytes()).bytes(rest),
        };
    }

    pub fn count(&self) -> u64 {
        self.bytes.len().div_ceil(self.block_size) as u64
    }

    pub fn finish(mut self, ends_log: bool) -> Vec<u8> {
        if !self.bytes.is_empty() {
            self.close(ends_log);
        }
        self.bytes
    }

    #[cold]
    fn close(&mut self, ends_log: bool) {
        if ends_log {
            end_log(&mut self.bytes)
        } else {
            end_block(&mut self.bytes, self.time)
        }
        self.bytes.resize(self.block_end, 0);
        self.block_end += self.block_size;
    }
}
