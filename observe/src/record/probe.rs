//! What the engine calls.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::hint::cold_path;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use h5glass_vfd::Driver;
use tracing::level_filters::{LevelFilter, STATIC_MAX_LEVEL};
use tracing::span::EnteredSpan;
use tracing::{Level, debug_span, trace_span};

use super::driver::{Counted, Watched};
use super::lane::{Site, What};
use super::parallel::Member;
use super::recorder::Pen;
use super::{Recorder, TARGET};
use crate::clog2::{Cargo, Packer};
use crate::schema::{NO_OBJECT, Note, Phase, State};

thread_local! {
    /// The bytes that this thread's current call has read and written for the program, and its marks.
    pub(super) static MOVED: Cell<(u64, u64, u16)> = const { Cell::new((0, 0, 0)) };
}

/// Reports what happens to one open file, to a [`Recorder`] and to any `tracing` subscriber.
///
/// With neither, each method costs one branch. An object is identified by the address of its header.
#[derive(Clone, Debug, Default)]
pub struct Probe(pub(super) Option<Arc<OpenFile>>);

#[derive(Debug)]
pub(super) struct OpenFile {
    pub recorder: Recorder,
    pub number: u32,
    closed: AtomicBool,
    /// Only of a parallel file.
    pub member: Option<Member>,
}

impl OpenFile {
    /// The start of most cargoes.
    #[inline]
    pub fn about(&self, object: Option<u64>) -> Packer {
        Cargo::pack().u64(object.unwrap_or(NO_OBJECT)).u32(self.number)
    }

    fn close(&self) {
        if !self.closed.swap(true, Relaxed) {
            self.recorder.0.open_parallel_files.fetch_sub(self.member.is_some().into(), Relaxed);
            self.recorder.0.file_closed();
        }
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        self.close();
    }
}

#[inline(always)]
fn is_subscribed(level: Level) -> bool {
    level <= STATIC_MAX_LEVEL && level <= LevelFilter::current()
}

impl Probe {
    /// Starts on a file that is about to be opened.
    pub fn new(recorder: Option<&Recorder>, path: impl Display) -> Self {
        recorder.map_or(Self(None), |recorder| Self::start(recorder.clone(), path, None))
    }

    pub(super) fn start(recorder: Recorder, path: impl Display, member: Option<Member>) -> Self {
        if !recorder.0.is_in_its_process() {
            return Self(None);
        }
        let path = path.to_string();
        let number = recorder.0.file_opened(&path);
        recorder.0.open_parallel_files.fetch_add(member.is_some().into(), Relaxed);
        recorder.0.record(|pen| pen.note_with_text(Note::File, Cargo::pack().u32(number), &path));
        Self(Some(Arc::new(OpenFile { recorder, number, closed: false.into(), member })))
    }

    /// The file, unless nothing of it is recorded, or nothing more.
    #[inline]
    pub(super) fn recording(&self) -> Option<&OpenFile> {
        self.0.as_deref().filter(|file| {
            file.recorder.0.is_in_its_process() && !file.member.as_ref().is_some_and(Member::has_merged)
        })
    }

    /// Says that the file has closed, as dropping the last clone also does. After the recorder's last open
    /// file, the trace is written.
    pub fn close(&self) {
        self.0.iter().for_each(|file| file.close());
    }

    /// The recorder, if there is one.
    #[inline]
    pub fn recorder(&self) -> Option<&Recorder> {
        self.0.as_ref().map(|file| &file.recorder)
    }

    /// Puts a layer over `driver` that reports each access to it. If nobody listens, returns `driver` itself.
    pub fn watch(&self, driver: Arc<dyn Driver>) -> Arc<dyn Driver> {
        match self.0.is_some() || is_subscribed(Level::TRACE) {
            true => Arc::new(Watched {
                concurrency: driver.capabilities().concurrency,
                below: driver,
                probe: self.clone(),
            }),
            false => driver,
        }
    }

    /// Puts a layer over `stack` that notes each request, whether or not the layers below absorb it.
    pub fn count(&self, stack: Arc<dyn Driver>) -> Arc<dyn Driver> {
        if self.0.is_some() { Arc::new(Counted { below: stack, probe: self.clone() }) } else { stack }
    }

    /// Times an API call.
    #[inline(always)]
    pub fn call(&self, name: &'static str, object: Option<u64>) -> Guard<'_> {
        Guard::new(self.0.is_some() | is_subscribed(Level::DEBUG), || self.begin_call(name, object))
    }

    /// Times a phase of a call, on any thread.
    #[inline(always)]
    pub fn phase(&self, phase: Phase, object: Option<u64>) -> Guard<'_> {
        Guard::new(self.0.is_some() | is_subscribed(Level::TRACE), || self.begin_phase(phase, object))
    }

