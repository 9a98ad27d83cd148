//! AFL++'s custom mutator. Each function's pointers must be those that `afl-fuzz` passes.

#![allow(clippy::missing_safety_doc)]

use std::ffi::{CString, c_char, c_uint, c_void};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::mode::{MODE, Mode, generated};
use crate::{bytes, guarded};

/// What lasts from call to call. AFL++ reads the buffers after the call that filled them has returned.
pub struct State {
    mode: Mode,
    /// AFL++'s seed, and the number of mutants so far.
    turn: (c_uint, u64),
    mutant: Vec<u8>,
    repaired: Vec<u8>,
    kind: &'static str,
    description: CString,
}

impl State {
    fn next(&mut self, file: &[u8], max_len: usize) -> (Vec<u8>, &'static str) {
        let mut hasher = DefaultHasher::new();
        self.turn.1 += 1;
        self.turn.hash(&mut hasher);
        let seed = hasher.finish();
        let damaged = || {
            let mut mutant = file.to_vec();
            h5glass_fuzz::mutate(&mut mutant, seed).ok().map(|_| (mutant, "damage"))
        };
        let mutant = guarded(|| {
            let mutant = self.mode.valid_mutant(file, seed, max_len).or_else(damaged);
            mutant.or_else(|| generated(seed, max_len)).ok_or("nothing fits")
        });
        mutant.unwrap_or_else(|_| (file.into(), "unchanged"))
    }
}

/// Starts a run.
#[unsafe(no_mangle)]
pub extern "C" fn afl_custom_init(_afl: *mut c_void, seed: c_uint) -> Box<State> {
    let (mutant, repaired, kind, description) = Default::default();
    Box::new(State { mode: *MODE, turn: (seed, 0), mutant, repaired, kind, description })
}

/// Ends a run.
#[unsafe(no_mangle)]
pub extern "C" fn afl_custom_deinit(_state: Option<Box<State>>) {}

/// Makes one mutant. An input that is no HDF5 file gives way to a generated one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn afl_custom_fuzz(
    state: &mut State,
    input: *mut u8,
    len: usize,
    output: &mut *mut u8,
    _other: *mut u8,
    _other_len: usize,
    max_len: usize,
) -> usize {
    // SAFETY: the caller's promise.
    (state.mutant, state.kind) = state.next(unsafe { bytes(input, len) }, max_len);
    *output = state.mutant.as_mut_ptr();
    state.mutant.len().min(max_len)
}

/// Repairs the checksums of every input, those of AFL++'s own mutations too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn afl_custom_post_process(
    state: &mut State,
    input: *mut u8,
    len: usize,
    output: &mut *mut u8,
) -> usize {
    // AFL++ may pass our last result again, and go on using its pointer, so that buffer must not move.
    if input != state.repaired.as_mut_ptr() {
        state.repaired.clear();
        // SAFETY: the caller's promise.
        state.repaired.extend_from_slice(unsafe { bytes(input, len) });
    }
    state.repaired.truncate(len);
    // What is no HDF5 file goes on as it is.
    _ = guarded(|| h5glass_fuzz::fix_checksums(&mut state.repaired));
    *output = state.repaired.as_mut_ptr();
    state.repaired.len()
}

/// Names the last mutant's kind, for the name of a saved file.
#[unsafe(no_mangle)]
pub extern "C" fn afl_custom_describe(state: &mut State, max_len: usize) -> *const c_char {
    let mut description = format!("op:h5glass-{}", state.kind);
    description.truncate(max_len.saturating_sub(1));
    state.description = CString::new(description).unwrap_or_default();
    state.description.as_ptr()
}

/// Asks for no steps of trimming, in place of AFL++'s own: taking bytes out puts every later address out of step.
#[unsafe(no_mangle)]
pub extern "C" fn afl_custom_init_trim(_state: &mut State, _input: *mut u8, _len: usize) -> i32 {
    0
}

/// AFL++ heeds [`afl_custom_init_trim`] only if this exists.
#[unsafe(no_mangle)]
pub extern "C" fn afl_custom_trim(state: &mut State, output: &mut *mut u8) -> usize {
    *output = state.repaired.as_mut_ptr();
    0
}

/// AFL++ heeds [`afl_custom_init_trim`] only if this exists.
#[unsafe(no_mangle)]
pub extern "C" fn afl_custom_post_trim(_state: &mut State, _success: u8) -> i32 {
    0
}
