//! Raw data: from a selection to byte runs, through layouts and type conversion.

pub(crate) mod convert;
