//! Whether one datatype converts to another, and how libhdf5 would rank the conversion.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Datatype;
use crate::data::convert::{ReadPlan, WritePlan};
use crate::format::Sizes;
use crate::format::datatype::{Class, Order, Type};
use crate::types::H5Type;
use crate::{Error, Result};

/// How much work a conversion takes, least first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conversion {
    /// None: the types are the same.
    #[default]
    NoOp = 1,
    /// A cast between two of the machine's own number types.
    Hard,
    /// Anything else.
    Soft,
}

/// Never equal, as in hdf5-metno. It exists so that `<` and `>` can be used.
impl PartialEq<Conversion> for Option<Conversion> {
    fn eq(&self, _: &Conversion) -> bool {
        false
    }
}

/// No conversion at all ranks after every conversion.
impl PartialOrd<Conversion> for Option<Conversion> {
    fn partial_cmp(&self, other: &Conversion) -> Option<Ordering> {
        Some(self.map_or(Ordering::Greater, |conversion| conversion.cmp(other)))
    }
}

impl fmt::Display for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoOp => "no-op",
            Self::Hard => "hard",
            Self::Soft => "soft",
        })
    }
}

impl Conversion {
    fn between(src: &Type, dst: &Type) -> Result<Self> {
        if src.same_as(dst) {
            return Ok(if src.uses_heap() { Self::Soft } else { Self::NoOp });
        }
        if is_native(src) && is_native(dst) {
            return Ok(Self::Hard);
        }
        // Either side may be the file.
        if ReadPlan::verbatim(&src.for_file(Sizes::WIDE)?, dst).is_err() {
            WritePlan::verbatim(src, &dst.for_file(Sizes::WIDE)?)?;
        }
        Ok(Self::Soft)
    }

    /// Fails unless `src` converts to `dst` with at most this much work, and no enum member is lost.
    /// Both have slots as they are in memory.
    pub(crate) fn permit(self, src: &Type, dst: &Type) -> Result<()> {
        match Self::between(src, dst)? {
            available if available > self => Err(Error::Internal(format!(
                "Cannot convert from {} to {}, required conversion {self}; available: {available}",
                Datatype::wrap(src.clone()),
                Datatype::wrap(dst.clone()),
            ))),
            Self::Soft => keeps_enum_members(src, dst, "datatype"),
            Self::NoOp | Self::Hard => Ok(()),
        }
    }
}

fn is_native(ty: &Type) -> bool {
    ty.order() == Some(Order::NATIVE)
        && match &ty.class {
            Class::Integer { bits, .. } => bits.fills(ty.size) && matches!(ty.size, 1 | 2 | 4 | 8),
            Class::Float(float) => float.is_ieee(ty.size),
            Class::Complex(base) => base.size > 2 && is_native(base),
            _ => false,
        }
}

fn keeps_enum_members(src: &Type, dst: &Type, path: &str) -> Result<()> {
    match (&src.class, &dst.class) {
        (Class::Enum { variants: from, .. }, Class::Enum { variants: to, .. }) => {
            let known: FxHashSet<_> = to.iter().map(|variant| &variant.name).collect();
            let lost = from.iter().filter(|variant| !known.contains(&variant.name));
            match &lost.map(|variant| String::from_utf8_lossy(&variant.name)).collect::<Vec<_>>()[..] {
                [] => Ok(()),
                lost => Err(Error::Internal(format!(
                    "Cannot convert enum at {path}: destination is missing source member{}: {}",
                    if lost.len() == 1 { "" } else { "s" },
                    lost.join(", ")
                ))),
            }
        }
        (Class::Compound(from), Class::Compound(to)) => {
            let targets: FxHashMap<_, _> = to.iter().map(|member| (&member.name, &member.ty)).collect();
            let mut pairs = from.iter().filter_map(|member| Some((member, targets.get(&member.name)?)));
            pairs.try_for_each(|(member, target)| {
                keeps_enum_members(
                    &member.ty,
                    target,
                    &format!("{path}.{}", String::from_utf8_lossy(&member.name)),
                )
            })
        }
        (Class::Array { base, .. } | Class::Sequence(base), _) => keeps_enum_members(base, dst, path),
        (_, Class::Array { base, .. } | Class::Sequence(base)) => keeps_enum_members(src, base, path),
        _ => Ok(()),
    }
}

impl Datatype {
    /// How elements of this type convert to `dst`, if they do.
    ///
    /// Beyond what libhdf5 converts, strings convert between fixed and variable length and between ASCII and
    /// UTF-8, bitfields to and from integers, and nested arrays to and from one of the same dimensions.
    pub fn conv_path<D: Borrow<Self>>(&self, dst: D) -> Option<Conversion> {
        Conversion::between(self.ty(), dst.borrow().ty()).ok()
    }

    /// How elements of this type convert to `T`, if they do.
    pub fn conv_to<T: H5Type>(&self) -> Option<Conversion> {
        Conversion::between(self.ty(), &Type::of::<T>().ok()?).ok()
    }

    /// How `T` converts to this type, if it does.
    pub fn conv_from<T: H5Type>(&self) -> Option<Conversion> {
        Conversion::between(&Type::of::<T>().ok()?, self.ty()).ok()
    }

    pub(crate) fn ensure_convertible(&self, dst: &Self, required: Conversion) -> Result<()> {
        required.permit(self.ty(), dst.ty())
    }
}
