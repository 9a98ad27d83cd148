//! The datatype message: a model that loses nothing of any class, and its codec. Specification: IV.A.2.d.

mod atomic;
mod compare;
mod decode;
mod encode;
mod layout;
mod recent;
#[cfg(test)]
mod tests;

pub use atomic::{Bits, Charset, Float, Normalization, Order, Padding, ReferenceForm, Text};

/// How deeply types may nest. Everything that walks a type recurses, so this bounds the stack.
pub(crate) const MAX_DEPTH: usize = 64;

/// The longest opaque tag: its field is a multiple of 8 bytes, counted in one byte.
pub(crate) const MAX_TAG: usize = 248;

/// The layout and meaning of one element, in a file or in memory.
///
/// The two differ only in the slots of variable-length data and references.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// In bytes.
    pub size: usize,
    /// What the bytes mean.
    pub class: Class,
}

/// The kinds of type, each with its properties.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the variants say what their fields are")]
pub enum Class {
    /// An integer, in two's complement if it is signed.
    Integer { bits: Bits, signed: bool },
    /// A floating-point number.
    Float(Float),
    /// A date and time of so many bits, in no defined encoding.
    Time { order: Order, precision: u16 },
    /// Text that fills the element.
    String(Text),
    /// A set of bits.
    Bitfield(Bits),
    /// Bytes that only their tag explains.
    Opaque { tag: Vec<u8> },
    /// A struct.
    Compound(Vec<Member>),
    /// A reference to an object, a region or an attribute.
    Reference(ReferenceForm),
    /// An integer with named values.
    Enum { base: Box<Type>, variants: Vec<Variant> },
    /// Any number of elements.
    Sequence(Box<Type>),
    /// Text of any length.
    VarString(Text),
    /// Elements in a fixed shape.
    Array { base: Box<Type>, dims: Vec<u32> },
    /// A pair of floats, the real part first.
    Complex(Box<Type>),
}

/// A field of a compound type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// The name, by which compounds are converted.
    pub name: Vec<u8>,
    /// Bytes from the start of the compound.
    pub offset: usize,
    /// The member's type.
    pub ty: Type,
}

/// A named value of an enum, in the bytes of its base type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The name, by which enums are converted.
    pub name: Vec<u8>,
    /// One element of the base type.
    pub value: Vec<u8>,
}

impl Type {
    /// An integer that fills `size` bytes, in this machine's order.
    pub fn integer(size: usize, signed: bool) -> Self {
        Self { size, class: Class::Integer { bits: Bits::filling(size), signed } }
    }

    /// An IEEE 754 layout in this machine's order: the sign, the exponent, then the mantissa.
    pub fn ieee(size: usize, exponent_bits: u8) -> Self {
        Self { size, class: Class::Float(Float::ieee(size, exponent_bits)) }
    }

    /// The types directly inside this one.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let (members, base): (&[Member], _) = match &self.class {
            Class::Compound(members) => (members, None),
            Class::Enum { base, .. }
            | Class::Sequence(base)
            | Class::Array { base, .. }
            | Class::Complex(base) => (&[], Some(&**base)),
            _ => (&[], None),
        };
        members.iter().map(|member| &member.ty).chain(base)
    }

    /// Whether `test` holds for this type or one inside it.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().any(|child| child.any(test))
    }

    /// Whether stored elements hold global heap IDs.
    pub(crate) fn uses_heap(&self) -> bool {
        self.any(&|ty| match ty.class {
            Class::Reference(form) => form != ReferenceForm::Object,
            Class::Sequence(_) | Class::VarString(_) => true,
            _ => false,
        })
    }

    /// Whether stored elements hold heap IDs or references.
    pub fn has_addresses(&self) -> bool {
        self.any(&|ty| matches!(ty.class, Class::Reference(_) | Class::Sequence(_) | Class::VarString(_)))
    }

    /// Whether a number leaves more than half of its bits unused. libhdf5 takes that for damage,
    /// unless the object header that holds the type has a checksum.
    pub(crate) fn needs_checksum(&self) -> bool {
        self.any(&|ty| {
            let used = |bits: Bits| usize::from(bits.offset) + usize::from(bits.precision);
            ty.size > 1 && ty.bits().is_some_and(|bits| ty.size > used(bits) / 4)
        })
    }

    /// Where the significant bits of an integer, a float or a bitfield are.
    pub fn bits(&self) -> Option<Bits> {
        match self.class {
            Class::Integer { bits, .. } | Class::Bitfield(bits) | Class::Float(Float { bits, .. }) => {
                Some(bits)
            }
            _ => None,
        }
    }

    /// The byte order of a number, or of the numbers that an enum, array, sequence or complex is made of.
    pub(crate) fn order(&self) -> Option<Order> {
        match &self.class {
            Class::Time { order, .. } => Some(*order),
            Class::Compound(_) => None,
            _ => self.bits().map(|bits| bits.order).or_else(|| self.children().next()?.order()),
        }
    }
}
