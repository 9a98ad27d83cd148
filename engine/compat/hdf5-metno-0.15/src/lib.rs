//! h5glass under the name and version of hdf5-metno 0.15.

pub use h5glass::*;
