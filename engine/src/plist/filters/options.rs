//! The choices that individual filters take.

use std::sync::atomic::{AtomicU8, Ordering};

/// How szip predicts values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SZip {
    /// Not at all, which suits small numbers.
    Entropy,
    /// From the value before, which suits smooth data.
    NearestNeighbor,
}

/// How the scale-offset filter shortens values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScaleOffset {
    /// Integers keep this many bits above their chunk's minimum. Zero keeps as many as they need.
    Integer(u16),
    /// Floats keep this many decimal places. This loses precision.
    FloatDScale(u8),
}

/// The compressor inside Blosc.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blosc {
    /// Blosc's own.
    #[default]
    BloscLZ = 0,
    /// LZ4.
    LZ4 = 1,
    /// LZ4 with a harder search.
    LZ4HC = 2,
    /// Snappy.
    Snappy = 3,
    /// zlib.
    ZLib = 4,
    /// Zstandard.
    ZStd = 5,
}

/// What compresses the blocks of the bitshuffle filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BitshuffleCompressor {
    /// Nothing.
    None,
    /// LZ4.
    #[default]
    LZ4,
    /// Zstandard, at this level.
    ZStd(i8),
}

/// How Blosc regroups elements before it compresses them. `true` and `false` convert to `Byte` and `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BloscShuffle {
    /// Not at all.
    None = 0,
    /// By byte position.
    #[default]
    Byte = 1,
    /// By bit position.
    Bit = 2,
}

impl From<bool> for BloscShuffle {
    fn from(by_byte: bool) -> Self {
        if by_byte { Self::Byte } else { Self::None }
    }
}

static BLOSC_THREADS: AtomicU8 = AtomicU8::new(1);

/// The last value given to [`blosc_set_nthreads`], or 1.
pub fn blosc_get_nthreads() -> u8 {
    BLOSC_THREADS.load(Ordering::Relaxed)
}

/// A hint; it returns the previous one. Chunks of every filter are spread over the file's
/// [`threads`](crate::plist::FileAccessBuilder::threads).
pub fn blosc_set_nthreads(num_threads: u8) -> u8 {
    BLOSC_THREADS.swap(num_threads, Ordering::Relaxed)
}

/// What zfp holds fixed.
#[derive(Clone, Copy, Debug)]
pub enum ZfpMode {
    /// The bits for each value.
    FixedRate(f64),
    /// The number of bit planes.
    FixedPrecision(u8),
    /// The largest absolute error.
    FixedAccuracy(f64),
    /// Every bit: nothing is lost.
    Reversible,
}

impl ZfpMode {
    /// The parameters that the H5Z-ZFP plugin takes from a user.
    pub(super) fn params(self) -> [u32; 4] {
        let (mode, bits) = match self {
            Self::FixedRate(rate) => (1, rate.to_bits()),
            Self::FixedPrecision(planes) => (2, planes.into()),
            Self::FixedAccuracy(tolerance) => (3, tolerance.to_bits()),
            Self::Reversible => (5, 0),
        };
        [mode, 0, bits as u32, (bits >> 32) as u32]
    }
}

impl PartialEq for ZfpMode {
    fn eq(&self, other: &Self) -> bool {
        self.params() == other.params()
    }
}

impl Eq for ZfpMode {}

impl Default for ZfpMode {
    fn default() -> Self {
        Self::FixedRate(4.0)
    }
}

/// The array that zfp sees in a chunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldParam {
    /// The size of an element.
    pub data_type_bytes: usize,
    /// The size of each axis.
    pub dims: Vec<usize>,
}
