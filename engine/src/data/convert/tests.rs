use std::collections::BTreeMap;
use std::mem::MaybeUninit;

use super::number::{Real, Words, convert};
use super::*;
use crate::H5Type;
use crate::datatype::Datatype;
use crate::format::datatype::{Bits, Class, Order, ReferenceForm};
use crate::format::reference::{Part, Reference};
use crate::format::{Address, Bounds, HeapId, Region, Sizes};
use crate::types::{FixedAscii, FixedUnicode, VarLenArray, VarLenAscii, VarLenUnicode};
use crate::values::{self, Values};

struct Heap {
    sizes: Sizes,
    objects: BTreeMap<u32, Vec<u8>>,
    next: u32,
}

impl Heap {
    fn new(offset: u8) -> Self {
        Self { sizes: Sizes { offset, length: 8 }, objects: BTreeMap::new(), next: 0 }
    }

    fn ty<T: H5Type>(&self) -> Type {
        Type::of::<T>().unwrap().for_file(self.sizes).unwrap()
    }

    fn overwrite<T: H5Type>(&mut self, file: &Type, values: &[T], stored: &mut [u8]) -> Result<()> {
        let plan = WritePlan::new(&Type::of::<T>()?, file)?;
        // SAFETY: the values are of the plan's type.
        unsafe {
            plan.check(values.as_ptr().cast(), values.len())?;
            plan.run(values.as_ptr().cast(), stored, values.len(), self).unwrap();
        }
        Ok(())
    }

    fn write<T: H5Type>(&mut self, file: &Type, values: &[T]) -> Result<Vec<u8>> {
        let mut stored = vec![if file.uses_heap() { 0 } else { 0xaa }; values.len() * file.size];
        self.overwrite(file, values, &mut stored).map(|()| stored)
    }

    fn read<T: H5Type>(&mut self, file: &Type, stored: &[u8]) -> Result<Vec<T>> {
        let (plan, count) = (ReadPlan::new(file, &Type::of::<T>()?)?, stored.len() / file.size);
        let mut out: Vec<_> = (0..count).map(|_| MaybeUninit::<T>::zeroed()).collect();
        // SAFETY: the buffer is zeroed, and is either filled or released.
        unsafe {
            let result = plan.run(stored, out.as_mut_ptr().cast(), count, self);
            result.inspect_err(|_| plan.release(out.as_mut_ptr().cast(), count))?;
            Ok(out.into_iter().map(|value| value.assume_init()).collect())
        }
    }

    fn through<S: H5Type, D: H5Type>(&mut self, values: &[S]) -> Result<Vec<D>> {
        let file = self.ty::<S>();
        let stored = self.write(&file, values)?;
        self.read(&file, &stored)
    }

    fn read_values(&mut self, file: &Type, stored: &[u8]) -> Result<Values> {
        let mut values = Values::zeroed(&Datatype::new(file.clone().into()), stored.len() / file.size)?;
        // SAFETY: the plan is the buffer's own.
        unsafe {
            values.buffer.read_plan(file)?.run(stored, values.buffer.as_mut_ptr(), values.len(), self)
        }?;
        Ok(values)
    }

    fn write_values(&mut self, file: &Type, values: &Values) -> Result<Vec<u8>> {
        let (plan, mut stored) = (values.buffer.write_plan(file)?, vec![0; values.len() * file.size]);
        // SAFETY: the plan is the buffer's own.
        unsafe {
            plan.check(values.buffer.bytes().as_ptr(), values.len())?;
            plan.run(values.buffer.bytes().as_ptr(), &mut stored, values.len(), self).unwrap();
        }
        Ok(stored)
    }
}

impl HeapReader for Heap {
    fn sizes(&self) -> Sizes {
        self.sizes
    }

    fn object(&mut self, id: HeapId) -> Result<&[u8]> {
        Ok(self.objects.get(&id.index).ok_or("no such object")?)
    }
}

impl HeapWriter for Heap {
    fn bounds(&self) -> Bounds {
        Bounds::default()
    }

