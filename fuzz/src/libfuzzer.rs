//! The custom mutator for libFuzzer.

use crate::{Features, Generator, fix_checksums, mutate};

/// libFuzzer's custom mutator: changes the first `size` bytes of `data`, and returns the new size.
///
/// Half of the time it calls [`mutate`]. Otherwise it lets `mutate_bytes`, which is libFuzzer's own mutator and
/// knows the values that your code compares with, make the change, and then repairs the checksums. An input
/// that is no HDF5 file is replaced by a generated one, so the corpus may start empty.
///
/// ```
/// # fn fuzzer_mutate(data: &mut [u8], size: usize, _: usize) -> usize { data[size / 2] ^= 1; size }
/// // The body of `libfuzzer_sys::fuzz_mutator!`.
/// let mutator = |data: &mut [u8], size: usize, max_size: usize, seed: u32| {
///     h5glass_fuzz::libfuzzer_mutator(data, size, max_size, seed, fuzzer_mutate)
/// };
/// let mut data = vec![0; 1 << 16];
/// let size = mutator(&mut data, 0, 1 << 16, 1);
/// h5glass::File::from_bytes(&data[..size])?;
/// # Ok::<(), h5glass::Error>(())
/// ```
pub fn libfuzzer_mutator(
    data: &mut [u8],
    size: usize,
    max_size: usize,
    seed: u32,
    mutate_bytes: impl FnOnce(&mut [u8], usize, usize) -> usize,
) -> usize {
    let room = max_size.min(data.len());
    let size = size.min(room);
    if seed.is_multiple_of(2) {
        if mutate(&mut data[..size], seed.into()).is_ok() {
            return size;
        }
    } else if size > 0 {
        // Bytes that move take every address after them out of step, so the file keeps its length.
        mutate_bytes(data, size, size);
        if fix_checksums(&mut data[..size]).is_ok() {
            return size;
        }
    }
    generate_into(&mut data[..room], seed).unwrap_or(size)
}

/// Starts `room` with a generated file, if one fits, and returns its length.
fn generate_into(room: &mut [u8], seed: u32) -> Option<usize> {
    let smallest = Generator::new().features(Features::FORMAT_V18).max_objects(1);
    let files =
        [Generator::new(), smallest].into_iter().flat_map(|generator| generator.generate(seed.into()));
    let file = files.into_iter().find(|file| file.len() <= room.len())?;
    room[..file.len()].copy_from_slice(&file);
    Some(file.len())
}
