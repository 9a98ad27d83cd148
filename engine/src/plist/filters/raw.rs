//! Between a `Filter` and the number and parameters that files store.

use super::{Filter, H5Z_filter_t, SZip, ScaleOffset};
use crate::Result;

pub(super) const DEFLATE: H5Z_filter_t = 1;
pub(super) const SHUFFLE: H5Z_filter_t = 2;
pub(super) const FLETCHER32: H5Z_filter_t = 3;
pub(super) const SZIP: H5Z_filter_t = 4;
pub(super) const NBIT: H5Z_filter_t = 5;
pub(super) const SCALE_OFFSET: H5Z_filter_t = 6;
pub(super) const LZF: H5Z_filter_t = 32000;
pub(super) const BLOSC: H5Z_filter_t = 32001;
pub(super) const LZ4: H5Z_filter_t = 32004;
pub(super) const BITSHUFFLE: H5Z_filter_t = 32008;
pub(super) const ZFP: H5Z_filter_t = 32013;
pub(super) const ZSTD: H5Z_filter_t = 32015;

const SZIP_ENTROPY: u32 = 4;
const SZIP_NEIGHBOR: u32 = 32;
/// libhdf5 always allows K = 13 and leaves out szip's own header.
const SZIP_ALWAYS: u32 = 1 | 128;
const DECIMAL_SCALE: u32 = 0;
const INTEGER_SCALE: u32 = 2;

impl Filter {
    /// The filter's registered number.
    pub fn id(&self) -> H5Z_filter_t {
        self.to_raw().0
    }

    /// The number, and the parameters as a user gives them. A dataset adds to them from its type and chunks.
    pub(crate) fn to_raw(&self) -> (H5Z_filter_t, Vec<u32>) {
        match *self {
            Self::Deflate(level) => (DEFLATE, vec![level.into()]),
            Self::Shuffle => (SHUFFLE, vec![]),
            Self::Fletcher32 => (FLETCHER32, vec![]),
            Self::SZip(SZip::Entropy, pixels) => (SZIP, vec![SZIP_ENTROPY | SZIP_ALWAYS, pixels.into()]),
            Self::SZip(_, pixels) => (SZIP, vec![SZIP_NEIGHBOR | SZIP_ALWAYS, pixels.into()]),
            Self::NBit => (NBIT, vec![]),
            Self::ScaleOffset(ScaleOffset::Integer(bits)) => (SCALE_OFFSET, vec![INTEGER_SCALE, bits.into()]),
            Self::ScaleOffset(ScaleOffset::FloatDScale(places)) => {
                (SCALE_OFFSET, vec![DECIMAL_SCALE, places.into()])
            }
            #[cfg(feature = "lzf")]
            Self::LZF => (LZF, vec![]),
            #[cfg(feature = "blosc")]
            Self::Blosc(compressor, level, shuffle) => (BLOSC, blosc_params(compressor, level, shuffle)),
            #[cfg(feature = "zfp")]
            Self::Zfp(mode, ..) => (ZFP, mode.params().to_vec()),
            Self::User(id, ref params) => (id, params.clone()),
        }
    }

    /// The filter that a number and its parameters stand for. Unknown numbers become [`Filter::User`].
    pub fn from_raw(filter_id: H5Z_filter_t, cdata: &[u32]) -> Result<Self> {
        let small = |value: u32, most: u8| u8::try_from(value).ok().filter(|&value| value <= most);
        let filter = match (filter_id, cdata) {
            (DEFLATE, &[level, ..]) => small(level, 9).map(Self::Deflate),
            (SHUFFLE, _) => Some(Self::Shuffle),
            (FLETCHER32, _) => Some(Self::Fletcher32),
            (SZIP, &[options, pixels, ..]) => match options & (SZIP_ENTROPY | SZIP_NEIGHBOR) {
                SZIP_ENTROPY => small(pixels, 32).map(|pixels| Self::SZip(SZip::Entropy, pixels)),
                SZIP_NEIGHBOR => small(pixels, 32).map(|pixels| Self::SZip(SZip::NearestNeighbor, pixels)),
                _ => None,
            },
            (NBIT, _) => Some(Self::NBit),
            (SCALE_OFFSET, &[INTEGER_SCALE, bits, ..]) => {
                bits.try_into().ok().map(ScaleOffset::Integer).map(Self::ScaleOffset)
            }
            (SCALE_OFFSET, &[DECIMAL_SCALE, places, ..]) => {
                places.try_into().ok().map(ScaleOffset::FloatDScale).map(Self::ScaleOffset)
            }
            (..=SCALE_OFFSET, _) => None,
            #[cfg(feature = "lzf")]
            (LZF, _) => Some(Self::LZF),
            #[cfg(feature = "blosc")]
            (BLOSC, _) => blosc_from(cdata),
            #[cfg(feature = "zfp")]
            (ZFP, _) => zfp_from(cdata).or_else(|| Some(Self::user(ZFP, cdata))),
            _ => Some(Self::user(filter_id, cdata)),
        };
        filter.ok_or_else(|| rejected!("there is no filter {filter_id} with the parameters {cdata:?}"))
    }
}

pub(super) fn blosc_params(compressor: super::Blosc, level: u8, shuffle: super::BloscShuffle) -> Vec<u32> {
    vec![0, 0, 0, 0, level.into(), shuffle as u32, compressor as u32]
}

#[cfg(feature = "blosc")]
fn blosc_from(params: &[u32]) -> Option<Filter> {
    use super::Blosc::{BloscLZ, LZ4, LZ4HC, Snappy, ZLib, ZStd};
    use super::BloscShuffle;

    let param = |at: usize, default: usize| params.get(at).map_or(default, |&value| value as usize);
    let level = Some(param(4, 5)).filter(|&level| level <= 9)?;
    let shuffle = *[BloscShuffle::None, BloscShuffle::Byte, BloscShuffle::Bit].get(param(5, 1))?;
    let compressor = *[BloscLZ, LZ4, LZ4HC, Snappy, ZLib, ZStd].get(param(6, 0))?;
    Some(Filter::Blosc(compressor, level as u8, shuffle))
}

/// A file stores a version word and then zfp's own header: a magic word, 52 bits that describe
/// the array, and 12 bits for the mode.
#[cfg(feature = "zfp")]
fn zfp_from(params: &[u32]) -> Option<Filter> {
    use super::ZfpMode;

    let &[_, magic, low, high, ..] = params else { return None };
    let header = magic.to_le_bytes().starts_with(b"zfp").then(|| u64::from(high) << 32 | u64::from(low))?;
    let rank = (header >> 2 & 3) + 1;
    let width = 48 / rank;
    let dims = (0..rank).rev().map(|axis| (header >> (4 + axis * width) & ((1 << width) - 1)) as usize + 1);
    let mode = match (header >> 52) as i32 {
        bits @ ..2048 => ZfpMode::FixedRate(f64::from(bits + 1) / f64::from(1 << (2 * rank))),
        planes @ 2048..2176 => ZfpMode::FixedPrecision((planes - 2047) as u8),
        2176 => ZfpMode::Reversible,
        exponent @ 2177..4095 => ZfpMode::FixedAccuracy(f64::from(exponent - 2177 - 1074).exp2()),
        _ => return None,
    };
    Some(Filter::Zfp(mode, dims.collect(), if header & 1 == 0 { 4 } else { 8 }))
}