    fn insert(&mut self, bytes: &[u8]) -> Result<HeapId> {
        self.next += 1;
        self.objects.insert(self.next, bytes.to_vec());
        Ok(HeapId { collection: Address(0x800), index: self.next })
    }

    fn remove(&mut self, id: HeapId) -> Result<()> {
        Ok(self.objects.remove(&id.index).map(drop).ok_or("no such object")?)
    }
}

pub(super) fn converted(src: &Type, dst: &Type, elements: &[u8]) -> Vec<u8> {
    let count = elements.len() / src.size;
    let mut out = vec![0xaa; count * dst.size];
    // SAFETY: `out` has room.
    unsafe {
        ReadPlan::verbatim(src, dst).unwrap().run(elements, out.as_mut_ptr(), count, &mut Heap::new(8))
    }
    .unwrap();
    out
}

pub(super) fn integer((size, offset, precision): (usize, u16, u16), signed: bool) -> Type {
    let bits = Bits { offset, precision, ones_below: offset % 2 == 1, ..Bits::filling(size) };
    Type { size, class: Class::Integer { bits, signed } }
}

pub(super) fn with_order(mut ty: Type, order: Order) -> Type {
    match &mut ty.class {
        Class::Integer { bits, .. } => bits.order = order,
        Class::Float(float) => float.bits.order = order,
        _ => panic!("not a number"),
    }
    ty
}

/// Elements of a number type: its extremes, and values of every magnitude with few and with many bits set.
pub(super) fn samples(ty: &Type) -> Vec<u8> {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut values = vec![Real::from_i128(0), Real::Nan { negative: false }];
    values.extend([false, true].map(|negative| Real::Infinite { negative }));
    for top in (-26..70).chain([-1074, -1030, -149, -130, 126, 127, 128, 200, 1023, 1024]) {
        for width in [1, 4, 12, 25, 54, 120] {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            let bits = if state >> 61 == 0 {
                u128::MAX
            } else {
                (u128::from(state) * u128::from(!state)) | (1 << 127)
            };
            let magnitude = Words::from_u128(bits >> (128 - width));
            values.push(Real::Finite {
                negative: state >> 40 & 1 == 1,
                magnitude,
                exponent: top + 1 - width,
            });
        }
    }
    let mut elements = vec![0; values.len() * ty.size];
    elements.chunks_mut(ty.size).zip(values).for_each(|(element, value)| value.store(ty, element));
    elements
}

/// The bit-by-bit path and the processor's casts are written independently, so each checks the other.
#[test]
fn exact_arithmetic_agrees_with_the_processor() {
    let integers =
        [1, 2, 4, 8].into_iter().flat_map(|size| [true, false].map(|signed| Type::integer(size, signed)));
    let packed = [(1, 0, 1), (2, 3, 12), (3, 0, 24), (8, 1, 63)]
        .into_iter()
        .flat_map(|shape| [true, false].map(|signed| integer(shape, signed)));
    let native: Vec<_> = integers
        .chain([Type::ieee(2, 5), Type::ieee(2, 8), Type::ieee(4, 8), Type::ieee(8, 11)])
        .chain(packed)
        .collect();
    let all: Vec<_> = native.into_iter().flat_map(|ty| [with_order(ty.clone(), Order::Big), ty]).collect();
    for src in &all {
        let elements = samples(src);
        for dst in &all {
            for (element, fast) in
                elements.chunks(src.size).zip(converted(src, dst, &elements).chunks(dst.size))
            {
                let mut exact = vec![0; dst.size];
                convert(src, element, dst, &mut exact);
                let both_nan =
                    [fast, &exact].iter().all(|bytes| matches!(Real::load(dst, bytes), Real::Nan { .. }));
                assert!(
                    fast == exact || both_nan,
                    "{element:02x?} from {src} to {dst}: {fast:02x?}, {exact:02x?}"
                );
            }
        }
    }
}

