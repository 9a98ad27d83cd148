//! Generate and mutate HDF5 files, to fuzz any program that reads them.
//!
//! | To | Use |
//! |---|---|
//! | Make valid files | [`generate`], [`Generator`], and [`GeneratedFile`] for `Arbitrary` |
//! | Damage a file so that its checksums still hold | [`mutate`] |
//! | Change shapes, types, values and attributes, and keep a file valid | [`mutate_valid`] |
//! | Shrink a file that makes a program fail | [`minimize`] |
//! | Repair checksums after your own changes | [`fix_checksums`] |
//! | Give libFuzzer a custom mutator | [`libfuzzer_mutator`] |

mod checksums;
mod edit;
mod generate;
mod libfuzzer;
mod minimize;
mod mutate;
mod random;
mod valid;

pub use checksums::{fix_checksums, fix_checksums_at};
pub use generate::{Features, GeneratedFile, Generator, generate};
pub use libfuzzer::libfuzzer_mutator;
pub use minimize::minimize;
pub use mutate::{Change, Operation, mutate};
pub use valid::{Aspect, Variation, mutate_valid};
