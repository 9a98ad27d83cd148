//! Types that are made of others, and opaque types.

use super::{Datatype, expected, member_name, utf8_name};
use crate::format::datatype::{Class, MAX_TAG, Member, Type};
use crate::{Error, Result};

/// A member of a compound datatype.
#[derive(Clone, Debug, PartialEq)]
pub struct CompoundMember {
    /// The name, by which compounds are converted.
    pub name: String,
    /// Bytes from the start of the compound.
    pub offset: usize,
    /// The member's type.
    pub datatype: Datatype,
}

impl CompoundMember {
    fn end(&self) -> Option<usize> {
        self.offset.checked_add(self.datatype.size())
    }

    fn extends_past(&self, limit: &str) -> Error {
        Error::Internal(format!("Compound member {:?} extends past the {limit} size", self.name))
    }
}

impl Datatype {
    /// A compound that ends where its furthest member does.
    pub fn compound(members: &[CompoundMember]) -> Result<Self> {
        let size = members.iter().try_fold(0, |size, member| {
            member.end().map(|end| end.max(size)).ok_or_else(|| member.extends_past("maximum"))
        })?;
        Self::compound_with_size(size, members)
    }

    /// A compound of `size` bytes. Its members need distinct names, and must not overlap.
    pub fn compound_with_size(size: usize, members: &[CompoundMember]) -> Result<Self> {
        if size == 0 {
            return Err("Compound datatype size must be positive".into());
        }
        let member = |member: &CompoundMember| {
            member.end().filter(|&end| end <= size).ok_or_else(|| member.extends_past("compound"))?;
            Ok(Member {
                name: member_name(&member.name)?,
                offset: member.offset,
                ty: member.datatype.to_type(),
            })
        };
        let ty = Type { size, class: Class::Compound(members.iter().map(member).collect::<Result<_>>()?) };
        ty.check().map_err(|fault| failure!(Datatype, CantInsert, "{fault}"))?;
        Ok(Self::wrap(ty))
    }

    /// The members of a compound. It fails if a name is not UTF-8; [`member_types`](Self::member_types) does not.
    pub fn compound_members(&self) -> Result<Vec<CompoundMember>> {
        let public = |Member { name, offset, ty }: &Member| {
            Ok(CompoundMember { name: utf8_name(name)?, offset: *offset, datatype: Self::wrap(ty.clone()) })
        };
        self.members()?.iter().map(public).collect()
    }

    /// The stored name and the type of each member of a compound.
    pub fn member_types(&self) -> Result<Vec<(&[u8], Self)>> {
        Ok(self.members()?.iter().map(|member| (&member.name[..], Self::wrap(member.ty.clone()))).collect())
    }

    fn members(&self) -> Result<&[Member]> {
        match &self.ty().class {
            Class::Compound(members) => Ok(members),
            _ => Err(expected("a compound")),
        }
    }

    /// A sequence of any number of `base`.
    pub fn vlen(base: &Self) -> Result<Self> {
        Self::checked(Type::memory_slot(Class::Sequence(Box::new(base.to_type()))))
    }

    /// An array of `base`, with 1 to 32 dimensions.
    pub fn array(base: &Self, shape: &[usize]) -> Result<Self> {
        let dims: Option<Vec<_>> = shape.iter().map(|&dim| u32::try_from(dim).ok()).collect();
        let ty = dims.filter(|dims| !dims.is_empty()).and_then(|dims| Type::array(base.to_type(), dims));
        Self::checked(ty.ok_or_else(|| invalid!("{shape:?} cannot be the shape of an array datatype"))?)
    }

    /// The dimensions of an array.
    pub fn array_shape(&self) -> Result<Vec<usize>> {
        match &self.ty().class {
            Class::Array { dims, .. } => Ok(dims.iter().map(|&dim| dim as usize).collect()),
            _ => Err(expected("an array")),
        }
    }

    /// A complex number made of two of the float `base`. Only libhdf5 2.0 and later read it.
    pub fn complex(base: &Self) -> Result<Self> {
        Self::checked(Type {
            size: base.size().saturating_mul(2),
            class: Class::Complex(Box::new(base.to_type())),
        })
    }

    /// What an array, a sequence, an enum or a complex number is made of.
    pub fn base(&self) -> Result<Self> {
        match &self.ty().class {
            Class::Array { base, .. }
            | Class::Enum { base, .. }
            | Class::Sequence(base)
            | Class::Complex(base) => Ok(Self::wrap(Type::clone(base))),
            _ => Err(expected("an array, enum, or variable-length")),
        }
    }

    /// `size` bytes that HDF5 does not interpret, with an empty tag.
    pub fn opaque(size: usize) -> Result<Self> {
        if size == 0 {
            return Err("Opaque datatype size must be positive".into());
        }
        Self::checked(Type { size, class: Class::Opaque { tag: Vec::new() } })
    }

    /// The text that says what an opaque type's bytes are.
    pub fn opaque_tag(&self) -> Result<&[u8]> {
        match &self.ty().class {
            Class::Opaque { tag } => Ok(tag),
            _ => Err(expected("an opaque")),
        }
    }

    /// This opaque type with another tag, of at most 248 bytes.
    pub fn with_opaque_tag(&self, tag: &str) -> Result<Self> {
        self.opaque_tag()?;
        if tag.len() > MAX_TAG || tag.contains('\0') {
            return Err(invalid!("an opaque type's tag has at most {MAX_TAG} bytes, and no NUL"));
        }
        Ok(Self::wrap(Type { size: self.size(), class: Class::Opaque { tag: tag.into() } }))
    }

    pub(super) fn to_type(&self) -> Type {
        Type::clone(self.ty())
    }
}
