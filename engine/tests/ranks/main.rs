//! Parallel files. Each job runs on threads, and with the feature `mpio` also under `mpiexec`.

#![allow(clippy::unwrap_used, missing_docs)]

mod calls;
mod faults;
mod job;
mod lenient;
#[cfg(feature = "libhdf5-tests")]
mod libhdf5;
mod mistakes;
#[cfg(feature = "mpio")]
mod mpi;
mod own;
mod program;
mod scale;
mod storage;
