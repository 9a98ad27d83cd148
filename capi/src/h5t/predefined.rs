//! The types that the library's globals name.

use h5glass::datatype::definition::Order::{Big, Little};
use h5glass::datatype::definition::{
    Bits, Charset, Class, Definition, Float, Normalization, Order, Padding, ReferenceForm, Text,
};

use super::Type;
use crate::ids::Kind;

fn integer(size: usize, signed: bool, order: Order) -> Definition {
    Definition { size, class: Class::Integer { bits: Bits { order, ..Bits::filling(size) }, signed } }
}

fn native<T>(signed: bool) -> Definition {
    Definition::integer(size_of::<T>(), signed)
}

pub(super) fn bitfield(size: usize, order: Order) -> Definition {
    Definition { size, class: Class::Bitfield(Bits { order, ..Bits::filling(size) }) }
}

fn time(size: usize, order: Order) -> Definition {
    Definition { size, class: Class::Time { order, precision: size as u16 * 8 } }
}

fn float(size: usize, exponent_bits: u8, order: Order) -> Definition {
    let bits = Bits { order, ..Bits::filling(size) };
    Definition { size, class: Class::Float(Float { bits, ..Float::ieee(size, exponent_bits) }) }
}

fn vax(size: usize, exponent_bits: u8) -> Definition {
    let (ieee, bits) = (Float::ieee(size, exponent_bits), Bits { order: Order::Vax, ..Bits::filling(size) });
    Definition { size, class: Class::Float(Float { bits, bias: ieee.bias + 2, ..ieee }) }
}

/// A float in the low bits of `size` bytes.
fn narrow_float(size: usize, exponent_bits: u8, mantissa_bits: u8) -> Float {
    let sign_at = exponent_bits + mantissa_bits;
    let bits = Bits { precision: u16::from(sign_at) + 1, ..Bits::filling(size) };
    Float { bits, sign_at, exponent_at: mantissa_bits, mantissa_bits, ..Float::ieee(size, exponent_bits) }
}

fn small_float(exponent_bits: u8, mantissa_bits: u8) -> Definition {
    Definition { size: 1, class: Class::Float(narrow_float(1, exponent_bits, mantissa_bits)) }
}

pub(super) fn long_double() -> Definition {
    if !cfg!(target_arch = "x86_64") {
        return Definition::ieee(16, 15);
    }
    let extended = Float { normalization: Normalization::None, ..narrow_float(16, 15, 64) };
    Definition { size: 16, class: Class::Float(extended) }
}

pub(super) fn complex(part: Definition) -> Definition {
    Definition { size: 2 * part.size, class: Class::Complex(Box::new(part)) }
}

pub(super) fn character(padding: Padding) -> Definition {
    Definition { size: 1, class: Class::String(Text { padding, charset: Charset::Ascii }) }
}

fn reference(form: ReferenceForm) -> Definition {
    Definition::memory_slot(Class::Reference(form))
}

macro_rules! types {
    ($($name:ident = $definition:expr,)+) => {
        predefined! { pub(crate) fn predefined, Kind::DATATYPE; $($name = Type::predefined($definition),)+ }
    };
}

