//! A free-space manager's header and section list, and the file space info message. Specification: III.H and IV.A.2.x.

use binrw::{BinRead, BinWrite};

use super::structure::fixed_structure;
use super::{Address, Decoder, Encoder, Length, Sizes, width_of};
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, BinRead, BinWrite)]
#[brw(repr = u8)]
pub(crate) enum Client {
    FractalHeap = 0,
    File = 1,
}

#[derive(Clone, Copy, Debug, BinRead, BinWrite)]
#[brw(magic = b"FSHD\0", import(sizes: Sizes))]
pub(crate) struct FreeSpaceHeader {
    pub client: Client,
    #[brw(args(sizes))]
    pub free_bytes: Length,
    #[brw(args(sizes))]
    pub count: Length,
    #[brw(args(sizes))]
    pub stored_count: Length,
    #[brw(args(sizes))]
    pub ghost_count: Length,
    pub classes: u16,
    pub shrink_percent: u16,
    pub expand_percent: u16,
    #[br(assert((1..=64).contains(&offset_bits), "offsets of {offset_bits} bits are impossible"))]
    pub offset_bits: u16,
    #[brw(args(sizes))]
    pub max_section_len: Length,
    #[brw(args(sizes))]
    pub list: Address,
    /// libhdf5 1.8 looks for the checksum right after the last section, so this must leave out any padding.
    #[brw(args(sizes))]
    pub list_len: Length,
    #[brw(args(sizes))]
    pub list_space: Length,
}

fixed_structure!(FreeSpaceHeader, Last, bytes: 18, addresses: 1, lengths: 7);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Section {
    pub start: u64,
    pub len: u64,
    pub class: u8,
}

impl FreeSpaceHeader {
    pub fn new(client: Client, offset_bits: u16, max_section_len: u64) -> Self {
        let zero = Length(0);
        Self {
            client,
            free_bytes: zero,
            count: zero,
            stored_count: zero,
            ghost_count: zero,
            classes: if client == Client::File { 3 } else { 4 },
            shrink_percent: 80,
            expand_percent: 120,
            offset_bits,
            max_section_len: Length(max_section_len),
            list: Address::NONE,
            list_len: zero,
            list_space: zero,
        }
    }

    pub fn set_totals(&mut self, count: usize, bytes: u64) {
        (self.count, self.stored_count) = (Length(count as u64), Length(count as u64));
        (self.ghost_count, self.free_bytes) = (Length(0), Length(bytes));
    }

    /// The widths of a list's counts, lengths and offsets.
    fn widths(&self) -> [usize; 3] {
        [
            width_of(self.stored_count.0),
            width_of(self.max_section_len.0),
            usize::from(self.offset_bits).div_ceil(8),
        ]
    }

    /// The exact length of the list, if its sections have this many different lengths.
    pub fn list_len_with(&self, lengths: usize, sizes: Sizes) -> u64 {
        let [count_width, len_width, start_width] = self.widths();
        (9 + sizes.offset() + lengths * (count_width + len_width)) as u64
            + self.stored_count.0 * (start_width as u64 + 1)
    }

    pub fn decode_list(&self, image: &[u8], sizes: Sizes) -> Result<Vec<Section>> {
        let [count_width, len_width, start_width] = self.widths();
        let mut fields = Decoder::new(image);
        fields.signature(b"FSSE")?;
        fields.version(0..=0)?;
        fields.address(sizes)?;
        let mut sections = Vec::new();
        while (sections.len() as u64) < self.stored_count.0 {
            let (count, len) = (fields.uint(count_width)?, fields.uint(len_width)?);
            for _ in 0..count {
                let (start, class) = (fields.uint(start_width)?, fields.u8()?);
                // A heap's sections of whole blocks go on with their place in an indirect block.
                fields.take(if self.client == Client::FractalHeap && class != 0 {
                    start_width + 6
                } else {
                    0
                })?;
                sections.push(Section { start, len, class });
            }
        }
        Ok(sections)
    }

    /// Encodes `sections`, sorted by length, for the header at `address`.
    pub fn encode_list(&self, address: Address, sections: &[Section], sizes: Sizes, out: &mut Vec<u8>) {
        let [count_width, len_width, start_width] = self.widths();
        out.bytes(b"FSSE\0").address(address, sizes);
        for alike in sections.chunk_by(|a, b| a.len == b.len) {
            out.uint(alike.len() as u64, count_width).uint(alike[0].len, len_width);
            for section in alike {
                out.uint(section.start, start_width).u8(section.class);
            }
        }
    }
}

/// How a file finds space for new structures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strategy {
    /// Free lists, then blocks of small allocations, then the end of the file.
    FreeLists = 0,
    Pages = 1,
    Blocks = 2,
    EndOfFile = 3,
}

/// The file space info message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SpaceInfo {
    pub strategy: Strategy,
    pub persist: bool,
    /// Free sections shorter than this are forgotten.
    pub threshold: u64,
    pub page_len: u64,
    pub page_end_threshold: u16,
    /// The end of allocation when the managers were written.
    pub settled_end: Address,
    /// One for each flavor's small sections, then one for each flavor's large ones.
    pub managers: [Address; 12],
}

impl Default for SpaceInfo {
    fn default() -> Self {
        Self {
            strategy: Strategy::FreeLists,
            persist: false,
            threshold: 1,
            page_len: 4096,
            page_end_threshold: 0,
            settled_end: Address::NONE,
            managers: [Address::NONE; 12],
        }
    }
}

impl SpaceInfo {
    pub fn decode(body: &[u8], sizes: Sizes) -> Result<Self> {
        let mut fields = Decoder::new(body);
        let mut info = Self::default();
        let version = fields.version(0..=1)?;
        let strategy = fields.u8()?;
        info.strategy = match (version, strategy) {
            (0, 1 | 2) | (1, 0) => Strategy::FreeLists,
            (1, 1) => Strategy::Pages,
            (0, 3) | (1, 2) => Strategy::Blocks,
            (0, 4) | (1, 3) => Strategy::EndOfFile,
            _ => return Err(corrupt!("file space strategy {strategy} is unknown")),
        };
        info.persist = if version == 0 { strategy == 1 } else { fields.u8()? != 0 };
        info.threshold = fields.length(sizes)?;
        if version == 1 {
            (info.page_len, info.page_end_threshold) = (fields.length(sizes)?, fields.u16()?);
            info.settled_end = fields.address(sizes)?;
        }
        if info.strategy == Strategy::Pages && !(512..=1 << 30).contains(&info.page_len) {
            return Err(corrupt!("pages of {} bytes are not allowed", info.page_len));
        }
        if info.persist {
            for manager in &mut info.managers[..if version == 0 { 6 } else { 12 }] {
                *manager = fields.address(sizes)?;
            }
        }
        Ok(info)
    }

    pub fn encode(&self, sizes: Sizes) -> Vec<u8> {
        let mut out = vec![1, self.strategy as u8, self.persist.into()];
        out.length(self.threshold, sizes).length(self.page_len, sizes).u16(self.page_end_threshold);
        out.address(self.settled_end, sizes);
        for &manager in self.managers.iter().filter(|_| self.persist) {
            out.address(manager, sizes);
        }
        out
    }
}
