//! The space note, h5glass's own structure, which ends a closed file and lists its free ranges.
//! `docs/crash-safety.md` gives its layout.

use std::ops::Range;

use super::trailer::{Signature, Trailer};
use super::{Decoder, Encoder};

pub(crate) const SIGNATURE: Signature = *b"\x89H5GFREE";
pub(crate) const VERSION: u32 = 1;
pub(crate) const ENTRY_LEN: usize = 17;

/// Only the longest so many ranges are kept, so that opening and closing stay cheap.
pub(crate) const MOST_ENTRIES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Vacancy {
    pub range: Range<u64>,
    /// Whether it is part of a page of raw data, in a paged file.
    pub is_raw: bool,
}

/// The length of a note with `count` entries and no padding.
pub(crate) fn len_for(count: usize) -> u64 {
    (count * ENTRY_LEN + Trailer::LEN) as u64
}

/// Encodes `vacancies`, which are in order of address, for the address `start`.
pub(crate) fn encode(vacancies: &[Vacancy], start: u64) -> Vec<u8> {
    let mut out = Vec::new();
    for Vacancy { range, is_raw } in vacancies {
        out.u64(range.start).u64(range.end - range.start).u8((*is_raw).into());
    }
    Trailer::append(&mut out, &SIGNATURE, VERSION, start);
    out
}

/// `None` unless the ranges are in order, apart, and between the superblock's start and `end`.
pub(crate) fn decode(body: &[u8], end: u64) -> Option<Vec<Vacancy>> {
    let (mut fields, mut reached, mut vacancies) = (Decoder::new(body), 1, Vec::new());
    while !fields.rest().is_empty() {
        let (start, len, is_raw) = (fields.u64().ok()?, fields.u64().ok()?, fields.u8().ok()? != 0);
        reached = start.checked_add(len).filter(|&last| reached <= start && last <= end)?;
        vacancies.push(Vacancy { range: start..reached, is_raw });
    }
    Some(vacancies)
}
