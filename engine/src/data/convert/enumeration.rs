//! Enums convert by the names of their members.

use std::{ptr, slice};

use rustc_hash::FxHashMap;

use super::members::Members;
use super::program::{Run, copy};
use crate::format::datatype::Variant;
use crate::{Error, Result};

pub(super) struct EnumMap {
    src_size: usize,
    dst_size: usize,
    /// The source's members in order of their keys, each with its value in the destination.
    members: Vec<(u64, Variant, Option<Vec<u8>>)>,
    /// For one byte to one byte, as for bools: the result of each value, or more than 255 if it has none.
    table: Option<[u16; 256]>,
    /// For other values of up to 8 bytes: each member's bytes in the destination, by those in the source.
    words: FxHashMap<u64, [u8; 8]>,
    /// The values that are the same on both sides, if all members are.
    unchanged: Option<Members>,
    /// Whether a value without a counterpart is an error, and not all ones.
    pub refuses: bool,
}

/// A value's first eight bytes, as a number that is quick to compare.
#[inline]
fn key(value: &[u8]) -> u64 {
    value.iter().take(8).fold(0, |key, &byte| key << 8 | u64::from(byte))
}

#[inline]
fn word(value: &[u8]) -> [u8; 8] {
    std::array::from_fn(|at| value.get(at).copied().unwrap_or(0))
}

impl EnumMap {
    pub fn new(
        (src_size, from): (usize, &[Variant]),
        (dst_size, to): (usize, &[Variant]),
        refuses: bool,
    ) -> Self {
        let values: FxHashMap<_, _> = to.iter().map(|variant| (&variant.name, &variant.value)).collect();
        let member = |variant: &Variant| {
            (key(&variant.value), variant.clone(), values.get(&variant.name).map(|&value| value.clone()))
        };
        let mut members: Vec<_> = from.iter().map(member).collect();
        members.sort_by_key(|member| member.0);
        let table = ((src_size, dst_size) == (1, 1)).then(|| {
            let none = if refuses { u16::MAX } else { 0xff };
            let mut table = [none; 256];
            for (key, _, value) in members.iter().rev() {
                table[*key as usize] = value.as_ref().map_or(none, |value| value[0].into());
            }
            table
        });
        let in_words = members.iter().rev().filter(|_| src_size.max(dst_size) <= 8);
        let words = in_words
            .filter_map(|(_, member, value)| {
                Some((u64::from_le_bytes(word(&member.value)), word(value.as_ref()?)))
            })
            .collect();
        let is_unchanged = members.iter().all(|(_, member, value)| value.as_ref() == Some(&member.value));
        let unchanged = is_unchanged
            .then(|| Members::of(src_size, from.iter().map(|member| &member.value[..])))
            .flatten();
        Self { src_size, dst_size, members, table, words, unchanged, refuses }
    }

    #[inline]
    fn find(&self, value: &[u8]) -> Option<&(u64, Variant, Option<Vec<u8>>)> {
        let key = key(value);
        let candidates = self.members[self.members.partition_point(|member| member.0 < key)..].iter();
        candidates
            .take_while(|member| member.0 == key)
            .find(|member| value.len() <= 8 || member.1.value == value)
    }

    #[cold]
    fn refusal(&self, value: &[u8]) -> Error {
        match self.find(value) {
            Some((_, Variant { name, .. }, _)) => {
                failure!(
                    Datatype,
                    CantConvert,
                    "the destination enum has no member \"{}\"",
                    name.escape_ascii()
                )
            }
            None => failure!(Datatype, CantConvert, "the bytes {value:02x?} are no member of their enum"),
        }
    }

    /// # Safety
    /// The run's values have the sizes of the two enums.
    pub unsafe fn run(&self, run: Run) -> Result<()> {
        // SAFETY: the caller's promise. A member's value has its enum's size.
        unsafe {
            if self.unchanged.as_ref().is_some_and(|members| members.include(run)) {
                copy(run, self.dst_size);
                return Ok(());
            }
            if let Some(table) = &self.table {
                for (src, dst) in run.pairs() {
                    dst.write(u8::try_from(table[usize::from(*src)]).map_err(|_| self.refusal(&[*src]))?);
                }
                return Ok(());
            }
            match self.src_size {
                1 => self.run_from::<1>(run),
                2 => self.run_from::<2>(run),
                4 => self.run_from::<4>(run),
                8 => self.run_from::<8>(run),
                _ => self.run_any(run),
            }
        }
    }

    unsafe fn run_from<const FROM: usize>(&self, run: Run) -> Result<()> {
        // SAFETY: as for `run`.
        unsafe {
            match self.dst_size {
                1 => self.run_words::<FROM, 1>(run),
                2 => self.run_words::<FROM, 2>(run),
                4 => self.run_words::<FROM, 4>(run),
                8 => self.run_words::<FROM, 8>(run),
                _ => self.run_any(run),
            }
        }
    }

    unsafe fn run_words<const FROM: usize, const TO: usize>(&self, run: Run) -> Result<()> {
        for (src, dst) in run.pairs() {
            // SAFETY: as for `run`.
            let value = unsafe { src.cast::<[u8; FROM]>().read() };
            let converted = match self.words.get(&u64::from_le_bytes(word(&value))) {
                Some(converted) => converted,
                None if self.refuses => return Err(self.refusal(&value)),
                None => &[0xff; 8],
            };
            // SAFETY: as for `run`, and `TO` is 8 at most.
            unsafe { ptr::copy_nonoverlapping(converted.as_ptr(), dst, TO) }
        }
        Ok(())
    }

    unsafe fn run_any(&self, run: Run) -> Result<()> {
        // SAFETY: as for `run`.
        unsafe {
            for (src, dst) in run.pairs() {
                let value = slice::from_raw_parts(src, self.src_size);
                match self.find(value) {
                    Some((_, _, Some(converted))) => {
                        ptr::copy_nonoverlapping(converted.as_ptr(), dst, self.dst_size)
                    }
                    _ if self.refuses => return Err(self.refusal(value)),
                    _ => dst.write_bytes(0xff, self.dst_size),
                }
            }
        }
        Ok(())
    }
}
