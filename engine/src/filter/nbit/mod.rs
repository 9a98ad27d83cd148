//! Filter 5: only the significant bits of each number.

mod layout;

use self::layout::Layout;
use super::bits::{BitReader, BitWriter};
use super::buffer::{claimed_len, grow, reserve};
use super::codec::to_param;
use super::{ChunkInfo, Codec, Decoded, Encoded};
use crate::Result;
use crate::format::datatype::Class;

pub(super) struct NBit;

const MAX_PARAMS: usize = 4096;

/// The bytes of a chunk and the layout of its elements, or `None` if every bit is kept.
fn packing(params: &[u32]) -> Result<Option<(u64, Layout)>> {
    match params {
        &[len, keeps_all, count, ref description @ ..] if len as usize == params.len() => {
            if keeps_all != 0 {
                return Ok(None);
            }
            let layout = Layout::parse(description)?;
            Ok(Some((u64::from(count) * layout.size as u64, layout)))
        }
        _ => Err(corrupt!("its parameters are incomplete")),
    }
}

impl Codec for NBit {
    fn id(&self) -> u16 {
        5
    }

    fn name(&self) -> &str {
        "nbit"
    }

    fn decode(&self, params: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        let Some((len, layout)) = packing(params)? else { return Ok(Decoded::Input(input.len())) };
        let out = grow(out, claimed_len(len, limit)?)?;
        let mut reader = BitReader::new(input);
        for element in out.chunks_exact_mut(layout.size) {
            layout.walk(0, &mut |index, lowest, count| element[index] = (reader.read(count) << lowest) as u8);
            if reader.is_overrun() {
                return Err(corrupt!("the stream is cut off"));
            }
        }
        Ok(Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        // Some releases of libhdf5 refuse to read a chunk that went through the filter without a datatype.
        let Some((len, layout)) = packing(params)? else {
            return Ok(if params.len() > 3 { Encoded::InputThenOutput } else { copy(input, out)? });
        };
        if len != input.len() as u64 {
            return Err(invalid!("it must come before any filter that changes the chunk's size"));
        }
        if layout.confuses_libhdf5(false) {
            return Err(unsupported!("libhdf5 cannot unpack a member that follows an array of compounds"));
        }
        reserve(out, input.len() + 1)?;
        let mut writer = BitWriter::new(out);
        for element in input.chunks_exact(layout.size) {
            layout.walk(0, &mut |index, lowest, count| {
                writer.write(u32::from(element[index]) >> lowest, count)
            });
        }
        writer.finish_with_padding();
        Ok(Encoded::Output)
    }

    fn set_local(&self, params: &mut Vec<u32>, chunk: &ChunkInfo<'_>) -> Result<bool> {
        *params = vec![0, 1, to_param(chunk.element_count(), "the number of elements in a chunk")?];
        if let Class::Integer { .. } | Class::Float(_) | Class::Array { .. } | Class::Compound(_) =
            chunk.ty.class
        {
            layout::describe(chunk.ty, params)?;
            params[1] = u32::from(!Layout::parse(&params[3..])?.has_unused_bits());
        }
        if params.len() > MAX_PARAMS {
            return Err(invalid!("the datatype takes more than {MAX_PARAMS} parameters to describe"));
        }
        params[0] = params.len() as u32;
        Ok(true)
    }

    fn max_encoded_len(&self, _: &[u32], len: usize) -> usize {
        len.saturating_add(1)
    }
}

/// An unchanged chunk, for which an optional filter counts as skipped.
fn copy(input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
    reserve(out, input.len())?;
    out.extend_from_slice(input);
    Ok(Encoded::OutputIfShorter)
}
