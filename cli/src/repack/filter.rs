//! The `--filter` option.

use std::str::FromStr;

use h5glass::Datatype;
use h5glass::datatype::{ByteOrder, TypeClass};
use h5glass::filters::{Blosc, BloscShuffle, Filter, SZip, ScaleOffset, ZfpMode};

use crate::describe::{BITSHUFFLE, BLOSC2, BZIP2, LZ4, ZSTD};
use crate::slab::volume;

pub const HELP: &str = "\
Filters, with their defaults:
  none                          no filter at all
  shuffle, fletcher32, nbit, lzf, lz4
  deflate[=6]                   level 0 to 9; also called gzip
  zstd[=3]                      level 1 to 22
  bzip2[=9]                     block size 1 to 9
  szip[=16[,nn]]                pixels in a block, even and at most 32; nn or ec
  blosc[=lz4[,5[,byte]]]        blosclz, lz4, lz4hc, snappy, zlib or zstd; level 0 to 9; none, byte or bit
  blosc2[=lz4[,5[,byte]]]       the same, without snappy
  bitshuffle[=lz4[,3]]          none, lz4 or zstd; zstd's level
  scaleoffset[=DIGITS]          integers without loss; with DIGITS, also floats to that many decimals (lossy)
  zfp[=reversible]              or, all lossy: zfp=rate,BITS  zfp=precision,PLANES  zfp=accuracy,ERROR

Examples:
  h5glass repack old.h5 new.h5 --libver latest
  h5glass repack raw.h5 small.h5 --filter shuffle --filter deflate=4
  h5glass repack rows.h5 tiles.h5 --chunk /frames:1x64x64 --filter /frames:zstd
  h5glass repack exotic.h5 portable.h5 --libver earliest --filter none";

/// One `--filter`.
#[derive(Clone, Debug)]
pub enum Choice {
    None,
    /// One that takes any elements.
    Plain(Filter),
    SZip(SZip, u8),
    ScaleOffset {
        digits: Option<u8>,
    },
    Zfp(ZfpMode),
}

/// What follows the `=`.
struct Parameters<'a>(std::vec::IntoIter<&'a str>);

impl Parameters<'_> {
    fn number<T>(&mut self, range: std::ops::RangeInclusive<T>) -> Result<Option<T>, String>
    where
        T: FromStr + PartialOrd + std::fmt::Debug,
    {
        let parse = |text: &str| {
            let number = text.parse().ok().filter(|number| range.contains(number));
            number.ok_or_else(|| {
                format!("\"{text}\" is not a number from {:?} to {:?}", range.start(), range.end())
            })
        };
        self.0.next().map(parse).transpose()
    }

    /// The first of `words` is the default.
    fn word<T: Copy>(&mut self, words: &[(&str, T)]) -> Result<T, String> {
        let given = self.0.next().unwrap_or(words[0].0);
        let found = words.iter().find(|(word, _)| *word == given).map(|&(_, meaning)| meaning);
        found.ok_or_else(|| {
            format!("\"{given}\" is none of {}", crate::text::listed(words.iter().map(|word| word.0)))
        })
    }

    fn blosc(&mut self) -> Result<Filter, String> {
        let codec = self.word(&[
            ("lz4", Blosc::LZ4),
            ("blosclz", Blosc::BloscLZ),
            ("lz4hc", Blosc::LZ4HC),
            ("snappy", Blosc::Snappy),
            ("zlib", Blosc::ZLib),
            ("zstd", Blosc::ZStd),
        ])?;
        let level = self.number(0..=9)?.unwrap_or(5);
        let shuffles =
            [("byte", BloscShuffle::Byte), ("bit", BloscShuffle::Bit), ("none", BloscShuffle::None)];
        Ok(Filter::blosc(codec, level, self.word(&shuffles)?))
    }

    fn blosc2(&mut self) -> Result<Filter, String> {
        let codec = self.word(&[("lz4", 1), ("blosclz", 0), ("lz4hc", 2), ("zlib", 4), ("zstd", 5)])?;
        let level = self.number(0..=9)?.unwrap_or(5);
        let shuffle = self.word(&[("byte", 1), ("bit", 2), ("none", 0)])?;
        Ok(Filter::user(BLOSC2, &[0, 0, 0, 0, level, shuffle, codec]))
    }

    fn bitshuffle(&mut self) -> Result<Filter, String> {
        const WITH_ZSTD: u32 = 3;
        // A block size of 0 leaves the choice to the filter.
        let mut params = vec![0, self.word(&[("lz4", 2), ("zstd", WITH_ZSTD), ("none", 0)])?];
        if params[1] == WITH_ZSTD {
            params.push(self.number(1..=22)?.unwrap_or(3));
        }
        Ok(Filter::user(BITSHUFFLE, &params))
    }

    fn szip(&mut self) -> Result<Choice, String> {
        let pixels: u8 = self.number(2..=32)?.unwrap_or(16);
        if pixels % 2 == 1 {
            return Err("szip's block has an even number of pixels".into());
        }
        Ok(Choice::SZip(self.word(&[("nn", SZip::NearestNeighbor), ("ec", SZip::Entropy)])?, pixels))
    }

    fn zfp(&mut self) -> Result<ZfpMode, String> {
        let mode = match self.0.next() {
            None | Some("reversible") => Some(ZfpMode::Reversible),
            Some("rate") => self.number(0.01..=64.0)?.map(ZfpMode::FixedRate),
            Some("precision") => self.number(1..=64)?.map(ZfpMode::FixedPrecision),
            Some("accuracy") => self.number(1e-300..=1e300)?.map(ZfpMode::FixedAccuracy),
            Some(_) => None,
        };
        mode.ok_or_else(|| {
            "zfp's modes are reversible, rate,BITS, precision,PLANES and accuracy,ERROR".into()
        })
    }
}

