//! The public handles and builders: a thin layer that checks arguments and names objects in errors.

pub mod datatype;
pub(crate) mod object;
pub mod values;
