//! What the ranks of a team send each other. The label follows the bytes, so that they need not move.

use std::io;

/// What a message is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Barrier,
    Max,
    Sum,
    Broadcast,
    Gather,
    Scan,
    Exchange,
    Clocks,
    /// The operation of this number cannot complete. The step is the error's kind, and the bytes are its text.
    Broken,
    /// The sender was waiting when a rank lost patience.
    Present,
    /// The sender came after that.
    Late,
}

impl Operation {
    const ALL: [Self; 11] = [
        Self::Barrier,
        Self::Max,
        Self::Sum,
        Self::Broadcast,
        Self::Gather,
        Self::Scan,
        Self::Exchange,
        Self::Clocks,
        Self::Broken,
        Self::Present,
        Self::Late,
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label {
    /// Counts the team's operations.
    pub number: u64,
    pub step: u32,
    pub operation: Operation,
}

impl Label {
    pub const LEN: usize = 13;

    pub fn attach(self, bytes: &mut Vec<u8>) {
        bytes.reserve_exact(Self::LEN);
        bytes.extend(self.number.to_le_bytes());
        bytes.extend(self.step.to_le_bytes());
        bytes.push(self.operation as u8);
    }

    pub fn detach(bytes: &mut Vec<u8>) -> Option<Self> {
        let (&operation, rest) = bytes.split_last()?;
        let (rest, &step) = rest.split_last_chunk()?;
        let (rest, &number) = rest.split_last_chunk()?;
        bytes.truncate(rest.len());
        Some(Self {
            number: u64::from_le_bytes(number),
            step: u32::from_le_bytes(step),
            operation: *Operation::ALL.get(usize::from(operation))?,
        })
    }
}

/// Leaves room for the label.
pub(super) fn pack(numbers: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size_of_val(numbers) + Label::LEN);
    numbers.iter().for_each(|number| bytes.extend(number.to_le_bytes()));
    bytes
}

pub(super) fn unpack(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&number| u64::from_le_bytes(number))
}

pub(super) fn garbled(from: usize) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("a message from rank {from} is garbled"))
}
