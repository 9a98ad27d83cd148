//! The layer that times each access to a driver.

use std::io;
use std::mem::MaybeUninit;
use std::sync::Arc;

use h5glass_vfd::{Cause, Driver, DriverInfo, FileId, Flavor, Label, Pieces, ReadRequest, WriteRequest};
use tracing::trace_span;

use super::lane::What;
use super::probe::OpenFile;
use super::{Probe, TARGET};
use crate::clog2::Cargo;
use crate::schema::{CAUSES, State};

#[derive(Debug)]
pub(super) struct Watched {
    pub inner: Arc<dyn Driver>,
    pub probe: Probe,
}

#[derive(Clone, Copy)]
struct Request {
    at: u64,
    len: u64,
    label: Label,
}

impl Request {
    fn new(at: u64, len: usize, label: Label) -> Self {
        Self { at, len: len as u64, label }
    }

    fn without_bytes(at: u64) -> Self {
        Self::new(at, 0, Label::new(Flavor::Default, None, Cause::Flush))
    }

    #[inline]
    fn cargo(&self, file: &OpenFile) -> Cargo {
        let cause = CAUSES.iter().position(|&cause| cause == self.label.cause).map_or(-1, |at| at as i16);
        file.about(self.label.object)
            .u64(self.at)
            .u64(self.len)
            .i16(self.label.flavor as i16)
            .i16(cause)
            .finish()
    }
}

impl Watched {
    /// The requests of a batch are served together, so each gets an equal part of the time.
    fn timed<R>(&self, state: State, requests: &[Request], access: impl FnOnce() -> R) -> R {
        let Some((first, others)) = requests.split_first() else { return access() };
        let _span = trace_span!(
            target: TARGET,
            "io",
            operation = state.definition().name,
            address = first.at,
            bytes = requests.iter().map(|request| request.len).sum::<u64>(),
            flavor = first.label.flavor.name(),
            object = first.label.object,
            cause = first.label.cause.name(),
        )
        .entered();
        let Some(file) = self.probe.recording() else { return access() };
        let (site, mut cargo) = (state.into(), first.cargo(file));
        let start = file.recorder.0.record(|pen| pen.push(What::Begin(site), cargo));
        let result = access();
        file.recorder.0.record(|pen| {
            let end = pen.now();
            for (done, request) in (1..).zip(others) {
                let time = start + end.saturating_sub(start) / requests.len() as u64 * done;
                pen.push_at(time, What::End(site), cargo);
                cargo = request.cargo(file);
                pen.push_at(time, What::Begin(site), cargo);
            }
            pen.push_at(end, What::End(site), cargo);
        });
        result
    }
}

impl Driver for Watched {
    fn read_at(&self, at: u64, buf: &mut [u8], label: Label) -> io::Result<()> {
        self.timed(State::Read, &[Request::new(at, buf.len(), label)], || self.inner.read_at(at, buf, label))
    }

    fn write_at(&self, at: u64, buf: &[u8], label: Label) -> io::Result<()> {
        self.timed(State::Write, &[Request::new(at, buf.len(), label)], || {
            self.inner.write_at(at, buf, label)
        })
    }

    fn read_uninit<'a>(
        &self,
        at: u64,
        buf: &'a mut [MaybeUninit<u8>],
        label: Label,
    ) -> io::Result<&'a mut [u8]> {
        self.timed(State::Read, &[Request::new(at, buf.len(), label)], || {
            self.inner.read_uninit(at, buf, label)
        })
    }

    fn read_scattered<'a>(&self, at: u64, pieces: Pieces<'a>, label: Label) -> io::Result<Vec<&'a mut [u8]>> {
        let len = pieces.iter().map(|piece| piece.len()).sum();
        self.timed(State::Read, &[Request::new(at, len, label)], || {
            self.inner.read_scattered(at, pieces, label)
        })
    }

    fn read_batch(&self, requests: &mut [ReadRequest<'_>]) -> io::Result<()> {
        let asked: Vec<_> =
            requests.iter().map(|one| Request::new(one.at, one.buf.len(), one.label)).collect();
        self.timed(State::Read, &asked, || self.inner.read_batch(requests))
    }

    fn write_batch(&self, requests: &[WriteRequest<'_>]) -> io::Result<()> {
        let asked: Vec<_> =
            requests.iter().map(|one| Request::new(one.at, one.buf.len(), one.label)).collect();
        self.timed(State::Write, &asked, || self.inner.write_batch(requests))
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.timed(State::Truncate, &[Request::without_bytes(len)], || self.inner.set_len(len))
    }

    fn sync(&self) -> io::Result<()> {
        self.timed(State::Sync, &[Request::without_bytes(0)], || self.inner.sync())
    }

    fn len(&self) -> io::Result<u64> {
        self.inner.len()
    }

    fn refresh(&self) {
        self.inner.refresh();
    }

    fn flush(&self) -> io::Result<()> {
        self.inner.flush()
    }

    fn close(&self) -> io::Result<()> {
        self.inner.close()
    }

    fn allocated(&self, at: u64, len: u64, flavor: Flavor) {
        self.inner.allocated(at, len, flavor);
    }

    fn freed(&self, at: u64, len: u64, flavor: Flavor) {
        self.inner.freed(at, len, flavor);
    }

    fn reused(&self, at: u64, len: u64, flavor: Flavor) {
        self.inner.reused(at, len, flavor);
    }

    fn identity(&self) -> Option<FileId> {
        self.inner.identity()
    }

    fn lock(&self, exclusive: bool) -> io::Result<()> {
        self.inner.lock(exclusive)
    }

    fn unlock(&self) -> io::Result<()> {
        self.inner.unlock()
    }

    fn info(&self) -> Option<DriverInfo> {
        self.inner.info()
    }

    fn load_info(&self, info: &DriverInfo) -> io::Result<()> {
        self.inner.load_info(info)
    }

    fn allocate_aside(&self, len: u64, flavor: Flavor) -> io::Result<Option<u64>> {
        self.inner.allocate_aside(len, flavor)
    }

    fn end_aside(&self, at: u64) -> Option<u64> {
        self.inner.end_aside(at)
    }
}
