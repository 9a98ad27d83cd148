//! Byte order.

use super::Datatype;
use crate::Result;
use crate::format::datatype::{Class, Order, Type};

/// The order in which a number's bytes are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// The least significant byte first.
    LittleEndian,
    /// The most significant byte first.
    BigEndian,
    /// Little-endian 16-bit words, the most significant first. Only floats have it.
    Vax,
    /// A compound whose members differ.
    Mixed,
    /// A type that has no byte order, such as a fixed-length string.
    None,
}

impl ByteOrder {
    pub(super) fn from_model(order: Order) -> Self {
        match order {
            Order::Little => Self::LittleEndian,
            Order::Big => Self::BigEndian,
            Order::Vax => Self::Vax,
        }
    }

    pub(super) fn to_model(self, is_float: bool) -> Result<Order> {
        match self {
            Self::LittleEndian => Ok(Order::Little),
            Self::BigEndian => Ok(Order::Big),
            Self::Vax if is_float => Ok(Order::Vax),
            _ => Err(failure!(Datatype, BadValue, "this type cannot have the byte order {self:?}")),
        }
    }

    fn of(ty: &Type) -> Self {
        if let Class::VarString(_) = ty.class {
            // libhdf5 sees a sequence of the machine's own bytes.
            return Self::from_model(Order::NATIVE);
        }
        let inner = ty.children().map(Self::of).filter(|&order| order != Self::None);
        let inner = inner.reduce(|all, next| if all == next { all } else { Self::Mixed });
        inner.or(ty.order().map(Self::from_model)).unwrap_or(Self::None)
    }

    fn apply(self, ty: &mut Type) -> Result<()> {
        match &mut ty.class {
            Class::Integer { bits, .. } | Class::Bitfield(bits) => bits.order = self.to_model(false)?,
            Class::Float(float) => float.bits.order = self.to_model(true)?,
            Class::Time { order, .. } => *order = self.to_model(false)?,
            Class::Compound(members) => {
                members.iter_mut().try_for_each(|member| self.apply(&mut member.ty))?
            }
            Class::Sequence(base) | Class::Array { base, .. } | Class::Complex(base) => self.apply(base)?,
            Class::Enum { base, variants } => {
                let before = base.order();
                self.apply(base)?;
                if base.order() != before {
                    variants.iter_mut().for_each(|variant| variant.value.reverse());
                }
            }
            Class::String(_) | Class::VarString(_) | Class::Opaque { .. } | Class::Reference(_) => {}
        }
        Ok(())
    }
}

impl Datatype {
    /// The byte order of the numbers in this type.
    pub fn byte_order(&self) -> ByteOrder {
        ByteOrder::of(self.ty())
    }

    /// This type with every number in it in the order `order`.
    pub fn with_byte_order(&self, order: ByteOrder) -> Result<Self> {
        if order == ByteOrder::Mixed {
            return Err(invalid!("the byte order Mixed describes a type, and cannot be set"));
        }
        let mut ty = self.to_type();
        order.apply(&mut ty)?;
        Self::checked(ty)
    }
}
