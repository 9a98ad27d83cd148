//! Bytes to structs and back, one file per structure of the specification. No I/O happens here.

mod bytes;
pub(crate) mod datatype;
mod release;
mod scalar;
pub(crate) mod selection;

pub(crate) use bytes::{Decoder, Encoder, width_of};
pub(crate) use datatype::Type;
pub(crate) use release::{Bounds, Release};
pub(crate) use scalar::{Address, HeapId, Length, Sizes};
pub(crate) use selection::{Axis, Region, UNLIMITED};
