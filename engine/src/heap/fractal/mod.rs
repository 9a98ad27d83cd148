//! The fractal heap. An object is *managed* in a direct block, *huge* in space of its own, or *tiny*
//! in its ID.

mod blocks;
mod direct;
mod huge;
mod sections;
mod survey;

use std::borrow::Cow;

use h5glass_vfd::Cause;

use self::blocks::DirectBlock;
pub(crate) use self::survey::HeapBlock;
use crate::Result;
use crate::filter::Chain;
use crate::format::fractal_heap::{Filtered, FractalHeapHeader};
use crate::format::{Address, Block, Decoder, Encoder, Length, Structure, pipeline};
use crate::index::btree2::NodeVisitor;
use crate::store::{Kind, Ref, Scope};

const MANAGED: u8 = 0x00;
const HUGE: u8 = 0x10;
const TINY: u8 = 0x20;

/// The longest tiny object whose length fits the first byte of its ID.
const SHORT_TINY_LEN: usize = 16;

/// The parameters that differ between libhdf5's heaps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HeapShape {
    pub id_len: usize,
    first_block_len: u64,
    offset_bits: u16,
}

impl HeapShape {
    pub const LINKS: Self = Self { id_len: 7, first_block_len: 512, offset_bits: 32 };
    pub const MESSAGES: Self = Self { id_len: 8, first_block_len: 1024, offset_bits: 40 };
}

pub(crate) struct FractalHeap<'a> {
    scope: Scope<'a>,
    pub address: Address,
    header: FractalHeapHeader,
    chain: Option<Chain>,
    /// The direct block that was last read.
    last_block: Option<(DirectBlock, BlockBytes)>,
}

enum BlockBytes {
    Cached(Ref<Block>),
    Decoded(Vec<u8>),
}

impl BlockBytes {
    fn get(&self) -> &[u8] {
        match self {
            Self::Cached(block) => &block.bytes,
            Self::Decoded(bytes) => bytes,
        }
    }
}

/// The header's statistics are not to be trusted, so they saturate.
fn adjust(statistic: &mut Length, by: i64) {
    statistic.0 = statistic.0.saturating_add_signed(by);
}

impl<'a> FractalHeap<'a> {
    /// `pipeline` is the body of a filter pipeline message, for a heap whose blocks are filtered.
    pub fn create(scope: Scope<'a>, shape: HeapShape, pipeline: Option<Vec<u8>>) -> Result<Self> {
        let header = FractalHeapHeader {
            id_len: shape.id_len as u16,
            pipeline_len: pipeline.as_ref().map_or(0, |body| body.len() as u16),
            flags: 2,
            max_managed_len: 4096,
            width: 4,
            first_block_len: Length(shape.first_block_len),
            max_direct_len: Length(if scope.sizes().length > 2 { 1 << 16 } else { 1 << 15 }),
            offset_bits: shape.offset_bits.min(8 * u16::from(scope.sizes().length)),
            first_root_rows: 1,
            filtered: pipeline.map(|pipeline| Filtered { root_len: Length(0), root_mask: 0, pipeline }),
            ..Default::default()
        };
        Self::open(scope, scope.create(Kind::FractalHeapHeader, header)?)
    }

    #[inline]
    pub fn open(scope: Scope<'a>, address: Address) -> Result<Self> {
        let header = FractalHeapHeader::clone(&*scope.get(Kind::FractalHeapHeader, address, ())?);
        let stages =
            header.filtered.as_ref().map(|filtered| pipeline::decode(&filtered.pipeline)).transpose()?;
        let chain = stages.map(|stages| Chain::new(&stages, scope.codecs()));
        Ok(Self { scope, address, header, chain, last_block: None })
    }

    pub fn id_len(&self) -> usize {
        self.header.id_len.into()
    }

    fn save_header(&self) -> Result<()> {
        self.scope
            .modify::<FractalHeapHeader>(Kind::FractalHeapHeader, self.address, ())?
            .clone_from(&self.header);
        Ok(())
    }

    /// A key that puts IDs in the order of their objects in the heap.
    pub fn position(&self, id: &[u8]) -> u64 {
        self.managed_place(id).map_or(0, |(offset, _)| offset)
    }

    fn managed_place(&self, id: &[u8]) -> Result<(u64, u64)> {
        let mut fields = Decoder::new(id);
        fields.u8()?;
        Ok((fields.uint(self.header.offset_width())?, fields.uint(self.header.length_width())?))
    }

