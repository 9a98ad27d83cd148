//! A contiguous dataset, cut into the strips of bytes that owners write.

use std::collections::BTreeMap;
use std::ops::Range;

use super::super::plan::{Part, Span};
use crate::Result;

/// A strip has about this many bytes.
const USUAL_LEN: u64 = 1 << 20;

/// A longer stripe is written in several strips.
const MAX_LEN: u64 = 16 << 20;

/// An element that lies across the edge of a strip belongs to both sides, each of which writes its own bytes.
#[derive(Clone)]
pub(super) struct Strips {
    /// In bytes.
    pub len: u64,
    /// How many bytes of the first strip lie before the dataset.
    shift: u64,
    element_len: u64,
    count: u64,
}

impl Strips {
    /// For `count` elements at `offset` in a file whose stripes may be known.
    pub fn new(offset: u64, count: u64, element_len: u64, stripe: Option<u64>) -> Self {
        let len = match stripe {
            Some(stripe) if stripe > MAX_LEN => stripe.div_ceil(stripe.div_ceil(MAX_LEN).next_power_of_two()),
            Some(stripe) => USUAL_LEN.next_multiple_of(stripe),
            None => USUAL_LEN.next_multiple_of(element_len),
        };
        Self { len, shift: stripe.map_or(0, |_| offset % len), element_len, count }
    }

    /// The bytes of a strip, counted from the dataset's first.
    pub fn bytes(&self, number: u64) -> Range<u64> {
        let edge =
            |number: u64| (number * self.len).saturating_sub(self.shift).min(self.count * self.element_len);
        edge(number)..edge(number + 1)
    }

    fn holding(&self, byte: u64) -> u64 {
        (self.shift + byte) / self.len
    }

    /// What `whole` has in each strip. The whole dataset stays the container.
    pub fn cut(&self, whole: &Part) -> Result<BTreeMap<u64, Vec<Span>>> {
        let (size, mut strips) = (self.element_len, BTreeMap::<u64, Vec<Span>>::new());
        whole.for_each_span(&mut |mut rest| {
            while rest.count > 0 {
                let (first, end) = (self.holding(rest.file * size), rest.file + rest.len);
                let fitting = match (self.bytes(first).end / size).checked_sub(end) {
                    Some(spare) => (spare / rest.stride + 1).min(rest.count),
                    None => 0,
                };
                if fitting > 0 {
                    append(strips.entry(first).or_default(), Span { count: fitting, ..rest });
                } else {
                    for number in first..=self.holding(end * size - 1) {
                        let bytes = self.bytes(number);
                        let (from, to) =
                            (rest.file.max(bytes.start / size), end.min(bytes.end.div_ceil(size)));
                        let run = Span::run(from, rest.memory + (from - rest.file), to - from);
                        strips.entry(number).or_default().push(run);
                    }
                }
                let done = fitting.max(1);
                rest.count -= done;
                (rest.file, rest.memory) = (rest.file + done * rest.stride, rest.memory + done * rest.len);
            }
            Ok(())
        })?;
        Ok(strips)
    }
}

/// Evenly spaced runs become one span, so that a list of them takes little memory.
fn append(spans: &mut Vec<Span>, next: Span) {
    if let Some(last) = spans.last_mut()
        && next.count == 1
        && next.len == last.len
        && next.memory == last.memory + last.count * last.len
        && next.file > last.end()
        && (last.count == 1 || next.file == last.file + last.count * last.stride)
    {
        (last.stride, last.count) = ((next.file - last.file) / last.count, last.count + 1);
    } else {
        spans.push(next);
    }
}
