//! CLOG2 version 02.44, the trace format of Argonne's MPE, which Jumpshot displays.
//!
//! A file is a [`Preamble`], blocks of [`Record`]s in order of time, and a table of [`Communicator`]s.
//!
//! ```
//! use h5glass_observe::clog2::{Body, Cargo, Legend, Reader, Record, Value, Writer};
//! use std::io::Cursor;
//!
//! let mut writer = Writer::new(Cursor::new(Vec::new()));
//! writer.write_world(1)?;
//! let legend = Legend::new("solve", "red", "iterations=%d");
//! writer.write(&Record::new(0.0, Body::StateDef { state: 300, start: 600, end: 601, legend }))?;
//! writer.write(&Record::new(0.5, Body::Bare { event: 600 }))?;
//! writer.write(&Record::new(2.0, Body::Cargo { event: 601, cargo: Cargo::pack().i32(42).finish() }))?;
//! let file = writer.finish()?.into_inner();
//!
//! let records = Reader::new(&file[..])?.collect::<Result<Vec<_>, _>>()?;
//! let Body::Cargo { cargo, .. } = records[3].body else { panic!() };
//! assert_eq!(cargo.values("iterations=%d"), Some(vec![Value::Integer(42)]));
//! # Ok::<(), std::io::Error>(())
//! ```

pub(crate) mod blocks;
mod cargo;
mod codec;
pub(crate) mod encoded;
mod preamble;
mod reader;
mod record;
mod writer;

#[cfg(feature = "report")]
pub(crate) use cargo::Unpacker;
pub use cargo::{Cargo, Packer, Value};
pub use preamble::Preamble;
pub use reader::Reader;
pub use record::{Body, Communicator, Legend, Record};
pub use writer::Writer;

/// The event type of a [`Body::Message`] that is sent.
pub const SEND: i32 = -101;
/// The event type of a [`Body::Message`] that is received.
pub const RECEIVE: i32 = -102;
/// The number of a program's first state.
pub const FIRST_USER_STATE: i32 = 300;
/// The start event of a program's first state. State `300 + k` starts with `600 + 2k` and ends with the next.
pub const FIRST_USER_EVENT: i32 = 600;
/// The type of a program's first solo event.
pub const FIRST_USER_SOLO_EVENT: i32 = 5000;

fn invalid(problem: impl Into<String>) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, problem.into())
}

/// The longest start of `text` that fits `room` bytes and ends between characters.
pub(crate) fn fitting(text: &str, room: usize) -> &str {
    let end = (0..=room.min(text.len())).rfind(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}
