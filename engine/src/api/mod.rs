//! The public handles and builders: a thin layer that checks arguments and names objects in errors.

pub(crate) mod object;
