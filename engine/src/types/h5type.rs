//! The trait of storable types, and its implementations.

use std::mem::offset_of;

use super::{
    CompoundField, CompoundType, FixedAscii, FixedUnicode, FloatSize, IntSize, TypeDescriptor, VarLenArray,
    VarLenAscii, VarLenUnicode,
};

/// A type whose values can be stored in a file. Derive it for your own structs and enums.
///
/// The derive leaves out a struct's `PhantomData` fields:
///
/// ```
/// use std::marker::PhantomData;
///
/// #[derive(h5glass::H5Type)]
/// #[repr(C)]
/// struct Length<Unit: 'static>(f64, PhantomData<Unit>);
/// ```
///
/// It refuses another type of that name, which a read would leave uninitialised:
///
/// ```compile_fail,E0308
/// struct PhantomData<T>(Box<T>);
///
/// #[derive(h5glass::H5Type)]
/// #[repr(C)]
/// struct Length<Unit: 'static>(f64, PhantomData<Unit>);
/// ```
///
/// # Safety
///
/// The descriptor must be the same on every call and match the type: its size, and a field of the described
/// type at each offset. The fields must be all of the type but its padding, and any value that they can hold
/// must be valid for the type.
pub unsafe trait H5Type: 'static {
    /// How a value is laid out.
    fn type_descriptor() -> TypeDescriptor;
}

macro_rules! describe {
    ($([$($generics:tt)*] $ty:ty => $descriptor:expr;)*) => {$(
        // SAFETY: each descriptor is the one that is defined as this type's layout.
        unsafe impl<$($generics)*> H5Type for $ty {
            #[inline]
            fn type_descriptor() -> TypeDescriptor {
                $descriptor
            }
        }
    )*};
}

macro_rules! describe_integers {
    ($variant:ident: $($ty:ty)*) => {
        describe! {$(
            [] $ty => TypeDescriptor::$variant(const { IntSize::from_int(size_of::<$ty>()).expect("a usual size") });
        )*}
    };
}

describe_integers!(Integer: i8 i16 i32 i64 isize);
describe_integers!(Unsigned: u8 u16 u32 u64 usize);

describe! {
    [] f32 => TypeDescriptor::Float(FloatSize::U4);
    [] f64 => TypeDescriptor::Float(FloatSize::U8);
    [] bool => TypeDescriptor::Boolean;
    [] VarLenAscii => TypeDescriptor::VarLenAscii;
    [] VarLenUnicode => TypeDescriptor::VarLenUnicode;
    [const N: usize] FixedAscii<N> => TypeDescriptor::FixedAscii(N);
    [const N: usize] FixedUnicode<N> => TypeDescriptor::FixedUnicode(N);
    [T: H5Type, const N: usize] [T; N] => TypeDescriptor::FixedArray(Box::new(T::type_descriptor()), N);
    [T: H5Type + Copy] VarLenArray<T> => TypeDescriptor::VarLenArray(Box::new(T::type_descriptor()));
}

#[cfg(feature = "f16")]
describe! {
    [] half::f16 => TypeDescriptor::Float(FloatSize::U2);
}

// h5py's layout for complex numbers.
#[cfg(feature = "complex")]
describe! {
    [T: H5Type] num_complex::Complex<T> => compound::<Self>(vec![
        CompoundField::typed::<T>("r", offset_of!(Self, re), 0),
        CompoundField::typed::<T>("i", offset_of!(Self, im), 1),
    ]);
}

fn compound<T>(fields: Vec<CompoundField>) -> TypeDescriptor {
    TypeDescriptor::Compound(CompoundType { fields, size: size_of::<T>() })
}

/// Describes each tuple that is a prefix of the list. Its fields are named `0`, `1` and so on.
macro_rules! describe_tuples {
    ([$($index:tt $ty:ident)*]) => {};
    ([$($index:tt $ty:ident)*] $next_index:tt $next:ident $($rest:tt)*) => {
        describe! {
            [$($ty: H5Type,)* $next: H5Type] ($($ty,)* $next,) => compound::<Self>(vec![
                $(CompoundField::typed::<$ty>(stringify!($index), offset_of!(Self, $index), $index),)*
                CompoundField::typed::<$next>(stringify!($next_index), offset_of!(Self, $next_index), $next_index),
            ]);
        }
        describe_tuples!([$($index $ty)* $next_index $next] $($rest)*);
    };
}

describe_tuples!([] 0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L);
