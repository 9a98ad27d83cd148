//! Filter 3: a checksum after the chunk.

use super::{Codec, Decoded, Encoded};
use crate::Result;

pub(super) struct Fletcher32;

const MODULUS: u64 = 0xffff;
/// The words are summed in this many independent columns: enough for the loop over them to vectorise.
const COLUMNS: usize = 256;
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
        // By a word's place in its pair, and then by the pair's in the row.
        let (mut sums, mut sums_of_sums) = ([[0u32; COLUMNS / 2]; 2], [[0u32; COLUMNS / 2]; 2]);
        for row in block {
            for (index, &pair) in row.as_chunks().0.iter().enumerate() {
                let pair = u32::from_le_bytes(pair);
                for (place, word) in [pair & 0xffff, pair >> 16].into_iter().enumerate() {
                    sums[place][index] += word;
                    sums_of_sums[place][index] += sums[place][index];
                }
            }
        }
        // A word counts once for itself and once for each word after it.
        sum_of_sums += sum * (block.len() * COLUMNS) as u64;
        for column in 0..COLUMNS {
            // Modulo 65535, swapping a word's bytes multiplies it by 256.
            let big_endian =
                |totals: &[[u32; COLUMNS / 2]; 2]| u64::from(totals[column % 2][column / 2]) << 8;
            sum_of_sums += COLUMNS as u64 * big_endian(&sums_of_sums) - column as u64 * big_endian(&sums);
            sum += big_endian(&sums);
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
