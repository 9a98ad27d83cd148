use super::*;
use crate::format::{Bounds, Release, Sizes};

fn encoded(ty: &Type, low: Release) -> Vec<u8> {
    let mut out = Vec::new();
    ty.encode(Bounds { low, high: Release::V200 }, &mut out).unwrap();
    out
}

fn packed(types: Vec<Type>) -> Type {
    let mut size = 0;
    let member = |(index, ty): (usize, Type)| {
        size += ty.size;
        Member { name: vec![b'm'; index + 1], offset: size - ty.size, ty }
    };
    let members = types.into_iter().enumerate().map(member).collect();
    Type { size, class: Class::Compound(members) }
}

fn every_class() -> Type {
    let text = Text { padding: Padding::Space, charset: Charset::Utf8 };
    let reference = |form| Type::memory_slot(Class::Reference(form));
    let variants = vec![Variant { name: b"ON".to_vec(), value: vec![1, 0] }];
    packed(vec![
        Type::integer(3, true),
        Type::ieee(2, 5),
        Type { size: 4, class: Class::Time { order: Order::Big, precision: 32 } },
        Type { size: 300, class: Class::String(text) },
        Type { size: 1, class: Class::Bitfield(Bits::filling(1)) },
        Type { size: 5, class: Class::Opaque { tag: b"8 bytes!".to_vec() } },
        Type { size: 2, class: Class::Enum { base: Box::new(Type::integer(2, false)), variants } },
        Type::memory_slot(Class::Sequence(Box::new(reference(ReferenceForm::Revised)))),
        Type::array(Type::memory_slot(Class::VarString(text)), vec![2, 3]).unwrap(),
        Type { size: 8, class: Class::Complex(Box::new(Type::ieee(4, 8))) },
        reference(ReferenceForm::Object),
        reference(ReferenceForm::Region),
    ])
}

#[test]
fn every_class_survives_every_bound_and_width() {
    for offset in [2, 4, 8] {
        let sizes = Sizes { offset, length: 8 };
        let all = every_class().for_file(sizes).unwrap();
        assert_eq!(all.for_memory().unwrap(), every_class());
        for ty in all.children().flat_map(|ty| [ty.clone(), packed(vec![ty.clone()])]) {
            for low in [Release::Earliest, Release::V18, Release::V112, Release::V200] {
                assert_eq!(Type::decode(&encoded(&ty, low), sizes).unwrap(), ty);
            }
        }
    }
}

#[test]
fn the_low_bound_is_a_floor_and_the_high_bound_a_limit() {
    let version = |ty: &Type, low| encoded(ty, low)[0] >> 4;
    let plain = packed(vec![Type::integer(4, true)]);
    assert_eq!(version(&plain, Release::Earliest), 1);
    assert_eq!(version(&plain, Release::V110), 3);
    assert_eq!(version(&Type::integer(4, true), Release::V200), 1);
    assert_eq!(version(&packed(vec![Type::array(plain, vec![2]).unwrap()]), Release::Earliest), 2);
    assert_eq!(version(&every_class(), Release::Earliest), 5);
    let old = Bounds { low: Release::Earliest, high: Release::V114 };
    assert!(every_class().encode(old, &mut Vec::new()).unwrap_err().to_string().contains("complex"));
}

#[test]
fn damage_is_refused_or_leaves_a_sound_type() {
    let message = encoded(&every_class().for_file(Sizes::WIDE).unwrap(), Release::Earliest);
    for at in 0..message.len() {
        assert!(Type::decode(&message[..at], Sizes::WIDE).is_err());
        for flip in [1, 0x10, 0x80, 0xff] {
            let mut damaged = message.clone();
            damaged[at] ^= flip;
            if let Ok(ty) = Type::decode(&damaged, Sizes::WIDE) {
                assert_eq!(ty.check(), Ok(()));
            }
        }
    }
}

#[test]
fn endless_nesting_is_refused() {
    let message = [0x19, 0, 0, 0, 16, 0, 0, 0].repeat(8000);
    assert!(Type::decode(&message, Sizes::WIDE).unwrap_err().to_string().contains("deep"));
}
