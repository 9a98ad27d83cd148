//! Virtual file drivers: bytes at addresses.
//!
//! h5glass does all of its I/O through a [`Driver`]. [`Sec2`] is an ordinary file and [`Core`] is memory.
//! [`Family`] and [`Multi`] spread the bytes over several files, [`Direct`] goes past the operating system's
//! cache, and [`Stream`] is any reader that can seek. [`Mapped`] reads through a memory map. With the feature
//! `remote`, `Remote` reads the object at a [`Url`].
//!
//! A [`Layer`] lies over any driver. [`Gather`] merges small writes, [`ReadAhead`] reads metadata a page at a time,
//! [`Prefetch`] reads distant storage in few round trips, and [`Log`], which goes below those,
//! writes down what reaches the storage.
//!
//! The ranks of a parallel job reach each other and their file through a [`Comm`], and act together as a [`Team`].
//!
//! ```
//! use h5glass_vfd::{Cause, Core, Driver, Flavor, Label};
//!
//! let label = Label::new(Flavor::Draw, None, Cause::UserData);
//! let file = Core::new();
//! file.write_at(2, b"abc", label)?;
//!
//! let mut bytes = [9; 7];
//! file.read_at(0, &mut bytes, label)?;
//! assert_eq!(&bytes, b"\0\0abc\0\0");
//! # Ok::<(), std::io::Error>(())
//! ```

mod buffer_stats;
mod comm;
mod direct;
mod driver;
mod family;
mod gather;
pub mod huge_pages;
mod intervals;
mod label;
mod layer;
mod log;
mod mapped;
mod members;
mod memory;
mod multi;
mod prefetch;
mod process;
mod read_ahead;
#[cfg(feature = "remote")]
mod remote;
mod request;
mod sec2;
mod stream;
mod url;

pub use buffer_stats::{BufferCounter, BufferStats};
pub use comm::{Comm, Reduction, Team, Threads, Traffic};
#[cfg(feature = "mpio")]
pub use comm::{Mpi, MpiCopies, mpi_hints};
pub use direct::{Direct, DirectOptions};
pub use driver::{Access, Capabilities, Coherence, Driver, FileId, Lock, Notice};
pub use family::Family;
pub use gather::Gather;
pub use label::{Cause, Flavor, Label};
pub use layer::Layer;
pub use log::{Log, LogFile, LogFlags, LogOptions, LogStyle};
pub use mapped::Mapped;
pub use members::{DriverInfo, Members};
pub use memory::{Core, CoreOptions};
#[cfg(feature = "mpio")]
pub use mpi;
pub use multi::{Multi, MultiOptions};
pub use prefetch::Prefetch;
pub use process::{PerProcess, Process};
pub use read_ahead::ReadAhead;
#[cfg(feature = "remote")]
pub use remote::Remote;
pub use request::{Extent, ReadRequest, Request, WriteRequest, runs, turns};
pub use sec2::Sec2;
pub use stream::Stream;
pub use url::Url;
