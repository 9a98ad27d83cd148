//! Enum datatypes.

use super::{Datatype, expected, member_name, utf8_name};
use crate::api::values::Integer;
use crate::data::convert::number::Real;
use crate::format::datatype::{Class, Type, Variant};
use crate::{Error, Result};

/// A member of an enum datatype.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EnumVariant {
    /// The name, by which enums are converted.
    pub name: String,
    /// The integer that stands for it.
    pub value: i128,
}

/// A member of an enum datatype, with its value as stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EncodedEnumVariant {
    /// The name, by which enums are converted.
    pub name: String,
    /// One element of the enum's base type.
    pub value: Box<[u8]>,
}

impl Datatype {
    /// An enum over the integer type `base`. Names and values must be distinct, and the values fit `base`.
    pub fn enumeration(base: &Self, variants: &[EnumVariant]) -> Result<Self> {
        let base = base.to_type();
        if !matches!(base.class, Class::Integer { .. }) {
            return Err(failure!(Args, BadType, "the base of an enum must be an integer, not {base}"));
        }
        let encode = |EnumVariant { name, value }: &EnumVariant| {
            let mut variant = Variant { name: member_name(name)?, value: vec![0; base.size] };
            Real::from_i128(*value).store(&base, &mut variant.value);
            if Real::load(&base, &variant.value).to_i128() != Some(*value) {
                let text =
                    format!("Enum variant {name:?} value {value} is out of range for the base datatype");
                return Err(Error::Internal(text));
            }
            Ok(variant)
        };
        let variants = variants.iter().map(encode).collect::<Result<_>>()?;
        let ty = Type { size: base.size, class: Class::Enum { base: Box::new(base), variants } };
        ty.check_variants()?;
        Self::checked(ty)
    }

    /// The members of an enum. It fails if a name is not UTF-8 or a value too large;
    /// [`enum_values`](Self::enum_values) does not.
    pub fn enum_variants(&self) -> Result<Vec<EnumVariant>> {
        let public = |(name, value): (&[u8], Integer)| {
            let name = utf8_name(name)?;
            let value =
                value.to_i128().ok_or_else(|| format!("the value of {name:?} does not fit in i128"))?;
            Ok(EnumVariant { name, value })
        };
        self.enum_values()?.into_iter().map(public).collect()
    }

    /// The members of an enum, with their values as stored.
    pub fn encoded_enum_variants(&self) -> Result<Vec<EncodedEnumVariant>> {
        let public = |Variant { name, value }: &Variant| {
            Ok(EncodedEnumVariant { name: utf8_name(name)?, value: value[..].into() })
        };
        self.variants()?.1.iter().map(public).collect()
    }

    /// The stored name and the value of each member of an enum.
    pub fn enum_values(&self) -> Result<Vec<(&[u8], Integer)>> {
        let (base, variants) = self.variants()?;
        Ok(variants.iter().map(|variant| (&variant.name[..], Integer::load(base, &variant.value))).collect())
    }

    fn variants(&self) -> Result<(&Type, &[Variant])> {
        match &self.ty().class {
            Class::Enum { base, variants } => Ok((base, variants)),
            _ => Err(expected("an enum")),
        }
    }
}
