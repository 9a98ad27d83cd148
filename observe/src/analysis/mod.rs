//! The totals of a trace, and the faults that it shows.

mod findings;
mod summarize;
mod summary;
pub(crate) mod units;

pub(crate) use findings::find;
pub use findings::{Fault, Finding};
pub(crate) use summarize::{flavor_name, summarize};
pub use summary::*;
