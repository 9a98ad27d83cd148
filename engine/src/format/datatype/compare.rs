//! When two types are the same, and what to call one in a message. Specification: IV.A.2.d.

use std::fmt;

use super::{Charset, Class, Order, ReferenceForm, Type};

impl Type {
    /// Equality that, like `H5Tequal`, disregards the order in which members are listed.
    pub fn same_as(&self, other: &Self) -> bool {
        self.size == other.size
            && match (&self.class, &other.class) {
                (Class::Compound(ours), Class::Compound(theirs)) => same_by_name(
                    (ours, theirs),
                    |member| &member.name,
                    |a, b| a.offset == b.offset && a.ty.same_as(&b.ty),
                ),
                (Class::Enum { base, variants }, Class::Enum { base: other_base, variants: theirs }) => {
                    base == other_base
                        && same_by_name((variants, theirs), |variant| &variant.name, |a, b| a == b)
                }
                (Class::Array { base, dims }, Class::Array { base: other_base, dims: other_dims }) => {
                    dims == other_dims && base.same_as(other_base)
                }
                (Class::Sequence(ours), Class::Sequence(theirs)) => ours.same_as(theirs),
                (ours, theirs) => ours == theirs,
            }
    }
}

fn same_by_name<T>(lists: (&[T], &[T]), name: fn(&T) -> &[u8], same: impl Fn(&T, &T) -> bool) -> bool {
    let [ours, theirs] = [lists.0, lists.1].map(|list| {
        let mut sorted: Vec<_> = list.iter().collect();
        sorted.sort_by_key(|item| name(item));
        sorted
    });
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| name(a) == name(b) && same(a, b))
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.size as u64 * 8;
        let charset = |charset| if charset == Charset::Ascii { "ASCII" } else { "UTF-8" };
        match &self.class {
            Class::Integer { signed: true, .. } => write!(f, "int{width}")?,
            Class::Integer { signed: false, .. } => write!(f, "uint{width}")?,
            Class::Float(_) => write!(f, "float{width}")?,
            Class::Time { .. } => write!(f, "time{width}")?,
            Class::Bitfield(_) => write!(f, "bitfield{width}")?,
            Class::String(text) => write!(f, "{} string of {} bytes", charset(text.charset), self.size)?,
            Class::VarString(text) => write!(f, "{} string", charset(text.charset))?,
            Class::Opaque { .. } => write!(f, "opaque of {} bytes", self.size)?,
            Class::Compound(members) => write!(f, "compound of {} members", members.len())?,
            Class::Reference(ReferenceForm::Object) => f.write_str("object reference")?,
            Class::Reference(ReferenceForm::Region) => f.write_str("region reference")?,
            Class::Reference(ReferenceForm::Revised) => f.write_str("reference")?,
            Class::Enum { base, .. } => write!(f, "enum of {base}")?,
            Class::Sequence(base) => write!(f, "sequence of {base}")?,
            Class::Array { base, dims } => write!(f, "array {dims:?} of {base}")?,
            Class::Complex(base) => write!(f, "complex of {base}")?,
        }
        match self.bits().map(|bits| bits.order) {
            Some(Order::Big) if self.size > 1 => f.write_str(" big-endian"),
            Some(Order::Vax) => f.write_str(" VAX"),
            _ => Ok(()),
        }
    }
}
