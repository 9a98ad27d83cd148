//! Addresses and lengths, whose widths each file chooses. Specification: II.A and III.E.

use std::fmt;
use std::io::{Read, Seek, Write};

use binrw::{BinRead, BinResult, BinWrite, Endian};

/// The widths in bytes of a file's addresses and lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sizes {
    pub offset: u8,
    pub length: u8,
}

impl Sizes {
    pub const WIDE: Self = Self { offset: 8, length: 8 };

    pub fn offset(self) -> usize {
        self.offset.into()
    }

    pub fn length(self) -> usize {
        self.length.into()
    }

    /// The largest value that a length field holds.
    pub fn max_length(self) -> u64 {
        u64::MAX >> (64 - 8 * self.length().min(8))
    }

    /// Refuses a `value` that would not survive in a length field.
    pub fn check_length(self, value: u64, what: &str) -> crate::Result<()> {
        if value > self.max_length() {
            return Err(over_limit!(
                "{what} of {value} does not fit the file's {}-byte lengths",
                self.length
            ));
        }
        Ok(())
    }
}

/// A position in a file, counted from its superblock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address(pub u64);

impl Address {
    /// All ones: nothing is stored.
    pub const NONE: Self = Self(u64::MAX);

    pub fn is_none(self) -> bool {
        self == Self::NONE
    }

    pub fn get(self) -> Option<Self> {
        (!self.is_none()).then_some(self)
    }

    /// Saturates, so that a hostile offset ends past the end of the file, where reads fail.
    pub fn plus(self, bytes: u64) -> Self {
        Self(self.0.saturating_add(bytes))
    }

    /// Reads a field of `width` bytes in which all ones mean "none".
    pub fn from_field(value: u64, width: usize) -> Self {
        if width < 8 && value == (1 << (8 * width)) - 1 { Self::NONE } else { Self(value) }
    }
}

impl Default for Address {
    fn default() -> Self {
        Self::NONE
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// A size or count stored in the file's width of lengths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Length(pub u64);

/// Names one object of a global heap collection. Collection 0 means "no object".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BinRead, BinWrite)]
#[brw(import(sizes: Sizes))]
pub(crate) struct HeapId {
    #[brw(args(sizes))]
    pub collection: Address,
    pub index: u32,
}

/// Lets `binrw` read and write a little-endian integer whose width, of up to 32 bytes, the file chooses.
macro_rules! sized_field {
    ($type:ty, $width:ident, $from_field:expr) => {
        impl BinRead for $type {
            type Args<'a> = (Sizes,);

            fn read_options<R: Read + Seek>(input: &mut R, _: Endian, (sizes,): (Sizes,)) -> BinResult<Self> {
                let field = &mut [0; 32][..sizes.$width().min(32)];
                input.read_exact(field)?;
                Ok($from_field(super::uint(field), field.len()))
            }
        }

        impl BinWrite for $type {
            type Args<'a> = (Sizes,);

            fn write_options<W: Write + Seek>(
                &self,
                out: &mut W,
                _: Endian,
                args: (Sizes,),
            ) -> BinResult<()> {
                // All ones stay all ones.
                let mut field = [if self.0 == u64::MAX { 0xff } else { 0 }; 32];
                field[..8].copy_from_slice(&self.0.to_le_bytes());
                Ok(out.write_all(&field[..args.0.$width().min(32)])?)
            }
        }
    };
}

sized_field!(Address, offset, Address::from_field);
sized_field!(Length, length, |value, _| Length(value));
