//! Descriptions of how Rust types are laid out.

use std::fmt;

use super::owned::RawSequence;
use super::{H5Type, Reference};

/// The size of an integer in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum IntSize {
    /// 8 bits.
    U1 = 1,
    /// 16 bits.
    U2 = 2,
    /// 32 bits.
    U4 = 4,
    /// 64 bits.
    U8 = 8,
}

impl IntSize {
    /// The variant for `size` bytes, if there is one.
    pub const fn from_int(size: usize) -> Option<Self> {
        match size {
            1 => Some(Self::U1),
            2 => Some(Self::U2),
            4 => Some(Self::U4),
            8 => Some(Self::U8),
            _ => None,
        }
    }
}

/// The size of a float in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FloatSize {
    /// Half precision.
    #[cfg(feature = "f16")]
    U2 = 2,
    /// Single precision.
    U4 = 4,
    /// Double precision.
    U8 = 8,
}

impl FloatSize {
    /// The variant for `size` bytes, if there is one.
    pub const fn from_int(size: usize) -> Option<Self> {
        match size {
            #[cfg(feature = "f16")]
            2 => Some(Self::U2),
            4 => Some(Self::U4),
            8 => Some(Self::U8),
            _ => None,
        }
    }
}

/// One variant of an enum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EnumMember {
    /// The name, by which enums are converted.
    pub name: String,
    /// The discriminant, cast with `as`.
    pub value: u64,
}

/// An integer with named values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EnumType {
    /// The integer's size.
    pub size: IntSize,
    /// Whether the integer is signed.
    pub signed: bool,
    /// The variants.
    pub members: Vec<EnumMember>,
}

impl EnumType {
    /// The integer that holds the discriminant.
    pub fn base_type(&self) -> TypeDescriptor {
        (if self.signed { TypeDescriptor::Integer } else { TypeDescriptor::Unsigned })(self.size)
    }
}

/// One field of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompoundField {
    /// The name, by which compounds are converted.
    pub name: String,
    /// The field's type.
    pub ty: TypeDescriptor,
    /// Bytes from the start of the struct.
    pub offset: usize,
    /// The field's place in the declaration.
    pub index: usize,
}

impl CompoundField {
    /// A field of the type `ty`.
    pub fn new(name: &str, ty: TypeDescriptor, offset: usize, index: usize) -> Self {
        Self { name: name.into(), ty, offset, index }
    }

    /// A field of the type `T`.
    pub fn typed<T: H5Type>(name: &str, offset: usize, index: usize) -> Self {
        Self::new(name, T::type_descriptor(), offset, index)
    }
}

/// A struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompoundType {
    /// The fields.
    pub fields: Vec<CompoundField>,
    /// The size in bytes, padding included.
    pub size: usize,
}

impl CompoundType {
    /// The same fields in declaration order, aligned as a C compiler would.
    pub fn to_c_repr(&self) -> Self {
        self.laid_out(TypeDescriptor::alignment)
    }

    /// The same fields in declaration order, with no padding.
    pub fn to_packed_repr(&self) -> Self {
        self.laid_out(|_| 1)
    }

    fn laid_out(&self, alignment: fn(&TypeDescriptor) -> usize) -> Self {
        let mut fields = self.fields.clone();
        fields.sort_by_key(|field| field.index);
        let (mut end, mut strictest) = (0_usize, 1);
        for field in &mut fields {
            field.ty = field.ty.laid_out(alignment);
            field.offset = end.next_multiple_of(alignment(&field.ty));
            end = field.offset + field.ty.size();
            strictest = strictest.max(alignment(&field.ty));
        }
        Self { fields, size: end.next_multiple_of(strictest) }
    }
}

