//! Whether two types hold the same values, however they lay them out.

use h5glass::Datatype;
use h5glass::datatype::definition::{Class, Definition, Member};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Unlike,
    /// Their values can be compared, but one type has values that the other lacks.
    Comparable,
    Same,
}

pub fn likeness(a: &Definition, b: &Definition) -> Likeness {
    let comparable = |is_same| if is_same { Likeness::Same } else { Likeness::Comparable };
    let precision = |ty: &Definition| ty.bits().map(|bits| bits.precision);
    match (&a.class, &b.class) {
        _ if a == b => Likeness::Same,
        (Class::Integer { signed: ours, .. }, Class::Integer { signed: theirs, .. }) => {
            comparable(ours == theirs && precision(a) == precision(b))
        }
        (Class::Float(ours), Class::Float(theirs)) => comparable(
            (ours.exponent_bits, ours.mantissa_bits) == (theirs.exponent_bits, theirs.mantissa_bits),
        ),
        (Class::Integer { .. }, Class::Float(_)) | (Class::Float(_), Class::Integer { .. }) => {
            Likeness::Comparable
        }
        (Class::Bitfield(_), Class::Bitfield(_)) => comparable(precision(a) == precision(b)),
        (Class::String(ours), Class::String(theirs)) => {
            comparable(ours.charset == theirs.charset && a.size == b.size)
        }
        (Class::VarString(ours), Class::VarString(theirs)) => comparable(ours.charset == theirs.charset),
        (Class::String(_) | Class::VarString(_), Class::String(_) | Class::VarString(_))
        | (Class::Opaque { .. }, Class::Opaque { .. })
        | (Class::Reference(_), Class::Reference(_)) => Likeness::Comparable,
        (Class::Enum { base: ours, .. }, Class::Enum { base: theirs, .. }) => {
            comparable(variants(a) == variants(b)).min(likeness(ours, theirs))
        }
        (Class::Compound(ours), Class::Compound(theirs)) if ours.len() == theirs.len() => {
            let pairs = sorted(ours).into_iter().zip(sorted(theirs));
            let each =
                pairs.map(|(a, b)| if a.name == b.name { likeness(&a.ty, &b.ty) } else { Likeness::Unlike });
            each.min().unwrap_or(Likeness::Same)
        }
        (Class::Array { base: ours, dims }, Class::Array { base: theirs, dims: other }) if dims == other => {
            likeness(ours, theirs)
        }
        (Class::Sequence(ours), Class::Sequence(theirs)) | (Class::Complex(ours), Class::Complex(theirs)) => {
            likeness(ours, theirs)
        }
        _ => Likeness::Unlike,
    }
}

fn sorted(members: &[Member]) -> Vec<&Member> {
    let mut sorted = Vec::from_iter(members);
    sorted.sort_by_key(|member| &member.name);
    sorted
}

fn variants(ty: &Definition) -> Option<Vec<(Vec<u8>, String)>> {
    let datatype = Datatype::from_definition(ty.clone()).ok()?;
    let values = datatype.enum_values().ok()?;
    let mut variants =
        Vec::from_iter(values.into_iter().map(|(name, value)| (name.to_vec(), value.to_string())));
    variants.sort();
    Some(variants)
}
