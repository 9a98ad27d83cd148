//! The values that an event carries.

use super::fitting;

/// 32 bytes of big-endian values, which the format of the event's definition describes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cargo(pub [u8; 32]);

/// One value of a [`Cargo`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `%h`, `%d` or `%l`.
    Integer(i64),
    /// `%x` or `%X`.
    Hex(u64),
    /// `%e` or `%E`.
    Float(f64),
    /// `%s`.
    Text(String),
}

impl Cargo {
    /// Starts an empty cargo.
    #[inline]
    pub fn pack() -> Packer {
        Packer { cargo: Self::default(), used: 0 }
    }

    /// The values that `format` names, or none if it has an unknown code or needs more than 32 bytes.
    pub fn values(&self, format: &str) -> Option<Vec<Value>> {
        let mut rest = Unpacker(&self.0);
        let value = |after_percent: &str| {
            Some(match after_percent.bytes().next()? {
                b'h' => Value::Integer(i16::from_be_bytes(rest.take()?).into()),
                b'd' => Value::Integer(i32::from_be_bytes(rest.take()?).into()),
                b'l' => Value::Integer(i64::from_be_bytes(rest.take()?)),
                b'x' => Value::Hex(u32::from_be_bytes(rest.take()?).into()),
                b'X' => Value::Hex(u64::from_be_bytes(rest.take()?)),
                b'e' => Value::Float(f32::from_be_bytes(rest.take()?).into()),
                b'E' => Value::Float(f64::from_be_bytes(rest.take()?)),
                b's' => Value::Text(String::from_utf8_lossy(rest.text()?).into_owned()),
                _ => return None,
            })
        };
        format.split('%').skip(1).map(value).collect()
    }
}

/// Fills a [`Cargo`]. A number that does not fit is left out, and so is all that follows it.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Packer {
    cargo: Cargo,
    used: usize,
}

macro_rules! numbers {
    ($($ty:ident $code:literal,)+) => {$(
        #[doc = concat!("Adds a value for `", $code, "`.")]
        #[inline]
        pub fn $ty(self, value: $ty) -> Self {
            self.bytes(&value.to_be_bytes())
        }
    )+};
}

impl Packer {
    numbers! { i16 "%h", i32 "%d", i64 "%l", u32 "%x", u64 "%X", f32 "%e", f64 "%E", }

    /// Adds a value for `%s`, cut to the room that is left.
    #[inline]
    pub fn text(self, text: &str) -> Self {
        let text = fitting(text, self.room_for_text());
        self.i16(text.len() as i16).bytes(text.as_bytes())
    }

    /// The cargo.
    #[inline]
    pub fn finish(self) -> Cargo {
        self.cargo
    }

    pub(crate) fn room_for_text(&self) -> usize {
        30_usize.saturating_sub(self.used)
    }

    #[inline]
    fn bytes(mut self, bytes: &[u8]) -> Self {
        if let Some(room) = self.cargo.0.get_mut(self.used..self.used + bytes.len()) {
            room.copy_from_slice(bytes);
        }
        self.used += bytes.len();
        self
    }
}

/// Takes values from the front of some bytes.
pub(crate) struct Unpacker<'a>(pub &'a [u8]);

impl<'a> Unpacker<'a> {
    pub fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*first)
    }

    pub fn text(&mut self) -> Option<&'a [u8]> {
        let len = u16::from_be_bytes(self.take()?);
        self.0.split_off(..usize::from(len))
    }
}
