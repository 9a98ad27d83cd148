//! Turning elements into planes of their bytes and back, sixteen elements at a time.

use std::mem::MaybeUninit;
use std::ops::Range;

/// One register.
pub(super) type Row = [u8; LANES];
pub(super) const LANES: usize = 16;

/// Elements are moved this many at a time, so that they stay in the fastest cache between groups of planes.
const TILE: usize = 1024;

#[inline(always)]
fn interleaved(even: Row, odd: Row) -> [Row; 2] {
    std::cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_mm_unpackhi_epi8, _mm_unpacklo_epi8};
            let (even, odd) = (bytemuck::cast(even), bytemuck::cast(odd));
            // SAFETY: every x86-64 processor has SSE2.
            bytemuck::cast(unsafe { [_mm_unpacklo_epi8(even, odd), _mm_unpackhi_epi8(even, odd)] })
        }
        _ => bytemuck::cast(std::array::from_fn::<_, LANES, _>(|at| [even[at], odd[at]])),
    }
}

/// Interleaves the halves of all the bytes, so many times. Each turn rotates the bits of a byte's place to the left.
#[inline(always)]
pub(super) fn riffled<const COUNT: usize>(mut rows: [Row; COUNT], turns: u32) -> [Row; COUNT] {
    for _ in 0..turns {
        let before = rows;
        for at in 0..COUNT / 2 {
            [rows[2 * at], rows[2 * at + 1]] = interleaved(before[at], before[at + COUNT / 2]);
        }
    }
    rows
}

/// Calls `$kernel` for the widest group of planes that elements of `$size` bytes have, with a constant size if it can.
macro_rules! by_width {
    ($kernel:ident($input:expr, $size:expr, $out:expr)) => {
        match $size {
            2 => $kernel::<2>($input, 2, $out),
            4 => $kernel::<4>($input, 4, $out),
            8 => $kernel::<8>($input, 8, $out),
            3 => $kernel::<2>($input, 3, $out),
            size @ ..8 => $kernel::<4>($input, size, $out),
            size => $kernel::<8>($input, size, $out),
        }
    };
}

/// Fills `out`, which is as long as `input`: whole elements of at least two bytes.
pub(super) fn to_planes(input: &[u8], size: usize, out: &mut [MaybeUninit<u8>]) {
    by_width!(split(input, size, out));
    let count = input.len() / size;
    for_each_of_few(count, size, count, |in_elements, in_planes| {
        _ = out[in_planes].write(input[in_elements])
    });
}

/// The inverse of [`to_planes`].
pub(super) fn to_elements(input: &[u8], size: usize, out: &mut [MaybeUninit<u8>]) {
    some_elements(input, size, 0, out);
}

/// Fills `out` with whole elements, from number `first` on.
pub(crate) fn some_elements(planes: &[u8], size: usize, first: usize, out: &mut [MaybeUninit<u8>]) {
    let (input, pitch) = (&planes[first..], planes.len() / size);
    by_width!(join((input, pitch), size, out));
    for_each_of_few(out.len() / size, size, pitch, |in_elements, in_planes| {
        _ = out[in_elements].write(input[in_planes])
    });
}

/// Visits the places of each byte, if the elements are too few for a row.
fn for_each_of_few(count: usize, size: usize, pitch: usize, mut visit: impl FnMut(usize, usize)) {
    for element in (0..count).take_while(|_| count < LANES) {
        (0..size).for_each(|plane| visit(element * size + plane, plane * pitch + element));
    }
}

/// Visits each group of planes by its first, with elements that fill whole rows. The last of either may overlap the one before.
#[inline(always)]
fn for_each_tile(count: usize, size: usize, width: usize, mut visit: impl FnMut(Range<usize>, usize)) {
    let end = count / LANES * LANES;
    let last = (0 < end && end < count).then(|| count - LANES..count);
    for tile in (0..end).step_by(TILE).map(|start| start..end.min(start + TILE)).chain(last) {
        for plane in (0..size).step_by(width) {
            visit(tile.clone(), plane.min(size - width));
        }
    }
}

#[inline(always)]
fn split<const WIDTH: usize>(input: &[u8], size: usize, out: &mut [MaybeUninit<u8>]) {
    let count = input.len() / size;
    for_each_tile(
        count,
        size,
        WIDTH,
        #[inline(always)]
        |tile, plane| {
            let pieces = tile.len() / LANES;
            let mut planes = out[plane * count..].chunks_mut(count);
            let mut planes: [_; WIDTH] = std::array::from_fn(|_| {
                &mut planes.next().unwrap_or_default()[tile.start..].as_chunks_mut::<LANES>().0[..pieces]
            });
            for (piece, elements) in (0..pieces).zip(input[tile.start * size..].chunks_exact(LANES * size)) {
                let mut rows = [[0; LANES]; WIDTH];
                if size == WIDTH {
                    rows.as_flattened_mut().copy_from_slice(elements);
                } else {
                    // Unlike `chunks_exact`, this is unrolled with one check of the bounds.
                    let mut rest = elements;
                    for bytes in rows.as_flattened_mut().as_chunks_mut::<WIDTH>().0 {
                        let element;
                        (element, rest) = rest.split_at(size);
                        bytes.copy_from_slice(&element[plane..][..WIDTH]);
                    }
                }
                for (plane, row) in planes.iter_mut().zip(riffled(rows, LANES.ilog2())) {
                    plane[piece].write_copy_of_slice(&row);
                }
            }
        },
    );
}

#[inline(always)]
fn join<const WIDTH: usize>((input, pitch): (&[u8], usize), size: usize, out: &mut [MaybeUninit<u8>]) {
    for_each_tile(
        out.len() / size,
        size,
        WIDTH,
        #[inline(always)]
        |tile, plane| {
            let pieces = tile.len() / LANES;
            let planes: [&[Row]; WIDTH] =
                std::array::from_fn(|at| &input[(plane + at) * pitch + tile.start..].as_chunks().0[..pieces]);
            for (piece, elements) in (0..pieces).zip(out[tile.start * size..].chunks_exact_mut(LANES * size))
            {
                // Unlike `map`, a loop is sure to be inlined.
                let mut rows = [[0; LANES]; WIDTH];
                for (row, plane) in rows.iter_mut().zip(&planes) {
                    *row = plane[piece];
                }
                let rows = riffled(rows, WIDTH.ilog2());
                if size == WIDTH {
                    elements.write_copy_of_slice(rows.as_flattened());
                } else {
                    let mut rest = elements;
                    for bytes in rows.as_flattened().as_chunks::<WIDTH>().0 {
                        let element;
                        (element, rest) = rest.split_at_mut(size);
                        element[plane..][..WIDTH].write_copy_of_slice(bytes);
                    }
                }
            }
        },
    );
}
#[test]
fn each_byte_goes_to_its_plane_and_back() {
    use super::shuffle::{Direction, rearrange};

    for (size, count) in (2..40).flat_map(|size| [1, 15, 16, 17, TILE + 35].map(|count| (size, count))) {
        let elements = Vec::from_iter((0..size * count).map(|at| (at.wrapping_mul(0x9e37_79b1) >> 13) as u8));
        let (mut planes, mut again) = (Vec::new(), Vec::new());
        rearrange(&elements, size, Direction::ToPlanes, &mut planes).unwrap();
        rearrange(&planes, size, Direction::ToElements, &mut again).unwrap();
        let expected = (0..size * count).map(|at| elements[at % count * size + at / count]);
        assert!(expected.eq(planes) && again == elements, "{count} of {size} bytes");
    }
}
