//! The two layers that put I/O into the trace: what the engine asks for, and what reaches the storage.

use std::io;
use std::sync::Arc;

use h5glass_vfd::{
    Cause, Driver, Extent, Flavor, Label, Layer, ReadRequest, Request, WriteRequest, runs, turns,
};
use tracing::trace_span;

use super::lane::What;
use super::probe::OpenFile;
use super::{Probe, TARGET};
use crate::clog2::Cargo;
use crate::schema::{AS_ASKED, CAUSES, Note, State};

#[inline]
fn cargo(file: &OpenFile, extent: Extent) -> Cargo {
    marked_cargo(file, extent, 0)
}

#[inline]
fn marked_cargo(file: &OpenFile, Extent { at, len, label }: Extent, mark: u16) -> Cargo {
    let cause = CAUSES.iter().position(|&cause| cause == label.cause).unwrap_or(CAUSES.len()) as u16;
    file.about(label.object).u64(at).u64(len).i16(label.flavor as i16).i16((cause | mark) as i16).finish()
}

/// Notes each request, above the layers that may absorb it.
#[derive(Debug)]
pub(super) struct Counted {
    pub below: Arc<dyn Driver>,
    pub probe: Probe,
}

impl Counted {
    fn note(&self, note: Note, batch: &[impl Request]) {
        // One at a time, so that a long batch lets the recorder spill.
        for extent in batch.iter().map(Request::extent).filter(|extent| extent.len > 0) {
            self.probe.note(|file, pen| pen.note(note, cargo(file, extent)));
        }
    }
}

impl Layer for Counted {
    fn below(&self) -> &dyn Driver {
        &*self.below
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        self.note(Note::AskedRead, batch);
        self.below.read_batch(batch)
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        self.note(Note::AskedWrite, batch);
        self.below.write_batch(batch)
    }
}

/// Times each access to the storage.
#[derive(Debug)]
pub(super) struct Watched {
    pub below: Arc<dyn Driver>,
    pub concurrency: usize,
    pub probe: Probe,
}

impl Watched {
    fn transfer<R: Request>(
        &self,
        state: State,
        batch: &[R],
        transfer: impl Fn(&[R]) -> io::Result<()>,
    ) -> io::Result<()> {
        turns(batch, self.concurrency).try_for_each(|turn| {
            let accesses = || runs(turn).map(Extent::of_run).filter(|run| run.len > 0);
            self.timed(state, accesses, || transfer(turn))
        })
    }

    fn without_bytes(
        &self,
        state: State,
        at: u64,
        access: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let label = Label::new(Flavor::Default, None, Cause::Flush);
        self.timed(state, || std::iter::once(Extent { at, len: 0, label }), access)
    }

    /// Accesses that are served together each get an equal part of the time.
    fn timed<I: Iterator<Item = Extent>>(
        &self,
        state: State,
        accesses: impl Fn() -> I,
        serve: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let mut others = accesses();
        let Some(first) = others.next() else { return serve() };
        let _span = trace_span!(
            target: TARGET,
            "io",
            operation = state.definition().name,
            address = first.at,
            bytes = accesses().map(|access| access.len).sum::<u64>(),
            flavor = first.label.flavor.name(),
            object = first.label.object,
            cause = first.label.cause.name(),
        )
        .entered();
        let Some(file) = self.probe.recording() else { return serve() };
        let (site, mut current, others) = (state.into(), cargo(file, first), Vec::from_iter(others));
        let start = file.recorder.0.record(|pen| {
            if pen.take_back(if state == State::Read { Note::AskedRead } else { Note::AskedWrite }, &current)
            {
                current = marked_cargo(file, first, AS_ASKED);
            }
            pen.push(What::Begin(site), current)
        });
        let result = serve();
        file.recorder.0.record(|pen| {
            let end = pen.now();
            let share = end.saturating_sub(start) / (others.len() as u64 + 1);
            for (done, access) in (1..).zip(others) {
                pen.push_at(start + share * done, What::End(site), current);
                current = cargo(file, access);
                pen.push_at(start + share * done, What::Begin(site), current);
            }
            pen.push_at(end, What::End(site), current);
        });
        result
    }
}

impl Layer for Watched {
    fn below(&self) -> &dyn Driver {
        &*self.below
    }

    fn read_batch(&self, batch: &[ReadRequest<'_>]) -> io::Result<()> {
        self.transfer(State::Read, batch, |turn| self.below.read_batch(turn))
    }

    fn write_batch(&self, batch: &[WriteRequest<'_>]) -> io::Result<()> {
        self.transfer(State::Write, batch, |turn| self.below.write_batch(turn))
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.without_bytes(State::Truncate, len, || self.below.set_len(len))
    }

    fn sync(&self) -> io::Result<()> {
        self.without_bytes(State::Sync, 0, || self.below.sync())
    }
}
