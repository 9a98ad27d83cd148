//! Naming filters and their parameters.

mod options;
mod raw;
mod step;

pub use options::{
    BitshuffleCompressor, Blosc, BloscShuffle, FieldParam, SZip, ScaleOffset, ZfpMode, blosc_get_nthreads,
    blosc_set_nthreads,
};
pub use step::RawFilter;
pub(crate) use step::Step;

/// A filter's registered number.
#[allow(non_camel_case_types)]
pub type H5Z_filter_t = i32;

/// A transformation that each chunk goes through on its way to the file.
///
/// Every codec is built in by default. As in hdf5-metno, the features `lzf`, `blosc` and `zfp` add
/// variants; without them, those filters are [`Filter::User`] with their numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Filter {
    /// zlib, at a level from 0 to 9.
    Deflate(u8),
    /// Groups the elements' bytes by position, which helps a compressor after it.
    Shuffle,
    /// A checksum.
    Fletcher32,
    /// szip, with an even number of pixels in a block, up to 32.
    SZip(SZip, u8),
    /// Drops the bits that the datatype does not use.
    NBit,
    /// Stores each value's distance from the chunk's minimum.
    ScaleOffset(ScaleOffset),
    /// LZF, as h5py has it.
    #[cfg(feature = "lzf")]
    LZF,
    /// Blosc, at a level from 0 to 9.
    #[cfg(feature = "blosc")]
    Blosc(Blosc, u8, BloscShuffle),
    /// zfp. The chunk's shape and the element's size are hints: the dataset's own are used.
    #[cfg(feature = "zfp")]
    Zfp(ZfpMode, Vec<usize>, u8),
    /// Any filter, by number and parameters.
    User(H5Z_filter_t, Vec<u32>),
}

/// What this build can do with a filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FilterInfo {
    /// Whether it is built in.
    pub is_available: bool,
    /// Whether it can be written.
    pub encode_enabled: bool,
    /// Whether it can be read.
    pub decode_enabled: bool,
}

macro_rules! availability {
    ($($name:ident $id:ident $filter:literal,)+) => {$(
        #[doc = concat!("Whether ", $filter, " is built in.")]
        pub fn $name() -> bool {
            Filter::get_info(raw::$id).is_available
        }
    )+};
}

availability! {
    deflate_available DEFLATE "deflate",
    szip_available SZIP "szip",
    lzf_available LZF "LZF",
    blosc_available BLOSC "Blosc",
    zfp_available ZFP "zfp",
}

#[doc(hidden)]
#[deprecated(note = "use `deflate_available`")]
pub fn gzip_available() -> bool {
    deflate_available()
}

impl Filter {
    /// What this build can do with the filter of this number. A user's codecs belong to a file, and do not count.
    pub fn get_info(filter_id: H5Z_filter_t) -> FilterInfo {
        let built_in = u16::try_from(filter_id).is_ok_and(crate::filter::is_built_in);
        let encode_enabled = built_in && crate::filter::Registry::default().can_encode(filter_id as u16);
        FilterInfo { is_available: built_in, encode_enabled, decode_enabled: built_in }
    }

    /// Whether the filter is built in.
    pub fn is_available(&self) -> bool {
        Self::get_info(self.id()).is_available
    }

    /// Whether the filter can be written.
    pub fn encode_enabled(&self) -> bool {
        Self::get_info(self.id()).encode_enabled
    }

    /// Whether the filter can be read.
    pub fn decode_enabled(&self) -> bool {
        Self::get_info(self.id()).decode_enabled
    }

    /// [`Filter::Deflate`].
    pub fn deflate(level: u8) -> Self {
        Self::Deflate(level)
    }

    /// [`Filter::Shuffle`].
    pub fn shuffle() -> Self {
        Self::Shuffle
    }

    /// [`Filter::Fletcher32`].
    pub fn fletcher32() -> Self {
        Self::Fletcher32
    }

    /// [`Filter::SZip`].
    pub fn szip(coding: SZip, px_per_block: u8) -> Self {
        Self::SZip(coding, px_per_block)
    }

    /// [`Filter::NBit`].
    pub fn nbit() -> Self {
        Self::NBit
    }

    /// [`Filter::ScaleOffset`].
    pub fn scale_offset(mode: ScaleOffset) -> Self {
        Self::ScaleOffset(mode)
    }

