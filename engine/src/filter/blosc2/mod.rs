//! Filter 32026: a Blosc2 frame, which holds Blosc chunks, an index of them, and maybe an array's shape.

mod array;
mod write;

use self::array::Array;
use super::blocks::exactly;
use super::blosc::read::{decompress, decompress_in_frame, repeat_special};
use super::buffer::{claimed_len, reserve};
use super::codec::to_param;
use super::{ChunkInfo, Codec, Decoded, Encoded, blosc};
use crate::Result;
use crate::format::Decoder;

pub(super) struct Blosc2;

const FILTER_VERSION: u32 = 1;
/// The parameters have the shape of a chunk of up to so many dimensions.
const MAX_STORED_RANK: usize = 16;

// The header is MessagePack, but its values have fixed widths and so fixed places.
const MAGIC_AT: usize = 0x02;
const HEADER_LEN_AT: usize = 0x0b;
const FRAME_LEN_AT: usize = 0x10;
const LEN_AT: usize = 0x1e;
const CHUNKS_LEN_AT: usize = 0x27;
const ELEMENT_SIZE_AT: usize = 0x30;
const CHUNK_LEN_AT: usize = 0x3a;
const LAYER_COUNT_AT: usize = 0x5c;

fn cursor_at(bytes: &[u8], at: u64) -> Result<Decoder<'_>> {
    let mut cursor = Decoder::new(bytes);
    cursor.take(usize::try_from(at).unwrap_or(usize::MAX))?;
    Ok(cursor)
}

struct Frame<'a> {
    bytes: &'a [u8],
    /// The chunks, and then their index.
    body: &'a [u8],
    index_at: u64,
    len: u64,
    chunk_len: u64,
    element_size: usize,
}

impl<'a> Frame<'a> {
    fn new(bytes: &'a [u8]) -> Result<Self> {
        let field = |at: usize| cursor_at(bytes, at as u64);
        if field(MAGIC_AT)?.take(8)? != b"b2frame\0" {
            return Err(corrupt!("the chunk is not a Blosc2 frame"));
        }
        Ok(Self {
            bytes,
            body: cursor_at(bytes, u32::from_be_bytes(field(HEADER_LEN_AT)?.array()?).into())?.rest(),
            index_at: u64::from_be_bytes(field(CHUNKS_LEN_AT)?.array()?),
            len: u64::from_be_bytes(field(LEN_AT)?.array()?),
            chunk_len: u32::from_be_bytes(field(CHUNK_LEN_AT)?.array()?).into(),
            element_size: u32::from_be_bytes(field(ELEMENT_SIZE_AT)?.array()?) as usize,
        })
    }

    /// The array's description, among the frame's "metalayers". It had another name at first.
    fn array_layer(&self) -> Result<Option<Decoder<'a>>> {
        let mut names = cursor_at(self.bytes, LAYER_COUNT_AT as u64)?;
        for _ in 0..u16::from_be_bytes(names.array()?) {
            let [tag] = names.array()?;
            let name = names.take(usize::from(tag & 31))?;
            let [_, offset @ ..] = names.array::<5>()?;
            if name == b"b2nd" || name == b"caterva" {
                // The content follows a tag and its length.
                return cursor_at(self.bytes, u64::from(u32::from_be_bytes(offset)) + 5).map(Some);
            }
        }
        Ok(None)
    }

    /// Where each of `count` chunks is.
    fn index(&self, count: usize) -> Result<Vec<u64>> {
        let (stored, len) = (cursor_at(self.body, self.index_at)?.rest(), count.saturating_mul(8));
        let mut index = Vec::new();
        exactly(len, &mut index, |index| decompress(stored, len, index))?;
        Ok(index.as_chunks().0.iter().map(|&entry| u64::from_le_bytes(entry)).collect())
    }

    /// Appends the `len` bytes of a chunk. An entry with its top bit set names a value in place of a chunk.
    fn read_chunk(&self, entry: u64, len: usize, out: &mut Vec<u8>) -> Result<()> {
        if entry >> 63 == 1 {
            return repeat_special((entry >> 56) as u8 & 7, self.element_size, &[], len, out);
        }
        let stored = cursor_at(self.body, entry)?.rest();
        exactly(len, out, |out| decompress_in_frame(stored, Some(self.element_size), len, out))
    }

    fn read_flat(&self, limit: usize, out: &mut Vec<u8>) -> Result<()> {
        let len = claimed_len(self.len, limit)?;
        let chunk_len = if self.chunk_len == 0 { len.max(1) } else { self.chunk_len as usize };
        reserve(out, len)?;
        let index = self.index(check_chunk_count(len.div_ceil(chunk_len))?)?;
        index.into_iter().try_for_each(|entry| self.read_chunk(entry, chunk_len.min(len - out.len()), out))
    }
}

/// The filter writes one chunk to a frame. Many would make the index larger than the data.
fn check_chunk_count(count: usize) -> Result<usize> {
    if count > 1 << 16 { Err(over_limit!("the frame has {count} chunks")) } else { Ok(count) }
}

impl Codec for Blosc2 {
    fn id(&self) -> u16 {
        32026
    }

    fn name(&self) -> &str {
        "blosc2"
    }

    fn decode(&self, _: &[u32], input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<Decoded> {
        let frame = Frame::new(input)?;
        match frame.array_layer()? {
            Some(layer) => Array::parse(layer)?.read(&frame, limit, out)?,
            None => frame.read_flat(limit, out)?,
        }
        Ok(Decoded::Output)
    }

    fn encode(&self, params: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        // PyTables and b2h5py read the frames themselves, without a look at the chunk's mask.
        write::write_frame(params, input, out).map(|()| Encoded::Output)
    }

    /// The C filter has dictionaries and plugins of its own.
    fn is_complete(&self) -> bool {
        false
    }

    fn set_local(&self, params: &mut Vec<u32>, chunk: &ChunkInfo<'_>) -> Result<bool> {
        let (shape, size) = (chunk.shape(), to_param(blosc::element_size(chunk), "the element's size")?);
        params.resize(params.len().clamp(4, 7), 0);
        (params[0], params[2], params[3]) = (FILTER_VERSION, size, chunk.size_param()?);
        if (2..=MAX_STORED_RANK).contains(&shape.len()) {
            params.extend(&[5, 1, 0][params.len() - 4..]);
            params.push(shape.len() as u32);
            params.extend(shape.iter().map(|&extent| extent as u32));
        }
        Ok(write::settings_of(params).is_ok())
    }

    fn max_encoded_len(&self, _: &[u32], len: usize) -> usize {
        array::max_padded_len(len)
    }
}
