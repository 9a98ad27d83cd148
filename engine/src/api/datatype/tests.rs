use super::*;
use crate::types::{FixedAscii, VarLenUnicode};
use crate::{H5Type, MinorErrorCode};

fn of<T: H5Type>() -> Datatype {
    Datatype::from_type::<T>().unwrap()
}

fn enumeration(base: &Datatype, members: &[(&str, i128)]) -> Result<Datatype> {
    let variants: Vec<_> =
        members.iter().map(|&(name, value)| EnumVariant { name: name.into(), value }).collect();
    Datatype::enumeration(base, &variants)
}

#[test]
fn conversions_are_ranked() {
    let swapped = of::<i32>().with_byte_order(ByteOrder::BigEndian).unwrap();
    assert_eq!(of::<i32>().conv_to::<i32>(), Some(Conversion::NoOp));
    assert_eq!(of::<i32>().conv_to::<f64>(), Some(Conversion::Hard));
    assert_eq!(swapped.conv_to::<i32>(), Some(Conversion::Soft));
    assert_eq!(of::<(u8, f32)>().conv_to::<(u16,)>(), Some(Conversion::Soft));
    assert_eq!(of::<FixedAscii<3>>().conv_to::<VarLenUnicode>(), Some(Conversion::Soft));
    assert_eq!(of::<i32>().conv_to::<VarLenUnicode>(), None::<Conversion>);
    assert_eq!(of::<[u8; 2]>().conv_to::<[u8; 3]>(), None::<Conversion>);
    let refusal = swapped.ensure_convertible(&of::<i32>(), Conversion::Hard).unwrap_err();
    assert!(refusal.to_string().ends_with("required conversion hard; available: soft"));
}

#[test]
fn an_enum_checks_encodes_and_keeps_its_members() {
    let mut layout = of::<i16>().integer_layout().unwrap().to_builder();
    layout.byte_order(ByteOrder::LittleEndian).bit_offset(4).bit_precision(8).high_padding(Padding::One);
    let base = Datatype::from_integer_layout(&layout.build().unwrap()).unwrap();
    let two = enumeration(&base, &[("LOW", -128), ("HIGH", 127)]).unwrap();
    assert_eq!(*two.encoded_enum_variants().unwrap()[0].value, [0x00, 0xf8]);
    let swapped = two.with_byte_order(ByteOrder::BigEndian).unwrap();
    assert_eq!(swapped.enum_variants().unwrap(), two.enum_variants().unwrap());
    assert!(enumeration(&base, &[("A", 128)]).unwrap_err().to_string().contains("out of range"));
    assert!(enumeration(&base, &[("A", 1), ("B", 1)]).unwrap_err().contains_minor(MinorErrorCode::CantInit));
    let one = enumeration(&base, &[("LOW", 0)]).unwrap();
    one.ensure_convertible(&two, Conversion::Soft).unwrap();
    assert!(
        two.ensure_convertible(&one, Conversion::Soft).unwrap_err().to_string().ends_with("member: HIGH")
    );
}

#[test]
fn a_compound_refuses_overlaps_and_reports_mixed_order() {
    let member = |name: &str, offset, datatype| CompoundMember { name: name.into(), offset, datatype };
    let vax = Datatype::vax_f32().unwrap();
    let overlapping = Datatype::compound(&[member("a", 0, vax.clone()), member("b", 3, of::<u16>())]);
    assert!(overlapping.unwrap_err().contains_minor(MinorErrorCode::CantInsert));
    let members = [member("a", 0, vax), member("b", 4, of::<u16>())];
    let compound = Datatype::compound(&members).unwrap();
    assert_eq!((compound.size(), compound.byte_order()), (6, ByteOrder::Mixed));
    assert_eq!(compound.compound_members().unwrap(), members);
}

#[test]
fn a_float_layout_is_checked_and_survives() {
    let layout = of::<f32>().float_layout().unwrap();
    assert_eq!((layout.exponent_position(), layout.exponent_bias()), (23, 127));
    assert_eq!(Datatype::from_float_layout(&layout).unwrap(), of::<f32>());
    let overlap = layout.to_builder().mantissa_size(24).build().unwrap_err();
    assert_eq!(overlap.to_string(), "Float exponent and mantissa fields overlap");
    assert_eq!(FloatLayout::builder().build().unwrap_err().to_string(), "Float storage size is required");
}
