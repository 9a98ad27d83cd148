//! The description of a datatype that the n-bit filter keeps in its parameters.

use std::ops::Range;

use crate::Result;
use crate::filter::codec::to_param;
use crate::format::datatype::{Class, MAX_DEPTH, Order, Type};

const NUMBER: u32 = 1;
const ARRAY: u32 = 2;
const COMPOUND: u32 = 3;
const BYTES: u32 = 4;

#[derive(Debug)]
pub(super) struct Layout {
    pub size: usize,
    shape: Shape,
}

#[derive(Debug)]
enum Shape {
    Number { big_endian: bool, bits: Range<u64> },
    Array(Box<Layout>),
    Compound(Vec<(usize, Layout)>),
    Bytes,
}

/// Appends the description of `ty`.
pub(super) fn describe(ty: &Type, params: &mut Vec<u32>) -> Result<()> {
    let size = to_param(ty.size, "the size of a datatype")?;
    match (&ty.class, ty.bits()) {
        (Class::Integer { .. } | Class::Float(_), Some(bits)) => {
            if bits.order == Order::Vax {
                return Err(unsupported!("it cannot pack numbers in VAX byte order"));
            }
            let big_endian = u32::from(bits.order == Order::Big);
            params.extend([NUMBER, size, big_endian, bits.precision.into(), bits.offset.into()]);
        }
        (Class::Array { base, .. }, _) => {
            params.extend([ARRAY, size]);
            describe(base, params)?;
        }
        (Class::Compound(members), _) => {
            params.extend([COMPOUND, size, to_param(members.len(), "the number of members")?]);
            for member in members {
                params.push(to_param(member.offset, "a member's offset")?);
                describe(&member.ty, params)?;
            }
        }
        _ => params.extend([BYTES, size]),
    }
    Ok(())
}

impl Layout {
    pub fn parse(description: &[u32]) -> Result<Self> {
        Self::parse_nested(&mut description.iter().copied(), 0)
            .ok_or_else(|| corrupt!("its parameters do not describe a datatype"))
    }

    fn parse_nested(params: &mut impl Iterator<Item = u32>, depth: usize) -> Option<Self> {
        let (class, size) = (params.next()?, params.next()? as usize);
        if size == 0 || depth > MAX_DEPTH {
            return None;
        }
        let shape = match class {
            NUMBER => {
                let (order, precision, offset) = (params.next()?, params.next()?, params.next()?);
                let bits = offset.into()..u64::from(offset) + u64::from(precision);
                let fits = order <= 1 && !bits.is_empty() && bits.end <= 8 * size as u64;
                fits.then_some(Shape::Number { big_endian: order == 1, bits })?
            }
            ARRAY => Shape::Array(Box::new(Self::parse_nested(params, depth + 1)?)),
            COMPOUND => {
                let mut unused = size;
                let members = (0..params.next()?).map(|_| {
                    let (offset, member) = (params.next()? as usize, Self::parse_nested(params, depth + 1)?);
                    unused = unused.checked_sub(member.size)?;
                    (offset <= size - member.size).then_some((offset, member))
                });
                Shape::Compound(members.collect::<Option<_>>()?)
            }
            BYTES => Shape::Bytes,
            _ => return None,
        };
        Some(Self { size, shape })
    }

    /// Whether any number has bits to leave out.
    pub fn has_unused_bits(&self) -> bool {
        match &self.shape {
            Shape::Number { bits, .. } => *bits != (0..8 * self.size as u64),
            Shape::Array(base) => base.has_unused_bits(),
            Shape::Compound(members) => members.iter().any(|(_, member)| member.has_unused_bits()),
            Shape::Bytes => false,
        }
    }

    /// Whether libhdf5 loses its place in the parameters, as it does in a member that follows an array of
    /// arrays or compounds.
    pub fn confuses_libhdf5(&self, is_followed: bool) -> bool {
        match &self.shape {
            Shape::Array(base) => {
                matches!(base.shape, Shape::Array(_) | Shape::Compound(_))
                    && (is_followed || base.confuses_libhdf5(false))
            }
            Shape::Compound(members) => (members.iter().enumerate()).any(|(index, (_, member))| {
                member.confuses_libhdf5(is_followed || index + 1 < members.len())
            }),
            Shape::Number { .. } | Shape::Bytes => false,
        }
    }

    /// Visits what is kept of the element at `at`, in the stream's order: the index of a byte, the lowest
    /// of its bits that is kept, and how many are.
    pub fn walk(&self, at: usize, visit: &mut impl FnMut(usize, u32, u32)) {
        match &self.shape {
            Shape::Number { big_endian, bits } => {
                for byte in (bits.start / 8..bits.end.div_ceil(8)).rev() {
                    let (low, high) = (bits.start.max(8 * byte), bits.end.min(8 * byte + 8));
                    let index = if *big_endian { self.size - 1 - byte as usize } else { byte as usize };
                    visit(at + index, (low % 8) as u32, (high - low) as u32);
                }
            }
            Shape::Array(base) => {
                (0..self.size / base.size).for_each(|index| base.walk(at + index * base.size, visit))
            }
            Shape::Compound(members) => {
                members.iter().for_each(|(offset, member)| member.walk(at + offset, visit))
            }
            Shape::Bytes => (at..at + self.size).for_each(|index| visit(index, 0, 8)),
        }
    }
}