    fn tiny_object<'id>(&self, id: &'id [u8]) -> Result<&'id [u8]> {
        let mut fields = Decoder::new(id);
        let mut len = usize::from(fields.u8()? & 0x0f);
        if self.id_len() > SHORT_TINY_LEN + 2 {
            len = len << 8 | usize::from(fields.u8()?);
        }
        fields.take(len + 1)
    }

    fn class(&self, id: &[u8]) -> Result<u8> {
        match id.first().map(|first| first & 0xf0) {
            Some(class @ (MANAGED | HUGE | TINY)) => Ok(class),
            _ => Err(corrupt!("an ID in the fractal heap at {} is of an unknown kind", self.address)),
        }
    }

    /// An object's bytes, which are owned only if it is huge.
    pub fn read<'s>(&'s mut self, id: &'s [u8]) -> Result<Cow<'s, [u8]>> {
        match self.class(id)? {
            TINY => self.tiny_object(id).map(Cow::Borrowed),
            HUGE => {
                let place = self.huge_place(id)?;
                let stored = self.scope.read_raw_vec(place.address, place.stored_len, Cause::CacheMiss)?;
                match &self.chain {
                    Some(chain) => chain.decode(stored, place.mask, place.len as usize).map(Cow::Owned),
                    None => Ok(Cow::Owned(stored)),
                }
            }
            _ => {
                let (offset, len) = self.managed_place(id)?;
                let (block, bytes) = match self.last_block.take() {
                    Some((block, bytes)) if block.span().contains(&offset) => (block, bytes),
                    _ => self.block_of(offset).and_then(|block| Ok((block, self.read_block(block)?)))?,
                };
                let range = self.object_range(block, offset, len)?;
                Ok(Cow::Borrowed(&self.last_block.insert((block, bytes)).1.get()[range]))
            }
        }
    }

    /// Up to `len` bytes from the start of an object and the number of those that follow, if it can be read in part.
    #[inline]
    pub fn read_start(&self, id: &[u8], len: u64) -> Result<Option<(Vec<u8>, u64)>> {
        if self.class(id)? != HUGE || self.chain.is_some() {
            return Ok(None);
        }
        let place = self.huge_place(id)?;
        self.scope.check_range(place.address, place.stored_len)?;
        let start = self.scope.read_raw_vec(place.address, place.stored_len.min(len), Cause::CacheMiss)?;
        Ok(Some((start, place.stored_len.saturating_sub(len))))
    }

    /// The mean length of the objects that have space of their own.
    pub fn mean_huge_len(&self) -> u64 {
        self.header.huge_bytes.0.checked_div(self.header.huge_count.0).unwrap_or(0)
    }

    /// Stores an object, and returns its ID.
    pub fn insert(&mut self, object: &[u8]) -> Result<Vec<u8>> {
        let (mut id, len) = (Vec::with_capacity(self.id_len() + 8), object.len() as u64);
        self.last_block = None;
        if len > self.max_managed_len() {
            self.insert_huge(object, id.u8(HUGE))?;
        } else if (1..self.id_len()).contains(&object.len()) && self.id_len() <= SHORT_TINY_LEN + 1 {
            id.u8(TINY | (len - 1) as u8).bytes(object);
            adjust(&mut self.header.tiny_count, 1);
            adjust(&mut self.header.tiny_bytes, len as i64);
        } else {
            let offset = self.insert_managed(object)?;
            id.u8(MANAGED).uint(offset, self.header.offset_width()).uint(len, self.header.length_width());
        }
        id.resize(self.id_len(), 0);
        self.save_header().map(|()| id)
    }

    /// Puts as many other bytes in the place of an object. False if its ID would have to change for that.
    pub fn overwrite(&mut self, id: &[u8], object: &[u8]) -> Result<bool> {
        match self.class(id)? {
            MANAGED if self.chain.is_none() => {}
            HUGE if self.chain.is_none() => return self.overwrite_huge(id, object),
            _ => return Ok(false),
        }
        self.scope.tie(self.address);
        self.last_block = None;
        self.put_managed(self.managed_place(id)?.0, object).map(|()| true)
    }

    pub fn remove(&mut self, id: &[u8]) -> Result<()> {
        self.scope.tie(self.address);
        self.last_block = None;
        match self.class(id)? {
            TINY => {
                let len = self.tiny_object(id)?.len();
                adjust(&mut self.header.tiny_count, -1);
                adjust(&mut self.header.tiny_bytes, -(len as i64));
            }
            HUGE => self.remove_huge(id)?,
            _ => self.managed_place(id).and_then(|(offset, len)| self.remove_managed(offset, len))?,
        }
        self.save_header()
    }

    /// Visits the heap's structures, but not its huge objects and their tree.
    pub fn walk(&self, visit: &mut NodeVisitor) -> Result<()> {
        self.walk_sections(visit)?;
        self.walk_blocks(&mut |_| Ok(()), visit)?;
        visit(Kind::FractalHeapHeader, self.address, self.header.image_len(self.scope.sizes()))
    }

    pub fn delete(self) -> Result<()> {
        self.delete_huge_objects()?;
        self.walk(&mut |kind, address, len| self.scope.delete(kind, address, len))
    }
}
