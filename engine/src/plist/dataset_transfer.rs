//! How one read or write is carried out.

use crate::Result;

/// Whether the ranks of a parallel file transfer together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MpioTransferMode {
    /// Each on its own.
    #[default]
    Independent,
    /// All in one call.
    Collective,
}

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
    /// How one read or write is carried out.
    DatasetTransfer, DatasetTransferBuilder, class DataTransfer;
    plain {
        /// Whether the ranks transfer together. For a serial file the two modes are the same.
        mpio / get_mpio: MpioTransferMode = MpioTransferMode::Independent, |mode: MpioTransferMode| mode;
    }
}

no_checks!();
