//! The same steps without hdf5-metno's API. Each `step` gives `None` for one that it has no way to do.

pub mod c_api;
pub mod floor;
pub mod hdf5_pure;
pub mod rust_hdf5;
