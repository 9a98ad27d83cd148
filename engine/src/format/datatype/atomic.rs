//! The properties of the classes that hold no other type. Specification: IV.A.2.d.

/// The order of a number's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// The least significant first.
    Little,
    /// The most significant first.
    Big,
    /// Little-endian 16-bit words, the most significant word first. Floats only.
    Vax,
}

impl Order {
    /// This machine's.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// Which bits of a number matter, and what the others are set to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bits {
    /// The order of the bytes.
    pub order: Order,
    /// The position of the lowest significant bit.
    pub offset: u16,
    /// How many bits are significant.
    pub precision: u16,
    /// Whether the bits below those are set.
    pub ones_below: bool,
    /// Whether the bits above those are set.
    pub ones_above: bool,
}

impl Bits {
    /// All the bits of `size` bytes, in this machine's order.
    pub fn filling(size: usize) -> Self {
        let precision = u16::try_from(size.saturating_mul(8)).unwrap_or(u16::MAX);
        Self { order: Order::NATIVE, offset: 0, precision, ones_below: false, ones_above: false }
    }

    /// The value of an integer of up to 8 bytes, extended to 64 bits.
    #[inline]
    pub(crate) fn extract(self, bytes: &[u8], signed: bool) -> u64 {
        let append = |value: u64, &byte| value << 8 | u64::from(byte);
        let stored = if self.order == Order::Big {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rfold(0, append)
        };
        let unused = 64 - self.precision;
        let top = stored >> self.offset << unused;
        if signed { (top as i64 >> unused) as u64 } else { top >> unused }
    }

    pub(crate) fn fills(self, size: usize) -> bool {
        self.offset == 0 && usize::from(self.precision) == size.saturating_mul(8)
    }
}

/// How a float's mantissa is scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Normalization {
    /// The mantissa's top bit is stored, and has the weight 1.
    None = 0,
    /// As `None`, and the top bit is set in all but zero.
    TopBitSet = 1,
    /// A leading 1 is not stored.
    Implied = 2,
}

/// The fields of a float. Positions count from the element's lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Float {
    /// The significant bits.
    pub bits: Bits,
    /// Whether those that are in no field are set.
    pub ones_between: bool,
    /// How the mantissa is scaled.
    pub normalization: Normalization,
    /// The position of the sign.
    pub sign_at: u8,
    /// The position of the exponent's lowest bit.
    pub exponent_at: u8,
    /// The exponent's size.
    pub exponent_bits: u8,
    /// The position of the mantissa's lowest bit.
    pub mantissa_at: u8,
    /// The mantissa's size.
    pub mantissa_bits: u8,
    /// What is subtracted from the stored exponent.
    pub bias: u32,
}

impl Float {
    /// An IEEE 754 layout in this machine's order.
    pub fn ieee(size: usize, exponent_bits: u8) -> Self {
        let sign_at = (size * 8 - 1) as u8;
        Self {
            bits: Bits::filling(size),
            ones_between: false,
            normalization: Normalization::Implied,
            sign_at,
            exponent_at: sign_at - exponent_bits,
            exponent_bits,
            mantissa_at: 0,
            mantissa_bits: sign_at - exponent_bits,
            bias: (1 << (exponent_bits - 1)) - 1,
        }
    }

    /// Whether this is IEEE 754's binary16, binary32 or binary64, in either byte order.
    pub(crate) fn is_ieee(&self, size: usize) -> bool {
        let exponent_bits = match size {
            2 => 5,
            4 => 8,
            8 => 11,
            _ => return false,
        };
        // With every bit in use, the padding flags mean nothing.
        let ieee = Self::ieee(size, exponent_bits);
        self.bits.order != Order::Vax
            && self.bits.fills(size)
            && *self == Self { bits: self.bits, ones_between: self.ones_between, ..ieee }
    }
}

/// What follows the text of a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Padding {
    /// NULs, at least one.
    NulTerminated = 0,
    /// NULs, if there is room.
    Nul = 1,
    /// Spaces.
    Space = 2,
}

/// What a string says that its bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Charset {
    /// ASCII.
    Ascii = 0,
    /// UTF-8.
    Utf8 = 1,
}

/// The properties of a string, fixed or variable in length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Text {
    /// What follows the text.
    pub padding: Padding,
    /// What its bytes are.
    pub charset: Charset,
}

/// How a reference is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReferenceForm {
    /// An object header's address.
    Object,
    /// The heap ID of a dataset's address and a selection.
    Region,
    /// The form of libhdf5 1.12, in which each element says what kind it is.
    Revised,
}

impl ReferenceForm {
    /// The size of libhdf5's struct for it, which hdf5-metno's types share.
    pub(crate) const fn memory_size(self) -> usize {
        match self {
            Self::Object => 8,
            Self::Region => 12,
            Self::Revised => 64,
        }
    }
}
