//! Watching and sizing a file's metadata cache and page buffer.

use h5glass_cache::{Cache, Dump, Sink, SinkId, Stats};
use h5glass_vfd::BufferStats;

use super::File;
use crate::Result;
use crate::open::JsonLog;
use crate::plist::file_access::MetadataCacheConfig;

/// The page buffer. Only a local file with [`page_buffer_size`](crate::plist::FileAccessBuilder::page_buffer_size) counts.
impl File {
    /// What it has done so far.
    pub fn page_buffer_stats(&self) -> Option<BufferStats> {
        self.site().session().buffer_counter.stats()
    }

    /// The same, after which the counts start again.
    pub fn take_page_buffer_stats(&self) -> Option<BufferStats> {
        self.site().session().buffer_counter.take()
    }
}

/// The metadata cache.
impl File {
    fn cache(&self) -> &Cache {
        self.open_file().store.cache()
    }

    /// Its counters.
    pub fn cache_stats(&self) -> Stats {
        self.cache().stats()
    }

    /// Its entries.
    pub fn cache_dump(&self) -> Dump {
        self.cache().dump()
    }

    /// Changes its size and how it adapts. The fields about a trace file count only at an open.
    pub fn set_mdc_config(&self, config: &MetadataCacheConfig) -> Result<()> {
        self.file_call("set_mdc_config", |file| {
            file.store.cache().set_config(config.to_config())?;
            file.store.cache().set_resists_scans(config.resists_scans());
            Ok(())
        })
    }

    /// Starts sending its events to `sink`, such as a [`Log`](h5glass_cache::Log). The sink must not use the file.
    pub fn add_cache_sink(&self, sink: impl Sink + 'static) -> SinkId {
        self.cache().attach(Box::new(sink))
    }

    /// Stops that, and reports any error that the sink has met.
    pub fn remove_cache_sink(&self, id: SinkId) -> Result<()> {
        let mut sink = self.cache().detach(id).ok_or_else(|| invalid!("the cache has no such sink"))?;
        Ok(sink.flush()?)
    }

    /// Starts or resumes the log of [`mdc_log_options`](crate::plist::FileAccessBuilder::mdc_log_options).
    pub fn start_mdc_logging(&self) -> Result<()> {
        let mut log = self.site().session().json_log.lock();
        match std::mem::replace(&mut *log, JsonLog::Absent) {
            JsonLog::Paused(sink) => *log = JsonLog::Running(Some(self.cache().attach(sink))),
            other => {
                *log = other;
                return Err(failure!(
                    Cache,
                    Logging,
                    "the cache log is running already, or was never set up"
                ));
            }
        }
        Ok(())
    }

    /// Pauses that log.
    pub fn stop_mdc_logging(&self) -> Result<()> {
        let mut log = self.site().session().json_log.lock();
        let id = if let JsonLog::Running(id) = *log {
            id.or_else(|| self.cache().sinks().first().copied())
        } else {
            None
        };
        let sink = id.and_then(|id| self.cache().detach(id));
        let mut sink = sink.ok_or_else(|| failure!(Cache, Logging, "the cache log is not running"))?;
        let written = sink.flush();
        *log = JsonLog::Paused(sink);
        Ok(written?)
    }
}
