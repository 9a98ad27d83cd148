//! What every structure with an address of its own has in common. Specification: I.A.

use std::io::Cursor;

use binrw::{BinRead, BinWrite};

use super::{Seal, Sizes};
use crate::Result;

/// A structure that is read, cached and written as a whole.
pub(crate) trait Structure: Clone + Send + Sync + 'static {
    /// What its parent knows and decoding needs.
    type Args: Copy;

    /// Whether `first_len` is only a guess, which the end of the file may cut short.
    const GUESSES_LEN: bool = false;

    /// How many bytes to read first.
    fn first_len(args: Self::Args, sizes: Sizes) -> u64;

    /// The true length, given the bytes that were read first.
    fn full_len(first: &[u8], _: Self::Args, _: Sizes) -> Result<u64> {
        Ok(first.len() as u64)
    }

    fn seal(_image: &[u8], _: Self::Args, _: Sizes) -> Seal {
        Seal::Last
    }

    fn decode(image: Vec<u8>, args: Self::Args, sizes: Sizes) -> Result<Self>;

    /// Whether decoding with `args` would have given this. In a damaged file two parents may disagree.
    fn fits(&self, _: Self::Args) -> bool {
        true
    }

    fn image_len(&self, sizes: Sizes) -> usize;

    /// Appends the fields, and says where the checksum goes. The caller pads to `image_len` with zeros.
    fn encode(&self, sizes: Sizes, out: &mut Vec<u8>) -> Seal;

    /// Appends the finished image.
    fn write_image(&self, sizes: Sizes, out: &mut Vec<u8>) {
        let (start, len) = (out.len(), self.image_len(sizes));
        out.reserve(len);
        let seal = self.encode(sizes, out);
        debug_assert!(out.len() <= start + len, "a structure outgrew its space");
        out.resize(start + len, 0);
        seal.apply(&mut out[start..]);
    }
}

/// Decodes a `binrw` type from the start of `bytes`.
pub(crate) fn parse<'a, T: BinRead>(bytes: &[u8], args: T::Args<'a>) -> Result<T> {
    T::read_le_args(&mut Cursor::new(bytes), args).map_err(|error| match error.root_cause() {
        binrw::Error::BadMagic { .. } => corrupt!("the signature or version is wrong"),
        binrw::Error::AssertFail { message, .. } => corrupt!("{message}"),
        _ if error.is_eof() => corrupt!("it ends in the middle of a field"),
        other => corrupt!("{other}"),
    })
}

/// Appends a `binrw` type to `out`.
pub(crate) fn emit<'a, T: BinWrite>(value: &T, args: T::Args<'a>, out: &mut Vec<u8>) {
    let end = out.len() as u64;
    let mut cursor = Cursor::new(out);
    cursor.set_position(end);
    value.write_le_args(&mut cursor, args).expect("writing to a vector cannot fail");
}

/// The bytes of a `binrw` type.
pub(crate) fn to_bytes<'a, T: BinWrite>(value: &T, args: T::Args<'a>) -> Vec<u8> {
    let mut out = Vec::with_capacity(32);
    emit(value, args, &mut out);
    out
}

/// Makes a `binrw` type a [`Structure`] of so many fixed bytes, addresses and lengths.
macro_rules! fixed_structure {
    ($type:ty, $seal:ident, bytes: $bytes:expr, addresses: $addresses:expr, lengths: $lengths:expr) => {
        impl $crate::format::Structure for $type {
            type Args = ();

            fn first_len((): (), sizes: Sizes) -> u64 {
                [($bytes, 1), ($addresses, sizes.offset), ($lengths, sizes.length)]
                    .iter()
                    .map(|&(count, width): &(u64, u8)| count * u64::from(width))
                    .sum()
            }

            fn seal(_: &[u8], (): (), _: Sizes) -> $crate::format::Seal {
                $crate::format::Seal::$seal
            }

            fn decode(image: Vec<u8>, (): (), sizes: Sizes) -> $crate::Result<Self> {
                $crate::format::parse(&image, (sizes,))
            }

            fn image_len(&self, sizes: Sizes) -> usize {
                Self::first_len((), sizes) as usize
            }

            fn encode(&self, sizes: Sizes, out: &mut Vec<u8>) -> $crate::format::Seal {
                $crate::format::emit(self, (sizes,), out);
                $crate::format::Seal::$seal
            }
        }
    };
}
pub(super) use fixed_structure;
