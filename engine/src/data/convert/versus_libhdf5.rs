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
    // Between integers of one size and opposite order, libhdf5 only swaps, even if just one is signed.
    let is_signed = |ty: &Type| matches!(ty.class, Class::Integer { signed: true, .. });
    let mut cases = pairs(&integers(), &integers());
    cases.retain(|(src, dst, _)| {
        src.size != dst.size || src.order() == dst.order() || is_signed(src) == is_signed(dst)
    });
    assert_identical(&cases);
    let bitfield = |ty: Type| Type { size: ty.size, class: Class::Bitfield(ty.bits().unwrap()) };
    let bitfields: Vec<_> = integers().into_iter().step_by(2).map(bitfield).collect();
    assert_identical(&pairs(&bitfields, &bitfields));
}

/// A float's bits, less its padding.
fn significant(ty: &Type, bytes: &[u8]) -> u128 {
    let bits = ty.bits().unwrap();
    Words::load(bytes, bits.order).field(0, bits.precision.into()).to_u128().unwrap()
}

fn float_sources() -> Vec<Type> {
    let vax = |size, exponent_bits| with_order(Type::ieee(size, exponent_bits), Order::Vax);
    [floats(), vec![vax(4, 8), vax(8, 11)]].concat()
}

fn narrow_integers() -> Vec<Type> {
    integers().into_iter().filter(|ty| ty.size <= 8).step_by(3).collect()
}

/// libhdf5's own arithmetic rounds ties away from zero, can lose a carry when the result is subnormal, never
/// rounds up to infinity, and can overflow an integer into NaN.
/// Everything else must agree to the bit.
#[test]
fn to_floats() {
    let mut identical = 0;
    compare_all(
        &pairs(&[float_sources(), narrow_integers()].concat(), &floats()),
        |src, dst, element, ours, theirs| {
            let Class::Float(float) = dst.class else { unreachable!() };
            let (ours_bits, theirs_bits) = (significant(dst, ours), significant(dst, theirs));
            let (our_value, their_value) = (to_f64(dst, ours), to_f64(dst, theirs));
            let precision =
                i64::from(float.mantissa_bits) + i64::from(float.normalization == Normalization::Implied);
            let is_tie = matches!(Real::load(src, element), Real::Finite { magnitude, .. } if {
                let half = magnitude.bit_len() as i64 - precision - 1;
                magnitude.bit(half) && !magnitude.any_below(half)
            });
            let is_rounded = || converted(dst, src, ours) != element;
            let is_tiny = our_value.abs() <= 2_f64.powi(1 - float.bias as i32);
            let excused = is_tie && theirs_bits == ours_bits + 1
                || our_value.is_infinite()
                    && theirs_bits < ours_bits
                    && their_value.abs() > 2_f64.powi(float.bias as i32)
                    && to_f64(src, element).abs() > their_value.abs()
                || is_tiny && is_rounded()
                || their_value.is_nan()
                    && (our_value.is_nan()
                        || our_value.is_infinite() && !matches!(src.class, Class::Float(_)));
            identical += usize::from(ours_bits == theirs_bits);
            assert!(
                ours_bits == theirs_bits || excused,
                "{element:02x?} from {src:?} to {dst:?}: {our_value:e}, not {their_value:e}"
            );
        },
    );
    assert!(identical > 200_000, "{identical}");
}

/// libhdf5 turns a negative fraction into the lowest integer, wraps at exactly 2^63, leaves NaN and infinities to
/// the processor, and drops the bits of an integer that is longer than its float.
#[test]
fn floats_to_integers() {
    compare_all(&pairs(&float_sources(), &narrow_integers()), |src, dst, element, ours, theirs| {
        let value = to_f64(src, element);
        let excused = !value.is_finite()
            || (-1.0..0.0).contains(&value)
            || value == 2_f64.powi(63)
            || value == 0.0 && value.is_sign_negative()
            || src.size < dst.size && value >= 2_f64.powi(8 * src.size as i32);
        assert!(
            ours == theirs || excused,
            "{value:e} from {src:?} to {dst:?}: {ours:02x?}, not {theirs:02x?}"
        );
    });
}

#[test]
fn strings_in_every_padding() {
    let paddings = [Padding::NulTerminated, Padding::Nul, Padding::Space];
    let strings = |size| {
        paddings.map(|padding| Type { size, class: Class::String(Text { padding, charset: Charset::Ascii }) })
    };
    let texts = b"abcdab\0\0ab  a b a\0b \0\0\0\0    a \0 ".to_vec();
    let texts = [&texts[..], b"abcdefghijklmnopqrstuvwxyz01", &[b' '; 12], &texts[..24]].concat();
    let targets = [1, 2, 4, 6, 9, 16, 17, 30].map(strings).concat();
    let to_all =
        |src: Type| targets.iter().map(|dst| (src.clone(), dst.clone(), texts.clone())).collect::<Vec<_>>();
    assert_identical(&Vec::from_iter([1, 3, 4, 8, 12, 24].into_iter().flat_map(strings).flat_map(to_all)));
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
