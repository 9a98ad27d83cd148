//! The bit shuffle: bit 0 of all elements, then bit 1, and so on.

use super::buffer::grow;
use super::shuffle::{Direction, rearrange};
use crate::Result;

/// Transposes 8 bytes as a square of bits.
fn transposed(square: [u8; 8]) -> [u8; 8] {
    let mut word = u64::from_le_bytes(square);
    for (shift, mask) in
        [(7, 0x00aa_00aa_00aa_00aa), (14, 0x0000_cccc_0000_cccc), (28, 0x0000_0000_f0f0_f0f0)]
    {
        let differences = (word ^ word >> shift) & mask;
        word ^= differences ^ differences << shift;
    }
    word.to_le_bytes()
}

/// Sixteen squares at a time, with a row of each in one register.
#[cfg(target_arch = "x86_64")]
mod vectors {
    use std::arch::x86_64::*;

    use bytemuck::{bytes_of, cast, pod_read_unaligned};

    use super::Direction;
    use crate::filter::transpose::riffled;

    type Rows = [__m128i; 8];

    /// Swaps the bits of `mask` in the row that is `APART` further on with those `APART` higher in the row before.
    #[target_feature(enable = "sse2")]
    fn swap_bits<const APART: i32>(rows: &mut Rows, mask: i8) {
        for low in (0..8).filter(|row| row & APART as usize == 0) {
            let high = low + APART as usize;
            let differences = _mm_xor_si128(_mm_srli_epi64::<APART>(rows[low]), rows[high]);
            let differences = _mm_and_si128(differences, _mm_set1_epi8(mask));
            rows[high] = _mm_xor_si128(rows[high], differences);
            rows[low] = _mm_xor_si128(rows[low], _mm_slli_epi64::<APART>(differences));
        }
    }

    #[target_feature(enable = "sse2")]
    fn transposed(mut rows: Rows) -> Rows {
        swap_bits::<1>(&mut rows, 0x55);
        swap_bits::<2>(&mut rows, 0x33);
        swap_bits::<4>(&mut rows, 0x0f);
        rows
    }

    /// Does [`rearrange_plane`](super::rearrange_plane) for sixteen squares or more. The last may overlap those before.
    #[target_feature(enable = "sse2")]
    pub fn rearrange(from: &[u8], direction: Direction, to: &mut [u8]) {
        let squares = from.len() / 8;
        let firsts = (0..squares).step_by(16).map(|first| first.min(squares - 16));
        if direction == Direction::ToPlanes {
            for first in firsts {
                let rows = transposed(cast(riffled::<8>(pod_read_unaligned(&from[8 * first..][..128]), 4)));
                for (bit, row) in rows.iter().enumerate() {
                    to[bit * squares + first..][..16].copy_from_slice(bytes_of(row));
                }
            }
        } else {
            for first in firsts {
                let row = |bit: usize| pod_read_unaligned(&from[bit * squares + first..][..16]);
                let rows = riffled::<8>(cast(transposed(std::array::from_fn(row))), 3);
                to[8 * first..][..128].copy_from_slice(rows.as_flattened());
            }
        }
    }
}

/// Between one byte of each element and the eight planes of its bits.
fn rearrange_plane(from: &[u8], direction: Direction, to: &mut [u8]) {
    let squares = from.len() / 8;
    #[cfg(target_arch = "x86_64")]
    if squares >= 16 {
        // SAFETY: every x86-64 processor has SSE2.
        return unsafe { vectors::rearrange(from, direction, to) };
    }
    for square in 0..squares {
        if direction == Direction::ToPlanes {
            let rows = transposed(from.as_chunks().0[square]);
            (0..8).for_each(|bit| to[bit * squares + square] = rows[bit]);
        } else {
            to.as_chunks_mut().0[square] =
                transposed(std::array::from_fn(|bit| from[bit * squares + square]));
        }
    }
}

/// Appends `input`, rearranged. Whatever follows the last whole group of 8 elements stays where it is.
pub(super) fn rearrange_bits(
    input: &[u8],
    size: usize,
    direction: Direction,
    scratch: &mut Vec<u8>,
    out: &mut Vec<u8>,
) -> Result<()> {
    let count = input.len() / size / 8 * 8;
    let (groups, rest) = input.split_at(count * size);
    let rearrange_planes = |from: &[u8], to: &mut [u8]| {
        from.chunks(count)
            .zip(to.chunks_mut(count))
            .for_each(|(from, to)| rearrange_plane(from, direction, to));
    };
    scratch.clear();
    match direction {
        _ if count == 0 => {}
        Direction::ToPlanes => {
            rearrange(groups, size, direction, scratch)?;
            rearrange_planes(scratch, grow(out, groups.len())?);
        }
        Direction::ToElements => {
            rearrange_planes(groups, grow(scratch, groups.len())?);
            rearrange(scratch, size, direction, out)?;
        }
    }
    out.extend_from_slice(rest);
    Ok(())
}
