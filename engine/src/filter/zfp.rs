//! Filter 32013: ZFP. The stream's header is kept once, in the parameters, after a word of versions.

use zfp_rs::{
    ZfpBitStream, ZfpConfig, ZfpDimensionality, ZfpField, ZfpFieldMetadata, ZfpFieldMut, ZfpHeaderMask,
    ZfpMode, ZfpScalar, ZfpScalarType, ZfpStreamAlignment,
};

use super::buffer::{claimed_len, reserve};
use super::{ChunkInfo, Codec, Decoded, ElementClass, Encoded};
use crate::{Error, Result};

pub(super) struct Zfp;

/// ZFP 1.0.1, its codec 5, and H5Z-ZFP 1.1.1.
const VERSIONS: u32 = 0x1010_5111;
const MAGIC: u32 = u32::from_le_bytes(*b"zfp\x05");

// The user's first parameter. The settings start at the third.
const RATE: u32 = 1;
const PRECISION: u32 = 2;
const ACCURACY: u32 = 3;
const EXPERT: u32 = 4;
const REVERSIBLE: u32 = 5;

fn refused(error: impl std::fmt::Display) -> Error {
    invalid!("{error}")
}

struct Header {
    field: ZfpFieldMetadata,
    config: ZfpConfig,
    /// A big-endian machine shows itself by the order of the header's bytes, and its elements are too.
    big_endian: bool,
}

impl Header {
    fn parse(params: &[u32]) -> Result<Self> {
        let big_endian = params.get(1) == Some(&MAGIC.swap_bytes());
        let to_bytes = if big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        let bytes: Vec<u8> = params.iter().skip(1).take(5).copied().flat_map(to_bytes).collect();
        let header = ZfpBitStream::from_bytes(&bytes).map_err(refused)?.read_header(ZfpHeaderMask::FULL);
        let header = header.map_err(|error| corrupt!("its parameters hold no header: {error}"))?;
        let parts = header.metadata.zip(header.config).ok_or_else(|| corrupt!("its header is incomplete"));
        parts.map(|(field, config)| Self { field, config, big_endian })
    }

    fn to_params(&self) -> Result<Vec<u32>> {
        let mut stream = ZfpBitStream::new(24).map_err(refused)?;
        let bits = stream.write_header(&self.config, &self.field, ZfpHeaderMask::FULL).map_err(refused)?;
        stream.flush();
        let from_bytes = if self.big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let words = stream.as_bytes().as_chunks().0.iter().copied().map(from_bytes).take(bits.div_ceil(32));
        Ok([VERSIONS].into_iter().chain(words).collect())
    }

    fn extents(&self) -> impl Iterator<Item = usize> {
        self.field.dims.into_iter().filter(|&extent| extent > 0)
    }

    fn element_size(&self) -> usize {
        if matches!(self.field.scalar_type, ZfpScalarType::I32 | ZfpScalarType::F32) { 4 } else { 8 }
    }

    fn chunk_len(&self) -> u64 {
        self.extents().fold(self.element_size() as u64, |len, extent| len.saturating_mul(extent as u64))
    }

    /// Turns elements between the dataset's byte order and this machine's.
    fn reorder(&self, elements: &mut [u8]) {
        if self.big_endian != cfg!(target_endian = "big") {
            elements.chunks_exact_mut(self.element_size()).for_each(<[u8]>::reverse);
        }
    }

    fn decode<T: ZfpScalar>(&self, input: &[u8], len: usize, out: &mut Vec<u8>) -> Result<()> {
        let mut values = zeros::<T>(len)?;
        let mut field = ZfpFieldMut::new(&mut values, self.field.dims).map_err(refused)?;
        let mut stream = ZfpBitStream::from_bytes(input).map_err(refused)?;
        stream.decompress(&self.config, &mut field).map_err(|error| corrupt!("{error}"))?;
        reserve(out, len)?;
        out.extend_from_slice(bytemuck::cast_slice(&values));
        self.reorder(out);
        Ok(())
    }

    fn encode<T: ZfpScalar>(&self, input: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let mut values = zeros::<T>(input.len())?;
        let bytes = bytemuck::cast_slice_mut(&mut values);
        bytes.copy_from_slice(input);
        self.reorder(bytes);
        let field = ZfpField::new(&values, self.field.dims).map_err(refused)?;
        let mut stream = ZfpBitStream::new(self.max_len()).map_err(refused)?;
        stream.compress(&self.config, &field).map_err(refused)?;
        out.extend_from_slice(stream.as_bytes());
        Ok(())
    }

    fn max_len(&self) -> usize {
        self.config.maximum_size(self.field.scalar_type, self.field.dims).unwrap_or(usize::MAX)
    }

    /// The settings as a user would give them.
    fn user_params(&self) -> Vec<u32> {
        let config = &self.config;
        if config.mode() == ZfpMode::FixedRate {
            let block_len = 1 << (2 * self.extents().count());
            let rate = (f64::from(config.max_bits()) / f64::from(block_len)).to_bits();
            return vec![RATE, 0, rate as u32, (rate >> 32) as u32];
        }
        expert_params(config)
    }
}

