//! Recording: probes put events into their thread's lane, and the recorder merges the lanes into the file.

mod clock;
mod driver;
mod facts;
mod folder;
mod lane;
mod lane_lock;
#[cfg(feature = "layer")]
mod layer;
mod merge;
mod merger;
mod output;
mod pages;
mod parallel;
mod probe;
mod recorder;
mod registry;
mod span;
mod spiller;
mod states;
mod stream;
mod surroundings;
mod tally;

#[cfg(feature = "layer")]
pub use layer::layer;
pub use probe::{Guard, Probe};
pub use recorder::Recorder;

/// The target of our own `tracing` spans.
const TARGET: &str = "h5glass";