/// The layout of a Rust type that can be stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeDescriptor {
    /// A signed integer.
    Integer(IntSize),
    /// An unsigned integer.
    Unsigned(IntSize),
    /// An IEEE 754 float.
    Float(FloatSize),
    /// `bool`, stored as h5py stores it: an enum of `FALSE` and `TRUE`.
    Boolean,
    /// A fieldless enum.
    Enum(EnumType),
    /// A struct.
    Compound(CompoundType),
    /// `[T; N]`.
    FixedArray(Box<Self>, usize),
    /// [`FixedAscii`](super::FixedAscii), with its capacity.
    FixedAscii(usize),
    /// [`FixedUnicode`](super::FixedUnicode), with its capacity in bytes.
    FixedUnicode(usize),
    /// [`VarLenArray`](super::VarLenArray).
    VarLenArray(Box<Self>),
    /// [`VarLenAscii`](super::VarLenAscii).
    VarLenAscii,
    /// [`VarLenUnicode`](super::VarLenUnicode).
    VarLenUnicode,
    /// A reference to something in a file.
    Reference(Reference),
}

impl TypeDescriptor {
    /// The size of a value in memory, in bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::Integer(size) | Self::Unsigned(size) | Self::Enum(EnumType { size, .. }) => *size as usize,
            Self::Float(size) => *size as usize,
            Self::Boolean => 1,
            Self::Compound(CompoundType { size, .. }) | Self::FixedAscii(size) | Self::FixedUnicode(size) => {
                *size
            }
            Self::FixedArray(element, len) => element.size().saturating_mul(*len),
            Self::VarLenArray(_) => size_of::<RawSequence>(),
            Self::VarLenAscii | Self::VarLenUnicode => size_of::<usize>(),
            Self::Reference(reference) => reference.size(),
        }
    }

    /// This type with every struct in it aligned as a C compiler would.
    pub fn to_c_repr(&self) -> Self {
        self.laid_out(Self::alignment)
    }

    /// This type with no padding in any struct.
    pub fn to_packed_repr(&self) -> Self {
        self.laid_out(|_| 1)
    }

    fn laid_out(&self, alignment: fn(&Self) -> usize) -> Self {
        match self {
            Self::Compound(compound) => Self::Compound(compound.laid_out(alignment)),
            Self::FixedArray(element, len) => Self::FixedArray(Box::new(element.laid_out(alignment)), *len),
            Self::VarLenArray(element) => Self::VarLenArray(Box::new(element.laid_out(alignment))),
            other => other.clone(),
        }
    }

    fn alignment(&self) -> usize {
        match self {
            Self::Compound(compound) => {
                compound.fields.iter().map(|field| field.ty.alignment()).fold(1, usize::max)
            }
            Self::FixedArray(element, _) => element.alignment(),
            Self::FixedAscii(_) | Self::FixedUnicode(_) | Self::Reference(Reference::Region) => 1,
            Self::VarLenArray(_) | Self::Reference(Reference::Std) => align_of::<usize>(),
            other => other.size(),
        }
    }
}

impl fmt::Display for TypeDescriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(_) => write!(f, "int{}", self.size() * 8),
            Self::Unsigned(_) => write!(f, "uint{}", self.size() * 8),
            Self::Float(_) => write!(f, "float{}", self.size() * 8),
            Self::Boolean => f.write_str("bool"),
            Self::Enum(ty) => write!(f, "enum ({})", ty.base_type()),
            Self::Compound(ty) => write!(f, "compound ({} fields)", ty.fields.len()),
            Self::FixedArray(element, len) => write!(f, "[{element}; {len}]"),
            Self::FixedAscii(len) => write!(f, "string (len {len})"),
            Self::FixedUnicode(len) => write!(f, "unicode (len {len})"),
            Self::VarLenArray(element) => write!(f, "[{element}] (var len)"),
            Self::VarLenAscii => f.write_str("string (var len)"),
            Self::VarLenUnicode => f.write_str("unicode (var len)"),
            Self::Reference(Reference::Object) => f.write_str("reference (object)"),
            Self::Reference(Reference::Region) => f.write_str("reference (region)"),
            Self::Reference(Reference::Std) => f.write_str("reference"),
        }
    }
}
