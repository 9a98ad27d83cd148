//! The types of elements, and values for them.

use h5glass::datatype::{ByteOrder, StringPadding, TypeClass};
use h5glass::types::{self, TypeDescriptor, VarLenArray, VarLenAscii, VarLenUnicode};
use h5glass::values::{Reference, Values};
use h5glass::{Datatype, File, H5Type, Hyperslab, Result, Selection, SliceOrIndex};

use super::{Dice, Features, Maker};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Bytes,
    Text,
    Sequence,
    NestedSequence,
    Record,
    Reference(types::Reference),
}

pub(super) struct Element {
    pub datatype: Datatype,
    pub kind: Kind,
}

#[derive(H5Type)]
#[repr(C)]
struct Record {
    number: u16,
    label: VarLenUnicode,
    samples: VarLenArray<f32>,
}

/// A sequence of bytes that can be an item of another, which a `VarLenArray` cannot.
#[derive(Clone, Copy)]
#[repr(C)]
struct Inner {
    len: usize,
    data: *const u8,
}

impl Inner {
    fn new(text: &'static str) -> Self {
        Self { len: text.len(), data: text.as_ptr() }
    }
}

// SAFETY: it has the layout of a `VarLenArray<u8>`, points at static bytes, and is only ever written.
unsafe impl H5Type for Inner {
    fn type_descriptor() -> TypeDescriptor {
        VarLenArray::<u8>::type_descriptor()
    }
}

impl Element {
    pub fn plain(datatype: Datatype) -> Self {
        Self { datatype, kind: Kind::Bytes }
    }
}

impl Maker<'_, '_> {
    pub(super) fn element(&mut self) -> Result<Element> {
        if !self.committed.is_empty() && self.dice.one_in(2) {
            return Ok(Element::plain(self.dice.pick(&self.committed)));
        }
        let (heap, references) = (Features::VARIABLE_LENGTH, Features::REFERENCES);
        let kind = match self.dice.one_in(4) {
            false => Kind::Bytes,
            true => self.choose(&[
                (Features::empty(), Kind::Bytes),
                (heap | Features::STRINGS, Kind::Text),
                (heap, Kind::Sequence),
                (heap, Kind::NestedSequence),
                (heap | Features::STRINGS | Features::COMPOSITES | Features::FLOATS, Kind::Record),
                (references, Kind::Reference(types::Reference::Object)),
                (references, Kind::Reference(types::Reference::Region)),
                (references | Features::FORMAT_V200, Kind::Reference(types::Reference::Std)),
            ]),
        };
        let datatype = match kind {
            Kind::Bytes => self.plain_type(0),
            Kind::Text if self.dice.one_in(2) => Datatype::from_type::<VarLenAscii>(),
            Kind::Text => Datatype::from_type::<VarLenUnicode>(),
            Kind::Sequence => Datatype::from_type::<VarLenArray<i16>>(),
            Kind::NestedSequence => Datatype::from_type::<VarLenArray<Inner>>(),
            Kind::Record => Datatype::from_type::<Record>(),
            Kind::Reference(form) => Datatype::from_descriptor(&TypeDescriptor::Reference(form)),
        };
        Ok(Element { datatype: datatype?, kind })
    }

    pub(super) fn values(&mut self, element: &Element, count: usize) -> Result<Values> {
        let (datatype, dice) = (&element.datatype, &mut self.dice.fork());
        match element.kind {
            Kind::Bytes => {
                let (mut bytes, noise) = (vec![0; count * datatype.size()], dice.pick(&[0, 3, 255]));
                for (index, element) in bytes.chunks_exact_mut(datatype.size()).enumerate() {
                    store(datatype, (index / 3) as u8 ^ (dice.byte() & noise), element)?;
                }
                Values::from_bytes(datatype, bytes)
            }
            Kind::Text => Values::from_strings(datatype, &(0..count).map(|_| word(dice)).collect::<Vec<_>>()),
            Kind::Sequence => typed(count, || Ok(sequence(dice, |dice| i16::from(dice.byte()) - 100))),
            Kind::NestedSequence => typed(count, || Ok(sequence(dice, |dice| Inner::new(word(dice))))),
            Kind::Record => typed(count, || {
                let label = word(dice).parse().map_err(|_| "a word is not text")?;
                Ok(Record {
                    number: dice.byte().into(),
                    label,
                    samples: sequence(dice, |dice| dice.byte().into()),
                })
            }),
            Kind::Reference(form) => {
                let targets = (0..3).map(|_| self.reference(form)).collect::<Result<Vec<_>>>()?;
                let mut values = Values::zeroed(datatype, count)?;
                values.update_references(|slot| *slot = dice.pick(&targets));
                Ok(values)
            }
        }
    }

