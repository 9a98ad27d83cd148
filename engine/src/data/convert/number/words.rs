//! An unsigned integer of any width.

use std::fmt;

use smallvec::{SmallVec, smallvec};

use crate::format::datatype::Order;

/// The least significant word comes first. Bits outside the words read as zeros.
#[derive(Clone, Debug, Default)]
pub(crate) struct Words(SmallVec<[u64; 2]>);

/// Where the byte of significance `index` is stored among `len`.
fn position(index: usize, len: usize, order: Order) -> usize {
    match order {
        Order::Little => index,
        Order::Big => len - 1 - index,
        Order::Vax => (len - 1 - index) ^ 1,
    }
}

fn mask(width: u64) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

impl Words {
    pub fn from_u128(value: u128) -> Self {
        Self(smallvec![value as u64, (value >> 64) as u64])
    }

    pub fn to_u128(&self) -> Option<u128> {
        (self.bit_len() <= 128).then(|| u128::from(self.word(1)) << 64 | u128::from(self.word(0)))
    }

    pub fn load(bytes: &[u8], order: Order) -> Self {
        let mut words: SmallVec<_> = smallvec![0; bytes.len().div_ceil(8)];
        let whole = if order == Order::Little { bytes.as_chunks().0 } else { &[] };
        words.iter_mut().zip(whole).for_each(|(word, bytes)| *word = u64::from_le_bytes(*bytes));
        for index in 8 * whole.len()..bytes.len() {
            words[index / 8] |= u64::from(bytes[position(index, bytes.len(), order)]) << (index % 8 * 8);
        }
        Self(words)
    }

    pub fn store(&self, bytes: &mut [u8], order: Order) {
        let whole = if order == Order::Little { bytes.as_chunks_mut().0 } else { &mut [] };
        whole.iter_mut().zip(0..).for_each(|(bytes, index)| *bytes = self.word(index).to_le_bytes());
        for index in 8 * whole.len()..bytes.len() {
            bytes[position(index, bytes.len(), order)] =
                (self.word(index as i64 / 8) >> (index % 8 * 8)) as u8;
        }
    }

    fn word(&self, index: i64) -> u64 {
        usize::try_from(index).ok().and_then(|index| self.0.get(index)).copied().unwrap_or(0)
    }

    /// The 64 bits from bit `at` up.
    fn window(&self, at: i64) -> u64 {
        let pair = u128::from(self.word((at >> 6) + 1)) << 64 | u128::from(self.word(at >> 6));
        (pair >> (at & 63)) as u64
    }

    /// The `width` bits from bit `at` up. A negative `at` shifts left.
    pub fn field(&self, at: i64, width: u64) -> Self {
        if width <= 64 {
            return Self(SmallVec::from_buf_and_len([self.window(at) & mask(width), 0], 1));
        }
        Self((0..width).step_by(64).map(|done| self.window(at + done as i64) & mask(width - done)).collect())
    }

    /// Replaces the `width` bits from bit `at` up by the low bits of `value`.
    pub fn set_field(&mut self, at: u64, width: u64, value: &Self) {
        self.update(at, width, |start| value.window(start as i64 - at as i64));
    }

    pub fn fill(&mut self, at: u64, width: u64, ones: bool) {
        self.update(at, width, |_| if ones { u64::MAX } else { 0 });
    }

    /// `source` gives the new bits of the word that starts at a bit.
    fn update(&mut self, at: u64, width: u64, source: impl Fn(u64) -> u64) {
        let end = at + width;
        while (self.0.len() as u64) < end.div_ceil(64) {
            self.0.push(0);
        }
        for start in (at & !63..end).step_by(64) {
            let changed = mask(end - start) & !mask(at.saturating_sub(start));
            let word = &mut self.0[(start / 64) as usize];
            *word = *word & !changed | source(start) & changed;
        }
    }

    pub fn bit(&self, at: i64) -> bool {
        self.window(at) & 1 != 0
    }

    pub fn bit_len(&self) -> u64 {
        let top = self.0.iter().rposition(|&word| word != 0);
        top.map_or(0, |top| top as u64 * 64 + u64::from(self.0[top].ilog2()) + 1)
    }

    pub fn count_ones(&self) -> u64 {
        self.0.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    /// Whether a bit below bit `at` is set.
    pub fn any_below(&self, at: i64) -> bool {
        let lowest = self.0.iter().position(|&word| word != 0);
        lowest.is_some_and(|word| word as i64 * 64 + i64::from(self.0[word].trailing_zeros()) < at)
    }

    pub fn increment(&mut self) {
        for word in &mut self.0 {
            *word = word.wrapping_add(1);
            if *word != 0 {
                return;
            }
        }
        self.0.push(1);
    }

    /// The two's complement in `width` bits.
    pub fn negated(&self, width: u64) -> Self {
        let mut inverse = Self((0..width.div_ceil(64)).map(|index| !self.word(index as i64)).collect());
        inverse.increment();
        inverse.field(0, width)
    }
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const GROUP: u128 = 10_u128.pow(19);
        let (mut rest, mut groups) = (self.clone(), Vec::new());
        let leading = loop {
            if let Some(leading) = rest.to_u128() {
                break leading;
            }
            groups.push(rest.0.iter_mut().rfold(0, |carry, word| {
                let dividend = carry << 64 | u128::from(*word);
                *word = (dividend / GROUP) as u64;
                dividend % GROUP
            }));
        };
        write!(f, "{leading}")?;
        groups.iter().rev().try_for_each(|group| write!(f, "{group:019}"))
    }
}