#[test]
fn unusual_numbers_have_their_values() {
    let shown = |ty: Type, bytes: &[u8]| format!("{:?}", Heap::new(8).read_values(&ty, bytes).unwrap());
    let vax = Type::clone(Datatype::vax_f32().unwrap().ty());
    assert_eq!(converted(&Type::ieee(8, 11), &vax, &(-1.5_f64).to_ne_bytes()), [0xc0, 0xc0, 0, 0]);
    assert_eq!(shown(vax, &[0x80, 0x40, 0, 0]), "[Float(1.0)]");
    assert_eq!(shown(with_order(integer((2, 4, 8), true), Order::Big), &[0xaf, 0xea]), "[Integer(-2)]");
    assert_eq!(shown(Type::integer(16, false), &[0xff; 16]), format!("[Integer({})]", u128::MAX));
    assert_eq!(
        shown(with_order(Type::integer(24, true), Order::Big), &[&[0x80][..], &[0; 23]].concat()),
        "[Integer(-3138550867693340381917894711603833208051177722232017256448)]"
    );
}

#[derive(H5Type, Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
enum Phase {
    Solid = 1,
    Liquid = 2,
}

#[derive(H5Type, Clone, Copy, Debug, PartialEq)]
#[repr(i32)]
enum WidePhase {
    Liquid = -5,
    Solid = 70_000,
    Gas = 0,
}

#[derive(H5Type, Clone, Debug, PartialEq)]
#[repr(C)]
struct Wide {
    flag: bool,
    mass: f64,
    phase: Phase,
    position: [i16; 3],
    id: i32,
}

#[derive(H5Type, Clone, Debug, PartialEq)]
#[repr(C)]
struct Narrow {
    id: i64,
    position: [f32; 3],
    phase: WidePhase,
}

#[test]
fn compounds_convert_by_name_across_strips() {
    let phase =
        |id: i32| [(Phase::Solid, WidePhase::Solid), (Phase::Liquid, WidePhase::Liquid)][id as usize % 2];
    let wide = |id| Wide { flag: true, mass: 0.5, phase: phase(id).0, position: [1, -2, id as i16], id };
    let narrow = |id: i32| Narrow { id: id.into(), position: [1.0, -2.0, id as f32], phase: phase(id).1 };
    let (records, subset): (Vec<_>, Vec<_>) = (0..1000).map(|id| (wide(id), narrow(id))).unzip();
    let mut heap = Heap::new(8);
    assert_eq!(heap.through::<_, Narrow>(&records).unwrap(), subset);
    assert!(heap.through::<_, Wide>(&subset).unwrap_err().to_string().contains("no member \"flag\""));

    let file = heap.ty::<Wide>();
    let mut stored = heap.write(&file, &[wide(1)]).unwrap();
    assert_eq!(stored[..8], [1, 0, 0, 0, 0, 0, 0, 0]);
    assert!(WritePlan::new(&Type::of::<Narrow>().unwrap(), &file).unwrap().needs_background());
    heap.overwrite(&file, &[narrow(8)], &mut stored).unwrap();
    assert_eq!(heap.read::<Wide>(&file, &stored).unwrap(), [wide(8)]);
    let gas = Narrow { phase: WidePhase::Gas, ..narrow(0) };
    assert!(heap.overwrite(&file, &[gas], &mut stored).unwrap_err().to_string().contains("\"Gas\""));
}

#[test]
fn padding_is_stored_as_zeros_whatever_memory_holds() {
    let member = |name: &str, offset, ty: &Type| crate::format::datatype::Member {
        name: name.into(),
        offset,
        ty: ty.clone(),
    };
    let compound = |size, members: &[_]| Type { size, class: Class::Compound(members.to_vec()) };
    let (byte, single) = (Type::integer(1, false), Type::ieee(4, 8));
    let parts = compound(12, &[member("r", 0, &single), member("i", 4, &single)]);
    let with =
        |inner: &Type| compound(16, &[member("a", 0, &byte), member("z", 2, inner), member("b", 15, &byte)]);
    let (complex, elements) =
        (Type { size: 8, class: Class::Complex(Box::new(single)) }, Vec::from_iter(1..=48_u8));
    for memory in [with(&parts), with(&complex)] {
        let (plan, mut stored) = (WritePlan::new(&memory, &with(&parts)).unwrap(), vec![0xaa; 48]);
        // SAFETY: any bytes are such elements.
        unsafe { plan.run(elements.as_ptr(), &mut stored, 3, &mut Heap::new(8)) }.unwrap();
        let expected = |byte: &u8| if matches!((byte - 1) % 16, 1 | 10..15) { 0 } else { *byte };
        assert_eq!(stored, Vec::from_iter(elements.iter().map(expected)));
    }
}

