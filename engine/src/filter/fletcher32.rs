//! Filter 3: a checksum after the chunk.

use super::{Codec, Decoded, Encoded};
use crate::Result;

pub(super) struct Fletcher32;

const MODULUS: u64 = 0xffff;
/// The words are summed in this many independent columns, which the compiler turns into vectors.
const COLUMNS: usize = 16;
/// A column's sums fit 32 bits for this many rows.
const ROWS: usize = 256;

/// Keeps a sum small. Like the end-around carry of libhdf5, it gives 0 for 0 alone.
fn reduce(sum: u64) -> u64 {
    sum.checked_sub(1).map_or(0, |below| below % MODULUS + 1)
}

/// Sums big-endian 16-bit words. An odd byte at the end is the high byte of one more.
fn checksum(bytes: &[u8]) -> u32 {
    let (rows, rest) = bytes.as_chunks::<{ 2 * COLUMNS }>();
    let (mut sum, mut sum_of_sums) = (0, 0);
    for block in rows.chunks(ROWS) {
        let (mut sums, mut sums_of_sums) = ([0u32; COLUMNS], [0u32; COLUMNS]);
        for row in block {
            for column in 0..COLUMNS {
                sums[column] += u32::from(u16::from_be_bytes([row[2 * column], row[2 * column + 1]]));
                sums_of_sums[column] += sums[column];
            }
        }
        // A word counts once for itself and once for each word after it.
        sum_of_sums += sum * (block.len() * COLUMNS) as u64;
        for column in 0..COLUMNS {
            sum_of_sums +=
                COLUMNS as u64 * u64::from(sums_of_sums[column]) - column as u64 * u64::from(sums[column]);
            sum += u64::from(sums[column]);
        }
        (sum, sum_of_sums) = (reduce(sum), reduce(sum_of_sums));
    }
    for word in rest.chunks(2) {
        sum += u64::from(u16::from_be_bytes([word[0], word.get(1).copied().unwrap_or(0)]));
        sum_of_sums += sum;
    }
    (reduce(sum_of_sums) << 16 | reduce(sum)) as u32
}

impl Codec for Fletcher32 {
    fn id(&self) -> u16 {
        3
    }

    fn name(&self) -> &str {
        "fletcher32"
    }

    fn decode(&self, _: &[u32], input: &[u8], _: usize, _: &mut Vec<u8>) -> Result<Decoded> {
        let (data, stored) = input.split_last_chunk().ok_or_else(|| corrupt!("the checksum is missing"))?;
        let (stored, computed) = (u32::from_le_bytes(*stored), checksum(data));
        // Before release 1.6.3, libhdf5 summed the words in the order of little-endian machines.
        if stored != computed && stored != computed.swap_bytes().rotate_left(16) {
            return Err(corrupt!("the checksum is {computed:#010x} and should be {stored:#010x}"));
        }
        Ok(Decoded::Input(data.len()))
    }

    fn encode(&self, _: &[u32], input: &[u8], out: &mut Vec<u8>) -> Result<Encoded> {
        out.extend(checksum(input).to_le_bytes());
        Ok(Encoded::InputThenOutput)
    }

    fn max_encoded_len(&self, _: &[u32], len: usize) -> usize {
        len.saturating_add(4)
    }
}
