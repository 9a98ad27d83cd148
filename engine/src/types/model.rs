//! Between descriptors and the engine's model of a datatype.

use super::{CompoundField, CompoundType, EnumMember, EnumType, FloatSize, H5Type, IntSize};
use super::{Reference, TypeDescriptor};
use crate::Result;
use crate::format::datatype::{Charset, Class, Member, Order, Padding, ReferenceForm, Text, Type, Variant};

const BOOL_NAMES: [&str; 2] = ["FALSE", "TRUE"];

impl Type {
    /// The type of `T` in memory.
    pub(crate) fn of<T: H5Type>() -> Result<Self> {
        let ty = Self::from_descriptor(&T::type_descriptor())?;
        if ty.size != size_of::<T>() {
            let name = std::any::type_name::<T>();
            return Err(invalid!("{name} has {} bytes, but its descriptor has {}", size_of::<T>(), ty.size));
        }
        Ok(ty)
    }

    /// The type in memory that `descriptor` describes.
    pub(crate) fn from_descriptor(descriptor: &TypeDescriptor) -> Result<Self> {
        let ty = Self::unchecked(descriptor);
        ty.check().map_err(|fault| invalid!("invalid datatype: {fault}"))?;
        ty.check_variants()?;
        Ok(ty)
    }

    /// Refuses an enum that libhdf5 would read from a file, but would not create.
    pub(crate) fn check_variants(&self) -> Result<()> {
        if let Class::Enum { variants, .. } = &self.class {
            let repeats = |key: fn(&Variant) -> &[u8]| {
                let mut keys: Vec<_> = variants.iter().map(key).collect();
                keys.sort_unstable();
                keys.windows(2).any(|pair| pair[0] == pair[1])
            };
            if repeats(|variant| &variant.name) || repeats(|variant| &variant.value) {
                return Err(failure!(Datatype, CantInit, "two members of an enum share a name or a value"));
            }
        }
        self.children().try_for_each(Self::check_variants)
    }

    pub(super) fn unchecked(descriptor: &TypeDescriptor) -> Self {
        let size = descriptor.size();
        let fixed = |charset| Class::String(Text { padding: Padding::Nul, charset });
        let variable = |charset| Class::VarString(Text { padding: Padding::NulTerminated, charset });
        let class = match descriptor {
            TypeDescriptor::Integer(_) => return Self::integer(size, true),
            TypeDescriptor::Unsigned(_) => return Self::integer(size, false),
            TypeDescriptor::Float(_) => return Self::ieee(size, [5, 8, 11][size / 4]),
            TypeDescriptor::Boolean => enumeration(size, true, BOOL_NAMES.into_iter().zip(0..)),
            TypeDescriptor::Enum(ty) => {
                enumeration(size, ty.signed, ty.members.iter().map(|member| (&*member.name, member.value)))
            }
            TypeDescriptor::Compound(ty) => Class::Compound(ty.fields.iter().map(member).collect()),
            TypeDescriptor::FixedArray(element, len) => Class::Array {
                base: Box::new(Self::unchecked(element)),
                dims: vec![u32::try_from(*len).unwrap_or(u32::MAX)],
            },
            TypeDescriptor::FixedAscii(_) => fixed(Charset::Ascii),
            TypeDescriptor::FixedUnicode(_) => fixed(Charset::Utf8),
            TypeDescriptor::VarLenArray(element) => Class::Sequence(Box::new(Self::unchecked(element))),
            TypeDescriptor::VarLenAscii => variable(Charset::Ascii),
            TypeDescriptor::VarLenUnicode => variable(Charset::Utf8),
            TypeDescriptor::Reference(reference) => Class::Reference(reference.form()),
        };
        Self { size, class }
    }

    /// The nearest descriptor of a type in memory. Byte order, precision and padding are not part of one.
    pub(crate) fn to_descriptor(&self) -> Result<TypeDescriptor> {
        let none = || crate::Error::Internal(format!("no TypeDescriptor describes {self}"));
        Ok(match &self.class {
            Class::Integer { signed, .. } => {
                let size = IntSize::from_int(self.size).ok_or_else(none)?;
                if *signed { TypeDescriptor::Integer(size) } else { TypeDescriptor::Unsigned(size) }
            }
            Class::Float(_) => TypeDescriptor::Float(FloatSize::from_int(self.size).ok_or_else(none)?),
            Class::Enum { base, variants } => describe_enum(base, variants).ok_or_else(none)?,
            Class::Compound(members) => {
                let field = |(index, member): (usize, &Member)| {
                    let name = String::from_utf8_lossy(&member.name);
                    Ok(CompoundField::new(&name, member.ty.to_descriptor()?, member.offset, index))
                };
                let fields = members.iter().enumerate().map(field).collect::<Result<_>>()?;
                TypeDescriptor::Compound(CompoundType { fields, size: self.size })
            }
            Class::Array { base, dims } => dims.iter().rfold(base.to_descriptor()?, |inner, &dim| {
                TypeDescriptor::FixedArray(Box::new(inner), dim as usize)
            }),
            Class::String(Text { charset: Charset::Ascii, .. }) => TypeDescriptor::FixedAscii(self.size),
            Class::String(_) => TypeDescriptor::FixedUnicode(self.size),
            Class::VarString(Text { charset: Charset::Ascii, .. }) => TypeDescriptor::VarLenAscii,
            Class::VarString(_) => TypeDescriptor::VarLenUnicode,
            Class::Sequence(base) => TypeDescriptor::VarLenArray(Box::new(base.to_descriptor()?)),
            Class::Reference(ReferenceForm::Object) => TypeDescriptor::Reference(Reference::Object),
            Class::Reference(ReferenceForm::Region) => TypeDescriptor::Reference(Reference::Region),
            Class::Reference(ReferenceForm::Revised) => TypeDescriptor::Reference(Reference::Std),
            Class::Time { .. } | Class::Bitfield(_) | Class::Opaque { .. } | Class::Complex(_) => {
                return Err(none());
            }
        })
    }
}

fn member(field: &CompoundField) -> Member {
    Member { name: field.name.clone().into_bytes(), offset: field.offset, ty: Type::unchecked(&field.ty) }
}

fn enumeration<'a>(size: usize, signed: bool, members: impl Iterator<Item = (&'a str, u64)>) -> Class {
    let variant = |(name, value): (&str, u64)| {
        let mut value = value.to_le_bytes()[..size].to_vec();
        if Order::NATIVE == Order::Big {
            value.reverse();
        }
        Variant { name: name.into(), value }
    };
    Class::Enum { base: Box::new(Type::integer(size, signed)), variants: members.map(variant).collect() }
}

fn describe_enum(base: &Type, variants: &[Variant]) -> Option<TypeDescriptor> {
    let (Class::Integer { bits, signed }, size) = (&base.class, IntSize::from_int(base.size)?) else {
        return None;
    };
    let member = |Variant { name, value }: &Variant| {
        let value = bits.extract(value, *signed);
        EnumMember { name: String::from_utf8_lossy(name).into_owned(), value }
    };
    let members: Vec<_> = variants.iter().map(member).collect();
    let is_bool =
        members.iter().map(|member| (&*member.name, member.value)).eq(BOOL_NAMES.into_iter().zip(0..));
    Some(match size {
        IntSize::U1 if is_bool => TypeDescriptor::Boolean,
        _ => TypeDescriptor::Enum(EnumType { size, signed: *signed, members }),
    })
}
