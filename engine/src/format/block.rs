//! A structure that is used in its stored form: a table of fixed-size slots, or heap bytes.
//! Specification: III.D, III.G, VII.C and VII.D.

use super::{Address, Decoder, Encoder, Seal, Sizes, Structure, bytes::uint};
use crate::{Result, limits};

/// What a block must look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BlockShape {
    pub len: usize,
    /// Followed by a version byte of 0.
    pub signature: Option<&'static [u8; 4]>,
    pub seal: Seal,
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub bytes: Vec<u8>,
    shape: BlockShape,
}

impl Block {
    /// A block that starts with its signature and `fields`, and goes on with zeros.
    pub fn new(shape: BlockShape, fields: &[u8]) -> Self {
        Self::in_buffer(Vec::with_capacity(shape.len), shape, fields)
    }

    /// The same, for a length that the file dictates.
    pub fn try_new(shape: BlockShape, fields: &[u8]) -> Result<Self> {
        Ok(Self::in_buffer(Self::buffer(shape)?, shape, fields))
    }

    /// An empty buffer with room for such a block.
    pub fn buffer(shape: BlockShape) -> Result<Vec<u8>> {
        limits::check_memory(shape.len as u64, 1)?;
        let mut bytes = Vec::new();
        let reserved = bytes.try_reserve_exact(shape.len);
        reserved
            .map(|()| bytes)
            .map_err(|_| over_limit!("there is no memory for a block of {} bytes", shape.len))
    }

    fn in_buffer(mut bytes: Vec<u8>, shape: BlockShape, fields: &[u8]) -> Self {
        if let Some(signature) = shape.signature {
            bytes.bytes(signature).u8(0);
        }
        bytes.bytes(fields).resize(shape.len, 0);
        Self { bytes, shape }
    }

    pub fn address(&self, at: usize, sizes: Sizes) -> Address {
        Address::from_field(uint(&self.bytes[at..at + sizes.offset()]), sizes.offset())
    }

    pub fn put(&mut self, at: usize, bytes: &[u8]) {
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
    }

    pub fn put_address(&mut self, at: usize, address: Address, sizes: Sizes) {
        self.put(at, Vec::new().address(address, sizes));
    }

    /// Bits count from the top of the byte at `bitmap`.
    pub fn bit(&self, bitmap: usize, index: usize) -> bool {
        self.bytes[bitmap + index / 8] & (0x80 >> (index % 8)) != 0
    }

    pub fn set_bit(&mut self, bitmap: usize, index: usize) {
        self.bytes[bitmap + index / 8] |= 0x80 >> (index % 8);
    }
}

impl Structure for Block {
    type Args = BlockShape;

    fn first_len(shape: BlockShape, _: Sizes) -> u64 {
        shape.len as u64
    }

    fn seal(_: &[u8], shape: BlockShape, _: Sizes) -> Seal {
        shape.seal
    }

    fn decode(bytes: Vec<u8>, shape: BlockShape, _: Sizes) -> Result<Self> {
        if let Some(signature) = shape.signature {
            let mut fields = Decoder::new(&bytes);
            fields.signature(signature)?;
            fields.version(0..=0)?;
        }
        Ok(Self { bytes, shape })
    }

    fn fits(&self, shape: BlockShape) -> bool {
        self.shape.len == shape.len
    }

    fn image_len(&self, _: Sizes) -> usize {
        self.bytes.len()
    }

    fn encode(&self, _: Sizes, out: &mut Vec<u8>) -> Seal {
        out.bytes(&self.bytes);
        self.shape.seal
    }
}