    fn reference(&mut self, form: types::Reference) -> Result<Option<Reference>> {
        if form == types::Reference::Object || (form == types::Reference::Std && self.dice.one_in(2)) {
            return self.some_object()?.to_reference().map(Some);
        }
        let suits = |dataset: &&h5glass::Dataset| dataset.ndim() > 0 && dataset.size() > 0;
        let Some(dataset) = self.datasets.iter().rfind(suits) else { return Ok(None) };
        let (shape, step) = (dataset.shape(), self.dice.within(1..=2));
        let slice = |&dim: &usize| SliceOrIndex::SliceCount {
            start: 0,
            step,
            count: dim.div_ceil(2).min(3),
            block: 1,
        };
        let selection = match self.dice.within(0..=2) {
            0 => Hyperslab::from(shape.iter().map(slice).collect::<Vec<_>>()).into(),
            1 => Selection::Points(ndarray::Array2::from_shape_fn((2, shape.len()), |(at, axis)| {
                at % shape[axis]
            })),
            _ => Selection::All,
        };
        Ok(dataset.region_reference(selection)?.into())
    }
}

fn word(dice: &mut Dice) -> &'static str {
    dice.pick(&["", "a", "word", "some more words"])
}

fn sequence<T: Copy + H5Type>(dice: &mut Dice<'static>, item: fn(&mut Dice<'static>) -> T) -> VarLenArray<T> {
    VarLenArray::from_slice(&(0..dice.within(0..=3)).map(|_| item(dice)).collect::<Vec<_>>())
}

/// Elements with variable-length parts, which only a file turns into `Values`.
fn typed<T: H5Type>(count: usize, mut make: impl FnMut() -> Result<T>) -> Result<Values> {
    let elements = (0..count).map(|_| make()).collect::<Result<Vec<_>>>()?;
    File::in_memory()?.new_dataset_builder().with_data(&elements).create("scratch")?.read_values(..)
}

/// Makes `out` a valid element that depends on `value`.
fn store(datatype: &Datatype, value: u8, out: &mut [u8]) -> Result<()> {
    let size = out.len();
    let mut number = |bits: u64| {
        out.iter_mut().zip(bits.to_le_bytes()).for_each(|(to, byte)| *to = byte);
        if datatype.byte_order() == ByteOrder::BigEndian {
            out.reverse();
        }
    };
    match datatype.class() {
        TypeClass::Integer => {
            let layout = datatype.integer_layout()?;
            let mask = u64::MAX >> (64 - layout.bit_precision());
            let value = if layout.signed() { value as i8 as u64 } else { value.into() };
            number((value & mask) << layout.bit_offset());
        }
        TypeClass::Float if datatype.byte_order() == ByteOrder::Vax => {
            out.copy_from_slice(&[value, 0x41, 0, 0])
        }
        TypeClass::Float => number(match (size, f32::from(value as i8) / 4.0) {
            (4, value) => value.to_bits().into(),
            (8, value) => f64::from(value).to_bits(),
            _ => 0x3c00 + u64::from(value),
        }),
        TypeClass::Enum => number(u64::from(value) % datatype.enum_values()?.len() as u64),
        TypeClass::String => {
            let padding = datatype.string_padding()?;
            out.fill(if padding == StringPadding::SpacePadded { b' ' } else { 0 });
            let room = size - usize::from(padding == StringPadding::NullTerminated);
            out[..room.min(usize::from(value % 8))].fill(b'a' + value % 26);
        }
        TypeClass::Compound => {
            for (number, member) in datatype.compound_members()?.iter().enumerate() {
                let room = &mut out[member.offset..][..member.datatype.size()];
                store(&member.datatype, value.wrapping_add(number as u8), room)?;
            }
        }
        TypeClass::Array | TypeClass::Complex => {
            let base = datatype.base()?;
            for (number, item) in out.chunks_exact_mut(base.size()).enumerate() {
                store(&base, value.wrapping_add(number as u8), item)?;
            }
        }
        _ => out.fill(value),
    }
    Ok(())
}
