//! Numbers, bools and enums.

use std::fmt;

use super::leading;
use crate::types::{EnumType, FloatSize, IntSize};

/// An integer of any usual size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DynInteger {
    /// An `i8`.
    Int8(i8),
    /// An `i16`.
    Int16(i16),
    /// An `i32`.
    Int32(i32),
    /// An `i64`.
    Int64(i64),
    /// A `u8`.
    UInt8(u8),
    /// A `u16`.
    UInt16(u16),
    /// A `u32`.
    UInt32(u32),
    /// A `u64`.
    UInt64(u64),
}

impl DynInteger {
    pub(super) fn read(bytes: &[u8], size: IntSize, signed: bool) -> Self {
        match size {
            IntSize::U1 if signed => Self::Int8(i8::from_ne_bytes(leading(bytes))),
            IntSize::U2 if signed => Self::Int16(i16::from_ne_bytes(leading(bytes))),
            IntSize::U4 if signed => Self::Int32(i32::from_ne_bytes(leading(bytes))),
            IntSize::U8 if signed => Self::Int64(i64::from_ne_bytes(leading(bytes))),
            IntSize::U1 => Self::UInt8(bytes[0]),
            IntSize::U2 => Self::UInt16(u16::from_ne_bytes(leading(bytes))),
            IntSize::U4 => Self::UInt32(u32::from_ne_bytes(leading(bytes))),
            IntSize::U8 => Self::UInt64(u64::from_ne_bytes(leading(bytes))),
        }
    }

    fn widened(self) -> i128 {
        match self {
            Self::Int8(value) => value.into(),
            Self::Int16(value) => value.into(),
            Self::Int32(value) => value.into(),
            Self::Int64(value) => value.into(),
            Self::UInt8(value) => value.into(),
            Self::UInt16(value) => value.into(),
            Self::UInt32(value) => value.into(),
            Self::UInt64(value) => value.into(),
        }
    }
}

impl fmt::Debug for DynInteger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.widened().fmt(f)
    }
}

/// A float of any usual size.
#[derive(Clone, Copy, PartialEq)]
pub enum DynFloat {
    /// An `f16`.
    #[cfg(feature = "f16")]
    Float16(half::f16),
    /// An `f32`.
    Float32(f32),
    /// An `f64`.
    Float64(f64),
}

impl DynFloat {
    pub(super) fn read(bytes: &[u8], size: FloatSize) -> Self {
        match size {
            #[cfg(feature = "f16")]
            FloatSize::U2 => Self::Float16(half::f16::from_ne_bytes(leading(bytes))),
            FloatSize::U4 => Self::Float32(f32::from_ne_bytes(leading(bytes))),
            FloatSize::U8 => Self::Float64(f64::from_ne_bytes(leading(bytes))),
        }
    }
}

impl fmt::Debug for DynFloat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            #[cfg(feature = "f16")]
            Self::Float16(value) => value.fmt(f),
            Self::Float32(value) => value.fmt(f),
            Self::Float64(value) => value.fmt(f),
        }
    }
}

/// A number or a `bool`.
#[derive(Clone, Copy, PartialEq)]
pub enum DynScalar {
    /// An integer.
    Integer(DynInteger),
    /// A float.
    Float(DynFloat),
    /// A `bool`.
    Boolean(bool),
}

impl fmt::Debug for DynScalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Boolean(value) => value.fmt(f),
        }
    }
}

/// A value of an enum. Two are equal if their integers are.
#[derive(Clone, Copy)]
pub struct DynEnum<'a> {
    ty: &'a EnumType,
    value: DynInteger,
}

impl<'a> DynEnum<'a> {
    /// `value`, as a value of the enum `tp`.
    pub fn new(tp: &'a EnumType, value: DynInteger) -> Self {
        Self { ty: tp, value }
    }

    /// The name of the variant that has this value, if one has.
    pub fn name(&self) -> Option<&str> {
        let unused = 64 - 8 * self.ty.size as u32;
        let wanted = (self.value.widened() as u64) << unused;
        self.ty.members.iter().find(|member| member.value << unused == wanted).map(|member| &*member.name)
    }
}

impl PartialEq for DynEnum<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for DynEnum<'_> {}

impl fmt::Debug for DynEnum<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.write_str(name),
            None => self.value.fmt(f),
        }
    }
}
