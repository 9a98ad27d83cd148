//! Putting well-formed bytes where they do not belong.

use std::ops::Range;

use h5glass::inspect::HeaderMessage;

use super::Mutator;
use super::target::{Target, indexes};

impl Mutator<'_> {
    pub(super) fn splice(&mut self, target: &Target) -> Option<Range<usize>> {
        if self.random.one_in(3) {
            return self.shift(&target.fields);
        }
        if let Some(message) = target.message {
            return self.splice_message(message);
        }
        let alike = self.map.regions().iter().filter(|it| it.kind() == target.kind);
        let other =
            self.random.one_of(alike.map(|it| indexes(it.range())).filter(|it| *it != target.bytes))?;
        Some(self.overwrite(target.bytes.clone(), other))
    }

    fn overwrite(&mut self, to: Range<usize>, from: Range<usize>) -> Range<usize> {
        let len = to.len().min(from.len());
        self.file.copy_within(from.start..from.start + len, to.start);
        to.start..to.start + len
    }

    /// Repeats or drops records, by moving some of the fields over others.
    fn shift(&mut self, fields: &Range<usize>) -> Option<Range<usize>> {
        let (to, from) = (self.random.within(fields), self.random.within(fields));
        // Records are mostly a multiple of four bytes long.
        let from = if self.random.one_in(2) { from } else { from + to.wrapping_sub(from) % 4 };
        let len = self.random.pick(&[8, 16, 32, usize::MAX]);
        let moved = from..fields.end.min(from.saturating_add(len));
        (to != from && !moved.is_empty()).then(|| self.overwrite(to..fields.end, moved))
    }

    /// Gives a message the body of another of its type, or the type and body of any that fits.
    fn splice_message(&mut self, message: &HeaderMessage) -> Option<Range<usize>> {
        let (body, keeps_type) = (indexes(message.body.clone()), self.random.one_in(2));
        let suits = |other: &&HeaderMessage| match keeps_type {
            true => other.type_number == message.type_number && other.offset != message.offset,
            false => {
                other.type_number != message.type_number && indexes(other.body.clone()).len() <= body.len()
            }
        };
        let other = self.random.one_of(self.map.messages().iter().filter(suits))?;
        // In both versions of header the type comes first, and its second byte, if any, is zero.
        self.file[message.offset as usize] = other.type_number as u8;
        Some(message.offset as usize..self.overwrite(body, indexes(other.body.clone())).end)
    }
}
