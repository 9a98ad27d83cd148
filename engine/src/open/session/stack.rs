//! The layers between the engine and the driver of every file: the program's own, and those that it names.
//!
//! ```text
//! ranks         rank 0 does what all would repeat
//! trace         notes what the engine asks for
//! gather        or, in a read-only file, read-ahead; or, in a distant one, prefetch
//! trace, logs   see exactly what reaches the storage
//! driver
//! ```
//!
//! What an instrument adds to the stack never decides what else is in it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use h5glass_vfd::{Driver, Gather, Log, LogOptions, Prefetch, ReadAhead};

use super::{Session, logs};
use crate::Result;
use crate::plist::file_access::PageBufferSize;

/// What a file is used for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Traffic {
    Reading,
    Writing,
    /// A SWMR reader's, which must see the file change.
    Following,
    /// External storage has no metadata to read ahead, and no commit to send gathered writes.
    Elements,
}

/// A driver that has just been opened.
pub(super) struct Opened {
    pub driver: Arc<dyn Driver>,
    /// How long that took, if a log wants to know.
    pub took: Option<Duration>,
}

/// The top layer, and the one that hears announcements.
type Stack = (Arc<dyn Driver>, Option<Arc<Prefetch>>);

impl Session {
    pub(super) fn stack(&self, opened: Opened, path: &Path, traffic: Traffic) -> Result<Stack> {
        let Opened { mut driver, took } = opened;
        let has_costly_requests = driver.capabilities().request_cost > 0;
        for log in logs::driver_logs(&self.access) {
            let mut options = LogOptions::from(log.flags);
            (options.style, options.rank, options.open_time) = (log.style, log.rank, took);
            options.file_name = Some(path.display().to_string());
            driver = Arc::new(Log::sharing(driver, options, logs::open_driver_log(&log)?));
        }
        driver = self.probe.watch(driver);
        let (is_shared, pages) = (self.writers.share_elements(), self.access.page_buffer_size);
        let only_reads = traffic == Traffic::Elements || traffic == Traffic::Reading && !is_shared;
        let prefetch =
            (only_reads && Prefetch::suits(&driver.capabilities())).then(|| prefetch(driver.clone(), pages));
        driver = match traffic {
            _ if let Some(prefetch) = &prefetch => prefetch.clone(),
            Traffic::Reading if has_costly_requests && !is_shared => {
                Arc::new(read_ahead(driver, pages).with_counter(self.buffer_counter.clone()))
            }
            Traffic::Writing if has_costly_requests => Arc::new(
                gather(driver, pages, is_shared, self.may_use_threads())
                    .with_counter(self.buffer_counter.clone()),
            ),
            _ => driver,
        };
        driver = self.probe.count(driver);
        // Each rank reads and writes external storage for itself.
        Ok((if traffic == Traffic::Elements { driver } else { self.writers.replicate(driver) }, prefetch))
    }
}

fn prefetch(below: Arc<dyn Driver>, pages: PageBufferSize) -> Arc<Prefetch> {
    Arc::new(match pages.buf_size {
        0 => Prefetch::new(below),
        capacity => Prefetch::new(below).with_capacity(capacity),
    })
}

fn read_ahead(below: Arc<dyn Driver>, pages: PageBufferSize) -> ReadAhead {
    match pages {
        PageBufferSize { buf_size: 0, .. } => ReadAhead::new(below),
        PageBufferSize { buf_size, min_meta_perc: 100, .. } => ReadAhead::new(below).with_capacity(buf_size),
        PageBufferSize { buf_size, .. } => ReadAhead::new(below).with_capacity(buf_size).with_raw_data(),
    }
}

fn gather(below: Arc<dyn Driver>, pages: PageBufferSize, is_shared: bool, may_use_threads: bool) -> Gather {
    let gather = match pages.buf_size {
        0 if may_use_threads => Gather::new(below).writing_behind(),
        0 => Gather::new(below),
        capacity => Gather::new(below).with_capacity(capacity),
    };
    // Other ranks must find raw data in the file when a call has ended.
    if is_shared || pages.min_meta_perc == 100 { gather.only_metadata() } else { gather }
}
