//! Where a checksum is, and making it right.

use std::borrow::Cow;
use std::ops::Range;

use crate::filter::{Chain, Registry};
use crate::format::Seal;
use crate::format::pipeline::Stage;

pub(super) const FLETCHER32: u16 = 3;

named! {
    /// How a [`Checksum`] is computed.
    Algorithm {
        /// Bob Jenkins's hash, for metadata. If it lies in the bytes that it covers, it counts as zeros.
        Lookup3 = "lookup3",
        /// The filter of that name, for chunks.
        Fletcher32 = "fletcher32",
    }
}

/// The checksum that metadata of these bytes has.
pub fn lookup3(bytes: &[u8]) -> u32 {
    crate::format::lookup3(bytes, 0)
}

/// Four bytes that are computed from others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum {
    algorithm: Algorithm,
    covers: Range<u64>,
    offset: u64,
    is_valid: Option<bool>,
}

impl Checksum {
    /// That of the `len` bytes at `start`, if they have one.
    pub(super) fn of_seal(seal: Seal, start: u64, len: usize, is_valid: bool) -> Option<Self> {
        let offset = start + seal.position(len)? as u64;
        let end = if let Seal::Within(_) = seal { start + len as u64 } else { offset };
        Some(Self { algorithm: Algorithm::Lookup3, covers: start..end, offset, is_valid: Some(is_valid) })
    }

    /// That in the last four of the bytes in `chunk`.
    pub(super) fn of_chunk(chunk: Range<u64>) -> Option<Self> {
        let offset = chunk.end.checked_sub(4).filter(|&offset| offset >= chunk.start)?;
        Some(Self { algorithm: Algorithm::Fletcher32, covers: chunk.start..offset, offset, is_valid: None })
    }

    /// How it is computed.
    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// The bytes that it is computed from.
    pub fn covers(&self) -> Range<u64> {
        self.covers.clone()
    }

    /// Where it is stored.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The bytes that it covers, and its own.
    pub fn span(&self) -> Range<u64> {
        self.covers.start..self.covers.end.max(self.offset + 4)
    }

    /// Whether it was right when the file was mapped. `None` for a chunk's, since chunks are not read.
    pub fn is_valid(&self) -> Option<bool> {
        self.is_valid
    }

    /// Makes it right in `bytes`, which are those of its [`span`](Self::span), and says whether that
    /// changed them. Bytes of another length are left alone.
    pub fn repair(&self, bytes: &mut [u8]) -> bool {
        let (span, at) = (self.span(), (self.offset - self.covers.start) as usize);
        if bytes.len() as u64 != span.end - span.start {
            return false;
        }
        if self.algorithm == Algorithm::Lookup3 {
            let seal = if self.covers.contains(&self.offset) { Seal::Within(at) } else { Seal::After(at) };
            return seal.apply(bytes).is_some_and(|(stored, computed)| stored != computed);
        }
        let stage = Stage { id: FLETCHER32, optional: false, name: Vec::new(), params: Vec::new() };
        let chain = Chain::new(&[stage], &Registry::default());
        // Decoding also accepts the byte order of early releases, which must stay.
        chain.decode_any(Cow::Borrowed(bytes), 0, at).is_err()
            && chain
                .encode(&bytes[..at])
                .map(|(sealed, _)| bytes[at..].copy_from_slice(&sealed[at..]))
                .is_ok()
    }
}
