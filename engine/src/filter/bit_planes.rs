//! The bit shuffle: bit 0 of all elements, then bit 1, and so on.

use super::shuffle::{Direction, rearrange};
use crate::Result;

/// Transposes each 8 bytes as a square of bits.
fn transpose_squares(bytes: &mut [u8]) {
    for square in bytes.as_chunks_mut().0 {
        let mut word = u64::from_le_bytes(*square);
        for (shift, mask) in
            [(7, 0x00aa_00aa_00aa_00aa), (14, 0x0000_cccc_0000_cccc), (28, 0x0000_0000_f0f0_f0f0)]
        {
            let differences = (word ^ word >> shift) & mask;
            word ^= differences ^ differences << shift;
        }
        *square = word.to_le_bytes();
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
    scratch.clear();
    match direction {
        _ if count == 0 => {}
        Direction::ToPlanes => {
            rearrange(groups, size, direction, scratch)?;
            transpose_squares(scratch);
            scratch.chunks(count).try_for_each(|plane| rearrange(plane, 8, direction, out))?;
        }
        Direction::ToElements => {
            scratch.reserve(groups.len());
            groups.chunks(count).try_for_each(|plane| rearrange(plane, 8, direction, scratch))?;
            transpose_squares(scratch);
            rearrange(scratch, size, direction, out)?;
        }
    }
    out.extend_from_slice(rest);
    Ok(())
}
