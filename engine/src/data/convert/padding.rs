//! From one string of fixed length to another: the text is cut to fit, and gets the other's padding.

use std::{ptr, slice};

use super::program::Run;
use crate::format::datatype::{Charset, Padding};
use crate::types::before_nul;

const ONES: u64 = u64::from_ne_bytes([1; 8]);

/// A string of fixed length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Field {
    pub size: usize,
    pub padding: Padding,
}

impl Field {
    /// The length of the longest text.
    pub fn room(self) -> usize {
        self.size - usize::from(self.padding == Padding::NulTerminated)
    }

    fn pad(self) -> u8 {
        if self.padding == Padding::Space { b' ' } else { 0 }
    }

    #[inline]
    pub fn text(self, bytes: &[u8]) -> &[u8] {
        if self.padding == Padding::Space { without_spaces(bytes) } else { before_nul(bytes) }
    }

    /// # Safety
    /// `dst` has room for this field, and `text` is no longer.
    #[inline]
    pub unsafe fn store(self, text: &[u8], dst: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe {
            ptr::copy_nonoverlapping(text.as_ptr(), dst, text.len());
            dst.add(text.len()).write_bytes(self.pad(), self.size - text.len());
        }
    }
}

#[inline]
fn without_spaces(bytes: &[u8]) -> &[u8] {
    let (start, words) = bytes.as_rchunks::<8>();
    for (index, word) in words.iter().enumerate().rev() {
        let others = u64::from_le_bytes(*word) ^ (ONES * u64::from(b' '));
        if let Some(last) = others.checked_ilog2() {
            return &bytes[..=start.len() + 8 * index + last as usize / 8];
        }
    }
    &start[..start.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}

/// The position of the first NUL among the bytes of `word`, or 8.
#[inline(always)]
fn first_nul(word: u64) -> usize {
    (word.wrapping_sub(ONES) & !word & (ONES << 7)).trailing_zeros() as usize / 8
}

#[derive(Clone, Copy)]
pub(super) struct Repad {
    from: Field,
    to: Field,
    /// The most bytes that the destination takes from the source.
    kept: usize,
    /// Whether a cut could fall inside a character.
    may_split: bool,
}

impl Repad {
    /// `charset` is the destination's. Between like fields libhdf5 converts nothing, so text may go on after a NUL.
    pub fn new(from: Field, to: Field, charset: Charset) -> Self {
        let kept = if from == to { to.size } else { from.size.min(to.room()) };
        Self { from, to, kept, may_split: charset == Charset::Utf8 && kept < from.size }
    }

    /// The part of a source that its destination gets.
    #[inline]
    pub fn text<'a>(&self, source: &'a [u8]) -> &'a [u8] {
        let len = match self.from.padding {
            _ if self.from == self.to => source.len(),
            Padding::Space => without_spaces(source).len().min(self.kept),
            _ => before_nul(&source[..self.kept]).len(),
        };
        &source[..self.at_boundary(source, len)]
    }

    /// Shortens text of `len` bytes if it was cut within a character.
    #[inline(always)]
    fn at_boundary(&self, source: &[u8], len: usize) -> usize {
        let is_boundary = |&end: &usize| source[end] & 0xc0 != 0x80;
        if !self.may_split || is_boundary(&self.kept) || len < self.kept {
            return len;
        }
        (len.saturating_sub(3)..len).rfind(is_boundary).unwrap_or(len)
    }

    /// # Safety
    /// The run's values are the two fields, which differ.
    pub unsafe fn run(&self, run: Run) {
        // SAFETY: the caller's promise. Each loop for short text gets the lengths that it is for.
        unsafe {
            match self.kept {
                0 => self.pad_the_rest(run),
                1 => self.run_short::<1>(run),
                2..4 => self.run_short::<2>(run),
                4..8 => self.run_short::<4>(run),
                8..=16 => self.run_short::<8>(run),
                _ => run.pairs().for_each(|(src, dst)| {
                    self.to.store(self.text(slice::from_raw_parts(src, self.from.size)), dst);
                }),
            }
        }
    }

    /// Pads each destination behind its `kept` bytes, and perhaps those too.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    unsafe fn pad_the_rest(&self, run: Run) {
        let (pad, size) = (self.to.pad(), self.to.size);
        // SAFETY: the caller's promise.
        unsafe {
            if self.kept < size && run.dst_stride == size {
                run.dst.write_bytes(pad, size * run.count);
            } else if self.kept < size {
                run.pairs().for_each(|(_, dst)| dst.add(self.kept).write_bytes(pad, size - self.kept));
            }
        }
    }

    /// Moves the text as two words of `W` bytes, which may overlap. That takes no call, and no branch on its length.
    ///
    /// # Safety
    /// As for [`run`](Self::run), and `kept` is from `W` to twice that.
    unsafe fn run_short<const W: usize>(self, run: Run) {
        let (Self { from, kept, .. }, pad) = (self, ONES * u64::from(self.to.pad()));
        // SAFETY: both words lie within the `kept` bytes that both fields have.
        unsafe {
            self.pad_the_rest(run);
            for (src, dst) in run.pairs() {
                let (source, starts) = (slice::from_raw_parts(src, from.size), [0, kept - W]);
                let words = starts.map(|start| {
                    let mut word = [0; 8];
                    ptr::copy_nonoverlapping(src.add(start), word.as_mut_ptr(), W);
                    u64::from_le_bytes(word)
                });
                let len = if from.padding == Padding::Space {
                    without_spaces(source).len().min(kept)
                } else {
                    let [first, second] = words.map(first_nul);
                    std::hint::select_unpredictable(first < W, first, starts[1] + second)
                };
                let len = self.at_boundary(source, len);
                for (start, word) in starts.into_iter().zip(words) {
                    let padded = u64::MAX.unbounded_shl(8 * len.saturating_sub(start) as u32);
                    let bytes = (word & !padded | pad & padded).to_le_bytes();
                    ptr::copy_nonoverlapping(bytes.as_ptr(), dst.add(start), W);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn field() -> impl Strategy<Value = Field> {
        let padding = prop::sample::select(vec![Padding::Nul, Padding::NulTerminated, Padding::Space]);
        (1..22usize, padding).prop_map(|(size, padding)| Field { size, padding })
    }

    fn expected(source: &[u8], from: Field, to: Field, is_utf8: bool) -> Vec<u8> {
        let mut text = source.to_vec();
        if from.padding == Padding::Space {
            while text.pop_if(|last| *last == b' ').is_some() {}
        } else {
            text.truncate(source.iter().take_while(|&&byte| byte != 0).count());
        }
        let room = to.room();
        if text.len() > room {
            let back = (0..=room.min(3)).find(|back| !is_utf8 || text[room - back] >> 6 != 2);
            text.truncate(room - back.unwrap_or(0));
        }
        text.resize(to.size, to.pad());
        text
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 5000, ..Default::default() })]

        #[test]
        fn words_give_what_bytes_would(
            (from, to, is_utf8, gap) in (field(), field(), any::<bool>(), 0..2usize),
            bytes in prop::collection::vec(prop::sample::select(&b"\0\x01   abcdefghi\x80\x80\x81\xc3\xff"[..]), 100),
        ) {
            prop_assume!(from != to);
            let (src_stride, dst_stride) = (from.size + gap, to.size + gap);
            let mut out = vec![0xaa; 4 * dst_stride];
            let run = Run { src: bytes.as_ptr(), src_stride, dst: out.as_mut_ptr(), dst_stride, count: 4 };
            // SAFETY: both have room for four.
            unsafe { Repad::new(from, to, if is_utf8 { Charset::Utf8 } else { Charset::Ascii }).run(run) };
            for (source, got) in bytes.chunks(src_stride).zip(out.chunks(dst_stride)) {
                prop_assert_eq!(got, [expected(&source[..from.size], from, to, is_utf8), vec![0xaa; gap]].concat());
            }
        }
    }
}
