//! Who receives a cache's events.

use std::io;
use std::time::Instant;

use crate::{Event, Record};

/// A receiver of events. Its methods run under the cache's lock, so they must not use the cache.
///
/// Any closure that takes a `&Record` is a sink.
pub trait Sink: Send {
    /// Takes one event.
    fn record(&mut self, record: &Record<'_>);

    /// Writes out whatever is buffered, and returns the first error that the sink has met, if any.
    ///
    /// The cache calls this after each flush and after [`Event::LoggingStop`], and ignores the result.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<F: FnMut(&Record<'_>) + Send> Sink for F {
    fn record(&mut self, record: &Record<'_>) {
        self(record);
    }
}

/// Names an attached sink.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SinkId(u64);

struct Attached {
    id: SinkId,
    sink: Box<dyn Sink>,
    received: u64,
}

impl Attached {
    fn send(&mut self, event: &Event, succeeded: bool, elapsed: std::time::Duration) {
        self.sink.record(&Record { sequence: self.received, elapsed, event, succeeded });
        self.received += 1;
    }
}

#[derive(Default)]
pub(crate) struct Sinks {
    attached: Vec<Attached>,
    ever_attached: u64,
    origin: Option<Instant>,
}

impl Sinks {
    #[inline]
    pub fn are_listening(&self) -> bool {
        !self.attached.is_empty()
    }

    /// Reports an operation that succeeded. The event is not even built unless someone listens.
    #[inline]
    pub fn emit(&mut self, event: impl FnOnce() -> Event) {
        self.report(true, event);
    }

    #[inline]
    pub fn report(&mut self, succeeded: bool, event: impl FnOnce() -> Event) {
        if self.are_listening() {
            self.broadcast(event(), succeeded);
        }
    }

    #[cold]
    fn broadcast(&mut self, event: Event, succeeded: bool) {
        let elapsed = self.elapsed();
        self.attached.iter_mut().for_each(|one| one.send(&event, succeeded, elapsed));
    }

    fn elapsed(&mut self) -> std::time::Duration {
        self.origin.get_or_insert_with(Instant::now).elapsed()
    }

    pub fn attach(&mut self, sink: Box<dyn Sink>) -> SinkId {
        let id = SinkId(self.ever_attached);
        self.ever_attached += 1;
        let mut attached = Attached { id, sink, received: 0 };
        attached.send(&Event::LoggingStart, true, self.elapsed());
        self.attached.push(attached);
        id
    }

    pub fn detach(&mut self, id: SinkId) -> Option<Box<dyn Sink>> {
        let mut attached = self.attached.remove(self.attached.iter().position(|one| one.id == id)?);
        attached.send(&Event::LoggingStop, true, self.elapsed());
        let _ = attached.sink.flush();
        Some(attached.sink)
    }

    pub fn ids(&self) -> Vec<SinkId> {
        self.attached.iter().map(|one| one.id).collect()
    }

    /// A broken log must not fail the file's flush. Its error waits for whoever detaches it.
    pub fn flush(&mut self) {
        for attached in &mut self.attached {
            let _ = attached.sink.flush();
        }
    }
}
