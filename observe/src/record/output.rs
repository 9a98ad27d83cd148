//! Merges the lanes by time into the trace, and keeps that a well-formed CLOG2 file.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use h5glass_vfd::{Access, Cause, Driver, Flavor, Label, Sec2};
use parking_lot::Mutex;

use super::clock::{Moment, Scale};
use super::lane::{Block, Event, Site, What};
use super::states::{Numbered, Numbering, Sites};
use crate::TRACE_FILE;
use crate::clog2::{Body, Cargo, FIRST_USER_SOLO_EVENT, Legend, RECEIVE, Record, SEND, Writer};
use crate::schema::{Definition, Note, State, VERSION, VERSION_NAME};

pub(super) struct Output {
    path: PathBuf,
    /// A child of `fork` shares the file, and must leave it alone.
    process: u32,
    /// When it was last written.
    written: Moment,
    /// None after a failure.
    merger: Option<Merger>,
}

impl Output {
    pub fn create(dir: &Path, now: Moment) -> Self {
        let process = std::process::id();
        let mut path = dir.join(TRACE_FILE);
        let mut file = TraceFile::create(&path);
        if file.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            path = dir.join(format!("trace.{process}.clog2"));
            file = TraceFile::create(&path);
        }
        let merger = file.and_then(Merger::start).inspect_err(|error| warn(&path, error)).ok();
        Self { path, process, written: now, merger }
    }

    pub fn was_deleted(&self) -> bool {
        self.merger.is_some() && !self.path.exists()
    }

    /// Appends the blocks of each thread, and completes the file as of `now`.
    pub fn write(&mut self, lanes: &[Vec<Block>], sites: &Mutex<Sites>, now: Moment) {
        let scale = Scale::between(std::mem::replace(&mut self.written, now), now);
        if let Some(merger) = &mut self.merger
            && self.process == std::process::id()
            && let Err(error) =
                merger.merge(lanes, sites, scale).and_then(|()| merger.checkpoint(now.seconds))
        {
            warn(&self.path, &error);
            self.merger = None;
        }
    }
}

fn warn(path: &Path, error: &io::Error) {
    // The program must go on even without a standard error.
    _ = writeln!(io::stderr(), "h5glass: warning: cannot write the trace {}: {error}", path.display());
}

/// A state that has begun on some thread.
struct Open {
    site: Site,
    /// None if the state is left out.
    state: Option<Numbered>,
    /// What was known at its start.
    cargo: Cargo,
}

struct Merger {
    writer: Writer<TraceFile>,
    numbering: Numbering,
    /// By thread, innermost last.
    stacks: Vec<Vec<Open>>,
    /// That of the last record, in seconds.
    time: f64,
}

impl Merger {
    fn start(file: TraceFile) -> io::Result<Self> {
        let mut merger = Self {
            writer: Writer::new(file),
            numbering: Numbering::default(),
            stacks: Vec::new(),
            time: 0.0,
        };
        merger.writer.write_world(1)?;
        merger.put(0, Body::ConstDef { name: VERSION_NAME.into(), value: VERSION })?;
        for &state in State::ALL {
            merger.define(state.into(), state.definition())?;
        }
        for &note in Note::ALL {
            merger.put(0, Body::EventDef { event: note_event(note), legend: legend(note.definition()) })?;
        }
        merger.checkpoint(0.0).map(|()| merger)
    }

    fn merge(&mut self, lanes: &[Vec<Block>], sites: &Mutex<Sites>, scale: Scale) -> io::Result<()> {
        self.stacks.resize_with(lanes.len(), Vec::new);
        let mut lanes: Vec<_> = lanes.iter().map(|blocks| blocks.iter().flatten().peekable()).collect();
        let heads = lanes
            .iter_mut()
            .enumerate()
            .filter_map(|(thread, lane)| Some(Reverse((lane.peek()?.time, thread))));
        let mut heads: BinaryHeap<_> = heads.collect();
        while let Some(Reverse((_, thread))) = heads.pop() {
            let until = heads.peek().map_or(u64::MAX, |Reverse((time, _))| *time);
            for event in std::iter::from_fn(|| lanes[thread].next_if(|event| event.time <= until)) {
                self.time = self.time.max(scale.seconds(event.time));
                self.event(thread, event, sites)?;
            }
            heads.extend(lanes[thread].peek().map(|event| Reverse((event.time, thread))));
        }
        Ok(())
    }