fn expert_params(config: &ZfpConfig) -> Vec<u32> {
    vec![EXPERT, 0, config.min_bits(), config.max_bits(), config.max_prec(), config.min_exp().cast_unsigned()]
}

fn zeros<T: ZfpScalar>(byte_len: usize) -> Result<Vec<T>> {
    let (mut values, count) = (Vec::new(), byte_len / size_of::<T>());
    values.try_reserve_exact(count).map_err(|_| over_limit!("no memory for a chunk of {byte_len} bytes"))?;
    values.resize(count, T::default());
    Ok(values)
}

fn config(params: &[u32], scalar: ZfpScalarType, rank: ZfpDimensionality) -> Result<ZfpConfig> {
    let real = |low: u32, high: u32| f64::from_bits(u64::from(high) << 32 | u64::from(low));
    match *params {
        [RATE, _, low, high, ..] => {
            ZfpConfig::fixed_rate(real(low, high), scalar, rank, ZfpStreamAlignment::Unaligned)
                .map_err(refused)
        }
        [PRECISION, _, planes, ..] => Ok(ZfpConfig::fixed_precision(planes)),
        [ACCURACY, _, low, high, ..] => Ok(ZfpConfig::fixed_accuracy(real(low, high))),
        [EXPERT, _, min_bits, max_bits, planes, exponent, ..] => {
            ZfpConfig::expert(min_bits, max_bits, planes, exponent.cast_signed()).map_err(refused)
        }
        [REVERSIBLE, ..] => Ok(ZfpConfig::reversible()),
        _ => Err(invalid!("its parameters {params:?} are not a mode and its settings")),
    }
}

impl Codec for Zfp {
    fn id(&self) -> u16 {
        32013
    }

    fn name(&self) -> &str {
        "H5Z-ZFP-1.1.1 (ZFP-1.0.1)"
    }

    fn decode(&self, params: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        let header = Header::parse(params)?;
        let len = claimed_len(header.chunk_len(), limit)?;
        match header.field.scalar_type {
            ZfpScalarType::I32 => header.decode::<i32>(input, len, out)?,
            ZfpScalarType::I64 => header.decode::<i64>(input, len, out)?,
            ZfpScalarType::F32 => header.decode::<f32>(input, len, out)?,
            ZfpScalarType::F64 => header.decode::<f64>(input, len, out)?,
        }
        Ok(Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        let header = Header::parse(params)?;
        if header.chunk_len() != input.len() as u64 {
            return Err(invalid!("it must come before any filter that changes the chunk's size"));
        }
        match header.field.scalar_type {
            ZfpScalarType::I32 => header.encode::<i32>(input, out)?,
            ZfpScalarType::I64 => header.encode::<i64>(input, out)?,
            ZfpScalarType::F32 => header.encode::<f32>(input, out)?,
            ZfpScalarType::F64 => header.encode::<f64>(input, out)?,
        }
        Ok(Encoded::Output)
    }

    fn set_local(&self, params: &mut Vec<u32>, chunk: &ChunkInfo<'_>) -> Result<bool> {
        let stored = Header::parse(params).ok();
        if let Some(header) = &stored {
            *params = header.user_params();
        } else if params.is_empty() {
            // Spelled out, since the C filter reads its first parameter even if it is never completed.
            *params = expert_params(&ZfpConfig::new());
        }
        let scalar_type = match (chunk.element_class(), chunk.element_size()) {
            (ElementClass::Signed | ElementClass::Unsigned, 4) => ZfpScalarType::I32,
            (ElementClass::Signed | ElementClass::Unsigned, 8) => ZfpScalarType::I64,
            (ElementClass::Float, 4) => ZfpScalarType::F32,
            (ElementClass::Float, 8) => ZfpScalarType::F64,
            _ => return Ok(false),
        };
        // The C filter takes no elements in a foreign order, unless a machine of that order made the dataset.
        let big_endian = chunk.is_big_endian();
        if big_endian != cfg!(target_endian = "big")
            && stored.is_none_or(|header| header.big_endian != big_endian)
        {
            return Ok(false);
        }
        let extents: Vec<_> = chunk.shape().iter().rev().filter(|&&extent| extent > 1).collect();
        let Ok(rank) = ZfpDimensionality::try_from(extents.len() as u32) else { return Ok(false) };
        let dims = std::array::from_fn(|axis| extents.get(axis).map_or(0, |&&extent| extent as usize));
        let config = config(params, scalar_type, rank)?;
        *params = Header { field: ZfpFieldMetadata { scalar_type, dims }, config, big_endian }.to_params()?;
        Ok(true)
    }

    fn max_encoded_len(&self, params: &[u32], len: usize) -> usize {
        let header = Header::parse(params).ok().filter(|header| header.chunk_len() <= len as u64);
        // A chunk of a few elements is padded to a whole block, of up to 256.
        header.map_or(len, |header| header.max_len().min(len.saturating_mul(64).saturating_add(8192)))
    }
}
