//! The totals of a trace, and the faults that it shows.

pub(crate) mod calls;
mod findings;
mod positions;
mod subjects;
mod summarize;
mod summary;
pub(crate) mod units;

pub(crate) use findings::find;
pub use findings::{Account, Fault, Finding};
pub(crate) use subjects::like_name;
pub(crate) use summarize::{flavor_name, summarize};
pub use summary::*;
