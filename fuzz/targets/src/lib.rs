//! What h5glass's own fuzzers run. Each target is a function of the input's bytes that panics on a fault.
//!
//! `fuzz/run` wraps them for libFuzzer, and the tests replay the inputs in `failed/`.

mod allocator;
mod edit;
mod filter;
mod read;
mod redo;
mod seeds;
mod traces;

use h5glass::{File, Limits, OpenMode};

pub use self::edit::edit;
pub use self::filter::{FILTERS, decodes, filter};
pub use self::read::{read, read_checked};
pub use self::redo::redo;
pub use self::seeds::{chunks, seeds};
pub use self::traces::{clog2, logs};

/// A target's body.
pub type Target = fn(&[u8]);

/// Each target, by the name of its folder of inputs.
pub const TARGETS: [(&str, Target); 7] = [
    ("read", read),
    ("read_checked", read_checked),
    ("edit", edit),
    ("filter", filter),
    ("redo", redo),
    ("clog2", clog2),
    ("logs", logs),
];

/// The library's custom mutator, or with `H5GLASS_FUZZ_PLAIN` set libFuzzer's own, to compare the two.
pub fn mutator(
    data: &mut [u8],
    size: usize,
    max_size: usize,
    _seed: u32,
    plain: fn(&mut [u8], usize, usize) -> usize,
) -> usize {
    plain(data, size, max_size)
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
