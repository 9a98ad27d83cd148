//! The search structures: both B-trees, and the fixed and extensible arrays.
//!
//! They hold keys, records and elements as bytes. What those mean, and how they compare, is passed in.

#![forbid(unsafe_code)]

pub(crate) mod btree1;
pub(crate) mod btree2;
mod extensible_array;
mod fixed_array;

pub(crate) use extensible_array::ExtensibleArray;
pub(crate) use fixed_array::FixedArray;

use std::cmp::Ordering;

use rustc_hash::FxHashSet;

use crate::Result;
use crate::format::{Address, Block, BlockShape, Encoder, Sizes};
use crate::store::Kind;

/// Finds the index below `count` at which `compare` is equal, or else where that would be.
/// `compare` says how what is sought compares with the item at an index.
#[inline]
pub(crate) fn search(
    count: usize,
    mut compare: impl FnMut(usize) -> Result<Ordering>,
) -> Result<Result<usize, usize>> {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        match compare(middle)? {
            Ordering::Less => high = middle,
            Ordering::Greater => low = middle + 1,
            Ordering::Equal => return Ok(Ok(middle)),
        }
    }
    Ok(Err(low))
}

/// The nodes that a walk has met. Meeting one twice means that the "tree" is none.
#[derive(Default)]
pub(crate) struct Visited {
    first: smallvec::SmallVec<[Address; 4]>,
    others: FxHashSet<Address>,
}

impl Visited {
    pub fn enter(&mut self, address: Address) -> Result<()> {
        let is_new = match self.first.len() {
            _ if self.first.contains(&address) => false,
            len if len < self.first.inline_size() => {
                self.first.push(address);
                true
            }
            _ => self.others.insert(address),
        };
        if is_new { Ok(()) } else { Err(corrupt!("the node at {address} has two parents")) }
    }
}

/// What an array's elements are. Each starts with an address, which is undefined until it is set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Elements {
    pub filtered: bool,
    pub len: usize,
}

impl Elements {
    fn check(self, client: u8, len: u8) -> Result<()> {
        if (client, usize::from(len)) != (self.filtered.into(), self.len) {
            return Err(corrupt!(
                "the chunk index has {len}-byte elements of class {client}, which the dataset rules out"
            ));
        }
        Ok(())
    }

    /// The fields that follow a block's version.
    fn prefix(self, header: Address, sizes: Sizes) -> Vec<u8> {
        let mut fields = vec![self.filtered.into()];
        fields.address(header, sizes);
        fields
    }

    /// A block of `fields`, then `count` unset elements, then `pointers` undefined addresses.
    fn block(
        self,
        shape: BlockShape,
        prefix: Vec<u8>,
        count: usize,
        pointers: usize,
        sizes: Sizes,
    ) -> Result<Block> {
        let mut fields = Block::buffer(shape)?;
        fields.extend(prefix);
        for _ in 0..count {
            fields.address(Address::NONE, sizes).zeros(self.len - sizes.offset());
        }
        fields.resize(fields.len() + pointers * sizes.offset(), 0xff);
        Block::try_new(shape, &fields)
    }

    /// Visits the `count` elements at `at` in `block`, whose first has index `first`.
    fn visit(
        self,
        block: &Block,
        at: usize,
        count: usize,
        first: u64,
        visit: &mut ElementVisitor,
    ) -> Result<()> {
        let elements = block.bytes[at..at + count * self.len].chunks_exact(self.len);
        (first..).zip(elements).try_for_each(|(index, element)| visit(index, element))
    }
}

/// Sees each block of an array before a walk reads it, and says whether the walk goes into it.
pub(crate) type Admit<'a> = dyn FnMut(Kind, Address, BlockShape) -> bool + 'a;

pub(crate) type ElementVisitor<'a> = dyn FnMut(u64, &[u8]) -> Result<()> + 'a;
