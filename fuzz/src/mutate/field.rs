//! Changing one field.

use std::ops::Range;

use super::Mutator;
use super::target::Target;

/// Versions, flags and counts are mostly among a structure's first bytes.
const HEAD_LEN: usize = 24;

impl Mutator<'_> {
    pub(super) fn change_field(&mut self, target: &Target) -> Option<Range<usize>> {
        let field = self.field_in(&target.fields)?;
        let (old, bits) = (self.get(field.clone()), 8 * field.len());
        let (top, step) = (u64::MAX >> (64 - bits), self.random.pick(&[1, 1, 1, 2, 4, 8, 16]));
        let new = match self.random.below(10) {
            0 | 1 => old ^ 1 << self.random.below(bits),
            2 => old.wrapping_add(step),
            3 => old.wrapping_sub(step),
            4 => self.random.pick(&[0, 1, top, top - 1, top / 2, top / 2 + 1]),
            5 => self.random.below(34) as u64,
            6 => (1u64 << self.random.below(bits)).wrapping_add_signed(self.random.pick(&[-1, 0, 1])),
            7 => self.random.pick(&[
                old << 1,
                old >> 1,
                old.wrapping_neg(),
                self.file.len() as u64,
                target.bytes.len() as u64,
            ]),
            8 => self.field_in(&target.fields).map_or(0, |other| self.get(other)),
            _ => self.random.word(),
        };
        Some(self.set(field, if new & top == old { old ^ 1 } else { new }))
    }

    /// Guesses a field from the bytes. Numbers are small and little-endian, so one mostly starts at a byte
    /// that is not zero, and is as wide as the zeros after that reach.
    fn field_in(&mut self, fields: &Range<usize>) -> Option<Range<usize>> {
        if fields.is_empty() {
            return None;
        }
        let head = fields.start..fields.end.min(fields.start + HEAD_LEN);
        let part = if self.random.one_in(3) { &head } else { fields };
        let mut start = self.random.within(part);
        // Text and runs of zeros are long and dull, so a place in one is mostly drawn again.
        for _ in 0..3 {
            let around = &self.file[start.saturating_sub(1)..fields.end.min(start + 3)];
            if self.file[start] != 0 && !around.iter().all(u8::is_ascii_graphic) {
                break;
            }
            start = self.random.within(part);
        }
        let rest = &self.file[start + 1..fields.end.min(start + 8)];
        let likely = 1 << (1 + rest.iter().take_while(|&&byte| byte == 0).count()).ilog2();
        let width = self.random.pick(&[likely, likely, likely, 1, 1, 2, 4, 8]);
        Some(start..fields.end.min(start + width))
    }
}
