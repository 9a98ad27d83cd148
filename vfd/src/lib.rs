//! Virtual file drivers: bytes at addresses.
//!
//! h5glass does all of its I/O through a [`Driver`]. [`Sec2`] is an ordinary file and [`Core`] is memory.
//! [`Family`] and [`Multi`] spread the bytes over several files, [`Direct`] goes past the operating system's
//! cache, and [`Stream`] is any reader that can seek. [`Mapped`] reads through a memory map, and [`ReadAhead`]
//! a page at a time. [`Log`] is a layer over any driver that writes down each access.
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

mod comm;
mod direct;
mod driver;
mod family;
mod intervals;
mod label;
mod log;
mod mapped;
mod memory;
mod multi;
mod read_ahead;
mod sec2;
mod stream;

pub use comm::{Comm, Reduction, Team, Threads, Traffic};
#[cfg(feature = "mpio")]
pub use comm::{Mpi, MpiCopies, mpi_hints};
pub use direct::{Direct, DirectOptions};
pub use driver::{Access, Driver, DriverInfo, FileId, Pieces, ReadRequest, WriteRequest};
pub use family::Family;
pub use label::{Cause, Flavor, Label};
pub use log::{Log, LogFlags, LogOptions, LogStyle};
pub use mapped::Mapped;
pub use memory::{Core, CoreOptions};
#[cfg(feature = "mpio")]
pub use mpi;
pub use multi::{Multi, MultiOptions};
pub use read_ahead::ReadAhead;
pub use sec2::Sec2;
pub use stream::Stream;
