//! Streams of bits, the most significant first.

/// One load gives at least this many bits, wherever in a byte they start.
const SURE: u32 = 56;

pub(super) struct BitReader<'a> {
    bytes: &'a [u8],
    position: u64,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// Bits past the end read as zeros, so check this after a run of reads.
    pub fn is_overrun(&self) -> bool {
        self.position.div_ceil(8) > self.bytes.len() as u64
    }

    /// The next bits, at the top of a word.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get((self.position / 8) as usize..).unwrap_or_default();
        let word = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 8];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        u64::from_be_bytes(word) << (self.position % 8)
    }

    /// Reads up to 32 bits.
    #[inline]
    pub fn read(&mut self, count: u32) -> u32 {
        let value = self.peek() >> 32 >> (32 - count);
        self.position += u64::from(count);
        value as u32
    }

    /// Reads up to 64 bits.
    #[inline]
    pub fn read_wide(&mut self, count: u32) -> u64 {
        match count.checked_sub(32) {
            Some(high) => u64::from(self.read(high)) << 32 | u64::from(self.read(32)),
            None => self.read(count).into(),
        }
    }

    /// Appends `count` bits, from 1 to 32, to each of `values`.
    #[inline]
    pub fn shift_into(&mut self, values: &mut [u32], count: u32) {
        for group in values.chunks_mut((SURE / count) as usize) {
            let mut word = self.peek();
            for value in &mut *group {
                *value = (u64::from(*value) << count | word >> (64 - count)) as u32;
                word <<= count;
            }
            self.position += group.len() as u64 * u64::from(count);
        }
    }

    /// Like [`read_unary`](Self::read_unary) for each of `values`, with one load for many.
    #[inline]
    pub fn fill_unary(&mut self, values: &mut [u32]) {
        // Reversed, since clearing a word's lowest one is quicker than shifting out its highest.
        let load = |reader: &Self| reader.peek().reverse_bits() & ((1 << SURE) - 1);
        let (mut ones, mut used) = (load(self), 0);
        for value in values {
            if ones == 0 {
                self.position += u64::from(used);
                *value = self.read_unary();
                (ones, used) = (load(self), 0);
            } else {
                *value = ones.trailing_zeros() - used;
                (ones, used) = (ones & (ones - 1), ones.trailing_zeros() + 1);
            }
        }
        self.position += u64::from(used);
    }

    /// Counts the zeros before the next one, and passes that too. Running out of bits is an overrun.
    #[inline]
    pub fn read_unary(&mut self) -> u32 {
        let mut total = 0u32;
        loop {
            let zeros = self.peek().leading_zeros();
            if zeros < SURE {
                self.position += u64::from(zeros) + 1;
                return total.saturating_add(zeros);
            }
            self.position += u64::from(SURE);
            total = total.saturating_add(SURE);
            if self.is_overrun() {
                return total;
            }
        }
    }
}

pub(super) struct BitWriter<'a> {
    out: &'a mut Vec<u8>,
    /// The low `pending` bits are not in `out` yet. There are fewer than 32.
    word: u64,
    pending: u32,
}

impl<'a> BitWriter<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, word: 0, pending: 0 }
    }

    /// Writes the low `count` bits of `value`, up to 32.
    #[inline]
    pub fn write(&mut self, value: u32, count: u32) {
        self.word = self.word << count | u64::from(value) & ((1 << count) - 1);
        self.pending += count;
        if self.pending >= 32 {
            self.pending -= 32;
            self.out.extend_from_slice(&((self.word >> self.pending) as u32).to_be_bytes());
        }
    }

    /// Writes up to 64 bits.
    #[inline]
    pub fn write_wide(&mut self, value: u64, count: u32) {
        if count > 32 {
            self.write((value >> 32) as u32, count - 32);
        }
        self.write(value as u32, count.min(32));
    }

    /// Writes `zeros` zeros and a one.
    #[inline]
    pub fn write_unary(&mut self, mut zeros: u32) {
        while zeros >= 32 {
            self.write(0, 32);
            zeros -= 32;
        }
        self.write(1, zeros + 1);
    }

    /// Ends the stream with one to eight zero bits, as libhdf5's own filters do.
    pub fn finish_with_padding(mut self) {
        self.write(0, 1);
        self.finish();
    }

    /// Fills the last byte with zeros.
    pub fn finish(self) {
        let bytes = ((self.word << (32 - self.pending)) as u32).to_be_bytes();
        self.out.extend_from_slice(&bytes[..self.pending.div_ceil(8) as usize]);
    }
}
