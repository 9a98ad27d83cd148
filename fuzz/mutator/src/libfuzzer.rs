//! libFuzzer's custom mutator.

use std::ffi::c_uint;
use std::sync::LazyLock;

use crate::mode::MODE;
use crate::{bytes, guarded};

type MutateBytes = unsafe extern "C" fn(*mut u8, usize, usize) -> usize;

/// libFuzzer's own mutator. It is looked up, since the library must also load into programs that lack it.
static MUTATE_BYTES: LazyLock<Option<MutateBytes>> = LazyLock::new(|| {
    #[cfg(unix)]
    // SAFETY: that is the function's signature, and the program stays loaded.
    return unsafe { libloading::os::unix::Library::this().get(b"LLVMFuzzerMutate") }
        .ok()
        .map(|found| *found);
    #[cfg(not(unix))]
    None
});

/// Changes the first `len` bytes of `data`, and returns the new length.
///
/// # Safety
/// `data` is valid for `len` bytes and for `max_len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LLVMFuzzerCustomMutator(
    data: *mut u8,
    len: usize,
    max_len: usize,
    seed: c_uint,
) -> usize {
    // SAFETY: the caller's promise.
    let (data, len) = (unsafe { bytes(data, max_len) }, len.min(max_len));
    let mutated = guarded(|| {
        if let Some((mutant, _)) = MODE.valid_mutant(&data[..len], seed.into(), max_len) {
            data[..mutant.len()].copy_from_slice(&mutant);
            return Ok::<_, String>(mutant.len());
        }
        Ok(h5glass_fuzz::libfuzzer_mutator(data, len, max_len, seed, |data, len, max_len| {
            match *MUTATE_BYTES {
                // SAFETY: `data` has `max_len` bytes.
                Some(mutate) => unsafe { mutate(data.as_mut_ptr(), len, max_len) },
                None => h5glass_fuzz::mutate(&mut data[..len], seed.into()).map_or(len, |_| len),
            }
        }))
    });
    mutated.unwrap_or(len)
}
