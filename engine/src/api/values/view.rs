//! Borrowed views of single elements.

use std::fmt;
use std::slice::{ChunksExact, Iter};

use super::{Float, Integer, Reference};
use crate::format::datatype::{Class, Member, Padding, Type, Variant};
use crate::types::owned::RawSequence;

/// One element of [`Values`](super::Values), or a part of one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// An integer of any size.
    Integer(Integer),
    /// A float of any layout.
    Float(Float),
    /// The real and the imaginary part.
    Complex(Float, Float),
    /// The significant bits, as an unsigned integer.
    Bitfield(Integer),
    /// The stored bytes of an opaque type.
    Opaque(&'a [u8]),
    /// The stored bytes of a time, for which HDF5 defines no encoding.
    Time(&'a [u8]),
    /// The text before any NUL and any padding. It need not be valid UTF-8. Unwritten, it is empty.
    String(&'a [u8]),
    /// A value of an enum, which need not be one of its members.
    Enum(EnumValue<'a>),
    /// The members of a compound.
    Compound(Members<'a>),
    /// The elements of an array, in row-major order.
    Array(Elements<'a>),
    /// The elements of a variable-length sequence.
    VarLen(Elements<'a>),
    /// A reference, unless it is unset.
    Reference(Option<&'a Reference>),
}

impl<'a> Value<'a> {
    /// # Safety
    /// `bytes` are one element in the layout of `Values`, and what it points at lives for `'a`.
    #[inline]
    unsafe fn new(ty: &'a Type, bytes: &'a [u8], keeps_nuls: bool) -> Self {
        let before_nul = |text: &'a [u8]| text.split(|&byte| byte == 0).next().unwrap_or_default();
        // SAFETY: the caller's promise.
        unsafe {
            match &ty.class {
                Class::Integer { .. } => Self::Integer(Integer::load(ty, bytes)),
                Class::Float(_) => Self::Float(Float::load(ty, bytes)),
                Class::Complex(base) => {
                    let (real, imaginary) = bytes.split_at(base.size);
                    Self::Complex(Float::load(base, real), Float::load(base, imaginary))
                }
                Class::Bitfield(_) => Self::Bitfield(Integer::load(ty, bytes)),
                Class::Opaque { .. } => Self::Opaque(bytes),
                Class::Time { .. } => Self::Time(bytes),
                Class::String(text) if keeps_nuls && text.padding == Padding::Nul => Self::String(
                    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)],
                ),
                Class::String(text) => {
                    let field = before_nul(bytes);
                    let last = field.iter().rposition(|&byte| byte != b' ' || text.padding != Padding::Space);
                    Self::String(&field[..last.map_or(0, |last| last + 1)])
                }
                Class::VarString(_) => Self::String(before_nul(RawSequence::at(bytes.as_ptr()).bytes(1))),
                Class::Enum { base, variants } => Self::Enum(EnumValue { base, variants, bytes }),
                Class::Compound(members) => {
                    Self::Compound(Members { members: members.iter(), bytes, keeps_nuls })
                }
                Class::Array { base, .. } => {
                    Self::Array(Elements { keeps_nuls, ..Elements::new(base, bytes) })
                }
                Class::Sequence(base) => Self::VarLen(Elements {
                    keeps_nuls,
                    ..Elements::new(base, RawSequence::at(bytes.as_ptr()).bytes(base.size))
                }),
                Class::Reference(_) => {
                    Self::Reference(bytes.as_ptr().cast::<*const Reference>().read_unaligned().as_ref())
                }
            }
        }
    }
}

/// A value of an enum.
#[derive(Clone, Copy)]
pub struct EnumValue<'a> {
    base: &'a Type,
    variants: &'a [Variant],
    bytes: &'a [u8],
}

impl<'a> EnumValue<'a> {
    /// The integer.
    pub fn value(&self) -> Integer {
        Integer::load(self.base, self.bytes)
    }

    /// The name of the member that has this value, if one has.
    pub fn name(&self) -> Option<&'a [u8]> {
        self.variants.iter().find(|variant| variant.value == self.bytes).map(|variant| &variant.name[..])
    }
}

impl PartialEq for EnumValue<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value() == other.value() && self.name() == other.name()
    }
}

impl fmt::Debug for EnumValue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "{}", name.escape_ascii()),
            None => self.value().fmt(f),
        }
    }
}

/// An iterator over elements of one type.
#[derive(Clone)]
pub struct Elements<'a> {
    ty: &'a Type,
    rest: ChunksExact<'a, u8>,
    keeps_nuls: bool,
}

impl<'a> Elements<'a> {
    /// # Safety
    /// As for [`Value::new`], of each element.
    pub(super) unsafe fn new(ty: &'a Type, bytes: &'a [u8]) -> Self {
        Self { ty, rest: bytes.chunks_exact(ty.size), keeps_nuls: false }
    }

    /// Lets a string that is padded with NULs go on to its last other byte, as NumPy reads it.
    #[must_use]
    pub fn with_inner_nuls(self) -> Self {
        Self { keeps_nuls: true, ..self }
    }
}

impl<'a> Iterator for Elements<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        self.nth(0)
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<Value<'a>> {
        // SAFETY: promised to `new`.
        self.rest.nth(n).map(|bytes| unsafe { Value::new(self.ty, bytes, self.keeps_nuls) })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rest.size_hint()
    }
}

impl ExactSizeIterator for Elements<'_> {}

impl PartialEq for Elements<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.clone().eq(other.clone())
    }
}

impl fmt::Debug for Elements<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

/// An iterator over the names and values of a compound's members.
#[derive(Clone)]
pub struct Members<'a> {
    members: Iter<'a, Member>,
    keeps_nuls: bool,
    bytes: &'a [u8],
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a [u8], Value<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let Member { name, offset, ty } = self.members.next()?;
        // SAFETY: what was promised of the compound holds for its members.
        Some((name, unsafe { Value::new(ty, &self.bytes[*offset..][..ty.size], self.keeps_nuls) }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.members.size_hint()
    }
}

impl ExactSizeIterator for Members<'_> {}

impl PartialEq for Members<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.clone().eq(other.clone())
    }
}

impl fmt::Debug for Members<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map()
            .entries(self.clone().map(|(name, value)| (String::from_utf8_lossy(name), value)))
            .finish()
    }
}
