//! h5glass under the name and version of hdf5-metno 0.14.

pub use h5glass::*;
