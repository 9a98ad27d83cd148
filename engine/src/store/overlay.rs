//! Writes that wait for the next commit, and the ranges whose writes need not wait.

use std::collections::BTreeMap;
use std::ops::Range;

use h5glass_vfd::Label;

use super::kind::Content;

#[derive(Debug)]
pub(super) struct Held {
    pub bytes: Vec<u8>,
    pub label: Label,
    pub content: Content,
}

/// Disjoint ranges of bytes that hide the file's.
#[derive(Debug, Default)]
pub(super) struct Overlay {
    ranges: BTreeMap<u64, Held>,
    len: usize,
}

impl Overlay {
    pub fn len(&self) -> usize {
        self.len
    }

    /// The held ranges that meet `range`, last first.
    fn meeting(&self, range: Range<u64>) -> impl Iterator<Item = (u64, &Held)> {
        let before_end = self.ranges.range(..range.end).rev().map(|(&at, held)| (at, held));
        before_end.take_while(move |(at, held)| at + held.bytes.len() as u64 > range.start)
    }

    pub fn meets(&self, range: Range<u64>) -> bool {
        self.meeting(range).next().is_some()
    }

    /// Brings `bytes`, read from the file at `start`, up to date.
    pub fn patch(&self, start: u64, bytes: &mut [u8]) {
        let end = start + bytes.len() as u64;
        for (at, held) in self.meeting(start..end) {
            let (from, to) = (at.max(start), end.min(at + held.bytes.len() as u64));
            let source = &held.bytes[(from - at) as usize..(to - at) as usize];
            bytes[(from - start) as usize..][..source.len()].copy_from_slice(source);
        }
    }

    pub fn write(&mut self, start: u64, bytes: &[u8], label: Label, content: Content) {
        if let Some((&at, held)) = self.ranges.range_mut(..=start).next_back()
            && let Some(inside) = held.bytes.get_mut((start - at) as usize..)
            && let Some(inside) = inside.get_mut(..bytes.len())
        {
            return inside.copy_from_slice(bytes);
        }
        self.discard(start..start + bytes.len() as u64);
        // Rows that are appended one by one become one write.
        if content == Content::Appended
            && let Some((&at, held)) = self.ranges.range_mut(..start).next_back()
            && (at + held.bytes.len() as u64, held.content, held.label.object)
                == (start, content, label.object)
        {
            self.len += bytes.len();
            return held.bytes.extend_from_slice(bytes);
        }
        self.hold(start, Held { bytes: bytes.to_vec(), label, content });
    }

    fn hold(&mut self, start: u64, held: Held) {
        if !held.bytes.is_empty() {
            self.len += held.bytes.len();
            self.ranges.insert(start, held);
        }
    }

    pub fn discard(&mut self, range: Range<u64>) {
        let starts: Vec<u64> = self.meeting(range.clone()).map(|(at, _)| at).collect();
        for at in starts {
            let Some(mut held) = self.ranges.remove(&at) else { continue };
            self.len -= held.bytes.len();
            let after = held.bytes.get((range.end - at) as usize..).unwrap_or_default().to_vec();
            held.bytes.truncate(range.start.saturating_sub(at) as usize);
            self.hold(range.end, Held { bytes: after, ..held });
            self.hold(at, held);
        }
    }

    pub fn take(&mut self) -> BTreeMap<u64, Held> {
        std::mem::take(self).ranges
    }
}

/// The space that the last commit does not refer to, and which may so be written at once.
#[derive(Debug)]
pub(super) struct Fresh {
    /// All from here on.
    pub from: u64,
    /// And these, start to end.
    reused: BTreeMap<u64, u64>,
}

impl Fresh {
    pub fn from(committed_end: u64) -> Self {
        Self { from: committed_end, reused: BTreeMap::new() }
    }

    pub fn add(&mut self, mut range: Range<u64>) {
        while let Some((&start, &end)) = self.reused.range(..=range.end).next_back()
            && end >= range.start
        {
            self.reused.remove(&start);
            range = start.min(range.start)..end.max(range.end);
        }
        self.reused.insert(range.start, range.end);
    }

    pub fn contains(&self, range: &Range<u64>) -> bool {
        range.start >= self.from || self.was_added(&(range.start..range.end.min(self.from)))
    }

    pub fn was_added(&self, range: &Range<u64>) -> bool {
        self.reused.range(..=range.start).next_back().is_some_and(|(_, &end)| end >= range.end)
    }
}

#[cfg(test)]
mod tests {
    use h5glass_vfd::{Cause, Flavor, Label};
    use proptest::prelude::*;

    use super::{Content, Overlay};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn reads_as_a_plain_array_would(steps in prop::collection::vec((0..48usize, 0..16usize, any::<u8>()), 0..20)) {
            let (mut overlay, mut model) = (Overlay::default(), [0; 64]);
            for (start, len, value) in steps {
                let value = if value < 64 { 0 } else { value };
                model[start..start + len].fill(value);
                match value {
                    0 => overlay.discard(start as u64..(start + len) as u64),
                    _ => overlay.write(start as u64, &vec![value; len], Label::new(Flavor::Draw, None, Cause::Flush), [Content::Elements, Content::Appended][usize::from(value % 2)]),
                }
                let mut seen = [0; 40];
                overlay.patch(start as u64 / 2, &mut seen);
                prop_assert_eq!(&seen[..], &model[start / 2..][..40]);
                prop_assert_eq!(overlay.len(), model.iter().filter(|&&byte| byte != 0).count());
            }
        }
    }
}
