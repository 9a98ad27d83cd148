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

/// Reads a little-endian integer of up to 32 bytes. One too large for 64 bits saturates.
pub(crate) fn read_uint<R: Read + Seek>(reader: &mut R, _: Endian, (width,): (usize,)) -> BinResult<u64> {
    let mut bytes = [0; 32];
    let field = &mut bytes[..width.min(32)];
    reader.read_exact(field)?;
    Ok(super::bytes::uint(field))
}

/// Writes a little-endian integer of up to 32 bytes. All ones stay all ones.
pub(crate) fn write_uint<W: Write + Seek>(
    value: &u64,
    writer: &mut W,
    _: Endian,
    (width,): (usize,),
) -> BinResult<()> {
    let mut bytes = [if *value == u64::MAX { 0xff } else { 0 }; 32];
    bytes[..8].copy_from_slice(&value.to_le_bytes());
    Ok(writer.write_all(&bytes[..width.min(32)])?)
}

impl BinRead for Address {
    type Args<'a> = (Sizes,);

    fn read_options<R: Read + Seek>(reader: &mut R, endian: Endian, (sizes,): (Sizes,)) -> BinResult<Self> {
        Ok(Self::from_field(read_uint(reader, endian, (sizes.offset(),))?, sizes.offset()))
    }
}

impl BinWrite for Address {
    type Args<'a> = (Sizes,);

    fn write_options<W: Write + Seek>(&self, out: &mut W, endian: Endian, args: (Sizes,)) -> BinResult<()> {
        write_uint(&self.0, out, endian, (args.0.offset(),))
    }
}

impl BinRead for Length {
    type Args<'a> = (Sizes,);

    fn read_options<R: Read + Seek>(reader: &mut R, endian: Endian, (sizes,): (Sizes,)) -> BinResult<Self> {
        read_uint(reader, endian, (sizes.length(),)).map(Self)
    }
}

impl BinWrite for Length {
    type Args<'a> = (Sizes,);

    fn write_options<W: Write + Seek>(&self, out: &mut W, endian: Endian, args: (Sizes,)) -> BinResult<()> {
        write_uint(&self.0, out, endian, (args.0.length(),))
    }
}
