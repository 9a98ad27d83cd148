//! The public handles and builders: a thin layer that checks arguments and names objects in errors.

mod attribute;
mod buffer;
pub(crate) mod builder;
mod byte_reader;
mod call;
mod cast;
pub(crate) mod chunks;
mod committed;
mod container;
mod content;
mod dataset;
pub mod datatype;
mod file;
mod fill;
mod group;
mod identity;
pub(crate) mod info;
pub(crate) mod iteration;
pub(crate) mod library;
mod links;
mod location;
#[cfg(all(feature = "metno-0-14", not(feature = "metno-0-15")))]
mod metno_0_14;
mod plans;
mod reader;
pub(crate) mod references;
mod scales;
mod site;
mod strings;
mod transfer;
mod translate;
mod untyped;
pub mod values;
mod writer;

pub use attribute::Attribute;
pub use byte_reader::ByteReader;
pub use committed::CommittedDatatype;
pub use container::Container;
pub use dataset::Dataset;
pub use file::{File, Recovery};
pub use group::Group;
pub use location::Location;
pub use reader::Reader;
pub use writer::Writer;
