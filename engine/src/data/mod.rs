//! Raw data: from a selection to byte runs, through layouts and type conversion.

pub(crate) mod chunked;
mod contiguous;
pub(crate) mod convert;
mod create;
mod dataset;
mod external;
mod fill;
mod listed;
mod memory;
mod placement;
mod plan;
mod probes;
mod reads;
mod rows;
mod shares;
mod sieve;
mod sieve_buffer;
mod small;
mod staging;
mod threads;
mod transfer;
mod virtual_layout;

pub(crate) use chunked::{FirstChunks, StoredChunk};
pub(crate) use create::{DatasetSpec, LayoutSpec};
pub(crate) use dataset::{Access, Dataset, DatasetRef, Host};
pub(crate) use external::ExternalPiece;
pub(crate) use listed::Listed;
pub(crate) use memory::{Sink, Source};
pub(crate) use placement::{EvenRuns, Memory, Placement};
pub(crate) use plan::{coords_in, for_each_in};
pub(crate) use shares::{GivenChunk, Parcel, Sharing};
