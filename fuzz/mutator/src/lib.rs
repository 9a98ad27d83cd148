//! The mutator as a shared library: [`afl`] for AFL++, [`libfuzzer`] for libFuzzer, and [`plain`] for any other caller.

pub mod afl;
pub mod libfuzzer;
mod mode;
pub mod plain;

use std::panic::{AssertUnwindSafe, catch_unwind};

/// A panic that reached the fuzzer would pass for a crash of its target.
fn guarded<T, E: ToString>(work: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let result = catch_unwind(AssertUnwindSafe(work)).map_err(|_| "the mutator has panicked")?;
    result.map_err(|error| error.to_string())
}

/// # Safety
/// `data` is null, or valid for `len` bytes that nothing else uses during `'a`.
unsafe fn bytes<'a>(data: *mut u8, len: usize) -> &'a mut [u8] {
    // SAFETY: the caller's promise.
    if data.is_null() { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(data, len) } }
}
