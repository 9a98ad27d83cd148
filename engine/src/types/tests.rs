use std::collections::HashSet;
use std::marker::PhantomData;

use super::*;
use crate::H5Type;
use crate::format::Type;

#[derive(H5Type, Clone, Copy, Debug, PartialEq)]
#[repr(i8)]
enum Level {
    Low = -1,
    #[hdf5(rename = "level.none")]
    Zero,
}

#[derive(H5Type, Clone, Debug, PartialEq)]
#[repr(C)]
struct Record<T: H5Type> {
    level: Level,
    name: VarLenUnicode,
    marker: PhantomData<T>,
    pairs: VarLenArray<(u8, u32)>,
    codes: [FixedAscii<3>; 2],
    extra: T,
}

fn record() -> Record<u8> {
    Record {
        level: Level::Low,
        name: "Tromsø".parse().unwrap(),
        marker: PhantomData,
        pairs: [(1, 2), (3, 4)].into(),
        codes: [FixedAscii::from_ascii("abc").unwrap(), FixedAscii::new()],
        extra: 200,
    }
}

#[test]
fn a_derived_descriptor_survives_the_model() {
    let descriptor = Record::<u8>::type_descriptor();
    assert_eq!(Type::of::<Record<u8>>().unwrap().to_descriptor().unwrap(), descriptor);
    assert_eq!(descriptor.to_c_repr().size(), size_of::<Record<u8>>());
    assert_eq!(descriptor.to_packed_repr().size(), 1 + 3 * size_of::<usize>() + 6 + 1);
    let TypeDescriptor::Enum(level) = Level::type_descriptor() else { panic!("not an enum") };
    assert_eq!(level.members[0].value, u64::MAX);
    assert_eq!(level.members[1], EnumMember { name: "level.none".into(), value: Level::Zero as u64 });
    assert_eq!(Type::of::<bool>().unwrap().to_descriptor().unwrap(), TypeDescriptor::Boolean);
    assert!(Type::of::<[u8; 0]>().is_err());
}

#[test]
fn a_dynamic_value_owns_prints_and_gives_back_its_value() {
    let original = OwnedDynValue::new(record());
    let copy = original.clone();
    assert_eq!(original, copy);
    drop(original);
    assert_eq!(
        copy.to_string(),
        r#"{level: Low, name: "Tromsø", pairs: [{0: 1, 1: 2}, {0: 3, 1: 4}], codes: ["abc", ""], extra: 200}"#
    );
    let copy = copy.cast::<Record<i8>>().unwrap_err();
    assert_eq!(copy.cast::<Record<u8>>().unwrap(), record());
}

#[test]
#[should_panic(expected = "hold a pointer")]
fn plain_bytes_cannot_forge_a_pointer() {
    DynValue::new(&TypeDescriptor::VarLenUnicode, &usize::MAX.to_ne_bytes());
}

#[test]
fn strings_refuse_what_they_cannot_hold() {
    assert_eq!("a\0b".parse::<VarLenUnicode>(), Err(StringError::InternalNull));
    assert_eq!("øø".parse::<FixedUnicode<3>>(), Err(StringError::InsufficientCapacity));
    assert!(matches!(VarLenAscii::from_ascii("ø"), Err(StringError::AsciiError(_))));
    assert_eq!(FixedAscii::<5>::from_ascii("a\0b").unwrap(), "a\0b");
    // SAFETY: nothing to uphold.
    assert_eq!(unsafe { FixedUnicode::<3>::from_str_unchecked("øø") }, "ø");
    assert!(HashSet::from([VarLenAscii::from_ascii("key").unwrap()]).contains("key"));
}
