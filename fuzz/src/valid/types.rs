//! Other types.

use h5glass::datatype::{ByteOrder, CompoundMember, StringPadding, TypeClass};
use h5glass::types::{VarLenArray, VarLenAscii, VarLenUnicode};
use h5glass::values::{Value, Values};
use h5glass::{Container, Datatype, Result};

use crate::random::Random;

/// The elements of `source` in another type: converted where HDF5 can, as text if it is one of text, or else zeros.
pub(super) fn retyped(source: &Container, random: &mut Random) -> Result<Values> {
    let old = source.read_values(..)?;
    let datatype = other_than(old.datatype(), random)?;
    if datatype == *old.datatype() || datatype.size().saturating_mul(old.len()) > 16 << 20 {
        return Err("the type does not suit".into());
    }
    if datatype.class() != TypeClass::String {
        return source.read_values_as(.., &datatype).or_else(|_| Values::zeroed(&datatype, old.len()));
    }
    let text = |value| match value {
        Value::String(text) => String::from_utf8_lossy(text).into_owned(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_f64().to_string(),
        _ => String::new(),
    };
    super::values::of_texts(&datatype, old.iter().map(text).collect())
}

fn number(random: &mut Random) -> Result<Datatype> {
    let types: [fn() -> Result<Datatype>; 10] = [
        Datatype::from_type::<i8>,
        Datatype::from_type::<u8>,
        Datatype::from_type::<i16>,
        Datatype::from_type::<u16>,
        Datatype::from_type::<i32>,
        Datatype::from_type::<u32>,
        Datatype::from_type::<i64>,
        Datatype::from_type::<u64>,
        Datatype::from_type::<f32>,
        Datatype::from_type::<f64>,
    ];
    let native = random.pick(&types)()?;
    if random.one_in(4) { native.with_byte_order(ByteOrder::BigEndian) } else { Ok(native) }
}

fn string(random: &mut Random) -> Result<Datatype> {
    use StringPadding::{NullPadded, NullTerminated, SpacePadded};
    let size = random.pick(&[1, 2, 8, 33, 300, 1100]);
    let fixed = match random.below(6) {
        0 => return Datatype::from_type::<VarLenAscii>(),
        1 => return Datatype::from_type::<VarLenUnicode>(),
        2 => Datatype::fixed_unicode(size),
        _ => Datatype::fixed_ascii(size),
    };
    fixed?.with_string_padding(random.pick(&[NullPadded, NullTerminated, SpacePadded]))
}

pub(super) fn any(random: &mut Random) -> Result<Datatype> {
    match random.below(12) {
        0 => Datatype::array(&number(random)?, &[random.pick(&[1, 2, 3, 40])]),
        1 => Datatype::from_type::<VarLenArray<i32>>(),
        2 => Datatype::from_type::<bool>(),
        3..7 => string(random),
        _ => number(random),
    }
}

/// Mostly one of the same family, which an application's own checks are likelier to let through.
fn other_than(old: &Datatype, random: &mut Random) -> Result<Datatype> {
    match old.class() {
        _ if random.one_in(4) => any(random),
        TypeClass::String => string(random),
        TypeClass::Compound => other_record(old.compound_members()?, random),
        TypeClass::Array if random.one_in(2) => Datatype::array(&old.base()?, &[random.pick(&[1, 2, 5, 40])]),
        TypeClass::Array => Datatype::array(&other_than(&old.base()?, random)?, &old.array_shape()?),
        _ => number(random),
    }
}

fn other_record(mut members: Vec<CompoundMember>, random: &mut Random) -> Result<Datatype> {
    let at = random.below(members.len());
    match random.below(5) {
        _ if members.is_empty() => return number(random),
        0 if members.len() > 1 => _ = members.remove(at),
        1 => members.reverse(),
        2 => {
            let name = format!("{}_", members[at].name);
            members.insert(at, CompoundMember { name, offset: 0, datatype: any(random)? });
        }
        _ => members[at].datatype = other_than(&members[at].datatype, random)?,
    }
    members.iter_mut().fold(0, |offset, member| {
        member.offset = offset;
        offset + member.datatype.size()
    });
    Datatype::compound(&members)
}
