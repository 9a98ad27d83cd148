//! Datatypes whose elements are plain bytes.

use h5glass::datatype::{
    BitfieldLayout, ByteOrder, CompoundMember, EnumVariant, IntegerLayout, StringPadding,
};
use h5glass::{Datatype, Result};

use super::{Features, Maker};

const MAX_NESTING: usize = 2;

type MakeType<M> = fn(&mut M, usize) -> Result<Datatype>;

impl Maker<'_, '_> {
    /// `depth` is how many types hold this one.
    pub(super) fn plain_type(&mut self, depth: usize) -> Result<Datatype> {
        let choices: [(Features, MakeType<Self>); 12] = [
            (Features::empty(), |maker, _| maker.integer()),
            (Features::empty(), |maker, _| maker.integer()),
            (Features::FLOATS, |maker, _| maker.float()),
            (Features::FLOATS, |maker, _| maker.float()),
            (Features::STRINGS, |maker, _| maker.fixed_string()),
            (Features::ODD_TYPES, |maker, _| maker.narrow_integer()),
            (Features::ODD_TYPES, |maker, _| maker.odd_type()),
            (Features::ODD_TYPES | Features::FORMAT_V200, |maker, _| Datatype::complex(&maker.float()?)),
            (Features::COMPOSITES, |maker, _| maker.enumeration()),
            (Features::COMPOSITES, Self::compound),
            (Features::COMPOSITES, Self::compound),
            (Features::COMPOSITES, Self::array),
        ];
        let leaves = choices.len() - 3;
        self.choose(&choices[..if depth < MAX_NESTING { choices.len() } else { leaves }])(self, depth)
    }

    fn order(&mut self) -> ByteOrder {
        if self.dice.one_in(4) { ByteOrder::BigEndian } else { ByteOrder::LittleEndian }
    }

    fn integer_of(&mut self, size: usize, offset: usize, precision: usize) -> Result<Datatype> {
        let mut layout = IntegerLayout::builder();
        // libhdf5 only swaps the bytes of a big-endian integer that starts at bit 0, and so loses a narrow one's sign.
        let order = if offset == 0 && precision < 8 * size { ByteOrder::LittleEndian } else { self.order() };
        layout.size(size as _).byte_order(order).signed(self.dice.one_in(2));
        Datatype::from_integer_layout(&layout.bit_offset(offset as _).bit_precision(precision as _).build()?)
    }

    pub(super) fn integer(&mut self) -> Result<Datatype> {
        let size = self.dice.pick(&[4, 1, 2, 8]);
        self.integer_of(size, 0, 8 * size)
    }

    /// At least half of the bits count, since libhdf5 takes a type with fewer for damage.
    pub(super) fn narrow_integer(&mut self) -> Result<Datatype> {
        let size = self.dice.pick(&[4, 1, 2, 8, 3]);
        let precision = self.dice.within(4 * size + 1..=8 * size);
        let offset = self.dice.within(0..=8 * size - precision);
        self.integer_of(size, offset, precision)
    }

    pub(super) fn float(&mut self) -> Result<Datatype> {
        let native =
            if self.dice.one_in(2) { Datatype::from_type::<f64>() } else { Datatype::from_type::<f32>() };
        native?.with_byte_order(self.order())
    }

    fn odd_type(&mut self) -> Result<Datatype> {
        match self.dice.within(0..=5) {
            0 | 1 => {
                let (mut layout, size) = (BitfieldLayout::builder(), self.dice.pick(&[1, 2, 4]));
                layout.size(size).byte_order(self.order()).bit_offset(0).bit_precision(8 * size as u16);
                Datatype::from_bitfield_layout(&layout.build()?)
            }
            2 | 3 => Datatype::opaque(self.dice.within(1..=9))?
                .with_opaque_tag(self.dice.pick(&["tag", "", "eight ch"])),
            4 if self.has(Features::FORMAT_V18) => Datatype::vax_f32(),
            _ => {
                let mut half = Datatype::from_type::<f32>()?.float_layout()?.to_builder();
                half.size(2).bit_precision(16).sign_position(15).exponent_position(10).exponent_size(5);
                Datatype::from_float_layout(&half.mantissa_size(10).exponent_bias(15).build()?)
            }
        }
    }

    fn fixed_string(&mut self) -> Result<Datatype> {
        use StringPadding::{NullPadded, NullTerminated, SpacePadded};
        let size = self.dice.within(1..=12);
        let text =
            if self.dice.one_in(3) { Datatype::fixed_unicode(size) } else { Datatype::fixed_ascii(size) };
        text?.with_string_padding(self.dice.pick(&[NullPadded, NullTerminated, SpacePadded]))
    }

    fn enumeration(&mut self) -> Result<Datatype> {
        let variant = |value: usize| EnumVariant { name: format!("V{value}"), value: value as i128 };
        let variants: Vec<_> = (0..self.dice.within(1..=4)).map(variant).collect();
        Datatype::enumeration(&self.integer()?, &variants)
    }

    fn compound(&mut self, depth: usize) -> Result<Datatype> {
        let (mut members, mut end) = (Vec::new(), 0);
        for number in 0..self.dice.within(1..=4) {
            let (datatype, offset) = (self.plain_type(depth + 1)?, end + self.dice.pick(&[0, 0, 1, 4]));
            end = offset + datatype.size();
            members.push(CompoundMember { name: format!("m{number}"), offset, datatype });
        }
        if self.dice.one_in(4) {
            members.reverse();
        }
        Datatype::compound_with_size(end + self.dice.pick(&[0, 0, 3]), &members)
    }

    fn array(&mut self, depth: usize) -> Result<Datatype> {
        let shape: Vec<_> = (0..self.dice.within(1..=2)).map(|_| self.dice.within(1..=3)).collect();
        Datatype::array(&self.plain_type(depth + 1)?, &shape)
    }
}
