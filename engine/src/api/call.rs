//! The one way by which a public call reaches a file.

use crate::{Error, Result};

/// Runs the public call `name`, and names `subject` in front of any error.
#[inline]
pub(super) fn call<R>(
    name: &'static str,
    subject: impl FnOnce() -> String,
    body: impl FnOnce() -> Result<R>,
) -> Result<R> {
    body().map_err(|error| explain(error, name, subject()))
}

#[cold]
fn explain(error: Error, name: &'static str, subject: String) -> Error {
    match error {
        // hdf5-metno promises this message whole. It names the place in the type instead.
        Error::Internal(ref text) if text.starts_with("Cannot convert enum at ") => error,
        _ => error.within(subject).in_call(name),
    }
}
