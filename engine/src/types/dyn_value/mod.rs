//! Values whose type is known only at run time, through a [`TypeDescriptor`].
//!
//! The `new` functions of the views take plain bytes, which cannot vouch for a pointer. So they panic on
//! bytes that hold one; view variable-length values through [`OwnedDynValue::get`].

use std::fmt;

use super::owned::{self, RawReference, RawSequence};
use super::{Reference, TypeDescriptor};
use crate::format::Type;

mod composite;
mod owner;
mod scalar;
mod string;

pub use composite::{DynArray, DynCompound};
pub use owner::OwnedDynValue;
pub use scalar::{DynEnum, DynFloat, DynInteger, DynScalar};
pub use string::{DynFixedString, DynString, DynVarLenString};

/// A borrowed value of any described type. A reference appears as its target's address.
#[derive(PartialEq)]
pub enum DynValue<'a> {
    /// A number or a `bool`.
    Scalar(DynScalar),
    /// A value of an enum.
    Enum(DynEnum<'a>),
    /// A struct.
    Compound(DynCompound<'a>),
    /// An array of fixed or variable length.
    Array(DynArray<'a>),
    /// A string of fixed or variable length.
    String(DynString<'a>),
}

impl<'a> DynValue<'a> {
    /// Views `buf` as a value of the type `tp`.
    ///
    /// # Panics
    /// If `buf` has the wrong size or holds a pointer.
    pub fn new(tp: &'a TypeDescriptor, buf: &'a [u8]) -> Self {
        assert_plain(tp, buf);
        // SAFETY: every slot is null.
        unsafe { Self::of(tp, buf) }
    }

    /// # Safety
    /// The pointers in `bytes` are null, or valid for `ty` throughout `'a`. So it is for every view.
    unsafe fn of(ty: &'a TypeDescriptor, bytes: &'a [u8]) -> Self {
        let address = |address| DynInteger::UInt64(address).into();
        match ty {
            TypeDescriptor::Integer(size) => DynInteger::read(bytes, *size, true).into(),
            TypeDescriptor::Unsigned(size) => DynInteger::read(bytes, *size, false).into(),
            TypeDescriptor::Float(size) => DynFloat::read(bytes, *size).into(),
            TypeDescriptor::Boolean => Self::Scalar(DynScalar::Boolean(bytes[0] != 0)),
            TypeDescriptor::Enum(ty) => DynEnum::new(ty, DynInteger::read(bytes, ty.size, ty.signed)).into(),
            TypeDescriptor::Compound(ty) => DynCompound { ty, bytes }.into(),
            TypeDescriptor::FixedArray(element, len) => {
                DynArray { element, first: bytes.as_ptr(), len: *len }.into()
            }
            TypeDescriptor::VarLenArray(element) => {
                // SAFETY: the bytes are a sequence's slot.
                let sequence = unsafe { RawSequence::at(bytes.as_ptr()) };
                DynArray { element, first: sequence.data, len: sequence.len }.into()
            }
            TypeDescriptor::FixedAscii(_) => DynFixedString::new(bytes, false).into(),
            TypeDescriptor::FixedUnicode(_) => DynFixedString::new(bytes, true).into(),
            TypeDescriptor::VarLenAscii | TypeDescriptor::VarLenUnicode => {
                // SAFETY: the bytes are a string's slot.
                let text = unsafe { owned::c_text(bytes.as_ptr().cast::<*const u8>().read_unaligned()) };
                DynVarLenString {
                    text: text.unwrap_or_default(),
                    unicode: *ty == TypeDescriptor::VarLenUnicode,
                }
                .into()
            }
            TypeDescriptor::Reference(Reference::Std) => {
                // SAFETY: the bytes are a revised reference's slot.
                let target = unsafe { bytes.as_ptr().cast::<RawReference>().read_unaligned().as_ref() };
                address(target.map_or(0, |target| target.address.0))
            }
            TypeDescriptor::Reference(_) => address(u64::from_le_bytes(leading(bytes))),
        }
    }

    /// # Safety
    /// `value` points at a `ty` that stays valid throughout `'a`. Its padding need not be initialised.
    unsafe fn at(ty: &'a TypeDescriptor, value: *const u8) -> Self {
        // SAFETY: the caller's promise. `of` reads the bytes of fields alone.
        unsafe { Self::of(ty, std::slice::from_raw_parts(value, ty.size())) }
    }
}

fn leading<const N: usize>(bytes: &[u8]) -> [u8; N] {
    std::array::from_fn(|index| bytes[index])
}

fn assert_plain(descriptor: &TypeDescriptor, bytes: &[u8]) {
    assert_eq!(bytes.len(), descriptor.size(), "the bytes are not one {descriptor}");
    let start = bytes.as_ptr();
    owned::for_each_slot(&Type::unchecked(descriptor), start.cast_mut(), (1, 0), &mut |ty, slot| {
        let slot = &bytes[slot.addr() - start.addr()..][..ty.size];
        assert!(slot.iter().all(|&byte| byte == 0), "bytes that hold a pointer cannot be viewed safely");
    });
}

impl fmt::Debug for DynValue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(value) => value.fmt(f),
            Self::Enum(value) => value.fmt(f),
            Self::Compound(value) => value.fmt(f),
            Self::Array(value) => value.fmt(f),
            Self::String(value) => value.fmt(f),
        }
    }
}

macro_rules! display_as_debug {
    ($($ty:ty),*) => {$(
        impl fmt::Display for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(self, f)
            }
        }
    )*};
}

display_as_debug!(DynInteger, DynFloat, DynScalar, DynEnum<'_>, DynCompound<'_>, DynArray<'_>);
display_as_debug!(DynFixedString<'_>, DynVarLenString<'_>, DynString<'_>, DynValue<'_>, OwnedDynValue);

macro_rules! wrap {
    ($([$($life:lifetime)?] $from:ty => $to:ty: $variant:ident;)*) => {$(
        impl<$($life)?> From<$from> for $to {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

wrap! {
    [] DynInteger => DynScalar: Integer;
    [] DynFloat => DynScalar: Float;
    [] DynInteger => DynValue<'_>: Scalar;
    [] DynFloat => DynValue<'_>: Scalar;
    [] DynScalar => DynValue<'static>: Scalar;
    ['a] DynEnum<'a> => DynValue<'a>: Enum;
    ['a] DynCompound<'a> => DynValue<'a>: Compound;
    ['a] DynArray<'a> => DynValue<'a>: Array;
    ['a] DynFixedString<'a> => DynString<'a>: Fixed;
    ['a] DynVarLenString<'a> => DynString<'a>: VarLen;
    ['a] DynFixedString<'a> => DynValue<'a>: String;
    ['a] DynVarLenString<'a> => DynValue<'a>: String;
    ['a] DynString<'a> => DynValue<'a>: String;
}
