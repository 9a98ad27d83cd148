//! An HDF5 storage engine in pure Rust that shows what it is doing.

#[macro_use]
mod error;

mod format;

pub use error::{Error, Result};
