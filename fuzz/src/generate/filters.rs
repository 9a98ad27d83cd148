//! Filter pipelines, each with elements that suit it.

use h5glass::dataset::DatasetCreateBuilder;
use h5glass::datatype::{ByteOrder, TypeClass};
use h5glass::filters::{SZip, ScaleOffset};
use h5glass::{Datatype, Result};

use super::elements::{Element, Kind};
use super::{Features, Maker};

const BZIP2: i32 = 307;
const LZF: i32 = 32000;
const BLOSC: i32 = 32001;
const LZ4: i32 = 32004;
const BITSHUFFLE: i32 = 32008;
const ZFP: i32 = 32013;
const ZSTD: i32 = 32015;

#[derive(Clone, Copy)]
enum Compressor {
    None,
    Deflate,
    Szip,
    NBit,
    ScaleOffset,
    Plugin(i32),
}

/// N-bit cannot pack those.
fn has_vax_float(datatype: &Datatype) -> bool {
    match (datatype.member_types(), datatype.base()) {
        (Ok(members), _) => members.iter().any(|(_, member)| has_vax_float(member)),
        (_, Ok(base)) => has_vax_float(&base),
        _ => datatype.byte_order() == ByteOrder::Vax,
    }
}

impl Maker<'_, '_> {
    /// Adds filters for chunks of the shape `chunk`, and returns the type of their elements.
    pub(super) fn add_filters(
        &mut self,
        list: &mut DatasetCreateBuilder,
        chunk: &[usize],
    ) -> Result<Element> {
        let (own, plugin) = (Features::FILTERS, Features::PLUGIN_FILTERS);
        let compressor = self.choose(&[
            (Features::empty(), Compressor::None),
            (own, Compressor::Deflate),
            (own, Compressor::Deflate),
            (own, Compressor::Szip),
            (own | Features::ODD_TYPES, Compressor::NBit),
            (own, Compressor::ScaleOffset),
            (plugin, Compressor::Plugin(BZIP2)),
            (plugin, Compressor::Plugin(LZF)),
            (plugin, Compressor::Plugin(BLOSC)),
            (plugin, Compressor::Plugin(BLOSC)),
            (plugin, Compressor::Plugin(LZ4)),
            (plugin, Compressor::Plugin(BITSHUFFLE)),
            (plugin | Features::FLOATS, Compressor::Plugin(ZFP)),
            (plugin, Compressor::Plugin(ZSTD)),
        ]);
        let element = match compressor {
            Compressor::NBit if self.dice.one_in(3) => match self.plain_type(1)? {
                unsuited if has_vax_float(&unsuited) => Element::plain(self.narrow_integer()?),
                datatype => Element::plain(datatype),
            },
            Compressor::NBit => Element::plain(self.narrow_integer()?),
            Compressor::Plugin(ZFP) => {
                Element::plain(self.float()?.with_byte_order(ByteOrder::LittleEndian)?)
            }
            Compressor::Szip | Compressor::ScaleOffset if self.sometimes(Features::FLOATS, 3) => {
                Element::plain(self.float()?)
            }
            Compressor::Szip | Compressor::ScaleOffset => Element::plain(self.integer()?),
            Compressor::None | Compressor::Deflate => self.element()?,
            Compressor::Plugin(_) => Element::plain(self.plain_type(0)?),
        };
        let count: usize = chunk.iter().product();
        let takes_bytes =
            matches!(compressor, Compressor::None | Compressor::Deflate | Compressor::Plugin(LZF | ZSTD));
        if takes_bytes && self.sometimes(own, 2) {
            list.shuffle();
        }
        match compressor {
            Compressor::None => &mut *list,
            Compressor::Deflate => list.deflate(self.dice.within(0..=9) as u8),
            Compressor::Szip if count >= 2 => {
                let block = 2 * self.dice.within(1..=(count / 2).min(16));
                list.szip(self.dice.pick(&[SZip::NearestNeighbor, SZip::Entropy]), block as u8)
            }
            Compressor::Szip => list,
            Compressor::NBit => list.nbit(),
            Compressor::ScaleOffset => list.scale_offset(match element.datatype.class() {
                TypeClass::Float => ScaleOffset::FloatDScale(2),
                _ => ScaleOffset::Integer(0),
            }),
            Compressor::Plugin(ZFP) if count == 1 => list,
            Compressor::Plugin(id) => list.add_filter(id, &self.parameters(id)),
        };
        // libhdf5 has no checksums for variable-length elements.
        if element.kind == Kind::Bytes && self.sometimes(own, 4) {
            list.fletcher32();
        }
        Ok(element)
    }

    fn parameters(&mut self, id: i32) -> Vec<u32> {
        let mut up_to = |most: usize| self.dice.within(0..=most) as u32;
        match id {
            BZIP2 => vec![1],
            BLOSC => vec![0, 0, 0, 0, up_to(9), up_to(2), up_to(5)],
            LZ4 => vec![64 * up_to(2)],
            BITSHUFFLE => vec![8 * up_to(2), [0, 2, 3][up_to(2) as usize]],
            ZFP if up_to(1) == 1 => vec![2, 0, 8 + up_to(20)],
            ZFP => vec![5],
            ZSTD => vec![1 + up_to(4)],
            _ => Vec::new(),
        }
    }
}
