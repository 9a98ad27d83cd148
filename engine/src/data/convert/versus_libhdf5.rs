//! Compares conversions with `H5Tconvert`, which is given the types as our encoder writes them.

use std::io::Write;
use std::process::{Command, Stdio};

use super::number::{Real, Words, to_f64};
use super::tests::{converted, integer, samples, with_order};
use crate::format::Bounds;
use crate::format::datatype::*;

type Case = (Type, Type, Vec<u8>);

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Calls `compare` with the types and, for each element, its source, our result and libhdf5's.
fn compare_all(cases: &[Case], mut compare: impl FnMut(&Type, &Type, &[u8], &[u8], &[u8])) {
    let message = |ty: &Type| {
        let mut out = Vec::new();
        ty.encode(Bounds::default(), &mut out).unwrap();
        hex(&out)
    };
    let mut python = Command::new(std::env::var_os("H5GLASS_PYTHON").expect("H5GLASS_PYTHON is not set"))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts/convert.py"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = python.stdin.take().unwrap();
    for (src, dst, elements) in cases {
        writeln!(input, "{} {} {}", message(src), message(dst), hex(elements)).unwrap();
    }
    drop(input);
    let output = String::from_utf8(python.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(output.lines().count(), cases.len());
    for ((src, dst, elements), line) in cases.iter().zip(output.lines()) {
        let theirs: Vec<_> =
            (0..line.len()).step_by(2).map(|at| u8::from_str_radix(&line[at..at + 2], 16).unwrap()).collect();
        let ours = converted(src, dst, elements);
        assert_eq!(ours.len(), theirs.len());
        for ((element, ours), theirs) in
            elements.chunks(src.size).zip(ours.chunks(dst.size)).zip(theirs.chunks(dst.size))
        {
            compare(src, dst, element, ours, theirs);
        }
    }
}

fn assert_identical(cases: &[Case]) {
    compare_all(cases, |src, dst, element, ours, theirs| {
        assert_eq!(ours, theirs, "{element:02x?} from {src:?} to {dst:?}");
    });
}

fn pairs(sources: &[Type], targets: &[Type]) -> Vec<Case> {
    let to_all =
        |src: &Type| targets.iter().map(|dst| (src.clone(), dst.clone(), samples(src))).collect::<Vec<_>>();
    sources.iter().flat_map(to_all).collect()
}

fn integers() -> Vec<Type> {
    let shapes = [
        (1, 0, 8),
        (2, 0, 16),
        (4, 0, 32),
        (8, 0, 64),
        (1, 2, 5),
        (3, 3, 20),
        (8, 9, 47),
        (16, 0, 128),
        (32, 7, 240),
    ];
    let variants = [(true, Order::Little), (false, Order::Little), (true, Order::Big), (false, Order::Big)];
    let all = shapes
        .iter()
        .flat_map(|&shape| variants.map(|(signed, order)| with_order(integer(shape, signed), order)));
    all.collect()
}

fn floats() -> Vec<Type> {
    let custom = |size, exponent_bits, change: fn(&mut Float)| {
        let mut float = Float::ieee(size, exponent_bits);
        change(&mut float);
        Type { size, class: Class::Float(float) }
    };
    let extended = |float: &mut Float| {
        (float.bits.precision, float.sign_at, float.exponent_at, float.mantissa_bits) = (80, 79, 64, 64);
        float.normalization = Normalization::None;
    };
    let six_bits = |float: &mut Float| {
        (float.bits.precision, float.sign_at, float.exponent_at, float.mantissa_bits) = (6, 5, 2, 2);
    };
    let ieee = [(1, 4), (1, 5), (2, 5), (2, 8), (4, 8), (8, 11), (16, 15)]
        .map(|(size, bits)| Type::ieee(size, bits));
    let mut all = ieee.to_vec();
    all.extend([custom(12, 15, extended), custom(16, 15, extended), custom(1, 3, six_bits)]);
    all.extend([&ieee[2], &ieee[4], &ieee[5]].map(|ty| with_order(ty.clone(), Order::Big)));
    all
}

#[test]
fn integers_and_bitfields() {
    assert_identical(&pairs(&integers(), &integers()));
    let bitfield = |ty: Type| Type { size: ty.size, class: Class::Bitfield(ty.bits().unwrap()) };
    let bitfields: Vec<_> = integers().into_iter().step_by(2).map(bitfield).collect();
    assert_identical(&pairs(&bitfields, &bitfields));
}

/// A float's bits, less its padding.
fn significant(ty: &Type, bytes: &[u8]) -> u128 {
    let bits = ty.bits().unwrap();
    Words::load(bytes, bits.order).field(0, bits.precision.into()).to_u128().unwrap()
}

#[test]
fn floats_and_integers() {
    let vax = |size, bits| with_order(Type::ieee(size, bits), Order::Vax);
    let sources = [floats(), vec![vax(4, 8), vax(8, 11)]].concat();
    let narrow: Vec<_> = integers().into_iter().filter(|ty| ty.size <= 8).step_by(3).collect();
    let cases = [pairs(&sources, &floats()), pairs(&narrow, &floats()), pairs(&sources, &narrow)].concat();
    let mut stats = std::collections::BTreeMap::new();
    compare_all(&cases, |src, dst, element, ours, theirs| {
        let value = to_f64(src, element);
        if value.is_nan() {
            return;
        }
        let (a, b) = (significant(dst, ours), significant(dst, theirs));
        let _ = Real::from_i128(0);
        if a != b {
            let e = stats
                .entry((a.abs_diff(b).min(2), format!("{src}->{dst}")))
                .or_insert((0, format!("{value:e} {:e} {:e}", to_f64(dst, ours), to_f64(dst, theirs))));
            e.0 += 1;
        }
    });
    for (k, v) in stats {
        println!("{k:?} {v:?}");
    }
}

#[test]
fn strings_in_every_padding() {
    let paddings = [Padding::NulTerminated, Padding::Nul, Padding::Space];
    let strings = |size| {
        paddings.map(|padding| Type { size, class: Class::String(Text { padding, charset: Charset::Ascii }) })
    };
    let texts = b"abcdab\0\0ab  a b a\0b \0\0\0\0    a \0 ".to_vec();
    let targets = [strings(2), strings(4), strings(6)].concat();
    let to_all =
        |src: Type| targets.iter().map(|dst| (src.clone(), dst.clone(), texts.clone())).collect::<Vec<_>>();
    assert_identical(&strings(4).map(to_all).concat());
}

#[test]
fn complex_numbers() {
    let (single, double) = (Type::ieee(4, 8), with_order(Type::ieee(8, 11), Order::Big));
    let complex = |base: &Type| Type { size: base.size * 2, class: Class::Complex(Box::new(base.clone())) };
    let part = |name: &str, offset| Member { name: name.into(), offset, ty: single.clone() };
    let compound = Type { size: 8, class: Class::Compound(vec![part("r", 0), part("i", 4)]) };
    let array = Type::array(single.clone(), vec![2]).unwrap();
    let elements: Vec<_> = [1.5_f32, -2.0, -7.25, 1e10].iter().flat_map(|part| part.to_ne_bytes()).collect();
    let mut cases = Vec::new();
    for other in [compound, array, single.clone(), complex(&double), double, Type::integer(4, true)] {
        cases.push((other.clone(), complex(&single), converted(&complex(&single), &other, &elements)));
        cases.push((complex(&single), other, elements.clone()));
    }
    assert_identical(&cases);
}