impl FromStr for Choice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, rest) =
            text.split_once('=').map_or((text, Vec::new()), |(name, rest)| (name, rest.split(',').collect()));
        let mut given = Parameters(rest.into_iter());
        let choice = match &*name.to_ascii_lowercase().replace('-', "") {
            "none" => Self::None,
            "shuffle" => Self::Plain(Filter::Shuffle),
            "fletcher32" => Self::Plain(Filter::Fletcher32),
            "nbit" => Self::Plain(Filter::NBit),
            "lzf" => Self::Plain(Filter::lzf()),
            "lz4" => Self::Plain(Filter::user(LZ4, &[0])),
            "deflate" | "gzip" => Self::Plain(Filter::Deflate(given.number(0..=9)?.unwrap_or(6))),
            "zstd" | "zstandard" => Self::Plain(Filter::user(ZSTD, &[given.number(1..=22)?.unwrap_or(3)])),
            "bzip2" => Self::Plain(Filter::user(BZIP2, &[given.number(1..=9)?.unwrap_or(9)])),
            "blosc" => Self::Plain(given.blosc()?),
            "blosc2" => Self::Plain(given.blosc2()?),
            "bitshuffle" => Self::Plain(given.bitshuffle()?),
            "szip" => given.szip()?,
            "scaleoffset" => Self::ScaleOffset { digits: given.number(0..=30)? },
            "zfp" => Self::Zfp(given.zfp()?),
            "lzo" | "bitgroom" | "bitround" | "granularbitround" => {
                return Err(format!("h5glass reads {name}, but does not write it"));
            }
            _ => return Err(format!("there is no filter \"{name}\"; --help lists them")),
        };
        match given.0.next() {
            Some(extra) => Err(format!("\"{extra}\" is one parameter too many for {name}")),
            None => Ok(choice),
        }
    }
}

impl Choice {
    /// Whether the filter works on numbers, so that no other may come before it.
    fn needs_numbers(&self) -> bool {
        matches!(self, Self::ScaleOffset { .. } | Self::Zfp(_) | Self::Plain(Filter::NBit))
    }

    /// The filter for chunks of this type and shape, if they can take it.
    pub fn filter_for(&self, datatype: &Datatype, chunk: &[usize]) -> Option<Filter> {
        let (class, size) = (datatype.class(), datatype.size());
        let is_machine_integer = datatype.integer_layout().is_ok_and(|layout| {
            matches!(size, 1 | 2 | 4 | 8) && usize::from(layout.bit_precision()) == size * 8
        });
        let is_machine_float =
            [Datatype::from_type::<f32>(), Datatype::from_type::<f64>()].into_iter().any(|ieee| {
                ieee.and_then(|ieee| ieee.with_byte_order(datatype.byte_order()))
                    .is_ok_and(|ieee| ieee == *datatype)
            }) && datatype.byte_order() != ByteOrder::Vax;
        match *self {
            Self::None => None,
            // libhdf5 refuses a mandatory filter on variable-length data.
            Self::Plain(Filter::Fletcher32 | Filter::NBit) if datatype.is_variable_length() => None,
            Self::Plain(ref filter) => Some(filter.clone()),
            Self::SZip(coding, pixels) => {
                let suits = (is_machine_integer || is_machine_float) && volume(chunk) >= pixels.into();
                suits.then_some(Filter::SZip(coding, pixels))
            }
            Self::ScaleOffset { .. } if is_machine_integer => {
                Some(Filter::ScaleOffset(ScaleOffset::Integer(0)))
            }
            Self::ScaleOffset { digits } => digits
                .filter(|_| is_machine_float)
                .map(|digits| Filter::ScaleOffset(ScaleOffset::FloatDScale(digits))),
            Self::Zfp(mode) => {
                let is_exact_integer = is_machine_integer && size >= 4 && mode == ZfpMode::Reversible;
                let suits = (class == TypeClass::Float && is_machine_float || is_exact_integer)
                    && datatype.byte_order() == ByteOrder::LittleEndian
                    && (1..=4).contains(&chunk.iter().filter(|&&dim| dim > 1).count());
                suits.then(|| Filter::zfp(mode, chunk.to_vec(), size as u8))
            }
        }
    }
}

/// Refuses a pipeline that cannot work, whatever the data.
pub fn check_order(choices: &[Choice]) -> Result<(), &'static str> {
    if choices.len() > 1 && choices.iter().any(|choice| matches!(choice, Choice::None)) {
        return Err("--filter none goes with no other filter");
    }
    if choices.iter().skip(1).any(Choice::needs_numbers) {
        return Err("nbit, scaleoffset and zfp work on numbers, so no filter can come before them");
    }
    let keeps_size = |choice: &Choice| matches!(choice, Choice::Plain(Filter::Shuffle));
    if choices
        .iter()
        .skip_while(|choice| keeps_size(choice))
        .skip(1)
        .any(|choice| matches!(choice, Choice::SZip(..)))
    {
        return Err("szip needs whole elements, so only shuffle can come before it");
    }
    Ok(())
}
