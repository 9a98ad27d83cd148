//! Generate and mutate HDF5 files, to fuzz any program that reads them.

mod checksums;
mod mutate;

pub use checksums::{fix_checksums, fix_checksums_at};
pub use mutate::{Change, Operation, mutate, mutate_in_place};
mod generate;

pub use generate::{Features, GeneratedFile, Generator, generate};
