//! What h5glass's own fuzzers run. Each target is a function of the input's bytes that panics on a fault.
//!
//! `fuzz/run` wraps them for libFuzzer, and the tests replay the inputs in `failed/`.

mod allocator;
mod edit;
mod filter;
mod inspect;
mod read;
mod redo;
mod seeds;
mod traces;

use std::sync::LazyLock;

use h5glass::{File, Limits, OpenMode};

pub use self::edit::edit;
pub use self::filter::{FILTERS, decodes, filter};
pub use self::inspect::inspect;
pub use self::read::{read, read_checked};
pub use self::redo::redo;
pub use self::seeds::{chunks, seeds};
pub use self::traces::{clog2, logs};

/// A target's body.
pub type Target = fn(&[u8]);

/// Each target, by the name of its folder of inputs.
pub const TARGETS: [(&str, Target); 8] = [
    ("read", read),
    ("read_checked", read_checked),
    ("edit", edit),
    ("inspect", inspect),
    ("filter", filter),
    ("redo", redo),
    ("clog2", clog2),
    ("logs", logs),
];

/// The library's custom mutator, or with `H5GLASS_FUZZ_PLAIN` set libFuzzer's own, to compare the two.
pub fn mutator(
    target: &str,
    data: &mut [u8],
    (size, max_size, seed): (usize, usize, u32),
    plain: fn(&mut [u8], usize, usize) -> usize,
) -> usize {
    static IS_PLAIN: LazyLock<bool> = LazyLock::new(|| std::env::var_os("H5GLASS_FUZZ_PLAIN").is_some());
    // Mapping a file takes longer than reading it, and is not needed where checksums are ignored.
    let needs_checksums = target == "read_checked" || verifies_checksums(&data[..size]);
    match (*IS_PLAIN, needs_checksums || seed % 8 == 0) {
        (true, _) => plain(data, size, max_size),
        (false, true) => h5glass_fuzz::libfuzzer_mutator(data, size, max_size, seed, plain),
        (false, false) => plain(data, size, size.max(1)).max(size),
    }
}

fn open(input: &[u8], mode: OpenMode, verify_checksums: bool) -> h5glass::Result<File> {
    let mut builder = File::with_options();
    builder.fapl().core_image(input).limits(Limits::fuzzing()).verify_checksums(verify_checksums).threads(1);
    builder.open_as("", mode)
}

/// An input's last byte chooses, so that both ways are tried.
fn verifies_checksums(input: &[u8]) -> bool {
    input.last().is_some_and(|last| last % 4 == 1)
}