    /// [`Filter::User`].
    pub fn user(id: H5Z_filter_t, cdata: &[u32]) -> Self {
        Self::User(id, cdata.to_vec())
    }

    /// The filter's own variant where a feature adds one.
    fn optional(id: H5Z_filter_t, params: Vec<u32>) -> Self {
        Self::from_raw(id, &params).unwrap_or(Self::User(id, params))
    }

    /// LZF.
    pub fn lzf() -> Self {
        Self::optional(raw::LZF, Vec::new())
    }

    /// Zstandard, at a level from -7 to 22. The usual one is 3.
    pub fn zstd(level: i8) -> Self {
        Self::user(raw::ZSTD, &[i32::from(level).cast_unsigned()])
    }

    /// LZ4.
    pub fn lz4() -> Self {
        Self::user(raw::LZ4, &[0])
    }

    /// Bitshuffle, which regroups the elements' bits and may then compress them.
    ///
    /// ```
    /// use h5glass::filters::BitshuffleCompressor;
    ///
    /// # let file = h5glass::File::in_memory()?;
    /// let builder = file.new_dataset_builder().bitshuffle(BitshuffleCompressor::LZ4);
    /// assert!(builder.with_data(&[3u16; 4096]).create("counts")?.storage_size() < 100);
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn bitshuffle(compressor: BitshuffleCompressor) -> Self {
        match compressor {
            BitshuffleCompressor::None => Self::user(raw::BITSHUFFLE, &[0, 0]),
            BitshuffleCompressor::LZ4 => Self::user(raw::BITSHUFFLE, &[0, 2]),
            BitshuffleCompressor::ZStd(level) => {
                Self::user(raw::BITSHUFFLE, &[0, 3, i32::from(level).cast_unsigned()])
            }
        }
    }

    /// Blosc with any compressor, at a level from 0 to 9.
    pub fn blosc<T: Into<BloscShuffle>>(complib: Blosc, clevel: u8, shuffle: T) -> Self {
        Self::optional(raw::BLOSC, raw::blosc_params(complib, clevel, shuffle.into()))
    }

    /// zfp in any mode. `chunk_dims` and `n_bytes` are hints: the dataset's own are used.
    pub fn zfp(mode: ZfpMode, chunk_dims: Vec<usize>, n_bytes: u8) -> Self {
        #[cfg(feature = "zfp")]
        return Self::Zfp(mode, chunk_dims, n_bytes);
        #[cfg(not(feature = "zfp"))]
        {
            let _ = (chunk_dims, n_bytes);
            Self::user(raw::ZFP, &mode.params())
        }
    }

    /// zfp with a fixed number of bits for each value.
    pub fn zfp_rate(rate: f64, chunk_dims: Vec<usize>, n_bytes: u8) -> Self {
        Self::zfp(ZfpMode::FixedRate(rate), chunk_dims, n_bytes)
    }

    /// zfp with a fixed number of bit planes.
    pub fn zfp_precision(precision: u8, chunk_dims: Vec<usize>, n_bytes: u8) -> Self {
        Self::zfp(ZfpMode::FixedPrecision(precision), chunk_dims, n_bytes)
    }

    /// zfp with a bound on the absolute error.
    pub fn zfp_accuracy(accuracy: f64, chunk_dims: Vec<usize>, n_bytes: u8) -> Self {
        Self::zfp(ZfpMode::FixedAccuracy(accuracy), chunk_dims, n_bytes)
    }

    /// zfp without loss.
    pub fn zfp_reversible(chunk_dims: Vec<usize>, n_bytes: u8) -> Self {
        Self::zfp(ZfpMode::Reversible, chunk_dims, n_bytes)
    }
}

macro_rules! blosc_shorthands {
    ($($name:ident $compressor:ident,)+) => {
        impl Filter {$(
            #[doc = concat!("Blosc with [`Blosc::", stringify!($compressor), "`].")]
            pub fn $name<T: Into<BloscShuffle>>(clevel: u8, shuffle: T) -> Self {
                Self::blosc(Blosc::$compressor, clevel, shuffle)
            }
        )+}
    };
}

blosc_shorthands! {
    blosc_blosclz BloscLZ,
    blosc_lz4 LZ4,
    blosc_lz4hc LZ4HC,
    blosc_snappy Snappy,
    blosc_zlib ZLib,
    blosc_zstd ZStd,
}