#[test]
fn only_bytes_that_need_no_care_are_copied() {
    fn copies<T: H5Type>() -> (bool, bool) {
        let ty = Type::of::<T>().unwrap();
        (ReadPlan::new(&ty, &ty).unwrap().is_copy(), WritePlan::new(&ty, &ty).unwrap().is_copy())
    }
    assert_eq!(copies::<[(u32, f32); 2]>(), (true, true));
    assert_eq!(copies::<[(u8, f32); 2]>(), (true, false));
    assert_eq!(copies::<(bool, FixedAscii<2>)>(), (false, true));
}

#[test]
fn invalid_bytes_never_become_rust_values() {
    let mut heap = Heap::new(8);
    assert!(heap.read::<bool>(&heap.ty::<bool>(), &[1, 7]).is_err());
    assert!(heap.read::<[Phase; 2]>(&heap.ty::<[Phase; 2]>(), &[1, 0]).is_err());
    assert_eq!(heap.read::<u16>(&heap.ty::<bool>(), &[1, 7]).unwrap(), [1, 7]);
    assert_eq!(
        format!("{:?}", heap.read_values(&heap.ty::<bool>(), &[1, 7]).unwrap()),
        "[Enum(TRUE), Enum(7)]"
    );
    let texts: [VarLenUnicode; 2] = ["fine", "ø"].map(|text| text.parse().unwrap());
    assert!(heap.through::<_, VarLenAscii>(&texts).unwrap_err().to_string().contains("not ASCII"));
    assert!(heap.write(&heap.ty::<VarLenAscii>(), &texts).is_err());
    assert_eq!(heap.through::<_, VarLenArray<u8>>(&texts).unwrap()[1], [0xc3, 0xb8]);
}

#[test]
fn strings_change_between_fixed_and_variable() {
    let mut heap = Heap::new(4);
    let fixed: [FixedUnicode<4>; 2] = ["aøb", ""].map(|text| text.parse().unwrap());
    assert_eq!(heap.through::<_, VarLenUnicode>(&fixed).unwrap(), ["aøb", ""]);
    assert_eq!(heap.through::<_, FixedUnicode<2>>(&fixed).unwrap(), ["a", ""]);
    let file = heap.ty::<VarLenUnicode>();
    let stored = heap.write(&file, &fixed).unwrap();
    assert_eq!(heap.read::<FixedUnicode<4>>(&file, &stored).unwrap(), fixed);
    assert!(heap.read::<FixedUnicode<3>>(&file, &stored).unwrap_err().to_string().contains("does not fit"));
    assert_eq!(heap.read::<VarLenAscii>(&file, &[0; 12]).unwrap(), [""]);
    let spaced =
        Datatype::fixed_ascii(3).unwrap().with_string_padding(crate::datatype::StringPadding::SpacePadded);
    let spaced = spaced.unwrap();
    assert_eq!(Values::from_strings(&spaced, &["a", "bcd"]).unwrap().as_bytes().unwrap(), b"a  bcd");
    assert!(Values::from_strings(&spaced, &["long"]).is_err());
}

#[test]
fn heap_objects_are_replaced_copied_and_freed() {
    type Row = (VarLenUnicode, [VarLenArray<(u8, i32)>; 2]);
    let row =
        |text: &str| -> Row { (text.parse().unwrap(), [[(1, -2), (3, 4)].into(), VarLenArray::default()]) };
    let mut heap = Heap::new(2);
    let file = heap.ty::<Row>();
    let mut stored = heap.write(&file, &[row("one"), row("two")]).unwrap();
    heap.overwrite(&file, &[row("three"), row("four")], &mut stored).unwrap();
    assert_eq!(heap.objects.len(), 4);
    let mut copies = stored.clone();
    copy_heap_objects(&file, &mut copies, &mut heap).unwrap();
    free_heap_objects(&file, &stored, &mut heap).unwrap();
    assert_eq!(heap.objects.len(), 4);
    assert_eq!(heap.read::<Row>(&file, &copies).unwrap(), [row("three"), row("four")]);
    heap.objects.last_entry().unwrap().get_mut().pop();
    assert!(heap.read::<Row>(&file, &copies).is_err());
}