types! {
    H5T_COMPLEX_IEEE_F16BE_g = complex(float(2, 5, Big)),
    H5T_COMPLEX_IEEE_F16LE_g = complex(float(2, 5, Little)),
    H5T_COMPLEX_IEEE_F32BE_g = complex(float(4, 8, Big)),
    H5T_COMPLEX_IEEE_F32LE_g = complex(float(4, 8, Little)),
    H5T_COMPLEX_IEEE_F64BE_g = complex(float(8, 11, Big)),
    H5T_COMPLEX_IEEE_F64LE_g = complex(float(8, 11, Little)),
    H5T_C_S1_g = character(Padding::NulTerminated),
    H5T_FLOAT_BFLOAT16BE_g = float(2, 8, Big),
    H5T_FLOAT_BFLOAT16LE_g = float(2, 8, Little),
    H5T_FLOAT_F4E2M1_g = small_float(2, 1),
    H5T_FLOAT_F6E2M3_g = small_float(2, 3),
    H5T_FLOAT_F6E3M2_g = small_float(3, 2),
    H5T_FLOAT_F8E4M3_g = small_float(4, 3),
    H5T_FLOAT_F8E5M2_g = small_float(5, 2),
    H5T_FORTRAN_S1_g = character(Padding::Space),
    H5T_IEEE_F16BE_g = float(2, 5, Big),
    H5T_IEEE_F16LE_g = float(2, 5, Little),
    H5T_IEEE_F32BE_g = float(4, 8, Big),
    H5T_IEEE_F32LE_g = float(4, 8, Little),
    H5T_IEEE_F64BE_g = float(8, 11, Big),
    H5T_IEEE_F64LE_g = float(8, 11, Little),
    H5T_NATIVE_B8_g = bitfield(1, Order::NATIVE),
    H5T_NATIVE_B16_g = bitfield(2, Order::NATIVE),
    H5T_NATIVE_B32_g = bitfield(4, Order::NATIVE),
    H5T_NATIVE_B64_g = bitfield(8, Order::NATIVE),
    H5T_NATIVE_DOUBLE_g = Definition::ieee(8, 11),
    H5T_NATIVE_DOUBLE_COMPLEX_g = complex(Definition::ieee(8, 11)),
    H5T_NATIVE_FLOAT_g = Definition::ieee(4, 8),
    H5T_NATIVE_FLOAT16_g = Definition::ieee(2, 5),
    H5T_NATIVE_FLOAT_COMPLEX_g = complex(Definition::ieee(4, 8)),
    H5T_NATIVE_HADDR_g = native::<u64>(false),
    H5T_NATIVE_HBOOL_g = native::<u8>(false),
    H5T_NATIVE_HERR_g = native::<i32>(true),
    H5T_NATIVE_HSIZE_g = native::<u64>(false),
    H5T_NATIVE_HSSIZE_g = native::<i64>(true),
    H5T_NATIVE_INT_g = native::<i32>(true),
    H5T_NATIVE_INT8_g = native::<i8>(true),
    H5T_NATIVE_INT16_g = native::<i16>(true),
    H5T_NATIVE_INT32_g = native::<i32>(true),
    H5T_NATIVE_INT64_g = native::<i64>(true),
    H5T_NATIVE_INT_FAST8_g = native::<i8>(true),
    H5T_NATIVE_INT_FAST16_g = native::<isize>(true),
    H5T_NATIVE_INT_FAST32_g = native::<isize>(true),
    H5T_NATIVE_INT_FAST64_g = native::<i64>(true),
    H5T_NATIVE_INT_LEAST8_g = native::<i8>(true),
    H5T_NATIVE_INT_LEAST16_g = native::<i16>(true),
    H5T_NATIVE_INT_LEAST32_g = native::<i32>(true),
    H5T_NATIVE_INT_LEAST64_g = native::<i64>(true),
    H5T_NATIVE_LDOUBLE_g = long_double(),
    H5T_NATIVE_LDOUBLE_COMPLEX_g = complex(long_double()),
    H5T_NATIVE_LLONG_g = native::<i64>(true),
    H5T_NATIVE_LONG_g = native::<isize>(true),
    H5T_NATIVE_OPAQUE_g = Definition { size: 1, class: Class::Opaque { tag: Vec::new() } },
    H5T_NATIVE_SCHAR_g = native::<i8>(true),
    H5T_NATIVE_SHORT_g = native::<i16>(true),
    H5T_NATIVE_UCHAR_g = native::<u8>(false),
    H5T_NATIVE_UINT_g = native::<u32>(false),
    H5T_NATIVE_UINT8_g = native::<u8>(false),
    H5T_NATIVE_UINT16_g = native::<u16>(false),
    H5T_NATIVE_UINT32_g = native::<u32>(false),
    H5T_NATIVE_UINT64_g = native::<u64>(false),
    H5T_NATIVE_UINT_FAST8_g = native::<u8>(false),
    H5T_NATIVE_UINT_FAST16_g = native::<usize>(false),
    H5T_NATIVE_UINT_FAST32_g = native::<usize>(false),
    H5T_NATIVE_UINT_FAST64_g = native::<u64>(false),
    H5T_NATIVE_UINT_LEAST8_g = native::<u8>(false),
    H5T_NATIVE_UINT_LEAST16_g = native::<u16>(false),
    H5T_NATIVE_UINT_LEAST32_g = native::<u32>(false),
    H5T_NATIVE_UINT_LEAST64_g = native::<u64>(false),
    H5T_NATIVE_ULLONG_g = native::<u64>(false),
    H5T_NATIVE_ULONG_g = native::<usize>(false),
    H5T_NATIVE_USHORT_g = native::<u16>(false),
    H5T_STD_B8BE_g = bitfield(1, Big),
    H5T_STD_B8LE_g = bitfield(1, Little),
    H5T_STD_B16BE_g = bitfield(2, Big),
    H5T_STD_B16LE_g = bitfield(2, Little),
    H5T_STD_B32BE_g = bitfield(4, Big),
    H5T_STD_B32LE_g = bitfield(4, Little),
    H5T_STD_B64BE_g = bitfield(8, Big),
    H5T_STD_B64LE_g = bitfield(8, Little),
    H5T_STD_I8BE_g = integer(1, true, Big),
    H5T_STD_I8LE_g = integer(1, true, Little),
    H5T_STD_I16BE_g = integer(2, true, Big),
    H5T_STD_I16LE_g = integer(2, true, Little),
    H5T_STD_I32BE_g = integer(4, true, Big),
    H5T_STD_I32LE_g = integer(4, true, Little),
    H5T_STD_I64BE_g = integer(8, true, Big),
    H5T_STD_I64LE_g = integer(8, true, Little),
    H5T_STD_REF_g = reference(ReferenceForm::Revised),
    H5T_STD_REF_DSETREG_g = reference(ReferenceForm::Region),
    H5T_STD_REF_OBJ_g = reference(ReferenceForm::Object),
    H5T_STD_U8BE_g = integer(1, false, Big),
    H5T_STD_U8LE_g = integer(1, false, Little),
    H5T_STD_U16BE_g = integer(2, false, Big),
    H5T_STD_U16LE_g = integer(2, false, Little),
    H5T_STD_U32BE_g = integer(4, false, Big),
    H5T_STD_U32LE_g = integer(4, false, Little),
    H5T_STD_U64BE_g = integer(8, false, Big),
    H5T_STD_U64LE_g = integer(8, false, Little),
    H5T_UNIX_D32BE_g = time(4, Big),
    H5T_UNIX_D32LE_g = time(4, Little),
    H5T_UNIX_D64BE_g = time(8, Big),
    H5T_UNIX_D64LE_g = time(8, Little),
    H5T_VAX_F32_g = vax(4, 8),
    H5T_VAX_F64_g = vax(8, 11),
}
