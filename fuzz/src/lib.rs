//! Generate and mutate HDF5 files, to fuzz any program that reads them.
//!
//! | To | Use |
//! |---|---|
//! | Make valid files | [`generate`], [`Generator`], and [`GeneratedFile`] for `Arbitrary` |
//! | Damage a file so that its checksums still hold | [`mutate`] |
//! | Repair checksums after your own changes | [`fix_checksums`] |
//! | Give libFuzzer a custom mutator | [`libfuzzer_mutator`] |

mod checksums;
mod generate;
mod libfuzzer;
mod mutate;

pub use checksums::{fix_checksums, fix_checksums_at};
pub use generate::{Features, GeneratedFile, Generator, generate};
pub use libfuzzer::libfuzzer_mutator;
pub use mutate::{Change, Operation, mutate};
