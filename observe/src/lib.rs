//! Records where an HDF5 program spends its time, and says what to change.
//!
//! A [`Recorder`] keeps timed events and writes them as a [CLOG2](clog2) file. The engine feeds it through
//! one [`Probe`] for each open file, and [`layer`] adds the program's own `tracing` spans. A [`Trace`] is
//! such a file loaded again, and a [`Report`] is its totals and [`Finding`]s.
//!
//! ```
//! use h5glass_observe::{Probe, Recorder, Report, Trace};
//! use h5glass_vfd::{Cause, Core, Flavor, Label};
//! use std::sync::Arc;
//!
//! # let dir = tempfile::tempdir()?;
//! let probe = Probe::new(Some(&Recorder::new(&dir)), "run.h5");
//! let driver = probe.watch(Arc::new(Core::new()));
//! driver.write_at(0, b"abc", Label::new(Flavor::Draw, None, Cause::UserData))?;
//! probe.close();
//!
//! let trace = Trace::load(&dir)?;
//! let report = Report::new(&trace);
//! assert_eq!(report.summary.total.written.bytes, 3);
//! println!("{report}");
//! # Ok::<(), std::io::Error>(())
//! ```

#[cfg(feature = "report")]
pub mod analysis;
pub mod clog2;
mod escaped;
mod marker;
mod part_name;
mod record;
#[cfg(feature = "report")]
mod report;
mod schema;
#[cfg(feature = "report")]
mod trace;

#[cfg(feature = "report")]
pub use analysis::{Fault, Finding};
pub use escaped::Escaped;
#[cfg(feature = "layer")]
pub use record::layer;
pub use record::{Guard, Probe, Recorder};
#[cfg(feature = "report")]
pub use report::{Change, Comparison, Report};
pub use schema::{ChunkUse, DatasetFacts, Elements, Language, Pattern, Phase, Selected, Transfer};
#[cfg(feature = "report")]
pub use trace::Trace;

/// The name of the trace in its folder.
pub const TRACE_FILE: &str = "trace.clog2";
