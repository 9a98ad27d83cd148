//! The header of a fractal heap, and the geometry of its doubling table. Specification: III.G.

use binrw::{BinRead, BinWrite};

use super::{Address, Decoder, Length, Seal, Sizes, Structure, emit, parse, width_of};
use crate::Result;

#[derive(Clone, Debug, Default, BinRead, BinWrite)]
#[brw(magic = b"FRHP\0", import(sizes: Sizes))]
pub(crate) struct FractalHeapHeader {
    pub id_len: u16,
    pub pipeline_len: u16,
    /// Bit 0: huge IDs have wrapped around. Bit 1: direct blocks have checksums.
    pub flags: u8,
    pub max_managed_len: u32,
    #[brw(args(sizes))]
    pub last_huge_id: Length,
    #[brw(args(sizes))]
    pub huge_tree: Address,
    #[brw(args(sizes))]
    pub free_bytes: Length,
    #[brw(args(sizes))]
    pub free_space: Address,
    /// The heap offsets that the root block spans.
    #[brw(args(sizes))]
    pub span: Length,
    #[brw(args(sizes))]
    pub allocated_bytes: Length,
    /// The offset just past the last direct block, or 0 while the root is direct.
    #[brw(args(sizes))]
    pub next_block: Length,
    #[brw(args(sizes))]
    pub managed_count: Length,
    #[brw(args(sizes))]
    pub huge_bytes: Length,
    #[brw(args(sizes))]
    pub huge_count: Length,
    #[brw(args(sizes))]
    pub tiny_bytes: Length,
    #[brw(args(sizes))]
    pub tiny_count: Length,
    pub width: u16,
    #[brw(args(sizes))]
    pub first_block_len: Length,
    #[brw(args(sizes))]
    pub max_direct_len: Length,
    pub offset_bits: u16,
    pub first_root_rows: u16,
    #[brw(args(sizes))]
    pub root: Address,
    /// 0 if the root is a direct block.
    pub root_rows: u16,
    #[br(if(pipeline_len > 0), args(sizes, pipeline_len))]
    #[bw(args(sizes, *pipeline_len))]
    pub filtered: Option<Filtered>,
}

#[derive(Clone, Debug, BinRead, BinWrite)]
#[brw(import(sizes: Sizes, _pipeline_len: u16))]
pub(crate) struct Filtered {
    #[brw(args(sizes))]
    pub root_len: Length,
    pub root_mask: u32,
    #[br(count = _pipeline_len)]
    pub pipeline: Vec<u8>,
}

impl FractalHeapHeader {
    fn len(pipeline_len: u16, sizes: Sizes) -> usize {
        let filters = if pipeline_len > 0 { sizes.length() + 4 + usize::from(pipeline_len) } else { 0 };
        26 + 12 * sizes.length() + 3 * sizes.offset() + filters
    }

    /// The bytes of a heap offset.
    pub fn offset_width(&self) -> usize {
        usize::from(self.offset_bits).div_ceil(8)
    }

    /// The bytes of an object's length in its ID.
    pub fn length_width(&self) -> usize {
        (self.max_direct_len.0.ilog2().div_ceil(8) as usize).min(width_of(self.max_managed_len.into()))
    }

    /// The span of each block in `row`.
    pub fn block_len(&self, row: usize) -> u64 {
        self.first_block_len.0 << row.saturating_sub(1)
    }

    /// The span of the first `rows` rows.
    pub fn rows_len(&self, rows: usize) -> u64 {
        if rows == 0 { 0 } else { self.block_len(rows) * u64::from(self.width) }
    }

    /// The row that holds `offset`, counted from the start of an indirect block.
    pub fn row_of(&self, offset: u64) -> usize {
        (offset / self.rows_len(1)).checked_ilog2().map_or(0, |bits| bits as usize + 1)
    }

    /// How many rows of an indirect block hold direct blocks.
    pub fn direct_rows(&self) -> usize {
        (self.max_direct_len.0.ilog2() - self.first_block_len.0.ilog2()) as usize + 2
    }

    pub fn max_root_rows(&self) -> usize {
        self.row_of((1 << self.offset_bits.min(62)) - 1) + 1
    }

    fn is_possible(&self) -> bool {
        let (first, max) = (self.first_block_len.0, self.max_direct_len.0);
        [self.width.into(), first, max].iter().all(|value: &u64| value.is_power_of_two())
            && (64..=max).contains(&first)
            && max <= 1 << 31
            && (1..=64).contains(&self.offset_bits)
            && 2 * max >= self.rows_len(1)
            && usize::from(self.root_rows) <= self.max_root_rows()
            && usize::from(self.id_len) > self.offset_width() + self.length_width()
    }
}

impl Structure for FractalHeapHeader {
    type Args = ();

    fn first_len((): (), sizes: Sizes) -> u64 {
        Self::len(0, sizes) as u64
    }

    fn full_len(first: &[u8], (): (), sizes: Sizes) -> Result<u64> {
        let mut fields = Decoder::new(first);
        fields.signature(b"FRHP")?;
        fields.take(3)?;
        Ok(Self::len(fields.u16()?, sizes) as u64)
    }

    fn decode(image: Vec<u8>, (): (), sizes: Sizes) -> Result<Self> {
        let header: Self = parse(&image, (sizes,))?;
        if header.is_possible() { Ok(header) } else { Err(corrupt!("its doubling table is impossible")) }
    }

    fn image_len(&self, sizes: Sizes) -> usize {
        Self::len(self.pipeline_len, sizes)
    }

    fn encode(&self, sizes: Sizes, out: &mut Vec<u8>) -> Seal {
        emit(self, (sizes,), out);
        Seal::Last
    }
}
