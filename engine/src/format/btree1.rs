//! A node of a version 1 B-tree. Specification: III.A.1.

use super::{Address, Decoder, Encoder, Seal, Sizes, Structure};
use crate::Result;

/// What a tree indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Indexes {
    /// Child `i` holds the names after key `i`, up to and including key `i + 1`.
    Names = 0,
    /// Child `i` holds the chunks from key `i` up to key `i + 1`.
    Chunks = 1,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NodeShape {
    pub indexes: Indexes,
    pub key_len: usize,
    pub capacity: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub shape: NodeShape,
    pub level: u8,
    pub left: Address,
    pub right: Address,
    /// One more key than there are children, end to end.
    pub keys: Vec<u8>,
    pub children: Vec<Address>,
}

impl Node {
    pub fn empty(shape: NodeShape) -> Self {
        let (left, right) = (Address::NONE, Address::NONE);
        Self { shape, level: 0, left, right, keys: vec![0; shape.key_len], children: Vec::new() }
    }

    #[inline]
    pub fn key(&self, index: usize) -> &[u8] {
        &self.keys[index * self.shape.key_len..][..self.shape.key_len]
    }

    pub fn last_key(&self) -> &[u8] {
        self.key(self.children.len())
    }

    pub fn set_key(&mut self, index: usize, key: &[u8]) {
        self.keys[index * key.len()..][..key.len()].copy_from_slice(key);
    }

    /// Inserts `child` with `key` to its left.
    pub fn insert(&mut self, index: usize, key: &[u8], child: Address) {
        self.keys.splice(index * key.len()..index * key.len(), key.iter().copied());
        self.children.insert(index, child);
    }

    /// Removes a child and the key that belongs to it.
    pub fn remove(&mut self, index: usize) {
        let key = index + usize::from(self.shape.indexes == Indexes::Names);
        self.keys.drain(key * self.shape.key_len..(key + 1) * self.shape.key_len);
        self.children.remove(index);
    }

    /// Moves the children from `index` on into a new node. Both keep the key between them.
    pub fn split_off(&mut self, index: usize) -> Self {
        let keys = self.keys[index * self.shape.key_len..].to_vec();
        self.keys.truncate((index + 1) * self.shape.key_len);
        Self { keys, children: self.children.split_off(index), ..*self }
    }
}

impl Structure for Node {
    type Args = NodeShape;

    fn first_len(shape: NodeShape, sizes: Sizes) -> u64 {
        (8 + (2 + shape.capacity) * sizes.offset() + (shape.capacity + 1) * shape.key_len) as u64
    }

    fn seal(_: &[u8], _: NodeShape, _: Sizes) -> Seal {
        Seal::None
    }

    fn decode(image: Vec<u8>, shape: NodeShape, sizes: Sizes) -> Result<Self> {
        let mut fields = Decoder::new(&image);
        fields.signature(b"TREE")?;
        if fields.u8()? != shape.indexes as u8 {
            return Err(corrupt!("the node belongs to another type of tree"));
        }
        let (level, count) = (fields.u8()?, usize::from(fields.u16()?));
        if count > shape.capacity {
            return Err(corrupt!("{count} children are more than the {} that fit", shape.capacity));
        }
        let (left, right) = (fields.address(sizes)?, fields.address(sizes)?);
        let mut keys = Vec::with_capacity((count + 1) * shape.key_len);
        let mut children = Vec::with_capacity(count);
        for _ in 0..count {
            keys.bytes(fields.take(shape.key_len)?);
            children.push(fields.address(sizes)?);
        }
        keys.bytes(fields.take(shape.key_len)?);
        Ok(Self { shape, level, left, right, keys, children })
    }

    fn fits(&self, shape: NodeShape) -> bool {
        self.shape == shape
    }

    fn image_len(&self, sizes: Sizes) -> usize {
        Self::first_len(self.shape, sizes) as usize
    }

    fn encode(&self, sizes: Sizes, out: &mut Vec<u8>) -> Seal {
        out.bytes(b"TREE").u8(self.shape.indexes as u8).u8(self.level).u16(self.children.len() as u16);
        out.address(self.left, sizes).address(self.right, sizes);
        for (index, &child) in self.children.iter().enumerate() {
            out.bytes(self.key(index)).address(child, sizes);
        }
        out.bytes(self.last_key());
        Seal::None
    }
}
