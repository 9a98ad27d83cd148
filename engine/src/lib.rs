//! An HDF5 storage engine in pure Rust that shows what it is doing.
//!
//! It has the API of hdf5-metno 0.15, and needs no C library.
//!
//! ```
//! use h5glass::{File, H5Type};
//!
//! #[derive(Debug, PartialEq, H5Type)]
//! #[repr(C)]
//! struct Sample {
//!     time: f64,
//!     count: u32,
//! }
//!
//! # let dir = tempfile::tempdir()?;
//! # let path = dir.path().join("samples.h5");
//! let file = File::create(&path)?;
//! let samples = file.new_dataset::<Sample>().shape(0..).chunk(4096).deflate(4).create("run/samples")?;
//! samples.append(&[Sample { time: 0.0, count: 3 }, Sample { time: 0.5, count: 8 }])?;
//! samples.set_attr_str("detector", "north")?;
//! file.flush()?;
//!
//! let last = file.dataset("run/samples")?.read_slice_1d::<Sample, _>(1..)?;
//! assert_eq!(last[0], Sample { time: 0.5, count: 8 });
//! # Ok::<(), h5glass::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Open and create files | [`File`], [`FileBuilder`] |
//! | Find, create and link objects | [`Group`], [`DatasetBuilder`] |
//! | Read and write elements | [`Container`], [`Selection`] |
//! | Use attributes and references | [`Location`] |
//! | Describe elements | [`types`], [`datatype`], [`values`] |
//! | Change settings and turn on logs | [`plist`], [`filters`], [`vfd`], [`cache`] |
//! | See where a file's bytes go, and validate it | [`inspect`] |
//! | Trace a run and learn why it was slow | [`observe`] |

// The derive macro names this crate from inside it too.
extern crate self as h5glass;

#[macro_use]
mod error;

mod api;
mod data;
mod filter;
mod format;
mod handle;
mod heap;
mod index;
pub mod inspect;
mod limits;
mod object;
mod open;
pub mod plist;
mod pool;
mod ranks;
mod recent;
mod selection;
mod store;
pub mod types;

pub use api::builder::{
    AttributeBuilder, AttributeBuilderData, AttributeBuilderEmpty, AttributeBuilderEmptyShape,
    DatasetBuilder, DatasetBuilderData, DatasetBuilderEmpty, DatasetBuilderEmptyShape, DatasetType,
    FileBuilder, GroupBuilder, OpenMode,
};
pub use api::datatype::{self, Conversion, Datatype};
pub use api::info::{
    AttrInfo, FreeSection, GroupInfo, GroupStorageType, Link, LinkInfo, LinkTarget, LinkType, LocationInfo,
    LocationToken, LocationType,
};
pub use api::iteration::{IndexType, IterationCursor, IterationOrder};
pub use api::library::{HDF5_VERSION, Version, is_library_threadsafe, library_version};
pub use api::references::{
    ObjectReference, ObjectReference1, ObjectReference2, ReferencedObject, RegionReference,
};
pub use api::{AttrReader, LinkReader};
pub use api::{
    Attribute, Batch, ByteReader, CommittedDatatype, Container, Dataset, File, Group, Location, Reader, Runs,
    Writer, values,
};
pub use error::{
    Error, ErrorFrame, ErrorKind, ErrorStack, ExpandedErrorStack, MajorErrorCode, MinorErrorCode, Result,
    silence_errors,
};
pub use h5glass_derive::H5Type;
pub use handle::{IdType, Object};
pub use limits::Limits;
pub use object::usage::{HeaderUsage, IndexUsage};
pub use plist::PropertyList;
pub use selection::{
    Block, Dataspace, Dimension, Extent, Extents, Hyperslab, Ix, Pattern, Selected, Selection, SetOperation,
    SimpleExtents, SliceOrIndex,
};
pub use types::H5Type;

/// The metadata cache's events, logs and counters. `docs/logs.md` describes them.
pub mod cache {
    pub use h5glass_cache::{
        Adaptation, Config, Counters, DecreaseMode, Dump, EntryInfo, Event, Flags, FlashMode, Gauge,
        IncreaseMode, Key, Kind, Log, Reason, Record, Sink, SinkId, Stats, Style, WriteStrategy,
    };
}

/// Traces, and the reports that are made from them. `docs/tracing.md` describes them.
pub mod observe {
    #[cfg(feature = "layer")]
    pub use h5glass_observe::layer;
    #[cfg(feature = "report")]
    pub use h5glass_observe::{Change, Comparison, Fault, Finding, Report, Trace, analysis};
    pub use h5glass_observe::{Escaped, Recorder, TRACE_FILE, clog2};
}

/// Where a file's bytes are kept: the drivers, the layers over them, and the means to write your own.
pub mod vfd {
    pub use h5glass_vfd::{
        Access, BufferCounter, BufferStats, Capabilities, Cause, Coherence, Comm, Core, CoreOptions, Direct,
        DirectOptions, Driver, DriverInfo, Extent, Family, FileId, Flavor, Gather, Label, Layer, Lock, Log,
        LogFile, LogFlags, LogOptions, LogStyle, Mapped, Members, Multi, MultiOptions, Notice, ReadAhead,
        ReadRequest, Request, Sec2, Stream, Team, Threads, WriteRequest, runs,
    };
    #[cfg(feature = "mpio")]
    pub use h5glass_vfd::{Mpi, mpi};

    #[cfg(feature = "remote")]
    pub use h5glass_vfd::Remote;
    pub use h5glass_vfd::{Prefetch, Url};
}

/// Datasets, with all of their settings.
pub mod dataset {
    pub use crate::api::builder::Chunk;
    pub use crate::api::chunks::ChunkIndex;
    pub use crate::api::info::{ChunkInfo, ChunkInfoRef};
    pub use crate::plist::dataset_access::*;
    pub use crate::plist::dataset_create::*;
    pub use crate::plist::dataset_transfer::*;
    pub use crate::{Dataset, DatasetBuilder};
}

/// Files, with all of their settings.
pub mod file {
    pub use crate::api::Recovery;
    pub use crate::plist::file_access::*;
    pub use crate::plist::file_create::*;
    pub use crate::{File, FileBuilder, FreeSection, Limits, OpenMode};
}

/// Filters: naming them, and writing your own.
pub mod filters {
    pub use crate::filter::{ChunkInfo, Codec, CodecSource, Decoded, ElementClass, Encoded, built_in};
    pub use crate::plist::filters::*;
}

#[doc(hidden)]
pub mod sync {
    pub use crate::api::library::sync;
}
