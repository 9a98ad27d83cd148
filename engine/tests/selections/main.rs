//! Random selections in the file and in memory, beside a plain model.

#![allow(clippy::unwrap_used)]

mod calls;
#[cfg(feature = "libhdf5-tests")]
mod libhdf5;
mod model;
mod sets;
mod transfers;
