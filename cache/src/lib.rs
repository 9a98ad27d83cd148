//! A write-back cache of decoded structures, keyed by their addresses in a file.
//!
//! The [`Cache`] knows no format. It holds any [`Entry`], is bounded by the bytes that its entries take in
//! the file, adapts that bound to the hit rate, and writes dirty entries to a [`Backing`]. Each operation is
//! an [`Event`] for the attached [`Sink`]s, and a [`Log`] is a sink that prints them.
//!
//! ```
//! use h5glass_cache::{Backing, Cache, Config, Entry, Error, Key, Kind, Reason};
//! use std::{io, sync::Arc};
//!
//! #[derive(Clone)]
//! struct Counter(u32);
//!
//! impl Entry for Counter {
//!     fn image_len(&self) -> usize {
//!         4
//!     }
//!     fn serialize(&self, image: &mut Vec<u8>) -> io::Result<()> {
//!         image.extend(self.0.to_le_bytes());
//!         Ok(())
//!     }
//! }
//!
//! struct Printer;
//!
//! impl Backing for Printer {
//!     fn write_back(&self, key: Key, image: &[u8], _: Reason) -> io::Result<()> {
//!         println!("{image:?} goes to {}", key.address);
//!         Ok(())
//!     }
//! }
//!
//! let cache = Cache::new(Config::default(), Arc::new(Printer))?;
//! let key = Key::new(96, Kind::new(0, "counter"), None);
//! let load = || Ok::<_, Error>(Counter(41));
//! cache.protect_mut(key, load)?.0 += 1;
//! assert_eq!(cache.get(key, load)?.0, 42);
//! cache.flush()?;
//! assert_eq!(cache.stats().total.flushes, 1);
//! # Ok::<(), Error>(())
//! ```

#![forbid(unsafe_code)]

mod cache;
mod config;
mod dump;
mod entry;
mod error;
mod event;
mod guard;
mod log;
mod sink;
mod state;
mod stats;

pub use cache::Cache;
pub use config::{Config, DecreaseMode, FlashMode, IncreaseMode, WriteStrategy};
pub use dump::{Dump, EntryInfo};
pub use entry::{Backing, Entry, Flags, Key, Kind, Reason};
pub use error::{Error, Result};
pub use event::{Adaptation, Event, Record};
pub use guard::{ReadGuard, WriteGuard};
pub use log::{Log, Style};
pub use sink::{Sink, SinkId};
pub use stats::{Counters, Gauge, Stats};