#[test]
fn references_move_between_files_of_other_widths() {
    let region = Part::Region { rank: 1, region: Region::Points { rank: 1, coords: vec![3, 1] } };
    let external =
        Reference { file: Some(b"other.h5".to_vec()), ..Reference::new(Address(96), Part::Object) };
    let at = |part| Reference::new(Address(0x12345), part);
    let cases = [
        (ReferenceForm::Object, at(Part::Object)),
        (ReferenceForm::Region, at(region.clone())),
        (ReferenceForm::Revised, at(Part::Object)),
        (ReferenceForm::Revised, at(region)),
        (ReferenceForm::Revised, at(Part::Attribute(b"units".to_vec()))),
        (ReferenceForm::Revised, external),
    ];
    for (form, target) in cases {
        let pair = Type::array(Type::memory_slot(Class::Reference(form)), vec![2]).unwrap();
        let mut original = Values::zeroed(&Datatype::new(pair.clone().into()), 1).unwrap();
        let mut unused = Some(values::Reference(target.clone()));
        original.update_references(|slot| *slot = unused.take());
        let mut values = original.clone();
        for mut heap in [Heap::new(8), Heap::new(4), Heap::new(16)] {
            let file = pair.for_file(heap.sizes).unwrap();
            let stored = heap.write_values(&file, &values).unwrap();
            values = heap.read_values(&file, &stored).unwrap();
            assert_eq!(values.iter(), original.iter());
        }
        let mut narrow = Heap::new(2);
        let written = narrow.write_values(&pair.for_file(narrow.sizes).unwrap(), &values);
        assert_eq!(written.is_ok(), target.file.is_some());
    }
}

#[test]
fn a_sequence_of_references_is_as_long_as_in_memory() {
    let target = |address| values::Reference(Reference::new(Address(address), Part::Object));
    let revised = [&[2, 0, 4, 0x60][..], &[0; 10], &[2, 0, 4, 0x70], &[0; 110]].concat();
    let old = [0x60_u64, 0x70].map(u64::to_le_bytes).concat();
    for (form, object) in [(ReferenceForm::Object, old), (ReferenceForm::Revised, revised)] {
        let mut heap = Heap::new(4);
        let sequence =
            Type::memory_slot(Class::Sequence(Box::new(Type::memory_slot(Class::Reference(form)))));
        let file = sequence.for_file(heap.sizes).unwrap();
        heap.insert(&object).unwrap();
        if form == ReferenceForm::Object {
            heap.objects.get_mut(&1).unwrap()[4..8].fill(0xff);
        }
        let mut values = heap.read_values(&file, &[2, 0, 0, 0, 0, 8, 0, 0, 1, 0, 0, 0]).unwrap();
        let mut found = Vec::new();
        values.update_references(|slot| found.extend(slot.clone()));
        assert_eq!(found, [target(0x60), target(0x70)]);
        let stored = heap.write_values(&file, &values).unwrap();
        assert_eq!(heap.objects[&2], object);
        free_heap_objects(&file, &stored, &mut heap).unwrap();
        assert_eq!(heap.objects.len(), 1);
    }
}

#[test]
fn sequences_that_share_objects_cannot_explode() {
    let mut heap = Heap::new(8);
    let (mut ty, mut elements) = (Type::integer(1, false), vec![1, 2]);
    for _ in 0..50 {
        let id = heap.insert(&elements).unwrap();
        ty = Type { size: 16, class: Class::Sequence(Box::new(ty)) };
        elements = [&2_u32.to_le_bytes()[..], &id.collection.0.to_le_bytes(), &id.index.to_le_bytes()]
            .concat()
            .repeat(2);
    }
    assert!(heap.read_values(&ty, &elements).unwrap_err().to_string().contains("over and over"));
}
