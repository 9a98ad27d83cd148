//! Integer, bitfield and float datatypes, to and from their layouts.

use super::{
    BitfieldLayout, ByteOrder, Datatype, FloatLayout, IntegerLayout, Normalization, Padding, expected,
};
use crate::Result;
use crate::format::datatype::{self as model, Bits, Class, Float, Order, Type};

impl Padding {
    fn from_model(ones: bool) -> Self {
        if ones { Self::One } else { Self::Zero }
    }

    fn is_ones(self) -> Result<bool> {
        match self {
            Self::Background => {
                Err(failure!(Datatype, Unsupported, "a file cannot record background padding"))
            }
            _ => Ok(self == Self::One),
        }
    }
}

/// The model of the fields that all three layouts have.
macro_rules! bits_of {
    ($layout:ident, is_float: $is_float:literal) => {
        Bits {
            order: $layout.byte_order.to_model($is_float)?,
            offset: $layout.bit_offset,
            precision: $layout.bit_precision,
            ones_below: $layout.low_padding.is_ones()?,
            ones_above: $layout.high_padding.is_ones()?,
        }
    };
}

/// A layout, from the model of the fields that all three have and the rest spelt out.
macro_rules! layout_of {
    ($layout:ident, $size:expr, $bits:expr, { $($rest:tt)* }) => {
        $layout {
            size: $size as u32,
            byte_order: ByteOrder::from_model($bits.order),
            bit_offset: $bits.offset,
            bit_precision: $bits.precision,
            low_padding: Padding::from_model($bits.ones_below),
            high_padding: Padding::from_model($bits.ones_above),
            $($rest)*
        }
    };
}

impl Datatype {
    /// The layout of an integer.
    pub fn integer_layout(&self) -> Result<IntegerLayout> {
        let Class::Integer { bits, signed } = self.ty().class else { return Err(expected("an integer")) };
        Ok(layout_of!(IntegerLayout, self.size(), bits, { signed }))
    }

    /// An integer with this layout.
    pub fn from_integer_layout(layout: &IntegerLayout) -> Result<Self> {
        let class = Class::Integer { bits: bits_of!(layout, is_float: false), signed: layout.signed };
        Self::checked(Type { size: layout.size as usize, class })
    }

    /// This integer with another layout.
    pub fn with_integer_layout(&self, layout: &IntegerLayout) -> Result<Self> {
        self.integer_layout().and_then(|_| Self::from_integer_layout(layout))
    }

    /// The layout of a bitfield.
    pub fn bitfield_layout(&self) -> Result<BitfieldLayout> {
        let Class::Bitfield(bits) = self.ty().class else { return Err(expected("a bitfield")) };
        Ok(layout_of!(BitfieldLayout, self.size(), bits, {}))
    }

    /// A bitfield with this layout.
    pub fn from_bitfield_layout(layout: &BitfieldLayout) -> Result<Self> {
        Self::checked(Type {
            size: layout.size as usize,
            class: Class::Bitfield(bits_of!(layout, is_float: false)),
        })
    }

    /// This bitfield with another layout.
    pub fn with_bitfield_layout(&self, layout: &BitfieldLayout) -> Result<Self> {
        self.bitfield_layout().and_then(|_| Self::from_bitfield_layout(layout))
    }

    /// The layout of a float.
    pub fn float_layout(&self) -> Result<FloatLayout> {
        let Class::Float(float) = self.ty().class else { return Err(expected("a floating-point")) };
        Ok(layout_of!(FloatLayout, self.size(), float.bits, {
            sign_position: float.sign_at,
            exponent_position: float.exponent_at,
            exponent_size: float.exponent_bits,
            mantissa_position: float.mantissa_at,
            mantissa_size: float.mantissa_bits,
            exponent_bias: float.bias,
            normalization: match float.normalization {
                model::Normalization::Implied => Normalization::Implied,
                model::Normalization::TopBitSet => Normalization::MsbSet,
                model::Normalization::None => Normalization::None,
            },
            internal_padding: Padding::from_model(float.ones_between),
        }))
    }

    /// A float with this layout.
    pub fn from_float_layout(layout: &FloatLayout) -> Result<Self> {
        let float = Float {
            bits: bits_of!(layout, is_float: true),
            ones_between: layout.internal_padding.is_ones()?,
            normalization: match layout.normalization {
                Normalization::Implied => model::Normalization::Implied,
                Normalization::MsbSet => model::Normalization::TopBitSet,
                Normalization::None => model::Normalization::None,
            },
            sign_at: layout.sign_position,
            exponent_at: layout.exponent_position,
            exponent_bits: layout.exponent_size,
            mantissa_at: layout.mantissa_position,
            mantissa_bits: layout.mantissa_size,
            bias: layout.exponent_bias,
        };
        Self::checked(Type { size: layout.size as usize, class: Class::Float(float) })
    }

    /// This float with another layout.
    pub fn with_float_layout(&self, layout: &FloatLayout) -> Result<Self> {
        self.float_layout().and_then(|_| Self::from_float_layout(layout))
    }

    /// The VAX F float, of 4 bytes.
    pub fn vax_f32() -> Result<Self> {
        Self::vax(4, 8)
    }

    /// The VAX G float, of 8 bytes.
    pub fn vax_f64() -> Result<Self> {
        Self::vax(8, 11)
    }

    fn vax(size: usize, exponent_bits: u8) -> Result<Self> {
        let ieee = Float::ieee(size, exponent_bits);
        let float = Float { bits: Bits { order: Order::Vax, ..ieee.bits }, bias: ieee.bias + 2, ..ieee };
        Self::checked(Type { size, class: Class::Float(float) })
    }
}
