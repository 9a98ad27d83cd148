//! Checked reading and writing of little-endian fields, for structures that `binrw` does not suit. Specification: I.A.

use super::{Address, Sizes};
use crate::Result;

/// The value of a little-endian field of any width. One too large for 64 bits saturates.
#[inline]
pub(crate) fn uint(field: &[u8]) -> u64 {
    if let Some((low, high)) = field.split_first_chunk::<8>() {
        return if high.iter().all(|&byte| byte == 0) { u64::from_le_bytes(*low) } else { u64::MAX };
    }
    match *field {
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => field.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

/// The fewest bytes that hold `value`.
pub(crate) fn width_of(value: u64) -> usize {
    value.max(1).ilog2() as usize / 8 + 1
}

#[cold]
fn too_short(count: usize, left: usize) -> crate::Error {
    corrupt!("a field of {count} bytes starts {left} bytes from the structure's end")
}

#[cold]
fn unknown(version: u8) -> crate::Error {
    corrupt!("version {version} is unknown")
}

/// A cursor over untrusted bytes.
#[derive(Clone, Debug)]
pub(crate) struct Decoder<'a>(&'a [u8]);

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The bytes not yet taken.
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        let Some((taken, rest)) = self.0.split_at_checked(count) else {
            return Err(too_short(count, self.0.len()));
        };
        self.0 = rest;
        Ok(taken)
    }

    #[inline]
    pub fn array<const LEN: usize>(&mut self) -> Result<[u8; LEN]> {
        self.take(LEN).map(|field| std::array::from_fn(|at| field[at]))
    }

    #[inline]
    pub fn uint(&mut self, width: usize) -> Result<u64> {
        self.take(width).map(uint)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.uint(1)? as u8)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16> {
        Ok(self.uint(2)? as u16)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        Ok(self.uint(4)? as u32)
    }

    #[inline]
    pub fn u64(&mut self) -> Result<u64> {
        self.uint(8)
    }

    #[inline]
    pub fn address(&mut self, sizes: Sizes) -> Result<Address> {
        Ok(match sizes.offset() {
            8 => Address(self.u64()?),
            width => Address::from_field(self.rare_uint(width)?, width),
        })
    }

    #[inline]
    pub fn length(&mut self, sizes: Sizes) -> Result<u64> {
        if sizes.length() == 8 { self.u64() } else { self.rare_uint(sizes.length()) }
    }

    /// It is apart so that its callers are short enough to be inlined.
    #[cold]
    fn rare_uint(&mut self, width: usize) -> Result<u64> {
        self.uint(width)
    }

    /// Takes text and its terminating NUL, and returns the text.
    #[inline]
    pub fn c_string(&mut self) -> Result<&'a [u8]> {
        let end = self.0.iter().position(|&byte| byte == 0);
        let text = self.take(end.ok_or_else(|| corrupt!("a name has no terminating NUL"))?)?;
        self.take(1)?;
        Ok(text)
    }

    /// Takes a four-byte signature.
    pub fn signature(&mut self, expected: &[u8; 4]) -> Result<()> {
        match self.take(4)? {
            found if found == expected => Ok(()),
            found => Err(corrupt!(
                "the signature is \"{}\", not \"{}\"",
                found.escape_ascii(),
                expected.escape_ascii()
            )),
        }
    }

    /// Takes a version byte.
    #[inline]
    pub fn version(&mut self, known: std::ops::RangeInclusive<u8>) -> Result<u8> {
        match self.u8()? {
            version if known.contains(&version) => Ok(version),
            version => Err(unknown(version)),
        }
    }
}

/// Appends little-endian fields. Each method returns `self`, so that a structure reads as one chain.
pub(crate) trait Encoder {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self;
    fn zeros(&mut self, count: usize) -> &mut Self;
    /// All ones stay all ones at any width.
    fn uint(&mut self, value: u64, width: usize) -> &mut Self;

    fn u8(&mut self, value: u8) -> &mut Self {
        self.bytes(&[value])
    }

    fn u16(&mut self, value: u16) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    fn u32(&mut self, value: u32) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    fn u64(&mut self, value: u64) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    fn address(&mut self, address: Address, sizes: Sizes) -> &mut Self {
        self.uint(address.0, sizes.offset())
    }

    fn length(&mut self, length: u64, sizes: Sizes) -> &mut Self {
        self.uint(length, sizes.length())
    }
}

impl Encoder for Vec<u8> {
    #[inline]
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.extend_from_slice(bytes);
        self
    }

    #[inline]
    fn zeros(&mut self, count: usize) -> &mut Self {
        if count > 0 {
            self.resize(self.len() + count, 0);
        }
        self
    }

    #[inline]
    fn uint(&mut self, value: u64, width: usize) -> &mut Self {
        let end = self.len() + width;
        self.u64(value);
        if width != 8 {
            self.resize(end, if value == u64::MAX { 0xff } else { 0 });
        }
        self
    }
}