    #[inline]
    fn event(&mut self, thread: usize, event: &Event, sites: &Mutex<Sites>) -> io::Result<()> {
        match event.what {
            What::Begin(site) => self.begin(thread, site, event.cargo, sites),
            What::End(site) => self.end(thread, site, event.cargo, sites),
            What::Note(note) => self.put(thread, Body::Cargo { event: note_event(note), cargo: event.cargo }),
            What::Message { is_sent } => {
                let number = |at: usize| i32::from_be_bytes(event.cargo.0.as_chunks().0[at]);
                let event = if is_sent { SEND } else { RECEIVE };
                self.put(
                    thread,
                    Body::Message { event, communicator: 0, rank: number(0), tag: 0, size: number(1) },
                )
            }
        }
    }

    #[inline(always)]
    fn begin(&mut self, thread: usize, site: Site, cargo: Cargo, sites: &Mutex<Sites>) -> io::Result<()> {
        let depth = self.stacks[thread].iter().filter(|open| open.site == site).count();
        let mut state = self.numbering.get(site, depth);
        if state.is_none() {
            let definition = sites.lock().definitions[usize::from(site.0)];
            state = self.define(site, definition)?;
        }
        self.stacks[thread].push(Open { site, state, cargo });
        state.map_or(Ok(()), |state| self.put(thread, Body::Bare { event: state.start }))
    }

    #[inline(always)]
    fn end(&mut self, thread: usize, site: Site, cargo: Cargo, sites: &Mutex<Sites>) -> io::Result<()> {
        match self.stacks[thread].pop_if(|open| open.site == site) {
            Some(Open { state: Some(state), .. }) => self.put(thread, ending(state, cargo)),
            Some(_) => Ok(()),
            None => self.end_out_of_turn(thread, site, cargo, sites),
        }
    }

    /// A program may leave its spans in any order, but states must nest: the inner ones end and begin again.
    #[cold]
    fn end_out_of_turn(
        &mut self,
        thread: usize,
        site: Site,
        cargo: Cargo,
        sites: &Mutex<Sites>,
    ) -> io::Result<()> {
        let Some(at) = self.stacks[thread].iter().rposition(|open| open.site == site) else { return Ok(()) };
        let inner: Vec<_> =
            self.stacks[thread][at + 1..].iter().map(|open| (open.site, open.cargo)).collect();
        for &(site, cargo) in inner.iter().rev().chain([&(site, cargo)]) {
            self.end(thread, site, cargo, sites)?;
        }
        inner.into_iter().try_for_each(|(site, cargo)| self.begin(thread, site, cargo, sites))
    }

    #[cold]
    fn define(&mut self, site: Site, definition: Definition) -> io::Result<Option<Numbered>> {
        let state = self.numbering.add(site, definition);
        if let Some(Numbered { start, .. }) = state {
            self.put(
                0,
                Body::StateDef { state: start / 2, start, end: start + 1, legend: legend(definition) },
            )?;
        }
        Ok(state)
    }

    #[inline(always)]
    fn put(&mut self, thread: usize, body: Body) -> io::Result<()> {
        self.writer.write(&record(self.time, thread, body))
    }

    fn checkpoint(&mut self, time: f64) -> io::Result<()> {
        let mut ends = Vec::new();
        for (thread, stack) in self.stacks.iter().enumerate() {
            let bodies = stack.iter().rev().filter_map(|open| Some(ending(open.state?, open.cargo)));
            ends.extend(bodies.map(|body| record(time.max(self.time), thread, body)));
        }
        self.writer.checkpoint(&ends)
    }
}

#[inline(always)]
fn record(time: f64, thread: usize, body: Body) -> Record {
    Record { thread: thread as i32, ..Record::new(time, body) }
}

#[inline(always)]
fn ending(state: Numbered, cargo: Cargo) -> Body {
    let event = state.start + 1;
    if state.has_cargo { Body::Cargo { event, cargo } } else { Body::Bare { event } }
}

fn note_event(note: Note) -> i32 {
    FIRST_USER_SOLO_EVENT + note as i32
}

fn legend(definition: Definition) -> Legend {
    Legend::new(definition.name, definition.color, definition.format)
}

/// A locked file, in which seeking costs no system call.
struct TraceFile {
    file: Sec2,
    position: u64,
}

impl TraceFile {
    fn create(path: &Path) -> io::Result<Self> {
        let file = Sec2::open(path, Access::Create)?;
        match file.lock(true) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(error),
            _ => file.set_len(0).map(|()| Self { file, position: 0 }),
        }
    }
}

impl Write for TraceFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_at(self.position, bytes, Label::new(Flavor::Default, None, Cause::Flush))?;
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for TraceFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Start(position) = to else { return Err(io::ErrorKind::Unsupported.into()) };
        self.position = position;
        Ok(position)
    }
}