    #[inline(never)]
    fn begin_call(&self, name: &'static str, object: Option<u64>) -> Active<'_> {
        let outer = MOVED.take();
        let span = debug_span!(target: TARGET, "call", name, object);
        let recorded = self.recording().map(|file| {
            let site = file.recorder.0.record(|pen| {
                let site = pen.site(name, true);
                pen.push(What::Begin(site), file.about(object).finish());
                site
            });
            (file, site)
        });
        Active {
            recorded,
            object,
            is_call: true,
            spills: name == "flush",
            bytes: outer,
            _span: entered(span),
        }
    }

    #[inline(never)]
    fn begin_phase(&self, phase: Phase, object: Option<u64>) -> Active<'_> {
        let span = match phase {
            Phase::Select => trace_span!(target: TARGET, "select", object),
            Phase::Convert => trace_span!(target: TARGET, "convert", object),
            Phase::Encode => trace_span!(target: TARGET, "encode", object),
            Phase::Decode => trace_span!(target: TARGET, "decode", object),
            Phase::Index => trace_span!(target: TARGET, "index", object),
            Phase::Allocate => trace_span!(target: TARGET, "allocate", object),
            Phase::Commit => trace_span!(target: TARGET, "commit", object),
            Phase::Load => trace_span!(target: TARGET, "load", object),
            Phase::Wait => trace_span!(target: TARGET, "wait", object),
        };
        let site = State::from(phase).into();
        let recorded = self.recording().map(|file| {
            file.recorder.0.record(|pen| pen.push(What::Begin(site), file.about(object).finish()));
            (file, site)
        });
        Active { recorded, object, is_call: false, spills: false, bytes: (0, 0, 0), _span: entered(span) }
    }

    #[inline(always)]
    pub(super) fn note(&self, events: impl FnOnce(&OpenFile, &mut Pen<'_>)) {
        #[inline(never)]
        fn record(probe: &Probe, events: impl FnOnce(&OpenFile, &mut Pen<'_>)) {
            if let Some(file) = probe.recording() {
                file.recorder.0.record(|pen| events(file, pen));
            }
        }
        if self.0.is_some() {
            cold_path();
            record(self, events);
        }
    }
}

#[inline(always)]
fn entered(span: tracing::Span) -> Option<EnteredSpan> {
    (!span.is_disabled()).then(|| span.entered())
}

/// Ends its call or phase when it is dropped.
#[must_use = "the state ends when the guard is dropped"]
pub struct Guard<'a> {
    /// Dropped out of line, so that a guard that is off costs one test.
    active: Option<ManuallyDrop<Active<'a>>>,
    /// A state ends on the thread where it began.
    _not_send: PhantomData<*const ()>,
}

struct Active<'a> {
    recorded: Option<(&'a OpenFile, Site)>,
    object: Option<u64>,
    is_call: bool,
    /// Whether the trace is written when it ends.
    spills: bool,
    /// A phase's own counts, or those of the call that this call interrupts.
    bytes: (u64, u64, u16),
    _span: Option<EnteredSpan>,
}

impl<'a> Guard<'a> {
    #[inline(always)]
    fn new(is_on: bool, begin: impl FnOnce() -> Active<'a>) -> Self {
        let active = is_on.then(|| {
            cold_path();
            ManuallyDrop::new(begin())
        });
        Self { active, _not_send: PhantomData }
    }

    /// The call fails. That is routine if programs provoke it to find something out, as with a missing name.
    #[cold]
    pub fn fail(&mut self, is_routine: bool, why: &dyn Display) {
        if let Some(active) = &mut self.active
            && let Some((file, _)) = active.recorded
        {
            file.recorder.0.record_failure(is_routine, why);
            active.spills |= !is_routine;
        }
    }

    /// Says how many bytes of elements a phase handled, and how many they take in the file.
    #[inline]
    pub fn count(&mut self, bytes: u64, stored: u64) {
        if let Some(active) = self.active.as_mut().filter(|active| !active.is_call) {
            active.bytes = (bytes, stored, 0);
        }
    }
}

impl Drop for Guard<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn end(active: &mut Option<ManuallyDrop<Active<'_>>>) {
            drop(active.take().map(ManuallyDrop::into_inner));
        }
        if self.active.is_some() {
            cold_path();
            end(&mut self.active);
        }
    }
}

impl Drop for Active<'_> {
    #[inline]
    fn drop(&mut self) {
        let (first, second, marks) = if self.is_call { MOVED.replace(self.bytes) } else { self.bytes };
        if let Some((file, site)) = self.recorded {
            let cargo = file.about(self.object).u64(first).u64(second).i16(marks as i16).finish();
            let member = file.member.as_ref().filter(|_| site == State::Wait.into());
            file.recorder.0.record(|pen| pen.end(site, cargo, member.map_or(0, |it| it.shortest_wait)));
            if self.spills {
                file.recorder.0.spill();
            }
        }
    }
}

impl fmt::Debug for Guard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").finish_non_exhaustive()
    }
}
