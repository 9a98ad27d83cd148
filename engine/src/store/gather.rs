//! Small writes, gathered so that neighbours reach the driver as one request.

use std::io;
use std::ops::Range;

use h5glass_vfd::{Driver, Label, WriteRequest};

/// Copying a longer write costs more than its own request does.
pub(super) const LONGEST_WRITE: usize = 8 << 10;

/// The most writes and bytes that wait.
const CAPACITY: (usize, usize) = (1024, 256 << 10);

#[derive(Debug)]
struct Write {
    at: Range<u64>,
    /// Where its bytes start among all.
    offset: usize,
    label: Label,
}

#[derive(Debug, Default)]
pub(super) struct Gathered {
    writes: Vec<Write>,
    bytes: Vec<u8>,
    /// All writes lie inside this.
    bounds: Range<u64>,
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Gathered {
    pub fn add(&mut self, start: u64, bytes: &[u8], label: Label) {
        let at = start..start + bytes.len() as u64;
        self.bounds = match self.writes.is_empty() {
            true => at.clone(),
            false => self.bounds.start.min(at.start)..self.bounds.end.max(at.end),
        };
        self.writes.push(Write { at, offset: self.bytes.len(), label });
        self.bytes.extend_from_slice(bytes);
    }

    pub fn is_full(&self) -> bool {
        self.writes.len() >= CAPACITY.0 || self.bytes.len() >= CAPACITY.1
    }

    pub fn meets(&self, range: &Range<u64>) -> bool {
        overlap(&self.bounds, range) && self.writes.iter().any(|write| overlap(&write.at, range))
    }

    /// Hands them to `driver`, whose addresses are `base` higher: by address, unless some overlap.
    pub fn send(&mut self, driver: &dyn Driver, base: u64) -> io::Result<()> {
        self.writes.sort_by_key(|write| write.at.start);
        if self.writes.windows(2).any(|pair| pair[0].at.end > pair[1].at.start) {
            self.writes.sort_by_key(|write| write.offset);
        }
        let request = |Write { at, offset, label }| {
            WriteRequest::new(base + at.start, &self.bytes[offset..][..(at.end - at.start) as usize], label)
        };
        let sent = driver.write_batch(&self.writes.drain(..).map(request).collect::<Vec<_>>());
        self.bytes.clear();
        sent
    }
}

#[cfg(test)]
mod tests {
    use h5glass_vfd::{Cause, Core, Flavor};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn leaves_what_the_writes_in_their_order_would(writes in prop::collection::vec((0..56usize, 1..8usize, 1..=u8::MAX), 0..8)) {
            let (mut gathered, mut model, file) = (Gathered::default(), [0; 64], Core::from_bytes(vec![0; 64]));
            for (start, len, value) in writes {
                model[start..start + len].fill(value);
                gathered.add(start as u64, &vec![value; len], Label::new(Flavor::Draw, None, Cause::UserData));
            }
            prop_assert!((0..64).all(|at| gathered.meets(&(at..at + 1)) == (model[at as usize] != 0)));
            gathered.send(&file, 0)?;
            prop_assert_eq!(file.to_bytes(), model);
        }
    }
}
