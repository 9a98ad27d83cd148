//! Rust types that can be stored, and the descriptions of their layout.
//!
//! ```
//! use h5glass::H5Type;
//! use h5glass::types::{FixedAscii, VarLenArray};
//!
//! #[derive(H5Type)]
//! #[repr(C)]
//! struct Station {
//!     code: FixedAscii<4>,
//!     #[hdf5(rename = "elevation_m")]
//!     elevation: f32,
//!     readings: VarLenArray<f64>,
//! }
//!
//! assert_eq!(Station::type_descriptor().to_string(), "compound (3 fields)");
//! ```

mod array;
mod descriptor;
pub mod dyn_value;
mod h5type;
mod model;
pub(crate) mod owned;
pub mod references;
mod string;
#[cfg(test)]
mod tests;

pub use array::VarLenArray;
pub use descriptor::{CompoundField, CompoundType, EnumMember, EnumType, FloatSize, IntSize, TypeDescriptor};
pub use dyn_value::{DynValue, OwnedDynValue};
pub use h5type::H5Type;
pub use references::Reference;
pub(crate) use string::before_nul;
pub use string::{FixedAscii, FixedUnicode, StringError, VarLenAscii, VarLenUnicode};

/// Always `false`: variable-length values live in memory from the system's `malloc`.
pub const USING_H5_ALLOCATOR: bool = false;
