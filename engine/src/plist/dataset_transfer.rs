//! How one read or write is carried out.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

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

bitflags::bitflags! {
    /// Why a transfer was not collective. h5glass has only two of libhdf5's reasons.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MpioNoCollectiveCause: u32 {
        /// No reason: it was collective.
        const Collective = 0;
        /// The list asks for an independent transfer, or the file is serial.
        const SetIndependent = 0x1;
        /// Never reported.
        const DatatypeConversion = 0x2;
        /// Never reported.
        const DataTransforms = 0x4;
        /// Never reported.
        const OptTypesEnvVarDisabled = 0x8;
        /// Never reported.
        const NotSimpleOrScalarDataspaces = 0x10;
        /// The layout is compact, external or virtual, or the elements are of variable length or references.
        const NotContiguousOrChunkedDataset = 0x20;
        /// Never reported.
        const ParallelFilteredWritesDisabled = 0x40;
        /// Never reported.
        const ErrorWhileCheckingCollectivePossible = 0x80;
        /// Never reported.
        const NoSelectionIO = 0x100;
    }
}

/// Why a transfer was not collective, here and anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MpioNoCollectiveCauseCombined {
    /// This rank's reasons.
    pub local: MpioNoCollectiveCause,
    /// Those of all ranks.
    pub global: MpioNoCollectiveCause,
}

/// How the latest transfer went: the cause above the mode. It is no setting, so it is neither compared nor copied.
#[derive(Debug, Default)]
pub(crate) struct Outcome(AtomicU64);

impl Clone for Outcome {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Outcome {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

property_list! {
    /// How one read or write is carried out.
    DatasetTransfer, DatasetTransferBuilder, class DataTransfer;
    plain {
        /// Whether the ranks transfer together. For a serial file the two modes are the same.
        mpio / get_mpio: MpioTransferMode = MpioTransferMode::Independent, |mode: MpioTransferMode| mode;
    }
    private {
        outcome: Outcome = Outcome::default();
    }
}

impl DatasetTransfer {
    /// The kind of I/O that the latest dataset transfer with this list used. It never fails.
    pub fn actual_io_mode(&self) -> Result<MpioActualTransferMode> {
        use MpioActualTransferMode::{ChunkCollective, ContiguousCollective, NoCollective};
        let mode = self.settings().outcome.0.load(Relaxed) as u8;
        Ok([ChunkCollective, ContiguousCollective]
            .into_iter()
            .find(|it| *it as u8 == mode)
            .unwrap_or(NoCollective))
    }

    /// Why that transfer was not collective. It never fails.
    pub fn no_collective_cause(&self) -> Result<MpioNoCollectiveCauseCombined> {
        let cause =
            MpioNoCollectiveCause::from_bits_retain((self.settings().outcome.0.load(Relaxed) >> 8) as u32);
        Ok(MpioNoCollectiveCauseCombined { local: cause, global: cause })
    }

    pub(crate) fn report(&self, mode: MpioActualTransferMode, cause: MpioNoCollectiveCause) {
        self.settings().outcome.0.store(u64::from(cause.bits()) << 8 | mode as u64, Relaxed);
    }
}

no_checks!();
