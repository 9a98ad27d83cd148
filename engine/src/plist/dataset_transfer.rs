//! How one read or write is carried out.

use crate::Result;

/// The kind of I/O that a parallel transfer turned out to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MpioActualTransferMode {
    /// Nothing was collective.
    NoCollective,
    /// Every chunk was transferred independently.
    ChunkIndependent,
    /// Every chunk was transferred collectively.
    ChunkCollective,
    /// Some chunks were transferred collectively.
    ChunkMixed,
    /// Contiguous storage was transferred collectively.
    ContiguousCollective,
}

property_list! {
    /// How one read or write is carried out. A serial transfer has no settings.
    DatasetTransfer, DatasetTransferBuilder, class DataTransfer;
    plain {}
}

no_checks!();
