//! Recording: probes put events into their thread's lane, and the recorder merges the lanes into the file.

mod clock;
mod driver;
mod lane;
#[cfg(feature = "layer")]
mod layer;
mod output;
mod parallel;
mod probe;
mod recorder;
mod registry;
mod states;

#[cfg(feature = "layer")]
pub use layer::layer;
pub use probe::{Guard, Probe};
pub use recorder::Recorder;

/// The target of our own `tracing` spans.
const TARGET: &str = "h5glass";
